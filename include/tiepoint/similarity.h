// Rigid transforms with a change of scale, Sim(3).
#pragma once

#include "tiepoint/rotation.h"

namespace tiepoint {

/// b_from_a maps x to scale × rotation × x + translation.
template <class T>
struct Similarity3 {
  Rotation3<T> rotation{};
  Vec3<T> translation{};
  T scale = T(1);

  [[nodiscard]] TIEPOINT_INLINE Similarity3 inverse() const {
    return {rotation.inverse(), -(rotation.inverse() * translation) / scale, T(1) / scale};
  }

  TIEPOINT_INLINE friend Vec3<T> operator*(const Similarity3& b_from_a, const Vec3<T>& point) {
    return b_from_a.rotation * point * b_from_a.scale + b_from_a.translation;
  }

  TIEPOINT_INLINE friend Similarity3 operator*(const Similarity3& c_from_b,
                                               const Similarity3& b_from_a) {
    return {c_from_b.rotation * b_from_a.rotation, c_from_b * b_from_a.translation,
            c_from_b.scale * b_from_a.scale};
  }
};

using Similarity = Similarity3<double>;

}  // namespace tiepoint
