// What a type of variable is, and the common ones. A variable is a struct with
//
//   kDimension  the coordinates of a step, at most 32;
//   State<T>    what is stored: any struct that is made of T's alone;
//   retract     (state, step) -> state, templated on T: the update rule. Without one, the step is
//               added to the state's numbers.
//
// The ready-made Prior and Relative also need, both templated on T,
//
//   between     (a, b) -> a⁻¹ b, as a state;
//   error       (state) -> its coordinates, which are zero for the identity.
#pragma once

#include <cstddef>
#include <numbers>

#include "tiepoint/pose.h"
#include "tiepoint/similarity.h"

namespace tiepoint::graph {

template <class V, class T = double>
using StateOf = typename V::template State<T>;

template <class V>
concept HasUpdateRule =
    requires(StateOf<V> state, Vector<double, V::kDimension> step) { V::retract(state, step); };

/// How many numbers make a state.
template <class V>
inline constexpr int kStateSize = static_cast<int>(sizeof(StateOf<V>) / sizeof(double));

/// A state's numbers, in the order in which it declares them.
template <class T, class State>
TIEPOINT_INLINE T* numbers_of(State& state) {
  return reinterpret_cast<T*>(&state);
}

/// A state in another scalar, as the constant that it is.
template <class V, class T>
TIEPOINT_INLINE StateOf<V, T> cast_state(const StateOf<V>& state) {
  StateOf<V, T> result;
  TIEPOINT_UNROLL
  for (int i = 0; i < kStateSize<V>; ++i) {
    numbers_of<T>(result)[i] = T(numbers_of<const double>(state)[i]);
  }
  return result;
}

/// The same angle in [−π, π).
template <class T>
TIEPOINT_INLINE T wrap_angle(const T& angle) {
  constexpr double kTurn = 2 * std::numbers::pi;
  return angle - floor(angle * (1 / kTurn) + 0.5) * kTurn;
}

template <int N>
struct VectorVariable {
  static constexpr int kDimension = N;
  template <class T>
  using State = Vector<T, N>;

  template <class T>
  TIEPOINT_INLINE static State<T> between(const Vector<T, N>& a, const Vector<T, N>& b) {
    return b - a;
  }
  template <class T>
  TIEPOINT_INLINE static Vector<T, N> error(const Vector<T, N>& state) {
    return state;
  }
};

using PointVariable = VectorVariable<3>;

/// SO(2): an angle. Errors are wrapped to [−π, π), and the state is not.
struct Rotation2Variable : VectorVariable<1> {
  template <class T>
  TIEPOINT_INLINE static Vector<T, 1> error(const Vector<T, 1>& angle) {
    return {wrap_angle(angle[0])};
  }
};

/// SE(2): a world_from_body as x, y and the angle.
struct Pose2Variable : VectorVariable<3> {
  template <class T>
  TIEPOINT_INLINE static Vec3<T> between(const Vec3<T>& a, const Vec3<T>& b) {
    const T cosine = cos(a[2]), sine = sin(a[2]);
    const Vec3<T> d = b - a;
    return {cosine * d[0] + sine * d[1], cosine * d[1] - sine * d[0], d[2]};
  }
  template <class T>
  TIEPOINT_INLINE static Vec3<T> error(const Vec3<T>& pose) {
    return {pose[0], pose[1], wrap_angle(pose[2])};
  }
};

/// SO(3): a world_from_body. A step turns about the body's axes, in radians.
struct Rotation3Variable {
  static constexpr int kDimension = 3;
  template <class T>
  using State = Rotation3<T>;

  template <class T>
  TIEPOINT_INLINE static State<T> retract(const Rotation3<T>& state, const Vec3<T>& step) {
    return (state * Rotation3<T>::exp(step)).renormalized();
  }
  template <class T>
  TIEPOINT_INLINE static State<T> between(const Rotation3<T>& a, const Rotation3<T>& b) {
    return a.inverse() * b;
  }
  /// The axis times 2 sin(angle / 2), which is the angle while that is small.
  template <class T>
  TIEPOINT_INLINE static Vec3<T> error(const Rotation3<T>& turn) {
    const Vec3<T> twice = turn.v + turn.v;
    const auto flips = turn.w < T(0);
    return {select(flips, -twice[0], twice[0]), select(flips, -twice[1], twice[1]),
            select(flips, -twice[2], twice[2])};
  }
};

/// SE(3): a world_from_body. A step is a shift along the world's axes and then a turn about the
/// body's, so that no derivative depends on how far away the world's origin is.
struct Pose3Variable {
  static constexpr int kDimension = 6;
  template <class T>
  using State = Pose3<T>;

  template <class T>
  TIEPOINT_INLINE static State<T> retract(const Pose3<T>& pose, const Vector<T, 6>& step) {
    return {Rotation3Variable::retract(pose.rotation, step.template block<3, 1>(3, 0)),
            pose.translation + step.template block<3, 1>(0, 0)};
  }
  template <class T>
  TIEPOINT_INLINE static State<T> between(const Pose3<T>& a, const Pose3<T>& b) {
    const Rotation3<T> back = a.rotation.inverse();
    return {back * b.rotation, back * (b.translation - a.translation)};
  }
  template <class T>
  TIEPOINT_INLINE static Vector<T, 6> error(const Pose3<T>& pose) {
    Vector<T, 6> result;
    result.set_block(0, 0, pose.translation);
    result.set_block(3, 0, Rotation3Variable::error(pose.rotation));
    return result;
  }
};

/// Sim(3): the coordinates of a pose, and then the logarithm of the scale.
struct Similarity3Variable {
  static constexpr int kDimension = 7;
  template <class T>
  using State = Similarity3<T>;

  template <class T>
  TIEPOINT_INLINE static State<T> retract(const Similarity3<T>& state, const Vector<T, 7>& step) {
    const auto pose = Pose3Variable::retract(rigid(state), step.template block<6, 1>(0, 0));
    return {pose.rotation, pose.translation, state.scale * exp(step[6])};
  }
  template <class T>
  TIEPOINT_INLINE static State<T> between(const Similarity3<T>& a, const Similarity3<T>& b) {
    const auto pose = Pose3Variable::between(rigid(a), rigid(b));
    return {pose.rotation, pose.translation / a.scale, b.scale / a.scale};
  }
  template <class T>
  TIEPOINT_INLINE static Vector<T, 7> error(const Similarity3<T>& state) {
    Vector<T, 7> result;
    result.set_block(0, 0, Pose3Variable::error(rigid(state)));
    result[6] = log(state.scale);
    return result;
  }

 private:
  template <class T>
  TIEPOINT_INLINE static Pose3<T> rigid(const Similarity3<T>& state) {
    return {state.rotation, state.translation};
  }
};

}  // namespace tiepoint::graph
