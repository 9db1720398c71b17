#include "pipeline/saved_work.h"

#include <algorithm>
#include <memory>
#include <unordered_map>
#include <utility>

#include "compute/gpu.h"
#include "core/random.h"
#include "io/bytes.h"
#include "pipeline/build_id.h"
#include "tiepoint/detail/cpu_launch.h"

namespace tiepoint {
namespace {

/// Saving must not take the room that the models and the report need, which is less than this.
constexpr std::uint64_t kOutputBytesPerFeature = 64;

/// GPUs of two kinds, or two instruction sets, may round differently.
std::uint64_t machine_key(Device device) {
  std::string machine = build_id();
  append_bytes(machine, use_avx2());
  if (device.is_cuda()) machine += gpu_properties(device).name;
  return std::hash<std::string>()(machine);
}

std::uint64_t camera_key(const CaptureCamera& camera) {
  std::string bytes;
  append_bytes(bytes, camera.guess.model, camera.guess.width, camera.guess.height,
               camera.guess.parameters, camera.focal_is_known);
  return std::hash<std::string>()(bytes);
}

/// Fills `values` from the front of `bytes`, and drops that. False if they are too few.
template <class T>
bool take(std::string_view& bytes, std::span<T> values) {
  if (bytes.size() < values.size_bytes()) return false;
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(values.data()), values.size_bytes()));
  return true;
}

// A file of features is their number, the keypoints and the descriptors.

void append_features(std::string& bytes, const Features& features, const Stream& stream) {
  append_bytes(bytes, std::uint64_t{features.size()});
  if (features.size() == 0) return;
  const std::size_t keypoints_at = bytes.size();
  const std::size_t descriptors_at = keypoints_at + features.keypoints.span().size_bytes();
  bytes.resize(descriptors_at + features.descriptors.size());
  copy(features.keypoints, reinterpret_cast<Keypoint*>(&bytes[keypoints_at]), stream);
  copy(features.descriptors, reinterpret_cast<std::uint8_t*>(&bytes[descriptors_at]), stream);
  stream.synchronize();
}

std::optional<Features> parse_features(std::string_view bytes) {
  std::uint64_t count = 0;
  if (!take(bytes, std::span(&count, 1)) || count > bytes.size() / sizeof(Keypoint)) return {};
  Features features{{count, Stream()}, {bytes.size() - count * sizeof(Keypoint), Stream()}};
  take(bytes, features.keypoints.span());
  take(bytes, features.descriptors.span());
  return features;
}

// A file of pairs is a list of these, each followed by a geometry and matches unless it has none.
struct PairHead {
  std::uint64_t partner = 0;
  std::uint64_t matches = 0;
};

void append_pair(std::string& bytes, std::uint64_t partner, const ImagePair& pair) {
  append_bytes(bytes, PairHead{partner, pair.matches.size()});
  if (pair.matches.empty()) return;
  append_bytes(bytes, pair.geometry);
  bytes.append(reinterpret_cast<const char*>(pair.matches.data()),
               std::span(pair.matches).size_bytes());
}

/// By partner, and without their images.
std::unordered_map<std::uint64_t, ImagePair> parse_pairs(std::string_view bytes) {
  std::unordered_map<std::uint64_t, ImagePair> pairs;
  for (PairHead head; take(bytes, std::span(&head, 1)) && head.matches <= bytes.size();) {
    ImagePair& pair = pairs[head.partner];
    pair.matches.resize(head.matches);
    if (head.matches == 0) continue;
    if (!take(bytes, std::span(&pair.geometry, 1)) || !take(bytes, std::span(pair.matches))) {
      return {};
    }
  }
  return pairs;
}

bool fits(const std::vector<KeypointMatch>& matches, const ImageIds& ids, const Capture& capture) {
  return std::ranges::all_of(matches, [&](const KeypointMatch& match) {
    return match[0] < capture.images[ids[0]].keypoints.size() &&
           match[1] < capture.images[ids[1]].keypoints.size();
  });
}

}  // namespace

SavedWork::SavedWork(const std::filesystem::path& folder, const Capture& capture, int max_features,
                     Device device, Monitor& monitor)
    : capture_(capture),
      stream_(device),
      machine_key_(machine_key(device)),
      images_(capture.images.size()) {
  if (folder.empty()) return;
  // Few photos have more features than this, whatever is allowed.
  const auto features = static_cast<std::uint64_t>(min(max_features, 1 << 15));
  folder_.emplace(folder, images_.size() * features * kOutputBytesPerFeature,
                  [&monitor](std::string message) { monitor.say(std::move(message)); });
}

std::optional<Features> SavedWork::recall_features(std::uint32_t image, std::uint64_t fingerprint) {
  images_[image].features_key = Random(machine_key_, fingerprint).bits();
  const auto bytes = folder_->read(images_[image].features_key);
  std::optional<Features> features = bytes ? parse_features(*bytes) : std::nullopt;
  images_[image].is_recalled = features.has_value();
  return features;
}

void SavedWork::save_features(std::uint32_t image, Features features) {
  if (!is_on()) return;
  folder_->write(images_[image].features_key,
                 [this, held = std::make_shared<Features>(std::move(features))](
                     std::string& bytes) { append_features(bytes, *held, stream_); });
}

void SavedWork::load_pairs_up_to(std::uint32_t last) {
  for (; loaded_ <= last; ++loaded_) {
    if (capture_.images[loaded_].keypoints.empty()) continue;
    Image& own = images_[loaded_];
    // Copies of one photo have different partners, so each needs a file of its own.
    Random keys(own.features_key, camera_key(capture_.camera_of(loaded_)));
    do {
      own.pairs_key = keys.bits();
    } while (!pairs_keys_.insert(own.pairs_key).second);
    for (const auto& [partner, pair] : parse_pairs(folder_->read(own.pairs_key).value_or(""))) {
      if (pairs_keys_.contains(partner)) append_pair(own.pairs, partner, pair);
    }
  }
}

void SavedWork::recall_pairs(std::vector<ImagePair>& pairs, std::vector<ImagePair>& verified) {
  if (!is_on()) return;
  const std::scoped_lock lock(pairs_mutex_);
  std::uint32_t image = kNoId;
  std::unordered_map<std::uint64_t, ImagePair> known;
  recalled_pairs_ += std::erase_if(pairs, [&](const ImagePair& pair) {
    if (std::exchange(image, pair.images[1]) != pair.images[1]) {
      load_pairs_up_to(image);
      known = parse_pairs(images_[image].pairs);
    }
    const auto entry = known.find(images_[pair.images[0]].pairs_key);
    if (entry == known.end() || !fits(entry->second.matches, pair.images, capture_)) return false;
    entry->second.images = pair.images;
    if (!entry->second.matches.empty()) verified.push_back(std::move(entry->second));
    return true;
  });
}

void SavedWork::save_pairs(std::span<const ImagePair> pairs) {
  if (!is_on()) return;
  const std::scoped_lock lock(pairs_mutex_);
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    Image& own = images_[pairs[i].images[1]];
    append_pair(own.pairs, images_[pairs[i].images[0]].pairs_key, pairs[i]);
    if (i + 1 < pairs.size() && pairs[i + 1].images[1] == pairs[i].images[1]) continue;
    folder_->write(own.pairs_key, [all = own.pairs](std::string& bytes) { bytes += all; });
  }
}

void SavedWork::finish() {
  if (is_on()) folder_->keep_only_used();
}

Reused SavedWork::reused() const {
  return {static_cast<std::size_t>(std::ranges::count_if(images_, &Image::is_recalled)),
          recalled_pairs_};
}

}  // namespace tiepoint
