// Boxes for tests, in any format.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "tiepoint/boxes.h"

namespace tiepoint::boxes {

inline constexpr BoxFormat kAllFormats[] = {
    BoxFormat::kXyxy,    BoxFormat::kXywh,   BoxFormat::kCxcywh,
    BoxFormat::kCxcywhr, BoxFormat::kOpencv, BoxFormat::kDetectron2,
    BoxFormat::kOpen3d,  BoxFormat::k3d,     BoxFormat::kBev};

struct TestBox {
  double x = 0, y = 0, width = 1, height = 1, angle = 0, z = 0, depth = 1;
};

/// Formats without an angle or a depth leave those out.
template <class T>
std::vector<T> values_of(const std::vector<TestBox>& boxes, BoxFormat format) {
  std::vector<T> values;
  for (const auto& [x, y, width, height, angle, z, depth] : boxes) {
    const double left = x - width / 2, top = y - height / 2;
    const double degrees = angle * 180 / std::numbers::pi;
    const double rows[][7] = {{left, top, left + width, top + height},
                              {left, top, width, height},
                              {x, y, width, height},
                              {x, y, width, height, angle},
                              {x, y, width, height, degrees},
                              {x, y, width, height, -degrees},
                              {left, top, left + width, top + height, -angle},
                              {x, y, z, width, height, depth, angle},
                              {x, y, z, width, height, depth, angle}};
    const double* row = rows[std::ranges::find(kAllFormats, format) - kAllFormats];
    values.insert(values.end(), row, row + values_per_box(format));
  }
  return values;
}

}  // namespace tiepoint::boxes
