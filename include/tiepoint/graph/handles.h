// Names for the variables and factors of a graph.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tiepoint/graph/types.h"

namespace tiepoint::graph {

/// Stays good through all other edits, and is never good again once what it names is removed.
struct Handle {
  std::uint32_t pool = 0;  ///< One type in one graph.
  Index place = 0;
  std::uint32_t generation = 0;
  friend bool operator==(const Handle&, const Handle&) = default;
};

struct AnyVariable : Handle {};
struct AnyFactor : Handle {};

template <class V>
struct Variable : AnyVariable {};

template <class F>
struct Factor : AnyFactor {};

/// One of the variables of each of many factors: factor i has variables[indices[i]], or without
/// indices variables[i].
struct AnyAmong {
  std::span<const AnyVariable> variables;
  std::span<const Index> indices;
};

template <class V>
struct Among : AnyAmong {
  explicit Among(std::span<const Variable<V>> choices, std::span<const Index> chosen = {})
      : AnyAmong{{static_cast<const AnyVariable*>(choices.data()), choices.size()}, chosen} {}
};

template <class V>
Among(const std::vector<Variable<V>>&, std::span<const Index> = {}) -> Among<V>;

}  // namespace tiepoint::graph
