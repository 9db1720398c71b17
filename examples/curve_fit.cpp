// Fits y = a exp(b x) to samples with outliers, and prints a and b with their standard deviations.
#include <tiepoint/graph.h>

#include <print>
#include <random>

namespace graph = tiepoint::graph;
using tiepoint::Vec2;

using Curve = graph::VectorVariable<2>;

struct Sample : graph::Joins<Curve> {
  static constexpr int kResiduals = 1;
  using Data = tiepoint::Vec2d;  // x and y

  template <class T>
  static tiepoint::Vector<T, 1> residual(const Vec2<T>& sample, const Vec2<T>& curve) {
    return {curve[0] * exp(curve[1] * sample[0]) - sample[1]};
  }
};

int main() try {
  constexpr double kNoise = 0.02;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same samples every time.
  std::normal_distribution noise(0.0, kNoise);

  graph::Graph fit;
  const auto curve = fit.add_variable<Curve>({1, 0});
  for (int i = 0; i < 200; ++i) {
    const double x = i / 40.0;
    const double y = 3 * std::exp(-x / 2) + noise(random) + (i % 20 == 0 ? 1 : 0);
    fit.add_factor<Sample>(
        {curve}, {x, y},
        {.loss = graph::Loss::cauchy(2), .information = {{1 / (kNoise * kNoise)}}});
  }
  if (!fit.solve().converged()) return 1;
  for (const int i : {0, 1}) {
    std::println("{:.4f} ± {:.4f}", fit.state(curve)[i], std::sqrt(fit.covariance(curve)(i, i)));
  }
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
