// The weights of Gaussian filters.
#pragma once

#include <span>

namespace tiepoint {

/// Fills `taps` with a Gaussian about the index `centre`, cut off symmetrically at the nearer end.
/// Its sum is 1, and its variance is sigma^2 in spite of the cut. The centre is a multiple of one
/// half, and at least 2.5 sigma from each end.
void gaussian_taps(double centre, double sigma, std::span<float> taps);

}  // namespace tiepoint
