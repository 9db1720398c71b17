// Surveys a hall's radio beacons from their ranges to many tags. Prints the error of the worst
// beacon in metres, and the device that did the work.
//
// usage: beacons [DEVICE]
#include <print>
#include <random>

#include "range_factor.h"

namespace graph = tiepoint::graph;
using tiepoint::Vec3d;

int main(int count, char** arguments) try {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same hall every time.
  std::normal_distribution<double> normal;
  const auto scatter = [&](double size) {
    return Vec3d{normal(random), normal(random), normal(random)} * size;
  };

  graph::Graph hall;
  std::vector<Vec3d> truth;
  std::vector<graph::Variable<Beacon>> beacons;
  for (int i = 0; i < 12; ++i) {
    const bool is_known = i < 3;
    truth.push_back(scatter(20));
    beacons.push_back(hall.add_variable<Beacon>(truth[i] + scatter(is_known ? 0 : 0.5)));
    if (is_known) hall.fix(beacons[i]);
  }
  for (int i = 0; i < 10'000; ++i) {
    const Vec3d place = scatter(10);
    const auto tag = hall.add_variable<Tag>(place + scatter(0.5));
    for (std::size_t k = 0; k < beacons.size(); ++k) {
      const double range = norm(place - truth[k]) + 0.01 * normal(random);
      hall.add_factor<Range>({beacons[k], tag}, {static_cast<float>(range)});
    }
  }

  const graph::Summary summary = hall.solve({.device = count > 1 ? arguments[1] : "auto"});
  double worst = 0;
  for (std::size_t k = 0; k < beacons.size(); ++k) {
    worst = std::max(worst, norm(hall.state(beacons[k]) - truth[k]));
  }
  std::println("{:.4f} on {}", worst, to_string(summary.device));
  return summary.converged() ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
