#include "mapper/model_builder.h"

#include <optional>
#include <utility>

#include "mapper/adjustment.h"
#include "mapper/intrinsics.h"
#include "mapper/keypoint_noise.h"
#include "mapper/points.h"
#include "mapper/track_sample.h"
#include "mapper/tracks.h"

namespace tiepoint {
namespace {

constexpr double kTolerance = 4;  // Pixels, times tolerance_scale().
/// Before the whole model is adjusted, so that tracks can span the drift that it is to remove.
constexpr double kDriftTolerance = 8;
constexpr double kGrowthBetweenAdjustments = 1.3;
constexpr std::size_t kLeastSightings = 15;  // For an image to stay.
constexpr std::size_t kSampleCells = 150;

BundleOptions until(int max_iterations, double cost_tolerance) {
  BundleOptions options;
  options.max_iterations = max_iterations;
  options.cost_tolerance = cost_tolerance;
  options.loss_scale = kLossScale;
  return options;
}

/// About `cells` tracks for each image, and more in a few images, which can afford and need them.
std::vector<PointId> sample(const PartialModel& model, std::span<const std::uint32_t> images,
                            std::size_t cells) {
  return sample_tracks(model, images,
                       max(cells, min(4 * cells, 24 * cells / max<std::size_t>(images.size(), 1))));
}

std::size_t sighting_count(const PartialModel& model, std::uint32_t image) {
  std::size_t count = 0;
  for (Node node = model.graph().begin(image); node < model.graph().end(image); ++node) {
    if (model.point_of(node) != kNoPoint) ++count;
  }
  return count;
}

}  // namespace

ModelBuilder::ModelBuilder(PartialModel start, const std::vector<bool>& is_available,
                           MapperProgress on_progress, Stream stream)
    : model_(std::move(start)),
      start_cameras_(model_.cameras),
      is_pinned_(is_available.size()),
      registrar_(is_available),
      on_progress_(std::move(on_progress)),
      stream_(std::move(stream)) {}

void ModelBuilder::grow(const Seed& seed) {
  model_.place(seed.images[0], Pose{});
  model_.place(seed.images[1], seed.second_from_first);
  model_.update_rays(model_.placed());
  grow();
}

void ModelBuilder::grow() {
  settle_all();
  double next_adjustment = 0;
  for (bool is_settled = true; model_.placed().size() >= 2;) {
    report();
    const std::vector<std::uint32_t> images = registrar_.place_ready_images(model_, stream_);
    if (images.empty() && is_settled) return;
    // Before giving up, see what the best model so far can place.
    const auto size = static_cast<double>(model_.placed().size());
    is_settled = images.empty() || size >= next_adjustment;
    if (is_settled) {
      settle_all();
      next_adjustment = kGrowthBetweenAdjustments * size;
    } else {
      settle_new(images);
    }
  }
}

void ModelBuilder::register_images() {
  while (true) {
    report();
    const std::vector<std::uint32_t> images = registrar_.place_ready_images(model_, stream_);
    if (images.empty()) return;
    // The points give way as far as their other sightings let them, and are then put back.
    const std::vector<PointId> points = model_.points_seen_by(images);
    std::vector<Vec3d> positions;
    positions.reserve(points.size());
    for (const PointId point : points) positions.push_back(model_.position(point));
    adjust(images, points, lens_freedom(model_, images, start_cameras_), until(20, 1e-3));
    for (std::size_t i = 0; i < points.size(); ++i) {
      model_.move(points[i], positions[i]);
      model_.detach_if(points[i], [&](Node node) {
        return !is_pinned_[model_.graph().image_of(node)] &&
               model_.squared_miss(node, positions[i]) > square(kTolerance);
      });
    }
    for (const std::uint32_t image : images) {
      if (!is_sound(image)) model_.remove(image);
    }
  }
}

void ModelBuilder::pin(std::span<const std::uint32_t> images) {
  for (const std::uint32_t image : images) is_pinned_[image] = true;
}

bool ModelBuilder::is_sound(std::uint32_t image) const {
  return is_pinned_[image] || (sighting_count(model_, image) >= kLeastSightings &&
                               is_plausible(model_.camera_of(image)));
}

void ModelBuilder::settle_new(std::span<const std::uint32_t> images) {
  grow_tracks(model_, images, kTolerance);
  adjust(images, sample(model_, images, kSampleCells), lens_freedom(model_, images, start_cameras_),
         until(5, 1e-2));
  retriangulate(model_, model_.points_seen_by(images));
  clean_up(images);
}

void ModelBuilder::settle_all() {
  const std::vector<std::uint32_t> images = model_.placed();
  grow_tracks(model_, images, kDriftTolerance);
  adjust(images, sample(model_, images, kSampleCells), lens_freedom(model_, images, start_cameras_),
         until(20, 2e-3));
  retriangulate(model_, model_.all_points());
  clean_up(images);
  model_.noise = measure_noise(model_);
}

void ModelBuilder::clean_up(std::span<const std::uint32_t> images) {
  filter_points(model_, model_.points_seen_by(images), kTolerance);
  for (const std::uint32_t image : images) {
    if (!is_sound(image)) model_.remove(image);
  }
  for (std::size_t i = 0; i < start_cameras_.size(); ++i) {
    if (!is_plausible(model_.cameras[i])) model_.cameras[i] = start_cameras_[i];
  }
}

std::vector<CameraFreedom> ModelBuilder::final_freedom(std::span<const PointId> points) {
  std::vector<CameraFreedom> freedom = lens_freedom(model_, model_.placed(), start_cameras_);
  std::vector<CameraFreedom> trial = freedom;
  bool is_in_doubt = false;
  for (std::size_t i = 0; i < trial.size(); ++i) {
    const std::optional<bool> asked = model_.capture().cameras[i].refine.principal_point;
    if (!asked.value_or(trial[i].is_free[0])) continue;
    free_principal_point(start_cameras_[i], trial[i]);
    if (asked) freedom[i] = trial[i];
    is_in_doubt = is_in_doubt || !asked;
  }
  if (!is_in_doubt) return freedom;
  BundleOptions options = until(0, 0);
  options.wants_camera_covariances = true;
  const auto covariances = adjust(model_.placed(), points, trial, options).camera_covariances;
  for (std::size_t i = 0; i < covariances.size(); ++i) {
    if (constrains_principal_point(model_.cameras[i], covariances[i])) freedom[i] = trial[i];
  }
  return freedom;
}

void ModelBuilder::finish() {
  const std::vector<std::uint32_t> images = model_.placed();
  // The weakly held directions take many iterations, which are cheap on a sample.
  const std::vector<PointId> points = sample(model_, images, 2 * kSampleCells);
  const std::vector<CameraFreedom> freedom = final_freedom(points);
  adjust(images, points, freedom, until(100, 1e-4));
  retriangulate(model_, model_.all_points());
  filter_points(model_, model_.all_points(), kTolerance);
  model_.noise = measure_noise(model_);

  report();
  grow_tracks(model_, images, kTolerance);
  retriangulate(model_, model_.all_points());
  adjust(images, model_.all_points(), freedom, until(25, 1e-3));
  clean_up(images);
  if (!model_.placed().empty()) complete_cameras(freedom);
}

void ModelBuilder::complete_cameras(std::span<const CameraFreedom> simple_freedom) {
  const std::vector<std::uint32_t> images = model_.placed();
  const std::vector<int> users = model_.camera_users();
  bool gains = false;
  for (std::size_t i = 0; i < users.size(); ++i) {
    const CaptureCamera& given = model_.capture().cameras[i];
    if (users[i] == 0 || model_.cameras[i].model == given.guess.model) continue;
    gains = gains || given.refine.focal_length || given.refine.distortion;
    // Where the data say nothing of the second focal length, it is believed to equal the first.
    start_cameras_[i].parameters[0] = model_.cameras[i].parameters[0];
    start_cameras_[i] = in_full(start_cameras_[i], given.guess.model);
  }
  if (!gains) return;

  PartialModel simple = model_;
  std::vector<CameraFreedom> freedom = lens_freedom(model_, images, start_cameras_);
  for (std::size_t i = 0; i < users.size(); ++i) {
    Camera& camera = model_.cameras[i];
    if (simple_freedom[i].is_free[focal_count(camera.model)]) {
      free_principal_point(start_cameras_[i], freedom[i]);
    }
    camera = in_full(camera, start_cameras_[i].model);
  }
  const std::vector<PointId> points = sample(model_, images, 2 * kSampleCells);
  const BundleSummary trial = adjust(images, points, freedom, until(50, 1e-4));
  if (!trial.succeeded || trial.final_cost > kCostLeftByFullLens * trial.initial_cost) {
    model_ = std::move(simple);
    return;
  }
  retriangulate(model_, model_.all_points());
  adjust(images, model_.all_points(), freedom, until(25, 1e-3));
  clean_up(images);
}

BundleSummary ModelBuilder::adjust(std::span<const std::uint32_t> images,
                                   std::span<const PointId> points,
                                   std::span<const CameraFreedom> freedom, BundleOptions options) {
  report();
  options.on_iteration = [this] { report(); };
  std::vector<std::uint32_t> moving;
  std::vector<std::uint32_t> pinned;
  for (const std::uint32_t image : images) (is_pinned_[image] ? pinned : moving).push_back(image);
  BundleSummary summary = tiepoint::adjust(model_, moving, points, freedom, options, stream_);
  model_.update_rays(pinned);  // Their cameras may have changed.
  return summary;
}

}  // namespace tiepoint
