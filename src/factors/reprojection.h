// The factor that ties a point to the pixel at which a view sees it.
#pragma once

#include "graph/factor.h"
#include "tiepoint/lens.h"

namespace tiepoint {

/// A view's cam_from_world.
struct ViewVariable : graph::PoseVariable {
  template <class T>
  struct Prepared {
    Mat3<T> rotation;
    Vec3<T> translation;
  };

  template <class T>
  TIEPOINT_INLINE static Prepared<T> prepare(const Pose3<T>& pose) {
    return {pose.rotation.matrix(), pose.translation};
  }
};

template <CameraModel Model>
using CameraVariable = graph::VectorVariable<parameter_count(Model)>;

using PointVariable = graph::VectorLandmark<3>;

/// weight × (projection − pixel). A point behind the camera projects as its mirror image does.
template <CameraModel Model>
struct Reprojection : graph::Joins<ViewVariable, CameraVariable<Model>, PointVariable> {
  static constexpr int kParameters = parameter_count(Model);
  static constexpr int kResiduals = 2;
  static constexpr bool kHasOwnDerivatives = true;
  using Data = Vec3f;  ///< The pixel, and the weight.

  template <class T>
  TIEPOINT_INLINE static Vec2<T> residual(const Vec3<T>& seen,
                                          const ViewVariable::Prepared<T>& view,
                                          const Vector<T, kParameters>& camera,
                                          const Vec3<T>& point) {
    return miss(seen, camera, view.rotation * point + view.translation);
  }

  /// Differentiates the lens automatically and the pose by hand, which takes half the work.
  template <class T>
  TIEPOINT_INLINE static graph::Linearization<T, 2, kParameters + 9> linearize(
      const Vec3<T>& seen, const ViewVariable::Prepared<T>& view,
      const Vector<T, kParameters>& camera, const Vec3<T>& point) {
    const Vec3<T> local = view.rotation * point + view.translation;
    using D = Dual<T, kParameters + 3>;
    const Vec2<D> lens =
        miss(seen, graph::inputs<D>(camera, 0), graph::inputs<D>(local, kParameters));

    graph::Linearization<T, 2, kParameters + 9> result;
    TIEPOINT_UNROLL
    for (int row = 0; row < 2; ++row) {
      const auto& slopes = lens[row].derivatives;
      const Vec3<T> by_local{slopes[kParameters], slopes[kParameters + 1], slopes[kParameters + 2]};
      const Vec3<T> by_turn = cross(local, by_local);
      result.residual[row] = lens[row].value;
      TIEPOINT_UNROLL
      for (int i = 0; i < kParameters; ++i) result.jacobian(row, 6 + i) = slopes[i];
      TIEPOINT_UNROLL
      for (int i = 0; i < 3; ++i) {
        result.jacobian(row, i) = by_turn[i];
        result.jacobian(row, 3 + i) = by_local[i];
        result.jacobian(row, 6 + kParameters + i) = dot(by_local, view.rotation.col(i));
      }
    }
    return result;
  }

 private:
  template <class T, class U>
  TIEPOINT_INLINE static Vec2<U> miss(const Vec3<T>& seen, const Vector<U, kParameters>& camera,
                                      const Vec3<U>& local) {
    const Vec2<U> pixel = Lens<Model>::project(camera, local);
    return {(pixel[0] - seen[0]) * seen[2], (pixel[1] - seen[1]) * seen[2]};
  }
};

}  // namespace tiepoint
