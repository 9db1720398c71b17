#include "pipeline/front_end.h"

#include <tbb/parallel_pipeline.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/fail.h"
#include "scene/verification.h"
#include "tiepoint/detail/threads.h"
#include "tiepoint/match.h"
#include "tiepoint/photo.h"

namespace tiepoint {
namespace {

/// Looser than the usual 0.8, which loses true matches on brick and foliage: the cross-check and
/// the verification that follow remove the wrong ones that this lets in.
constexpr float kRatio = 0.85F;

struct Decoded {
  std::uint32_t image = 0;
  Photo photo;
};

using Pairs = std::vector<ImagePair>;

/// Each stage but decoding takes one item at a time, on a stream of its own, and is parallel
/// inside. That bounds the memory: there is one pyramid, however many cores there are.
class FrontEnd {
 public:
  FrontEnd(PhotoSet& photos, const SiftOptions& options, Device device, Monitor& monitor)
      : photos_(photos),
        options_(options),
        monitor_(monitor),
        feature_stream_(device),
        match_stream_(device),
        verify_stream_(device),
        // Enough to fill the device, and few enough to notice a cancellation in good time.
        batch_(device.is_cuda() ? 512 : 2 * static_cast<std::size_t>(thread_count())),
        descriptors_(photos.capture.images.size()) {}

  Decoded decode(std::uint32_t image) {
    const Monitor::Timer timer(monitor_, Stage::kDecoding);
    if (!photos_.faults[image].empty()) return {image, {}};
    try {
      return {image, read_grey_image(photos_.path(image))};
    } catch (const Error& error) {
      photos_.skip(image, error.what(), monitor_);
      return {image, {}};
    }
  }

  /// Returns the pairs that can now be matched, once they are worth a batch.
  Pairs extract(const Decoded& decoded) {
    const Monitor::Timer timer(monitor_, Stage::kFeatures);
    try {
      if (!decoded.photo.pixels.empty()) describe(decoded);
    } catch (const InputError& error) {
      const std::string path = photos_.path(decoded.image).string();
      photos_.skip(decoded.image, fmt::format("{}: {}", path, error.what()), monitor_);
    }
    monitor_.add_done(Stage::kFeatures, 1);

    const auto& images = photos_.capture.images;
    for (std::uint32_t earlier = 0; earlier < decoded.image; ++earlier) {
      if (images[earlier].keypoints.empty() || images[decoded.image].keypoints.empty()) {
        monitor_.add_done(Stage::kMatching, 1);
      } else {
        waiting_.emplace_back().images = {earlier, decoded.image};
      }
    }
    const bool is_last = decoded.image + 1 == images.size();
    return is_last || waiting_.size() >= batch_ / 2 ? std::exchange(waiting_, {}) : Pairs();
  }

  Pairs match_all(Pairs pairs) {
    for (std::size_t first = 0; first < pairs.size(); first += batch_) {
      match_batch(std::span(pairs).subspan(first, min(batch_, pairs.size() - first)));
    }
    std::erase_if(pairs, [](const ImagePair& pair) { return pair.matches.empty(); });
    return pairs;
  }

  void verify(Pairs pairs) {
    const Monitor::Timer timer(monitor_, Stage::kVerification);
    Capture& capture = photos_.capture;
    verify_pairs(pairs, capture.images, capture.cameras, verify_stream_);
    for (ImagePair& pair : pairs) {
      if (!pair.matches.empty()) capture.pairs.push_back(std::move(pair));
    }
  }

 private:
  void describe(const Decoded& decoded) {
    GreyView view = decoded.photo.grey();
    Buffer<std::uint8_t> uploaded;
    if (feature_stream_.is_cuda()) {
      uploaded = to_device(decoded.photo.pixels, feature_stream_);
      view.pixels = uploaded.data();
    }
    const Features features = sift(view, options_, feature_stream_);
    descriptors_[decoded.image] = DescriptorSet(
        {features.descriptors.data(), features.size(), kSiftDescriptorBytes}, feature_stream_);
    // This also waits for the descriptors, so the matching stream need not.
    CaptureImage& image = photos_.capture.images[decoded.image];
    for (const Keypoint& keypoint : to_host(features.keypoints, feature_stream_)) {
      image.keypoints.push_back({keypoint.x, keypoint.y});
      image.scales.push_back(keypoint.scale);
    }
  }

  void match_batch(std::span<ImagePair> pairs) {
    const Monitor::Timer timer(monitor_, Stage::kMatching);
    std::vector<SetPair> sets;
    for (const ImagePair& pair : pairs) {
      sets.push_back({descriptors_[pair.images[0]], descriptors_[pair.images[1]]});
    }
    const Matches matches = match(sets, {.ratio = kRatio}, match_stream_);
    const auto offsets = to_host(matches.offsets);
    const auto indices = to_host(matches.indices.span().first(offsets.back()), match_stream_);
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      if (offsets[i + 1] - offsets[i] < TwoViewOptions().min_inliers) continue;
      pairs[i].matches.reserve(offsets[i + 1] - offsets[i]);
      for (std::uint32_t k = offsets[i]; k < offsets[i + 1]; ++k) {
        pairs[i].matches.push_back({indices[k].first, indices[k].second});
      }
    }
    monitor_.add_done(Stage::kMatching, pairs.size());
  }

  PhotoSet& photos_;
  SiftOptions options_;
  Monitor& monitor_;
  Stream feature_stream_;
  Stream match_stream_;
  Stream verify_stream_;
  std::size_t batch_;  // Pairs matched in one call.
  std::vector<DescriptorSet> descriptors_;
  Pairs waiting_;
};

}  // namespace

void find_pairs(PhotoSet& photos, const SiftOptions& options, Device device, Monitor& monitor) {
  const std::size_t count = photos.capture.images.size();
  monitor.set_total(Stage::kFeatures, count);
  monitor.set_total(Stage::kMatching, count * (count - 1) / 2);

  FrontEnd stages(photos, options, device, monitor);
  std::uint32_t next = 0;
  const auto take = [&](tbb::flow_control& control) {
    if (next == count) control.stop();
    return next++;
  };
  constexpr auto kInOrder = tbb::filter_mode::serial_in_order;
  constexpr auto kParallel = tbb::filter_mode::parallel;
  tbb::parallel_pipeline(
      2 * static_cast<std::size_t>(thread_count()),
      tbb::make_filter<void, std::uint32_t>(kInOrder, take) &
          tbb::make_filter<std::uint32_t, Decoded>(
              kParallel, [&](std::uint32_t image) { return stages.decode(image); }) &
          tbb::make_filter<Decoded, Pairs>(
              kInOrder, [&](const Decoded& decoded) { return stages.extract(decoded); }) &
          tbb::make_filter<Pairs, Pairs>(
              kInOrder, [&](Pairs pairs) { return stages.match_all(std::move(pairs)); }) &
          tbb::make_filter<Pairs, void>(kInOrder,
                                        [&](Pairs pairs) { stages.verify(std::move(pairs)); }));
}

}  // namespace tiepoint
