#include "tiepoint/export.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numbers>
#include <set>

#include "core/fail.h"
#include "exports/image_set.h"
#include "io/codec.h"
#include "io/mirror.h"
#include "io/model_files.h"
#include "io/model_ids.h"
#include "io/ply.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint {
namespace fs = std::filesystem;
namespace {

using Json = nlohmann::ordered_json;

constexpr std::array<std::string_view, 2> kFormatNames{"3dgs", "nerfstudio"};

/// Clockwise quarter turns that bring the top up, by EXIF orientation. What remains of 2, 4, 5 and
/// 7 is a mirroring from left to right, which no pose can express.
constexpr std::array kTurnsUpright{0, 0, 2, 2, 1, 1, 3, 3};

void turn_clockwise(Camera& pinhole) {
  const auto& p = pinhole.parameters;
  pinhole.parameters = {p[1], p[0], pinhole.height - p[3], p[2]};
  std::swap(pinhole.width, pinhole.height);
}

/// Returns the image's pinhole camera, turned with it.
Camera turn_image(PosedImage& image, Camera camera, int turns) {
  for (int turn = 0; turn < turns; ++turn) {
    for (Vec2f& pixel : image.keypoints) pixel = {camera.height - pixel[1], pixel[0]};
    turn_clockwise(camera);
  }
  return camera;
}

/// Trainers look for an image by the last part of its name, and some read only ASCII.
std::string flat_name(const std::string& name, std::set<std::string>& taken) {
  std::string flat;
  for (const unsigned char c : fs::path(name).lexically_normal().string()) {
    if (c == '/' || c == '\\') {
      flat += '_';
    } else if (c < ' ' || c > '~') {
      flat += fmt::format("%{:02X}", c);
    } else {
      flat += static_cast<char>(c);
    }
  }
  constexpr std::size_t kLongest = 200;  // File systems take 255 bytes, and a suffix may follow.
  if (flat.size() > kLongest) flat.replace(0, flat.size() - kLongest, "_");
  const fs::path first(flat);
  for (int copy = 2; !taken.insert(flat).second; ++copy) {
    flat = fmt::format("{}_{}{}", first.stem().string(), copy, first.extension().string());
  }
  return flat;
}

/// Turns and renames the images of `pinhole`, and keeps one camera for each way that one is turned.
/// `plain` is `model` without mirrors.
std::vector<ImageJob> arrange_images(const Model& model, const Model& plain, const fs::path& photos,
                                     Model& pinhole) {
  std::vector<ImageJob> jobs(model.images.size());
  std::vector<int> turns(jobs.size());
  parallel_for(jobs.size(), [&](std::size_t i) {
    PosedImage& image = pinhole.images[i];
    const bool flips = is_mirrored(model.cameras[image.camera]);
    turns[i] = kTurnsUpright.at(read_photo_header(photos / image.name).orientation() - 1);
    if (flips) turns[i] = (4 - turns[i]) % 4;  // A mirror reverses a turn.
    const Rotation turn = Rotation::exp({0, 0, turns[i] * std::numbers::pi / 2});
    image.cam_from_world = Pose{turn, {}} * image.cam_from_world;
    jobs[i] = {image.name,
               image.name + std::string(added_extension(photos / image.name)),
               plain.cameras[image.camera],
               turn_image(image, pinhole.cameras[image.camera], turns[i]),
               turn,
               flips};
  });
  pinhole.cameras.clear();
  std::map<std::pair<std::uint32_t, int>, std::uint32_t> cameras;
  std::set<std::string> names;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    PosedImage& image = pinhole.images[i];
    const auto [camera, is_new] = cameras.try_emplace({image.camera, turns[i]}, cameras.size());
    if (is_new) pinhole.cameras.push_back(jobs[i].to);
    image.camera = camera->second;
    image.name = jobs[i].target = flat_name(jobs[i].target, names);
  }
  return jobs;
}

void put_intrinsics(Json& into, const Camera& pinhole) {
  const auto& p = pinhole.parameters;
  into.update({{"w", pinhole.width},
               {"h", pinhole.height},
               {"fl_x", p[0]},
               {"fl_y", p[1]},
               {"cx", p[2]},
               {"cy", p[3]}});
}

