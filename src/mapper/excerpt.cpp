#include "mapper/excerpt.h"

#include <algorithm>
#include <optional>

#include "mapper/distinct.h"

namespace tiepoint {
namespace {

std::optional<std::uint32_t> place_in(std::span<const std::uint32_t> rising, std::uint32_t id) {
  const auto found = std::ranges::lower_bound(rising, id);
  if (found == rising.end() || *found != id) return std::nullopt;
  return found - rising.begin();
}

std::vector<std::uint32_t> cameras_of(const Capture& capture,
                                      std::span<const std::uint32_t> images) {
  std::vector<std::uint32_t> cameras;
  cameras.reserve(images.size());
  for (const std::uint32_t image : images) cameras.push_back(capture.images[image].camera);
  return distinct(std::move(cameras));
}

Capture copy_of(const Groundwork& whole, std::span<const std::uint32_t> images,
                std::span<const std::uint32_t> cameras) {
  Capture capture;
  for (const std::uint32_t id : cameras) {
    CaptureCamera& given = capture.cameras.emplace_back(whole.capture.cameras[id]);
    if (given.turned) given.turned = place_in(cameras, *given.turned);
  }
  for (std::uint32_t i = 0; i < images.size(); ++i) {
    CaptureImage& image = capture.images.emplace_back(whole.capture.images[images[i]]);
    image.camera = *place_in(cameras, image.camera);
    for (const ImagePair* pair : whole.graph.pairs(images[i])) {
      const auto first = place_in(images, pair->images[0]);
      if (!first || pair->images[1] != images[i]) continue;
      capture.pairs.emplace_back(*pair).images = {*first, i};
    }
  }
  return capture;
}

}  // namespace

Excerpt::Excerpt(const Groundwork& whole, std::span<const std::uint32_t> images)
    : cameras_(cameras_of(whole.capture, images)),
      capture_(copy_of(whole, images, cameras_)),
      graph_(capture_),
      ground_{capture_, graph_, {}, std::vector<bool>(images.size(), true)} {
  for (const std::uint32_t id : cameras_) ground_.cameras.push_back(whole.cameras[id]);
}

}  // namespace tiepoint
