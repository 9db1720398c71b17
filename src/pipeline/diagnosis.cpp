#include "pipeline/diagnosis.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <string_view>

namespace tiepoint {
namespace {

bool lacks_detail(const CaptureImage& image) {
  constexpr std::size_t kLeastKeypoints = 50;
  return image.keypoints.size() < kLeastKeypoints;
}

}  // namespace

std::vector<LeftOut> explain_left_out(const PhotoSet& photos, std::span<const Model> models) {
  const auto& images = photos.capture.images;
  std::set<std::string_view> placed;
  for (const Model& model : models) {
    for (const PosedImage& image : model.images) placed.insert(image.name);
  }
  std::vector<bool> is_paired(images.size());
  for (const ImagePair& pair : photos.capture.pairs) {
    is_paired[pair.images[0]] = is_paired[pair.images[1]] = true;
  }
  const auto reason = [&](std::size_t image) -> std::string {
    if (!photos.faults[image].empty()) return photos.faults[image];
    if (lacks_detail(images[image]))
      return "it has almost no features: it is blank, blurred or tiny";
    if (!is_paired[image]) return "it shares nothing with another photo";
    return "it sees too few of a model's points: add photos between it and the others";
  };
  std::vector<LeftOut> left_out;
  for (std::size_t image = 0; image < images.size(); ++image) {
    if (!placed.contains(images[image].name))
      left_out.push_back({images[image].name, reason(image)});
  }
  return left_out;
}

std::string explain_no_model(const Capture& capture, const std::filesystem::path& source) {
  const char* cause =
      "show too little parallax: move the camera between photos, not just turn or zoom it, and let "
      "them overlap by more than half";
  if (std::ranges::all_of(capture.images, lacks_detail)) {
    cause =
        "have almost no features: they are blank, blurred or tiny, or too few features were asked "
        "for";
  } else if (capture.pairs.empty()) {
    cause = "share nothing: each must overlap another by about half or more";
  }
  return fmt::format("no model: the photos in '{}' {}", source.string(), cause);
}

}  // namespace tiepoint
