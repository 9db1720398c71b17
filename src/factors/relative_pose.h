// Poses in the plane and in space, SE(2) and SE(3), and the factors that measure one from another.
// geometry/pose_graph.h defines the errors; a residual is the error times a root of its
// information.
#pragma once

#include <numbers>

#include "graph/factor.h"

namespace tiepoint {

/// A world_from_node in the plane: x, y and the angle, which a step adds to.
struct PlanarPoseVariable : graph::VectorVariable<3> {};

/// A world_from_node. A step is a shift in the world and a turn about the node's own origin, so
/// that its derivatives do not depend on how far away the world's origin is.
struct SpatialPoseVariable {
  static constexpr int kDimension = 6;
  using State = Pose;

  template <class T>
  TIEPOINT_INLINE static Pose3<T> retract(const Pose3<T>& pose, const Vector<T, 6>& step) {
    return {(pose.rotation * Rotation3<T>::exp(step.template block<3, 1>(3, 0))).renormalized(),
            pose.translation + step.template block<3, 1>(0, 0)};
  }
};

struct PlanarRelativePose : graph::Joins<PlanarPoseVariable, PlanarPoseVariable> {
  static constexpr int kResiduals = 3;
  static constexpr bool kHasOwnDerivatives = true;
  static constexpr bool kIsAlone = true;
  /// The root, which also turns errors from a's frame into b's; below it, a_from_b.
  using Data = Matrix<double, 4, 3>;

  /// rootᵀ root is the information.
  static Data data(const Vec3d& a_from_b, const Mat3d& root) {
    Data result;
    result.set_block(0, 0, root * unturn(a_from_b[2]));
    result.set_block(3, 0, a_from_b.transposed());
    return result;
  }

  TIEPOINT_INLINE static Vec3d residual(const Data& data, const Vec3d& a, const Vec3d& b) {
    return weigh(data, unturn(a[2]) * (b - a));
  }

  TIEPOINT_INLINE static graph::Linearization<double, 3, 6> linearize(const Data& data,
                                                                      const Vec3d& a,
                                                                      const Vec3d& b) {
    const Mat3d a_from_world = unturn(a[2]);
    const Vec3d relative = a_from_world * (b - a);
    const Mat3d root = data.block<3, 3>(0, 0);
    const Mat3d by_b = root * a_from_world;
    graph::Linearization<double, 3, 6> result{weigh(data, relative), {}};
    result.jacobian.set_block(0, 0, -by_b);
    result.jacobian.set_block(0, 2, root * Vec3d{relative[1], -relative[0], -1});
    result.jacobian.set_block(0, 3, by_b);
    return result;
  }

 private:
  TIEPOINT_INLINE static Mat3d unturn(double angle) {
    const double cosine = cos(angle), sine = sin(angle);
    return {cosine, sine, 0, -sine, cosine, 0, 0, 0, 1};
  }

  TIEPOINT_INLINE static Vec3d weigh(const Data& data, const Vec3d& relative) {
    constexpr double kTurn = 2 * std::numbers::pi;
    Vec3d error = relative - data.row(3);
    error[2] -= kTurn * floor(error[2] / kTurn + 0.5);
    return data.block<3, 3>(0, 0) * error;
  }
};

struct SpatialRelativePose : graph::Joins<SpatialPoseVariable, SpatialPoseVariable> {
  static constexpr int kResiduals = 6;
  static constexpr bool kHasOwnDerivatives = true;
  static constexpr bool kIsAlone = true;
  /// The root, which also turns shifts from a's frame into b's; below it, a_from_b's translation
  /// and the vector part of its quaternion; below those, w.
  using Data = Vector<double, 43>;

  /// rootᵀ root is the information.
  static Data data(const Pose& a_from_b, Matrix<double, 6, 6> root) {
    root.set_block(0, 0, root.block<6, 3>(0, 0) * a_from_b.rotation.inverse().matrix());
    Data result;
    for (int i = 0; i < kRootSize; ++i) result[i] = root[i];
    result.set_block(kRootSize, 0, a_from_b.translation);
    result.set_block(kRootSize + 3, 0, a_from_b.rotation.v);
    result[kRootSize + 6] = a_from_b.rotation.w;
    return result;
  }

  TIEPOINT_INLINE static Vector<double, 6> residual(const Data& data, const Pose& a,
                                                    const Pose& b) {
    return Terms(data, a, b).residual;
  }

  TIEPOINT_INLINE static graph::Linearization<double, 6, 12> linearize(const Data& data,
                                                                       const Pose& a,
                                                                       const Pose& b) {
    const Terms terms(data, a, b);
    const Mat3d same = Mat3d::identity() * (terms.turn.w / 2);
    const Mat3d crossed = cross_matrix(terms.turn.v * 0.5);
    const Matrix<double, 6, 3> by_shift = terms.shift_root * a.rotation.inverse().matrix();
    graph::Linearization<double, 6, 12> result{terms.residual, {}};
    result.jacobian.set_block(0, 0, -by_shift);
    result.jacobian.set_block(0, 3,
                              terms.shift_root * cross_matrix(terms.offset) +
                                  terms.turn_root * ((crossed - same) * terms.b_from_a.matrix()));
    result.jacobian.set_block(0, 6, by_shift);
    result.jacobian.set_block(0, 9, terms.turn_root * (crossed + same));
    return result;
  }

 private:
  static constexpr int kRootSize = 36;

  struct Terms {
    Matrix<double, 6, 3> shift_root;
    Matrix<double, 6, 3> turn_root;
    Rotation b_from_a;  ///< As measured.
    Vec3d offset;       ///< Of b, in a's frame.
    Rotation turn;      ///< The error.
    Vector<double, 6> residual;

    TIEPOINT_INLINE Terms(const Data& data, const Pose& a, const Pose& b)
        : b_from_a{data[kRootSize + 6], -data.block<3, 1>(kRootSize + 3, 0)},
          offset(a.rotation.inverse() * (b.translation - a.translation)),
          turn(b_from_a * a.rotation.inverse() * b.rotation) {
      TIEPOINT_UNROLL
      for (int i = 0; i < kRootSize / 2; ++i) {
        shift_root[i] = data[i / 3 * 6 + i % 3];
        turn_root[i] = data[i / 3 * 6 + i % 3 + 3];
      }
      if (turn.w < 0) turn = {-turn.w, -turn.v};
      residual = shift_root * (offset - data.block<3, 1>(kRootSize, 0)) + turn_root * turn.v;
    }
  };
};

}  // namespace tiepoint
