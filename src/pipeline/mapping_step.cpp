// Verified matches in a database to models.
#include <algorithm>
#include <numbers>
#include <set>
#include <utility>

#include "core/fail.h"
#include "io/database.h"
#include "io/model_check.h"
#include "mapper/focal_lengths.h"
#include "mapper/mapper.h"
#include "pipeline/colors.h"
#include "pipeline/diagnosis.h"
#include "pipeline/image_names.h"
#include "pipeline/job.h"
#include "tiepoint/steps.h"

namespace tiepoint {
namespace {

/// The index in the capture of each image of a model.
std::vector<std::uint32_t> find_images(const Model& model, const Capture& capture) {
  const ImageNames names(capture);
  std::vector<std::uint32_t> images;
  std::set<std::uint32_t> seen;
  for (const PosedImage& image : model.images) {
    const auto found = names.find(image.name);
    if (!found) fail("the model's image {} is not in the database", image.name);
    if (!seen.insert(*found).second) fail("the model has two images named {}", image.name);
    images.push_back(*found);
  }
  return images;
}

/// The listed images and those of `start`, with their keypoints and pairs.
PhotoSet read_photo_set(const DatabaseReader& reader, const Model& start, bool takes_others,
                        const MappingOptions& options, Monitor& monitor) {
  reader.refuse_rigs();
  std::error_code unknown;
  if (!options.photos.empty() && !is_directory(options.photos, unknown)) {
    fail<FileError>("the folder of photos {} does not exist", options.photos.string());
  }
  PhotoSet photos{options.photos, reader.read_images(), {}};
  Capture& capture = photos.capture;
  std::vector<bool> is_taken(capture.images.size());
  if (takes_others) is_taken = ImageNames(capture).select(options.image_names, monitor);
  for (const std::uint32_t image : find_images(start, capture)) is_taken[image] = true;
  std::vector<CaptureImage> taken;
  for (std::size_t i = 0; i < is_taken.size(); ++i) {
    if (!is_taken[i]) continue;
    monitor.throw_if_cancelled();
    reader.read_keypoints(taken.emplace_back(std::move(capture.images[i])));
  }
  capture.images = std::move(taken);
  capture.pairs = reader.read_pairs(capture, max(options.min_matches, 0), options.takes_watermarks);
  photos.faults.resize(capture.images.size());
  return photos;
}

void require_same_keypoints(const PosedImage& posed, const CaptureImage& image) {
  const auto is_near = [](const Vec2f& a, const Vec2f& b) { return norm(a - b) < 0.1F; };
  if (!std::ranges::equal(posed.keypoints, image.keypoints, is_near)) {
    fail(
        "the keypoints of {} are not the same in the model and in the database: clear the "
        "model's points, or use the database that it was made from",
        image.name);
  }
}

/// Puts the model's cameras in front of the database's. A camera of the database gives way to the
/// one that the model has for its images.
void adopt_cameras(const Model& model, std::span<const std::uint32_t> images, Capture& capture) {
  std::vector<CaptureCamera> cameras;
  std::set<std::uint32_t> ids;
  for (const Camera& camera : model.cameras) {
    cameras.push_back({camera, true});
    ids.insert(camera.id);
  }
  std::vector<std::uint32_t> successors(capture.cameras.size(), kNoId);
  for (std::size_t i = 0; i < images.size(); ++i) {
    const Camera& stored = capture.camera_of(images[i]).guess;
    const Camera& own = model.cameras[model.images[i].camera];
    if (own.width != stored.width || own.height != stored.height) {
      fail("{} is {} x {} in the model, but {} x {} in the database", model.images[i].name,
           own.width, own.height, stored.width, stored.height);
    }
    successors[capture.images[images[i]].camera] = model.images[i].camera;
  }
  for (std::size_t i = 0; i < successors.size(); ++i) {
    if (successors[i] != kNoId) continue;
    successors[i] = cameras.size();
    Camera& camera = cameras.emplace_back(capture.cameras[i]).guess;
    if (ids.contains(camera.id)) camera.id = kNoId;
  }
  for (CaptureImage& image : capture.images) image.camera = successors[image.camera];
  for (std::size_t i = 0; i < images.size(); ++i) {
    capture.images[images[i]].camera = model.images[i].camera;
  }
  capture.cameras = std::move(cameras);
}

/// The first `held` cameras stay as they are, whatever the options.
void set_refinement(Capture& capture, const MappingOptions& options, std::size_t held) {
  const std::set fixed(options.fixed_cameras.begin(), options.fixed_cameras.end());
  for (std::size_t i = 0; i < capture.cameras.size(); ++i) {
    CaptureCamera& camera = capture.cameras[i];
    const bool is_fixed = i < held || fixed.contains(camera.guess.id);
    camera.refine = is_fixed ? Refinement{false, false, false} : options.refine;
    if (!camera.refine.focal_length) camera.focal_is_known = true;
    // Tools that take these models without undistorting, such as LLFF, never read the point.
    if (!camera.refine.principal_point && camera.guess.model <= CameraModel::kSimpleRadial) {
      camera.refine.principal_point = false;
    }
  }
}

/// The mapper knows only points that an image sees, and a model may have others, as from a scanner.
void restore_unseen_points(const Model& start, Model& model) {
  const bool has_ids = start.point_ids.size() == start.points.size();
  for (std::size_t i = 0; i < start.points.size(); ++i) {
    if (!start.track(i).empty()) continue;
    model.points.push_back(start.points[i]);
    model.colors.push_back(start.colors[i]);
    model.errors.push_back(start.errors[i]);
    model.track_starts.push_back(model.observations.size());
    if (has_ids) model.point_ids.push_back(start.point_ids[i]);
  }
}

/// From z up to the frame that viewers of COLMAP's models expect.
void turn_y_down(Model& model) {
  const Rotation turn = Rotation::exp({std::numbers::pi / 2, 0, 0});
  for (Vec3d& point : model.points) point = turn * point;
  for (PosedImage& image : model.images) {
    image.cam_from_world.rotation = image.cam_from_world.rotation * turn.inverse();
  }
}

/// Opens the database and starts the device.
struct MappingJob {
  DeviceStart start;
  Sqlite file;
  DatabaseReader reader{file};
  Monitor& monitor;

