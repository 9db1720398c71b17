// The factor that ties a point to the pixel at which a view sees it.
#pragma once

#include "geometry/lens.h"
#include "graph/factor.h"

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
    const auto lens = graph::split_derivatives(
        miss(seen, graph::inputs<D>(camera, 0), graph::inputs<D>(local, kParameters)));

    graph::Linearization<T, 2, kParameters + 9> result;
    result.residual = lens.residual;
    const auto by_local = lens.jacobian.template block<2, 3>(0, kParameters);
    result.jacobian.set_block(0, 0, cross(local, by_local.row(0)).transposed());
    result.jacobian.set_block(1, 0, cross(local, by_local.row(1)).transposed());
    result.jacobian.set_block(0, 3, by_local);
    result.jacobian.set_block(0, 6, lens.jacobian.template block<2, kParameters>(0, 0));
    result.jacobian.set_block(0, 6 + kParameters, by_local * view.rotation);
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
