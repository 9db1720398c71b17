#include "mapper/candidate.h"

#include <algorithm>
#include <cmath>

#include "geometry/absolute_pose.h"
#include "mapper/fitting.h"
#include "mapper/lens_choice.h"
#include "tiepoint/buffer.h"
#include "tiepoint/detail/threads.h"
#include "tiepoint/lens.h"

namespace tiepoint {
namespace {

constexpr double kWidestZoom = 4;  // A new camera is tried from its guess over this to times this.
constexpr int kZoomSteps = 12;     // To each side.

double max_error_pixels(const Camera& camera) { return 8 * tolerance_scale(camera); }

/// One candidate with one camera.
struct Trial {
  Candidate* candidate = nullptr;
  Placement placement;
  double merit = 0;
};

std::vector<Trial> trials_for(const PartialModel& model, std::span<Candidate> candidates) {
  const std::vector<int> users = model.camera_users();
  std::vector<Trial> trials;
  for (Candidate& candidate : candidates) {
    const std::uint32_t id = model.capture().images[candidate.image].camera;
    const CaptureCamera& given = model.capture().cameras[id];
    const bool is_unknown = users[id] == 0 && !given.focal_is_known;
    const int steps = is_unknown || candidate.tries_zooms ? kZoomSteps : 0;
    const bool has_twin = users[id] == 0 && given.turned && users[*given.turned] > 0;
    const Camera camera = has_twin ? turned(model.cameras[*given.turned]) : model.cameras[id];
    for (int step = -steps; step <= steps; ++step) {
      const double zoom = std::pow(kWidestZoom, static_cast<double>(step) / kZoomSteps);
      trials.push_back({&candidate, {zoomed(camera, zoom), {}, {}}});
    }
  }
  return trials;
}

/// The merit is in pixels: an angle would favour short focal lengths away from the image's centre.
void judge(const PartialModel& model, const std::uint8_t* is_inlier, Trial& trial) {
  auto& [camera, cam_from_world, inliers] = trial.placement;
  for (const auto& [node, point] : trial.candidate->sightings) {
    if (*is_inlier++ == 0 || (!inliers.empty() && inliers.back().first == node)) continue;
    inliers.emplace_back(node, point);
    const Vec2d miss = project(camera, cam_from_world * model.position(point)) - model.pixel(node);
    trial.merit += max(0.0, 1 - norm(miss) / max_error_pixels(camera));
  }
}

void run(const PartialModel& model, std::span<Trial> trials, const Stream& stream) {
  std::vector<AbsolutePoseProblem> problems;
  std::uint32_t total = 0;
  for (const Trial& trial : trials) {
    const Camera& camera = trial.placement.camera;
    problems.push_back(
        {.first = total,
         .count = static_cast<std::uint32_t>(trial.candidate->sightings.size()),
         .max_error = static_cast<float>(max_error_pixels(camera) / camera.focal_length()),
         .key = trial.candidate->image});
    total += problems.back().count;
  }
  std::vector<Vec3f> bearings(total);
  std::vector<Vec3d> points(total);
  parallel_for(trials.size(), [&](std::size_t i) {
    std::uint32_t next = problems[i].first;
    for (const auto& [node, point] : trials[i].candidate->sightings) {
      bearings[next] = bearing(trials[i].placement.camera, model.pixel(node)).cast<float>();
      points[next++] = model.position(point);
    }
  });
  Buffer<std::uint8_t> mask(total, stream);
  const auto poses = estimate_absolute_poses(problems, to_device(bearings, stream),
                                             to_device(points, stream), {}, mask, stream);
  const auto is_inlier = to_host(mask);
  parallel_for(trials.size(), [&](std::size_t i) {
    if (poses[i].inlier_count == 0) return;
    trials[i].placement.cam_from_world = poses[i].cam_from_world;
    judge(model, &is_inlier[problems[i].first], trials[i]);
  });
}

void choose_placements(const PartialModel& model, std::span<Candidate> candidates,
                       const Stream& stream) {
  std::vector<Trial> trials = trials_for(model, candidates);
  in_batches_that_fit(std::span(trials), stream,
                      [&](auto some, const Stream& where) { run(model, some, where); });
  // Each candidate's best comes last.
  std::ranges::stable_sort(trials, {}, &Trial::merit);
  for (Trial& trial : trials) trial.candidate->placement = std::move(trial.placement);
}

}  // namespace

Candidate candidate_for(const PartialModel& model, std::uint32_t image) {
  const MatchGraph& graph = model.graph();
  Candidate candidate;
  candidate.image = image;
  std::vector<Sighting>& sightings = candidate.sightings;
  for (Node node = graph.begin(image); node < graph.end(image); ++node) {
    const std::size_t first = sightings.size();
    for (const Node neighbour : graph.neighbours(node)) {
      const Sighting sighting(node, model.point_of(neighbour));
      if (sighting.second == kNoPoint) continue;
      const auto own = std::span(sightings).subspan(first);
      if (std::ranges::find(own, sighting) == own.end()) sightings.push_back(sighting);
    }
    if (sightings.size() > first) ++candidate.seeing_keypoints;
  }
  return candidate;
}

void find_placements(const PartialModel& model, std::span<Candidate> candidates,
                     const Stream& stream) {
  choose_placements(model, candidates, stream);
  const std::vector<int> users = model.camera_users();
  for (Candidate& candidate : candidates) {
    const CaptureCamera& given = model.capture().camera_of(candidate.image);
    const std::size_t inliers = candidate.placement.inliers.size();
    if (users[model.capture().images[candidate.image].camera] > 0 || !given.focal_is_known ||
        !given.refine.focal_length || 2 * inliers > candidate.seeing_keypoints) {
      continue;
    }
    Candidate doubted = candidate;
    doubted.tries_zooms = true;
    choose_placements(model, {&doubted, 1}, stream);
    if (2 * doubted.placement.inliers.size() > 3 * inliers) candidate = std::move(doubted);
  }
}

}  // namespace tiepoint
