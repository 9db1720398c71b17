// From pairs of images to verified matches.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "pipeline/line.h"
#include "pipeline/monitor.h"
#include "scene/capture.h"
#include "scene/verification.h"
#include "tiepoint/match.h"

namespace tiepoint {

struct PairStageOptions {
  /// Looser than the usual 0.8, which loses true matches on brick and foliage: the cross-check and
  /// the verification that follow remove the wrong ones that this lets in.
  MatchOptions matching{.ratio = 0.85F};
  VerificationOptions verification{};
  bool keeps_candidates = false;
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
  /// An image's keypoints and descriptors must be complete before a pair of it enters.
  PairStage(const Capture& capture, std::span<const DescriptorSet> descriptors,
            const PairStageOptions& options, Device device, Monitor& monitor);

  /// Enough pairs to fill the device, and few enough to notice a cancellation in good time.
  [[nodiscard]] std::size_t batch_size() const { return batch_size_; }

  tbb::filter<PairBatch, PairBatch> matching_and_verification();

 private:
  void match_pairs(std::span<ImagePair> pairs);
  void verify(PairBatch& batch);

  const Capture& capture_;
  std::span<const DescriptorSet> descriptors_;
  PairStageOptions options_;
  Monitor& monitor_;
  Stream match_stream_;
  Stream verify_stream_;
  std::size_t batch_size_;
};

}  // namespace tiepoint
