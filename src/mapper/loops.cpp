#include "mapper/loops.h"

#include <algorithm>
#include <cmath>
#include <queue>
#include <utility>

#include "mapper/median.h"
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

/// For each image, those that tracks tie it to.
using Links = std::vector<std::vector<std::uint32_t>>;

bool are_near(const Links& links, const ImageIds& images) {
  return std::ranges::find_first_of(links[images[0]], links[images[1]]) != links[images[0]].end();
}

/// Along links, between camera centres; infinite where there is no way.
std::vector<double> distances_from(const PartialModel& model, const Links& links,
                                   std::uint32_t start) {
  std::vector<double> distances(links.size(), HUGE_VAL);
  using Step = std::pair<double, std::uint32_t>;
  std::priority_queue<Step, std::vector<Step>, std::greater<>> steps;
  for (steps.emplace(0, start); !steps.empty();) {
    const auto [distance, image] = steps.top();
    steps.pop();
    if (distances[image] != HUGE_VAL) continue;
    distances[image] = distance;
    for (const std::uint32_t next : links[image]) {
      if (distances[next] != HUGE_VAL) continue;
      steps.emplace(distance + norm(model.centre(next) - model.centre(image)), next);
    }
  }
  return distances;
}

/// The pair's first image, among the points of its second.
Candidate candidate_across(const PartialModel& model, const ImagePair& pair) {
  Candidate candidate;
  candidate.image = pair.images[0];
  for (const auto& [first, second] : pair.matches) {
    const Node node = model.graph().begin(pair.images[0]) + first;
    const PointId point = model.point_of(model.graph().begin(pair.images[1]) + second);
    if (point == kNoPoint || model.sees(candidate.image, point)) continue;
    candidate.sightings.emplace_back(node, point);
  }
  std::ranges::sort(candidate.sightings);
  return candidate;
}

std::optional<Seam> seam_of(const PartialModel& model, const Links& links, const ImageIds& images,
                            const Placement& there) {
  const Pose& here = model.cam_from_world[images[0]];
  std::vector<double> growths;
  for (const auto& [node, point] : there.inliers) {
    if (model.point_of(node) == kNoPoint) continue;
    growths.push_back(norm(there.cam_from_world * model.position(point)) /
                      norm(here * model.position(model.point_of(node))));
  }
  if (static_cast<double>(there.inliers.size()) < kLeastSightings) return std::nullopt;
  const double growth = growths.size() < 3 ? 1 : median(std::move(growths));
  const Rotation turn = there.cam_from_world.rotation.inverse() * here.rotation;
  if (max(growth, 1 / growth) > kMostGrowth || norm(turn.log()) > kMostTurn) return std::nullopt;

  const std::vector<double> from_near = distances_from(model, links, images[0]);
  const double way = from_near[images[1]];
  const Vec3d target = there.cam_from_world.origin();
  if (way == HUGE_VAL || norm(target - here.origin()) > kMostGap * way) return std::nullopt;
  Seam seam{images[0],
            there.inliers,
            {turn, target - turn * here.origin() * growth, growth},
            distances_from(model, links, images[1])};
  for (std::size_t i = 0; i < links.size(); ++i) {
    seam.shares[i] =
        from_near[i] == HUGE_VAL ? 0 : seam.shares[i] / (seam.shares[i] + from_near[i]);
  }
  return seam;
}

}  // namespace

std::optional<Seam> find_seam(const PartialModel& model, std::vector<bool>& tried,
                              const Stream& stream) {
  const std::vector<ImagePair>& pairs = model.capture().pairs;
  std::vector<PairState> states(pairs.size());
  parallel_for(pairs.size(), [&](std::size_t i) { states[i] = state_of(model, pairs[i]); }, 16);
  Links links(tried.size());
  std::vector<std::size_t> open;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const auto [first, second] = pairs[i].images;
    if (states[i].joined > states[i].torn) {
      links[first].push_back(second);
      links[second].push_back(first);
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
      if (is_taken[pair.images[0]] || are_near(links, pair.images)) continue;
      is_taken[pair.images[0]] = true;
      candidates.push_back(candidate_across(model, pair));
      ends.push_back(pair.images);
    }
    if (candidates.empty()) break;
    find_placements(model, candidates, stream);
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      tried[ends[i][0]] = true;
      if (auto seam = seam_of(model, links, ends[i], candidates[i].placement)) return seam;
    }
  }
  return std::nullopt;
}

std::size_t count_tears(const PartialModel& model) {
  constexpr std::size_t kClosest = 3;
  std::size_t tears = 0;
  for (const std::uint32_t image : model.placed()) {
    const auto pairs = model.graph().pairs(image);
    for (const ImagePair* pair : pairs.first(min(pairs.size(), kClosest))) {
      const auto [joined, torn] = state_of(model, *pair);
      if (torn > max(joined, kLeastSightings)) ++tears;
    }
  }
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
  for (const PointId point : model.all_points()) {
    const auto track = model.track(point);
    const double share = seam.shares[model.graph().image_of(track[track.size() / 2])];
    model.move(point, part(share) * model.position(point));
  }
  for (const std::uint32_t image : model.placed()) {
    model.cam_from_world[image] = carried(model.cam_from_world[image], part(seam.shares[image]));
  }
  model.update_rays(model.placed());
  for (const auto& [node, point] : seam.sightings) {
    const PointId own = model.point_of(node);
    if (own == point || model.track(point).empty()) continue;
    for (const Node each : own == kNoPoint ? std::vector{node} : model.erase(own)) {
      model.attach(each, point);
    }
  }
}

}  // namespace tiepoint
