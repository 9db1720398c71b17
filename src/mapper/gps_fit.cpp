#include "mapper/gps_fit.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <span>

#include "core/random.h"
#include "geometry/alignment.h"
#include "mapper/median.h"
#include "mapper/upright.h"
#include "scene/geodesy.h"
#include "tiepoint/detail/cholesky.h"

namespace tiepoint {
namespace {

constexpr std::size_t kLeastFixes = 4;
constexpr double kLeastSigma = 0.02;  // Metres: an RTK receiver's.
constexpr double kWrongBeyond = 6;    // Standard deviations.
/// A receiver's error drifts slowly, so however many its fixes are, they tell what so many would.
constexpr double kIndependentFixes = 10;

struct Fix {
  std::uint32_t image = 0;
  Location location;
  Vec3d centre{};    ///< Of its camera, in the model.
  Vec3d position{};  ///< East, north and up.
};

/// A receiver that has lost the sky repeats its last fix, so each counts once.
std::vector<Fix> distinct_fixes(const PartialModel& model) {
  std::vector<Fix> fixes;
  std::set<std::array<double, 3>> seen;
  for (const std::uint32_t image : model.placed()) {
    const std::optional<Location>& location = model.capture().images[image].location;
    if (!location || !location->is_geodetic) continue;
    if (!seen.insert(std::to_array(location->position.entries)).second) continue;
    fixes.push_back({image, *location, model.centre(image)});
  }
  return fixes;
}

template <class Measure>
double median_of(std::span<const Fix> fixes, const Measure& measure) {
  std::vector<double> values;
  values.reserve(fixes.size());
  for (const Fix& fix : fixes) values.push_back(measure(fix));
  return median(std::move(values));
}

/// Sets the positions, and returns their origin: the middle fix, at the middle height.
Vec3d localise(std::span<Fix> fixes) {
  std::vector<double> heights;
  for (const Fix& fix : fixes) {
    if (fix.location.has_height) heights.push_back(fix.location.position[2]);
  }
  const double height = heights.empty() ? 0 : median(heights);
  for (Fix& fix : fixes) {
    if (!fix.location.has_height) fix.location.position[2] = height;
    fix.position = earth_centred(fix.location.position);
  }
  Vec3d middle;
  for (int axis = 0; axis < 3; ++axis) {
    middle[axis] = median_of(fixes, [&](const Fix& fix) { return fix.position[axis]; });
  }
  Vec3d origin = std::ranges::min(fixes, {}, [&](const Fix& fix) {
                   return norm(fix.position - middle);
                 }).location.position;
  origin[2] = height;
  for (Fix& fix : fixes) fix.position = east_north_up(fix.location.position, origin);
  return origin;
}

double level_norm(const Vec3d& offset) { return std::hypot(offset[0], offset[1]); }

/// Through three fixes. Where they lie on a line, `skyward` settles the roll about it.
Similarity through(const std::array<const Fix*, 3>& fixes, const Vec3d& skyward) {
  Vec3d centre{};
  Vec3d position{};
  for (const Fix* fix : fixes) {
    centre += fix->centre / 3.0;
    position += fix->position / 3.0;
  }
  Mat3d correlation{};
  Vec2d spreads2{};
  for (const Fix* fix : fixes) {
    const Vec3d from = fix->centre - centre;
    const Vec3d to = fix->position - position;
    correlation += from * to.transposed();
    spreads2 += {squared_norm(from), squared_norm(to)};
  }
  correlation += skyward * Vec3d{0, 0, 0.02 * sqrt(spreads2[0] * spreads2[1])}.transposed();
  const Rotation rotation = best_rotation(correlation);
  const double scale = sqrt(spreads2[1] / spreads2[0]);
  return {rotation, position - rotation * centre * scale, scale};
}

/// The least median of misses along the ground (Rousseeuw, 1984), which needs no tolerance.
std::optional<Similarity> rough_fit(std::span<const Fix> fixes, const Vec3d& skyward) {
  constexpr int kSamples = 128;
  const auto count = static_cast<std::uint32_t>(fixes.size());
  std::optional<Similarity> best;
  double least = HUGE_VAL;
  Random random(count);
  for (int sample = 0; sample < kSamples; ++sample) {
    const auto draw = [&] { return &fixes[random.below(count)]; };
    const Similarity fit = through({draw(), draw(), draw()}, skyward);
    if (!std::isnormal(fit.scale)) continue;
    const double miss = median_of(
        fixes, [&](const Fix& fix) { return level_norm(fit * fix.centre - fix.position); });
    if (miss < least) best = fit;
    least = min(least, miss);
  }
  return best;
}

/// A fit, and the standard deviations of the fixes as their misses show them.
class WeightedFit {
 public:
  WeightedFit(std::span<const Fix> fixes, const Similarity& start) : fixes_(fixes), fit_(start) {
    usual_accuracy_ = median_of(fixes, [](const Fix& fix) { return fix.location.accuracy; });
    measure();
  }

