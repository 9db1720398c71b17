#include "tiepoint/estimation.h"

#include <nanobind/stl/tuple.h>

#include "bindings.h"

namespace tiepoint::python {
namespace {

using Fields = std::tuple<bool, nb::object, nb::object, int>;
using Options = std::tuple<double, double, int, std::uint64_t>;

Mat3d to_matrix(const Mat3d& matrix) { return matrix; }
using python::to_matrix;

/// Runs `estimator(first, second, options, stream)` on two arrays with a row for each match.
template <class Second, class Estimator>
Fields estimate(const char* first_name, nb::handle first, const char* second_name,
                nb::handle second, const Options& options, const Estimator& estimator) {
  Call call;
  const Argument a = call.take<double>(first_name, first, {kAny, 2});
  const std::size_t count = a.array.shape(0);
  const Argument b =
      call.take<double>(second_name, second, {static_cast<std::ptrdiff_t>(count), Second::kSize});
  const auto [max_error, confidence, max_samples, seed] = options;
  const EstimationOptions settings{max_error, confidence, max_samples, seed};
  auto found = without_gil(
      [&] { return estimator(a.values<Vec2d>(), b.values<Second>(), settings, call.stream()); });
  const auto matrix = to_matrix(found.model);
  return {found.success, call.give_copy<double>(matrix.entries, {3, matrix.kSize / 3}),
          call.give<bool>(std::move(found.inliers), {count}), found.inlier_count};
}

Fields relative_pose(nb::handle first, nb::handle second, nb::handle first_camera,
                     nb::handle second_camera, const Options& options) {
  const Camera a = to_camera("first_camera", first_camera);
  const Camera b = to_camera("second_camera", second_camera);
  return estimate<Vec2d>("first", first, "second", second, options,
                         [&](auto in_a, auto in_b, const auto&... rest) {
                           return estimate_relative_pose(in_a, in_b, a, b, rest...);
                         });
}

Fields absolute_pose(nb::handle pixels, nb::handle points, nb::handle camera,
                     const Options& options) {
  const Camera lens = to_camera("camera", camera);
  return estimate<Vec3d>("pixels", pixels, "points", points, options,
                         [&](auto seen, auto known, const auto&... rest) {
                           return estimate_absolute_pose(seen, known, lens, rest...);
                         });
}

template <auto Estimator>
Fields two_view(nb::handle first, nb::handle second, const Options& options) {
  return estimate<Vec2d>("first", first, "second", second, options, Estimator);
}

}  // namespace

void bind_estimation(nb::module_& module) {
  using namespace nb::literals;
  module.def("estimate_relative_pose", relative_pose, "first"_a.none(), "second"_a.none(),
             "first_camera"_a.none(), "second_camera"_a.none(), "options"_a);
  module.def("estimate_absolute_pose", absolute_pose, "pixels"_a.none(), "points"_a.none(),
             "camera"_a.none(), "options"_a);
  module.def("estimate_fundamental", two_view<estimate_fundamental>, "first"_a.none(),
             "second"_a.none(), "options"_a);
  module.def("estimate_homography", two_view<estimate_homography>, "first"_a.none(),
             "second"_a.none(), "options"_a);
}

}  // namespace tiepoint::python
