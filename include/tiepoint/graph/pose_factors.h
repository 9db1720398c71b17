// Ready-made factors that compare variables with a measurement, and a start for pose graphs. The
// library holds their kernels for both devices, for the variables in variables.h; of Relative, not
// for vectors.
#pragma once

#include <concepts>
#include <type_traits>

#include "tiepoint/graph.h"

namespace tiepoint::graph {

/// The error of measured⁻¹ · state. A semi-definite information leaves coordinates free.
template <class V>
struct Prior : Joins<V> {
  static constexpr int kResiduals = V::kDimension;
  using Data = StateOf<V>;

  template <class Measured, class State>
  TIEPOINT_INLINE static auto residual(const Measured& measured, const State& state) {
    return V::error(V::between(like(state, measured), state));
  }

  /// `measured`, in the scalar of `state`.
  template <class State, class Measured>
  TIEPOINT_INLINE static State like(const State& state, const Measured& measured) {
    if constexpr (std::is_same_v<State, Measured>) {
      return measured;
    } else {
      return cast_state<V, std::remove_cvref_t<decltype(V::error(state)[0])>>(measured);
    }
  }
};

/// The error of a_from_b⁻¹ · world_from_a⁻¹ · world_from_b, where a_from_b is measured.
template <class V>
struct Relative : Joins<V, V> {
  static constexpr int kResiduals = V::kDimension;
  using Data = StateOf<V>;

  template <class Measured, class State>
  TIEPOINT_INLINE static auto residual(const Measured& a_from_b, const State& world_from_a,
                                       const State& world_from_b) {
    return Prior<V>::residual(a_from_b, V::between(world_from_a, world_from_b));
  }
};

/// Moves the poses that active Relative<Pose2Variable> or Relative<Pose3Variable> factors join to
/// their chordal estimate: two linear solves, which the drift of odometry cannot mislead. Poses
/// with a fixed coordinate stay, and so does the first of each connected part that has none. Losses
/// are ignored. Returns false, and moves nothing, if the graph is too tangled to factorise, or not
/// finite.
TIEPOINT_API bool initialize_chordal(Graph& graph);

TIEPOINT_API Kernels<detail::FactorWork> vector_prior_kernels(int dimension);

template <int N>
Kernels<detail::FactorWork> library_kernels(std::type_identity<Prior<VectorVariable<N>>> /*type*/) {
  return vector_prior_kernels(N);
}

#define TIEPOINT_GROUP_KERNELS(...)                         \
  TIEPOINT_API Kernels<detail::FactorWork> library_kernels( \
      std::type_identity<Prior<__VA_ARGS__>>);              \
  TIEPOINT_API Kernels<detail::FactorWork> library_kernels( \
      std::type_identity<Relative<__VA_ARGS__>>)
TIEPOINT_GROUP_KERNELS(Rotation2Variable);
TIEPOINT_GROUP_KERNELS(Pose2Variable);
TIEPOINT_GROUP_KERNELS(Rotation3Variable);
TIEPOINT_GROUP_KERNELS(Pose3Variable);
TIEPOINT_GROUP_KERNELS(Similarity3Variable);
#undef TIEPOINT_GROUP_KERNELS

}  // namespace tiepoint::graph
