#include "pipeline/work_bytes.h"

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "io/bytes.h"

namespace tiepoint {
namespace {

/// A geometry and the matches follow, unless there are none.
struct PairHead {
  std::uint64_t key = 0;
  std::uint64_t matches = 0;
};

template <class T>
void append_all(std::string& bytes, std::span<const T> values) {
  bytes.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
}

}  // namespace

void append_features(std::string& bytes, const Features& features) {
  append_bytes(bytes, std::uint64_t{features.size()});
  append_all(bytes, features.keypoints.span());
  append_all(bytes, features.descriptors.span());
}

std::optional<Features> parse_features(std::string_view bytes) {
  std::uint64_t count = 0;
  if (!take_bytes(bytes, std::span(&count, 1)) || count > bytes.size() / sizeof(Keypoint)) {
    return std::nullopt;
  }
  const std::size_t rest = bytes.size() - count * sizeof(Keypoint);
  if (count == 0 ? rest > 0 : rest == 0 || rest % count != 0) return std::nullopt;
  Features features{{count, Stream()}, {rest, Stream()}};
  take_bytes(bytes, features.keypoints.span());
  take_bytes(bytes, features.descriptors.span());
  const auto is_finite = [](const Keypoint& at) {
    return std::isfinite(at.x + at.y + at.scale + at.angle);
  };
  if (!std::ranges::all_of(features.keypoints.span(), is_finite)) return std::nullopt;
  return features;
}

void append_pair(std::string& bytes, std::uint64_t key, const ImagePair& pair) {
  append_bytes(bytes, PairHead{key, pair.matches.size()});
  if (pair.matches.empty()) return;
  append_bytes(bytes, pair.geometry);
  append_all(bytes, std::span(pair.matches));
}

std::unordered_map<std::uint64_t, ImagePair> parse_pairs(std::string_view bytes) {
  std::unordered_map<std::uint64_t, ImagePair> pairs;
  while (!bytes.empty()) {
    PairHead head;
    if (!take_bytes(bytes, std::span(&head, 1))) return {};
    if (head.matches > bytes.size() / sizeof(KeypointMatch)) return {};
    ImagePair& pair = pairs[head.key];
    pair.matches.resize(head.matches);
    if (head.matches == 0) continue;
    if (unsigned_at(bytes, offsetof(TwoViewGeometry, is_essential), 1) > 1) return {};  // No bool.
    if (!take_bytes(bytes, std::span(&pair.geometry, 1))) return {};
    if (!take_bytes(bytes, std::span(pair.matches))) return {};
  }
  return pairs;
}

bool matches_fit(const ImagePair& pair, const Capture& capture) {
  return std::ranges::all_of(pair.matches, [&](const KeypointMatch& match) {
    return match[0] < capture.images[pair.images[0]].keypoints.size() &&
           match[1] < capture.images[pair.images[1]].keypoints.size();
  });
}

}  // namespace tiepoint
