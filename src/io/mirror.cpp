#include "io/mirror.h"

#include <algorithm>

namespace tiepoint {
namespace {

void flip(Camera& camera) {
  auto& p = camera.parameters;
  if (focal_count(camera.model) == 1) {
    for (std::size_t i = p.size() - 1; i > 0; --i) p[i] = p[i - 1];
    camera.model = is_fisheye(camera.model)                      ? CameraModel::kOpenCvFisheye
                   : camera.model == CameraModel::kSimplePinhole ? CameraModel::kPinhole
                                                                 : CameraModel::kOpenCv;
  }
  p[0] = -p[0];
  p[2] = camera.width - p[2];
}

}  // namespace

bool is_mirrored(const Camera& camera) {
  return focal_count(camera.model) == 2 && camera.parameters[0] < 0 && camera.parameters[1] > 0;
}

void flip(Photo& photo) {
  const std::ptrdiff_t channels = photo.channels, length = photo.width * channels;
  for (auto row = photo.pixels.begin(); row != photo.pixels.end(); row += length) {
    for (auto left = row, right = row + length - channels; left < right;
         left += channels, right -= channels) {
      std::swap_ranges(left, left + channels, right);
    }
  }
}

void flip_cameras(Model& model, const std::vector<bool>& is_chosen) {
  for (PosedImage& image : model.images) {
    if (image.camera >= is_chosen.size() || !is_chosen[image.camera]) continue;
    for (Vec2f& pixel : image.keypoints) pixel[0] = model.cameras[image.camera].width - pixel[0];
  }
  for (std::size_t i = 0; i < is_chosen.size(); ++i) {
    if (is_chosen[i]) flip(model.cameras[i]);
  }
}

}  // namespace tiepoint