  /// One step of Gauss and Newton, in the turn, the shift and the logarithm of the scale.
  void improve(const Vertical& vertical) {
    Matrix<double, 7, 7> normal{};
    Vector<double, 7> gradient{};
    for (const Fix& fix : fixes_) {
      const Vec3d weight = weight_of(fix);
      const Vec3d at = fit_ * fix.centre;
      Matrix<double, 3, 7> jacobian;
      jacobian.set_block(0, 0, -cross_matrix(at));
      jacobian.set_block(0, 3, Mat3d::identity());
      jacobian.set_block(0, 6, at);
      const Vec3d miss = at - fix.position;
      const Vec3d sigmas = sigmas_off(fix);
      for (int axis = 0; axis < 3; ++axis) {
        // A wrong height leaves the place on the ground its worth.
        const double off = axis < 2 ? level_norm(sigmas) : norm(sigmas);
        const double pull = square(weight[axis] / (1 + square(off / kFixLossScale)));
        normal += jacobian.row(axis) * jacobian.row(axis).transposed() * pull;
        gradient += jacobian.row(axis) * (miss[axis] * pull);
      }
    }
    const Mat3d model_from_local = fit_.rotation.inverse().matrix();
    Matrix<double, 3, 7> tilt{};
    tilt.set_block(0, 0, model_from_local * cross_matrix(Vec3d{0, 0, 1}));
    const Mat3d information = vertical.information * max(1.0, count() / kIndependentFixes);
    normal += tilt.transposed() * information * tilt;
    gradient += tilt.transposed() * information * model_from_local.col(2);
    const Cholesky<double, 7> factors(normal);
    if (!factors.succeeded()) return;
    const Vector<double, 7> step = -factors.solve(gradient);
    fit_ = Similarity{Rotation::exp(step.block<3, 1>(0, 0)), step.block<3, 1>(3, 0), exp(step[6])} *
           fit_;
    measure();
  }

  /// Whether the cameras lie much further apart than the fixes miss them. A few fixes may fit by
  /// chance, so they must do better.
  [[nodiscard]] bool is_telling() const {
    const double reach =
        median_of(fixes_, [&](const Fix& fix) { return level_norm(fit_ * fix.centre); });
    return reach > level_sigma_ * (3 + 40 / square(count() - 2));
  }

  [[nodiscard]] GpsFit result(const Vec3d& origin) const {
    GpsFit fit{{origin[0], origin[1], origin[2]}, fit_, {}, max(level_sigma_, height_sigma_)};
    std::vector<double> misses;
    for (const Fix& fix : fixes_) {
      const Vec3d sigmas = sigmas_off(fix);
      if (level_norm(sigmas) > kWrongBeyond) continue;
      Vec3d weight = weight_of(fix);
      if (!fix.location.has_height || abs(sigmas[2]) > kWrongBeyond) weight[2] = 0;
      fit.priors.push_back({fix.image, fix.position, weight});
      misses.push_back(level_norm(fit_ * fix.centre - fix.position));
    }
    fit.georeference.fixes = misses.size();
    fit.georeference.median_miss = median(misses);
    return fit;
  }

  [[nodiscard]] const Similarity& fit() const { return fit_; }

 private:
  [[nodiscard]] double count() const { return static_cast<double>(fixes_.size()); }

  void measure() {
    constexpr double kMedianOfTwoAxes = 1.177;  // In standard deviations.
    constexpr double kMedianOfOne = 0.674;
    std::vector<double> level;
    std::vector<double> heights;
    for (const Fix& fix : fixes_) {
      const Vec3d miss = fit_ * fix.centre - fix.position;
      level.push_back(level_norm(miss));
      if (fix.location.has_height) heights.push_back(abs(miss[2]));
    }
    const double absorbed = sqrt(count() / (count() - 3));  // By the fit itself.
    level_sigma_ = max(kLeastSigma, median(level) / kMedianOfTwoAxes * absorbed);
    height_sigma_ = level_sigma_ / 2;
    if (heights.empty()) return;
    height_sigma_ = max(height_sigma_, median(heights) / kMedianOfOne * absorbed);
  }

  [[nodiscard]] Vec3d weight_of(const Fix& fix) const {
    const double worse =
        usual_accuracy_ > 0 ? max(1.0, fix.location.accuracy / usual_accuracy_) : 1;
    // Without a height, all that is known is that few paths are steep.
    const double height_sigma =
        fix.location.has_height ? height_sigma_ : level_sigma_ + 0.3 * level_norm(fix.position);
    return Vec3d{1 / level_sigma_, 1 / level_sigma_, 1 / height_sigma} / worse;
  }

  [[nodiscard]] Vec3d sigmas_off(const Fix& fix) const {
    const Vec3d miss = fit_ * fix.centre - fix.position;
    const Vec3d weight = weight_of(fix);
    return {miss[0] * weight[0], miss[1] * weight[1], miss[2] * weight[2]};
  }

  std::span<const Fix> fixes_;
  Similarity fit_;
  double usual_accuracy_ = 0;
  double level_sigma_ = 0;
  double height_sigma_ = 0;
};

}  // namespace

std::optional<GpsFit> fit_to_gps(const PartialModel& model) {
  constexpr int kSteps = 30;
  std::vector<Fix> fixes = distinct_fixes(model);
  if (fixes.size() < kLeastFixes) return std::nullopt;
  const Vec3d origin = localise(fixes);
  const Vertical vertical = find_vertical(model);
  const std::optional<Similarity> start = rough_fit(fixes, vertical.skyward);
  if (!start) return std::nullopt;
  WeightedFit weighted(fixes, *start);
  for (int step = 0; step < kSteps; ++step) weighted.improve(vertical);
  // Fixes that have lost a sign are a mirror image, which fits a model that is upside down.
  const bool is_upright = (weighted.fit().rotation * vertical.skyward)[2] > 0;
  if (!is_upright || !weighted.is_telling()) return std::nullopt;
  return weighted.result(origin);
}

}  // namespace tiepoint
