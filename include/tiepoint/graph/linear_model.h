// A graph's active factors, linearised at one state.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "tiepoint/graph/handles.h"

namespace tiepoint::graph {

/// The blocks on and below the diagonal of a symmetric matrix, by rising row and then column.
struct BlockSparseMatrix {
  struct Block {
    std::size_t row;  ///< Of its top left entry.
    std::size_t column;
    int rows;
    int columns;
    std::size_t first_value;  ///< Its values go row by row.
  };
  std::size_t size = 0;
  std::vector<Block> blocks;
  std::vector<double> values;
};

/// The residuals r and their Jacobian J, both weighted by the roots of each factor's information
/// and of its loss's slope. Fixed coordinates, and the places of removed variables, are columns of
/// zeros. Later edits of the graph do not change it. Arrays are on the host.
class TIEPOINT_API LinearModel {
 public:
  struct Content;
  explicit LinearModel(std::unique_ptr<Content> content);
  LinearModel(LinearModel&& other) noexcept;
  LinearModel& operator=(LinearModel&& other) noexcept;
  ~LinearModel();

  [[nodiscard]] std::size_t rows() const;
  [[nodiscard]] std::size_t columns() const;

  // Where its coordinates or residuals start. Throws if it has none here.
  [[nodiscard]] std::size_t column_of(AnyVariable variable) const;
  [[nodiscard]] std::size_t row_of(AnyFactor factor) const;

  [[nodiscard]] std::vector<double> residuals() const;
  [[nodiscard]] std::vector<double> multiply(std::span<const double> v);             ///< J v
  [[nodiscard]] std::vector<double> multiply_transposed(std::span<const double> v);  ///< Jᵀ v
  [[nodiscard]] BlockSparseMatrix hessian() const;                                   ///< Jᵀ J

 private:
  std::unique_ptr<Content> content_;
};

}  // namespace tiepoint::graph
