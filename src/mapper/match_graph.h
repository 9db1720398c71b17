// Which keypoints were matched to which.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "mapper/large_array.h"
#include "scene/capture.h"

namespace tiepoint {

/// A keypoint of any image. Those of one image are consecutive, and images follow each other.
using Node = std::uint32_t;

/// Tracks are grown along its edges as geometry confirms them. Joining all connected keypoints in
/// advance would let one wrong match, as between two like windows, fuse two points for good.
class MatchGraph {
 public:
  explicit MatchGraph(const Capture& capture);

  [[nodiscard]] std::size_t size() const { return image_of_.size(); }
  [[nodiscard]] Node begin(std::uint32_t image) const { return first_nodes_[image]; }
  [[nodiscard]] Node end(std::uint32_t image) const { return first_nodes_[image + 1]; }
  [[nodiscard]] std::uint32_t image_of(Node node) const { return image_of_[node]; }
  [[nodiscard]] std::uint32_t keypoint_of(Node node) const { return node - begin(image_of(node)); }

  [[nodiscard]] std::span<const Node> neighbours(Node node) const {
    return {neighbours_.data() + starts_[node], neighbours_.data() + starts_[node + 1]};
  }

  /// The images that share a verified pair with this one.
  [[nodiscard]] std::span<const std::uint32_t> partners(std::uint32_t image) const {
    return partners_[image];
  }

  /// Its verified pairs, by falling number of matches.
  [[nodiscard]] std::span<const ImagePair* const> pairs(std::uint32_t image) const {
    return pairs_[image];
  }

 private:
  std::vector<std::vector<const ImagePair*>> pairs_;
  std::vector<std::vector<std::uint32_t>> partners_;
  std::vector<Node> first_nodes_;
  LargeArray<std::uint32_t> image_of_;
  LargeArray<std::size_t> starts_;
  LargeArray<Node> neighbours_;
};

}  // namespace tiepoint
