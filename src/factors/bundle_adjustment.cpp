#include "factors/bundle_adjustment.h"

#include <algorithm>
#include <map>

#include "compute/for_each.h"
#include "core/fail.h"
#include "factors/observation_kernel.h"
#include "graph/optimiser.h"
#include "tiepoint/graph/reprojection.h"

namespace tiepoint {
namespace {

using graph::FreeMask;
using graph::Index;

/// Below this many observations, launches cost a GPU more than the whole job costs the CPU.
constexpr std::size_t kLeastObservationsForGpu = 500;

void check_sizes(const Bundle& bundle) {
  const std::size_t views = bundle.cam_from_world.size();
  if (bundle.camera_freedom.size() != bundle.cameras.size()) {
    fail("a bundle of {} cameras gives the freedom of {}: give one each", bundle.cameras.size(),
         bundle.camera_freedom.size());
  }
  if (bundle.camera_of_view.size() != views) {
    fail("a bundle of {} views gives the camera of {}: give one each", views,
         bundle.camera_of_view.size());
  }
  if (!bundle.view_is_fixed.empty() && bundle.view_is_fixed.size() != views) {
    fail("a bundle of {} views says of {} whether they are fixed: say it of each, or of none",
         views, bundle.view_is_fixed.size());
  }
}

/// Whether each view has an observation.
std::vector<std::uint8_t> find_seen_views(const Bundle& bundle) {
  std::vector<std::uint8_t> is_seen(bundle.cam_from_world.size());
  for (const BundleObservation& seen : bundle.observations) {
    if (seen.view >= is_seen.size() || seen.point >= bundle.points.size()) {
      fail("an observation names view {} and point {}, but the bundle has {} views and {} points",
           seen.view, seen.point, is_seen.size(), bundle.points.size());
    }
    is_seen[seen.view] = 1;
  }
  return is_seen;
}

/// The cameras of one model that have an observation.
struct CameraSet {
  std::size_t set = 0;
  std::vector<Index> cameras;  ///< By rising index.
};

std::map<CameraModel, CameraSet> find_camera_sets(const Bundle& bundle,
                                                  std::span<const std::uint8_t> view_is_seen) {
  std::map<CameraModel, CameraSet> sets;
  for (std::size_t view = 0; view < view_is_seen.size(); ++view) {
    if (view_is_seen[view] == 0) continue;
    const Index camera = bundle.camera_of_view[view];
    if (camera >= bundle.cameras.size()) {
      fail("view {} names camera {}, but the bundle has {}", view, camera, bundle.cameras.size());
    }
    sets[bundle.cameras[camera].model].cameras.push_back(camera);
  }
  for (auto& [model, set] : sets) {
    std::ranges::sort(set.cameras);
    set.cameras.erase(std::ranges::unique(set.cameras).begin(), set.cameras.end());
  }
  return sets;
}

/// A bundle as a problem.
class BundleProblem {
 public:
  BundleProblem(const Bundle& bundle, const BundleOptions& options, const Stream& stream)
      : bundle_(bundle),
        options_(options),
        view_is_seen_(find_seen_views(bundle)),
        camera_sets_(find_camera_sets(bundle, view_is_seen_)),
        problem_{stream},
        points_(problem_.add_variables(
            graph::variable_type<graph::PointVariable>(), graph::as_numbers(bundle.points),
            std::vector<FreeMask>(bundle.points_are_fixed ? bundle.points.size() : 0))),
        views_(add_views()) {
    for (auto& [model, cameras] : camera_sets_) {  // Last, for cheap covariances.
      add_cameras(model, cameras);
      add_reprojections(model, cameras);
      add_camera_priors(model, cameras);
    }
    add_position_priors();
  }

