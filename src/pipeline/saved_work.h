// The features and matches that runs leave for later runs.
#pragma once

#include <cstdint>
#include <filesystem>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "io/resume_folder.h"
#include "pipeline/monitor.h"
#include "scene/capture.h"
#include "tiepoint/features.h"

namespace tiepoint {

/// A result is found by all that it depends on: the build, the device, the photo's bytes and the
/// options for features, and both photos' features and cameras for a pair. Names and places in the
/// capture do not count. So what is recalled is, to the bit, what would be computed.
///
/// Each photo has two files: its features, and its pairs with the photos before it.
class SavedWork {
 public:
  /// With an empty `folder`, nothing is recalled or saved.
  SavedWork(const std::filesystem::path& folder, const Capture& capture, int max_features,
            Device device, Monitor& monitor);

  [[nodiscard]] bool is_on() const { return folder_.has_value(); }

  /// On the host. `fingerprint` is the FeatureStage's. While is_on(), this comes first for each
  /// image, on any thread.
  std::optional<Features> recall_features(std::uint32_t image, std::uint64_t fingerprint);

  /// The features' stream must have finished with them.
  void save_features(std::uint32_t image, Features features);

  // Pairs come in any number of batches, each in the order of comes_before(). All images up to a
  // pair's second must have their keypoints by then.

  /// Removes the pairs that need no work, and appends the verified ones of them to `verified`.
  void recall_pairs(std::vector<ImagePair>& pairs, std::vector<ImagePair>& verified);

  /// Those that recall_pairs() left, once they are verified or rejected.
  void save_pairs(std::span<const ImagePair> pairs);

  /// Waits until all is saved, and removes what this run had no use for.
  void finish();

  [[nodiscard]] Reused reused() const;

 private:
  struct Image {
    std::uint64_t features_key = 0;
    std::uint64_t pairs_key = 0;  ///< Also its name in the pairs of later images.
    bool is_recalled = false;
    std::string pairs;  ///< As in its file.
  };

  void load_pairs_up_to(std::uint32_t last);

  const Capture& capture_;
  Stream stream_;  ///< The writer's.
  std::uint64_t machine_key_;
  std::vector<Image> images_;
  std::mutex pairs_mutex_;
  std::uint32_t loaded_ = 0;  ///< So many images have their pairs_key and pairs.
  std::set<std::uint64_t> pairs_keys_;
  std::size_t recalled_pairs_ = 0;
  std::optional<ResumeFolder> folder_;  // Last, as its writer uses the others.
};

}  // namespace tiepoint
