#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <unordered_map>

#include "io/bytes.h"
#include "io/model_check.h"
#include "tiepoint/model_io.h"

namespace tiepoint {
namespace fs = std::filesystem;
namespace {

using IndexOfId = std::unordered_map<std::uint32_t, std::uint32_t>;

template <class Id, class Value>
void sort_by_id(std::vector<std::pair<Id, Value>>& records, const RecordReader& file) {
  constexpr auto kId = &std::pair<Id, Value>::first;
  if (!std::ranges::is_sorted(records, {}, kId)) std::ranges::sort(records, {}, kId);
  const auto twice = std::ranges::adjacent_find(records, {}, kId);
  if (twice != records.end()) file.refuse("two records have the id {}", twice->first);
}

/// Moves the records into `values`, by rising id.
template <class Value>
IndexOfId index_records(std::vector<std::pair<std::uint32_t, Value>> records,
                        const RecordReader& file, std::vector<Value>& values) {
  sort_by_id(records, file);
  IndexOfId index_of_id;
  for (auto& [id, value] : records) {
    index_of_id.emplace(id, values.size());
    values.push_back(std::move(value));
  }
  return index_of_id;
}

CameraModel take_camera_model(RecordReader& file) {
  constexpr std::uint32_t kSupported = static_cast<int>(CameraModel::kOpenCv) + 1;
  constexpr std::array kOthers{"OPENCV_FISHEYE",        "FULL_OPENCV",    "FOV",
                               "SIMPLE_RADIAL_FISHEYE", "RADIAL_FISHEYE", "THIN_PRISM_FISHEYE"};
  const auto id = file.take<std::uint32_t>();
  if (id < kSupported) return static_cast<CameraModel>(id);
  file.refuse("camera model {} is not supported; undistort the images first",
              id - kSupported < kOthers.size() ? kOthers[id - kSupported] : std::to_string(id));
}

IndexOfId read_cameras(const fs::path& path, Model& model) {
  RecordReader file(path);
  const auto take_side = [&] {
    const auto side = file.take<std::uint64_t>();
    if (side > std::numeric_limits<int>::max()) file.refuse("a side of {} pixels", side);
    return static_cast<int>(side);
  };
  const auto take_camera = [&] {
    const auto id = file.take<std::uint32_t>();
    Camera camera{take_camera_model(file), take_side(), take_side()};
    for (int i = 0; i < parameter_count(camera.model); ++i) {
      camera.parameters[i] = file.take<double>();
    }
    return std::pair(id, camera);
  };
  return index_records(file.read_all(24, take_camera), file, model.cameras);
}

IndexOfId read_images(const fs::path& path, const IndexOfId& cameras, Model& model) {
  RecordReader file(path);
  const auto take_image = [&] {
    const auto id = file.take<std::uint32_t>();
    PosedImage image;
    image.cam_from_world = {{file.take<double>(), file.take<Vec3d>()}, file.take<Vec3d>()};
    const auto camera = file.take<std::uint32_t>();
    if (!cameras.contains(camera)) file.refuse("cameras.bin has no camera {}", camera);
    image.camera = cameras.at(camera);
    image.name = file.take_text();
    image.keypoints.resize(file.take_count(24));
    for (Vec2f& keypoint : image.keypoints) {
      keypoint = file.take<Vec2d>().cast<float>();
      file.take<std::uint64_t>();  // Its point, which the tracks give again.
    }
    return std::pair(id, std::move(image));
  };
  return index_records(file.read_all(73, take_image), file, model.images);
}

void read_points(const fs::path& path, const IndexOfId& images, Model& model) {
  struct Point {
    Vec3d position;
    Color color;
    float error;
    std::string_view track;
  };
  RecordReader file(path);
  auto points = file.read_all(51, [&] {
    const auto id = file.take<std::uint64_t>();
    return std::pair(
        id, Point{file.take<Vec3d>(), file.take<Color>(), static_cast<float>(file.take<double>()),
                  file.take_bytes(file.take_count(sizeof(Observation)) * sizeof(Observation))});
  });
  sort_by_id(points, file);
  for (const auto& [id, point] : points) {
    model.points.push_back(point.position);
    model.colors.push_back(point.color);
    model.errors.push_back(point.error);
    for (std::size_t at = 0; at < point.track.size(); at += sizeof(Observation)) {
      Observation seen;
      std::memcpy(&seen, &point.track[at], sizeof(seen));
      const auto image = images.find(seen.image);
      if (image == images.end()) {
        file.refuse("point {} is seen by image {}, which images.bin lacks", id, seen.image);
      }
      model.observations.push_back({image->second, seen.keypoint});
    }
    model.track_starts.push_back(model.observations.size());
  }
}

void check_is_binary_model(const fs::path& folder) {
  const auto has = [&](const char* name) {
    std::error_code ignored;
    return fs::exists(folder / name, ignored);
  };
  if (has("cameras.bin")) return;
  if (has("cameras.txt")) {
    fail(
        "{} holds a text model, which is not supported; convert it with "
        "`colmap model_converter --output_type BIN`",
        folder.string());
  }
  for (const char* below : {"0", "sparse/0"}) {
    if (has(below)) {
      fail<FileError>("{} holds no model; try {}", folder.string(), (folder / below).string());
    }
  }
}

}  // namespace

Model read_model(const fs::path& folder) {
  check_is_binary_model(folder);
  Model model;
  const IndexOfId cameras = read_cameras(folder / "cameras.bin", model);
  const IndexOfId images = read_images(folder / "images.bin", cameras, model);
  read_points(folder / "points3D.bin", images, model);
  check_model(model, "cannot read the model in " + folder.string());
  return model;
}

}  // namespace tiepoint
