#include "io/model_points.h"

#include <algorithm>

#include "tiepoint/detail/threads.h"

namespace tiepoint {
namespace {

constexpr std::size_t kGrain = 4096;

template <class T>
void select_entries(std::vector<T>& values, std::span<const std::size_t> indices) {
  std::vector<T> kept(indices.size());
  parallel_for(kept.size(), [&](std::size_t i) { kept[i] = values[indices[i]]; }, kGrain);
  values = std::move(kept);
}

}  // namespace

void select_points(Model& model, std::span<const std::size_t> indices) {
  std::vector<std::uint64_t> starts(indices.size() + 1);
  for (std::size_t i = 0; i < indices.size(); ++i) {
    starts[i + 1] = starts[i] + model.track(indices[i]).size();
  }
  std::vector<Observation> observations(starts.back());
  const auto copy_track = [&](std::size_t i) {
    std::ranges::copy(model.track(indices[i]), observations.data() + starts[i]);
  };
  parallel_for(indices.size(), copy_track, kGrain);
  model.observations = std::move(observations);
  model.track_starts = std::move(starts);
  if (model.point_ids.size() != model.points.size()) model.point_ids.clear();
  if (!model.point_ids.empty()) select_entries(model.point_ids, indices);
  select_entries(model.points, indices);
  select_entries(model.colors, indices);
  select_entries(model.errors, indices);
}

}  // namespace tiepoint
