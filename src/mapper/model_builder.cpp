#include "mapper/model_builder.h"

#include <optional>
#include <ranges>
#include <utility>

#include "mapper/adjustment.h"
#include "mapper/distinct.h"
#include "mapper/gps_fit.h"
#include "mapper/intrinsics.h"
#include "mapper/keypoint_noise.h"
#include "mapper/lens_choice.h"
#include "mapper/misfit.h"
#include "mapper/points.h"
#include "mapper/track_sample.h"
#include "mapper/tracks.h"
#include "mapper/upright.h"

namespace tiepoint {
namespace {

constexpr double kTolerance = 4;  // Pixels, times tolerance_scale().
/// Before the whole model is adjusted, so that tracks can span the drift that it is to remove.
constexpr double kDriftTolerance = 8;
constexpr double kGrowthBetweenAdjustments = 1.3;
constexpr std::size_t kLeastSightings = 15;  // For an image to stay.
constexpr std::size_t kSampleCells = 150;
constexpr int kLeastUsersToChoose = 3;  // Placed photos, to tell a camera's model.

BundleOptions until(int max_iterations, double cost_tolerance) {
  BundleOptions options;
  options.max_iterations = max_iterations;
  options.cost_tolerance = cost_tolerance;
  options.loss_scale = kLossScale;
  options.prior_loss_scale = kFixLossScale;
  return options;
}

/// About `cells` tracks for each image, and more in a few images, which can afford and need them.
std::vector<PointId> sample(const PartialModel& model, std::span<const std::uint32_t> images,
                            std::size_t cells) {
  return sample_tracks(model, images,
                       max(cells, min(4 * cells, 24 * cells / max<std::size_t>(images.size(), 1))));
}

std::size_t sighting_count(const PartialModel& model) {
  std::size_t count = 0;
  for (const PointId point : model.all_points()) count += model.track(point).size();
  return count;
}

/// The next model to try for a camera, which may be the one that it has.
CameraModel richer_model(const CaptureCamera& given, const Camera& camera, bool misfits,
                         bool is_last_try) {
  if (!given.model_is_open) {
    const bool gains = is_last_try && (given.refine.focal_length || given.refine.distortion);
    return gains ? given.guess.model : camera.model;
  }
  if (!misfits) return camera.model;
  if (!is_last_try) return CameraModel::kRadial;
  return is_fisheye(camera.model) ? CameraModel::kOpenCvFisheye : CameraModel::kOpenCv;
}

}  // namespace

ModelBuilder::ModelBuilder(PartialModel start, const std::vector<bool>& is_available,
                           MapperProgress on_progress, Stream stream, Registrar::Order order)
    : model_(std::move(start)),
      start_cameras_(model_.cameras),
      is_pinned_(is_available.size()),
      registrar_(is_available, order),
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
  double next_adjustment = kGrowthBetweenAdjustments * static_cast<double>(model_.placed().size());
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

Joints ModelBuilder::grow(const Groundwork& ground, std::span<const ImageGroup> parts,
                          bool trusts_parts) {
  const std::vector<Piece> pieces = grow_pieces(ground, parts, on_progress_, model_);
  if (pieces.empty()) return {};
  // Pieces fit each other only with the same cameras, which all of them together know best. What a
  // lens model misses bends all pieces alike, and a long chain of them beyond an adjustment's
  // reach.
  const std::vector<std::uint32_t> images = model_.placed();
  const std::vector<PointId> points = sample(model_, images, kSampleCells);
  retriangulate(model_, points);
  adjust(images, points, lens_freedom(model_, images, start_cameras_), until(30, 1e-3));
  retriangulate(model_, model_.all_points());
  calibrate();
  Joints joints = join_pieces(model_, pieces, trusts_parts, stream_);
  even_out(joints.points);
  grow();
  return joints;
}

void ModelBuilder::even_out(std::vector<PointId> joined) {
  const std::vector<std::uint32_t> images = model_.placed();
  std::erase_if(joined, [&](PointId point) { return model_.track(point).empty(); });
  std::ranges::copy(sample(model_, images, kSampleCells), std::back_inserter(joined));
  BundleOptions options = until(50, 1e-3);
  options.loss_scale = 0;  // Or the few tracks across a seam would give way as outliers.
  adjust(images, distinct(std::move(joined)), lens_freedom(model_, images, start_cameras_),
         options);
  retriangulate(model_, model_.all_points());
}

void ModelBuilder::close_loops() {
  constexpr int kMostFailures = 3;  // Each costs a few adjustments.
  std::vector<bool> tried(is_pinned_.size());
  for (int failures = 0; failures < kMostFailures;) {
    const std::optional<Seam> seam = find_seam(model_, tried, stream_);
    if (!seam) return;
    if (try_closing(*seam)) {
      grow();
    } else {
      ++failures;
    }
  }
}

bool ModelBuilder::try_closing(const Seam& seam) {
  constexpr double kLeastKept = 0.98;
  constexpr double kMostVariance = 1.25;
  PartialModel open = model_;
  const std::vector<std::uint32_t> images = model_.placed();
  close_seam(model_, seam);
  even_out(seam.sightings | std::views::values | std::ranges::to<std::vector>());
  settle_all();

  // Drift is a deformation that the sightings hardly notice, and so is undoing it.
  const Node some = seam.sightings.front().first;
  const auto is_joined = [&](const Sighting& each) {
    return model_.point_of(each.first) == each.second;
  };
  if (model_.placed().size() == images.size() &&
      3 * std::ranges::count_if(seam.sightings, is_joined) > std::ssize(seam.sightings) &&
      sighting_count(model_) > kLeastKept * sighting_count(open) &&
      model_.variance(some) < kMostVariance * open.variance(some)) {
    return true;
  }
  model_ = std::move(open);
  return false;
}

void ModelBuilder::anchor() {
  // As the model straightens, the fixes prove better than they seemed, and may pull harder.
  double last_sigma = HUGE_VAL;
  for (std::optional<GpsFit> fit; (fit = fit_to_gps(model_));) {
    model_.transform(fit->local_from_model);
    model_.position_priors = std::move(fit->priors);
    if (!(fit->largest_sigma < 0.8 * last_sigma)) return;
    last_sigma = fit->largest_sigma;
    const std::vector<std::uint32_t> images = model_.placed();
    adjust(images, sample(model_, images, kSampleCells),
           lens_freedom(model_, images, start_cameras_), until(20, 1e-4));
    retriangulate(model_, model_.all_points());
  }
}

std::optional<Georeference> ModelBuilder::orient() {
  const std::optional<GpsFit> fit = fit_to_gps(model_);
  model_.position_priors.clear();
  model_.transform(fit ? fit->local_from_model : upright_from_model(model_));
  return fit ? std::optional(fit->georeference) : std::nullopt;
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
  return is_pinned_[image] ||
         (model_.sighting_count(image) >= kLeastSightings && is_plausible(model_.camera_of(image)));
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
  choose_lenses(fisheye_if_bent);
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

void ModelBuilder::choose_lenses(Camera (*choose)(const Camera&)) {
  const std::vector<int> users = model_.camera_users();
  bool has_changed = false;
  for (std::size_t i = 0; i < users.size(); ++i) {
    if (users[i] < kLeastUsersToChoose || !model_.capture().cameras[i].model_is_open) continue;
    const Camera before = std::exchange(model_.cameras[i], choose(model_.cameras[i]));
    has_changed = has_changed || before.model != model_.cameras[i].model;
  }
  if (has_changed) model_.update_rays(model_.placed());
}

std::vector<CameraFreedom> ModelBuilder::full_freedom(const std::vector<bool>& frees_centre) const {
  std::vector<CameraFreedom> freedom = lens_freedom(model_, model_.placed(), start_cameras_);
  for (std::size_t i = 0; i < freedom.size(); ++i) {
    if (frees_centre[i]) free_principal_point(model_.cameras[i], start_cameras_[i], freedom[i]);
  }
  return freedom;
}

std::vector<bool> ModelBuilder::free_centres(std::span<const PointId> points) {
  const std::vector<CameraFreedom> lens = lens_freedom(model_, model_.placed(), start_cameras_);
  // In a large model each camera's covariance costs solves of its own, so only the main ones get
  // it.
  constexpr std::size_t kLargeModel = 512;
  const std::size_t size = model_.placed().size();
  const int least_users = size < kLargeModel ? 0 : static_cast<int>(size / 16);
  const std::vector<int> users = model_.camera_users();
  std::vector<bool> sure;
  std::vector<bool> tried;
  for (std::size_t i = 0; i < lens.size(); ++i) {
    const std::optional<bool> asked = model_.capture().cameras[i].refine.principal_point;
    sure.push_back(asked.value_or(false));
    tried.push_back(asked.value_or(lens[i].is_free[0] && users[i] >= least_users));
  }
  if (sure == tried) return sure;
  BundleOptions options = until(0, 0);
  options.wants_camera_covariances = true;
  std::vector<CameraFreedom> freedom = full_freedom(tried);
  for (std::size_t i = 0; i < freedom.size(); ++i)
    freedom[i].wants_covariance = tried[i] != sure[i];
  const auto covariances = adjust(model_.placed(), points, freedom, options).camera_covariances;
  for (std::size_t i = 0; i < covariances.size(); ++i) {
    if (constrains_principal_point(model_.cameras[i], covariances[i])) sure[i] = tried[i];
  }
  return sure;
}

std::vector<bool> ModelBuilder::calibrate() {
  const std::vector<std::uint32_t> images = model_.placed();
  choose_lenses(perspective_if_alike);
  // The weakly held directions take many iterations, which are cheap on a sample.
  const std::vector<PointId> points = sample(model_, images, 2 * kSampleCells);
  std::vector<bool> frees_centre = free_centres(points);
  adjust(images, points, full_freedom(frees_centre), until(100, 1e-4));
  retriangulate(model_, model_.all_points());
  filter_points(model_, model_.all_points(), kTolerance);
  model_.noise = measure_noise(model_);
  complete_cameras(points, frees_centre);
  return frees_centre;
}

void ModelBuilder::finish() {
  const std::vector<std::uint32_t> images = model_.placed();
  const std::vector<bool> frees_centre = calibrate();
  report();
  grow_tracks(model_, images, kTolerance);
  retriangulate(model_, model_.all_points());
  adjust(images, model_.all_points(), full_freedom(frees_centre), until(25, 1e-3));
  clean_up(images);
}

void ModelBuilder::complete_cameras(std::span<const PointId> sampled,
                                    const std::vector<bool>& frees_centre) {
  constexpr double kMostMisfit = 0.01;
  for (const bool is_last_try : {false, true}) {
    const std::vector<int> users = model_.camera_users();
    const std::vector<double> misfits = lens_misfits(model_);
    std::vector<Camera> cameras = model_.cameras;
    for (std::size_t i = 0; i < users.size(); ++i) {
      if (users[i] == 0) continue;
      const bool is_amiss = users[i] >= kLeastUsersToChoose && misfits[i] > kMostMisfit;
      cameras[i] = promoted(
          cameras[i], richer_model(model_.capture().cameras[i], cameras[i], is_amiss, is_last_try));
    }
    keep_if_they_pay(std::move(cameras), sampled, frees_centre);
  }
}

void ModelBuilder::keep_if_they_pay(std::vector<Camera> cameras, std::span<const PointId> sampled,
                                    const std::vector<bool>& frees_centre) {
  const std::vector<std::uint32_t> images = model_.placed();
  double least_gain = 0;
  for (const std::uint32_t image : images) {
    const std::uint32_t id = model_.capture().images[image].camera;
    if (cameras[id].model == model_.cameras[id].model) continue;
    // Motion that cannot tell the principal point lets a tilted lens stand in for much else.
    const bool is_loose = model_.capture().cameras[id].model_is_open && !frees_centre[id] &&
                          cameras[id].model == CameraModel::kOpenCv;
    least_gain += (is_loose ? 5 : 1) * kLeastGainOfRicherLens / static_cast<double>(images.size());
  }
  if (least_gain == 0) return;
  std::vector<PointId> points(sampled.begin(), sampled.end());
  std::erase_if(points, [&](PointId point) { return model_.track(point).empty(); });
  const std::vector<Pose> poses = model_.cam_from_world;
  std::vector<Vec3d> positions;
  positions.reserve(points.size());
  for (const PointId point : points) positions.push_back(model_.position(point));
  std::swap(model_.cameras, cameras);
  const BundleSummary trial = adjust(images, points, full_freedom(frees_centre), until(50, 1e-3));
  if (!trial.succeeded || trial.final_cost > (1 - least_gain) * trial.initial_cost) {
    model_.cameras = std::move(cameras);
    model_.cam_from_world = poses;
    for (std::size_t i = 0; i < points.size(); ++i) model_.move(points[i], positions[i]);
    model_.update_rays(images);
    return;
  }
  retriangulate(model_, model_.all_points());
  model_.noise = measure_noise(model_);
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
