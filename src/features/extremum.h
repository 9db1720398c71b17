// Testing and locating one extremum of the difference of Gaussians.
#pragma once

#include <cmath>

#include "features/dog_tile.h"

namespace tiepoint {

/// A sample of a DogTile, with its neighbours.
class DogSample {
 public:
  TIEPOINT_INLINE explicit DogSample(const float* centre) : centre_(centre) {}

  template <int N = 1>
  [[nodiscard]] TIEPOINT_INLINE Wide<float, N> at(int dx, int dy, int layer) const {
    return load_floats<N>(centre_ + (layer * DogTile::kSide + dy) * DogTile::kSide + dx);
  }

  /// A quick test of N samples in a row against their six nearest neighbours, which few pass.
  template <int N>
  [[nodiscard]] TIEPOINT_INLINE auto may_be_extremum(float least_contrast) const {
    Wide<float, N> highest = least_contrast;
    Wide<float, N> lowest = -least_contrast;
    TIEPOINT_UNROLL
    for (int side = -1; side <= 1; side += 2) {
      const auto across = at<N>(side, 0, 0);
      const auto down = at<N>(0, side, 0);
      const auto deeper = at<N>(0, 0, side);
      highest = higher(higher(highest, across), higher(down, deeper));
      lowest = lower(lower(lowest, across), lower(down, deeper));
    }
    return higher(at<N>(0, 0, 0) - highest, lowest - at<N>(0, 0, 0)) >= 0.0F;
  }

  /// Against all 26 neighbours. Of equal samples, the first counts.
  [[nodiscard]] TIEPOINT_INLINE bool is_extremum() const {
    const float sign = at(0, 0, 0) > 0 ? 1 : -1;
    float before = 0;
    float after = 0;
    TIEPOINT_UNROLL
    for (int i = 0; i < 13; ++i) {
      before = higher(before, sign * at(i % 3 - 1, i / 3 % 3 - 1, i / 9 - 1));
      after = higher(after, sign * at(1 - i % 3, 1 - i / 3 % 3, 1 - i / 9));
    }
    return abs(at(0, 0, 0)) > before && abs(at(0, 0, 0)) >= after;
  }

  struct Peak {
    float dx, dy, layer;  ///< From the sample.
    float contrast;       ///< The size of the value there.
  };

  /// Fails on an edge, along which a position means nothing, and where the peak is too far away
  /// for the fit to hold.
  ///
  /// One quadratic in x, y and scale, as Lowe fits it, takes the curvature in the plane to be the
  /// same at every scale, which misplaces even a clean spot by up to a tenth of a sample. So this
  /// finds the scale first, interpolates the plane there, and fits the position in that.
  TIEPOINT_INLINE bool locate(Peak& peak) const {
    constexpr float kMostOffset = 1;
    const float near_x = Parabola(at(-1, 0, 0), at(0, 0, 0), at(1, 0, 0)).peak();
    const float near_y = Parabola(at(0, -1, 0), at(0, 0, 0), at(0, 1, 0)).peak();
    const auto fit_plane = [&](float layer) {
      return Quadratic(near_x, near_y, [&](int x, int y) {
        const float slope = (at(x, y, 1) - at(x, y, -1)) / 2;
        const float bend = at(x, y, 1) + at(x, y, -1) - 2 * at(x, y, 0);
        return at(x, y, 0) + layer * (slope + layer * bend / 2);
      });
    };
    const auto fit_layer = [&](int layer) {
      return Quadratic(near_x, near_y, [&](int x, int y) { return at(x, y, layer); });
    };
    const Quadratic own = fit_layer(0);
    if (!own.find_peak(peak)) return false;
    const float value = own(peak.dx, peak.dy);
    const float below = fit_layer(-1)(peak.dx, peak.dy) - value;
    const float above = fit_layer(1)(peak.dx, peak.dy) - value;
    peak.layer = (below - above) / (2 * (below + above));
    if (!(abs(peak.layer) < kMostOffset)) return false;

    const Quadratic plane = fit_plane(peak.layer);
    if (!plane.find_peak(peak)) return false;
    peak.contrast = abs(plane(peak.dx, peak.dy));
    return higher(abs(peak.dx), abs(peak.dy)) < kMostOffset;
  }

 private:
  /// Through values at -1, 0 and 1.
  struct Parabola {
    float slope, bend;

    TIEPOINT_INLINE Parabola(float before, float middle, float after)
        : slope((after - before) / 2), bend((before - middle) + (after - middle)) {}

    [[nodiscard]] TIEPOINT_INLINE float slope_at(float x) const { return slope + x * bend; }
    [[nodiscard]] TIEPOINT_INLINE float peak() const { return quick_divide(-slope, bend); }
  };

  /// In x and y, from the 3 by 3 values `v(x, y)` about the origin. The cross term is that at
  /// (near_x, near_y), near the peak: at the origin, even a round spot has one, which biases the
  /// fit.
  struct Quadratic {
    float value, gx, gy, xx, yy, xy;
    float xy_at_origin;  ///< Is less noisy, and so tells ridges better.

    template <class Values>
    TIEPOINT_INLINE Quadratic(float near_x, float near_y, Values v)
        : value(v(0, 0)),
          gx((v(1, 0) - v(-1, 0)) / 2),
          gy((v(0, 1) - v(0, -1)) / 2),
          xx(v(1, 0) + v(-1, 0) - 2 * value),
          yy(v(0, 1) + v(0, -1) - 2 * value),
          xy_at_origin((v(1, 1) + v(-1, -1) - v(1, -1) - v(-1, 1)) / 4) {
      const auto across = [&](int y) {
        return Parabola(v(-1, y), v(0, y), v(1, y)).slope_at(near_x);
      };
      xy = Parabola(across(-1), across(0), across(1)).slope_at(near_y);
    }

    TIEPOINT_INLINE float operator()(float x, float y) const {
      return value + x * (gx + xx * x / 2 + xy * y) + y * (gy + yy * y / 2);
    }

    /// Sets dx and dy, unless this is a saddle or a ridge.
    TIEPOINT_INLINE bool find_peak(Peak& peak) const {
      constexpr float kMostCurvatureRatio = 12;
      const float determinant = xx * yy - xy * xy;
      const bool is_ridge = square(xx + yy) * kMostCurvatureRatio >=
                            square(kMostCurvatureRatio + 1) * (xx * yy - square(xy_at_origin));
      if (is_ridge || determinant <= 0) return false;
      peak.dx = (xy * gy - yy * gx) / determinant;
      peak.dy = (xy * gx - xx * gy) / determinant;
      return true;
    }
  };

  const float* centre_;
};

}  // namespace tiepoint
