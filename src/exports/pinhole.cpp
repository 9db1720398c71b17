// Cameras and models without distortion.
#include <algorithm>
#include <atomic>
#include <limits>

#include "core/fail.h"
#include "io/model_check.h"
#include "io/model_points.h"
#include "tiepoint/detail/threads.h"
#include "tiepoint/lens.h"
#include "tiepoint/model_analysis.h"
#include "tiepoint/undistort.h"

namespace tiepoint {
namespace {

/// A ray that is less far forward than this is as good as sideways.
constexpr double kLeastDepth = 1e-3;

void check(const Framing& framing) {
  const auto is_share = [](double x) { return x >= 0 && x <= 1; };
  if (!is_share(framing.blank_pixels)) {
    fail("blank_pixels is {}: expected 0 to 1", framing.blank_pixels);
  }
  const bool are_ordered = framing.min_scale > 0 && framing.min_scale <= framing.max_scale;
  if (!are_ordered || !std::isfinite(framing.max_scale)) {
    fail("min_scale is {} and max_scale {}: expected 0 < min_scale <= max_scale", framing.min_scale,
         framing.max_scale);
  }
  const auto [left, top, right, bottom] = framing.region;
  if (!std::ranges::all_of(framing.region, is_share) || left >= right || top >= bottom) {
    fail("the region from ({}, {}) to ({}, {}) is empty, or not within 0 to 1", left, top, right,
         bottom);
  }
}

/// Along one axis, in pixels from the principal point.
struct Extent {
  double low;
  double high;
};

/// Where one edge of the photo's region lies without distortion: it is a curve between these two.
Extent trace_edge(const Camera& camera, const Framing& framing, int axis, int side) {
  constexpr int kSteps = 256;
  const Vec2d size{static_cast<double>(camera.width), static_cast<double>(camera.height)};
  const double focal = camera.parameters[axis * (focal_count(camera.model) - 1)];
  const int along = 1 - axis;
  constexpr double kFar = std::numeric_limits<double>::infinity();
  Extent extent{kFar, -kFar};
  for (int step = 0; step <= kSteps; ++step) {
    Vec2d pixel;
    pixel[axis] = size[axis] * framing.region[axis + 2 * side];
    pixel[along] = size[along] * std::lerp(framing.region[along], framing.region[along + 2],
                                           static_cast<double>(step) / kSteps);
    const Vec3d ray = bearing(camera, pixel);
    const double offset = focal * ray[axis] / max(ray[2], kLeastDepth);
    extent = {min(extent.low, offset), max(extent.high, offset)};
  }
  return extent;
}

/// What the undistorted image spans along one axis.
Extent frame_axis(const Camera& camera, const Framing& framing, int axis) {
  const Extent first = trace_edge(camera, framing, axis, 0);
  const Extent last = trace_edge(camera, framing, axis, 1);
  Extent filled{first.high, last.low};
  Extent whole{first.low, last.high};
  if (framing.region == Framing().region) {
    const double near = min(-filled.low, filled.high);
    const double far = max(-whole.low, whole.high);
    filled = {-near, near};
    whole = {-far, far};
  }
  const double side = (axis == 0 ? camera.width : camera.height) *
                      (framing.region[axis + 2] - framing.region[axis]);
  const auto length_of = [&](const Extent& extent) {
    return std::clamp(extent.high - extent.low, framing.min_scale * side, framing.max_scale * side);
  };
  // Cut short, a frame stays as near to the axis as it can, where the stretch is least.
  const auto centre_of = [&](const Extent& extent) {
    const double slack = max(extent.high - extent.low - length_of(extent), 0.0) / 2;
    const double middle = (extent.low + extent.high) / 2;
    return std::clamp(0.0, middle - slack, middle + slack);
  };
  const double length = std::lerp(length_of(filled), length_of(whole), framing.blank_pixels);
  const double centre = std::lerp(centre_of(filled), centre_of(whole), framing.blank_pixels);
  return {centre - length / 2, centre + length / 2};
}

/// Returns which keypoints have no place in the pinhole camera.
std::vector<bool> move_keypoints(PosedImage& image, const Camera& from, const Camera& to) {
  std::vector<bool> is_lost(image.keypoints.size());
  for (std::size_t i = 0; i < is_lost.size(); ++i) {
    const Vec2d pixel = image.keypoints[i].cast<double>();
    const Vec3d ray = bearing(from, pixel);
    is_lost[i] = ray[2] < kLeastDepth || norm(project(from, ray) - pixel) > 0.1;
    image.keypoints[i] = is_lost[i] ? Vec2f{-1, -1} : project(to, ray).cast<float>();
  }
  image.exact_keypoints = {};
  return is_lost;
}

/// A point goes with them, if they leave it fewer than two.
void drop_observations(Model& model, const std::vector<std::vector<bool>>& is_lost) {
  std::vector<std::size_t> points;
  std::size_t kept = 0;
  for (std::size_t point = 0; point < model.points.size(); ++point) {
    const auto track = model.track(point);
    model.track_starts[point] = kept;
    for (const Observation seen : track) {
      if (!is_lost[seen.image][seen.keypoint]) model.observations[kept++] = seen;
    }
    if (kept - model.track_starts[point] >= min(track.size(), std::size_t{2})) {
      points.push_back(point);
    }
  }
  model.track_starts.back() = kept;
  model.observations.resize(kept);
  if (points.size() < model.points.size()) select_points(model, points);
}

}  // namespace

Camera undistort_camera(const Camera& camera, const Framing& framing) {
  check(framing);
  check_camera(camera, "cannot undistort");
  if (min(camera.parameters[0], camera.parameters[focal_count(camera.model) - 1]) <= 0) {
    fail("cannot undistort: a camera needs a positive focal length");
  }
  const std::array extents{frame_axis(camera, framing, 0), frame_axis(camera, framing, 1)};
  const Vec2d size{extents[0].high - extents[0].low, extents[1].high - extents[1].low};
  double scale = 1;
  if (is_fisheye(camera.model)) {
    scale = min(scale, sqrt(camera.width / size[0] * camera.height / size[1]));
  }
  if (framing.max_image_size > 0)
    scale = min(scale, framing.max_image_size / max(size[0], size[1]));
  if (max(size[0] * scale, 1.0) * max(size[1] * scale, 1.0) > kMaxPhotoPixels) {
    fail("an undistorted image of {:.0f} x {:.0f} pixels is too large; set max_image_size",
         size[0] * scale, size[1] * scale);
  }
  Camera pinhole{.model = CameraModel::kPinhole, .id = camera.id};
  for (const int axis : {0, 1}) {
    const int pixels = max(1, static_cast<int>(size[axis] * scale + 1e-6));
    (axis == 0 ? pinhole.width : pinhole.height) = pixels;
    pinhole.parameters[axis] = camera.parameters[axis * (focal_count(camera.model) - 1)] * scale;
    pinhole.parameters[2 + axis] = (pixels - (extents[axis].low + extents[axis].high) * scale) / 2;
  }
  return pinhole;
}

Model undistort_model(Model model, const Framing& framing) {
  check_model(model, "cannot undistort the model");
  const std::vector<Camera> distorted = model.cameras;
  parallel_for(distorted.size(),
               [&](std::size_t i) { model.cameras[i] = undistort_camera(distorted[i], framing); });
  std::vector<std::vector<bool>> is_lost(model.images.size());
  std::atomic<bool> loses_any = false;
  parallel_for(is_lost.size(), [&](std::size_t i) {
    PosedImage& image = model.images[i];
    is_lost[i] = move_keypoints(image, distorted[image.camera], model.cameras[image.camera]);
    if (std::ranges::contains(is_lost[i], true)) loses_any = true;
  });
  if (loses_any) drop_observations(model, is_lost);
  measure_errors(model);
  return model;
}

}  // namespace tiepoint
