#include "mapper/tracks.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

#include "compute/collect.h"
#include "geometry/triangulation.h"
#include "mapper/distinct.h"
#include "mapper/points.h"

namespace tiepoint {
namespace {

constexpr std::size_t kMostTrials = 8;  // Of partners for a keypoint, and for a point.
constexpr std::size_t kGrain = 256;

bool is_free(const PartialModel& model, Node node) {
  return model.point_of(node) == kNoPoint && model.is_placed(model.graph().image_of(node));
}

/// The free keypoints that `images` have or are matched to, in rising order.
std::vector<Node> free_nodes_around(const PartialModel& model,
                                    std::span<const std::uint32_t> images) {
  const MatchGraph& graph = model.graph();
  const bool has_outside = images.size() < model.placed().size();
  return distinct(parallel_collect<Node>(images.size(), [&](std::size_t i, auto& found) {
    for (Node node = graph.begin(images[i]); node < graph.end(images[i]); ++node) {
      if (is_free(model, node) && !graph.neighbours(node).empty()) found.push_back(node);
      if (!has_outside) continue;
      std::ranges::copy_if(graph.neighbours(node), std::back_inserter(found),
                           [&](Node other) { return is_free(model, other); });
    }
  }));
}

/// The best-seen point among those of a free keypoint's matches that it fits.
PointId best_point_for(const PartialModel& model, Node node, double tolerance) {
  PointId best = kNoPoint;
  PointId previous = kNoPoint;
  for (const Node neighbour : model.graph().neighbours(node)) {
    const PointId point = model.point_of(neighbour);
    if (point == kNoPoint || std::exchange(previous, point) == point) continue;
    if (best != kNoPoint && model.track(point).size() <= model.track(best).size()) continue;
    if (model.squared_miss(node, model.position(point)) > square(tolerance)) continue;
    if (!model.sees(model.graph().image_of(node), point)) best = point;
  }
  return best;
}

/// Attaches free keypoints up to two matches away from a point, and drops them from the list.
void extend_tracks(PartialModel& model, std::vector<Node>& free_nodes, double tolerance) {
  for (int hop = 0; hop < 2; ++hop) {
    std::vector<PointId> choices(free_nodes.size());
    parallel_for(
        free_nodes.size(),
        [&](std::size_t i) { choices[i] = best_point_for(model, free_nodes[i], tolerance); },
        kGrain);
    for (std::size_t i = 0; i < choices.size(); ++i) {
      if (choices[i] != kNoPoint) model.attach(free_nodes[i], choices[i]);
    }
    std::erase_if(free_nodes, [&](Node node) { return model.point_of(node) != kNoPoint; });
  }
}

struct Proposal {
  Vec3d point{};
  Node node = 0;
  std::uint32_t support = 0;  ///< How many of the node's free matches fit the point.
};

/// The point on a keypoint's line of sight that most of its `partners` fit.
Proposal propose(const PartialModel& model, Node node, std::vector<Node>& partners,
                 double tolerance) {
  Proposal best{.node = node};
  const auto fits = [&](const Vec3d& point) {
    return [&model, &point, tolerance](Node other) {
      return model.squared_miss(other, point) <= square(tolerance);
    };
  };
  // The widest baselines tell the depth best.
  std::ranges::sort(partners, {}, [&](Node other) {
    return std::pair(dot(model.direction(node), model.direction(other)), other);
  });
  const std::size_t step = partners.size() / kMostTrials + 1;
  for (std::size_t i = 0; i < partners.size() && best.support < partners.size(); i += step) {
    if (!has_parallax(model.direction(node), model.direction(partners[i]))) continue;
    RayIntersection rays;
    for (const Node each : {node, partners[i]}) rays.add(model.origin(each), model.direction(each));
    Vec3d point;
    if (!rays.solve(point) || !fits(point)(node)) continue;
    const auto support = static_cast<std::uint32_t>(std::ranges::count_if(partners, fits(point)));
    if (support > best.support) best = {point, node, support};
  }
  return best;
}

/// Adds points that are seen once so far: every free keypoint proposes one, and keeps it unless a
/// match that fits it has proposed a better one. Those that keep theirs leave the list.
std::vector<PointId> found_points(PartialModel& model, std::vector<Node>& free_nodes,
                                  double tolerance) {
  const MatchGraph& graph = model.graph();
  const auto collect_proposal = [&](std::size_t i, auto& found) {
    thread_local std::vector<Node> partners;
    partners.clear();
    std::ranges::copy_if(graph.neighbours(free_nodes[i]), std::back_inserter(partners),
                         [&](Node other) { return is_free(model, other); });
    const Proposal proposal = propose(model, free_nodes[i], partners, tolerance);
    if (proposal.support > 0) found.push_back(proposal);
  };
  const auto proposals = parallel_collect<Proposal>(free_nodes.size(), collect_proposal, kGrain);

  const auto collect_winner = [&](std::size_t i, auto& found) {
    const Proposal& own = proposals[i];
    const auto beats_it = [&](Node other) {
      if (!is_free(model, other)) return false;
      const auto rival = std::ranges::lower_bound(proposals, other, {}, &Proposal::node);
      return rival != proposals.end() && rival->node == other &&
             std::pair(rival->support, own.node) > std::pair(own.support, other) &&
             model.squared_miss(other, own.point) <= square(tolerance);
    };
    if (std::ranges::none_of(graph.neighbours(own.node), beats_it)) found.push_back(own);
  };
  std::vector<PointId> points;
  for (const Proposal& winner :
       parallel_collect<Proposal>(proposals.size(), collect_winner, kGrain)) {
    points.push_back(model.add_point(winner.point));
    model.attach(winner.node, points.back());
  }
  std::erase_if(free_nodes, [&](Node node) { return model.point_of(node) != kNoPoint; });
  return points;
}

struct Merger {
  PointId kept = kNoPoint;
  PointId absorbed = kNoPoint;
  Vec3d point{};
};

/// With the lowest point that is matched to `own` and can be one with it.
std::optional<Merger> find_merger(const PartialModel& model, PointId own, double tolerance) {
  thread_local std::vector<PointId> others;
  thread_local std::vector<Node> joint;
  const MatchGraph& graph = model.graph();
  others.clear();
  for (const Node node : model.track(own)) {
    for (const Node neighbour : graph.neighbours(node)) {
      const PointId other = model.point_of(neighbour);
      if (other == kNoPoint || other == own || others.size() == kMostTrials) continue;
      if (std::ranges::find(others, other) == others.end()) others.push_back(other);
    }
  }
  std::ranges::sort(others);
  for (const PointId other : others) {
    joint.clear();
    std::ranges::merge(model.track(own), model.track(other), std::back_inserter(joint));
    const auto image_of = [&](Node node) { return graph.image_of(node); };
    if (std::ranges::adjacent_find(joint, {}, image_of) != joint.end()) continue;
    const auto point = intersect(model, joint, model.position(own));
    if (point && std::ranges::all_of(joint, [&](Node node) {
          return model.squared_miss(node, *point) <= square(tolerance);
        })) {
      return Merger{other, own, *point};
    }
  }
  return std::nullopt;
}

/// A point takes part in one merger a pass, as a second was judged on what the first has changed.
void merge_points(PartialModel& model, std::vector<PointId> points, double tolerance) {
  const auto collect = [&](std::size_t i, auto& found) {
    if (const auto merger = find_merger(model, points[i], tolerance)) found.push_back(*merger);
  };
  while (!points.empty()) {
    const auto mergers = parallel_collect<Merger>(points.size(), collect, kGrain);
    if (mergers.empty()) return;
    points.clear();
    for (const Merger& each : mergers) points.insert(points.end(), {each.kept, each.absorbed});
    std::vector<bool> is_changed(std::ranges::max(points) + 1);
    std::vector<const Merger*> chosen;
    for (const Merger& each : mergers) {
      if (is_changed[each.kept] || is_changed[each.absorbed]) continue;
      is_changed[each.kept] = is_changed[each.absorbed] = true;
      chosen.push_back(&each);
    }
    const auto merge = [&](std::size_t i) {
      const auto& [kept, absorbed, point] = *chosen[i];
      model.move(kept, point);
      for (const Node node : model.erase(absorbed)) model.attach(node, kept);
    };
    parallel_for(chosen.size(), merge, kGrain);
    points = distinct(std::move(points));
  }
}

}  // namespace

void grow_tracks(PartialModel& model, std::span<const std::uint32_t> images, double tolerance) {
  std::vector<Node> free_nodes = free_nodes_around(model, images);
  extend_tracks(model, free_nodes, tolerance);
  const std::vector<PointId> new_points = found_points(model, free_nodes, tolerance);
  extend_tracks(model, free_nodes, tolerance);
  for (const PointId point : new_points) {
    if (model.track(point).size() < 2) model.erase(point);
  }
  merge_points(model, model.points_seen_by(images), tolerance);
}

}  // namespace tiepoint
