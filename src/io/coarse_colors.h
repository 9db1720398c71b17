// A photo's colours at a low resolution, which is enough to paint its keypoints.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "tiepoint/model.h"

namespace tiepoint {

/// One channel, as the means of cells.
class CoarsePlane {
 public:
  /// A cell is `samples` wide and high, each 1, 2, 4 or 8, and covers `pixels` of the photo.
  CoarsePlane(std::array<int, 2> samples, Vec2f pixels) : samples_(samples), pixels_(pixels) {}

  /// Takes the next rows of samples, which hold whole cells. `width` is the same in each call.
  void add_rows(std::span<const std::uint8_t> rows, std::size_t width);

  [[nodiscard]] std::uint8_t at(const Vec2f& pixel) const;

 private:
  std::array<int, 2> samples_;
  Vec2f pixels_;
  std::size_t width_ = 0;
  std::size_t height_ = 0;
  std::vector<std::uint8_t> means_;
};

struct CoarseColors {
  int width = 0;                    ///< Of the photo.
  std::vector<CoarsePlane> planes;  ///< JPEG's Y, Cb and Cr; Y alone; or none, if it is empty.

  [[nodiscard]] bool empty() const { return planes.empty(); }

  /// `are_flipped` says that the pixels are those of the photo's mirror image.
  [[nodiscard]] std::vector<Color> at(std::span<const Vec2f> pixels, bool are_flipped) const;
};

/// The side of the cells that suit a photo, in pixels. A keypoint stands for a patch.
int color_cell_side(int width, int height);

}  // namespace tiepoint
