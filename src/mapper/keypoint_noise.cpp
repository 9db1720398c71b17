#include "mapper/keypoint_noise.h"

#include <algorithm>
#include <numbers>
#include <span>
#include <vector>

#include "tiepoint/detail/cholesky.h"

namespace tiepoint {
namespace {

constexpr std::size_t kEnoughPoints = 3000;
constexpr std::size_t kBins = 8;
constexpr std::size_t kLeastPerBin = 10;
constexpr double kLeastSigma = 0.05;  // Pixels. Keeps the weights finite on perfect data.

struct Sample {
  double scale2;
  double error2;
};

double median(std::span<Sample> samples, double Sample::* field) {
  const auto middle = samples.begin() + std::ssize(samples) / 2;
  std::ranges::nth_element(samples, middle, {}, field);
  return (*middle).*field;
}

}  // namespace

KeypointNoise measure_noise(const PartialModel& model) {
  std::vector<Sample> samples;
  const std::vector<PointId> points = model.all_points();
  for (std::size_t i = 0; i < points.size(); i += points.size() / kEnoughPoints + 1) {
    const PointId point = points[i];
    if (model.track(point).size() < 3) continue;
    // The point's three coordinates have absorbed that share of its residuals.
    const auto residuals = static_cast<double>(2 * model.track(point).size());
    for (const Node node : model.track(point)) {
      const double error = model.pixel_error(node, model.position(point));
      samples.push_back({square(model.scale(node)), square(error) * residuals / (residuals - 3)});
    }
  }
  if (samples.size() < kBins * kLeastPerBin) return model.noise;

  // A line through the bins' variances over squared scale, with the least relative error.
  std::ranges::sort(samples, {}, &Sample::scale2);
  const std::size_t per_bin = samples.size() / kBins;
  Matrix<double, 2, 2> normal{};
  Vec2d moment{};
  for (std::size_t i = 0; i < kBins; ++i) {
    const auto bin = std::span(samples).subspan(i * per_bin, per_bin);
    constexpr double kMedianChi2 = 2 * std::numbers::ln2;
    const double variance = max(median(bin, &Sample::error2) / kMedianChi2, square(kLeastSigma));
    const Vec2d row = Vec2d{1, median(bin, &Sample::scale2)} / variance;
    normal += row * row.transposed();
    moment += row;
  }
  const Vec2d line = Cholesky<double, 2>(normal).solve(moment);
  // Keypoints that come without a scale all have the same.
  const bool has_scales = samples[per_bin / 2].scale2 < samples[samples.size() - per_bin].scale2;
  if (!has_scales || !(line[1] > 0)) return {sqrt(moment[0] / normal(0, 0)), 0};
  return {sqrt(max(line[0], square(kLeastSigma))), sqrt(line[1])};
}

}  // namespace tiepoint
