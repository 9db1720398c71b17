#include "exports/warp.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "core/fail.h"
#include "io/model_check.h"
#include "tiepoint/detail/cpu_launch.h"
#include "tiepoint/detail/lanes.h"
#include "tiepoint/lens.h"
#include "tiepoint/undistort.h"

namespace tiepoint {
namespace {

/// The lens is evaluated at the corners of cells of this many pixels a side, and is taken as
/// bilinear within. For a wide lens of 500 pixels' focal length, that is off by 0.02 pixels.
constexpr int kCell = 8;

using Floats = Lanes<float, kCell>;
using Ints = Lanes<std::int32_t, kCell>;
using Words = Lanes<std::uint32_t, kCell>;

/// Where in a photo the pixels of a pinhole camera lie.
class PixelMap {
 public:
  PixelMap(const Camera& from, const Camera& to, const Rotation& to_from_from)
      : from_(from), to_(to), turn_(to_from_from.inverse().matrix()), fold2_(square(find_fold())) {}

  /// Both as indices, so that a pixel's centre is whole. Not a number past the lens's fold.
  Vec2f operator()(int x, int y) const {
    const auto& p = to_.parameters;
    const Vec3d ray{(x + 0.5 - p[2]) / p[0], (y + 0.5 - p[3]) / p[1], 1};
    constexpr float kNowhere = std::numeric_limits<float>::quiet_NaN();
    if (square(ray[0]) + square(ray[1]) > fold2_) return {kNowhere, kNowhere};
    return (project(from_, turn_ * ray) - Vec2d{0.5, 0.5}).cast<float>();
  }

 private:
  /// The tangent of the angle from which the distortion leads back into the photo.
  [[nodiscard]] double find_fold() const {
    constexpr int kSteps = 1000;
    const Vec2d centre = project(from_, {0, 0, 1});
    double reach = 0;
    for (int step = 1; step < kSteps; ++step) {
      const double tangent = tan(std::numbers::pi / 2 * step / kSteps);
      const double further = project(from_, {tangent, 0, 1})[0] - centre[0];
      if (further < reach) return tangent;
      reach = further;
    }
    return std::numeric_limits<double>::infinity();
  }

  const Camera& from_;
  const Camera& to_;
  Mat3d turn_;
  double fold2_;
};

/// Fills one row of cells. Cell by cell, its reads stay close together however the photo is turned.
struct WarpBand {
  static constexpr int kLanes = 1;
  static constexpr std::size_t kGrain = 4;

  const PixelMap* map;
  const std::uint8_t* source;
  int source_width, source_height;
  std::uint8_t* target;
  int width, height;

  void operator()(std::size_t band) const {
    const int top = static_cast<int>(band) * kCell;
    const Floats across = Floats::generate([](int i) { return static_cast<float>(i) / kCell; });
    Vec2f upper = (*map)(0, top);
    Vec2f lower = (*map)(0, top + kCell);
    for (int left = 0; left < width; left += kCell) {
      const Vec2f next_upper = (*map)(left + kCell, top);
      const Vec2f next_lower = (*map)(left + kCell, top + kCell);
      const Vec2<Floats> first =
          upper.cast<Floats>() + (next_upper - upper).cast<Floats>() * across;
      const Vec2<Floats> last = lower.cast<Floats>() + (next_lower - lower).cast<Floats>() * across;
      for (int row = 0; row < min(kCell, height - top); ++row) {
        const Vec2<Floats> at = first + (last - first) * Floats(static_cast<float>(row) / kCell);
        store(sample(at[0], at[1]), target + 3 * (std::size_t{1} * (top + row) * width + left),
              width - left);
      }
      upper = next_upper;
      lower = next_lower;
    }
  }

  /// Mixes each of four bytes; `share` is of the second, in 256ths.
  TIEPOINT_INLINE static Words mix(const Words& a, const Words& b, const Words& share) {
    using Halves = Lanes<std::uint16_t, 2 * kCell>::Register;
    const auto of_b = (Halves)(share.values | share.values << 16U);
    const Halves of_a = 256 - of_b;
    const Halves even = ((Halves)a.values & 255) * of_a + ((Halves)b.values & 255) * of_b + 128;
    const Halves odd = ((Halves)a.values >> 8) * of_a + ((Halves)b.values >> 8) * of_b + 128;
    Words mixed;
    mixed.values = (Words::Register)(even >> 8 | (odd & 0xff00));
    return mixed;
  }

  /// Bilinear, with red, green and blue in the low bytes. The outer pixels reach to the photo's
  /// edge, with room for rounding, and beyond that is black.
  [[nodiscard]] TIEPOINT_INLINE Words sample(const Floats& x, const Floats& y) const {
    constexpr float kMargin = 0.6F;
    const Floats last_x = source_width - 1, last_y = source_height - 1;
    const auto is_inside =
        (x > -kMargin) & (x < last_x + kMargin) & (y > -kMargin) & (y < last_y + kMargin);
    const Floats held_x = select(is_inside, min(max(x, Floats(0)), last_x), Floats(0));
    const Floats held_y = select(is_inside, min(max(y, Floats(0)), last_y), Floats(0));
    const Ints column = min(Ints(held_x), Ints(source_width - 2));
    const Ints row = min(Ints(held_y), Ints(source_height - 2));
    const Words rightwards(Ints((held_x - Floats(column)) * 256 + 0.5F));
    const Words downwards(Ints((held_y - Floats(row)) * 256 + 0.5F));
    const int stride = 3 * source_width;
    std::int32_t offsets[kCell];
    (row * stride + column * 3).store(offsets);
    const auto fetch = [&](const std::uint8_t* first) {
      Words words;
      TIEPOINT_UNROLL
      for (int i = 0; i < kCell; ++i) {
        std::uint32_t word = 0;
        std::memcpy(&word, first + offsets[i], sizeof(word));
        words.values[i] = word;
      }
      return words;
    };
    // The right pixel is read from one byte before it, so that no read passes the photo's end.
    Words right = mix(fetch(source + 2), fetch(source + stride + 2), downwards);
    right.values >>= 8U;
    return mix(mix(fetch(source), fetch(source + stride), downwards), right, rightwards) &
           Words(is_inside);
  }

