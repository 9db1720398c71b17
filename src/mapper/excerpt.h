// Some images of a large capture as a capture of their own, so that work on them costs what they
// do.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "mapper/groundwork.h"

namespace tiepoint {

/// A copy of the images, their cameras and the pairs among them.
class Excerpt {
 public:
  /// The images rise, and keep their order. All are available.
  Excerpt(const Groundwork& whole, std::span<const std::uint32_t> images);
  Excerpt(const Excerpt&) = delete;
  Excerpt& operator=(const Excerpt&) = delete;
  ~Excerpt() = default;

  [[nodiscard]] Groundwork& ground() { return ground_; }

 private:
  std::vector<std::uint32_t> cameras_;  // In the whole.
  Capture capture_;
  MatchGraph graph_;
  Groundwork ground_;
};

}  // namespace tiepoint
