// What a type of variable is, and the common ones. A variable is a struct with
//
//   kDimension   the coordinates of a step, at most 32;
//   State        what is stored, in doubles. Its cast<T>() gives it in another scalar;
//   retract      (state, step) -> state, templated on the scalar: the update rule;
//   prepare      optional, state -> the form that factors receive, such as a rotation matrix. It
//                runs once for all the factors that share the variable;
//   kIsLandmark  optional. No factor joins two landmarks, so they are eliminated one by one before
//                the rest is solved for. Their State is a Matrix, and their kDimension at most 3.
#pragma once

#include "tiepoint/pose.h"

namespace tiepoint::graph {

template <class V>
concept LandmarkVariable = V::kIsLandmark;

template <int N>
struct VectorVariable {
  static constexpr int kDimension = N;
  using State = Vector<double, N>;

  template <class T>
  TIEPOINT_INLINE static Vector<T, N> retract(const Vector<T, N>& state, const Vector<T, N>& step) {
    return state + step;
  }
};

template <int N>
struct VectorLandmark : VectorVariable<N> {
  static constexpr bool kIsLandmark = true;
};

/// A pose b_from_a. A step is a turn and then a shift, both in frame b, so that its derivatives do
/// not depend on how far away a's origin is.
struct PoseVariable {
  static constexpr int kDimension = 6;
  using State = Pose;

  template <class T>
  TIEPOINT_INLINE static Pose3<T> retract(const Pose3<T>& b_from_a, const Vector<T, 6>& step) {
    const Pose3<T> moved = Pose3<T>{Rotation3<T>::exp(step.template block<3, 1>(0, 0)),
                                    step.template block<3, 1>(3, 0)} *
                           b_from_a;
    return {moved.rotation.renormalized(), moved.translation};
  }
};

}  // namespace tiepoint::graph
