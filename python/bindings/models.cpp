#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <limits>

#include "bindings.h"
#include "host_array.h"
#include "tiepoint/error.h"
#include "tiepoint/model_io.h"

namespace tiepoint::python {
namespace {

namespace fs = std::filesystem;

nb::object python_class(const char* name) {
  // Never released: the interpreter may be gone when statics are destroyed.
  static nb::handle module;
  if (!module) module = nb::module_::import_("tiepoint._model").release();
  return module.attr(name);
}

/// While many objects are made and none is dropped, Python's collector would search them again and
/// again for cycles that they do not have.
class CollectorPause {
 public:
  CollectorPause() = default;
  CollectorPause(const CollectorPause&) = delete;
  CollectorPause& operator=(const CollectorPause&) = delete;
  ~CollectorPause() {
    if (was_on_) PyGC_Enable();
  }

 private:
  bool was_on_ = PyGC_Disable() != 0;
};

/// An attribute of `owner` that is an array on the host, as values that are made of `Scalar`.
template <class T, class Scalar>
std::vector<T> take_field(nb::handle owner, const char* name,
                          std::initializer_list<std::ptrdiff_t> shape) {
  Call call;
  const Argument argument = call.take<Scalar>(name, owner.attr(name), shape);
  return to_host(argument.values<T>(), call.stream());
}

/// The same for counts and indices, which must not wrap when they are narrowed.
template <class T, class Scalar>
std::vector<T> take_whole_field(nb::handle owner, const char* name,
                                std::initializer_list<std::ptrdiff_t> shape) {
  constexpr std::int64_t kMost = std::numeric_limits<Scalar>::max();
  // If they are not narrowed, the library finds those that are out of range.
  if (Call().take(name, owner.attr(name)).array.dtype() == nb::dtype<Scalar>()) {
    return take_field<T, Scalar>(owner, name, shape);
  }
  for (const std::int64_t value : take_field<std::int64_t, std::int64_t>(owner, name, shape)) {
    if (value < 0 || value > kMost) {
      throw InputError(fmt::format("{}: expected values from 0 to {}, got {}", name, kMost, value));
    }
  }
  return take_field<T, Scalar>(owner, name, shape);
}

std::uint32_t take_id(nb::handle owner) {
  std::optional<std::uint32_t> id;
  if (!nb::try_cast(owner.attr("id"), id)) {
    throw InputError(fmt::format("id of {}: expected None, or an integer from 0 to below 2**32",
                                 nb::repr(owner).c_str()));
  }
  return id.value_or(kNoId);
}

nb::object give_id(std::uint32_t id) { return id == kNoId ? nb::none() : nb::cast(id); }

/// Takes them over, as an array with a row for each.
template <class Scalar, class T>
nb::object give_rows(std::vector<T>& values) {
  const std::size_t count = values.size();
  return to_numpy<Scalar>(std::move(values), {count, sizeof(T) / sizeof(Scalar)});
}

/// Empty for None.
template <class T, class Scalar>
std::vector<T> take_optional_field(nb::handle owner, const char* name,
                                   std::initializer_list<std::ptrdiff_t> shape) {
  if (owner.attr(name).is_none()) return {};
  return take_field<T, Scalar>(owner, name, shape);
}

std::optional<Georeference> to_georeference(nb::handle source) {
  if (source.is_none()) return std::nullopt;
  Georeference place;
  const auto take = [&](const char* name, auto& field) {
    if (!nb::try_cast(nb::getattr(source, name, nb::none()), field)) {
      throw nb::type_error("georeference: expected None, or a tiepoint.Georeference of numbers");
    }
  };
  take("latitude", place.latitude);
  take("longitude", place.longitude);
  take("altitude", place.altitude);
  take("fixes", place.fixes);
  take("median_miss", place.median_miss);
  return place;
}

/// The points and their colours alone.
Model to_cloud(nb::handle source) {
  Model model;
  model.points = take_field<Vec3d, double>(source, "points", {kAny, 3});
  model.colors = take_whole_field<Color, std::uint8_t>(source, "colors", {kAny, 3});
  return model;
}

PosedImage to_image(nb::handle image) {
  const auto matrix = take_field<Matrix<double, 3, 4>, double>(image, "cam_from_world", {3, 4})[0];
  const Mat3d rotation = matrix.block<3, 3>(0, 0);
  fs::path path;
  if (!nb::try_cast(image.attr("name"), path))
    throw nb::type_error("name of an image: expected a str");
  const std::string name = path.string();
  const bool turns = norm(rotation * rotation.transposed() - Mat3d::identity()) < 1e-4 &&
                     determinant(rotation) > 0;
  if (!turns) {
    throw InputError(fmt::format("cam_from_world of {}: expected [R | t] with a rotation R", name));
  }
  std::uint32_t camera = 0;
  if (!nb::try_cast(image.attr("camera"), camera)) {
    throw InputError(fmt::format("camera of {}: expected an index into Model.cameras", name));
  }
  return {name,
          camera,
          {Rotation::from_matrix(rotation), matrix.col(3)},
          take_field<Vec2f, float>(image, "keypoints", {kAny, 2}),
          take_id(image),
          take_optional_field<Vec2d, double>(image, "exact_keypoints", {kAny, 2})};
}

}  // namespace

Model to_model(nb::handle source) {
  Model model = to_cloud(source);
  for (const nb::handle camera : source.attr("cameras")) {
    model.cameras.push_back(to_camera("cameras", camera));
  }
  for (const nb::handle image : source.attr("images")) model.images.push_back(to_image(image));
  model.errors = take_field<float, float>(source, "errors", {kAny});
  model.observations =
      take_whole_field<Observation, std::int32_t>(source, "observations", {kAny, 2});
  model.track_starts = take_field<std::uint64_t, std::int64_t>(source, "track_starts", {kAny});
  model.point_ids = take_optional_field<std::uint64_t, std::int64_t>(source, "point_ids", {kAny});
  if (!nb::try_cast(source.attr("rig_ids"), model.rig_ids) ||
      !nb::try_cast(source.attr("frame_ids"), model.frame_ids)) {
    throw InputError("rig_ids and frame_ids: expected dicts from ids to ids");
  }
  model.georeference = to_georeference(source.attr("georeference"));
  return model;
}

Camera to_camera(const char* name, nb::handle camera) {
  if (!nb::isinstance(camera, python_class("Camera"))) {
    throw nb::type_error(
        fmt::format("{}: expected a tiepoint.Camera, got {}", name, nb::inst_name(camera).c_str())
            .c_str());
  }
  const std::string model = nb::str(camera.attr("model")).c_str();
  const std::optional<CameraModel> found = find_camera_model(model);
  if (!found) {
    throw InputError(fmt::format("{}: expected one of the models {}, got {}", name,
                                 fmt::join(kCameraModelNames, ", "), model));
  }
  Camera result{*found};
  std::vector<double> parameters;
  if (!nb::try_cast(camera.attr("width"), result.width) ||
      !nb::try_cast(camera.attr("height"), result.height) ||
      !nb::try_cast(camera.attr("parameters"), parameters) ||
      std::ssize(parameters) != parameter_count(result.model)) {
    throw InputError(
        fmt::format("{}: expected an integer width and height and {} parameters, got {}", name,
                    parameter_count(result.model), nb::repr(camera).c_str()));
  }
  std::ranges::copy(parameters, result.parameters.begin());
  result.id = take_id(camera);
  return result;
}

Matrix<double, 3, 4> to_matrix(const Pose& pose) {
  Matrix<double, 3, 4> matrix;
  matrix.set_block(0, 0, pose.rotation.matrix());
  matrix.set_block(0, 3, pose.translation);
  return matrix;
}

nb::object from_model(Model model) {
  const nb::object camera_class = python_class("Camera"), image_class = python_class("PosedImage");
  const CollectorPause pause;
  nb::list cameras, images;
  for (const Camera& camera : model.cameras) {
    const auto* first = camera.parameters.begin();
    const std::vector<double> parameters(first, first + parameter_count(camera.model));
    cameras.append(camera_class(name_of(camera.model), camera.width, camera.height,
                                nb::tuple(nb::cast(parameters)), give_id(camera.id)));
  }
  for (PosedImage& image : model.images) {
    images.append(image_class(
        from_file_name(image.name), image.camera,
        to_numpy<double>(std::vector{to_matrix(image.cam_from_world)}, {3, 4}),
        give_rows<float>(image.keypoints), give_id(image.id),
        image.exact_keypoints.empty() ? nb::none() : give_rows<double>(image.exact_keypoints)));
  }
  nb::object georeference = nb::none();
  if (const auto& place = model.georeference) {
    georeference = python_class("Georeference")(place->latitude, place->longitude, place->altitude,
                                                place->fixes, place->median_miss);
  }
  const bool has_point_ids = !model.point_ids.empty();
  return python_class("Model")(
      cameras, images, give_rows<double>(model.points), give_rows<std::uint8_t>(model.colors),
      to_numpy<float>(std::move(model.errors)), give_rows<std::int32_t>(model.observations),
      to_numpy<std::int64_t>(std::move(model.track_starts)),
      has_point_ids ? to_numpy<std::int64_t>(std::move(model.point_ids)) : nb::none(),
      model.rig_ids, model.frame_ids, georeference);
}

void bind_models(nb::module_& module) {
  using namespace nb::literals;
  module.def(
      "read_model",
      [](const fs::path& folder) {
        return from_model(without_gil([&] { return read_model(folder); }));
      },
      "folder"_a);
  module.def(
      "write_model",
      [](nb::handle source, const fs::path& folder, bool text) {
        const Model model = to_model(source);
        without_gil(
            [&] { write_model(model, folder, text ? ModelFormat::kText : ModelFormat::kBinary); });
      },
      "model"_a, "folder"_a, "text"_a);
  module.def(
      "write_ply",
      [](nb::handle source, const fs::path& path) {
        const Model model = to_cloud(source);
        without_gil([&] { write_ply(model, path); });
      },
      "model"_a, "path"_a);
}

}  // namespace tiepoint::python
