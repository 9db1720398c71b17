#include "io/model_revision.h"

#include <algorithm>
#include <cstring>

#include "io/rigs.h"

namespace tiepoint {
namespace fs = std::filesystem;
namespace {

using Spot = ModelRevision::Spot;

enum File : std::uint8_t { kCameras, kImages, kPoints, kRigs, kFrames };

constexpr std::size_t kPoseBytes = 7 * sizeof(double);
constexpr std::size_t kSensorBytes = 8;  // Its type and its id.

Spot pass_camera(RecordReader& file) {
  const auto id = file.take<std::uint32_t>();
  const auto model = static_cast<CameraModel>(file.take<std::uint32_t>());
  file.take_bytes(2 * sizeof(std::uint64_t));
  const Spot parameters{id, file.offset()};
  file.take_bytes(parameter_count(model) * sizeof(double));
  return parameters;
}

Spot pass_image(RecordReader& file) {
  constexpr std::size_t kKeypointBytes = 24;
  const Spot pose{file.take<std::uint32_t>(), file.offset()};
  file.take_bytes(kPoseBytes + sizeof(std::uint32_t));
  file.take_text();
  file.take_bytes(file.take_count(kKeypointBytes) * kKeypointBytes);
  return pose;
}

Spot pass_point(RecordReader& file) {
  const Spot position{file.take<std::uint64_t>(), file.offset()};
  file.take_bytes(sizeof(Vec3d) + sizeof(Color) + sizeof(double));
  file.take_bytes(file.take_count(sizeof(Observation)) * sizeof(Observation));
  return position;
}

Spot pass_frame(RecordReader& file) {
  const auto id = file.take<std::uint32_t>();
  file.take<std::uint32_t>();  // Its rig.
  const std::size_t pose = file.offset();
  file.take_bytes(kPoseBytes);
  if (file.take<std::uint32_t>() != 1) file.refuse("frame {} must hold exactly one image", id);
  file.take_bytes(kSensorBytes);
  return {file.take<std::uint64_t>(), pose};
}

}  // namespace

ModelRevision::ModelRevision(const fs::path& from, const fs::path& to) {
  const auto load = [&](const char* name, Spot (*pass_record)(RecordReader&)) {
    constexpr std::size_t kLeastBytes = 8;
    RecordReader file(from / name);
    std::vector<Spot> spots = file.read_all(kLeastBytes, [&] { return pass_record(file); });
    if (!std::ranges::is_sorted(spots, {}, &Spot::id)) std::ranges::sort(spots, {}, &Spot::id);
    files_.push_back({to / name, std::move(file).release()});
    return spots;
  };
  const auto has_rigs = [](const fs::path& folder) {
    std::error_code ignored;
    return fs::exists(folder / "rigs.bin", ignored) || fs::exists(folder / "frames.bin", ignored);
  };
  cameras_ = load("cameras.bin", pass_camera);
  images_ = load("images.bin", pass_image);
  points_ = load("points3D.bin", pass_point);
  if (has_rigs(from)) {
    if (const std::uint32_t sensors = find_rig_of_several(from / "rigs.bin"); sensors > 0) {
      fail(
          "{} has a rig of {} sensors, which is not supported; remove rigs.bin and frames.bin to "
          "let each image move alone",
          (from / "rigs.bin").string(), sensors);
    }
    refuse_to_replace_rigs(to / "rigs.bin");
    files_.push_back({to / "rigs.bin", read_file(from / "rigs.bin")});
    frames_ = load("frames.bin", pass_frame);
    if (!std::ranges::equal(frames_, images_, {}, &Spot::id, &Spot::id)) {
      fail("cannot read the model in {}: frames.bin and images.bin hold different images",
           from.string());
    }
  } else if (has_rigs(to)) {
    fail<FileError>("{} holds another model's rigs.bin or frames.bin; choose another folder",
                    to.string());
  }
}

void ModelRevision::write(const Model& model) && {
  const auto put = [&](File file, std::size_t offset, const auto& value) {
    std::memcpy(&files_[file].bytes[offset], &value, sizeof(value));
  };
  for (std::size_t i = 0; i < cameras_.size(); ++i) {
    const Camera& camera = model.cameras.at(i);
    for (int k = 0; k < parameter_count(camera.model); ++k) {
      put(kCameras, cameras_[i].offset + k * sizeof(double), camera.parameters[k]);
    }
  }
  static_assert(sizeof(Pose) == kPoseBytes);
  for (std::size_t i = 0; i < images_.size(); ++i) {
    put(kImages, images_[i].offset, model.images.at(i).cam_from_world);
    if (!frames_.empty()) put(kFrames, frames_[i].offset, model.images[i].cam_from_world);
  }
  for (std::size_t i = 0; i < points_.size(); ++i) {
    put(kPoints, points_[i].offset, model.points.at(i));
    put(kPoints, points_[i].offset + sizeof(Vec3d) + sizeof(Color), double{model.errors.at(i)});
  }
  write_files(files_);
}

}  // namespace tiepoint
