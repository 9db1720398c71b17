#include "tiepoint/guided_match.h"

#include <vector>

#include "compute/for_each.h"
#include "core/fail.h"
#include "matching/batch.h"
#include "matching/guided_kernel.h"

namespace tiepoint {
namespace {

matching::GuideView view_of(const Guide& guide, const SetPair& pair, std::size_t index) {
  if (guide.first_points.size() != pair.first.size() ||
      guide.second_points.size() != pair.second.size()) {
    fail("guide {} has {} and {} points, but its pair has {} and {} descriptors", index,
         guide.first_points.size(), guide.second_points.size(), pair.first.size(),
         pair.second.size());
  }
  const double size = norm(guide.second_from_first);
  if (!std::isnormal(size)) fail("the matrix of guide {} is zero or not finite", index);
  if (!(guide.max_error >= 0)) {
    fail("max_error of guide {} must be 0 or more, not {}", index, guide.max_error);
  }
  return {guide.kind, (guide.second_from_first / size).cast<float>(), square(guide.max_error),
          guide.first_points.data(), guide.second_points.data()};
}

}  // namespace

Matches match_guided(std::span<const SetPair> pairs, std::span<const Guide> guides,
                     const MatchOptions& options, const Stream& stream) {
  if (guides.size() != pairs.size()) {
    fail("there are {} guides for {} pairs: give one for each", guides.size(), pairs.size());
  }
  if (options.approximate) fail("guided matching is always exact: leave `approximate` off");
  std::vector<matching::GuideView> views;
  views.reserve(pairs.size());
  for (std::size_t i = 0; i < pairs.size(); ++i) views.push_back(view_of(guides[i], pairs[i], i));
  const Buffer<matching::GuideView> on_device = to_device(views, stream);

  const auto searcher = [&](const matching::Search& search, const Stream& /*same stream*/) {
    matching::visit_kind(search.format.kind, [&]<class RowKind>(RowKind) {
      for_each(search.slots(), matching::SearchGuided<RowKind>{search, on_device.data()}, stream);
    });
  };
  return matching::match_with(searcher, pairs, options, stream);
}

}  // namespace tiepoint
