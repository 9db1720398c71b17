#include "pipeline/feature_stage.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "core/fail.h"
#include "core/random.h"
#include "features/extraction.h"
#include "io/jpeg_codec.h"
#include "io/manifest.h"
#include "io/mirror.h"
#include "tiepoint/latch.h"
#include "tiepoint/sift.h"

namespace tiepoint {
namespace {

/// Calls `add(source, weight)` for the source pixels under one pixel of a reduced row or column.
template <class Add>
void for_each_covered(int target, int target_size, int source_size, const Add& add) {
  const double step = static_cast<double>(source_size) / target_size;
  const double low = target * step;
  const double high = min(low + step, static_cast<double>(source_size));
  for (int source = static_cast<int>(low); source < high; ++source) {
    add(source, static_cast<float>((min(high, source + 1.0) - max(low, source + 0.0)) / step));
  }
}

/// Each pixel is the mean of the area that it covers.
Photo reduced(const Photo& grey, int width, int height) {
  Photo result{width, height, 1, {}};
  result.pixels.reserve(static_cast<std::size_t>(width) * height);
  const GreyView source = grey.grey();
  std::vector<float> row(grey.width);
  for (int y = 0; y < height; ++y) {
    std::ranges::fill(row, 0);
    for_each_covered(y, height, grey.height, [&](int source_y, float weight) {
      for (int x = 0; x < source.width; ++x) row[x] += weight * source(x, source_y);
    });
    for (int x = 0; x < width; ++x) {
      float sum = 0;
      for_each_covered(x, width, grey.width,
                       [&](int at, float weight) { sum += weight * row[at]; });
      result.pixels.push_back(static_cast<std::uint8_t>(std::lrint(sum)));
    }
  }
  return result;
}

std::array<int, 2> size_within(int width, int height, int max_side) {
  const int side = max(width, height);
  if (max_side == 0 || side <= max_side) return {width, height};
  const auto scaled = [&](std::int64_t length) {
    return max(1, static_cast<int>(length * max_side / side));
  };
  return {scaled(width), scaled(height)};
}

void limit_size(DecodedPhoto& decoded, int max_side) {
  const auto [width, height] = size_within(decoded.photo.width, decoded.photo.height, max_side);
  if (width == decoded.photo.width && height == decoded.photo.height) return;
  decoded.photo = reduced(decoded.photo, width, height);
  if (decoded.mask.pixels.empty()) return;
  decoded.mask = reduced(decoded.mask, decoded.photo.width, decoded.photo.height);
  for (std::uint8_t& value : decoded.mask.pixels) value = value == 255 ? 255 : 0;
}

/// Refuses a photo that will be too large for features, by its header.
void check_size(const std::filesystem::path& path, int max_side) {
  const PhotoHeader header = read_photo_header(path);
  const auto [width, height] = size_within(header.width, header.height, max_side);
  const std::uint8_t unread = 0;
  try {
    check_image({&unread, width, height, width});
  } catch (const InputError& error) {
    fail("{}: {}", path.string(), error.what());
  }
}

}  // namespace

FeatureStage::FeatureStage(PhotoSet& photos, FeatureStageOptions options, Device device,
                           Monitor& monitor)
    : photos_(photos),
      options_(std::move(options)),
      monitor_(monitor),
      stream_(device),
      masks_(options_.mask_folder, options_.common_mask) {
  for (const CaptureImage& image : photos.capture.images) {
    if (options_.mask_folder.empty() || !masks_.file_of(photos.folder, image.name).empty())
      continue;
    monitor.say(fmt::format("not masked: {}, as there is no {}.png", image.name,
                            (options_.mask_folder / image.name).string()));
  }
}

Stations<void, DecodedPhoto> FeatureStage::decoding(std::span<const std::uint32_t> images) {
  monitor_.set_total(Stage::kFeatures, images.size());
  return count_to(images.size()) & wide_station<std::size_t, DecodedPhoto>(
                                       [this, images](std::size_t i) { return decode(images[i]); });
}

DecodedPhoto FeatureStage::decode(std::uint32_t image) {
  const Monitor::Timer timer(monitor_, Stage::kDecoding);
  if (!photos_.faults[image].empty()) return {image, {}, {}};
  try {
    check_size(photos_.path(image), options_.max_side);
    DecodedPhoto decoded = read_pixels(image);
    if (photos_.mirrored.contains(image)) {
      flip(decoded.photo);
      flip(decoded.mask);
    }
    limit_size(decoded, options_.max_side);
    return decoded;
  } catch (const Error& error) {
    photos_.skip(image, error.what(), monitor_);
    return {image, {}, {}};
  }
}

std::optional<std::uint64_t> FeatureStage::fingerprint(std::uint32_t image) try {
  if (!photos_.faults[image].empty()) return std::nullopt;
  const auto hash = [](const auto& path) { return path.empty() ? 0 : hash_file(path); };
  const Camera& camera = photos_.capture.camera_of(image).guess;
  const auto mask = masks_.file_of(photos_.folder, photos_.capture.images[image].name);
  return Random(hash(photos_.path(image)), hash(mask), hash(options_.common_mask), options_.kind,
                options_.max_features, options_.max_side, camera.width, camera.height,
                photos_.mirrored.contains(image))
      .bits();
} catch (const Error& error) {
  photos_.skip(image, error.what(), monitor_);
  return std::nullopt;
}

DecodedPhoto FeatureStage::read_pixels(std::uint32_t image) {
  const std::filesystem::path path = photos_.path(image);
  auto both = photos_.keypoint_colors.empty() ? std::nullopt : read_jpeg_grey_and_colors(path);
  PhotoAndAlpha pixels = both ? PhotoAndAlpha{std::move(both->grey), {}} : decode_photo(path, 1);
  Photo mask = read_mask(image, pixels);
  return {image, std::move(pixels.photo), std::move(mask),
          both ? std::move(both->colors) : CoarseColors()};
}

Photo FeatureStage::read_mask(std::uint32_t image, const PhotoAndAlpha& decoded) {
  return masks_.read(masks_.file_of(photos_.folder, photos_.capture.images[image].name),
                     photos_.path(image), decoded);
}

Features FeatureStage::describe(const DecodedPhoto& decoded) {
  const Monitor::Timer timer(monitor_, Stage::kFeatures);
  Features features;
  try {
    if (!decoded.photo.pixels.empty()) features = find_features(decoded);
  } catch (const InputError& error) {
    const std::string path = photos_.path(decoded.image).string();
    photos_.skip(decoded.image, fmt::format("{}: {}", path, error.what()), monitor_);
  }
  monitor_.add_done(Stage::kFeatures, 1);
  return features;
}

void FeatureStage::note_colors(const DecodedPhoto& decoded, std::span<const Keypoint> keypoints) {
  if (decoded.colors.empty()) return;
  std::vector<Vec2f> pixels;
  pixels.reserve(keypoints.size());
  for (const Keypoint& each : keypoints) pixels.push_back({each.x, each.y});
  photos_.keypoint_colors[decoded.image] =
      decoded.colors.at(pixels, photos_.mirrored.contains(decoded.image));
}

Features FeatureStage::find_features(const DecodedPhoto& decoded) {
  std::vector<Buffer<std::uint8_t>> uploads;
  const auto on_device = [&](const Photo& photo) {
    if (photo.pixels.empty()) return GreyView{};
    GreyView view = photo.grey();
    if (stream_.is_cuda()) {
      view.pixels = uploads.emplace_back(to_device(photo.pixels, stream_)).data();
    }
    return view;
  };
  const GreyView image = on_device(decoded.photo);
  const GreyView mask = on_device(decoded.mask);
  Features features =
      options_.kind == FeatureKind::kLatch
          ? latch(image, {.max_features = options_.max_features, .mask = mask}, stream_)
          : sift(image, {.max_features = options_.max_features, .mask = mask}, stream_);

  const Camera& camera = photos_.capture.camera_of(decoded.image).guess;
  if (camera.width == decoded.photo.width && camera.height == decoded.photo.height) return features;
  const float across = static_cast<float>(camera.width) / decoded.photo.width;
  const float down = static_cast<float>(camera.height) / decoded.photo.height;
  std::vector<Keypoint> keypoints = to_host(features.keypoints);
  for (Keypoint& each : keypoints) {
    each = {each.x * across, each.y * down, each.scale * (across + down) / 2, each.angle};
  }
  features.keypoints = to_device(keypoints, stream_);
  return features;
}

}  // namespace tiepoint
