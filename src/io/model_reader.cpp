#include <algorithm>
#include <unordered_map>

#include "io/model_check.h"
#include "io/model_files.h"
#include "io/model_points.h"
#include "io/model_sources.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint {
namespace fs = std::filesystem;
namespace {

using Id = std::uint32_t;
using IndexOfId = std::unordered_map<Id, std::uint32_t>;

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

/// Calls `read(source)` with the right source for the file.
template <class Read>
void with_source(const fs::path& folder, std::string_view part, ModelFormat format,
                 const Read& read) {
  const fs::path path = model_file(folder, part, format);
  if (format == ModelFormat::kBinary) {
    BinarySource file(path);
    read(file);
  } else {
    TextSource file(path);
    read(file);
  }
}

template <class T, class Source>
T take(Source& file, std::string_view what) {
  return file.template take<T>(what);
}

/// All ones stands for none.
template <class T, class Source>
T take_id(Source& file, std::string_view what) {
  const T id = take<T>(file, what);
  if (id == ~T{0}) file.refuse(fmt::format("{} is {}, which stands for none", what, id));
  return id;
}

template <class Source>
Vec3d take_vector(Source& file, std::string_view what) {
  return {take<double>(file, what), take<double>(file, what), take<double>(file, what)};
}

/// A quaternion that was rounded for print is mended; one that is further off is no rotation.
template <class Source>
Pose take_pose(Source& file) {
  Pose pose{{take<double>(file, "the pose"), take_vector(file, "the pose")},
            take_vector(file, "the pose")};
  const double length = sqrt(square(pose.rotation.w) + squared_norm(pose.rotation.v));
  if (abs(length - 1) > 1e-12 && abs(length - 1) < 0.02) {
    pose.rotation = {pose.rotation.w / length, pose.rotation.v / length};
  }
  return pose;
}

[[noreturn]] void refuse_twice(const fs::path& path, std::uint64_t id) {
  fail("cannot read {}: two records have the id {}", path.string(), id);
}

template <class Thing>
void sort_by_id(std::vector<Thing>& things, const fs::path& path) {
  std::ranges::sort(things, {}, &Thing::id);
  const auto twice = std::ranges::adjacent_find(things, {}, &Thing::id);
  if (twice != things.end()) refuse_twice(path, twice->id);
}

template <class Thing>
IndexOfId index_by_id(const std::vector<Thing>& things) {
  IndexOfId index_of_id;
  for (const Thing& thing : things) index_of_id.emplace(thing.id, index_of_id.size());
  return index_of_id;
}

template <class Source>
Camera take_camera(Source& file) {
  Camera camera{.id = take_id<Id>(file, "the camera's id")};
  try {
    camera.model = file.take_model();
  } catch (const InputError& error) {
    // The source's own errors have said where they are.
    if (std::string_view(error.what()).starts_with("cannot read")) throw;
    file.refuse(error.what());
  }
  for (int* side : {&camera.width, &camera.height}) {
    const auto pixels = take<std::uint64_t>(file, "the image's size");
    if (pixels > kMaxImageSide) {
      file.refuse(
          fmt::format("a side of {} pixels is over the limit of {}", pixels, kMaxImageSide));
    }
    *side = static_cast<int>(pixels);
  }
  for (int i = 0; i < parameter_count(camera.model); ++i) {
    camera.parameters[i] = take<double>(file, "the camera");
  }
  if (const auto fault = fault_of_camera(camera)) file.refuse(*fault);
  return camera;
}

template <class Source>
void take_images(Source& file, const IndexOfId& cameras, std::vector<PosedImage>& images) {
  std::vector<Vec2d> exact;
  file.read_records(73, kImageLimit, [&] {
    PosedImage& image = images.emplace_back();
    image.id = take_id<Id>(file, "the image's id");
    image.cam_from_world = take_pose(file);
    const Id camera = take<Id>(file, "the camera's id");
    if (!cameras.contains(camera)) file.refuse(fmt::format("the model has no camera {}", camera));
    image.camera = cameras.at(camera);
    image.name = file.take_name();
    if (const auto fault = fault_of_image(image)) file.refuse(*fault);
    if (!file.find_keypoints()) return;
    exact.clear();
    file.read_list(24, {kMaxFeatures, "keypoints"}, [&] {
      exact.push_back({take<double>(file, "a keypoint"), take<double>(file, "a keypoint")});
      file.skip_point_id();  // The tracks give it again.
    });
    image.keypoints.resize(exact.size());
    bool is_rounded = false;
    for (std::size_t i = 0; i < exact.size(); ++i) {
      image.keypoints[i] = exact[i].cast<float>();
      is_rounded |= image.keypoints[i][0] != exact[i][0] || image.keypoints[i][1] != exact[i][1];
    }
    if (const auto fault = fault_of_image(image)) file.refuse(*fault);
    if (is_rounded) image.exact_keypoints = exact;
  });
}

/// In the file's order, and with the ids of images in the tracks.
template <class Source>
void take_points(Source& file, Model& model) {
  // Pages that are never touched cost nothing.
  const std::size_t bytes = min(file.bytes_left(), std::size_t{1} << 30U);
  const std::size_t likely = bytes / 64;
  model.point_ids.reserve(likely);
  model.points.reserve(likely);
  model.track_starts.reserve(likely);
  model.observations.reserve(bytes / sizeof(Observation));
  const auto take_channel = [&] { return take<std::uint8_t>(file, "the colour"); };
  file.read_records(51, {}, [&] {
    const auto id = take_id<std::uint64_t>(file, "the point's id");
    // Sorting would show it too, but a file that ends in zeros is best refused where they start.
    if (!model.point_ids.empty() && id == model.point_ids.back()) {
      file.refuse(fmt::format("two records have the id {}", id));
    }
    model.point_ids.push_back(id);
    model.points.push_back(take_vector(file, "the point"));
    model.colors.push_back({take_channel(), take_channel(), take_channel()});
    model.errors.push_back(static_cast<float>(file.take_error()));
    file.read_list(sizeof(Observation), {kMaxFeatures, "observations"}, [&] {
      model.observations.push_back({take<Id>(file, "the track"), take<Id>(file, "the track")});
    });
    model.track_starts.push_back(model.observations.size());
  });
}

void sort_points(Model& model, const fs::path& path) {
  if (!std::ranges::is_sorted(model.point_ids)) {
    std::vector<std::pair<std::uint64_t, std::size_t>> order(model.points.size());
    for (std::size_t i = 0; i < order.size(); ++i) order[i] = {model.point_ids[i], i};
    std::ranges::sort(order);
    std::vector<std::size_t> indices(order.size());
    for (std::size_t i = 0; i < order.size(); ++i) indices[i] = order[i].second;
    select_points(model, indices);
  }
  const auto twice = std::ranges::adjacent_find(model.point_ids);
  if (twice != model.point_ids.end()) refuse_twice(path, *twice);
}

void index_tracks(Model& model, const IndexOfId& images, const fs::path& path) {
  const auto index_track = [&](std::size_t point) {
    for (std::size_t i = model.track_starts[point]; i < model.track_starts[point + 1]; ++i) {
      std::uint32_t& image = model.observations[i].image;
      const auto found = images.find(image);
      if (found == images.end()) {
        fail("cannot read {}: point {} is seen by image {}, which the model lacks", path.string(),
             model.point_ids[point], image);
      }
      image = found->second;
    }
  };
  parallel_for(model.points.size(), index_track, 4096);
}

/// Each rig's id, by that of its one camera. `refuse_rig(cause)` must throw.
template <class Source, class RefuseRig>
std::map<Id, Id> take_rigs(Source& file, const RefuseRig& refuse_rig) {
  std::map<Id, Id> rig_ids;
  file.read_records(8, {kMaxImages, "rigs"}, [&] {
    const Id id = take_id<Id>(file, "the rig's id");
    const Id sensors = take<Id>(file, "the rig");
    if (sensors == 0) return;
    if (sensors > 1) refuse_rig(fmt::format("a rig of {} sensors", sensors));
    if (!file.take_is_camera()) refuse_rig("a rig whose sensor is no camera");
    if (!rig_ids.emplace(take<Id>(file, "the rig"), id).second)
      refuse_rig("two rigs of one camera");
  });
  return rig_ids;
}

bool is_same_pose(const Pose& a, const Pose& b) {
  constexpr double kRounding = 1e-4;
  return norm((a.rotation * b.rotation.inverse()).v) <= kRounding &&
         norm(a.translation - b.translation) <= kRounding * (1 + norm(a.translation));
}

/// A tool that knows nothing of frames, such as COLMAP before 3.12, leaves this file as it was, so
/// the images have the last word. But text may have been edited by hand, in either file.
template <class Source>
void take_frames(Source& file, const IndexOfId& images, Model& model) {
  file.read_records(68, {kMaxImages, "frames"}, [&] {
    const Id id = take_id<Id>(file, "the frame's id");
    take<Id>(file, "the rig's id");
    const Pose pose = take_pose(file);
    if (take<Id>(file, "the frame") != 1 || !file.take_is_camera()) {
      file.refuse(fmt::format("frame {} is not one image, and rigs are not supported", id));
    }
    take<Id>(file, "the frame");
    const auto image_id = take<std::uint64_t>(file, "the frame");
    const auto found = image_id < kNoId ? images.find(image_id) : images.end();
    if (found == images.end()) return;
    const PosedImage& image = model.images[found->second];
    if (std::is_same_v<Source, TextSource> && !is_same_pose(pose, image.cam_from_world)) {
      file.refuse(fmt::format(
          "{} has another pose here than among the images; to use that one, remove rigs and frames",
          image.name));
    }
    if (id != image.id) model.frame_ids[image.id] = id;
  });
}

void read_rigs(const fs::path& folder, ModelFormat format, Model& model) {
  const fs::path path = model_file(folder, "rigs", format);
  if (!is_there(path)) return;
  with_source(folder, "rigs", format, [&](auto& file) {
    model.rig_ids = take_rigs(file, [&](const std::string& cause) {
      fail(
          "{} has {}, which is not supported; remove rigs and frames to let each image stand alone",
          path.string(), cause);
    });
  });
  std::erase_if(model.rig_ids, [](const auto& ids) { return ids.first == ids.second; });
}

void refuse_half_written(const fs::path& folder, ModelFormat format) {
  const fs::path first = model_file(folder, "cameras", format);
  if (is_there(first) || !is_there(FileBatch::aside(first))) return;
  fail<FileError>(
      "a write to {} was cut off: repeat it, or get the earlier model back by renaming each {} "
      "there to NAME",
      folder.string(), FileBatch::aside("NAME").string());
}

}  // namespace

