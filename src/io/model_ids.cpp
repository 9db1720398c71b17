#include "io/model_ids.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <unordered_set>

#include "core/fail.h"

namespace tiepoint {
namespace {

/// All ones stands for no id.
template <class Id>
std::vector<Id> made_distinct(std::vector<Id> ids) {
  constexpr Id kNone = ~Id{0};
  const bool rises = std::ranges::adjacent_find(ids, std::greater_equal()) == ids.end();
  if (ids.empty() || (rises && ids.back() != kNone)) return ids;
  Id highest = 0;
  for (const Id id : ids) highest = std::max(highest, id == kNone ? 0 : id);
  std::unordered_set<Id> taken{kNone};
  for (Id& id : ids) {
    if (taken.insert(id).second) continue;
    id = ++highest;
    if (id == kNone) fail("the model has no id left above its highest; give lower ones");
  }
  return ids;
}

template <class Thing>
std::vector<std::uint32_t> ids_of(const std::vector<Thing>& things) {
  std::vector<std::uint32_t> ids(things.size());
  std::ranges::transform(things, ids.begin(), &Thing::id);
  return made_distinct(std::move(ids));
}

std::vector<std::uint32_t> renamed(std::vector<std::uint32_t> ids,
                                   const std::map<std::uint32_t, std::uint32_t>& changes) {
  for (std::uint32_t& id : ids) {
    if (const auto change = changes.find(id); change != changes.end()) id = change->second;
  }
  return made_distinct(std::move(ids));
}

}  // namespace

ModelIds::ModelIds(const Model& model)
    : cameras(ids_of(model.cameras)),
      rigs(renamed(cameras, model.rig_ids)),
      images(ids_of(model.images)),
      frames(renamed(images, model.frame_ids)),
      points(model.points.size()) {
  if (model.point_ids.size() == points.size()) {
    points = made_distinct(model.point_ids);
  } else {
    std::ranges::iota(points, 1);
  }
}

}  // namespace tiepoint
