// Photos to features in a database.
#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "io/database.h"
#include "io/photo_folder.h"
#include "pipeline/feature_stage.h"
#include "pipeline/image_names.h"
#include "pipeline/job.h"
#include "pipeline/memory_plan.h"
#include "tiepoint/steps.h"

namespace tiepoint {
namespace {

struct HostFeatures {
  std::uint32_t image = 0;
  std::vector<Keypoint> keypoints;
  std::vector<std::uint8_t> descriptors;
};

std::vector<std::string> names_to_take(const std::filesystem::path& folder,
                                       const ExtractionOptions& options) {
  std::vector<std::string> names = options.image_names ? *options.image_names : list_photos(folder);
  if (!options.image_names)
    Masks(options.mask_folder, options.common_mask).remove_from(names, folder);
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  if (!names.empty()) return names;
  if (options.image_names) fail("the list of images is empty");
  fail("there are no photos in '{}': expected {} files", folder.string(), kPhotoFormats);
}

/// Whether new photos may join an earlier run's camera, as they would have in one run.
bool can_join(const Camera& stored, const Camera& guess, const CameraOptions& options) {
  return stored.model == guess.model && stored.width == guess.width &&
         stored.height == guess.height &&
         (options.parameters.empty() || stored.parameters == guess.parameters);
}

/// Gives the photos and their cameras the ids that they have in the database, and returns which
/// photos have their keypoints there.
std::vector<bool> join_with_stored(PhotoSet& photos, const DatabaseReader& reader,
                                   const ExtractionOptions& options, Monitor& monitor) {
  const Capture stored = reader.read_images();
  const ImageNames names(stored);
  const auto id_of = [](const CaptureCamera& camera) { return camera.guess.id; };
  const auto chosen = std::ranges::find(stored.cameras, options.camera_id.value_or(kNoId), id_of);
  if (options.camera_id && chosen == stored.cameras.end()) {
    fail("the database has no camera {}", *options.camera_id);
  }
  std::vector<bool> is_known(photos.capture.images.size());
  std::size_t overruled = 0;
  Capture featureless;
  for (std::size_t i = 0; i < is_known.size(); ++i) {
    CaptureImage& image = photos.capture.images[i];
    const auto old = names.find(image.name);
    if (old) image.id = stored.images[*old].id;
    is_known[i] = old && reader.has_keypoints(image);
    if (old && !is_known[i]) featureless.images.push_back(image);
    if (!photos.faults[i].empty() || (!old && !options.camera_id)) continue;

    const Camera& given = old ? stored.camera_of(*old).guess : chosen->guess;
    Camera& guess = photos.capture.cameras[image.camera].guess;
    if (!is_known[i]) photos.require_size(i, {guess.width, guess.height}, given, monitor);
    if (options.camera_id) {
      guess.id = *options.camera_id;
    } else if (!can_join(given, guess, options.cameras)) {
      ++overruled;
    } else if (guess.id == kNoId) {
      guess.id = given.id;
    }
  }
  std::ranges::sort(featureless.images, {}, &CaptureImage::id);
  reader.refuse_stale_matches(featureless);
  if (overruled > 0) {
    monitor.say(fmt::format(
        "{} photos keep the camera that the database has for them, which is not as these options "
        "say; to change it, start a new database",
        overruled));
  }
  return is_known;
}

ExtractionSummary extract(const std::filesystem::path& database, PhotoSet photos,
                          const ExtractionOptions& options, Device device, Monitor& monitor) {
  monitor.start_over(Stage::kFeatures);
  FeatureStage stage(photos,
                     {.max_features = options.max_features,
                      .max_side = max(options.max_image_size, 0),
                      .mask_folder = options.mask_folder,
                      .common_mask = options.common_mask},
                     device, monitor);
  Sqlite file(database, true);
  DatabaseWriter writer(file);
  const std::vector<bool> is_known =
      join_with_stored(photos, DatabaseReader(file), options, monitor);
  std::vector<std::uint32_t> wanted;
  for (std::uint32_t i = 0; i < is_known.size(); ++i) {
    if (!is_known[i]) wanted.push_back(i);
  }

  const auto describe = [&](const DecodedPhoto& decoded) {
    const Features features = stage.describe(decoded);
    return HostFeatures{decoded.image, to_host(features.keypoints), to_host(features.descriptors)};
  };
  ExtractionSummary summary{0, is_known.size() - wanted.size(), {}};
  // An image enters with its features, so ids have no gaps and a killed run leaves no half of one.
  const auto store = [&](const HostFeatures& features) {
    CaptureImage& image = photos.capture.images[features.image];
    if (const std::string& fault = photos.faults[features.image]; !fault.empty()) {
      summary.skipped.push_back({image.name, fault});
      return;
    }
    if (image.id == kNoId) {
      CaptureCamera& camera = photos.capture.cameras[image.camera];
      if (camera.guess.id == kNoId) writer.add_camera(camera);
      writer.add_image(image, camera.guess.id);
    }
    writer.add_features(image, features.keypoints, features.descriptors);
    writer.save_if_due();
    ++summary.extracted;
  };
  run_line(stage.decoding(wanted) & station<DecodedPhoto, HostFeatures>(describe) &
           station<HostFeatures, void>(store));
  writer.save();
  if (summary.extracted + summary.known == 0) {
    fail("none of the photos can be used: {}", summary.skipped.front().reason);
  }
  return summary;
}

}  // namespace

ExtractionSummary extract_features(const std::filesystem::path& database,
                                   const std::filesystem::path& photos,
                                   const ExtractionOptions& options, const JobOptions& job) {
  if (options.max_features < 1) {
    fail("the most features in a photo are {}: expected 1 or more", options.max_features);
  }
  Monitor monitor;
  ExtractionSummary summary;
  run_job(job, monitor, [&] {
    DeviceStart start(job.device);
    const PhotoSet surveyed =
        survey_photos(photos, names_to_take(photos, options), options.cameras, monitor);
    run_within_memory(start.wait(monitor).device, 0, monitor, [&](const MemoryPlan& plan) {
      summary = extract(database, surveyed, options, plan.features, monitor);
    });
  });
  return summary;
}

}  // namespace tiepoint