ModelFormat model_format(const fs::path& folder) {
  const auto count_parts = [&](ModelFormat format) {
    return std::ranges::count_if(
        std::array{"cameras", "images", "points3D"},
        [&](const char* part) { return is_there(model_file(folder, part, format)); });
  };
  const auto binary = count_parts(ModelFormat::kBinary);
  const auto text = count_parts(ModelFormat::kText);
  refuse_half_written(folder, ModelFormat::kBinary);
  if (binary < 3) refuse_half_written(folder, ModelFormat::kText);
  if (binary + text > 0) return binary >= text ? ModelFormat::kBinary : ModelFormat::kText;
  for (const char* below : {"0", "sparse/0", "sparse"}) {
    if (is_there(folder / below)) {
      fail<FileError>("{} holds no model; try {}", folder.string(), (folder / below).string());
    }
  }
  fail<FileError>("cannot read a model in {}: {}", folder.string(),
                  is_there(folder) ? "it holds no cameras.bin and no cameras.txt"
                                   : "No such file or directory");
}

std::vector<Camera> read_cameras(const fs::path& folder, ModelFormat format) {
  std::vector<Camera> cameras;
  with_source(folder, "cameras", format, [&](auto& file) {
    file.read_records(24, {kMaxImages, "cameras"}, [&] { cameras.push_back(take_camera(file)); });
  });
  sort_by_id(cameras, model_file(folder, "cameras", format));
  return cameras;
}

