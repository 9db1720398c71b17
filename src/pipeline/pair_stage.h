// From pairs of images to verified matches.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "pipeline/line.h"
#include "pipeline/memory_plan.h"
#include "pipeline/monitor.h"
#include "pipeline/pair_choice.h"
#include "scene/capture.h"
#include "scene/verification.h"
#include "tiepoint/descriptor_store.h"

namespace tiepoint {

struct PairStageOptions {
  /// Looser than the usual 0.8, which loses true matches on brick and foliage: the cross-check and
  /// the verification that follow remove the wrong ones that this lets in.
  MatchOptions matching{.ratio = 0.85F};
  VerificationOptions verification{};
  bool keeps_candidates = false;

  /// Whether the CPU may match large sets of SIFT by hashing, which is four times as fast.
  bool may_approximate = false;
  Metric metric = Metric::kL2;
  std::size_t most_features = 0;  ///< Of any image.
  std::filesystem::path spill_folder{};
};

struct PairBatch {
  /// One that enters with matches is only verified. A rejected one leaves with none.
  std::vector<ImagePair> pairs;
  /// If they are kept: each pair's matches before verification.
  std::vector<std::vector<KeypointMatch>> candidates;
};

/// Two stations of an assembly line, each with a stream of its own and parallel inside. A pair's
/// result depends on its two images alone, so pairs may come in any batches, runs or processes.
class PairStage {
 public:
  /// An image's keypoints and descriptors must be there before a pair of it enters.
  PairStage(const Capture& capture, const PairStageOptions& options, const MemoryPlan& plan,
            Monitor& monitor);

  /// Enough pairs to fill the device, and few enough to notice a cancellation in good time.
  [[nodiscard]] std::size_t batch_size() const { return batch_size_; }

  /// Orders pairs so that few descriptors have to come back from the host or the disk.
  void put_in_order(PairList& pairs);

  // The first station's work. `descriptors` are on the host, one for each keypoint.
  [[nodiscard]] bool has_descriptors(std::uint32_t image) const { return places_[image] != kNoId; }
  void add_descriptors(std::uint32_t image, std::span<const std::uint8_t> descriptors);
  void match(PairBatch& batch);

  Stations<PairBatch, PairBatch> matching();
  Stations<PairBatch, PairBatch> verification();

 private:
  void match_at_once(std::span<ImagePair> pairs, bool approximately);
  void verify(PairBatch& batch);

  const Capture& capture_;
  PairStageOptions options_;
  Monitor& monitor_;
  Stream match_stream_;
  Stream verify_stream_;
  std::size_t batch_size_;
  DescriptorStore store_;
  std::vector<std::uint32_t> places_;  // Each image's in the store.
  std::size_t block_size_;             // Images that fill half of the device's budget.
  bool goes_backwards_ = false;
};

}  // namespace tiepoint
