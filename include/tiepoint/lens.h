// The maths of the camera models: from a point in the camera's frame to a pixel, and back to a ray.
#pragma once

#include <cstdint>
#include <numbers>
#include <string_view>

#include "tiepoint/camera.h"
#include "tiepoint/detail/dual.h"
#include "tiepoint/matrix.h"

namespace tiepoint {

/// One model, for kernels and factors. A point goes to a plane (by the tangent of its angle from
/// the axis, or for a fisheye by the angle), is bent there by polynomials, and is scaled to pixels.
template <CameraModel Model>
struct Lens {
  static constexpr CameraModel kModel = Model;
  static constexpr int kParameters = parameter_count(Model);
  static constexpr int kFocals = focal_count(Model);
  template <class T>
  using Parameters = Vector<T, kParameters>;

  TIEPOINT_INLINE static Parameters<double> parameters_of(const Camera& camera) {
    Parameters<double> parameters;
    TIEPOINT_UNROLL
    for (int i = 0; i < kParameters; ++i) parameters[i] = camera.parameters[i];
    return parameters;
  }

  /// The pixel of a point; T is float, double, lanes or a dual number. A fisheye takes any
  /// direction but straight back. The others take none in the plane z = 0, and project a point
  /// behind them as its mirror image.
  template <class T>
  TIEPOINT_INLINE static Vec2<T> project(const Parameters<T>& p, const Vec3<T>& point) {
    const Vec2<T> bent = bend(p, flatten(p, point));
    return {p[0] * bent[0] + p[kFocals], p[kFocals - 1] * bent[1] + p[kFocals + 1]};
  }

  /// The unit ray that projects to `pixel`. Where strong distortion folds the image over, so that
  /// there is none, the ray at the fold.
  TIEPOINT_HD static Vec3d bearing(const Parameters<double>& p, const Vec2d& pixel) {
    const Vec2d flat = straighten(
        p, {(pixel[0] - p[kFocals]) / p[0], (pixel[1] - p[kFocals + 1]) / p[kFocals - 1]});
    if constexpr (is_fisheye(Model)) {
      const double per_radius = Model == CameraModel::kFov ? abs(p[kFirst]) : 1;
      const double radius = norm(flat);
      const double angle = min(radius * per_radius, 0.999 * std::numbers::pi);
      double scale = angle < 1e-8 ? 1 : sin(angle) / (radius * per_radius);
      if constexpr (Model == CameraModel::kFov) scale /= fov_gain(p[kFirst]);
      return normalized(Vec3d{flat[0] * scale, flat[1] * scale, cos(angle)});
    } else {
      return normalized(Vec3d{flat[0], flat[1], 1});
    }
  }

 private:
  static constexpr int kFirst = kFocals + 2;  ///< Of the distortion's parameters.
  static constexpr int kTerms = Model == CameraModel::kFov ? 0 : kParameters - kFirst;
  static constexpr bool kIsTangential = Model == CameraModel::kOpenCv || kTerms == 8;

  /// atan2(r, z) / r. Near the axis, where that is 0 / 0, its series.
  template <class T>
  TIEPOINT_INLINE static T angle_per_radius(const T& r2, const T& z) {
    const T r = sqrt(r2);
    const T t2 = r2 / square(z);
    return select(t2 < T(1e-4), (T(1) + t2 * (t2 * T(0.2) - T(1.0 / 3))) / z, atan2(r, z) / r);
  }

  /// 2 tan(ω / 2) / ω: how much the FOV model magnifies on the axis.
  template <class T>
  TIEPOINT_INLINE static T fov_gain(const T& omega) {
    const T w2 = square(omega);
    return select(w2 < T(1e-4), T(1) + w2 * (T(1.0 / 12) + w2 * T(1.0 / 120)),
                  tan(omega * T(0.5)) / (omega * T(0.5)));
  }

  template <class T>
  TIEPOINT_INLINE static Vec2<T> flatten(const Parameters<T>& p, const Vec3<T>& point) {
    const Vec2<T> across{point[0], point[1]};
    if constexpr (Model == CameraModel::kFov) {
      const T gain = fov_gain(p[kFirst]);
      const T r2 = squared_norm(across) * square(gain * p[kFirst]);
      return across * (gain * angle_per_radius(r2, point[2]));
    } else if constexpr (is_fisheye(Model)) {
      return across * angle_per_radius(squared_norm(across), point[2]);
    } else {
      return across / point[2];
    }
  }

