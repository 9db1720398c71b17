#include "pipeline/feature_stage.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "core/fail.h"
#include "core/random.h"
#include "io/manifest.h"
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

void limit_size(DecodedPhoto& decoded, int max_side) {
  const int side = max(decoded.photo.width, decoded.photo.height);
  if (max_side == 0 || side <= max_side) return;
  const auto scaled = [&](std::int64_t length) {
    return max(1, static_cast<int>(length * max_side / side));
  };
  decoded.photo = reduced(decoded.photo, scaled(decoded.photo.width), scaled(decoded.photo.height));
  if (decoded.mask.pixels.empty()) return;
  decoded.mask = reduced(decoded.mask, decoded.photo.width, decoded.photo.height);
  for (std::uint8_t& value : decoded.mask.pixels) value = value == 255 ? 255 : 0;
}

/// `mask` holds 0 and 255 alone, or no pixels yet.
void add_mask(Photo& mask, const Photo& more, const std::filesystem::path& path) {
  if (more.width != mask.width || more.height != mask.height) {
    fail("its mask {} is {} x {}, but it is {} x {}", path.string(), more.width, more.height,
         mask.width, mask.height);
  }
  mask.pixels.resize(more.pixels.size(), 255);
  for (std::size_t i = 0; i < mask.pixels.size(); ++i) {
    if (more.pixels[i] == 0) mask.pixels[i] = 0;
  }
}

}  // namespace

FeatureStage::FeatureStage(PhotoSet& photos, FeatureStageOptions options, Device device,
                           Monitor& monitor)
    : photos_(photos), options_(std::move(options)), monitor_(monitor), stream_(device) {
  if (!options_.common_mask.empty()) common_mask_ = read_grey_image(options_.common_mask);
  std::error_code unknown;
  if (!options_.mask_folder.empty() && !is_directory(options_.mask_folder, unknown)) {
    fail<FileError>("the folder of masks {} does not exist", options_.mask_folder.string());
  }
}

tbb::filter<void, DecodedPhoto> FeatureStage::decoding(std::span<const std::uint32_t> images) {
  monitor_.set_total(Stage::kFeatures, images.size());
  return count_to(images.size()) & tbb::make_filter<std::size_t, DecodedPhoto>(
                                       tbb::filter_mode::parallel,
                                       [this, images](std::size_t i) { return decode(images[i]); });
}

DecodedPhoto FeatureStage::decode(std::uint32_t image) {
  const Monitor::Timer timer(monitor_, Stage::kDecoding);
  if (!photos_.faults[image].empty()) return {image, {}, {}};
  try {
    DecodedPhoto decoded{image, read_grey_image(photos_.path(image)), {}};
    decoded.mask = read_mask(image, decoded.photo);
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
  return Random(hash(photos_.path(image)), hash(own_mask_path(image)), hash(options_.common_mask),
                options_.kind, options_.max_features, options_.max_side, camera.width,
                camera.height)
      .bits();
} catch (const Error& error) {
  photos_.skip(image, error.what(), monitor_);
  return std::nullopt;
}

/// Empty if it has none.
std::filesystem::path FeatureStage::own_mask_path(std::uint32_t image) const {
  if (options_.mask_folder.empty()) return {};
  const std::string& name = photos_.capture.images[image].name;
  for (const auto& path : {options_.mask_folder / (name + ".png"),
                           (options_.mask_folder / name).replace_extension(".png")}) {
    if (std::error_code unknown; exists(path, unknown)) return path;
  }
  return {};
}

Photo FeatureStage::read_mask(std::uint32_t image, const Photo& photo) try {
  Photo mask{photo.width, photo.height, 1, {}};
  if (!options_.common_mask.empty()) add_mask(mask, common_mask_, options_.common_mask);
  if (options_.mask_folder.empty()) return mask;
  if (const std::filesystem::path path = own_mask_path(image); !path.empty()) {
    add_mask(mask, read_grey_image(path), path);
    return mask;
  }
  const std::string& name = photos_.capture.images[image].name;
  const std::filesystem::path usual = options_.mask_folder / (name + ".png");
  monitor_.say(fmt::format("not masked: {}, as there is no {}", name, usual.string()));
  return mask;
} catch (const Error& error) {
  fail("{}: {}", photos_.path(image).string(), error.what());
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
