#include "mapper/loops.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <utility>

#include "mapper/median.h"
#include "mapper/ways.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint {
namespace {

constexpr std::size_t kEnoughMatches = 64;  // To judge a pair by.
constexpr double kLeastSightings = 20;
constexpr std::size_t kBatch = 16;

// The most that drift can come to.
constexpr double kMostGap = 0.15;  // Of the way round.
constexpr double kMostTurn = 0.5;  // Radians.
constexpr double kMostGrowth = 2;

/// What the model has made of a pair's matches, as estimated counts.
struct PairState {
  double joined = 0;  ///< In one track, which a third image confirms.
  double torn = 0;    ///< With a point on the second image's side, which the first misses.
};

PairState state_of(const PartialModel& model, const ImagePair& pair) {
  constexpr double kApart = 8;  // In the unit of squared_miss().
  PairState state;
  if (!model.is_placed(pair.images[0]) || !model.is_placed(pair.images[1])) return state;
  const std::size_t stride = pair.matches.size() / kEnoughMatches + 1;
  for (std::size_t i = 0; i < pair.matches.size(); i += stride) {
    const Node node = model.graph().begin(pair.images[0]) + pair.matches[i][0];
    const PointId own = model.point_of(node);
    const PointId other = model.point_of(model.graph().begin(pair.images[1]) + pair.matches[i][1]);
    if (other == kNoPoint) continue;
    if (own == other) {
      if (model.track(own).size() > 2) state.joined += static_cast<double>(stride);
    } else if (model.squared_miss(node, model.position(other)) > square(kApart)) {
      state.torn += static_cast<double>(stride);
    }
  }
  return state;
}

std::span<const ImagePair* const> closest_pairs(const MatchGraph& graph, std::uint32_t image) {
  constexpr std::size_t kClosest = 3;
  return graph.pairs(image).first(min(graph.pairs(image).size(), kClosest));
}

std::optional<Seam> seam_of(const PartialModel& model, const Ways& ways, const ImageIds& images,
                            const Candidate& candidate) {
  const Placement& there = candidate.placement;
  if (static_cast<double>(there.inliers.size()) < kLeastSightings) return std::nullopt;
  const Similarity shift = displacement(model, candidate, 1);
  if (max(shift.scale, 1 / shift.scale) > kMostGrowth || norm(shift.rotation.log()) > kMostTurn) {
    return std::nullopt;
  }

  const std::vector<double> from_near = ways.distances_from(images[0]);
  const double way = from_near[images[1]];
  const double gap = norm(there.cam_from_world.origin() - model.centre(images[0]));
  if (way == HUGE_VAL || gap > kMostGap * way) return std::nullopt;
  Seam seam{images[0], there.inliers, shift, ways.distances_from(images[1])};
  for (std::size_t i = 0; i < from_near.size(); ++i) {
    seam.shares[i] =
        from_near[i] == HUGE_VAL ? 0 : seam.shares[i] / (seam.shares[i] + from_near[i]);
  }
  return seam;
}

}  // namespace

Candidate candidate_across(const PartialModel& model, const ImagePair& pair, int side) {
  Candidate candidate;
  candidate.image = pair.images[side];
  for (const KeypointMatch& match : pair.matches) {
    const Node node = model.graph().begin(candidate.image) + match[side];
    const Node other = model.graph().begin(pair.images[1 - side]) + match[1 - side];
    const PointId point = model.point_of(other);
    if (point == kNoPoint || model.sees(candidate.image, point)) continue;
    candidate.sightings.emplace_back(node, point);
  }
  std::ranges::sort(candidate.sightings);
  return candidate;
}

Similarity displacement(const PartialModel& model, const Candidate& candidate, double growth) {
  const Pose& here = model.cam_from_world[candidate.image];
  const Pose& there = candidate.placement.cam_from_world;
  std::vector<double> growths;
  for (const auto& [node, point] : candidate.placement.inliers) {
    if (model.point_of(node) == kNoPoint) continue;
    growths.push_back(norm(there * model.position(point)) /
                      norm(here * model.position(model.point_of(node))));
  }
  if (growths.size() >= 3) growth = median(std::move(growths));
  const Rotation turn = there.rotation.inverse() * here.rotation;
  return {turn, there.origin() - turn * here.origin() * growth, growth};
}

