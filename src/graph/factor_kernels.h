// The kernels that are compiled for each type of factor.
#pragma once

#include <utility>

#include "graph/factor.h"
#include "graph/layout.h"
#include "graph/loss.h"
#include "tiepoint/detail/kernel.h"

/// GCC may leave a large lambda out of a flattened kernel, and so in baseline instructions.
#define TIEPOINT_INLINE_LAMBDA __attribute__((always_inline))

namespace tiepoint::graph {

/// A batch's factors, in runs that share all their kept variables. A thread group takes a run: it
/// prepares those variables once, and spreads the factors over its threads or lanes.
template <class F>
struct FactorRuns {
  const void* states[F::kArity];
  const Index* run_starts;
  const Index* run_variables;  ///< kKeptArity a run.
  const Index* landmarks;      ///< One a factor.
  const typename F::Data* data;
  Loss loss;

  /// Calls `body(pack, data, prepared variables...)`, all in the scalar S.
  template <class S, class Group, class Body>
  TIEPOINT_INLINE void for_each_pack(Group& group, std::size_t run, Body body) const {
    visit<S>(group, run, body, std::make_index_sequence<F::kKeptArity>{});
  }

 private:
  template <class S, class Group, class Body, std::size_t... Slots>
  TIEPOINT_INLINE void visit(Group& group, std::size_t run, Body body,
                             std::index_sequence<Slots...> /*slots*/) const {
    const std::size_t end = run_starts[run + 1];
    const auto visit_with = [&](const auto&... kept) TIEPOINT_INLINE_LAMBDA {
      group.for_each_pack(run_starts[run], end, [&](auto pack) TIEPOINT_INLINE_LAMBDA {
        const auto own = gather<S>(pack, data, [](std::size_t i) { return i; });
        if constexpr (F::kHasLandmark) {
          if constexpr (Group::kLanes > 1) {
            constexpr std::size_t kAhead = 16;
            for (std::size_t i = pack.first; i < pack.first + Group::kLanes; ++i) {
              prefetch(states_of<F::kKeptArity>() + landmarks[min(i + kAhead, end - 1)], 1);
            }
          }
          const auto landmark = gather<S>(pack, states_of<F::kKeptArity>(),
                                          [&](std::size_t i) { return landmarks[i]; });
          body(pack, own, kept..., value_of<F::kKeptArity, S>(landmark));
        } else {
          body(pack, own, kept...);
        }
      });
    };
    visit_with(value_of<Slots, S>(
        states_of<Slots>()[run_variables[run * F::kKeptArity + Slots]].template cast<S>())...);
  }

  template <std::size_t Slot>
  [[nodiscard]] TIEPOINT_INLINE auto states_of() const {
    return static_cast<const typename F::template Variable<Slot>::State*>(states[Slot]);
  }

  template <std::size_t Slot, class S, class State>
  TIEPOINT_INLINE static auto value_of(const State& state) {
    using V = typename F::template Variable<Slot>;
    if constexpr (kIsDual<S>) {
      const auto step = inputs<S>(Vector<double, V::kDimension>{}, F::first_column(Slot));
      return prepared<V>(V::retract(state, step));
    } else {
      return prepared<V>(state);
    }
  }

  template <class S, int N, class T, int Rows, int Cols, class IndexOf>
  TIEPOINT_INLINE static Matrix<S, Rows, Cols> gather(Pack<N> pack,
                                                      const Matrix<T, Rows, Cols>* array,
                                                      IndexOf index_of) {
    Matrix<S, Rows, Cols> result;
    TIEPOINT_UNROLL
    for (int k = 0; k < Rows * Cols; ++k) {
      result[k] =
          S(convert<double>(pack.gather([&](std::size_t i) { return array[index_of(i)][k]; })));
    }
    return result;
  }
};

/// The cost of each run.
template <class F>
struct EvaluateCost {
  static constexpr int kGroupSize = 32;
  static constexpr int kLanes = kFactorLanes<F>;
  FactorRuns<F> runs;
  double* costs;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t run) const {
    using T = Wide<double, Group::kLanes>;
    T partial = 0;
    runs.template for_each_pack<T>(
        group, run, [&](auto pack, const auto&... arguments) TIEPOINT_INLINE_LAMBDA {
          partial += pack.keep(runs.loss.value(squared_norm(F::residual(arguments...))));
        });
    const double total = group.sum(partial);
    if (group.rank() == 0) costs[run] = total / 2;
  }
};

