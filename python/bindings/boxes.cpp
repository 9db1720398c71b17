#include "tiepoint/boxes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <array>

#include "bindings.h"
#include "tiepoint/error.h"

namespace tiepoint::python {
namespace {

/// In the order of BoxFormat.
constexpr std::array<std::string_view, 9> kFormatNames{
    "xyxy", "xywh", "cxcywh", "cxcywhr", "opencv", "detectron2", "open3d", "3d", "bev"};

BoxFormat to_format(std::string_view name) {
  for (std::size_t i = 0; i < kFormatNames.size(); ++i) {
    if (kFormatNames[i] == name) return static_cast<BoxFormat>(i);
  }
  throw InputError(
      fmt::format("format: expected one of {}, got '{}'", fmt::join(kFormatNames, ", "), name));
}

/// Packs it as floats if they hold all its values, and else as doubles.
Reals to_reals(Argument& argument) {
  using Code = nb::dlpack::dtype_code;
  const Dtype dtype = argument.array.dtype();
  const auto code = static_cast<Code>(dtype.code);
  if (argument.is_float() && dtype.bits <= 32) {
    argument.pack(nb::dtype<float>());
    return argument.values<float>();
  }
  if (!argument.is_float() && code != Code::Int && code != Code::UInt) {
    argument.refuse("real numbers");
  }
  argument.pack(nb::dtype<double>());
  return argument.values<double>();
}

Argument take_boxes(Call& call, const char* name, nb::handle object, BoxFormat format,
                    bool takes_images) {
  Argument boxes = call.take(name, object);
  const std::size_t axes = boxes.array.ndim(), width = values_per_box(format);
  const bool is_empty_list = axes == 1 && boxes.array.size() == 0;
  const bool has_rows = axes == 2 || (axes == 3 && takes_images);
  if (!is_empty_list && (!has_rows || boxes.array.shape(axes - 1) != width)) {
    boxes.refuse(fmt::format("shape (N, {}){} for format='{}'", width,
                             takes_images ? fmt::format(" or (images, N, {})", width) : "",
                             kFormatNames[static_cast<std::size_t>(format)]));
  }
  return boxes;
}

nb::object find_ious(nb::handle first, nb::handle second, std::string_view format_name,
                     bool aligned) {
  const BoxFormat format = to_format(format_name);
  Call call;
  Argument rows = take_boxes(call, "first", first, format, false);
  Argument columns = take_boxes(call, "second", second, format, false);
  const Reals a = to_reals(rows), b = to_reals(columns);
  Buffer<float> ious = without_gil(
      [&] { return (aligned ? aligned_box_iou : box_iou)(a, b, format, call.stream()); });
  return aligned ? call.give<float>(std::move(ious), {rows.array.shape(0)})
                 : call.give<float>(std::move(ious), {rows.array.shape(0), columns.array.shape(0)});
}

/// Holds the arrays that `detections` points into.
struct DetectionArguments {
  DetectionArguments(Call& call, nb::handle boxes_object, nb::handle scores_object,
                     nb::handle labels_object, BoxFormat format)
      : boxes(take_boxes(call, "boxes", boxes_object, format, true)),
        scores(call.take("scores", scores_object)),
        has_images(boxes.array.ndim() == 3),
        images(has_images ? boxes.array.shape(0) : 1),
        each(boxes.array.shape(has_images ? 1 : 0)) {
    expect_one_for_each_box(scores);
    detections = {to_reals(boxes), to_reals(scores), format};
    if (labels_object.is_none() || each == 0) return;  // An empty list is not of integers.
    labels = has_images ? call.take<std::int64_t>("labels", labels_object, {kAny, kAny})
                        : call.take<std::int64_t>("labels", labels_object, {kAny});
    expect_one_for_each_box(labels);
    detections.labels = labels.values<std::int64_t>();
  }

  void expect_one_for_each_box(const Argument& argument) const {
    const std::int64_t* shape = boxes.array.shape_ptr();
    if (has_images) {
      argument.expect_shape({shape[0], shape[1]});
    } else {
      argument.expect_shape({shape[0]});
    }
  }

  Argument boxes, scores, labels;
  bool has_images;
  std::size_t images, each;
  Detections detections;
};

NmsOptions to_options(float iou_threshold, std::optional<double> score_threshold,
                      std::optional<std::size_t> max_output) {
  const NmsOptions defaults;
  return {iou_threshold, score_threshold.value_or(defaults.score_threshold),
          max_output.value_or(defaults.max_output)};
}

/// The indices; for several images, their padded rows and a list of counts.
nb::object suppress(nb::handle boxes, nb::handle scores, nb::handle labels, std::string_view format,
                    float iou_threshold, std::optional<double> score_threshold,
                    std::optional<std::size_t> max_output) {
  Call call;
  const DetectionArguments given(call, boxes, scores, labels, to_format(format));
  const NmsOptions options = to_options(iou_threshold, score_threshold, max_output);
  KeptPerImage kept = without_gil(
      [&] { return nms_per_image(given.detections, given.images, options, call.stream()); });
  if (!given.has_images) {
    return call.give<std::int64_t>(std::move(kept.indices),
                                   {static_cast<std::size_t>(kept.counts[0])});
  }
  return nb::make_tuple(
      call.give<std::int64_t>(std::move(kept.indices), {given.images, kept.capacity}), kept.counts);
}

/// The results are the framework's own arrays, which it knows how to keep for a CUDA graph.
nb::object suppress_fixed(nb::handle boxes, nb::handle scores, nb::handle labels,
                          std::string_view format, float iou_threshold,
                          std::optional<double> score_threshold,
                          std::optional<std::size_t> max_output) {
  Call call;
  const DetectionArguments given(call, boxes, scores, labels, to_format(format));
  const auto make = [&](const nb::tuple& shape) {
    return call.take("result",
                     given.boxes.framework.attr("empty")(given.boxes.source, shape, "int64"));
  };
  const auto writable = [](const Argument& result) {
    const std::span values = result.values<std::int64_t>();
    return std::span(const_cast<std::int64_t*>(values.data()), values.size());
  };
  const std::size_t share = max_output.value_or(given.each);
  const Argument indices =
      make(given.has_images ? nb::make_tuple(given.images, share) : nb::make_tuple(share));
  const Argument counts = make(given.has_images ? nb::make_tuple(given.images) : nb::make_tuple());
  const Argument bad_row = make(nb::make_tuple());
  without_gil([&] {
    nms_fixed(given.detections, to_options(iou_threshold, score_threshold, max_output),
              {writable(indices), writable(counts), writable(bad_row).data()}, call.stream());
  });
  return nb::make_tuple(indices.source, counts.source, bad_row.source);
}

}  // namespace

void bind_boxes(nb::module_& module) {
  using namespace nb::literals;
  module.def("box_iou", find_ious, "first"_a.none(), "second"_a.none(), "format"_a, "aligned"_a);
  for (const auto& [name, function] :
       {std::pair("nms", &suppress), {"nms_fixed", &suppress_fixed}}) {
    module.def(name, function, "boxes"_a.none(), "scores"_a.none(), "labels"_a.none(), "format"_a,
               "iou_threshold"_a, "score_threshold"_a.none(), "max_output"_a.none());
  }
}

}  // namespace tiepoint::python
