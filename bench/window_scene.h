// A sliding window of 10 poses and 2,000 points, for any optimiser. The camera looks along z and
// moves along x. Each frame brings 200 points, which every later frame sees until they leave.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <print>
#include <random>
#include <vector>

namespace window {

using Point = std::array<double, 3>;
inline constexpr double kFocal = 500;
inline constexpr int kIterations = 5;

/// Prints the name, the median milliseconds of a frame's edits and iterations, and the last cost.
template <class Optimiser>
void slide(Optimiser& optimiser, const char* name) {
  constexpr int kPoses = 10;
  constexpr int kNewPoints = 200;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): all see the same scene.
  std::normal_distribution<double> normal;
  const auto near = [&](const Point& at, double size) {
    return Point{at[0] + size * normal(random), at[1] + size * normal(random),
                 at[2] + size * normal(random)};
  };
  std::vector<Point> truth;
  struct Sighting {
    int pose;
    int point;
    std::array<double, 2> pixel;
  };
  const auto sighting = [&](int pose, int point) {
    const Point& p = truth[point];
    return Sighting{pose,
                    point,
                    {kFocal * (p[0] - pose / 2.0) / p[2] + normal(random) / 2,
                     kFocal * p[1] / p[2] + normal(random) / 2}};
  };

  optimiser.add_pose({});
  std::vector<double> times;
  double cost = 0;
  for (int frame = 1; frame <= 4 * kPoses; ++frame) {
    const int oldest = std::max(frame - kPoses + 1, 0);
    const Point centre = near({frame / 2.0, 0, 0}, frame == 1 ? 0 : 0.02);
    std::vector<Point> guesses;
    std::vector<Sighting> sightings;
    for (int i = 0; i < kNewPoints; ++i) {
      truth.push_back(near({frame / 2.0 + 2, 0, 12}, 2));
      guesses.push_back(near(truth.back(), 0.2));
      sightings.push_back(sighting(frame - 1, static_cast<int>(truth.size()) - 1));
    }
    const int first_point = std::max(frame - kPoses, 0) * kNewPoints;
    for (int point = first_point; point < frame * kNewPoints; ++point) {
      sightings.push_back(sighting(frame, point));
    }

    const auto start = std::chrono::steady_clock::now();
    for (int point = std::max(first_point - kNewPoints, 0); point < first_point; ++point) {
      optimiser.remove_point(point);
    }
    if (oldest > 0) optimiser.remove_pose(oldest - 1);
    optimiser.add_pose(centre);
    for (const Point& guess : guesses) optimiser.add_point(guess);
    for (const auto& [pose, point, pixel] : sightings) optimiser.add_sighting(pose, point, pixel);
    optimiser.fix_pose(oldest);
    optimiser.fix_pose(oldest + 1);
    cost = optimiser.solve();
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    if (frame > kPoses) times.push_back(time.count());
  }
  std::ranges::sort(times);
  std::println("{} {:.2f} ms a frame, to a cost of {:.1f}", name, times[times.size() / 2], cost);
}

}  // namespace window