/// A factor's weighted [J −r], in single precision. Only factors with a landmark store it.
template <class F>
struct alignas(16) StoredJacobian {
  Matrix<float, F::kResiduals, F::kColumns + 1> entries;

  /// The landmark's columns, of which the missing and fixed ones are zero.
  [[nodiscard]] TIEPOINT_INLINE Vec3d landmark_row(int row, FreeMask free) const {
    Vec3d result{};
    TIEPOINT_UNROLL
    for (int i = 0; i < F::kLandmarkColumns; ++i) {
      result[i] = is_free(free, i) ? entries(row, F::kKeptColumns + i) : 0.0F;
    }
    return result;
  }
};

/// Stores the Jacobians, and sums each run's share of the kept variables' normal equations.
template <class F>
struct Linearize {
  static constexpr int kGroupSize = 32;
  static constexpr int kLanes = kFactorLanes<F>;
  static constexpr int kMoments = moment_count(F::kKeptColumns);
  FactorRuns<F> runs;
  StoredJacobian<F>* jacobians;
  double* moments;

  template <class Group>
  TIEPOINT_INLINE void operator()(Group& group, std::size_t run) const {
    using T = Wide<double, Group::kLanes>;
    using S = std::conditional_t<HasOwnDerivatives<F>, T, Dual<T, F::kColumns>>;
    Vector<T, kMoments> sums{};
    runs.template for_each_pack<S>(
        group, run, [&](auto pack, const auto&... arguments) TIEPOINT_INLINE_LAMBDA {
          const auto linear = linearize(arguments...);
          const T weight = pack.keep(sqrt(runs.loss.slope(squared_norm(linear.residual))));
          Matrix<T, F::kResiduals, F::kColumns + 1> rows;
          TIEPOINT_UNROLL
          for (int row = 0; row < F::kResiduals; ++row) {
            TIEPOINT_UNROLL
            for (int col = 0; col < F::kColumns; ++col)
              rows(row, col) = linear.jacobian(row, col) * weight;
            rows(row, F::kColumns) = -linear.residual[row] * weight;
          }
          if constexpr (F::kHasLandmark) store(pack, rows);
          add_moments(rows, sums);
        });
    TIEPOINT_UNROLL
    for (int i = 0; i < kMoments; ++i) {
      const double total = group.sum(sums[i]);
      if (group.rank() == 0) moments[run * kMoments + i] = total;
    }
  }

 private:
  template <class... Arguments>
  TIEPOINT_INLINE static auto linearize(const Arguments&... arguments) {
    if constexpr (HasOwnDerivatives<F>) {
      return F::linearize(arguments...);
    } else {
      return split_derivatives(F::residual(arguments...));
    }
  }

  template <int N, class Rows>
  TIEPOINT_INLINE void store(Pack<N> pack, const Rows& rows) const {
    TIEPOINT_UNROLL
    for (int i = 0; i < N; ++i) {
      if (i >= pack.size()) continue;
      auto& jacobian = jacobians[pack.first + i].entries;
      TIEPOINT_UNROLL
      for (int k = 0; k < Rows::kSize; ++k) {
        jacobian[k] = lane(convert<float>(rows[k]), i);
      }
    }
  }

  template <class Rows, class Sums>
  TIEPOINT_INLINE static void add_moments(const Rows& rows, Sums& sums) {
    constexpr int kKept = F::kKeptColumns;
    TIEPOINT_UNROLL
    for (int a = 0; a <= kKept; ++a) {
      TIEPOINT_UNROLL
      for (int b = 0; b < kKept; ++b) {
        if (b > a) continue;
        TIEPOINT_UNROLL
        for (int row = 0; row < F::kResiduals; ++row) {
          sums[packed_index(a, b)] += rows(row, a < kKept ? a : F::kColumns) * rows(row, b);
        }
      }
    }
  }
};

