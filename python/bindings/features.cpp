#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>

#include "bindings.h"
#include "grey_argument.h"
#include "tiepoint/photo.h"
#include "tiepoint/sift.h"

namespace tiepoint::python {
namespace {

std::pair<nb::object, nb::object> find_sift(nb::handle image, int max_features,
                                            std::optional<bool> doubling) {
  SiftOptions options{.max_features = max_features};
  if (doubling) {
    options.doubling = *doubling ? SiftOptions::Doubling::kAlways : SiftOptions::Doubling::kNever;
  }
  Call call;
  GreyArgument grey(call, "image", image);
  Features found =
      without_gil([&] { return sift(grey.view(call.stream()), options, call.stream()); });
  const std::size_t count = found.size();
  return {call.give<float>(std::move(found.keypoints), {count, 4}),
          call.give<std::uint8_t>(std::move(found.descriptors), {count, kSiftDescriptorBytes})};
}

nb::object read_image(const std::filesystem::path& path, bool color) {
  const Photo photo =
      without_gil([&] { return color ? read_color_image(path) : read_grey_image(path); });
  const std::size_t height = photo.height, width = photo.width;
  return color ? Call().give_copy<std::uint8_t>(photo.pixels, {height, width, 3})
               : Call().give_copy<std::uint8_t>(photo.pixels, {height, width});
}

}  // namespace

void bind_features(nb::module_& module) {
  using namespace nb::literals;
  module.def("sift", find_sift, "image"_a.none(), "max_features"_a, "doubling"_a.none());
  module.def("read_image", read_image, "path"_a, "color"_a);
}

}  // namespace tiepoint::python
