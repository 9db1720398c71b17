// The features and matches that runs leave for later runs.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "io/resume_folder.h"
#include "pipeline/monitor.h"
#include "pipeline/workers.h"
#include "scene/capture.h"
#include "tiepoint/features.h"

namespace tiepoint {

/// A result is found by all that it depends on: for features a key of the build, the device, the
/// photo's bytes and the options, and for a pair both photos' keys and cameras. Names and places in
/// the capture do not count. So what is recalled is, to the bit, what would be computed.
///
/// Each photo has two files: its features, and its pairs with the photos before it.
class SavedWork {
 public:
  /// With an empty `folder`, nothing is recalled or saved.
  SavedWork(const std::filesystem::path& folder, const Capture& capture, const WorkOptions& options,
            Monitor& monitor);

  [[nodiscard]] bool is_on() const { return folder_.has_value(); }

  /// On the host. While is_on(), this comes first for each image, on any thread.
  std::optional<Features> recall_features(std::uint32_t image, std::uint64_t key);

  /// The key that was given there, or 0.
  [[nodiscard]] std::uint64_t key_of(std::uint32_t image) const {
    return images_[image].features_key;
  }

  void save_features(std::uint32_t image, std::shared_ptr<const Features> on_host);

  // Pairs come in any number of batches, and are quickest with those of one second image together.
  // All images up to a pair's second must have their keypoints by then.

  /// Removes the pairs that need no work, and appends the verified ones of them to `verified`.
  void recall_pairs(std::vector<ImagePair>& pairs, std::vector<ImagePair>& verified);

  /// Those that recall_pairs() left, once they are verified or rejected.
  void save_pairs(std::span<const ImagePair> pairs);

  /// Waits until all is saved, and removes what this run had no use for.
  void finish();

 private:
  struct Image {
    std::uint64_t features_key = 0;
    std::uint64_t pairs_key = 0;  ///< Also its name in the pairs of later images.
    bool is_looked_up = false;
    bool had_pairs = false;  ///< Before this run.
    bool has_pairs = false;
  };

  void name_images_up_to(std::uint32_t last);
  std::string earlier_pairs(std::uint64_t key);

  const Capture& capture_;
  bool may_approximate_;
  std::vector<Image> images_;
  std::mutex mutex_;
  std::uint32_t named_ = 0;  ///< So many images have their pairs_key.
  std::set<std::uint64_t> pairs_keys_;
  std::optional<ResumeFolder> folder_;  // Last, as its writers use the others.
};

}  // namespace tiepoint
