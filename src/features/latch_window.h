// Where a LATCH descriptor's 64 x 64 samples lie.
//
// A sample is the pixel under it, less its lowest bit. The level is the finest on which samples are
// at most 0.7 pixels apart, so that a block of 4 x 4 falls within 4 x 4 pixels at any angle. From
// here on all is in integers, and every device gives the same bits.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "compute/chain.h"
#include "compute/status.h"
#include "image/ladder.h"
#include "image/region.h"
#include "tiepoint/features.h"

namespace tiepoint {

struct LatchWindow {
  static constexpr int kSide = 64;  ///< Samples.
  static constexpr int kBlockSide = 4;
  static constexpr int kBlocks = kSide / kBlockSide;  ///< Along a side.
  static constexpr int kBlockBytes = kBlockSide * kBlockSide;
  /// Samples are stored block after block, with this many from one row of blocks to the next.
  static constexpr int kPitch = 20;
  static constexpr int kBytes = kBlocks * kPitch * kBlockBytes;

  static constexpr double kSpacing = 24.0 / kSide;  ///< In units of the keypoint's scale.
  static constexpr double kMostSpacing = 0.7;       ///< In pixels of the level.
  static constexpr int kMostRegionWidth = kSide + kChunkPixels;
  static constexpr int kMostRegionHeight = kSide;

  static constexpr int kFineBits = 16;   ///< The fraction of the members below,
  static constexpr int kCoarseBits = 6;  ///< and that of what the functions return.

  struct Point {
    int x, y;
  };

  GreyView level;
  Region region;  ///< Of the level, around all samples.
  Point centre;   ///< From the region's corner.
  Point along;    ///< From one sample to the next in a row.

  /// The centre of a block, in fine units.
  [[nodiscard]] TIEPOINT_INLINE Point fine_block(int column, int row) const {
    const int u = kBlockSide * column - (kSide - kBlockSide) / 2;
    const int v = kBlockSide * row - (kSide - kBlockSide) / 2;
    return {centre.x + along.x * u - along.y * v, centre.y + along.y * u + along.x * v};
  }
  [[nodiscard]] TIEPOINT_INLINE Point block(int column, int row) const {
    const Point fine = fine_block(column, row);
    return {fine.x >> (kFineBits - kCoarseBits), fine.y >> (kFineBits - kCoarseBits)};
  }

  /// From the centre of any block to one of its samples.
  [[nodiscard]] TIEPOINT_INLINE Point offset(int column, int row) const {
    const int u = 2 * column - (kBlockSide - 1);
    const int v = 2 * row - (kBlockSide - 1);
    constexpr int kShift = kFineBits - kCoarseBits + 1;
    const auto rounded = [](int halves) {
      return (halves + (1 << (kShift - 1)) - (halves < 0 ? 1 : 0)) >> kShift;
    };
    return {rounded(along.x * u - along.y * v), rounded(along.y * u + along.x * v)};
  }
};

/// Makes a window of each keypoint, and reports those that cannot have one.
struct PlaceWindows {
  static constexpr std::size_t kGrain = 512;
  /// A ladder may end at this size: the largest window then covers the image.
  static constexpr int kLastSide = 64;

  LadderView ladder;
  const Keypoint* keypoints;
  const std::uint32_t* count;  ///< If it is null, all items count.
  StatusReporter status;
  LatchWindow* windows;

  /// In doubles, so that the rounding of a device does not reach the integers of the result.
  TIEPOINT_HD void operator()(std::size_t item) const {
    follow_closely();
    if (count != nullptr && item >= *count) return;
    Keypoint keypoint = keypoints[item];
    if (!std::isfinite(keypoint.x) || !std::isfinite(keypoint.y) ||
        !std::isfinite(keypoint.scale) || !std::isfinite(keypoint.angle) || keypoint.scale <= 0) {
      status.report({static_cast<std::uint32_t>(item), 0});
      keypoint = {0, 0, 1, 0};
    }
    const double wanted = LatchWindow::kSpacing * keypoint.scale;
    const double rung =
        LadderView::kLevelsPerOctave * std::log2(wanted / LatchWindow::kMostSpacing);
    const int level = min(max(static_cast<int>(std::ceil(rung)), 0), ladder.size - 1);
    const GreyView image = ladder.levels[level].image;
    const double spacing =
        min(wanted / ladder.levels[level].step, double{LatchWindow::kMostSpacing});
    const LatchWindow::Point along{fine(spacing * std::cos(double{keypoint.angle})),
                                   fine(spacing * std::sin(double{keypoint.angle}))};

    // Any farther out, a window sees the same repeated edge.
    constexpr double kFar = LatchWindow::kSide;
    const double x = min(max(ladder.x_in(level, 0, keypoint.x), -kFar), image.width + kFar);
    const double y = min(max(ladder.y_in(level, 0, keypoint.y), -kFar), image.height + kFar);
    // The outermost sample, half a pixel for the centre, and a little for rounding.
    const int outermost = (LatchWindow::kSide - 1) * (abs(along.x) + abs(along.y)) / 2;
    const int reach = ((outermost + fine(0.6)) >> LatchWindow::kFineBits) + 1;
    const auto column = static_cast<int>(std::lrint(x));
    const int left = chunk_start(column - reach);
    const int top = static_cast<int>(std::lrint(y)) - reach;
    windows[item] = {image,
                     {left, top, column + reach - left, 2 * reach},
                     {fine(x - left), fine(y - top)},
                     along};
  }

 private:
  TIEPOINT_INLINE static int fine(double pixels) {
    return static_cast<int>(std::lrint(pixels * (1 << LatchWindow::kFineBits)));
  }
};

}  // namespace tiepoint
