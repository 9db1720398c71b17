// The only kernels that are compiled for each type: a variable's step, and a factor's cost and
// Jacobian. All else in the optimiser works on stored rows.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "tiepoint/detail/graph_work.h"
#include "tiepoint/detail/pack.h"
#include "tiepoint/graph/factor.h"

namespace tiepoint::graph::detail {

/// A step of zero leaves the state's bits alone.
template <class V>
struct Retract {
  VariableWork work;

  TIEPOINT_HD void operator()(std::size_t i) const {
    Vector<double, V::kDimension> step;
    bool moves = false;
    TIEPOINT_UNROLL
    for (int k = 0; k < V::kDimension; ++k) {
      step[k] = work.steps[i * work.step_stride + k];
      moves = moves || step[k] != 0;
    }
    const StateOf<V>& state = reinterpret_cast<const StateOf<V>*>(work.states)[i];
    reinterpret_cast<StateOf<V>*>(work.moved)[i] = moves ? V::retract(state, step) : state;
  }
};

/// Fetches one of the variables of N factors, with its derivatives if `IsDual`. With `Remembers`,
/// factors that follow each other share the work of differentiating its update rule.
template <class F, std::size_t Slot, int N, bool IsDual, bool Remembers>
class Operand {
 public:
  TIEPOINT_INLINE auto operator()(const FactorWork& work, Pack<N> pack) {
    const SlotArrays& slot = work.slots[Slot];
    const double* states = slot.states[work.version];
    bool is_new = !Remembers || !HasUpdateRule<V> || is_first_;
    is_first_ = false;
    TIEPOINT_UNROLL
    for (int i = 0; i < N; ++i) {
      const Index index = slot.variables[pack.first + min(i, pack.size() - 1)];
      is_new = is_new || index != indices_[i];
      indices_[i] = index;
      if constexpr (N > 1 && !HasUpdateRule<V>) {
        constexpr std::size_t kAhead = 16;
        const std::size_t coming = min(pack.first + i + kAhead, work.first + work.count - 1);
        prefetch(states + std::size_t{slot.variables[coming]} * kStateSize<V>, 1);
      }
    }
    if constexpr (IsDual) {
      if (is_new) own_ = differentiate<V, T>(gather(states));
      return among_columns<F, Slot, T>(own_);
    } else {
      return gather(states);
    }
  }

 private:
  using V = typename F::template VariableAt<Slot>;
  using T = Wide<double, N>;

  [[nodiscard]] TIEPOINT_INLINE StateOf<V, T> gather(const double* states) const {
    StateOf<V, T> state;
    TIEPOINT_UNROLL
    for (int k = 0; k < kStateSize<V>; ++k) {
      numbers_of<T>(state)[k] = Pack<N>{}.gather(
          [&](std::size_t i) { return states[std::size_t{indices_[i]} * kStateSize<V> + k]; });
    }
    return state;
  }

  bool is_first_ = true;
  Index indices_[N]{};
  std::conditional_t<IsDual, StateOf<V, Dual<T, V::kDimension>>, bool> own_{};
};

/// An item is `Block` factors, of which N go at once.
template <class F, bool Linearizes, int N, std::size_t Block>
struct EvaluateFactors {
  static constexpr std::size_t kGrain = 4;
  FactorWork work;

  TIEPOINT_HD void operator()(std::size_t item) const {
    prepare(item, std::make_index_sequence<F::kArity>{});
  }

 private:
  static constexpr int kRows = F::kResiduals;
  static constexpr int kQuads = quads_in_row(F::kColumns);
  static constexpr bool kIsDual = Linearizes && !HasOwnDerivatives<F>;
  using T = Wide<double, N>;
  using Scalar = std::conditional_t<kIsDual, Dual<T, F::kColumns>, T>;

  template <std::size_t... Slots>
  TIEPOINT_INLINE void prepare(std::size_t item, std::index_sequence<Slots...> /*slots*/) const {
    run(item, Operand<F, Slots, N, kIsDual, (Block > 1)>{}...);
  }

