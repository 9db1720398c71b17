#include "io/coarse_colors.h"

#include <algorithm>
#include <bit>

namespace tiepoint {
namespace {

Color rgb_of_ycbcr(const Color& color) {
  const float luma = color[0] + 0.5F;  // So that truncation rounds.
  const float blue = color[1] - 128, red = color[2] - 128;
  const auto byte = [](float value) {
    return static_cast<std::uint8_t>(min(max(value, 0.0F), 255.0F));
  };
  return {byte(luma + 1.402F * red), byte(luma - 0.344136F * blue - 0.714136F * red),
          byte(luma + 1.772F * blue)};
}

}  // namespace

void CoarsePlane::add_rows(std::span<const std::uint8_t> rows, std::size_t width) {
  const auto [across, down] = samples_;
  const int shift = std::countr_zero(static_cast<unsigned>(across * down));
  const int half = across * down / 2;
  width_ = width / across;
  std::vector<std::uint16_t> scratch(2 * width);
  for (; !rows.empty(); rows = rows.subspan(down * width), ++height_) {
    std::uint16_t *sums = scratch.data(), *spare = sums + width;
    std::copy_n(rows.data(), width, sums);
    for (int y = 1; y < down; ++y) {
      const std::uint8_t* row = &rows[y * width];
      for (std::size_t x = 0; x < width; ++x) sums[x] += row[x];
    }
    for (std::size_t count = width / 2; count >= width_; count /= 2) {
      for (std::size_t x = 0; x < count; ++x) spare[x] = sums[2 * x] + sums[2 * x + 1];
      std::swap(sums, spare);
    }
    means_.resize(means_.size() + width_);
    std::transform(sums, sums + width_, &means_[height_ * width_],
                   [=](std::uint16_t sum) { return (sum + half) >> shift; });
  }
}

std::uint8_t CoarsePlane::at(const Vec2f& pixel) const {
  const auto cell = [&](int axis, int count) {
    return static_cast<int>(min(max(0.0F, pixel[axis] / pixels_[axis]), count - 1.0F));
  };
  return means_[cell(1, height_) * width_ + cell(0, width_)];
}

std::vector<Color> CoarseColors::at(std::span<const Vec2f> pixels, bool are_flipped) const {
  // A short loop for each plane lets its many misses of the cache overlap.
  std::vector<Color> colors(pixels.size(), Color{0, 128, 128});
  for (std::size_t channel = 0; channel < planes.size(); ++channel) {
    for (std::size_t i = 0; i < pixels.size(); ++i) {
      const float x = are_flipped ? width - pixels[i][0] : pixels[i][0];
      colors[i][channel] = planes[channel].at({x, pixels[i][1]});
    }
  }
  std::ranges::transform(colors, colors.begin(), rgb_of_ycbcr);
  return colors;
}

int color_cell_side(int width, int height) {
  constexpr int kLeastCells = 640;  // Along the longer side.
  int side = 1;
  while (side < 8 && max(width, height) / (2 * side) >= kLeastCells) side *= 2;
  return side;
}

}  // namespace tiepoint
