#include "graph/information.h"

#include <algorithm>
#include <vector>

#include "tiepoint/scalar.h"

namespace tiepoint::graph {

// Cholesky's method with pivoting, which stops at the rank.
bool information_root(std::span<const double> information, int size, std::span<double> root) {
  constexpr double kNoise = 1e-5;  // What single precision leaves.
  const auto at = [size](auto& matrix, int row, int col) -> auto& {
    return matrix[row * size + col];
  };
  std::ranges::fill(root, 0);
  double largest = 0;
  for (int i = 0; i < size; ++i) largest = max(largest, at(information, i, i));

  // Units may differ widely, so each coordinate is judged by its own size, down to that of
  // rounding.
  std::vector<double> scales(size);
  for (int i = 0; i < size; ++i) {
    scales[i] = largest > 0 ? sqrt(max(at(information, i, i), 1e-6 * largest)) : 1;
  }
  std::vector<double> rest(information.size());
  for (int row = 0; row < size; ++row) {
    for (int col = 0; col < size; ++col) {
      at(rest, row, col) = at(information, row, col) / (scales[row] * scales[col]);
    }
  }
  for (int rank = 0; rank < size; ++rank) {
    int best = 0;
    for (int i = 1; i < size; ++i) best = at(rest, i, i) > at(rest, best, best) ? i : best;
    const double pivot = at(rest, best, best);
    const auto own = root.subspan(static_cast<std::size_t>(rank) * size, size);
    const auto row = std::span(&at(rest, best, 0), size);
    if (pivot <= 1e-15 || std::ranges::any_of(row, [&](double x) { return abs(x) > 2 * pivot; }))
      break;
    std::ranges::transform(row, own.begin(),
                           [scale = 1 / sqrt(pivot)](double x) { return x * scale; });
    for (int i = 0; i < size; ++i) {
      for (int j = 0; j < size; ++j) at(rest, i, j) -= own[i] * own[j];
    }
    for (int i = 0; i < size; ++i) own[i] *= scales[i];
  }
  return std::ranges::all_of(rest, [](double x) { return abs(x) <= kNoise; });
}

}  // namespace tiepoint::graph
