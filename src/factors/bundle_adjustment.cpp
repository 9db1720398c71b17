#include "factors/bundle_adjustment.h"

#include <algorithm>

#include "core/fail.h"
#include "factors/observation_kernel.h"
#include "factors/reprojection.h"
#include "factors/vector_prior.h"
#include "graph/optimiser.h"

namespace tiepoint {
namespace {

using graph::Among;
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

/// The cameras that have an observation, by rising index.
std::vector<Index> observed_cameras(const Bundle& bundle) {
  std::vector<std::uint8_t> view_is_seen(bundle.cam_from_world.size());
  for (const BundleObservation& seen : bundle.observations) {
    if (seen.view >= view_is_seen.size() || seen.point >= bundle.points.size()) {
      fail("an observation names view {} and point {}, but the bundle has {} views and {} points",
           seen.view, seen.point, view_is_seen.size(), bundle.points.size());
    }
    view_is_seen[seen.view] = 1;
  }
  std::vector<Index> cameras;
  for (std::size_t view = 0; view < view_is_seen.size(); ++view) {
    if (view_is_seen[view] == 0) continue;
    cameras.push_back(bundle.camera_of_view[view]);
    if (cameras.back() >= bundle.cameras.size()) {
      fail("view {} names camera {}, but the bundle has {}", view, cameras.back(),
           bundle.cameras.size());
    }
  }
  std::ranges::sort(cameras);
  cameras.erase(std::ranges::unique(cameras).begin(), cameras.end());
  return cameras;
}

/// A bundle as a graph.
template <CameraModel Model>
class BundleGraph {
 public:
  BundleGraph(const Bundle& bundle, const Stream& stream)
      : bundle_(bundle),
        graph_(stream),
        points_(graph_.add_variables<PointVariable>(bundle.points)),
        views_(add_views()),
        cameras_(add_cameras()) {}

  BundleSummary adjust(std::span<const Index> observed, const BundleOptions& options) {
    add_reprojections(options.loss_scale);
    add_priors(observed);
    graph::Optimiser optimiser(graph_);
    const graph::Summary found =
        optimiser.minimise({options.max_iterations, options.cost_tolerance, options.on_iteration});
    BundleSummary summary{false, found.iterations, found.initial_cost, found.final_cost, {}};
    if (found.outcome == graph::Outcome::kFailed) return summary;
    if (options.wants_camera_covariances) {
      const auto covariances = optimiser.covariances(cameras_);
      if (!covariances) return summary;
      summary.camera_covariances.resize(bundle_.cameras.size());
      for (std::size_t i = 0; i < covariances->size(); ++i) {
        summary.camera_covariances[i / (kCount * kCount)](i / kCount % kCount, i % kCount) =
            (*covariances)[i];
      }
    }
    write_back(observed);
    summary.succeeded = true;
    summary.converged = found.outcome == graph::Outcome::kConverged;
    return summary;
  }

 private:
  static constexpr int kCount = parameter_count(Model);
  using Parameters = Vector<double, kCount>;

  const graph::Variables<ViewVariable>& add_views() {
    std::vector<FreeMask> free;
    free.reserve(bundle_.view_is_fixed.size());
    for (const std::uint8_t is_fixed : bundle_.view_is_fixed) {
      free.push_back(is_fixed != 0 ? 0 : graph::kAllFree);
    }
    return graph_.add_variables<ViewVariable>(bundle_.cam_from_world, std::move(free));
  }

  const graph::Variables<CameraVariable<Model>>& add_cameras() {
    std::vector<Parameters> parameters;
    std::vector<FreeMask> free(bundle_.cameras.size());
    for (std::size_t camera = 0; camera < free.size(); ++camera) {
      parameters.push_back(Lens<Model>::parameters_of(bundle_.cameras[camera]));
      for (int i = 0; i < kCount; ++i) {
        if (bundle_.camera_freedom[camera].is_free[i]) free[camera] |= 1U << i;
      }
    }
    return graph_.add_variables<CameraVariable<Model>>(parameters, std::move(free));
  }

  void add_reprojections(double loss_scale) {
    const Stream& stream = graph_.stream();
    const std::size_t count = bundle_.observations.size();
    Among<ViewVariable> views{views_, {count, stream}};
    Among<CameraVariable<Model>> cameras{cameras_, {count, stream}};
    Among<PointVariable> points{points_, {count, stream}};
    Buffer<Vec3f> data(count, stream);
    for_each(
        count,
        UnpackObservations{to_device(bundle_.observations, stream).data(),
                           to_device(bundle_.camera_of_view, stream).data(), views.indices.data(),
                           cameras.indices.data(), points.indices.data(), data.data()},
        stream);
    const graph::Loss loss =
        loss_scale == 0 ? graph::Loss{} : graph::Loss{graph::Loss::Kind::kCauchy, loss_scale};
    graph_.add_factors<Reprojection<Model>>(data, loss, std::move(views), std::move(cameras),
                                            std::move(points));
  }

  void add_priors(std::span<const Index> observed) {
    std::vector<Index> pulled;
    std::vector<typename VectorPrior<kCount>::Data> priors;
    for (const Index camera : observed) {
      const CameraFreedom& freedom = bundle_.camera_freedom[camera];
      if (freedom.prior_weight == CameraFreedom().prior_weight) continue;
      pulled.push_back(camera);
      auto& prior = priors.emplace_back();
      for (int i = 0; i < kCount; ++i) {
        prior(i, 0) = freedom.prior[i];
        prior(i, 1) = freedom.prior_weight[i];
      }
    }
    if (pulled.empty()) return;
    graph_.add_factors<VectorPrior<kCount>>(
        to_device(priors, graph_.stream()), {},
        Among<CameraVariable<Model>>{cameras_, to_device(pulled, graph_.stream())});
  }

  void write_back(std::span<const Index> observed) const {
    std::vector<Parameters> parameters(bundle_.cameras.size());
    cameras_.read(parameters.data());
    views_.read(bundle_.cam_from_world.data());
    points_.read(bundle_.points.data());
    for (const Index camera : observed) {
      std::ranges::copy(parameters[camera].entries, bundle_.cameras[camera].parameters.begin());
    }
  }

  const Bundle& bundle_;
  graph::Graph graph_;
  const graph::Variables<PointVariable>& points_;
  const graph::Variables<ViewVariable>& views_;
  const graph::Variables<CameraVariable<Model>>& cameras_;  // Last, for cheap covariances.
};

}  // namespace

BundleSummary adjust_bundle(const Bundle& bundle, const BundleOptions& options,
                            const Stream& stream) {
  check_sizes(bundle);
  const std::vector<Index> observed = observed_cameras(bundle);
  const auto all_are = [&](CameraModel model) {
    return std::ranges::all_of(observed, [&](Index i) { return bundle.cameras[i].model == model; });
  };
  const Stream used = bundle.observations.size() < kLeastObservationsForGpu ? Stream() : stream;
  if (all_are(CameraModel::kSimpleRadial)) {
    return BundleGraph<CameraModel::kSimpleRadial>(bundle, used).adjust(observed, options);
  }
  if (all_are(CameraModel::kRadial)) {
    return BundleGraph<CameraModel::kRadial>(bundle, used).adjust(observed, options);
  }
  if (all_are(CameraModel::kOpenCv)) {
    return BundleGraph<CameraModel::kOpenCv>(bundle, used).adjust(observed, options);
  }
  fail(
      "bundle adjustment needs cameras that are all SIMPLE_RADIAL, all RADIAL or all OPENCV: "
      "convert them");
}

}  // namespace tiepoint