  TIEPOINT_INLINE static void store(const Words& colors, std::uint8_t* to, int room) {
    std::uint32_t each[kCell];
    colors.store(each);
    if (room > kCell) {
      // The next pixel, which is written later, covers each spare byte.
      TIEPOINT_UNROLL
      for (int i = 0; i < kCell; ++i) std::memcpy(to + 3 * i, &each[i], 4);
    } else {
      for (int i = 0; i < room; ++i) std::memcpy(to + 3 * i, &each[i], 3);
    }
  }
};

Photo blank_photo(int width, int height) {
  return {width, height, 3, std::vector<std::uint8_t>(std::size_t{3} * width * height)};
}

}  // namespace

Photo warp_photo(const Photo& photo, const Camera& from, const Camera& to,
                 const Rotation& to_from_from) {
  if (photo.width != from.width || photo.height != from.height) {
    fail("the photo has {} x {} pixels, but its camera {} x {}", photo.width, photo.height,
         from.width, from.height);
  }
  if (min(photo.width, photo.height) < 2) fail("the photo is less than 2 pixels wide or high");
  // Samples that lie too far apart would alias, so a smaller image is the mean of a finer one.
  constexpr double kLeastDensity = 0.75;
  const double wanted = std::ceil(kLeastDensity * from.focal_length() / to.focal_length());
  const double most = sqrt(4.0 * photo.width * photo.height / to.width / to.height);
  const int finer = max(1, static_cast<int>(min(wanted, most)));
  Camera fine{CameraModel::kPinhole, to.width * finer, to.height * finer};
  for (int i = 0; i < 4; ++i) fine.parameters[i] = to.parameters[i] * finer;

  const PixelMap map(from, fine, to_from_from);
  Photo result = blank_photo(fine.width, fine.height);
  detail::launch_cpu(divide_up(result.height, kCell),
                     WarpBand{&map, photo.pixels.data(), photo.width, photo.height,
                              result.pixels.data(), result.width, result.height});
  if (finer > 1) return shrink_photo(result, finer);
  return result;
}

Photo in_three_channels(const Photo& grey) {
  Photo color{grey.width, grey.height, 3, std::vector<std::uint8_t>(3 * grey.pixels.size())};
  std::uint8_t* to = color.pixels.data();
  for (const std::uint8_t pixel : grey.pixels) to = std::fill_n(to, 3, pixel);
  return color;
}

Photo shrink_photo(const Photo& photo, int factor) {
  Photo result = blank_photo(photo.width / factor, photo.height / factor);
  const std::size_t stride = std::size_t{3} * photo.width;
  const float per_pixel = 1 / square(static_cast<float>(factor));
  parallel_ranges(result.height, 16, [&](std::size_t begin, std::size_t end) {
    std::vector<float> sums(stride);
    for (std::size_t y = begin; y < end; ++y) {
      const std::uint8_t* row = &photo.pixels[y * factor * stride];
      std::copy_n(row, stride, sums.begin());
      for (int below = 1; below < factor; ++below) {
        for (std::size_t i = 0; i < stride; ++i) sums[i] += row[below * stride + i];
      }
      std::uint8_t* to = result.pixels.data() + 3 * y * result.width;
      const float* column = sums.data();
      for (int x = result.width; x > 0; --x) {
        Vec3f sum{};
        for (int i = 0; i < factor; ++i, column += 3) sum += {column[0], column[1], column[2]};
        for (const float each : sum.entries) {
          // NOLINTNEXTLINE(bugprone-incorrect-roundings): none is negative.
          *to++ = static_cast<std::uint8_t>(each * per_pixel + 0.5F);
        }
      }
    }
  });
  return result;
}

Photo undistort_photo(const Photo& photo, const Camera& from, const Camera& to) {
  for (const Camera* camera : {&from, &to}) {
    check_camera(*camera, "cannot undistort");
    if (camera->focal_length() <= 0) fail("cannot undistort: a focal length is not positive");
  }
  if (to.model != CameraModel::kPinhole || std::int64_t{to.width} * to.height > kMaxPhotoPixels) {
    fail("cannot undistort to a {} camera of {} x {} pixels: expected PINHOLE, of at most {}",
         name_of(to.model), to.width, to.height, kMaxPhotoPixels);
  }
  const std::int64_t count = std::int64_t{photo.width} * photo.height;
  if ((photo.channels != 1 && photo.channels != 3) || count > kMaxPhotoPixels ||
      std::ssize(photo.pixels) != count * photo.channels) {
    fail(
        "cannot undistort a photo of {} x {} x {} in {} bytes: expected 1 or 3 channels, and at "
        "most {} pixels",
        photo.width, photo.height, photo.channels, photo.pixels.size(), kMaxPhotoPixels);
  }
  if (photo.channels == 3) return warp_photo(photo, from, to, {});
  const Photo color = warp_photo(in_three_channels(photo), from, to, {});
  Photo grey{color.width, color.height, 1, std::vector<std::uint8_t>(color.pixels.size() / 3)};
  for (std::size_t i = 0; i < grey.pixels.size(); ++i) grey.pixels[i] = color.pixels[3 * i];
  return grey;
}

}  // namespace tiepoint
