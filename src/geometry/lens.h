// The maths of the camera models: from a point in the camera's frame to a pixel, and back to a ray.
#pragma once

#include <type_traits>

#include "tiepoint/camera.h"
#include "tiepoint/detail/dual.h"
#include "tiepoint/matrix.h"

namespace tiepoint {

template <CameraModel Model>
struct Lens {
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

  /// The pixel of a point that does not lie in the plane z = 0.
  template <class T>
  TIEPOINT_INLINE static Vec2<T> project(const Parameters<T>& p, const Vec3<T>& point) {
    const Vec2<T> bent = distort(p, Vec2<T>{point[0], point[1]} / point[2]);
    return {p[0] * bent[0] + p[kFocals], p[kFocals - 1] * bent[1] + p[kFocals + 1]};
  }

  /// The unit ray that projects to `pixel`, by Newton's method. Where strong distortion folds the
  /// image over, so that there is none, the ray at which the search met the fold.
  TIEPOINT_HD static Vec3d bearing(const Parameters<double>& p, const Vec2d& pixel) {
    const Vec2d bent{(pixel[0] - p[kFocals]) / p[0], (pixel[1] - p[kFocals + 1]) / p[kFocals - 1]};
    using D = Dual<double, 2>;
    Vec2d flat = bent;
    for (int step = 0; step < 20; ++step) {
      const Vec2<D> at =
          distort(p.template cast<D>(), Vec2<D>{D::input(flat[0], 0), D::input(flat[1], 1)});
      const Vec2d miss{at[0].value - bent[0], at[1].value - bent[1]};
      const Vec2d& dx = at[0].derivatives;
      const Vec2d& dy = at[1].derivatives;
      const double det = dx[0] * dy[1] - dx[1] * dy[0];
      if (squared_norm(miss) < 1e-20 || det < 1e-2) break;
      flat -= Vec2d{dy[1] * miss[0] - dx[1] * miss[1], dx[0] * miss[1] - dy[0] * miss[0]} / det;
    }
    return normalized(Vec3d{flat[0], flat[1], 1});
  }

 private:
  template <class T>
  TIEPOINT_INLINE static Vec2<T> distort(const Parameters<T>& p, const Vec2<T>& flat) {
    constexpr int kFirst = kFocals + 2;
    constexpr int kTerms = kParameters - kFirst;
    if constexpr (kTerms == 0) {
      return flat;
    } else {
      const T r2 = squared_norm(flat);
      T radial = p[kFirst];
      if constexpr (kTerms >= 2) radial += p[kFirst + 1] * r2;
      Vec2<T> bent = flat + flat * (radial * r2);
      if constexpr (kTerms == 4) {
        const Vec2<T> tangential{p[kFirst + 3], p[kFirst + 2]};
        bent += flat * dot(tangential + tangential, flat) + tangential * r2;
      }
      return bent;
    }
  }
};

/// Calls `visit(Lens<model>{})`.
template <class Visitor>
TIEPOINT_INLINE decltype(auto) visit_lens(CameraModel model, Visitor visit) {
  switch (model) {
    case CameraModel::kSimplePinhole:
      return visit(Lens<CameraModel::kSimplePinhole>{});
    case CameraModel::kPinhole:
      return visit(Lens<CameraModel::kPinhole>{});
    case CameraModel::kSimpleRadial:
      return visit(Lens<CameraModel::kSimpleRadial>{});
    case CameraModel::kRadial:
      return visit(Lens<CameraModel::kRadial>{});
    case CameraModel::kOpenCv:
      break;
  }
  return visit(Lens<CameraModel::kOpenCv>{});
}

TIEPOINT_HD inline Vec2d project(const Camera& camera, const Vec3d& point) {
  return visit_lens(camera.model,
                    [&](auto lens) { return lens.project(lens.parameters_of(camera), point); });
}

TIEPOINT_HD inline Vec3d bearing(const Camera& camera, const Vec2d& pixel) {
  return visit_lens(camera.model,
                    [&](auto lens) { return lens.bearing(lens.parameters_of(camera), pixel); });
}

}  // namespace tiepoint
