#include "pipeline/frame_choice.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <optional>

#include "tiepoint/detail/integer.h"

namespace tiepoint {
namespace {

// Movement is measured on thumbnails, whose pixels these are.
constexpr int kThumbnailSide = 192;
constexpr int kBlock = 16;
constexpr int kReach = 12;      ///< How far a block is sought. One that is lost has moved so far.
constexpr int kLeastMove = 3;   ///< Less does not count yet.
constexpr int kFlatBelow = 2;   ///< The mean contrast of a block that noise alone may give.
constexpr double kFewest = 30;  ///< Frames that a short video is to give.

/// The means of squares of the green channel, from up to 4 × 4 samples each.
Photo thumbnail_of(const Photo& frame) {
  const int side = divide_up(std::max(frame.width, frame.height), kThumbnailSide);
  const int samples = std::min(side, 4);
  Photo small{frame.width / side, frame.height / side, 1, {}};
  std::vector<int> sums(small.width);
  for (int y = 0; y < small.height; ++y) {
    std::ranges::fill(sums, 0);
    for (int i = 0; i < samples * samples; ++i) {
      const std::size_t row = y * side + i / samples * side / samples;
      const std::uint8_t* green =
          &frame.pixels[3 * (row * frame.width + i % samples * side / samples) + 1];
      for (int x = 0; x < small.width; ++x) sums[x] += green[3 * side * x];
    }
    for (const int sum : sums) small.pixels.push_back(sum / (samples * samples));
  }
  return small;
}

/// What gives dim or flat footage, such as that of a log profile, the contrast of a plain scene.
float gain_for(const Photo& grey) {
  constexpr double kUsualDeviation = 25;
  constexpr double kMostGain = 8;
  double sum = 0, squares = 0;
  for (const int value : grey.pixels) {
    sum += value;
    squares += value * value;
  }
  const auto count = static_cast<double>(std::max<std::size_t>(grey.pixels.size(), 1));
  const double variance = std::max((squares - sum * sum / count) / count, 1.0);
  return static_cast<float>(std::clamp(kUsualDeviation / std::sqrt(variance), 1.0, kMostGain));
}

/// 128 plus each pixel's difference from the mean around it, which a change of exposure spares.
Photo detail_of(const Photo& grey) {
  constexpr int kRadius = 3;
  constexpr int kArea = (2 * kRadius + 1) * (2 * kRadius + 1);
  const float gain = gain_for(grey) / kArea;
  Photo detail{grey.width, grey.height, 1, {}};
  const GreyView view = grey.grey();
  std::vector<int> columns(grey.width);
  for (int y = 0; y < grey.height; ++y) {
    std::ranges::fill(columns, 0);
    for (int k = -kRadius; k <= kRadius; ++k) {
      const std::uint8_t* row = view.row(std::clamp(y + k, 0, grey.height - 1));
      for (int x = 0; x < view.width; ++x) columns[x] += row[x];
    }
    for (int x = 0; x < grey.width; ++x) {
      int sum = 0;
      for (int k = -kRadius; k <= kRadius; ++k)
        sum += columns[std::clamp(x + k, 0, grey.width - 1)];
      const float value = 128.5F + gain * static_cast<float>(kArea * view(x, y) - sum);
      detail.pixels.push_back(std::clamp(static_cast<int>(value), 0, 255));
    }
  }
  return detail;
}

int block_difference(const std::uint8_t* a, std::ptrdiff_t a_stride, const std::uint8_t* b,
                     std::ptrdiff_t b_stride) {
  int sum = 0;
  for (int y = 0; y < kBlock; ++y, a += a_stride, b += b_stride) {
#pragma GCC unroll 1  // Unrolled, it is not seen to be one instruction.
    for (int x = 0; x < kBlock; ++x) sum += std::abs(a[x] - b[x]);
  }
  return sum;
}

int contrast_of(GreyView detail, int x, int y) {
  std::array<std::uint8_t, kBlock> flat{};
  flat.fill(128);
  return block_difference(&detail(x, y), detail.stride, flat.data(), 0);
}

/// How far the block at (x, y) has moved; nothing if it is flat in both pictures.
std::optional<double> move_of_block(GreyView from, GreyView to, int x, int y) {
  const int contrast = std::max(contrast_of(from, x, y), contrast_of(to, x, y));
  if (contrast < kFlatBelow * kBlock * kBlock) return std::nullopt;
  double least_cost = std::numeric_limits<double>::infinity();
  int difference = 0, squared_move = 0;
  for (int dy = std::max(-kReach, -y); dy <= std::min(kReach, to.height - kBlock - y); ++dy) {
    for (int dx = std::max(-kReach, -x); dx <= std::min(kReach, to.width - kBlock - x); ++dx) {
      const int sum = block_difference(&from(x, y), from.stride, &to(x + dx, y + dy), to.stride);
      // Along an edge or a pattern many places fit, and the nearest is taken.
      const double cost = sum + 0.02 * contrast * (std::abs(dx) + std::abs(dy));
      if (cost >= least_cost) continue;
      least_cost = cost;
      difference = sum;
      squared_move = dx * dx + dy * dy;
    }
  }
  // Unrelated blocks differ by about 1.4 times their contrast, and the best of many by about 1.
  return difference > 0.8 * contrast ? kReach : std::min<double>(std::sqrt(squared_move), kReach);
}

/// What a third of the blocks exceed: the thing that a camera circles stays in its place.
double move_between(const Photo& from, const Photo& to) {
  std::vector<double> moves;
  for (int y = kBlock / 2; y + kBlock * 3 / 2 <= from.height; y += kBlock) {
    for (int x = kBlock / 2; x + kBlock * 3 / 2 <= from.width; x += kBlock) {
      if (const auto move = move_of_block(from.grey(), to.grey(), x, y)) moves.push_back(*move);
    }
  }
  std::ranges::sort(moves);
  return moves.empty() ? 0 : moves[moves.size() * 2 / 3];
}

std::vector<FrameScore> spread_by(std::span<const FrameScore> frames, double step) {
  std::vector<FrameScore> chosen;
  const auto first_from = [&](double travel) {
    return std::ranges::lower_bound(frames, travel, {}, &FrameScore::travel);
  };
  for (auto first = frames.begin(); first != frames.end();) {
    const double end =
        chosen.empty() ? first->travel + step / 2 : chosen.back().travel + 1.5 * step;
    // After a leap, all frames at the next place are in the running.
    const auto last = first_from(std::max(end, std::nextafter(first->travel, first->travel + 1)));
    chosen.push_back(*std::ranges::max_element(first, last, {}, &FrameScore::sharpness));
    first = first_from(chosen.back().travel + step / 2);
  }
  return chosen;
}

}  // namespace

double sharpness_of(const Photo& frame) {
  // Finer detail than a 1280th of the frame is mostly noise.
  const int gap = divide_up(std::max(frame.width, frame.height), 1280);
  const std::ptrdiff_t across = 3 * gap, down = across * frame.width;
  const std::array<std::ptrdiff_t, 4> directions{across, down, down + across, down - across};
  std::array<std::int64_t, 4> sums{};
  std::int64_t count = 0;
  for (int y = gap; y + gap < frame.height; y += 3 * gap) {
    const std::uint8_t* row = &frame.pixels[std::size_t{3} * y * frame.width + 1];
    for (int x = gap; x + gap < frame.width; x += 3 * gap, ++count) {
      const std::uint8_t* green = row + 3 * x;
      for (std::size_t k = 0; k < directions.size(); ++k) {
        const int curvature = green[-directions[k]] - 2 * green[0] + green[directions[k]];
        sums[k] += curvature * curvature;
      }
    }
  }
  // The diagonals' steps are longer.
  const std::int64_t least = std::min({2 * sums[0], 2 * sums[1], sums[2], sums[3]});
  return static_cast<double>(least) / static_cast<double>(std::max<std::int64_t>(2 * count, 1));
}

double Odometer::add(const Photo& frame) {
  Photo detail = detail_of(thumbnail_of(frame));
  if (detail.width == anchor_.width && detail.height == anchor_.height) {
    const double move = move_between(anchor_, detail);
    if (move < kLeastMove) return travel_;
    travel_ += move / std::max(detail.width, detail.height);
  }
  anchor_ = std::move(detail);
  return travel_;
}

FrameChoice spread_frames(std::span<const FrameScore> frames, double step, std::size_t most) {
  for (;; step *= 1.05) {
    FrameChoice choice{spread_by(frames, step), step};
    if (choice.frames.size() <= most) return choice;
  }
}

FrameChoice choose_frames(std::span<const FrameScore> frames, std::size_t most) {
  if (frames.empty()) return {};
  constexpr double kLeastStep = 1.0 * kLeastMove / kThumbnailSide;
  const double step = std::clamp(frames.back().travel / kFewest, kLeastStep, kUsualFrameStep);
  FrameChoice spread = spread_frames(frames, step, most);
  const std::vector<FrameScore>& all = spread.frames;
  if (all.size() < 3) return spread;
  FrameChoice choice{{}, spread.step};
  for (std::size_t i = 0; i < all.size(); ++i) {
    const double before = all[i == 0 ? 1 : i - 1].sharpness;
    const double after = all[i + 1 == all.size() ? i - 1 : i + 1].sharpness;
    if (4 * all[i].sharpness >= std::min(before, after)) choice.frames.push_back(all[i]);
  }
  return choice;
}

}  // namespace tiepoint
