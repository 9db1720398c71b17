// Users of the optimiser that know no camera, for this module's tests.
#pragma once

#include "tiepoint/graph.h"

namespace tiepoint::graph {

using Curve = VectorVariable<2>;

/// y = a exp(b x), with a residual that stays a function of its own.
struct Decay : Joins<Curve> {
  static constexpr int kResiduals = 1;
  using Data = Vec2d;  ///< x and y.

  template <class T>
  [[gnu::noinline]] TIEPOINT_HD static Vector<T, 1> residual(const Vec2<T>& sample,
                                                             const Vec2<T>& curve) {
    return {curve[0] * exp(curve[1] * sample[0]) - sample[1]};
  }
};

/// A point on the unit circle, which has two numbers and one coordinate.
struct Heading {
  static constexpr int kDimension = 1;
  template <class T>
  struct State {
    T east;
    T north;
  };

  template <class T>
  TIEPOINT_HD static State<T> retract(const State<T>& from, const Vector<T, 1>& step) {
    const T c = cos(step[0]), s = sin(step[0]);
    return {from.east * c - from.north * s, from.east * s + from.north * c};
  }
};

/// Three bytes of data, a branch, and a loss of its own: Geman and McClure's.
struct Compass : Joins<Heading> {
  static constexpr int kResiduals = 2;
  struct Data {
    std::int8_t east;
    std::int8_t north;
    bool is_reversed;
  };
  struct Loss {
    float knee = 1e6F;
    [[nodiscard]] TIEPOINT_HD double value(double s) const { return knee * s / (knee + s); }
    [[nodiscard]] TIEPOINT_HD double slope(double s) const { return square(knee / (knee + s)); }
  };

  template <class T>
  TIEPOINT_HD static Vec2<T> residual(const Data& seen, const Heading::State<T>& heading) {
    const Vec2<T> measured{T(seen.east / 100.0), T(seen.north / 100.0)};
    if (seen.is_reversed) return Vec2<T>{heading.east, heading.north} + measured;
    return Vec2<T>{heading.east, heading.north} - measured;
  }
};

using Long = VectorVariable<9>;  ///< More coordinates than a band has rows.
struct Short : VectorVariable<2> {};
struct Mark : VectorVariable<2> {};

/// matrix × (all the variables' coordinates) − target, with derivatives of its own.
template <int Residuals, class... Vs>
struct Linear : Joins<Vs...> {
  static constexpr int kResiduals = Residuals;
  static constexpr int kCount = Joins<Vs...>::kColumns;
  struct Data {
    Matrix<double, Residuals, kCount> matrix;
    Vector<double, Residuals> target;
  };

  template <int... Sizes>
  TIEPOINT_HD static Vector<double, Residuals> residual(const Data& data,
                                                        const Vector<double, Sizes>&... variables) {
    Vector<double, kCount> all;
    int first = 0;
    ((all.set_block(first, 0, variables), first += Sizes), ...);
    return data.matrix * all - data.target;
  }

  template <int... Sizes>
  TIEPOINT_HD static Linearization<double, Residuals, kCount> linearize(
      const Data& data, const Vector<double, Sizes>&... variables) {
    return {residual(data, variables...), data.matrix};
  }
};

/// Much Jacobian for little data: each residual is one of the coordinates, less the same target.
struct Tall : Joins<VectorVariable<7>> {
  static constexpr int kResiduals = 28;
  struct Data {
    float target;
  };

  TIEPOINT_HD static Vector<double, kResiduals> residual(const Data& data,
                                                         const Vector<double, 7>& x) {
    Vector<double, kResiduals> result;
    for (int i = 0; i < kResiduals; ++i) result[i] = x[i % 7] - data.target;
    return result;
  }

  TIEPOINT_HD static Linearization<double, kResiduals, 7> linearize(const Data& data,
                                                                    const Vector<double, 7>& x) {
    Linearization<double, kResiduals, 7> result{residual(data, x), {}};
    for (int i = 0; i < kResiduals; ++i) result.jacobian(i, i % 7) = 1;
    return result;
  }
};

}  // namespace tiepoint::graph
