#include "mapper/registration.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "compute/threads.h"
#include "geometry/absolute_pose.h"
#include "geometry/lens.h"
#include "tiepoint/buffer.h"

namespace tiepoint {
namespace {

constexpr double kMaxErrorPixels = 8;
constexpr std::uint32_t kLeastInliers = 20;
constexpr double kLeastInlierShare = 0.2;  // Of the keypoints that see a point.
constexpr double kReadyShare = 0.3;        // Of the round's best support.
constexpr double kRetryGrowth = 1.25;
constexpr double kWidestZoom = 4;  // A new camera is tried from its guess over this to times this.
constexpr int kZoomSteps = 12;     // To each side.

/// An image with the points that its keypoints' matches belong to.
struct Candidate {
  std::uint32_t image = 0;
  std::uint32_t seeing_keypoints = 0;
  std::vector<std::pair<Node, PointId>> sightings;

  // The best pose found.
  Camera camera;
  Pose cam_from_world;
  std::vector<std::pair<Node, PointId>> inliers;
};

void find_sightings(const PartialModel& model, Candidate& candidate) {
  const MatchGraph& graph = model.graph();
  auto& sightings = candidate.sightings;
  for (Node node = graph.begin(candidate.image); node < graph.end(candidate.image); ++node) {
    const std::size_t first = sightings.size();
    for (const Node neighbour : graph.neighbours(node)) {
      const std::pair sighting(node, model.point_of(neighbour));
      if (sighting.second == kNoPoint) continue;
      const auto own = std::span(sightings).subspan(first);
      if (std::ranges::find(own, sighting) == own.end()) sightings.push_back(sighting);
    }
    if (sightings.size() > first) ++candidate.seeing_keypoints;
  }
}

std::vector<bool> cameras_in_use(const PartialModel& model) {
  std::vector<bool> is_used(model.cameras.size());
  for (const std::uint32_t image : model.placed()) {
    is_used[model.capture().images[image].camera] = true;
  }
  return is_used;
}

/// Poses all candidates in one batch, a new camera of unknown focal length at a range of them.
void estimate_poses(const PartialModel& model, std::span<Candidate> candidates,
                    const Stream& stream) {
  struct Trial {
    Candidate* candidate;
    Camera camera;
  };
  const std::vector<bool> is_used = cameras_in_use(model);
  std::vector<Trial> trials;
  std::vector<AbsolutePoseProblem> problems;
  std::uint32_t total = 0;
  for (Candidate& candidate : candidates) {
    const std::uint32_t id = model.capture().images[candidate.image].camera;
    const int steps = is_used[id] || model.capture().cameras[id].focal_is_known ? 0 : kZoomSteps;
    for (int step = -steps; step <= steps; ++step) {
      const Camera camera =
          zoomed(model.cameras[id], std::pow(kWidestZoom, static_cast<double>(step) / kZoomSteps));
      trials.push_back({&candidate, camera});
      problems.push_back({.first = total,
                          .count = static_cast<std::uint32_t>(candidate.sightings.size()),
                          .max_error = static_cast<float>(
                              kMaxErrorPixels * tolerance_scale(camera) / camera.focal_length()),
                          .key = candidate.image});
      total += problems.back().count;
    }
  }

  std::vector<Vec3f> bearings(total);
  std::vector<Vec3d> points(total);
  parallel_for(trials.size(), [&](std::size_t i) {
    std::uint32_t next = problems[i].first;
    for (const auto& [node, point] : trials[i].candidate->sightings) {
      bearings[next] = bearing(trials[i].camera, model.pixel(node)).cast<float>();
      points[next++] = model.position(point);
    }
  });
  Buffer<std::uint8_t> mask(total, stream);
  const auto poses = estimate_absolute_poses(problems, to_device(bearings, stream),
                                             to_device(points, stream), {}, mask, stream);
  const auto is_inlier = to_host(mask);

  // Judged in pixels: an angular tolerance would favour short focal lengths off the image's centre.
  std::vector<double> gains(trials.size());
  parallel_for(trials.size(), [&](std::size_t i) {
    if (poses[i].inlier_count == 0) return;
    const auto& [candidate, camera] = trials[i];
    for (std::uint32_t k = 0; k < problems[i].count; ++k) {
      if (is_inlier[problems[i].first + k] == 0) continue;
      const auto [node, point] = candidate->sightings[k];
      const Vec2d miss =
          project(camera, poses[i].cam_from_world * model.position(point)) - model.pixel(node);
      gains[i] += max(0.0, 1 - norm(miss) / (kMaxErrorPixels * tolerance_scale(camera)));
    }
  });
  for (std::size_t first = 0, end = 0; first < trials.size(); first = end) {
    Candidate& candidate = *trials[first].candidate;
    std::size_t best = first;
    for (; end < trials.size() && trials[end].candidate == &candidate; ++end) {
      if (gains[end] > gains[best]) best = end;
    }
    if (gains[best] == 0) continue;
    candidate.camera = trials[best].camera;
    candidate.cam_from_world = poses[best].cam_from_world;
    for (std::uint32_t k = 0; k < problems[best].count; ++k) {
      const auto& sighting = candidate.sightings[k];
      if (is_inlier[problems[best].first + k] == 0) continue;
      if (candidate.inliers.empty() || candidate.inliers.back().first != sighting.first) {
        candidate.inliers.push_back(sighting);
      }
    }
  }
}

/// How many of the candidates, sorted by falling `support`, are nearly as good as the first.
template <class Support>
std::size_t ready_count(std::span<Candidate> candidates, Support support) {
  std::ranges::stable_sort(candidates, std::greater(), support);
  return std::ranges::count_if(candidates, [&](const Candidate& candidate) {
    return support(candidate) >= kReadyShare * support(candidates.front());
  });
}

std::vector<std::uint32_t> place(PartialModel& model, std::span<const Candidate> candidates) {
  const std::vector<bool> was_used = cameras_in_use(model);
  std::vector<bool> is_used = was_used;
  std::vector<std::uint32_t> images;
  for (const Candidate& candidate : candidates) {
    const std::uint32_t camera = model.capture().images[candidate.image].camera;
    // One image settles a new camera's focal length before others rely on it.
    if (is_used[camera] != was_used[camera]) continue;
    is_used[camera] = true;
    model.cameras[camera] = candidate.camera;
    model.place(candidate.image, candidate.cam_from_world);
    images.push_back(candidate.image);
    for (const auto& [node, point] : candidate.inliers) model.attach(node, point);
  }
  model.update_rays(images);
  return images;
}

}  // namespace

Registrar::Registrar(const std::vector<bool>& is_available) {
  for (const bool available : is_available) {
    points_needed_.push_back(available ? kLeastInliers : std::numeric_limits<std::uint32_t>::max());
  }
}

std::vector<std::uint32_t> Registrar::place_ready_images(PartialModel& model,
                                                         const Stream& stream) {
  std::vector<Candidate> candidates;
  for (std::uint32_t image = 0; image < points_needed_.size(); ++image) {
    const auto is_placed = [&](std::uint32_t each) { return model.is_placed(each); };
    if (is_placed(image) || std::ranges::none_of(model.graph().partners(image), is_placed))
      continue;
    candidates.emplace_back().image = image;
  }
  parallel_for(candidates.size(), [&](std::size_t i) { find_sightings(model, candidates[i]); });
  std::erase_if(candidates, [&](const Candidate& candidate) {
    return candidate.seeing_keypoints < points_needed_[candidate.image];
  });

  // A model at most doubles, so that its intrinsics settle before much rests on them.
  const std::size_t most = model.placed().size();
  for (std::span rest(candidates); !rest.empty();) {
    const auto seeing = [](const Candidate& candidate) { return candidate.seeing_keypoints; };
    const auto tried = rest.first(min(most, ready_count(rest, seeing)));
    rest = rest.subspan(tried.size());
    estimate_poses(model, tried, stream);

    const auto inliers = [](const Candidate& candidate) {
      return static_cast<std::uint32_t>(candidate.inliers.size());
    };
    for (Candidate& candidate : tried) {
      if (inliers(candidate) >= max<double>(kLeastInliers, kLeastInlierShare * seeing(candidate))) {
        continue;
      }
      candidate.inliers.clear();
      points_needed_[candidate.image] =
          static_cast<std::uint32_t>(kRetryGrowth * seeing(candidate));
    }
    const auto ready = tried.first(ready_count(tried, inliers));
    if (ready.front().inliers.empty()) continue;
    // Should one be removed again, it counts as a failure.
    for (const Candidate& candidate : ready) {
      points_needed_[candidate.image] =
          static_cast<std::uint32_t>(kRetryGrowth * seeing(candidate));
    }
    return place(model, ready);
  }
  return {};
}

}  // namespace tiepoint
