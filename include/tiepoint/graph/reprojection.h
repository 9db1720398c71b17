// The ready-made factor that ties a point to the pixel at which a camera sees it. The library holds
// its kernels for both devices and every camera model.
#pragma once

#include <type_traits>

#include "tiepoint/graph/pose_factors.h"
#include "tiepoint/lens.h"

namespace tiepoint::graph {

/// The model's parameters, in the order of camera.h.
template <CameraModel Model>
struct CameraVariable : VectorVariable<parameter_count(Model)> {};

/// weight × (projection − pixel), from a world_from_cam, a camera and a point. A point behind a
/// camera that is no fisheye projects as its mirror image does.
template <CameraModel Model>
struct Reprojection : Joins<Pose3Variable, CameraVariable<Model>, PointVariable> {
  static constexpr int kParameters = parameter_count(Model);
  static constexpr int kResiduals = 2;
  using Data = Vec3f;  ///< The pixel, and the weight.

  template <class T>
  TIEPOINT_INLINE static Vec2<T> residual(const Vec3<T>& seen, const Pose3<T>& world_from_cam,
                                          const Vector<T, kParameters>& camera,
                                          const Vec3<T>& point) {
    return miss(seen, camera,
                world_from_cam.rotation.inverse() * (point - world_from_cam.translation));
  }

  /// Differentiates the lens automatically and the pose by hand, which takes half the work.
  template <class T>
  TIEPOINT_INLINE static Linearization<T, 2, kParameters + 9> linearize(
      const Vec3<T>& seen, const Pose3<T>& world_from_cam, const Vector<T, kParameters>& camera,
      const Vec3<T>& point) {
    const Mat3<T> rotation = world_from_cam.rotation.matrix();
    const Vec3<T> local = rotation.transposed() * (point - world_from_cam.translation);
    using D = Dual<T, kParameters + 3>;
    const Vec2<D> lens = miss(seen, inputs<D>(camera, 0), inputs<D>(local, kParameters));

    Linearization<T, 2, kParameters + 9> result;
    TIEPOINT_UNROLL
    for (int row = 0; row < 2; ++row) {
      const auto& slopes = lens[row].derivatives;
      const Vec3<T> by_local = slopes.template block<3, 1>(kParameters, 0);
      const Vec3<T> by_point = rotation * by_local;
      result.residual[row] = lens[row].value;
      result.jacobian.set_block(row, 0, -by_point.transposed());
      result.jacobian.set_block(row, 3, cross(by_local, local).transposed());
      result.jacobian.set_block(row, 6, slopes.template block<kParameters, 1>(0, 0).transposed());
      result.jacobian.set_block(row, 6 + kParameters, by_point.transposed());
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

/// CameraVariable, its Prior and Reprojection, for a model that is known only at run time.
struct CameraTypes {
  const VariableType* variable;
  const FactorType* prior;
  const FactorType* reprojection;
};
TIEPOINT_API CameraTypes camera_types(CameraModel model);

TIEPOINT_API Kernels<detail::FactorWork> reprojection_kernels(CameraModel model);

template <CameraModel Model>
Kernels<detail::FactorWork> library_kernels(std::type_identity<Reprojection<Model>> /*type*/) {
  return reprojection_kernels(Model);
}

template <CameraModel Model>
Kernels<detail::FactorWork> library_kernels(
    std::type_identity<Prior<CameraVariable<Model>>> /*type*/) {
  return vector_prior_kernels(parameter_count(Model));
}

}  // namespace tiepoint::graph
