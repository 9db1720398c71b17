#include <fmt/format.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <vector>

#include "bindings.h"
#include "descriptors_argument.h"
#include "tiepoint/error.h"
#include "tiepoint/guided_match.h"

namespace tiepoint::python {
namespace {

struct PreparedSet {
  /// An empty array, which tells later calls the framework and the device, and keeps the stream.
  nb::object anchor;
  Stream stream;
  DescriptorSet set;
};

PreparedSet prepare(nb::handle descriptors, const KindTuple& kind) {
  Call call;
  Argument argument = call.take("descriptors", descriptors);
  const DescriptorView view = to_descriptors(argument, std::get<0>(kind).has_value());
  const SetOptions options = to_set_options(kind);
  return {call.give<std::uint8_t>(Buffer<std::uint8_t>(), {0}), call.stream(),
          without_gil([&] { return DescriptorSet(view, options, call.stream()); })};
}

/// The first and second of each pair in turn: arrays, or sets that were prepared on any stream.
class Pairs {
 public:
  Pairs(Call& call, const nb::list& items, const KindTuple& kind) : options_(to_set_options(kind)) {
    for (const nb::handle item : items) {
      const char* name = operands_.size() % 2 == 0 ? "first" : "second";
      Operand& operand = operands_.emplace_back();
      if (nb::isinstance<PreparedSet>(item)) {
        operand.prepared = nb::inst_ptr<PreparedSet>(item);
        if (operands_.size() == 1) call.take(name, operand.prepared->anchor);
        note(operand.prepared->stream, call.stream());
      } else {
        operand.array = call.take(name, item);
        operand.view = to_descriptors(operand.array, std::get<0>(kind).has_value());
        if (operands_.size() % 2 == 0) check_alike(operands_[operands_.size() - 2], operand);
      }
    }
  }

  /// Returns `work(pairs)`. Needs no GIL.
  template <class Work>
  auto run(const Stream& stream, const Work& work) const {
    const auto set_of = [&](const Operand& operand) {
      if (operand.prepared != nullptr) return operand.prepared->set;
      try {
        return DescriptorSet(operand.view, options_, stream);
      } catch (const InputError& error) {
        throw InputError(fmt::format("{}: {}", operand.array.name, error.what()));
      }
    };
    std::vector<SetPair> pairs;
    for (std::size_t i = 0; i + 1 < operands_.size(); i += 2) {
      pairs.push_back({set_of(operands_[i]), set_of(operands_[i + 1])});
    }
    for (const Stream& other : other_streams_) stream.wait_for(other);
    auto result = work(pairs);
    for (const Stream& other : other_streams_) other.wait_for(stream);  // They free the sets.
    return result;
  }

 private:
  struct Operand {
    const PreparedSet* prepared = nullptr;
    Argument array;
    DescriptorView view;
  };

  static void check_alike(const Operand& first, const Operand& second) {
    if (first.prepared != nullptr) return;
    const bool is_float = first.array.is_float();
    if (first.view.length != second.view.length || is_float != second.array.is_float()) {
      second.array.refuse(fmt::format("{} of shape (N, {}), as first has",
                                      is_float ? "floats" : "uint8", first.view.length));
    }
  }

  void note(const Stream& stream, const Stream& current) {
    if (stream.handle() != current.handle() &&
        !std::ranges::contains(other_streams_, stream.handle(), &Stream::handle)) {
      other_streams_.push_back(stream);
    }
  }

  SetOptions options_;
  std::vector<Operand> operands_;
  std::vector<Stream> other_streams_;
};

/// From a tiepoint.Guide. `arrays` keeps its points alive.
Guide to_guide(Call& call, nb::handle guide, std::vector<Argument>& arrays) {
  float max_error = 0;
  if (!nb::try_cast(nb::getattr(guide, "max_error", nb::none()), max_error)) {
    throw nb::type_error("guide: expected a tiepoint.Guide whose max_error is a number");
  }
  const std::string kind = nb::str(guide.attr("kind")).c_str();
  if (kind != "epipolar" && kind != "homography") {
    throw InputError(fmt::format("kind: expected 'epipolar' or 'homography', got '{}'", kind));
  }
  const auto points = [&](const char* name) {
    return arrays.emplace_back(call.take<float>(name, guide.attr(name), {kAny, 2})).values<Vec2f>();
  };
  Call own;  // The matrix may be on any device.
  const Argument matrix =
      own.take<double>("second_from_first", guide.attr("second_from_first"), {3, 3});
  return {kind == "epipolar" ? Guide::Kind::kEpipolar : Guide::Kind::kHomography,
          to_host(matrix.values<Mat3d>(), own.stream())[0], points("first_points"),
          points("second_points"), max_error};
}

// Indices go out signed, because PyTorch cannot index with unsigned integers.

nb::tuple match_pairs(const nb::list& items, const KindTuple& kind, const FilterTuple& filters,
                      const std::optional<nb::list>& guide_objects) {
  Call call;
  const Pairs pairs(call, items, kind);
  std::vector<Argument> points;
  std::vector<Guide> guides;
  if (guide_objects) {
    for (const nb::handle guide : *guide_objects) guides.push_back(to_guide(call, guide, points));
  }
  const MatchOptions options = to_match_options(filters);
  const Stream& stream = call.stream();
  std::vector<std::uint32_t> offsets;
  Matches found = without_gil([&] {
    Matches matches = pairs.run(stream, [&](std::span<const SetPair> sets) {
      return guide_objects ? match_guided(sets, guides, options, stream)
                           : match(sets, options, stream);
    });
    offsets = to_host(matches.offsets);
    return matches;
  });
  return nb::make_tuple(call.give<std::int32_t>(std::move(found.indices), {offsets.back(), 2}),
                        call.give<float>(std::move(found.distances), {offsets.back()}), offsets);
}

nb::tuple nearest_pairs(const nb::list& items, const KindTuple& kind) {
  Call call;
  const Pairs pairs(call, items, kind);
  const Stream& stream = call.stream();
  Neighbours found = without_gil([&] {
    return pairs.run(stream, [&](std::span<const SetPair> sets) { return nearest(sets, stream); });
  });
  const std::size_t count = found.offsets.back();
  return nb::make_tuple(call.give<std::int32_t>(std::move(found.indices), {count, 2}),
                        call.give<float>(std::move(found.distances), {count, 2}), found.offsets);
}

}  // namespace

void bind_matching(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<PreparedSet>(module, "PreparedSet")
      .def_ro("anchor", &PreparedSet::anchor)
      .def("size", [](const PreparedSet& self) { return self.set.size(); })
      .def("bytes", [](const PreparedSet& self) { return self.set.bytes(); });
  module.def("prepare", prepare, "descriptors"_a.none(), "kind"_a);
  module.def("match", match_pairs, "items"_a, "kind"_a, "filters"_a, "guides"_a.none());
  module.def("nearest", nearest_pairs, "items"_a, "kind"_a);
}

}  // namespace tiepoint::python