/// A batch's factors, listed by landmark.
template <class F>
struct LandmarkFactors {
  const Index* starts;
  const Index* factors;
  Index count;
  const StoredJacobian<F>* jacobians;
  const FreeMask* free;

  TIEPOINT_INLINE const StoredJacobian<F>& operator[](Index place) const {
    return jacobians[factors[place]];
  }

  TIEPOINT_INLINE void prefetch_after(Index place) const {
    constexpr Index kAhead = 24;
    prefetch(&(*this)[min(place + kAhead, count - 1)], 1);
  }
};

/// Couplings need the blocks of all batches. The last batch to add to those does both at once,
/// while its Jacobians are in the cache.
struct EliminationStages {
  bool sums_blocks;
  bool couples;
};

/// Adds a batch's share to each landmark's block and couplings. The landmark's columns are whitened
/// in double precision, so that rounding costs no more for a distant point than for a near one.
template <class F>
struct EliminateLandmarks {
  static constexpr int kLanes = 1;
  LandmarkFactors<F> factors;
  EliminationStages stages;
  LandmarkBlock* blocks;
  double damping;
  const Link* links;  ///< kKeptArity for each place in the list.
  const Placement* placements;
  Coupling* couplings;

  TIEPOINT_HD void operator()(std::size_t landmark) const {
    LandmarkBlock block = blocks[landmark];
    const FreeMask free = factors.free[landmark];
    const Index first = factors.starts[landmark];
    const Index end = factors.starts[landmark + 1];
    if (stages.sums_blocks) {
      for (Index place = first; place < end; ++place) {
        factors.prefetch_after(place);
        add(factors[place], free, block);
      }
      blocks[landmark] = block;
    }
    if (!stages.couples) return;
    const auto factor = block.factor(damping);
    for (Index place = first; place < end; ++place) {
      const StoredJacobian<F> jacobian = factors[place];
      Matrix<float, 3, F::kResiduals> whitened;
      TIEPOINT_UNROLL
      for (int row = 0; row < F::kResiduals; ++row) {
        whitened.set_block(
            0, row, factor.solve_lower(jacobian.landmark_row(row, free)).template cast<float>());
      }
      couple<0>(links + std::size_t{place} * F::kKeptArity, whitened, jacobian);
    }
  }

 private:
  TIEPOINT_INLINE static void add(const StoredJacobian<F>& jacobian, FreeMask free,
                                  LandmarkBlock& block) {
    TIEPOINT_UNROLL
    for (int row = 0; row < F::kResiduals; ++row) {
      const Vec3d slopes = jacobian.landmark_row(row, free);
      TIEPOINT_UNROLL
      for (int i = 0; i < Mat3d::kSize; ++i) {
        if (i % 3 <= i / 3) block.hessian[i] += slopes[i / 3] * slopes[i % 3];
      }
      block.descent += slopes * jacobian.entries(row, F::kColumns);
    }
  }

  template <int Slot>
  TIEPOINT_INLINE void couple(const Link* own_links,
                              const Matrix<float, 3, F::kResiduals>& whitened,
                              const StoredJacobian<F>& jacobian) const {
    if constexpr (Slot < F::kKeptArity) {
      const Link link = own_links[Slot];
      const Placement placement = placements[link.variable];
      Coupling* target = couplings + link.coupling;
      Index row = placement.first_row;
      TIEPOINT_UNROLL
      for (int i = 0; i < F::template Variable<Slot>::kDimension; ++i) {
        if (!is_free(placement.free, i)) continue;
        Coupling coupling{whitened * jacobian.entries.col(F::first_column(Slot) + i), row++};
        if (link.is_first == 0) coupling.weights += target->weights;
        *target++ = coupling;
      }
      couple<Slot + 1>(own_links, whitened, jacobian);
    }
  }
};

}  // namespace tiepoint::graph