  BundleSummary adjust() {
    graph::Optimiser optimiser(problem_,
                               {points_, true, graph::Solver::kAutomatic, graph::Storage::kFloat32,
                                options_.most_stored_bytes, views_});
    const graph::Summary found = optimiser.minimise({.max_iterations = options_.max_iterations,
                                                     .cost_tolerance = options_.cost_tolerance,
                                                     .first_damping = 1e-5,
                                                     .on_iteration = [&](const graph::Iteration&) {
                                                       if (options_.on_iteration)
                                                         options_.on_iteration();
                                                       return true;
                                                     }});
    BundleSummary summary{false, found.iterations, found.initial_cost, found.final_cost, {}};
    if (found.outcome == graph::Outcome::kFailed) return summary;
    if (options_.wants_camera_covariances && !find_covariances(optimiser, summary)) return summary;
    write_back();
    summary.succeeded = true;
    summary.converged = found.converged();
    return summary;
  }

 private:
  std::size_t add_views() {
    for (const Pose& pose : bundle_.cam_from_world) world_from_cam_.push_back(pose.inverse());
    std::vector<FreeMask> free;
    free.reserve(bundle_.view_is_fixed.size());
    for (const std::uint8_t is_fixed : bundle_.view_is_fixed) {
      free.push_back(is_fixed != 0 ? 0 : ~FreeMask{0});
    }
    return problem_.add_variables(graph::variable_type<graph::Pose3Variable>(),
                                  graph::as_numbers(world_from_cam_), std::move(free));
  }

  void add_cameras(CameraModel model, CameraSet& own) {
    std::vector<double> parameters;
    std::vector<FreeMask> free;
    for (const Index camera : own.cameras) {
      free.push_back(0);
      for (int i = 0; i < parameter_count(model); ++i) {
        parameters.push_back(bundle_.cameras[camera].parameters[i]);
        if (bundle_.camera_freedom[camera].is_free[i]) free.back() |= 1U << i;
      }
    }
    own.set =
        problem_.add_variables(*graph::camera_types(model).variable, parameters, std::move(free));
  }

  void add_reprojections(CameraModel model, const CameraSet& own) {
    std::span<const BundleObservation> observations = bundle_.observations;
    std::vector<BundleObservation> some;
    if (camera_sets_.size() > 1) {
      std::ranges::copy_if(observations, std::back_inserter(some), [&](const auto& seen) {
        return bundle_.cameras[bundle_.camera_of_view[seen.view]].model == model;
      });
      observations = some;
    }
    std::vector<Index> camera_of_view;
    for (const Index camera : bundle_.camera_of_view) {
      camera_of_view.push_back(std::ranges::lower_bound(own.cameras, camera) - own.cameras.begin());
    }

    const Stream& stream = problem_.stream;
    const std::size_t count = observations.size();
    graph::FactorBatch batch{graph::camera_types(model).reprojection,
                             {},
                             {count * sizeof(Vec3f), stream},
                             {},
                             cauchy(options_.loss_scale)};
    for (const std::size_t set : {views_, own.set, points_}) {
      batch.slots.push_back({set, {count, stream}});
    }
    for_each(count,
             UnpackObservations{
                 to_device(observations, stream).data(), to_device(camera_of_view, stream).data(),
                 batch.slots[0].variables.data(), batch.slots[1].variables.data(),
                 batch.slots[2].variables.data(), reinterpret_cast<Vec3f*>(batch.data.data())},
             stream);
    problem_.batches.push_back(std::move(batch));
  }

  void add_camera_priors(CameraModel model, const CameraSet& own) {
    const int count = parameter_count(model);
    std::vector<Index> pulled;
    std::vector<double> values;
    std::vector<double> roots;
    for (Index k = 0; k < own.cameras.size(); ++k) {
      const CameraFreedom& freedom = bundle_.camera_freedom[own.cameras[k]];
      if (freedom.prior_weight == CameraFreedom().prior_weight) continue;
      pulled.push_back(k);
      values.insert(values.end(), freedom.prior.begin(), freedom.prior.begin() + count);
      for (int i = 0; i < count * count; ++i) {
        roots.push_back(i / count == i % count ? freedom.prior_weight[i % count] : 0);
      }
    }
    add_priors(
        {graph::camera_types(model).prior, {}, problem_.upload(values), problem_.upload(roots)},
        own.set, pulled);
  }