  template <class... Operands>
  TIEPOINT_INLINE void run(std::size_t item, Operands... operands) const {
    const std::size_t end = work.first + min((item + 1) * Block, work.count);
    for (std::size_t first = work.first + item * Block; first < end; first += N) {
      const Pack<N> pack{first, static_cast<int>(min<std::size_t>(N, end - first))};
      if constexpr (!Linearizes) {
        write_costs(pack, F::residual(data(pack), operands(work, pack)...));
      } else if constexpr (kIsDual) {
        write_rows(pack, split_derivatives(F::residual(data(pack), operands(work, pack)...)));
      } else {
        write_rows(pack, F::linearize(data(pack), operands(work, pack)...));
      }
    }
  }

  [[nodiscard]] TIEPOINT_INLINE decltype(auto) data(Pack<N> pack) const {
    using Data = typename F::Data;
    if constexpr (HasNumericData<F>) {
      DataOf<F, Scalar> result;
      TIEPOINT_UNROLL
      for (int k = 0; k < Data::kSize; ++k) {
        result[k] = Scalar(pack.gather(
            [&](std::size_t i) { return static_cast<double>(work.data.of<Data>(i)->entries[k]); }));
      }
      return result;
    } else {
      return *work.data.of<Data>(pack.first);
    }
  }

  template <int Cols>
  TIEPOINT_INLINE void whiten(Pack<N> pack, Matrix<T, kRows, Cols>& rows) const {
    if (work.roots.first == nullptr) return;
    Matrix<T, kRows, kRows> root;
    TIEPOINT_UNROLL
    for (int k = 0; k < kRows * kRows; ++k) {
      root[k] = pack.gather([&](std::size_t i) { return work.roots.of<double>(i)[k]; });
    }
    rows = root * rows;
  }

  /// ρ, or ρ′ while linearising.
  [[nodiscard]] TIEPOINT_INLINE T under_loss(Pack<N> pack, const T& chi2) const {
    if (work.losses.first == nullptr) return Linearizes ? T(1) : chi2;
    return pack.gather([&](std::size_t i) -> double {
      const auto* loss = work.losses.of<typename F::Loss>(i);
      const double own = lane(chi2, static_cast<int>(i - pack.first));
      return Linearizes ? loss->slope(own) : loss->value(own);
    });
  }

  TIEPOINT_INLINE void write_costs(Pack<N> pack, Vector<T, kRows> residual) const {
    whiten(pack, residual);
    const T cost = under_loss(pack, squared_norm(residual)) * 0.5;
    Pack<N>{pack.first - work.first, pack.count}.store(work.costs, cost);
  }

  TIEPOINT_INLINE void write_rows(Pack<N> pack,
                                  const Linearization<T, kRows, F::kColumns>& linear) const {
    Matrix<T, kRows, F::kColumns + 1> rows;
    TIEPOINT_UNROLL
    for (int row = 0; row < kRows; ++row) {
      rows(row, 0) = -linear.residual[row];
      rows.set_block(row, 1, linear.jacobian.template block<1, F::kColumns>(row, 0));
    }
    whiten(pack, rows);
    const T weight = sqrt(under_loss(pack, squared_norm(rows.col(0))));
    if (work.precision == Precision::kFloat32) {
      store<float>(pack, rows, weight);
    } else if (work.precision == Precision::kFloat64) {
      store<double>(pack, rows, weight);
    } else {
      store<Bfloat16>(pack, rows, weight);
    }
  }

  template <class Entry, class Rows>
  TIEPOINT_INLINE void store(Pack<N> pack, const Rows& rows, const T& weight) const {
    auto* quads = static_cast<Quad<Entry>*>(work.rows) + (pack.first - work.first) * kRows * kQuads;
    TIEPOINT_UNROLL
    for (int k = 0; k < kRows * kQuads; ++k) {
      T four[4];
      TIEPOINT_UNROLL
      for (int j = 0; j < 4; ++j) {
        const int col = k % kQuads * 4 + j;
        four[j] = col <= F::kColumns ? rows(k / kQuads, min(col, F::kColumns)) * weight : T(0);
      }
      for (int i = 0; i < pack.size(); ++i) {
        quads[i * kRows * kQuads + k] = {{Entry(lane(four[0], i)), Entry(lane(four[1], i)),
                                          Entry(lane(four[2], i)), Entry(lane(four[3], i))}};
      }
    }
  }
};

}  // namespace tiepoint::graph::detail
