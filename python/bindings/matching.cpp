#include <fmt/format.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>

#include "bindings.h"
#include "tiepoint/error.h"
#include "tiepoint/match.h"

namespace tiepoint::python {
namespace {

Metric to_metric(std::string_view name) {
  if (name == "l2") return Metric::kL2;
  if (name == "hamming") return Metric::kHamming;
  if (name == "cosine") return Metric::kCosine;
  throw InputError(fmt::format("metric: expected 'l2', 'hamming' or 'cosine', got '{}'", name));
}

DescriptorView to_descriptors(Argument& argument, bool has_metric) {
  using Element = DescriptorView::Element;
  if (argument.array.ndim() != 2) argument.refuse("shape (N, D)");
  const Dtype dtype = argument.array.dtype();
  Element element = Element::kUint8;
  if (argument.is_float()) {
    element = dtype == kFloat16 ? Element::kFloat16 : Element::kFloat32;
  } else if (dtype != nb::dtype<std::uint8_t>()) {
    argument.refuse("uint8 or floats");
  } else if (!has_metric) {
    argument.refuse("Features, or metric='l2' or 'hamming' to say what bare bytes mean");
  }
  argument.pack(element == Element::kFloat32 ? nb::dtype<float>() : dtype);
  return {argument.array.data(), argument.array.shape(0), argument.array.shape(1), element};
}

std::pair<nb::object, nb::object> match_pair(nb::handle first, nb::handle second,
                                             std::optional<std::string_view> metric,
                                             std::optional<float> ratio, bool mutual) {
  const SetOptions kind{.metric = to_metric(metric.value_or("l2"))};
  Call call;
  Argument a = call.take("first", first), b = call.take("second", second);
  const DescriptorView a_view = to_descriptors(a, metric.has_value());
  const DescriptorView b_view = to_descriptors(b, metric.has_value());
  if (a_view.length != b_view.length || a.is_float() != b.is_float()) {
    b.refuse(fmt::format("{} of shape (N, {}), as first has", a.is_float() ? "floats" : "uint8",
                         a_view.length));
  }
  Matches found = without_gil([&] {
    const Stream& stream = call.stream();
    Matches matches =
        match(DescriptorSet(a_view, kind, stream), DescriptorSet(b_view, kind, stream),
              {.ratio = ratio, .mutual = mutual}, stream);
    matches.trim();
    return matches;
  });
  const std::size_t count = found.indices.size();
  // Signed, because PyTorch cannot index with unsigned integers.
  return {call.give<std::int32_t>(std::move(found.indices), {count, 2}),
          call.give<float>(std::move(found.distances), {count})};
}

}  // namespace

void bind_matching(nb::module_& module) {
  using namespace nb::literals;
  module.def("match", match_pair, "first"_a.none(), "second"_a.none(), "metric"_a.none(),
             "ratio"_a.none(), "mutual"_a);
}

}  // namespace tiepoint::python