void refuse_to_replace_rigs(const fs::path& folder, ModelFormat format) {
  const fs::path path = model_file(folder, "rigs", format);
  if (!is_there(path)) return;
  with_source(folder, "rigs", format, [&](auto& file) {
    take_rigs(file, [&](const std::string& cause) {
      fail<FileError>("{} has {}, which would be lost: write to another folder", path.string(),
                      cause);
    });
  });
}

Model read_model(const fs::path& folder) {
  const ModelFormat format = model_format(folder);
  Model model;
  model.cameras = read_cameras(folder, format);
  read_rigs(folder, format, model);
  const fs::path points = model_file(folder, "points3D", format);
  parallel_for(2, [&](std::size_t half) {
    if (half == 0) {
      with_source(folder, "images", format,
                  [&](auto& file) { take_images(file, index_by_id(model.cameras), model.images); });
      sort_by_id(model.images, model_file(folder, "images", format));
    } else {
      with_source(folder, "points3D", format, [&](auto& file) { take_points(file, model); });
      sort_points(model, points);
    }
  });
  const IndexOfId images = index_by_id(model.images);
  index_tracks(model, images, points);
  check_points(model, "cannot read " + points.string());
  if (is_there(model_file(folder, "frames", format))) {
    with_source(folder, "frames", format, [&](auto& file) { take_frames(file, images, model); });
  }
  return model;
}

}  // namespace tiepoint
