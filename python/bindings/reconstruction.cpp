#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include "bindings.h"
#include "tiepoint/reconstruct.h"
#include "tiepoint/synthetic.h"

namespace tiepoint::python {
namespace {

namespace fs = std::filesystem;

nb::object render(const fs::path& folder, int images, int width, int height, std::uint64_t seed,
                  bool exif) {
  return from_model(
      without_gil([&] { return render_scene(folder, {images, width, height, seed, exif}); }));
}

}  // namespace

void bind_reconstruction(nb::module_& module) {
  using namespace nb::literals;
  module.def("render_scene", render, "folder"_a, "images"_a, "width"_a, "height"_a, "seed"_a,
             "exif"_a);
}

}  // namespace tiepoint::python
