#include "mapper/points.h"

#include <algorithm>
#include <cmath>

#include "geometry/triangulation.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint {
namespace {

constexpr std::size_t kGrain = 128;

template <class Variance>
std::optional<Vec3d> intersect_weighted(const PartialModel& model, std::span<const Node> nodes,
                                        const Vec3d& near, Variance variance_of) {
  RayIntersection rays;
  for (const Node node : nodes) {
    rays.add(model.origin(node), model.direction(node),
             1 / (variance_of(node) * squared_norm(near - model.origin(node))));
  }
  Vec3d point;
  return rays.solve(point) ? std::optional(point) : std::nullopt;
}

/// Looks for a wide pair in linear time: the direction farthest from the first is tried with all.
bool any_parallax(const PartialModel& model, std::span<const Node> nodes) {
  if (nodes.empty()) return false;
  const Vec3d first = model.direction(nodes.front());
  const Vec3d farthest = model.direction(
      std::ranges::min(nodes, {}, [&](Node node) { return dot(first, model.direction(node)); }));
  return std::ranges::any_of(
      nodes, [&](Node node) { return has_parallax(farthest, model.direction(node)); });
}

}  // namespace

std::optional<Vec3d> intersect(const PartialModel& model, std::span<const Node> nodes,
                               const Vec3d& near) {
  return intersect_weighted(model, nodes, near, [&](Node node) { return model.variance(node); });
}

bool has_parallax(const Vec3d& a, const Vec3d& b) {
  return squared_norm(cross(a, b)) > square(kLeastParallax);
}

void retriangulate(PartialModel& model, std::span<const PointId> points) {
  const auto solve = [&](std::size_t i) {
    const auto track = model.track(points[i]);
    Vec3d point = model.position(points[i]);
    point = intersect(model, track, point).value_or(point);
    if (track.size() > 2) {
      const auto cauchy = [&](Node node) {
        return model.variance(node) + model.squared_miss(node, point) / square(kLossScale);
      };
      point = intersect_weighted(model, track, point, cauchy).value_or(point);
    }
    model.move(points[i], point);
  };
  parallel_for(points.size(), solve, kGrain);
}

void filter_points(PartialModel& model, std::span<const PointId> points, double tolerance) {
  const auto filter = [&](std::size_t i) {
    model.detach_if(points[i], [&](Node node) {
      return model.squared_miss(node, model.position(points[i])) > square(tolerance);
    });
    if (!any_parallax(model, model.track(points[i]))) model.erase(points[i]);
  };
  parallel_for(points.size(), filter, kGrain);
}

}  // namespace tiepoint
