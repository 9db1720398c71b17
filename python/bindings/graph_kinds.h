// The types of variable that Python can name, and the arrays in which it gives their states.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "tiepoint/graph/types.h"

namespace tiepoint::python {

struct VariableKind {
  /// How Python holds a state: as its numbers, or with its rotation as a matrix.
  enum class Form : std::uint8_t { kNumbers, kRotation, kPose, kSimilarity };

  const graph::VariableType* type;
  Form form;
  const graph::FactorType* prior;
  const graph::FactorType* relative = nullptr;      ///< Only of groups.
  const graph::FactorType* reprojection = nullptr;  ///< Only of cameras.

  [[nodiscard]] std::size_t row_size() const;

  /// Throws if a matrix is not what it must be.
  [[nodiscard]] std::vector<double> to_states(std::span<const double> rows) const;
  void append_rows(std::span<const double> states, std::vector<double>& rows) const;
};

/// "so2", "se2", "so3", "se3", "sim3", a camera model's name, or "vector" with its dimension.
VariableKind find_kind(std::string_view name, int dimension);

}  // namespace tiepoint::python