  using RunMapper = std::function<std::vector<Model>(const MapperProgress&, const Stream&)>;

  Mapping map(PhotoSet& photos, const RunMapper& run_mapper) {
    const Stream stream(start.wait(monitor).device);
    Mapping mapping;
    mapping.models = map_and_paint(photos, monitor, [&](const MapperProgress& report) {
      measure_pairs(photos.capture, stream);
      return run_mapper(report, stream);
    });
    for (Model& model : mapping.models) reader.read_frame_ids(model);
    mapping.left_out = explain_left_out(photos, mapping.models);
    return mapping;
  }
};

Mapping run_mapping(const std::filesystem::path& database, const JobOptions& options,
                    const std::function<Mapping(MappingJob&)>& work) {
  Monitor monitor;
  Mapping mapping;
  run_job(options, monitor, [&] {
    MappingJob job{
        .start = DeviceStart(options.device), .file = {database, false}, .monitor = monitor};
    mapping = work(job);
  });
  return mapping;
}

}  // namespace

Mapping map_images(const std::filesystem::path& database, const MappingOptions& options,
                   const JobOptions& job) {
  return run_mapping(database, job, [&](MappingJob& work) {
    PhotoSet photos = read_photo_set(work.reader, {}, true, options, work.monitor);
    Capture& capture = photos.capture;
    if (capture.pairs.empty() && work.reader.count_inliers(capture).empty()) {
      fail("{} has no pairs of these images: run a matcher first", database.string());
    }
    set_refinement(capture, options, 0);
    // A COLMAP model cannot record an origin on Earth.
    for (CaptureImage& image : capture.images) image.location.reset();
    Mapping mapping = work.map(photos, [&](const MapperProgress& report, const Stream& stream) {
      return build_models(capture, report, stream);
    });
    if (mapping.models.empty()) throw ReconstructionError(explain_no_model(capture, database));
    for (Model& model : mapping.models) turn_y_down(model);
    return mapping;
  });
}

Mapping extend_model(const Model& model, const std::filesystem::path& database, Extension extension,
                     const MappingOptions& options, const JobOptions& job) {
  check_model(model, "the model");
  if (model.images.size() < 2) fail("the model must have two images or more to go on from");
  if (extension == Extension::kRegister && model.observations.empty()) {
    fail("the model has no points to place images by: run point_triangulator first");
  }
  return run_mapping(database, job, [&](MappingJob& work) {
    const bool places_images = extension != Extension::kTriangulate;
    PhotoSet photos = read_photo_set(work.reader, model, places_images, options, work.monitor);
    if (extension == Extension::kRegister) photos.folder.clear();  // Points keep their colours.
    Capture& capture = photos.capture;
    const std::vector<std::uint32_t> images = find_images(model, capture);
    for (std::size_t i = 0; i < images.size() && !model.points.empty(); ++i) {
      require_same_keypoints(model.images[i], capture.images[images[i]]);
    }
    adopt_cameras(model, images, capture);
    const bool holds_cameras = extension == Extension::kRegister || extension == Extension::kGrow;
    set_refinement(capture, options, holds_cameras ? model.cameras.size() : 0);
    Mapping mapping = work.map(photos, [&](const MapperProgress& report, const Stream& stream) {
      return std::vector{extend_model(capture, model, images, extension, report, stream)};
    });
    if (mapping.models.front().points.empty()) {
      fail<ReconstructionError>(
          "no points: the matches in {} do not fit the model's cameras and poses, which must map "
          "the world to each camera",
          database.string());
    }
    if (extension == Extension::kRegister) restore_unseen_points(model, mapping.models.front());
    return mapping;
  });
}

}  // namespace tiepoint
