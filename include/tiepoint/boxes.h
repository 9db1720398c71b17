// Intersection over union (IoU) and non-maximum suppression (NMS) of upright, rotated and 3D boxes.
// The CPU and the GPU give the same bits.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <ranges>
#include <span>
#include <vector>

#include "tiepoint/buffer.h"

namespace tiepoint {

/// What the values of one box mean.
enum class BoxFormat : std::uint8_t {
  kXyxy,        ///< Lowest x and y, highest x and y.
  kXywh,        ///< Lowest x and y, width, height.
  kCxcywh,      ///< Centre, width, height.
  kCxcywhr,     ///< Centre, width, height, and radians from +x toward +y.
  kOpencv,      ///< Centre, width, height, and degrees from +x toward +y.
  kDetectron2,  ///< Centre, width, height, and degrees from +x toward -y.
  kOpen3d,      ///< As kXyxy, then turned about its centre by radians from +x toward -y.
  k3d,          ///< Centre x, y and z, sizes dx, dy and dz, and radians from +x toward +y.
  kBev,         ///< The values of k3d in bird's-eye view: z and dz do not count.
};

constexpr std::size_t values_per_box(BoxFormat format) {
  return format <= BoxFormat::kCxcywh ? 4 : format <= BoxFormat::kOpen3d ? 5 : 7;
}

/// Somebody else's floats or doubles, in the memory of the stream that they are passed with.
/// Doubles are read as such, so boxes in map coordinates keep their places.
struct Reals {
  Reals() = default;
  template <std::ranges::contiguous_range Range, class T = std::ranges::range_value_t<Range>>
    requires std::same_as<T, float> || std::same_as<T, double>
  Reals(const Range& values)  // NOLINT(*-explicit-*): like std::span.
      : data(std::ranges::data(values)),
        size(std::ranges::size(values)),
        is_double(std::same_as<T, double>) {}

  const void* data = nullptr;
  std::size_t size = 0;
  bool is_double = false;
};

/// The IoU of each box of `first` with each of `second`, a row for each of `first`. It is symmetric
/// and in [0, 1], and 0 for a box without area. NaN, a value beyond ±1e30 or a negative size is an
/// InputError that names the row. Synchronises the stream once, for that check.
TIEPOINT_API Buffer<float> box_iou(Reals first, Reals second, BoxFormat format,
                                   const Stream& stream = {});

/// The same for box i of `first` with box i of `second`.
TIEPOINT_API Buffer<float> aligned_box_iou(Reals first, Reals second, BoxFormat format,
                                           const Stream& stream = {});

/// Up to 2^28 boxes. Several images follow each other, and have the same number each.
struct Detections {
  Reals boxes;
  Reals scores;  ///< One for each box; finite.
  BoxFormat format = BoxFormat::kXyxy;
  /// None, or one for each box. Boxes with different labels leave each other alone.
  std::span<const std::int64_t> labels = {};
};

struct NmsOptions {
  /// In [0, 1]. A box is dropped if box_iou() with a kept one is above this.
  float iou_threshold = 0.5F;

  /// Only boxes that score above this take part. It is rounded to the scores' type.
  double score_threshold = -std::numeric_limits<double>::infinity();

  /// The most boxes to keep in each image.
  std::size_t max_output = std::numeric_limits<std::size_t>::max();
};

/// Greedy NMS: visits the boxes by falling score, ties by rising index, and keeps each that no kept
/// box suppresses. Returns their indices in that order. A box that box_iou() refuses, or a score
/// that is not finite, is an InputError that names the row. Synchronises the stream once.
TIEPOINT_API Buffer<std::int64_t> nms(const Detections& detections, const NmsOptions& options,
                                      const Stream& stream = {});

struct KeptPerImage {
  Buffer<std::int64_t> indices;      ///< `capacity` for each image, counted within it, then -1s.
  std::size_t capacity = 0;          ///< The lesser of max_output and the boxes of an image.
  std::vector<std::int64_t> counts;  ///< On the host: how many each image keeps.
};

/// nms() of each of several images.
TIEPOINT_API KeptPerImage nms_per_image(const Detections& detections, std::size_t images,
                                        const NmsOptions& options, const Stream& stream = {});

/// Where nms_fixed() writes, in the stream's memory.
struct NmsOutput {
  std::span<std::int64_t> indices;  ///< An equal share for each image: its kept boxes, then -1s.
  std::span<std::int64_t> counts;   ///< One for each image.
  /// Gets -1, or the first row that nms() would refuse, counted through all images. Such rows are
  /// left out.
  std::int64_t* bad_row = nullptr;
};

/// nms_per_image() without a synchronisation, so that a CUDA graph can capture it. An image keeps
/// no more than its share of `output.indices` holds.
TIEPOINT_API void nms_fixed(const Detections& detections, const NmsOptions& options,
                            const NmsOutput& output, const Stream& stream = {});

}  // namespace tiepoint
