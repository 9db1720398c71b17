// Rigid transforms in space, SE(3). A pose named b_from_a maps coordinates in frame a to frame b.
#pragma once

#include "tiepoint/rotation.h"

namespace tiepoint {

template <class T>
struct Pose3 {
  Rotation3<T> rotation{};
  Vec3<T> translation{};

  [[nodiscard]] TIEPOINT_INLINE Pose3 inverse() const { return {rotation.inverse(), origin()}; }

  /// Where frame b's origin lies in frame a: for cam_from_world, the camera's centre.
  [[nodiscard]] TIEPOINT_INLINE Vec3<T> origin() const {
    return -(rotation.inverse() * translation);
  }

  template <class U>
  [[nodiscard]] TIEPOINT_INLINE Pose3<U> cast() const {
    return {rotation.template cast<U>(), translation.template cast<U>()};
  }

  TIEPOINT_INLINE friend Vec3<T> operator*(const Pose3& b_from_a, const Vec3<T>& point) {
    return b_from_a.rotation * point + b_from_a.translation;
  }

  TIEPOINT_INLINE friend Pose3 operator*(const Pose3& c_from_b, const Pose3& b_from_a) {
    return {c_from_b.rotation * b_from_a.rotation, c_from_b * b_from_a.translation};
  }
};

using Pose = Pose3<double>;

}  // namespace tiepoint
