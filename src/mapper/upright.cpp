#include "mapper/upright.h"

#include <algorithm>
#include <vector>

#include "core/symmetric_eigen.h"
#include "geometry/alignment.h"

namespace tiepoint {
namespace {

// Radians. People lean the same way in photo after photo, so more photos do not lessen these.
constexpr double kRollSpread = 0.03;
constexpr double kPitchSpread = 0.5;

/// Of a photo as it is shown, in the world.
struct Axes {
  Vec3d right;
  Vec3d up;
  Vec3d forward;
};

Axes axes_of(const PartialModel& model, std::uint32_t image) {
  const Rotation world_from_cam = model.cam_from_world[image].rotation.inverse();
  const Vec2f& top = model.capture().images[image].up;
  const Vec3d up = world_from_cam * Vec3d{top[0], top[1], 0};
  const Vec3d forward = world_from_cam * Vec3d{0, 0, 1};
  return {cross(forward, up), up, forward};
}

}  // namespace

Vertical find_vertical(const PartialModel& model) {
  const auto count = static_cast<double>(model.placed().size());
  std::vector<Vec3d> rights;
  Vec3d mean_up{};
  Vec3d mean_forward{};
  for (const std::uint32_t image : model.placed()) {
    const auto [right, up, forward] = axes_of(model, image);
    rights.push_back(right);
    mean_up += up / count;
    mean_forward += forward / count;
  }
  // The tops of photos that look down point all ways, and cancel.
  const Vec3d rough = mean_up - mean_forward * (1 - norm(mean_up));
  Vertical vertical{squared_norm(rough) > 0 ? normalized(rough) : Vec3d{0, -1, 0}};
  vertical.skyward = mean_up - mean_forward * 0.5;
  const Vec3d start = vertical.up;
  // The loss narrows, until photos that lie on their side have no say.
  for (const double reach : {1.0, 0.5, 0.25, 0.1, 0.1, 0.1}) {
    vertical.information = (Mat3d::identity() - start * start.transposed()) / square(kPitchSpread);
    for (const Vec3d& right : rights) {
      const double weight = 1 / square(1 + square(dot(right, vertical.up) / reach));
      vertical.information += right * right.transposed() * (weight / count / square(kRollSpread));
    }
    const auto [values, vectors] = symmetric_eigen(vertical.information);
    const Vec3d axis = vectors.row(std::ranges::min_element(values.entries) - values.entries);
    vertical.up = dot(axis, start + vertical.skyward) < 0 ? -axis : axis;
  }
  return vertical;
}

Similarity upright_from_model(const PartialModel& model) {
  constexpr double kCameraSpread = 4;  // About COLMAP's, to which viewers' defaults are suited.
  const auto count = static_cast<double>(model.placed().size());
  Vec3d centre{};
  for (const std::uint32_t image : model.placed()) centre += model.centre(image) / count;
  double spread2 = 0;
  for (const std::uint32_t image : model.placed()) {
    spread2 += squared_norm(model.centre(image) - centre) / count;
  }
  const Vec3d up = find_vertical(model).up;
  const Vec3d right = axes_of(model, model.placed().front()).right;
  const Vec3d level = right - up * dot(up, right);
  const Rotation rotation =
      best_rotation(up * Vec3d{0, 0, 1}.transposed() + level * Vec3d{1, 0, 0}.transposed());
  const double scale = kCameraSpread / sqrt(spread2);
  return {rotation, rotation * centre * -scale, scale};
}

}  // namespace tiepoint