/// World from camera, where the camera's y is up and its z points back.
Json transform_matrix(const Pose& cam_from_world) {
  const Mat3d axes = cam_from_world.rotation.inverse().matrix();
  const Vec3d centre = cam_from_world.origin();
  Json rows = Json::array();
  for (int i = 0; i < 3; ++i) rows.push_back({axes(i, 0), -axes(i, 1), -axes(i, 2), centre[i]});
  rows.push_back({0, 0, 0, 1});
  return rows;
}

std::string encode_transforms(const Model& pinhole) {
  const bool shares_camera = pinhole.cameras.size() == 1;
  Json file{{"camera_model", "OPENCV"}};
  if (shares_camera) put_intrinsics(file, pinhole.cameras.front());
  file["ply_file_path"] = "sparse_pc.ply";
  file["applied_transform"] = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}};  // The model's own world.
  file["frames"] = Json::array();
  const ModelIds ids(pinhole);
  for (std::size_t i = 0; i < pinhole.images.size(); ++i) {
    const PosedImage& image = pinhole.images[i];
    Json frame{{"file_path", "images/" + image.name},
               {"transform_matrix", transform_matrix(image.cam_from_world)},
               {"colmap_im_id", ids.images[i]}};
    if (!shares_camera) put_intrinsics(frame, pinhole.cameras[image.camera]);
    file["frames"].push_back(std::move(frame));
  }
  return file.dump(2) + '\n';
}

/// nerfstudio trains on the first halving that is smaller than 1600 pixels, if it finds that.
int halvings_for_nerfstudio(const Model& pinhole) {
  int longest = 0;
  int shortest = std::numeric_limits<int>::max();
  for (const Camera& camera : pinhole.cameras) {
    longest = std::max({longest, camera.width, camera.height});
    shortest = std::min({shortest, camera.width, camera.height});
  }
  int halvings = 0;
  while (longest >> halvings >= 1600 && shortest >> halvings > 1) ++halvings;
  return halvings;
}

}  // namespace

std::string_view name_of(ExportFormat format) { return kFormatNames.at(static_cast<int>(format)); }

ExportFormat parse_export_format(std::string_view name) {
  const auto* found = std::ranges::find(kFormatNames, name);
  if (found == kFormatNames.end()) {
    fail("there is no export '{}': expected {}", name, fmt::join(kFormatNames, " or "));
  }
  return static_cast<ExportFormat>(found - kFormatNames.begin());
}

void export_model(const Model& model, const fs::path& photos, const fs::path& out,
                  ExportFormat format, const UndistortOptions& options) {
  const bool is_for_splats = format == ExportFormat::kGaussianSplatting;
  if (!options.image_names.empty()) fail("an export holds all images, so it takes no image_names");
  if (is_for_splats && options.framing.region != Framing().region) {
    fail("3dgs needs the principal point in the centre, so it takes no region");
  }
  check_image_names(model);
  const fs::path sparse = out / "sparse" / "0";
  if (is_for_splats) refuse_to_replace_calibration(sparse, model);
  Model pinhole;
  std::vector<ImageJob> jobs;
  with_threads(options.threads, [&] {
    const std::optional<Model> flipped = without_mirrors(model);
    const Model& plain = flipped ? *flipped : model;
    pinhole = undistort_model(plain, options.framing);
    jobs = arrange_images(model, plain, photos, pinhole);
  });
  FileBatch batch(out);
  add_images(batch, jobs, photos, out, is_for_splats ? 0 : halvings_for_nerfstudio(pinhole),
             options);
  if (is_for_splats) {
    with_threads(options.threads, [&] { add_model(batch, pinhole, sparse); });
    // The trainer would make this once, and go on using it after the model has changed.
    add_ply(batch, pinhole, sparse / "points3D.ply", true);
  } else {
    batch.add(out / "transforms.json", encode_transforms(pinhole));
    add_ply(batch, pinhole, out / "sparse_pc.ply");
  }
  batch.commit();
}

}  // namespace tiepoint
