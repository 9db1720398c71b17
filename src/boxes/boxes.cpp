#include "tiepoint/boxes.h"

#include <string>

#include "boxes/checks.h"
#include "boxes/iou_kernels.h"
#include "boxes/suppression.h"
#include "compute/algorithms.h"
#include "compute/for_each.h"
#include "core/fail.h"

namespace tiepoint {
namespace {

using namespace boxes;

enum class Pairing { kAll, kAligned };

template <class Shape>
Buffer<float> ious_of(const Reals& first, const Reals& second, BoxFormat format, Pairing pairing,
                      const Stream& stream) {
  const std::size_t rows = count_boxes("first", first, format);
  const std::size_t columns = count_boxes("second", second, format);
  if (pairing == Pairing::kAligned && rows != columns) {
    fail("second: expected {} boxes, as first has, got {}", rows, columns);
  }
  Buffer<Shape> shapes(rows + columns, stream);
  Buffer<Bounds> bounds(rows + columns, stream);
  Buffer<std::int64_t> bad_row(1, stream);
  fill_bytes(bad_row, 0xff, stream);
  for_each(shapes.size(),
           ReadBothSets<Shape>{first, second, format, rows, shapes.data(), bounds.data(),
                               bad_row.data()},
           stream);
  if (const std::int64_t bad = fetch(bad_row.data(), stream); bad >= 0) {
    const bool in_first = std::cmp_less(bad, rows);
    const std::size_t row = in_first ? bad : bad - rows;
    check_box(in_first ? "first" : "second", fmt::format("row {}", row), in_first ? first : second,
              format, row, stream);
    fail("the boxes changed during the call");
  }

  const ShapePairs<Shape> pairs{shapes.data(), bounds.data(), static_cast<std::uint32_t>(rows),
                                static_cast<std::uint32_t>(columns)};
  Buffer<float> ious(pairing == Pairing::kAligned ? rows : rows * columns, stream);
  if (pairing == Pairing::kAligned) {
    for_each(rows, AlignedIou<Shape>{pairs, ious.data()}, stream);
  } else {
    for_each(divide_up(ious.size(), AllPairsIou<Shape>::kRun),
             AllPairsIou<Shape>{pairs, ious.data()}, stream);
  }
  return ious;
}

/// Returns the number of boxes in each image.
std::size_t check_request(const Detections& detections, std::size_t images,
                          const NmsOptions& options) {
  const std::size_t count = count_boxes("boxes", detections.boxes, detections.format);
  if (detections.scores.size != count) {
    fail("scores: expected {}, one for each box, got {}", count, detections.scores.size);
  }
  if (!detections.labels.empty() && detections.labels.size() != count) {
    fail("labels: expected {}, one for each box, got {}", count, detections.labels.size());
  }
  const std::size_t each = images == 0 ? 0 : count / images;
  if (each * images != count) {
    fail("boxes: expected the same number in each of {} images, got {} in all", images, count);
  }
  if (std::isnan(options.iou_threshold) || options.iou_threshold < 0 || options.iou_threshold > 1) {
    fail("iou_threshold: expected a number from 0 to 1, got {}", options.iou_threshold);
  }
  if (std::isnan(options.score_threshold)) fail("score_threshold: expected a number, got NaN");
  return each;
}

}  // namespace

Buffer<float> box_iou(Reals first, Reals second, BoxFormat format, const Stream& stream) {
  return with_shape(format, [&]<class Shape>(const Shape&) {
    return ious_of<Shape>(first, second, format, Pairing::kAll, stream);
  });
}

Buffer<float> aligned_box_iou(Reals first, Reals second, BoxFormat format, const Stream& stream) {
  return with_shape(format, [&]<class Shape>(const Shape&) {
    return ious_of<Shape>(first, second, format, Pairing::kAligned, stream);
  });
}

Buffer<std::int64_t> nms(const Detections& detections, const NmsOptions& options,
                         const Stream& stream) {
  KeptPerImage kept = nms_per_image(detections, 1, options, stream);
  kept.indices.truncate(kept.counts[0]);
  return std::move(kept.indices);
}

KeptPerImage nms_per_image(const Detections& detections, std::size_t images,
                           const NmsOptions& options, const Stream& stream) {
  const std::size_t each = check_request(detections, images, options);
  const std::size_t capacity = min(each, options.max_output);
  // The counts and the bad row follow the indices: one allocation, and one copy to the host.
  Buffer<std::int64_t> all(images * capacity + images + 1, stream);
  const std::span summary = all.span().last(images + 1);
  all.truncate(images * capacity);
  suppress(detections, options, {all, summary.first(images), &summary.back()},
           plan_for(images, each, stream), stream);

  std::vector<std::int64_t> counts = to_host(summary, stream);
  if (const std::int64_t bad = counts.back(); bad >= 0) {
    const std::string place = images == 1
                                  ? fmt::format("row {}", bad)
                                  : fmt::format("row {} of image {}", bad % each, bad / each);
    check_box("boxes", place, detections.boxes, detections.format, bad, stream);
    fail("scores: {} is NaN or infinite", place);
  }
  counts.pop_back();
  return {std::move(all), capacity, std::move(counts)};
}

void nms_fixed(const Detections& detections, const NmsOptions& options, const NmsOutput& output,
               const Stream& stream) {
  const std::size_t images = output.counts.size();
  const std::size_t each = check_request(detections, images, options);
  if (images > 0 && output.indices.size() % images != 0) {
    fail("output.indices: expected an equal share for each of {} images, got {} in all", images,
         output.indices.size());
  }
  if (output.bad_row == nullptr) fail("output.bad_row: expected a place for the status, got null");
  suppress(detections, options, output, plan_for(images, each, stream), stream);
}

}  // namespace tiepoint
