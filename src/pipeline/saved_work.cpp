#include "pipeline/saved_work.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/random.h"
#include "io/bytes.h"
#include "pipeline/work_bytes.h"

namespace tiepoint {
namespace {

/// Saving must not take the room of descriptors that leave the memory, or later of the models.
constexpr std::uint64_t kReservedBytesPerFeature = 160;

std::uint64_t camera_key(const CaptureCamera& camera) {
  std::string bytes;
  append_bytes(bytes, camera.guess.model, camera.guess.width, camera.guess.height,
               camera.guess.parameters, camera.focal_is_known);
  return std::hash<std::string>()(bytes);
}

}  // namespace

SavedWork::SavedWork(const std::filesystem::path& folder, const Capture& capture,
                     const WorkOptions& options, Monitor& monitor)
    : capture_(capture), may_approximate_(options.may_approximate), images_(capture.images.size()) {
  if (folder.empty()) return;
  // Few photos have more features than this, whatever is allowed.
  const auto features = static_cast<std::uint64_t>(min(options.features.max_features, 1 << 15));
  folder_.emplace(folder, images_.size() * features * kReservedBytesPerFeature,
                  [&monitor](std::string message) { monitor.say(std::move(message)); });
}

std::optional<Features> SavedWork::recall_features(std::uint32_t image, std::uint64_t key) {
  images_[image].features_key = key;
  const auto bytes = folder_->read(key);
  return bytes ? parse_features(*bytes) : std::nullopt;
}

void SavedWork::save_features(std::uint32_t image, std::shared_ptr<const Features> on_host) {
  if (!is_on()) return;
  folder_->write(key_of(image), [features = std::move(on_host)](std::string& bytes) {
    append_features(bytes, *features);
  });
}

void SavedWork::name_images_up_to(std::uint32_t last) {
  const std::scoped_lock lock(mutex_);
  for (; named_ <= last; ++named_) {
    if (capture_.images[named_].keypoints.empty()) continue;
    Image& own = images_[named_];
    // Copies of one photo have different partners, so each needs a file of its own.
    Random keys(own.features_key, camera_key(capture_.camera_of(named_)), may_approximate_);
    do {
      own.pairs_key = keys.bits();
    } while (!pairs_keys_.insert(own.pairs_key).second);
    folder_->keep(own.pairs_key);
  }
}

void SavedWork::recall_pairs(std::vector<ImagePair>& pairs, std::vector<ImagePair>& verified) {
  if (!is_on()) return;
  std::uint32_t image = kNoId;
  std::unordered_map<std::uint64_t, ImagePair> known;
  std::erase_if(pairs, [&](const ImagePair& pair) {
    if (std::exchange(image, pair.images[1]) != pair.images[1]) {
      name_images_up_to(image);
      Image& own = images_[image];
      const bool is_first = !std::exchange(own.is_looked_up, true);
      const auto bytes = is_first || own.had_pairs ? folder_->read(own.pairs_key) : std::nullopt;
      if (is_first) own.had_pairs = own.has_pairs = bytes.has_value();
      known = parse_pairs(bytes ? *bytes : std::string_view());
    }
    const auto entry = known.find(images_[pair.images[0]].pairs_key);
    if (entry == known.end()) return false;
    entry->second.images = pair.images;
    if (!matches_fit(entry->second, capture_)) return false;
    if (!entry->second.matches.empty()) verified.push_back(std::move(entry->second));
    return true;
  });
}

/// What an image's file holds, but for the pairs with photos that are gone.
std::string SavedWork::earlier_pairs(std::uint64_t key) {
  auto pairs = parse_pairs(folder_->read(key).value_or(""));
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(pairs, [&](const auto& each) { return !pairs_keys_.contains(each.first); });
  }
  std::string bytes;
  for (const auto& [partner, pair] : pairs) append_pair(bytes, partner, pair);
  return bytes;
}

void SavedWork::save_pairs(std::span<const ImagePair> pairs) {
  if (!is_on()) return;
  std::string added;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    append_pair(added, images_[pairs[i].images[0]].pairs_key, pairs[i]);
    if (i + 1 < pairs.size() && pairs[i + 1].images[1] == pairs[i].images[1]) continue;
    Image& own = images_[pairs[i].images[1]];
    folder_->write(own.pairs_key,
                   [this, key = own.pairs_key, extends = std::exchange(own.has_pairs, true),
                    more = std::exchange(added, {})](std::string& bytes) {
                     if (extends) bytes += earlier_pairs(key);
                     bytes += more;
                   });
  }
}

void SavedWork::finish() {
  if (!is_on()) return;
  name_images_up_to(images_.size() - 1);
  folder_->keep_only_used();
}

}  // namespace tiepoint
