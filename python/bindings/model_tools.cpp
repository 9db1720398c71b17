#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include "bindings.h"
#include "tiepoint/detail/threads.h"
#include "tiepoint/export.h"
#include "tiepoint/lens.h"
#include "tiepoint/model_adjustment.h"

namespace tiepoint::python {
namespace {

namespace fs = std::filesystem;

/// Applies project() or bearing() to each row of a NumPy array.
template <int In, int Out, Vector<double, Out> (*Map)(const Camera&, const Vector<double, In>&)>
nb::object map_rows(nb::handle source, nb::handle array) {
  const Camera camera = to_camera("camera", source);
  Call call;
  const Argument argument = call.take<double>(In == 3 ? "points" : "pixels", array, {kAny, In});
  const auto rows = argument.values<Vector<double, In>>();
  Buffer<Vector<double, Out>> results(rows.size(), call.stream());
  without_gil([&] {
    parallel_for(
        rows.size(), [&](std::size_t i) { results.data()[i] = Map(camera, rows[i]); }, 1024);
  });
  return call.give<double>(std::move(results), {rows.size(), Out});
}

/// Returns the new model, and whether it converged.
std::pair<nb::object, bool> adjust(nb::handle source, const std::string& device, int threads,
                                   int max_iterations, double loss_scale,
                                   std::array<bool, 5> refines) {
  Model model = to_model(source);
  const auto [focal_length, principal_point, distortion, poses, points] = refines;
  const AdjustOptions options{device,          threads,    max_iterations, loss_scale, focal_length,
                              principal_point, distortion, poses,          points};
  const OptimizeSummary summary = without_gil([&] { return adjust_model(model, options); });
  return {from_model(std::move(model)), summary.converged};
}

UndistortOptions undistort_options(double blank_pixels, int max_size, int quality, int threads) {
  UndistortOptions options;
  options.framing.blank_pixels = blank_pixels;
  options.framing.max_image_size = max_size;
  options.jpeg_quality = quality;
  options.threads = threads;
  return options;
}

nb::object run_undistort(nb::handle source, const fs::path& photos, const fs::path& out,
                         double blank_pixels, int max_size, int quality, int threads) {
  const Model model = to_model(source);
  const UndistortOptions options = undistort_options(blank_pixels, max_size, quality, threads);
  return from_model(without_gil([&] { return undistort(model, photos, out, options); }));
}

void run_export(nb::handle source, const fs::path& photos, const fs::path& out,
                const std::string& format, double blank_pixels, int max_size, int quality,
                int threads) {
  const Model model = to_model(source);
  const UndistortOptions options = undistort_options(blank_pixels, max_size, quality, threads);
  without_gil([&] { export_model(model, photos, out, parse_export_format(format), options); });
}

}  // namespace

void bind_model_tools(nb::module_& module) {
  using namespace nb::literals;
  module.def("project", map_rows<3, 2, project>, "camera"_a, "points"_a);
  module.def("bearings", map_rows<2, 3, bearing>, "camera"_a, "pixels"_a);
  module.def("adjust_model", adjust, "model"_a, "device"_a, "threads"_a, "max_iterations"_a,
             "loss_scale"_a, "refines"_a);
  module.def("undistort", run_undistort, "model"_a, "photos"_a, "out"_a, "blank_pixels"_a,
             "max_image_size"_a, "jpeg_quality"_a, "threads"_a);
  module.def("export_model", run_export, "model"_a, "photos"_a, "out"_a, "format"_a,
             "blank_pixels"_a, "max_image_size"_a, "jpeg_quality"_a, "threads"_a);
}

}  // namespace tiepoint::python
