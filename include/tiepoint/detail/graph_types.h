// From a C++ type of variable or factor to its description for the compiled library.
#pragma once

#include <type_traits>

#include "tiepoint/detail/cpu_launch.h"
#include "tiepoint/detail/graph_kernels.h"

namespace tiepoint::graph {
namespace detail {

// graph.cuh defines these two, and its macros set the pointers before main() starts.
template <class V>
void retract_on_gpu(const VariableWork& work, const Stream& stream);
template <class F>
void evaluate_on_gpu(const FactorWork& work, const Stream& stream);
template <class Type, class Work>
inline void (*gpu_kernel)(const Work&, const Stream&) = nullptr;

template <class V>
void retract_on_cpu(const VariableWork& work, const Stream& /*stream*/) {
  tiepoint::detail::launch_cpu(work.count, Retract<V>{work});
}

template <class F>
constexpr int cpu_lanes() {
#ifndef __CUDACC__
  if constexpr (HasNumericData<F>) {
    using InLanes = Calls<F, Lanes<double, 4>>;
    if (InLanes::kResidual && InLanes::kLinearize == HasOwnDerivatives<F>) return 4;
  }
#endif
  return 1;
}

template <class Kernel>
struct ForEachInstructionSet : Kernel {
  static constexpr int kLanes = 1;
};

/// A function that is left out of a kernel's AVX2 copy would be passed its lanes in the wrong
/// registers. So unless all is known to be inlined, lanes keep the instructions of the caller's
/// build.
template <class F, bool IsInlined = false, int N = cpu_lanes<F>()>
void evaluate_on_cpu(const FactorWork& work, const Stream& /*stream*/) {
  constexpr std::size_t kBlock = 128;
  const auto launch = [&]<class Kernel>(const Kernel& kernel) {
    using Chosen = std::conditional_t<IsInlined || N == 1, ForEachInstructionSet<Kernel>, Kernel>;
    tiepoint::detail::launch_cpu(divide_up(work.count, kBlock), Chosen{kernel});
  };
  if (work.rows != nullptr) {
    launch(EvaluateFactors<F, true, N, kBlock>{work});
  } else {
    launch(EvaluateFactors<F, false, N, kBlock>{work});
  }
}

/// The library holds the kernels of the types that it supplies, and says so by an overload of
/// library_kernels().
template <class Type>
concept IsInLibrary = requires { library_kernels(std::type_identity<Type>{}); };

}  // namespace detail

TIEPOINT_API Kernels<detail::VariableWork> library_kernels(std::type_identity<Rotation3Variable>);
TIEPOINT_API Kernels<detail::VariableWork> library_kernels(std::type_identity<Pose3Variable>);
TIEPOINT_API Kernels<detail::VariableWork> library_kernels(std::type_identity<Similarity3Variable>);

/// For variables without an update rule.
TIEPOINT_API Kernels<detail::VariableWork> additive_kernels(int dimension);

template <class V>
const VariableType& variable_type() {
  static_assert(V::kDimension >= 1 && V::kDimension <= 32, "a step has 1 to 32 coordinates");
  static_assert(sizeof(StateOf<V, float>) == kStateSize<V> * sizeof(float),
                "a State<T> must be made of T's alone");
  static_assert(HasUpdateRule<V> || kStateSize<V> == V::kDimension,
                "a state that is not as long as its step needs retract()");
  static const VariableType type = [] {
    VariableType made{&typeid(V), V::kDimension, kStateSize<V>, {}, HasUpdateRule<V>};
    if constexpr (!HasUpdateRule<V>) {
      made.kernels = additive_kernels(V::kDimension);
    } else if constexpr (detail::IsInLibrary<V>) {
      made.kernels = library_kernels(std::type_identity<V>{});
    } else {
      made.kernels = {detail::retract_on_cpu<V>, detail::gpu_kernel<V, detail::VariableWork>};
    }
    return made;
  }();
  return type;
}

template <class F>
const FactorType& factor_type() {
  using Data = typename F::Data;
  using OwnLoss = typename F::Loss;
  static_assert(std::is_trivially_copyable_v<Data> && std::is_trivially_copyable_v<OwnLoss>);
  static_assert(alignof(Data) <= 16 && alignof(OwnLoss) <= 16);
  static const FactorType type = []<std::size_t... Slots>(std::index_sequence<Slots...>) {
    FactorType made{&typeid(F),
                    {&variable_type<typename F::template VariableAt<Slots>>()...},
                    F::kResiduals,
                    sizeof(Data),
                    sizeof(OwnLoss),
                    !std::is_same_v<OwnLoss, Loss>,
                    {}};
    if constexpr (detail::IsInLibrary<F>) {
      made.kernels = library_kernels(std::type_identity<F>{});
    } else {
      made.kernels = {detail::evaluate_on_cpu<F>, detail::gpu_kernel<F, detail::FactorWork>};
    }
    return made;
  }(std::make_index_sequence<F::kArity>{});
  return type;
}

}  // namespace tiepoint::graph
