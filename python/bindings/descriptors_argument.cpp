#include "descriptors_argument.h"

#include <fmt/format.h>

#include "tiepoint/error.h"

namespace tiepoint::python {
namespace {

Metric to_metric(std::string_view name) {
  if (name == "l2") return Metric::kL2;
  if (name == "hamming") return Metric::kHamming;
  if (name == "cosine") return Metric::kCosine;
  throw InputError(fmt::format("metric: expected 'l2', 'hamming' or 'cosine', got '{}'", name));
}

}  // namespace

SetOptions to_set_options(const KindTuple& kind) {
  const auto& [metric, four_bit, hashed] = kind;
  return {to_metric(metric.value_or("l2")), four_bit, hashed};
}

MatchOptions to_match_options(const FilterTuple& filters) {
  const auto& [ratio, mutual, one_to_one, max_distance, approximate] = filters;
  return {ratio, mutual, one_to_one, max_distance.value_or(MatchOptions{}.max_distance),
          approximate};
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

}  // namespace tiepoint::python
