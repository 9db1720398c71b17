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

struct Partner {
  std::string_view name;
  std::size_t matches = 0;

  void keep_better(const Partner& other) {
    if (other.matches > matches) *this = other;
  }
};

}  // namespace

std::vector<LeftOut> explain_left_out(const PhotoSet& photos, std::span<const Model> models) {
  const auto& images = photos.capture.images;
  std::set<std::string_view> placed;
  for (const Model& model : models) {
    for (const PosedImage& image : model.images) placed.insert(image.name);
  }
  std::vector<bool> is_placed(images.size());
  for (std::size_t i = 0; i < images.size(); ++i) is_placed[i] = placed.contains(images[i].name);
  // For each image, its pair with the most matches, and the same among those with a placed image.
  std::vector<Partner> best(images.size()), best_placed(images.size());
  for (const ImagePair& pair : photos.capture.pairs) {
    for (const int side : {0, 1}) {
      const Partner partner{images[pair.images[1 - side]].name, pair.matches.size()};
      best[pair.images[side]].keep_better(partner);
      if (is_placed[pair.images[1 - side]]) best_placed[pair.images[side]].keep_better(partner);
    }
  }
  const auto explain = [&](std::size_t image) -> LeftOut {
    const std::string& name = images[image].name;
    if (!photos.faults[image].empty()) {
      return {name, photos.faults[image], "mend what each reason names, or leave the photo out"};
    }
    if (lacks_detail(images[image])) {
      return {name, "it has almost no features: it is blank, blurred or tiny",
              "take each again, sharp and with more texture in view"};
    }
    if (best[image].matches == 0) {
      return {name, "it shares nothing with another photo",
              "if they are of this scene, add photos that lead to them in small steps"};
    }
    if (best_placed[image].matches == 0) {
      return {name,
              fmt::format("it matches only photos that are also left out, such as {}",
                          best[image].name),
              "add photos that link them to the rest, moving the camera between shots"};
    }
    return {name,
            fmt::format("it sees too few of a model's points; its best link is {} matches with {}",
                        best_placed[image].matches, best_placed[image].name),
            "add photos between each and its best link, so that three or more see the same things"};
  };
  std::vector<LeftOut> left_out;
  for (std::size_t image = 0; image < images.size(); ++image) {
    if (!is_placed[image]) left_out.push_back(explain(image));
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