  void add_position_priors() {
    std::vector<Index> pulled;
    std::vector<Pose> values;
    std::vector<Matrix<double, 6, 6>> roots;
    for (const auto& [view, position, weight] : bundle_.position_priors) {
      if (view >= view_is_seen_.size()) {
        fail("a prior names view {}, but the bundle has {}", view, view_is_seen_.size());
      }
      if (view_is_seen_[view] == 0) continue;
      pulled.push_back(view);
      values.push_back({{}, position});
      roots.push_back({});
      for (int i = 0; i < 3; ++i) roots.back()(i, i) = weight[i];
    }
    add_priors({&graph::factor_type<graph::Prior<graph::Pose3Variable>>(),
                {},
                problem_.upload(values),
                problem_.upload(roots),
                cauchy(options_.prior_loss_scale)},
               views_, pulled);
  }

  void add_priors(graph::FactorBatch batch, std::size_t set, std::span<const Index> pulled) {
    if (pulled.empty()) return;
    batch.slots.push_back({set, to_device(pulled, problem_.stream)});
    problem_.batches.push_back(std::move(batch));
  }

  [[nodiscard]] Buffer<std::byte> cauchy(double scale) const {
    if (!std::isfinite(scale) || scale < 0) {
      fail("the scale of a loss must be finite, and 0 or more, not {}", scale);
    }
    return scale == 0 ? Buffer<std::byte>()
                      : problem_.upload(std::array{graph::Loss::cauchy(scale)});
  }

  bool find_covariances(graph::Optimiser& optimiser, BundleSummary& summary) const {
    std::vector<graph::Optimiser::Chosen> chosen;
    for (const auto& [model, own] : camera_sets_) {
      for (Index k = 0; k < own.cameras.size(); ++k) {
        if (bundle_.camera_freedom[own.cameras[k]].wants_covariance) chosen.push_back({own.set, k});
      }
    }
    const auto found = optimiser.covariances(chosen, true);
    if (!found) return false;
    summary.camera_covariances.resize(bundle_.cameras.size());
    auto next = found->begin();
    for (const auto& [model, own] : camera_sets_) {
      const int count = parameter_count(model);
      for (const Index camera : own.cameras) {
        if (!bundle_.camera_freedom[camera].wants_covariance) continue;
        for (int i = 0; i < count * count; ++i) {
          summary.camera_covariances[camera](i / count, i % count) = (*next)[i];
        }
        ++next;
      }
    }
    return true;
  }

  void write_back() const {
    std::vector<Pose> moved(world_from_cam_.size());
    problem_.read(views_, graph::as_numbers(moved).data());
    for (std::size_t view = 0; view < moved.size(); ++view) {
      const bool is_fixed = !bundle_.view_is_fixed.empty() && bundle_.view_is_fixed[view] != 0;
      if (view_is_seen_[view] != 0 && !is_fixed && options_.max_iterations > 0) {
        bundle_.cam_from_world[view] = moved[view].inverse();
      }
    }
    problem_.read(points_, graph::as_numbers(bundle_.points).data());
    for (const auto& [model, own] : camera_sets_) {
      const std::size_t count = parameter_count(model);
      std::vector<double> parameters(own.cameras.size() * count);
      problem_.read(own.set, parameters.data());
      for (std::size_t k = 0; k < own.cameras.size(); ++k) {
        std::copy_n(&parameters[k * count], count,
                    bundle_.cameras[own.cameras[k]].parameters.begin());
      }
    }
  }

  const Bundle& bundle_;
  const BundleOptions& options_;
  std::vector<std::uint8_t> view_is_seen_;
  std::map<CameraModel, CameraSet> camera_sets_;
  std::vector<Pose> world_from_cam_;
  graph::Problem problem_;
  std::size_t points_;
  std::size_t views_;
};

}  // namespace

BundleSummary adjust_bundle(const Bundle& bundle, const BundleOptions& options,
                            const Stream& stream) {
  check_sizes(bundle);
  const bool is_small = bundle.observations.size() < kLeastObservationsForGpu;
  return BundleProblem(bundle, options, is_small ? Stream() : stream).adjust();
}

}  // namespace tiepoint
