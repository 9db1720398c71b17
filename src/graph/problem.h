// Sets of variables and batches of factors as arrays in a stream's memory: what is optimised.
#pragma once

#include <span>
#include <vector>

#include "graph/layout.h"
#include "tiepoint/buffer.h"

namespace tiepoint::graph {

struct VariableSet {
  const VariableType* type;
  std::vector<FreeMask> free;  ///< One a variable.
  Buffer<double> states[2];    ///< A step is tried on a copy of the current ones.

  [[nodiscard]] Index size() const { return static_cast<Index>(free.size()); }
};

/// One of the variables of each factor of a batch.
struct Slot {
  std::size_t set;
  Buffer<Index> variables;  ///< Into the set, and in its range.
};

struct FactorBatch {
  const FactorType* type;
  std::vector<Slot> slots;
  Buffer<std::byte> data;
  // These hold one for each factor, one for all, or none.
  Buffer<std::byte> roots{};
  Buffer<std::byte> losses{};

  [[nodiscard]] std::size_t size() const { return slots[0].variables.size(); }
};

struct Problem {
  Stream stream;
  std::vector<VariableSet> sets{};
  std::vector<FactorBatch> batches{};  ///< None is empty.
  int current = 0;                     ///< Of each set's two versions.

  /// Copies host states. `free` has a mask for each, or is empty if nothing is fixed. Returns the
  /// set's index.
  std::size_t add_variables(const VariableType& type, std::span<const double> states,
                            std::vector<FreeMask> free = {});

  /// Copies a set's current states to the host, and waits for that.
  void read(std::size_t set, double* states) const;

  template <std::ranges::contiguous_range Range>
  [[nodiscard]] Buffer<std::byte> upload(const Range& values) const {
    return to_device(std::as_bytes(std::span(values)), stream);
  }
};

/// States as the numbers that they are made of.
template <std::ranges::contiguous_range Range>
auto as_numbers(Range& states) {
  const std::span all(states);
  using Number = std::conditional_t<std::is_const_v<typename decltype(all)::element_type>,
                                    const double, double>;
  return std::span(reinterpret_cast<Number*>(all.data()), all.size_bytes() / sizeof(double));
}

}  // namespace tiepoint::graph
