// A corner's angle: the direction of the centroid of brightness around it (Rosin).
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "features/find_corners.h"
#include "tiepoint/features.h"

namespace tiepoint {

struct OrientCorners {
  static constexpr int kGroupSize = 32;
  static constexpr int kLanes = 8;
  static constexpr std::size_t kGrain = 256;

  LadderView ladder;
  const Blob* corners;
  const std::uint32_t* kept;
  const std::uint32_t* kept_count;
  Keypoint* keypoints;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    if (item >= *kept_count) return;
    const Blob corner = corners[kept[item]];
    const auto level = static_cast<int>(std::lrint(
        LadderView::kLevelsPerOctave * std::log2(corner.scale / static_cast<float>(kCornerScale))));
    const GreyView image = ladder.levels[level].image;
    const auto x = static_cast<int>(std::lrint(kUnit * ladder.x_in(level, 0, corner.x)));
    const auto y = static_cast<int>(std::lrint(kUnit * ladder.y_in(level, 0, corner.y)));
    // Weights are not quite balanced about a point between pixels, so the brightness there is taken
    // off: that of the pixels nearest to it, whichever way the image is turned.
    const auto middle = static_cast<std::int16_t>(
        (image(x / kUnit, y / kUnit) + image((x - 1) / kUnit, y / kUnit) +
         image(x / kUnit, (y - 1) / kUnit) + image((x - 1) / kUnit, (y - 1) / kUnit)) /
        4);

    const int left = x / kUnit - kRadius;
    const auto first_dx = static_cast<std::int16_t>(left * kUnit + kUnit / 2 - x);
    int moment_x = 0;
    int moment_y = 0;
    for (int i = -kRadius; i <= kRadius; ++i) {
      const std::uint8_t* pixels = &image(left, y / kUnit + i);
      const auto dy = static_cast<std::int16_t>(i * kUnit + kUnit / 2 - y % kUnit);
      const auto room = static_cast<std::int16_t>(square(kRadius * kUnit) - dy * dy);
      const auto add = [&](int column) {
        const auto dx = static_cast<std::int16_t>(first_dx + column * kUnit);
        const auto inside = static_cast<std::int16_t>(room - dx * dx);
        const auto weight = static_cast<std::int16_t>(max<std::int16_t>(inside, 0) >> 6);
        const auto brightness = static_cast<std::int16_t>(pixels[column] - middle);
        moment_x += static_cast<std::int16_t>(weight * dx) * brightness;
        moment_y += static_cast<std::int16_t>(weight * dy) * brightness;
      };
      if constexpr (Group::kSize == kColumns) {
        add(group.rank());
      } else {
        TIEPOINT_NO_UNROLL
        for (int column = 0; column < kColumns; ++column) add(column);
      }
    }
    moment_x = group.sum(moment_x);
    moment_y = group.sum(moment_y);
    if (group.rank() != 0) return;
    const double angle = std::atan2(static_cast<double>(moment_y), static_cast<double>(moment_x));
    keypoints[item] = {corner.x, corner.y, corner.scale, static_cast<float>(angle)};
  }

 private:
  static constexpr int kRadius = kCornerBorder - 1;  ///< Where the weight, a parabola, ends.
  static constexpr int kColumns = 32;
  static constexpr int kUnit = 8;  ///< Positions are in such parts of a pixel.
};

}  // namespace tiepoint