void join_tracks(PartialModel& model, std::span<const Sighting> sightings) {
  for (const auto& [node, point] : sightings) {
    const PointId own = model.point_of(node);
    if (own == point || model.track(point).empty()) continue;
    for (const Node each : own == kNoPoint ? std::vector{node} : model.erase(own)) {
      model.attach(each, point);
    }
  }
}

bool are_close(const MatchGraph& graph, const ImagePair& pair) {
  return std::ranges::any_of(pair.images, [&](std::uint32_t image) {
    return std::ranges::contains(closest_pairs(graph, image), &pair);
  });
}

std::optional<Seam> find_seam(const PartialModel& model, std::vector<bool>& tried,
                              const Stream& stream) {
  const std::vector<ImagePair>& pairs = model.capture().pairs;
  std::vector<PairState> states(pairs.size());
  parallel_for(pairs.size(), [&](std::size_t i) { states[i] = state_of(model, pairs[i]); }, 16);
  Ways ways(tried.size());  // Between images that tracks tie together.
  std::vector<std::size_t> open;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const auto [first, second] = pairs[i].images;
    if (states[i].joined > states[i].torn) {
      ways.add(first, second, norm(model.centre(first) - model.centre(second)));
    } else if (states[i].torn >= kLeastSightings) {
      open.push_back(i);
    }
  }
  std::ranges::stable_sort(open, std::greater(), [&](std::size_t i) { return states[i].torn; });

  for (auto next = open.begin(); next != open.end();) {
    std::vector<Candidate> candidates;
    std::vector<ImageIds> ends;
    std::vector<bool> is_taken = tried;
    for (; next != open.end() && candidates.size() < kBatch; ++next) {
      const ImagePair& pair = pairs[*next];
      if (is_taken[pair.images[0]] || ways.share_a_neighbour(pair.images[0], pair.images[1]))
        continue;
      is_taken[pair.images[0]] = true;
      candidates.push_back(candidate_across(model, pair, 0));
      ends.push_back(pair.images);
    }
    if (candidates.empty()) break;
    find_placements(model, candidates, stream);
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      tried[ends[i][0]] = true;
      if (auto seam = seam_of(model, ways, ends[i], candidates[i])) return seam;
    }
  }
  return std::nullopt;
}

std::size_t count_tears(const PartialModel& model) {
  std::atomic<std::size_t> tears = 0;
  parallel_for(model.placed().size(), [&](std::size_t i) {
    for (const ImagePair* pair : closest_pairs(model.graph(), model.placed()[i])) {
      const auto [joined, torn] = state_of(model, *pair);
      if (torn > max(joined, kLeastSightings)) ++tears;
    }
  });
  return tears;
}

void close_seam(PartialModel& model, const Seam& seam) {
  const Vec3d pivot = model.centre(seam.image);
  const Vec3d gap = seam.far_from_near * pivot - pivot;
  const Vec3d turn = seam.far_from_near.rotation.log();
  const auto part = [&](double share) {
    const Rotation rotation = Rotation::exp(turn * share);
    const double scale = pow(seam.far_from_near.scale, share);
    return Similarity{rotation, pivot + gap * share - rotation * pivot * scale, scale};
  };
  const std::vector<PointId> points = model.all_points();
  const auto carry = [&](std::size_t i) {
    const PointId point = points[i];
    const auto track = model.track(point);
    const double share = seam.shares[model.graph().image_of(track[track.size() / 2])];
    model.move(point, part(share) * model.position(point));
  };
  parallel_for(points.size(), carry, 1024);
  for (const std::uint32_t image : model.placed()) {
    model.cam_from_world[image] = carried(model.cam_from_world[image], part(seam.shares[image]));
  }
  model.update_rays(model.placed());
  join_tracks(model, seam.sightings);
}

}  // namespace tiepoint
