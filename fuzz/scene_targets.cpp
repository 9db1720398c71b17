// Models, databases, BAL and g2o.
#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <utility>

#include "io/bal.h"
#include "io/bytes.h"
#include "io/database.h"
#include "io/g2o.h"
#include "io/model_check.h"
#include "io/model_files.h"
#include "targets.h"

namespace tiepoint::fuzz {
namespace fs = std::filesystem;
namespace {

template <class T>
bool same_bits(const T& a, const T& b) {
  return std::ranges::equal(std::as_bytes(std::span(a)), std::as_bytes(std::span(b)));
}

bool is_near(const Pose& a, const Pose& b) {
  return norm((a.rotation * b.rotation.inverse()).v) < 1e-6 &&
         std::ranges::equal(a.translation.entries, b.translation.entries);
}

// An input is a model's files, with this between them.
constexpr std::string_view kNextFile = "<next>";
constexpr std::array kParts{"cameras", "images", "points3D", "rigs", "frames"};

template <ModelFormat Format>
Inputs model_seeds(const fs::path& folder) {
  Model model;
  model.cameras = {centred_camera(CameraModel::kSimpleRadial, 640, 480, 500),
                   centred_camera(CameraModel::kOpenCv, 30, 20, 25.5)};
  model.images = {{"a.jpg", 0, {}, {{1.5F, 2}, {3, 4}, {5, 6}, {7, 8}}},
                  {"no keypoints.jpg", 0, {}, {}},
                  {"b/c #1.png", 1, {Rotation::exp({0.1, 0.2, 0.3}), {1, 2, 3}}, {{9, 1}, {2, 3}}}};
  model.points = {{1, 2, 3}, {-4, 5e-3, 6}};
  model.colors = {{1, 2, 3}, {255, 0, 9}};
  model.errors = {0.5F, 1};
  model.observations = {{0, 0}, {2, 1}, {0, 3}, {2, 0}};
  model.track_starts = {0, 2, 4};
  write_model(model, folder / "seed", Format);
  Inputs seeds;
  for (const char* part : kParts) {
    seeds.push_back((seeds.empty() ? "" : seeds.back() + std::string(kNextFile)) +
                    read_file(model_file(folder / "seed", part, Format)));
  }
  return {seeds[2], seeds[4]};
}

void require_same(const Model& a, const Model& b) {
  const auto same_camera = [](const Camera& x, const Camera& y) {
    return x.id == y.id && x.model == y.model && x.width == y.width && x.height == y.height &&
           x.parameters == y.parameters;
  };
  const auto same_image = [](const PosedImage& x, const PosedImage& y) {
    return x.id == y.id && x.name == y.name && x.camera == y.camera &&
           is_near(x.cam_from_world, y.cam_from_world) && same_bits(x.keypoints, y.keypoints) &&
           same_bits(x.exact_keypoints, y.exact_keypoints);
  };
  require(std::ranges::equal(a.cameras, b.cameras, same_camera), "the cameras change");
  require(std::ranges::equal(a.images, b.images, same_image), "the images change");
  require(a.point_ids == b.point_ids && same_bits(a.points, b.points) && a.colors == b.colors &&
              a.track_starts == b.track_starts && same_bits(a.observations, b.observations),
          "the points change");
}

template <ModelFormat Format>
bool run_model(std::string_view input, const fs::path& folder) {
  const fs::path in = folder / "in";
  fs::create_directory(in);
  for (const char* part : kParts) {
    const std::size_t end = min(input.find(kNextFile), input.size());
    fs::remove(model_file(in, part, Format));
    if (!input.empty()) put(model_file(in, part, Format), input.substr(0, end));
    input.remove_prefix(min(end + kNextFile.size(), input.size()));
  }
  Model model;
  if (!accepts(in, [&] { model = read_model(in); })) return false;
  const bool is_text = model.images.size() % 2 == 1;  // Either, as writing is the slow part.
  const fs::path out = folder / (is_text ? "text" : "binary");
  try {
    write_model(model, out, is_text ? ModelFormat::kText : ModelFormat::kBinary);
  } catch (const InputError& error) {
    const std::string_view cause = error.what();
    require(cause.starts_with("a text model cannot hold the name") ||
                cause.starts_with("the model has no id left"),
            cause);
    return true;
  }
  require_same(model, read_model(out));
  return true;
}

// An input is a row of edits to a sound database: each a cell, a kind of value, a length and bytes.
constexpr std::array<std::pair<const char*, const char*>, 30> kColumns{{
    {"cameras", "camera_id"},
    {"cameras", "model"},
    {"cameras", "width"},
    {"cameras", "height"},
    {"cameras", "params"},
    {"images", "image_id"},
    {"images", "name"},
    {"images", "camera_id"},
    {"images", "prior_tx"},
    {"images", "prior_tz"},
    {"keypoints", "rows"},
    {"keypoints", "cols"},
    {"keypoints", "data"},
    {"descriptors", "rows"},
    {"descriptors", "cols"},
    {"descriptors", "data"},
    {"matches", "rows"},
    {"matches", "cols"},
    {"matches", "data"},
    {"two_view_geometries", "pair_id"},
    {"two_view_geometries", "rows"},
    {"two_view_geometries", "cols"},
    {"two_view_geometries", "data"},
    {"two_view_geometries", "config"},
    {"pose_priors", "position"},
    {"pose_priors", "coordinate_system"},
    {"keypoints", "image_id"},
    {"descriptors", "image_id"},
    {"frames", "rig_id"},
    {"frame_data", "frame_id"},
}};

enum ValueKind : std::uint8_t { kBlob, kText, kInteger, kReal, kValueKinds };

std::unique_ptr<Sqlite> database;  // Edits are rolled back, which is far faster than a new file.

std::string cell_of(std::size_t index) {
  return fmt::format("rowid = (SELECT {}(rowid) FROM {})", index % 2 == 0 ? "MIN" : "MAX",
                     kColumns[index / 2].first);
}

Inputs database_seeds(const fs::path& folder) {
  database = std::make_unique<Sqlite>(folder / "database.db", true);
  DatabaseWriter writer(*database);
  Capture capture;
  const std::array<Keypoint, 2> keypoints{{{1, 2, 3, 0.5F}, {4, 5, 6, 1}}};
  for (std::uint32_t i = 0; i < 3; ++i) {
    auto& camera = capture.cameras.emplace_back();
    camera.guess = centred_camera(static_cast<CameraModel>(2 * i), 64, 48, 50);
    writer.add_camera(camera);
    auto& image = capture.images.emplace_back();
    image.name = fmt::format("{}.jpg", i);
    image.location = Location{{50, 8, 100}};
    writer.add_image(image, camera.guess.id);
    writer.add_features(image, keypoints, std::vector<std::uint8_t>(256, 7));
  }
  const std::vector<KeypointMatch> matches{{0, 1}, {1, 0}};
  for (const ImageIds& images : {ImageIds{0, 1}, ImageIds{1, 2}}) {
    writer.add_pair(capture, {images, matches}, matches);
  }
  writer.save();
  database->run("PRAGMA journal_mode = MEMORY; PRAGMA locking_mode = EXCLUSIVE");

  Inputs seeds(kColumns.size() / 3);
  for (std::size_t i = 0; i < kColumns.size(); ++i) {
    auto row = database->query(fmt::format("SELECT {0}, typeof({0}) = 'blob' FROM {1} WHERE {2}",
                                           kColumns[i].second, kColumns[i].first, cell_of(2 * i)));
    row.next();
    const bool is_blob = row.integer(1) != 0;
    std::string value(is_blob ? row.bytes(0) : "");
    if (!is_blob) append_bytes(value, row.integer(0));
    append_bytes(seeds[i / 3], static_cast<std::uint8_t>(2 * i), is_blob ? kBlob : kInteger,
                 static_cast<std::uint16_t>(value.size()));
    seeds[i / 3] += value;
  }
  return seeds;
}

void edit_database(std::string_view input) {
  while (input.size() >= 4) {
    const std::size_t cell = unsigned_at(input, 0, 1) % (2 * kColumns.size());
    const std::uint64_t kind = unsigned_at(input, 1, 1) % kValueKinds;
    const std::string_view value = input.substr(4, unsigned_at(input, 2, 2));
    input.remove_prefix(4 + value.size());
    const std::string sql = fmt::format("UPDATE {} SET {} = ? WHERE {}", kColumns[cell / 2].first,
                                        kColumns[cell / 2].second, cell_of(cell));
    const std::uint64_t bits = unsigned_at(value, 0, 8);
    accepts(database->name(), [&] {  // The table's constraints may forbid it.
      if (kind == kBlob) database->insert(sql, std::span(value));
      if (kind == kText) database->insert(sql, value);
      if (kind == kInteger) database->insert(sql, std::bit_cast<std::int64_t>(bits));
      if (kind == kReal) database->insert(sql, std::bit_cast<double>(bits));
    });
  }
}

void read_database(const DatabaseReader& reader) {
  Capture capture = reader.read_images();
  reader.refuse_rigs();
  Model model;
  for (const CaptureCamera& camera : capture.cameras) {
    require(camera.guess.id != kNoId && camera.guess.parameters[0] > 0, "a camera is unusable");
    model.cameras.push_back(camera.guess);
  }
  for (CaptureImage& image : capture.images) {
    reader.read_keypoints(image);
    require(image.scales.size() == image.keypoints.size() &&
                reader.read_descriptors(image).size() == 128 * image.keypoints.size(),
            "an image's features differ in number");
    require(!image.location || std::isfinite(squared_norm(image.location->position)),
            "a position is not finite");
    require(image.id < kPairKeyBase, "an id does not fit a pair's key");
    model.images.push_back({image.name, image.camera, {}, image.keypoints, image.id});
  }
  reader.read_frame_ids(model);
  try {
    check_model(model, "it makes no valid model");
  } catch (const InputError& error) {
    require(false, error.what());
  }
  const auto require_valid = [&](const ImageIds& images, std::span<const KeypointMatch> matches) {
    for (const auto& [from, to] : matches) {
      require(from < capture.images.at(images[0]).keypoints.size() &&
                  to < capture.images.at(images[1]).keypoints.size(),
              "a match has no keypoint");
    }
  };
  const auto inliers = reader.count_inliers(capture);
  for (const ImagePair& pair : reader.read_pairs(capture, 1, false)) {
    require_valid(pair.images, pair.matches);
    require(inliers.at(pair.images) == pair.matches.size(), "a pair's counts differ");
    if (const auto candidates = reader.read_candidates(capture, pair.images)) {
      require_valid(pair.images, *candidates);
    }
  }
}

bool run_database(std::string_view input, const fs::path& /*folder*/) {
  database->run("BEGIN");
  edit_database(input);
  const bool is_accepted =
      accepts(database->name(), [&] { read_database(DatabaseReader(*database)); });
  database->run("ROLLBACK");
  return is_accepted;
}

Inputs bal_seeds(const fs::path& /*folder*/) {
  const Camera camera{CameraModel::kRadial, 0, 0, {500, 0, 0, 1e-7, -2e-13}};
  return {format_bal({{camera, camera},
                      {{}, {Rotation::exp({0.1, 0.2, 0.3}), {1, 2, 3}}},
                      {{1, 2, 3}, {-4, 5e-3, 6}},
                      {{0, 0, {1.5, 2}}, {1, 0, {3, -4}}, {1, 1, {5, 6}}}}),
          "\xEF\xBB\xBF# A comment\r\n1\t1 1\r\n0 0 +1 2\r\n0 0 0 0 0 0 1 0 0\r\n1 2 3"};
}

bool run_bal(std::string_view input, const fs::path& folder) {
  TextReader text(put(folder / "problem.txt", input));
  BalProblem problem;
  if (!accepts(folder, [&] { problem = read_bal(text); })) return false;
  for (const auto& [camera, point, pixel] : problem.sightings) {
    require(camera < problem.cameras.size() && point < problem.points.size() &&
                std::isfinite(pixel.cast<float>()[0]),
            "an observation is unusable");
  }
  TextReader written("what was written", format_bal(problem));
  const BalProblem again = read_bal(written);
  require(same_bits(problem.sightings, again.sightings) && same_bits(problem.points, again.points),
          "the observations or points change");
  require(std::ranges::equal(problem.cameras, again.cameras, {}, &Camera::parameters,
                             &Camera::parameters) &&
              std::ranges::equal(problem.cam_from_world, again.cam_from_world, is_near),
          "the cameras change");
  return true;
}

Inputs g2o_seeds(const fs::path& /*folder*/) {
  const std::string planar = "EDGE_SE2 3 7 1 0 0.5 1 0 0 1 0 1\n";
  const std::string spatial =
      "EDGE_SE3:QUAT 3 7 1 2 3 0 0 0 1 1 0 0 0 0 0 1 0 0 0 0 1 0 0 0 1 0 0 1 0 1\n";
  Inputs seeds{planar, spatial};
  for (const std::string& edge : {planar, spatial}) {
    TextReader text("a seed", edge + "FIX 3 # A comment\r\n");
    seeds.push_back(format_g2o(read_g2o(text)));
  }
  return seeds;
}

bool run_g2o(std::string_view input, const fs::path& folder) {
  TextReader text(put(folder / "graph.g2o", input));
  G2oFile file;
  if (!accepts(folder, [&] { file = read_g2o(text); })) return false;
  const PoseGraph& graph = file.graph;
  const auto is_unit = [](const Pose& pose) {
    return abs(square(pose.rotation.w) + squared_norm(pose.rotation.v) - 1) < 1e-9;
  };
  require(std::ranges::all_of(graph.world_from_node, is_unit), "a vertex has no rotation");
  for (const PoseEdge& edge : graph.edges) {
    require(max(edge.a, edge.b) < file.ids.size() && is_unit(edge.a_from_b), "an edge is unusable");
  }
  TextReader written("what was written", format_g2o(file));
  const G2oFile again = read_g2o(written);
  require(file.ids == again.ids && graph.is_fixed == again.graph.is_fixed &&
              std::ranges::equal(graph.world_from_node, again.graph.world_from_node, is_near),
          "the vertices change");
  require(same_bits(graph.edges, again.graph.edges), "the edges change");
  return true;
}

}  // namespace

std::vector<Target> scene_targets() {
  return {{"model_binary", model_seeds<ModelFormat::kBinary>, run_model<ModelFormat::kBinary>},
          {"model_text", model_seeds<ModelFormat::kText>, run_model<ModelFormat::kText>},
          {"database", database_seeds, run_database},
          {"bal", bal_seeds, run_bal},
          {"g2o", g2o_seeds, run_g2o}};
}

}  // namespace tiepoint::fuzz
