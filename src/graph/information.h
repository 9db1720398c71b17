// Information matrices, as the roots by which residuals are multiplied.
#pragma once

#include <span>

namespace tiepoint::graph {

/// Writes a matrix for which rootᵀ root is the symmetric `information`; both are `size` × `size`.
/// Returns false if that is not finite, or is indefinite by more than rounding.
bool information_root(std::span<const double> information, int size, std::span<double> root);

}  // namespace tiepoint::graph
