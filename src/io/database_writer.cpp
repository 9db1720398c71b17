#include <array>
#include <cmath>
#include <limits>

#include "core/fail.h"
#include "core/limits.h"
#include "io/database.h"

namespace tiepoint {
namespace {

/// COLMAP 3.8's tables, whose columns it reads by position and later versions complete when they
/// open the file; and the tables of 3.13, which 3.8 does not look at. The journal stays SQLite's
/// own kind, as a write-ahead log fails on network drives.
constexpr const char* kSchema = R"(
PRAGMA page_size = 32768;
BEGIN IMMEDIATE;
PRAGMA user_version = 3800;
CREATE TABLE IF NOT EXISTS cameras (
  camera_id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, model INTEGER NOT NULL,
  width INTEGER NOT NULL, height INTEGER NOT NULL, params BLOB,
  prior_focal_length INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS images (
  image_id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL CHECK (image_id BETWEEN 0 AND 2147483646),
  name TEXT NOT NULL UNIQUE, camera_id INTEGER NOT NULL REFERENCES cameras,
  prior_qw REAL, prior_qx REAL, prior_qy REAL, prior_qz REAL,
  prior_tx REAL, prior_ty REAL, prior_tz REAL);
CREATE TABLE IF NOT EXISTS keypoints (
  image_id INTEGER PRIMARY KEY NOT NULL REFERENCES images ON DELETE CASCADE,
  rows INTEGER NOT NULL, cols INTEGER NOT NULL, data BLOB);
CREATE TABLE IF NOT EXISTS descriptors (
  image_id INTEGER PRIMARY KEY NOT NULL REFERENCES images ON DELETE CASCADE,
  rows INTEGER NOT NULL, cols INTEGER NOT NULL, data BLOB);
CREATE TABLE IF NOT EXISTS matches (
  pair_id INTEGER PRIMARY KEY NOT NULL, rows INTEGER NOT NULL, cols INTEGER NOT NULL, data BLOB);
CREATE TABLE IF NOT EXISTS two_view_geometries (
  pair_id INTEGER PRIMARY KEY NOT NULL, rows INTEGER NOT NULL, cols INTEGER NOT NULL, data BLOB,
  config INTEGER NOT NULL, F BLOB, E BLOB, H BLOB, qvec BLOB, tvec BLOB);
CREATE TABLE IF NOT EXISTS pose_priors (
  image_id INTEGER PRIMARY KEY NOT NULL REFERENCES images ON DELETE CASCADE,
  position BLOB, coordinate_system INTEGER NOT NULL, position_covariance BLOB);
CREATE TABLE IF NOT EXISTS rigs (
  rig_id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL,
  ref_sensor_id INTEGER NOT NULL, ref_sensor_type INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS rig_sensors (
  rig_id INTEGER NOT NULL REFERENCES rigs ON DELETE CASCADE,
  sensor_id INTEGER NOT NULL, sensor_type INTEGER NOT NULL, sensor_from_rig BLOB);
CREATE TABLE IF NOT EXISTS frames (
  frame_id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL,
  rig_id INTEGER NOT NULL REFERENCES rigs ON DELETE CASCADE);
CREATE TABLE IF NOT EXISTS frame_data (
  frame_id INTEGER NOT NULL REFERENCES frames ON DELETE CASCADE,
  data_id INTEGER NOT NULL, sensor_id INTEGER NOT NULL, sensor_type INTEGER NOT NULL);
CREATE UNIQUE INDEX IF NOT EXISTS rig_ref_sensor_assignment ON rigs (ref_sensor_id, ref_sensor_type);
CREATE UNIQUE INDEX IF NOT EXISTS frame_sensor_assignment ON frame_data (data_id, sensor_type);
COMMIT;
)";

/// From a pixel to its ray, without distortion.
Mat3d ray_from_pixel(const Camera& camera) {
  const int focals = focal_count(camera.model);
  const double fx = camera.parameters[0];
  const double fy = camera.parameters[focals - 1];
  const double cx = camera.parameters[focals];
  const double cy = camera.parameters[focals + 1];
  return {1 / fx, 0, -cx / fx, 0, 1 / fy, -cy / fy, 0, 0, 1};
}

}  // namespace

DatabaseWriter::DatabaseWriter(Sqlite& file) : file_(file) {
  if (!file.query("SELECT 1 FROM sqlite_master").next()) file.run(kSchema);
  has_descriptor_types_ = file.has_column("descriptors", "type");
  // Many scripts that import matches carry a copy of the layout from before it had these.
  has_pair_poses_ = file.has_column("two_view_geometries", "qvec");
  // COLMAP wants a frame for every image or for none.
  has_frames_ = file.has_column("frames", "rig_id") && (file.query("SELECT 1 FROM frames").next() ||
                                                        !file.query("SELECT 1 FROM images").next());
}

void DatabaseWriter::begin() {
  if (!file_.is_in_transaction()) file_.run("BEGIN IMMEDIATE");
}

void DatabaseWriter::save() {
  if (file_.is_in_transaction()) file_.run("COMMIT");
  last_save_ = std::chrono::steady_clock::now();
}

void DatabaseWriter::save_if_due() {
  if (std::chrono::steady_clock::now() - last_save_ > std::chrono::seconds(1)) save();
}

void DatabaseWriter::add_camera(CaptureCamera& camera) {
  begin();
  Camera& lens = camera.guess;
  lens.id = file_.insert(
      "INSERT INTO cameras (model, width, height, params, prior_focal_length) "
      "VALUES (?, ?, ?, ?, ?)",
      static_cast<int>(lens.model), lens.width, lens.height,
      std::span(lens.parameters).first(parameter_count(lens.model)), camera.focal_is_known);
}

void DatabaseWriter::add_image(CaptureImage& image, std::uint32_t camera_id) {
  begin();
  image.id =
      file_.insert("INSERT INTO images (name, camera_id) VALUES (?, ?)", image.name, camera_id);
  if (has_frames_) add_frame(image.id, camera_id);
  if (image.location) add_location(image, camera_id);
}

void DatabaseWriter::add_frame(std::uint32_t image_id, std::uint32_t camera_id) {
  auto rigs = file_.query(
      "SELECT rig_id FROM rigs WHERE ref_sensor_id = ?1 AND ref_sensor_type = 0 UNION "
      "SELECT rig_id FROM rig_sensors WHERE sensor_id = ?1 AND sensor_type = 0",
      camera_id);
  const std::int64_t rig =
      rigs.next() ? rigs.integer(0)
                  : file_.insert("INSERT INTO rigs (ref_sensor_id, ref_sensor_type) VALUES (?, 0)",
                                 camera_id);
  file_.insert(
      "INSERT INTO frame_data (frame_id, data_id, sensor_id, sensor_type) VALUES (?, ?, ?, 0)",
      file_.insert("INSERT INTO frames (rig_id) VALUES (?)", rig), image_id, camera_id);
}

void DatabaseWriter::add_location(const CaptureImage& image, std::uint32_t camera_id) {
  const Vec3d& position = image.location->position;
  const int system = image.location->is_geodetic ? 0 : 1;
  std::array<double, 9> unknown{};
  unknown.fill(std::numeric_limits<double>::quiet_NaN());
  if (file_.has_column("images", "prior_tx")) {
    file_.insert("UPDATE images SET prior_tx = ?, prior_ty = ?, prior_tz = ? WHERE image_id = ?",
                 position[0], position[1], position[2], image.id);
  }
  if (file_.has_column("pose_priors", "corr_data_id")) {
    file_.insert(
        "INSERT INTO pose_priors (corr_data_id, corr_sensor_id, corr_sensor_type, position, "
        "coordinate_system, position_covariance, gravity) VALUES (?, ?, 0, ?, ?, ?, ?)",
        image.id, camera_id, position.entries, system, unknown, std::span(unknown).first(3));
  } else if (file_.has_column("pose_priors", "image_id")) {
    file_.insert("INSERT INTO pose_priors (image_id, position, coordinate_system) VALUES (?, ?, ?)",
                 image.id, position.entries, system);
    if (!file_.has_column("pose_priors", "position_covariance")) return;  // It came with 3.11.
    file_.insert("UPDATE pose_priors SET position_covariance = ? WHERE image_id = ?", unknown,
                 image.id);
  }
}

void DatabaseWriter::add_features(const CaptureImage& image, std::span<const Keypoint> keypoints,
                                  std::span<const std::uint8_t> descriptors) {
  if (keypoints.size() > kMaxFeatures) {
    fail("the {} features of {} are over the limit of {}; ask for fewer", keypoints.size(),
         image.name, kMaxFeatures);
  }
  begin();
  std::vector<std::array<float, 6>> frames;
  frames.reserve(keypoints.size());
  for (const auto& [x, y, scale, angle] : keypoints) {
    const float cosine = scale * std::cos(angle);
    const float sine = scale * std::sin(angle);
    frames.push_back({x, y, cosine, -sine, sine, cosine});
  }
  file_.insert("INSERT INTO keypoints (image_id, rows, cols, data) VALUES (?, ?, 6, ?)", image.id,
               frames.size(), frames);
  file_.insert(has_descriptor_types_
                   ? "REPLACE INTO descriptors (image_id, rows, cols, data, type) "
                     "VALUES (?, ?, 128, ?, 0)"
                   : "REPLACE INTO descriptors (image_id, rows, cols, data) "
                     "VALUES (?, ?, 128, ?)",
               image.id, frames.size(), descriptors);
}

void DatabaseWriter::add_pair(const Capture& capture, const ImagePair& pair,
                              std::span<const KeypointMatch> candidates) {
  begin();
  const std::int64_t key = pair_key(capture, pair.images);
  file_.insert("INSERT OR IGNORE INTO matches (pair_id, rows, cols, data) VALUES (?, ?, 2, ?)", key,
               candidates.size(), candidates);

  const TwoViewGeometry& geometry = pair.geometry;
  const Mat3d fundamental = ray_from_pixel(capture.camera_of(pair.images[1]).guess).transposed() *
                            geometry.epipolar *
                            ray_from_pixel(capture.camera_of(pair.images[0]).guess);
  const auto& [rotation, translation] = geometry.second_from_first;
  const std::array quaternion{rotation.w, rotation.v[0], rotation.v[1], rotation.v[2]};
  PairKind kind = geometry.is_essential ? PairKind::kCalibrated : PairKind::kUncalibrated;
  if (pair.matches.empty()) kind = PairKind::kUndefined;
  const auto only_if = [](bool is_known, std::span<const double> numbers) {
    return numbers.first(is_known ? numbers.size() : 0);
  };
  const bool is_posed = kind == PairKind::kCalibrated;
  const auto insert = [&](std::string_view statement, const auto&... pose) {
    file_.insert(statement, key, pair.matches.size(), pair.matches, static_cast<int>(kind),
                 only_if(!pair.matches.empty(), fundamental.entries),
                 only_if(is_posed, geometry.epipolar.entries), pose...);
  };
  if (has_pair_poses_) {
    insert(
        "INSERT OR IGNORE INTO two_view_geometries (pair_id, rows, cols, data, config, F, E, qvec, "
        "tvec) VALUES (?, ?, 2, ?, ?, ?, ?, ?, ?)",
        only_if(is_posed, quaternion), only_if(is_posed, translation.entries));
  } else {
    insert(
        "INSERT OR IGNORE INTO two_view_geometries (pair_id, rows, cols, data, config, F, E) "
        "VALUES (?, ?, 2, ?, ?, ?, ?)");
  }
}

}  // namespace tiepoint
