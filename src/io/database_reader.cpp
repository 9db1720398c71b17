#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "core/fail.h"
#include "core/limits.h"
#include "io/database.h"
#include "io/image_name.h"
#include "io/model_check.h"
#include "tiepoint/lens.h"

namespace tiepoint {
namespace {

constexpr int kSiftBytes = 128;

template <class T>
std::vector<T> array_of(std::string_view bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  bytes.copy(reinterpret_cast<char*>(values.data()), values.size() * sizeof(T));
  return values;
}

/// Whether a row that opens with rows, cols and data has as many bytes as it says.
bool is_whole(const Sqlite::Rows& row, std::size_t element_bytes) {
  return row.integer(0) >= 0 && row.integer(1) >= 0 &&
         row.real(0) * row.real(1) * static_cast<double>(element_bytes) ==
             static_cast<double>(row.bytes(2).size());
}

std::optional<std::uint32_t> find_image(const Capture& capture, std::int64_t id) {
  const auto id_of = [](const CaptureImage& image) { return std::int64_t{image.id}; };
  const auto found = std::ranges::lower_bound(capture.images, id, {}, id_of);
  if (found == capture.images.end() || found->id != id) return std::nullopt;
  return found - capture.images.begin();
}

/// Pairs outlive their images when those are deleted.
std::optional<ImageIds> find_pair(const Capture& capture, std::int64_t key) {
  const auto first = find_image(capture, key / kPairKeyBase);
  const auto second = find_image(capture, key % kPairKeyBase);
  if (!first || !second || *first >= *second) return std::nullopt;
  return ImageIds{*first, *second};
}

CaptureCamera camera_of(const Sqlite::Rows& row) {
  const CameraModel model = camera_model_of_id(row.integer(1));
  const auto is_side = [](std::int64_t side) { return side > 0 && side <= kMaxImageSide; };
  if (!is_side(row.integer(2)) || !is_side(row.integer(3))) {
    fail("its size is {} x {}: expected sides from 1 to the limit of {}", row.integer(2),
         row.integer(3), kMaxImageSide);
  }
  if (row.bytes(4).size() != parameter_count(model) * sizeof(double)) {
    fail("{} has {} parameters of 8 bytes, but there are {} bytes", name_of(model),
         parameter_count(model), row.bytes(4).size());
  }
  Camera camera{model, static_cast<int>(row.integer(2)), static_cast<int>(row.integer(3))};
  std::ranges::copy(array_of<double>(row.bytes(4)), camera.parameters.begin());
  camera.id = static_cast<std::uint32_t>(row.integer(0));
  if (const auto fault = fault_of_camera(camera)) fail("{}", *fault);
  const double focal = min(camera.parameters[0], camera.parameters[focal_count(model) - 1]);
  if (focal <= 0) fail("its focal length is {}", focal);
  return {camera, row.integer(5) != 0};
}

/// Throws unless the table has few enough rows, with ids that are distinct and below `end`.
void check_ids(const Sqlite& file, std::string_view thing, std::int64_t end) {
  auto count = file.query(fmt::format("SELECT COUNT(*) FROM (SELECT 1 FROM {}s LIMIT ?)", thing),
                          kMaxImages + 1);
  if (count.next() && std::cmp_greater(count.integer(0), kMaxImages)) {
    fail("{} is over the limit of {} {}s", file.name(), kMaxImages, thing);
  }
  auto ids = file.query(fmt::format("SELECT {0}_id FROM {0}s ORDER BY {0}_id", thing));
  for (std::int64_t last = -1; ids.next(); last = ids.integer(0)) {
    if (ids.integer(0) <= last || ids.integer(0) >= end) {
      fail("{}: {} {}: expected an id of its own, from 0 to {}", file.name(), thing, ids.integer(0),
           end - 1);
    }
  }
}

}  // namespace

Capture DatabaseReader::read_images() const {
  check_ids(file_, "camera", kNoId);
  check_ids(file_, "image", kPairKeyBase);
  Capture capture;
  std::map<std::int64_t, std::uint32_t> camera_by_id;
  auto cameras = file_.query(
      "SELECT camera_id, model, width, height, params, prior_focal_length FROM cameras "
      "ORDER BY camera_id");
  while (cameras.next()) {
    camera_by_id.emplace(cameras.integer(0), capture.cameras.size());
    try {
      capture.cameras.push_back(camera_of(cameras));
    } catch (const InputError& error) {
      fail("{}: camera {}: {}", file_.name(), cameras.integer(0), error.what());
    }
  }
  auto images = file_.query("SELECT image_id, name, camera_id FROM images ORDER BY image_id");
  while (images.next()) {
    CaptureImage& image = capture.images.emplace_back();
    image.id = static_cast<std::uint32_t>(images.integer(0));
    if (const auto fault = fault_of_name(images.bytes(1))) {
      fail("{}: image {}: {}", file_.name(), image.id, *fault);
    }
    image.name = images.bytes(1);
    const auto camera = camera_by_id.find(images.integer(2));
    if (camera == camera_by_id.end()) {
      fail("{}: {} has camera {}, which is not there", file_.name(), image.name, images.integer(2));
    }
    image.camera = camera->second;
  }
  read_locations(capture);
  return capture;
}

void DatabaseReader::read_locations(Capture& capture) const {
  const auto locate = [&](std::int64_t id, const Vec3d& position, bool is_geodetic) {
    const auto image = find_image(capture, id);
    const auto is_known = [&](int axis) { return abs(position[axis]) < 1e15; };  // NaN is none.
    if (!image || !is_known(0) || !is_known(1)) return;
    capture.images[*image].location = {{position[0], position[1], is_known(2) ? position[2] : 0},
                                       is_geodetic};
  };
  if (file_.has_column("images", "prior_tx")) {
    auto rows = file_.query(
        "SELECT image_id, prior_tx, prior_ty, prior_tz FROM images WHERE prior_tx OR prior_ty");
    while (rows.next()) locate(rows.integer(0), {rows.real(1), rows.real(2), rows.real(3)}, true);
  }
  if (!file_.has_column("pose_priors", "position")) return;
  auto rows = file_.query(file_.has_column("pose_priors", "image_id")
                              ? "SELECT image_id, position, coordinate_system FROM pose_priors"
                              : "SELECT corr_data_id, position, coordinate_system FROM pose_priors "
                                "WHERE corr_sensor_type = 0");
  while (rows.next()) {
    const auto position = array_of<Vec3d>(rows.bytes(1));
    if (position.size() == 1) locate(rows.integer(0), position[0], rows.integer(2) == 0);
  }
}

void DatabaseReader::refuse_rigs() const {
  if (!file_.has_column("rig_sensors", "rig_id")) return;
  auto rigs = file_.query("SELECT rig_id, COUNT(*) + 1 FROM rig_sensors GROUP BY rig_id");
  if (rigs.next()) {
    fail(
        "{}: rig {} has {} sensors, and multi-camera rigs are not supported: give each camera a "
        "rig of its own",
        file_.name(), rigs.integer(0), rigs.integer(1));
  }
}

void DatabaseReader::refuse_stale_matches(const Capture& featureless) const {
  if (featureless.images.empty()) return;
  auto pairs = file_.query(
      "SELECT pair_id FROM matches WHERE rows > 0 UNION ALL "
      "SELECT pair_id FROM two_view_geometries WHERE rows > 0");
  while (pairs.next()) {
    for (const std::int64_t id :
         {pairs.integer(0) / kPairKeyBase, pairs.integer(0) % kPairKeyBase}) {
      const auto image = find_image(featureless, id);
      if (!image) continue;
      fail(
          "{}: {} has matches but no keypoints, and new ones would not fit them: delete its rows "
          "in matches and two_view_geometries too, or start a new database",
          file_.name(), featureless.images[*image].name);
    }
  }
}

void DatabaseReader::read_frame_ids(Model& model) const {
  if (!file_.has_column("frame_data", "frame_id")) return;
  for (const PosedImage& image : model.images) {
    auto row = file_.query(
        "SELECT frame_id, rig_id, sensor_id FROM frame_data JOIN frames USING (frame_id) "
        "WHERE data_id = ? AND sensor_type = 0",
        image.id);
    if (!row.next()) continue;
    const std::uint32_t camera = model.cameras[image.camera].id;
    if (row.integer(0) != image.id) model.frame_ids[image.id] = row.integer(0);
    if (row.integer(2) == camera && row.integer(1) != camera)
      model.rig_ids[camera] = row.integer(1);
  }
}

bool DatabaseReader::has_keypoints(const CaptureImage& image) const {
  return file_.query("SELECT 1 FROM keypoints WHERE image_id = ?", image.id).next();
}

void DatabaseReader::read_keypoints(CaptureImage& image) const {
  auto count = file_.query("SELECT rows FROM keypoints WHERE image_id = ?", image.id);
  if (count.next() && std::cmp_greater(count.integer(0), kMaxFeatures)) {
    fail("{}: the {} keypoints of {} are over the limit of {}", file_.name(), count.integer(0),
         image.name, kMaxFeatures);
  }
  auto row = file_.query("SELECT rows, cols, data FROM keypoints WHERE image_id = ?", image.id);
  if (!row.next() || row.integer(0) == 0) return;
  const std::int64_t columns = row.integer(1);
  if ((columns != 2 && columns != 4 && columns != 6) || !is_whole(row, sizeof(float))) {
    fail("{}: the keypoints of {} are {} x {} in {} bytes: expected 2, 4 or 6 columns of float32",
         file_.name(), image.name, row.integer(0), columns, row.bytes(2).size());
  }
  const auto values = array_of<float>(row.bytes(2));
  for (std::size_t first = 0; first < values.size(); first += columns) {
    const float* at = &values[first];
    float scale = 0;
    if (columns == 4) scale = std::abs(at[2]);
    if (columns == 6) scale = (norm(Vec2f{at[2], at[4]}) + norm(Vec2f{at[3], at[5]})) / 2;
    if (!std::isfinite(at[0] + at[1] + scale)) {
      fail("{}: keypoint {} of {} is not finite", file_.name(), image.keypoints.size(), image.name);
    }
    image.keypoints.push_back({at[0], at[1]});
    image.scales.push_back(scale);
  }
}

std::vector<std::uint8_t> DatabaseReader::read_descriptors(const CaptureImage& image) const {
  if (image.keypoints.empty()) return {};
  file_.allow_value_of(kSiftBytes * image.keypoints.size());
  auto row = file_.query(file_.has_column("descriptors", "type")
                             ? "SELECT rows, cols, data, type FROM descriptors WHERE image_id = ?"
                             : "SELECT rows, cols, data, 0 FROM descriptors WHERE image_id = ?",
                         image.id);
  if (!row.next()) {
    fail(
        "{}: {} has no descriptors, so only matches that are there can be verified: list those "
        "pairs for matches_importer",
        file_.name(), image.name);
  }
  if (row.integer(3) > 0 || row.integer(1) != kSiftBytes) {
    fail(
        "{}: the descriptors of {} are not SIFT's (type {}, {} bytes each): match them with the "
        "program that made them",
        file_.name(), image.name, row.integer(3), row.integer(1));
  }
  if (row.integer(0) != std::ssize(image.keypoints) || !is_whole(row, 1)) {
    fail("{}: {} has {} keypoints, but {} descriptors in {} bytes", file_.name(), image.name,
         image.keypoints.size(), row.integer(0), row.bytes(2).size());
  }
  return array_of<std::uint8_t>(row.bytes(2));
}

std::map<ImageIds, std::uint32_t> DatabaseReader::count_inliers(const Capture& capture) const {
  std::map<ImageIds, std::uint32_t> counts;
  auto rows = file_.query("SELECT pair_id, rows FROM two_view_geometries");
  while (rows.next()) {
    if (const auto images = find_pair(capture, rows.integer(0))) {
      counts.emplace_hint(counts.end(), *images, rows.integer(1));
    }
  }
  return counts;
}

std::vector<KeypointMatch> DatabaseReader::matches_of(const Sqlite::Rows& row,
                                                      const Capture& capture,
                                                      const ImageIds& images) const {
  const CaptureImage& first = capture.images[images[0]];
  const CaptureImage& second = capture.images[images[1]];
  if (row.integer(0) == 0) return {};
  if (std::cmp_greater(row.integer(0), kMaxFeatures)) {
    fail("{}: the {} matches of {} and {} are over the limit of {}", file_.name(), row.integer(0),
         first.name, second.name, kMaxFeatures);
  }
  if (row.integer(1) != 2 || !is_whole(row, sizeof(std::uint32_t))) {
    fail("{}: the matches of {} and {} are {} x {} in {} bytes: expected 2 columns of uint32",
         file_.name(), first.name, second.name, row.integer(0), row.integer(1),
         row.bytes(2).size());
  }
  auto matches = array_of<KeypointMatch>(row.bytes(2));
  for (const auto& [from, to] : matches) {
    if (from >= first.keypoints.size() || to >= second.keypoints.size()) {
      fail("{}: keypoint {} of {} is matched to keypoint {} of {}, but they have {} and {}",
           file_.name(), from, first.name, to, second.name, first.keypoints.size(),
           second.keypoints.size());
    }
  }
  return matches;
}

std::optional<std::vector<KeypointMatch>> DatabaseReader::read_candidates(
    const Capture& capture, const ImageIds& images) const {
  auto row = file_.query("SELECT rows, cols, data FROM matches WHERE pair_id = ?",
                         pair_key(capture, images));
  if (!row.next()) return std::nullopt;
  return matches_of(row, capture, images);
}

std::vector<ImagePair> DatabaseReader::read_pairs(const Capture& capture, std::size_t min_inliers,
                                                  bool takes_watermarks) const {
  std::vector<ImagePair> pairs;
  auto rows = file_.query(
      "SELECT rows, cols, data, pair_id, config FROM two_view_geometries WHERE rows >= ?",
      max<std::size_t>(min_inliers, 1));
  while (rows.next()) {
    if (!takes_watermarks && rows.integer(4) == static_cast<int>(PairKind::kWatermark)) continue;
    if (const auto images = find_pair(capture, rows.integer(3))) {
      pairs.push_back({*images, matches_of(rows, capture, *images)});
    }
  }
  std::ranges::sort(pairs, comes_before, &ImagePair::images);
  return pairs;
}

}  // namespace tiepoint
