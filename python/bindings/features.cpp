#include <fmt/format.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <deque>
#include <string>

#include "bindings.h"
#include "grey_argument.h"
#include "host_array.h"
#include "tiepoint/latch.h"
#include "tiepoint/photo.h"
#include "tiepoint/sift.h"

namespace tiepoint::python {
namespace {

using Arrays = std::pair<nb::object, nb::object>;  // Keypoints and descriptors.

/// Any numbers or truth values of shape (H, W), as bytes that are 0 where they are.
Argument take_mask(Call& call, const char* name, nb::handle object) {
  Argument mask = call.take(name, object);
  if (mask.array.ndim() != 2 || !std::in_range<int>(mask.array.size())) {
    mask.refuse("the image's shape (H, W)");
  }
  const bool has_bytes = mask.array.dtype() == nb::dtype<std::uint8_t>();
  mask.pack(has_bytes ? nb::dtype<std::uint8_t>() : nb::dtype<bool>());
  if (mask.array.size() == 0) mask.refuse("the image's shape (H, W)");
  return mask;
}

/// Calls `extractor(images, masks, stream)`. `masks` is empty, or has None or a mask for each
/// image.
template <class Extractor>
std::vector<Arrays> extract(const nb::list& images, const nb::list& masks, std::size_t bytes,
                            const Extractor& extractor) {
  std::deque<std::string> names;
  const auto name = [&](const char* noun, std::size_t i) {
    return images.size() == 1 ? noun : names.emplace_back(fmt::format("{}s[{}]", noun, i)).c_str();
  };
  Call call;
  std::vector<GreyArgument> greys;
  for (const nb::handle image : images)
    greys.emplace_back(call, name("image", greys.size()), image);
  std::vector<Argument> held_masks;
  std::vector<GreyView> mask_views(masks.size());
  for (std::size_t i = 0; i < masks.size(); ++i) {
    if (masks[i].is_none()) continue;
    const auto& mask = held_masks.emplace_back(take_mask(call, name("mask", i), masks[i])).array;
    const auto width = static_cast<int>(mask.shape(1));
    mask_views[i] = {static_cast<const std::uint8_t*>(mask.data()), width,
                     static_cast<int>(mask.shape(0)), width};
  }
  std::vector<Features> all = without_gil([&] {
    std::vector<GreyView> views(greys.size());
    for (std::size_t i = 0; i < views.size(); ++i) views[i] = greys[i].view(call.stream());
    return extractor(views, mask_views, call.stream());
  });
  std::vector<Arrays> results;
  for (Features& found : all) {
    const std::size_t count = found.size();
    results.emplace_back(call.give<float>(std::move(found.keypoints), {count, 4}),
                         call.give<std::uint8_t>(std::move(found.descriptors), {count, bytes}));
  }
  return results;
}

std::vector<Arrays> find_sift(const nb::list& images, const nb::list& masks, int max_features,
                              std::optional<bool> doubling) {
  SiftOptions options{.max_features = max_features};
  if (doubling) {
    options.doubling = *doubling ? SiftOptions::Doubling::kAlways : SiftOptions::Doubling::kNever;
  }
  return extract(images, masks, kSiftDescriptorBytes,
                 [&](const auto& greys, const auto& views, const Stream& stream) {
                   return sift_batch(greys, views, options, stream);
                 });
}

std::vector<Arrays> find_latch(const nb::list& images, const nb::list& masks, int max_features,
                               int bits) {
  return extract(images, masks, bits / 8,
                 [&](const auto& greys, const auto& views, const Stream& stream) {
                   return latch_batch(greys, views, {max_features, bits}, stream);
                 });
}

Arrays describe_keypoints(nb::handle image, nb::handle keypoints, int bits) {
  Call call;
  GreyArgument grey(call, "image", image);
  const Argument any = call.take("keypoints", keypoints);
  const bool is_empty_list = any.array.ndim() == 1 && any.array.size() == 0;
  const Argument given = is_empty_list ? any : call.take<float>("keypoints", keypoints, {kAny, 4});
  const auto values = given.values<Keypoint>();
  Buffer<Keypoint> same = to_device(values, call.stream());
  Buffer<std::uint8_t> rows = without_gil(
      [&] { return describe_latch(grey.view(call.stream()), values, bits, call.stream()); });
  const std::size_t bytes = bits / 8;
  return {call.give<float>(std::move(same), {values.size(), 4}),
          call.give<std::uint8_t>(std::move(rows), {values.size(), bytes})};
}

nb::object read_image(const std::filesystem::path& path, bool color) {
  Photo photo = without_gil([&] { return color ? read_color_image(path) : read_grey_image(path); });
  const std::size_t height = photo.height, width = photo.width;
  return color ? to_numpy<std::uint8_t>(std::move(photo.pixels), {height, width, 3})
               : to_numpy<std::uint8_t>(std::move(photo.pixels), {height, width});
}

}  // namespace

void bind_features(nb::module_& module) {
  using namespace nb::literals;
  module.def("sift", find_sift, "images"_a, "masks"_a, "max_features"_a, "doubling"_a.none());
  module.def("latch", find_latch, "images"_a, "masks"_a, "max_features"_a, "bits"_a);
  module.def("describe_latch", describe_keypoints, "image"_a.none(), "keypoints"_a, "bits"_a);
  module.def("read_image", read_image, "path"_a, "color"_a);
}

}  // namespace tiepoint::python