  /// By how much of itself a point at the squared radius `r2` moves outwards.
  template <class T>
  TIEPOINT_INLINE static T radial_shift(const Parameters<T>& p, const T& r2) {
    const T* k = &p[kFirst];
    if constexpr (Model == CameraModel::kFullOpenCv) {
      const T below = r2 * (k[5] + r2 * (k[6] + r2 * k[7]));
      return (r2 * (k[0] + r2 * (k[1] + r2 * k[4])) - below) / (T(1) + below);
    } else if constexpr (Model == CameraModel::kThinPrismFisheye) {
      return r2 * (k[0] + r2 * (k[1] + r2 * (k[4] + r2 * k[5])));
    } else if constexpr (Model == CameraModel::kOpenCvFisheye) {
      return r2 * (k[0] + r2 * (k[1] + r2 * (k[2] + r2 * k[3])));
    } else if constexpr (kTerms >= 2) {
      return r2 * (k[0] + r2 * k[1]);
    } else {
      return r2 * k[0];
    }
  }

  template <class T>
  TIEPOINT_INLINE static Vec2<T> bend(const Parameters<T>& p, const Vec2<T>& flat) {
    if constexpr (kTerms == 0) {
      return flat;
    } else {
      const T r2 = squared_norm(flat);
      Vec2<T> bent = flat + flat * radial_shift(p, r2);
      if constexpr (kIsTangential) {
        const Vec2<T> tangential{p[kFirst + 3], p[kFirst + 2]};
        bent += flat * dot(tangential + tangential, flat) + tangential * r2;
      }
      if constexpr (Model == CameraModel::kThinPrismFisheye) {
        bent += Vec2<T>{p[kFirst + 6], p[kFirst + 7]} * r2;
      }
      return bent;
    }
  }

  /// Undoes bend() by Newton's method, from the centre outwards. A step that crosses a fold or
  /// comes no nearer is halved.
  TIEPOINT_INLINE static Vec2d straighten(const Parameters<double>& p, const Vec2d& bent) {
    if constexpr (kTerms == 0) return bent;
    using D = Dual<double, 2>;
    Vec2d best{};
    double least_miss = squared_norm(bent);
    Vec2d step = bent;
    for (int trial = 0; trial < 40 && least_miss > 1e-20; ++trial) {
      const Vec2d flat = best + step;
      const Vec2<D> at =
          bend(p.template cast<D>(), Vec2<D>{D::input(flat[0], 0), D::input(flat[1], 1)});
      const Vec2d miss{bent[0] - at[0].value, bent[1] - at[1].value};
      const Vec2d& dx = at[0].derivatives;
      const Vec2d& dy = at[1].derivatives;
      const double det = dx[0] * dy[1] - dx[1] * dy[0];
      if (det > 1e-3 && dx[0] + dy[1] > 0 && squared_norm(miss) < least_miss) {
        best = flat;
        least_miss = squared_norm(miss);
        step = Vec2d{dy[1] * miss[0] - dx[1] * miss[1], dx[0] * miss[1] - dy[0] * miss[0]} / det;
      } else {
        step *= 0.5;
      }
    }
    return best;
  }
};

/// Calls `visit(Lens<model>{})`, which is compiled for each of the eleven.
template <int Id = 0, class Visitor>
TIEPOINT_INLINE decltype(auto) visit_lens(CameraModel model, Visitor visit) {
  if constexpr (Id + 1 < kCameraModels) {
    if (static_cast<int>(model) != Id) return visit_lens<Id + 1>(model, visit);
  }
  return visit(Lens<static_cast<CameraModel>(Id)>{});
}

// Lens::project() and Lens::bearing() for a camera of any model, on the host.
TIEPOINT_API Vec2d project(const Camera& camera, const Vec3d& point);
TIEPOINT_API Vec3d bearing(const Camera& camera, const Vec2d& pixel);

/// The model of a name in any case, or of an id. The InputError for any other names it, and lists
/// those that there are.
TIEPOINT_API CameraModel parse_camera_model(std::string_view name);
TIEPOINT_API CameraModel camera_model_of_id(std::int64_t id);

}  // namespace tiepoint
