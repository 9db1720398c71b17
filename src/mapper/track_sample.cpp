#include "mapper/track_sample.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <tuple>

#include "compute/collect.h"
#include "core/random.h"
#include "mapper/distinct.h"

namespace tiepoint {
namespace {

std::vector<PointId> best_in_each_cell(const PartialModel& model, std::uint32_t image,
                                       std::size_t cells) {
  const MatchGraph& graph = model.graph();
  // The grid covers the points alone, which may fill a small part of the image.
  std::vector<Node> nodes;
  Vec2d low{HUGE_VAL, HUGE_VAL};
  Vec2d high = -low;
  for (Node node = graph.begin(image); node < graph.end(image); ++node) {
    if (model.point_of(node) == kNoPoint) continue;
    nodes.push_back(node);
    const Vec2d pixel = model.pixel(node);
    low = {min(low[0], pixel[0]), min(low[1], pixel[1])};
    high = {max(high[0], pixel[0]), max(high[1], pixel[1])};
  }
  const auto side = static_cast<std::size_t>(std::ceil(std::sqrt(cells)));
  // Ties fall the same way in every image, so that neighbours choose the same points.
  const auto merit = [&](PointId point) {
    return std::tuple(model.track(point).size(), mix_bits(point));
  };
  std::vector<PointId> best(square(side), kNoPoint);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const Vec2d offset = (model.pixel(nodes[i]) - low) * static_cast<double>(side);
    const auto column = static_cast<std::size_t>(offset[0] / (high[0] - low[0] + 1));
    const auto row = static_cast<std::size_t>(offset[1] / (high[1] - low[1] + 1));
    PointId& held = best[nodes.size() <= best.size() ? i : row * side + column];
    const PointId point = model.point_of(nodes[i]);
    if (held == kNoPoint || merit(point) > merit(held)) held = point;
  }
  std::erase(best, kNoPoint);
  return best;
}

}  // namespace

std::vector<PointId> sample_tracks(const PartialModel& model, std::span<const std::uint32_t> images,
                                   std::size_t cells) {
  return distinct(parallel_collect<PointId>(images.size(), [&](std::size_t i, auto& found) {
    std::ranges::copy(best_in_each_cell(model, images[i], cells), std::back_inserter(found));
  }));
}

}  // namespace tiepoint
