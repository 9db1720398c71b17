// The rotation that best maps one set of vectors to another.
#pragma once

#include <algorithm>

#include "core/symmetric_eigen.h"
#include "tiepoint/rotation.h"

namespace tiepoint {

/// The b_from_a that maximises Σ b · (b_from_a * a), given Σ a bᵀ (Horn, 1987).
inline Rotation best_rotation(const Mat3d& correlation) {
  const Mat3d& m = correlation;
  const double trace = m(0, 0) + m(1, 1) + m(2, 2);
  const Vec3d skew{m(1, 2) - m(2, 1), m(2, 0) - m(0, 2), m(0, 1) - m(1, 0)};
  Matrix<double, 4, 4> form{trace};
  form.set_block(1, 0, skew);
  form.set_block(0, 1, skew.transposed());
  form.set_block(1, 1, m + m.transposed() - Mat3d::identity() * trace);
  const auto [values, vectors] = symmetric_eigen(form);
  const auto q = vectors.row(std::ranges::max_element(values.entries) - values.entries);
  return {q[0], q.block<3, 1>(1, 0)};
}

}  // namespace tiepoint
