// Compares a model with the truth, whatever its position, orientation and scale.
#pragma once

#include <algorithm>
#include <numbers>

#include "tiepoint/model.h"

namespace tiepoint {

/// Over all pairs of the model's images, the largest error in degrees of their relative rotation or
/// of the direction from one to the other. `truth` has an image of each name, in sorted order.
inline double worst_pair_error(const Model& model, const Model& truth) {
  const auto true_pose = [&](const PosedImage& image) {
    return std::ranges::lower_bound(truth.images, image.name, {}, &PosedImage::name)
        ->cam_from_world;
  };
  double worst = 0;
  for (const PosedImage& a : model.images) {
    for (const PosedImage& b : model.images) {
      if (&a == &b) continue;
      const Pose found = b.cam_from_world * a.cam_from_world.inverse();
      const Pose wanted = true_pose(b) * true_pose(a).inverse();
      worst = std::max({worst, norm((found.rotation * wanted.rotation.inverse()).log()),
                        angle_between(found.translation, wanted.translation)});
    }
  }
  return worst * 180 / std::numbers::pi;
}

}  // namespace tiepoint
