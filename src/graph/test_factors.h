// Users of the optimiser that know no camera, for this module's tests.
#pragma once

#include "graph/factor.h"

namespace tiepoint::graph {

/// y = a exp(b x)
struct Decay : Joins<VectorVariable<2>> {
  static constexpr int kResiduals = 1;
  using Data = Vec2d;  ///< x and y.

  template <class T>
  TIEPOINT_INLINE static Vector<T, 1> residual(const Vec2<T>& sample, const Vec2<T>& curve) {
    return {curve[0] * exp(curve[1] * sample[0]) - sample[1]};
  }
};

struct RotationVariable {
  static constexpr int kDimension = 3;
  using State = Rotation;

  template <class T>
  TIEPOINT_INLINE static Rotation3<T> retract(const Rotation3<T>& state, const Vec3<T>& step) {
    return Rotation3<T>::exp(step) * state;
  }
};

/// An edge of a graph of rotations.
struct RelativeRotation : Joins<RotationVariable, RotationVariable> {
  static constexpr int kResiduals = 3;
  using Data = Vec3d;  ///< The logarithm of a_from_b.

  template <class T>
  TIEPOINT_INLINE static Vec3<T> residual(const Vec3<T>& measured, const Rotation3<T>& a,
                                          const Rotation3<T>& b) {
    return (Rotation3<T>::exp(measured) * b * a.inverse()).log();
  }
};

/// More coordinates than a band has rows.
using Long = VectorVariable<9>;
using Short = VectorVariable<2>;
using Mark = VectorLandmark<2>;

/// coefficients · (all the variables' coordinates) − target, which comes last in the data.
template <class... Vs>
struct Linear : Joins<Vs...> {
  static constexpr int kResiduals = 1;
  static constexpr int kCount = Joins<Vs...>::kColumns;
  using Data = Vector<double, kCount + 1>;

  template <class T, int... Sizes>
  TIEPOINT_INLINE static Vector<T, 1> residual(const Vector<T, kCount + 1>& data,
                                               const Vector<T, Sizes>&... variables) {
    T sum = -data[kCount];
    int first = 0;
    ((sum += dot(data.template block<Sizes, 1>(first, 0), variables), first += Sizes), ...);
    return {sum};
  }
};

}  // namespace tiepoint::graph
