#include "pipeline/mirrored_photos.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "core/fail.h"
#include "io/mirror.h"
#include "tiepoint/match.h"
#include "tiepoint/sift.h"

namespace tiepoint {
namespace {

constexpr std::size_t kTrials = 3;
constexpr std::ptrdiff_t kPartners = 4;  ///< For each trial: the nearest by name.

/// None, if the photo cannot be used; the stage that describes it will say why.
Features features_of(const PhotoSet& photos, std::size_t image, bool flips) try {
  Photo photo = read_grey_image(photos.path(image));
  if (flips) flip(photo);
  return sift(photo.grey(), {.max_features = 2048}, Stream());
} catch (const Error&) {
  return {};
}

std::size_t count_matches(const Features& a, const Features& b) {
  if (a.size() == 0 || b.size() == 0) return 0;
  const Stream cpu;
  const auto set_of = [&](const Features& features) {
    return DescriptorSet({features.descriptors.data(), features.size(),
                          features.descriptors.size() / features.size()},
                         {Metric::kL2}, cpu);
  };
  return to_host(match(set_of(a), set_of(b), {.ratio = 0.7F}, cpu).offsets).back();
}

bool match_only_if_flipped(const PhotoSet& photos, std::span<const std::size_t> tagged,
                           std::span<const std::size_t> others, const Monitor& monitor) {
  std::size_t as_stored = 0, flipped = 0;
  const std::size_t trials = std::min(kTrials, tagged.size());
  for (std::size_t trial = 0; trial < trials; ++trial) {
    const std::size_t image = tagged[trial * tagged.size() / trials];
    const std::array both{features_of(photos, image, false), features_of(photos, image, true)};
    const std::ptrdiff_t place = std::ranges::lower_bound(others, image) - others.begin();
    const std::ptrdiff_t first = std::max<std::ptrdiff_t>(
        0, std::min(place - kPartners / 2, std::ssize(others) - kPartners));
    for (std::ptrdiff_t i = first; i < std::min(first + kPartners, std::ssize(others)); ++i) {
      monitor.throw_if_cancelled();
      const Features partner = features_of(photos, others[i], false);
      as_stored += count_matches(both[0], partner);
      flipped += count_matches(both[1], partner);
    }
  }
  return flipped > as_stored + as_stored / 2 + 15;
}

}  // namespace

void find_mirrored_photos(PhotoSet& photos, Monitor& monitor) {
  std::vector<std::size_t> tagged, others;
  for (std::size_t image = 0; image < photos.faults.size(); ++image) {
    if (!photos.faults[image].empty()) continue;
    (is_mirroring(photos.orientations[image]) ? tagged : others).push_back(image);
  }
  if (tagged.empty() || others.empty() || !match_only_if_flipped(photos, tagged, others, monitor)) {
    return;
  }
  Capture& capture = photos.capture;
  std::set<std::uint32_t> shared;
  for (const std::size_t image : others) shared.insert(capture.images[image].camera);
  std::map<std::uint32_t, std::uint32_t> twins;
  for (const std::size_t image : tagged) {
    photos.mirrored.insert(image);
    capture.images[image].up[0] *= -1;
    std::uint32_t& camera = capture.images[image].camera;
    if (!shared.contains(camera)) continue;
    const auto [twin, is_new] = twins.try_emplace(camera, capture.cameras.size());
    if (is_new) capture.cameras.push_back(capture.cameras[camera]);
    camera = twin->second;
  }
  monitor.say(fmt::format("mirrored: {} of the photos, such as {}, as their EXIF orientation says",
                          tagged.size(), capture.images[tagged[0]].name));
}

void describe_as_stored(std::span<Model> models, const PhotoSet& photos) {
  if (photos.mirrored.empty()) return;
  std::set<std::string> names;
  for (const std::size_t image : photos.mirrored) names.insert(photos.capture.images[image].name);
  for (Model& model : models) {
    const std::vector<bool> all(model.cameras.size(), true);
    std::vector<bool> is_plain = all;
    for (const PosedImage& image : model.images) {
      if (names.contains(image.name)) is_plain[image.camera] = false;
    }
    if (is_plain == all) continue;
    // Flipped twice, the others gain a second focal length too, so all can be adjusted together.
    flip_cameras(model, all);
    flip_cameras(model, is_plain);
  }
}

}  // namespace tiepoint
