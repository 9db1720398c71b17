#include "io/bytes.h"
#include "io/model_check.h"
#include "io/rigs.h"
#include "tiepoint/model_io.h"

namespace tiepoint {
namespace fs = std::filesystem;
namespace {

constexpr std::int32_t kCameraSensor = 0;

std::uint32_t id_of(std::size_t index) { return static_cast<std::uint32_t>(index + 1); }

/// A count, then each record as `append_record(bytes, index)` gives it.
template <class AppendRecord>
std::string records(std::uint64_t count, const AppendRecord& append_record) {
  std::string bytes;
  append_bytes(bytes, count);
  for (std::size_t i = 0; i < count; ++i) append_record(bytes, i);
  return bytes;
}

void append_pose(std::string& bytes, const Pose& pose) {
  append_bytes(bytes, pose.rotation.w, pose.rotation.v, pose.translation);
}

std::string cameras_file(const Model& model) {
  return records(model.cameras.size(), [&](std::string& bytes, std::size_t i) {
    const Camera& camera = model.cameras[i];
    append_bytes(bytes, id_of(i), static_cast<std::int32_t>(camera.model),
                 std::int64_t{camera.width}, std::int64_t{camera.height});
    for (int k = 0; k < parameter_count(camera.model); ++k) {
      append_bytes(bytes, camera.parameters[k]);
    }
  });
}

std::string images_file(const Model& model) {
  constexpr std::uint64_t kNoPoint = ~std::uint64_t{0};
  std::vector<std::vector<std::uint64_t>> point_ids;
  point_ids.reserve(model.images.size());
  for (const PosedImage& image : model.images) {
    point_ids.emplace_back(image.keypoints.size(), kNoPoint);
  }
  for (std::size_t point = 0; point < model.points.size(); ++point) {
    for (const auto [image, keypoint] : model.track(point)) point_ids[image][keypoint] = point + 1;
  }
  return records(model.images.size(), [&](std::string& bytes, std::size_t i) {
    const PosedImage& image = model.images[i];
    append_bytes(bytes, id_of(i));
    append_pose(bytes, image.cam_from_world);
    append_bytes(bytes, id_of(image.camera));
    bytes += image.name;
    append_bytes(bytes, '\0', std::uint64_t{image.keypoints.size()});
    for (std::size_t k = 0; k < image.keypoints.size(); ++k) {
      append_bytes(bytes, image.keypoints[k].cast<double>(), point_ids[i][k]);
    }
  });
}

std::string points_file(const Model& model) {
  return records(model.points.size(), [&](std::string& bytes, std::size_t i) {
    const auto track = model.track(i);
    append_bytes(bytes, std::uint64_t{i + 1}, model.points[i], model.colors[i],
                 double{model.errors[i]}, std::uint64_t{track.size()});
    for (const auto [image, keypoint] : track) append_bytes(bytes, id_of(image), keypoint);
  });
}

/// Each rig has one sensor: the camera of the same id.
std::string rigs_file(const Model& model) {
  return records(model.cameras.size(), [](std::string& bytes, std::size_t i) {
    append_bytes(bytes, id_of(i), std::uint32_t{1}, kCameraSensor, id_of(i));
  });
}

/// Each frame has one datum: the image of the same id.
std::string frames_file(const Model& model) {
  return records(model.images.size(), [&](std::string& bytes, std::size_t i) {
    const std::uint32_t camera = id_of(model.images[i].camera);
    append_bytes(bytes, id_of(i), camera);
    append_pose(bytes, model.images[i].cam_from_world);
    append_bytes(bytes, std::uint32_t{1}, kCameraSensor, camera, std::uint64_t{id_of(i)});
  });
}

}  // namespace

void write_model(const Model& model, const fs::path& folder, ModelFormat format) {
  if (format == ModelFormat::kText) fail("text models cannot be written");
  check_model(model, "cannot write the model to " + folder.string());
  std::vector<FileContent> files;
  files.push_back({folder / "cameras.bin", cameras_file(model)});
  files.push_back({folder / "images.bin", images_file(model)});
  files.push_back({folder / "points3D.bin", points_file(model)});
  std::error_code ignored;
  refuse_to_replace_rigs(folder / "rigs.bin");
  if (fs::exists(folder / "rigs.bin", ignored) || fs::exists(folder / "frames.bin", ignored)) {
    files.push_back({folder / "rigs.bin", rigs_file(model)});
    files.push_back({folder / "frames.bin", frames_file(model)});
  }
  write_files(files);
}

void write_ply(const Model& model, const fs::path& path) {
  check_model(model, "cannot write " + path.string());
  std::string bytes = fmt::format(
      "ply\nformat binary_little_endian 1.0\nelement vertex {}\n"
      "property float x\nproperty float y\nproperty float z\n"
      "property uchar red\nproperty uchar green\nproperty uchar blue\nend_header\n",
      model.points.size());
  for (std::size_t i = 0; i < model.points.size(); ++i) {
    append_bytes(bytes, model.points[i].cast<float>(), model.colors[i]);
  }
  write_file(path, std::move(bytes));
}

}  // namespace tiepoint
