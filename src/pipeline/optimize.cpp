#include "tiepoint/optimize.h"

#include <cctype>
#include <chrono>
#include <numeric>

#include "factors/pose_graph_adjustment.h"
#include "io/bal.h"
#include "io/g2o.h"
#include "io/model_revision.h"
#include "pipeline/model_adjustment.h"
#include "tiepoint/model_io.h"

namespace tiepoint {
namespace fs = std::filesystem;
namespace {

/// With fewer, the CPU is done in about the time that CUDA takes to start.
constexpr std::size_t kLeastObservationsForGpu = 100'000;

class Job {
 public:
  Job(const fs::path& in, const fs::path& out, const OptimizeOptions& options)
      : in_(in), out_(out), options_(options) {}

  OptimizeSummary run() && {
    std::error_code ignored;
    const bool is_model = fs::is_directory(in_, ignored);
    if (fs::exists(in_, ignored) && fs::exists(out_, ignored) &&
        !(is_model ? fs::is_directory(out_, ignored) : fs::is_regular_file(out_, ignored))) {
      fail<FileError>("cannot write {}: it is not a {}, as {} is", out_.string(),
                      is_model ? "folder" : "regular file", in_.string());
    }
    if (is_model) {
      optimize_model();
    } else {
      optimize_text();
    }
    return std::move(summary_);
  }

 private:
  void optimize_model() {
    Model model = read_model(in_);
    ModelRevision revision(in_, out_);
    solve_bundle(model.observations.size(), [&](const BundleOptions& fit, const Stream& stream) {
      return adjust_model(model, options_.free_principal_point, fit, stream);
    });
    std::move(revision).write(model);
  }

  void optimize_text() {
    TextReader text(in_);
    if (options_.free_principal_point) {
      fail("{} has no principal point to free: only COLMAP models do", in_.string());
    }
    const bool opens_with_count =
        text.find_field() && std::isdigit(static_cast<unsigned char>(text.rest_of_line()[0])) != 0;
    write_file(out_, opens_with_count ? format_bal(optimized(read_bal(text)))
                                      : format_g2o(optimized(read_g2o(text))));
  }

  BalProblem optimized(BalProblem problem) {
    solve_bundle(problem.sightings.size(), [&](const BundleOptions& fit, const Stream& stream) {
      const std::vector freedom(problem.cameras.size(),
                                CameraFreedom{.is_free = {true, false, false, true, true}});
      std::vector<std::uint32_t> camera_of_view(problem.cameras.size());
      std::iota(camera_of_view.begin(), camera_of_view.end(), 0);
      std::vector<BundleObservation> observations;
      observations.reserve(problem.sightings.size());
      for (const auto& [camera, point, pixel] : problem.sightings) {
        observations.push_back({camera, point, pixel.cast<float>()});
      }
      return adjust_bundle({.cameras = problem.cameras,
                            .camera_freedom = freedom,
                            .cam_from_world = problem.cam_from_world,
                            .camera_of_view = camera_of_view,
                            .view_is_fixed = {},
                            .points = problem.points,
                            .observations = observations},
                           fit, stream);
    });
    return problem;
  }

  G2oFile optimized(G2oFile file) {
    const Stream stream = start(false, "a pose graph is factorised on the CPU");
    const graph::Loss loss = options_.loss_scale == 0
                                 ? graph::Loss{}
                                 : graph::Loss{graph::Loss::Kind::kCauchy, options_.loss_scale};
    const PoseGraphSummary found =
        adjust_pose_graph(file.graph, {options_.max_iterations, loss}, stream);
    finish(found);
    if (found.indefinite_edges > 0) {
      summary_.warnings.push_back(
          fmt::format("the information of {} of {} edges has negative eigenvalues, taken as zero",
                      found.indefinite_edges, file.graph.edges.size()));
    }
    return file;
  }

  void solve_bundle(
      std::size_t observations,
      const std::function<BundleSummary(const BundleOptions&, const Stream&)>& adjust) {
    const Stream stream =
        start(observations >= kLeastObservationsForGpu, "the problem is too small for a GPU");
    const BundleSummary found = adjust({.max_iterations = options_.max_iterations,
                                        .cost_tolerance = 1e-5,
                                        .loss_scale = options_.loss_scale,
                                        .on_iteration = {}},
                                       stream);
    using enum graph::Outcome;
    const auto unless_failed = found.converged ? kConverged : kOutOfIterations;
    finish({found.succeeded ? unless_failed : kFailed, found.iterations, found.initial_cost,
            found.final_cost});
  }

  /// Chooses the device, and then starts the clock.
  Stream start(bool suits_gpu, const char* why_not) {
    summary_.device = options_.device == "auto" && !suits_gpu ? DeviceChoice{Device::cpu(), why_not}
                                                              : choose_device(options_.device);
    Stream stream(summary_.device.device);
    started_ = std::chrono::steady_clock::now();
    return stream;
  }

  void finish(const graph::Summary& found) {
    if (found.outcome == graph::Outcome::kFailed) {
      fail(
          "cannot optimise {}: its cost ({}) or a derivative is not finite; look for huge numbers, "
          "or a point at a camera's depth zero",
          in_.string(), found.initial_cost);
    }
    summary_.initial_cost = found.initial_cost;
    summary_.final_cost = found.final_cost;
    summary_.iterations = found.iterations;
    summary_.converged = found.outcome == graph::Outcome::kConverged;
    summary_.solve_seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - started_).count();
  }

  const fs::path& in_;
  const fs::path& out_;
  const OptimizeOptions& options_;
  OptimizeSummary summary_;
  std::chrono::steady_clock::time_point started_;
};

}  // namespace

OptimizeSummary optimize(const fs::path& in, const fs::path& out, const OptimizeOptions& options) {
  if (options.threads < 0) {
    fail("threads is {}: expected 0, for all cores, or more", options.threads);
  }
  if (options.max_iterations < 0) {
    fail("max_iterations is {}: expected 0 or more", options.max_iterations);
  }
  if (!std::isfinite(options.loss_scale) || options.loss_scale < 0) {
    fail("loss_scale is {}: expected 0, for least squares, or more", options.loss_scale);
  }
  if (out.empty()) fail<FileError>("the output's path is empty");
  OptimizeSummary summary;
  with_threads(options.threads, [&] { summary = Job(in, out, options).run(); });
  return summary;
}

}  // namespace tiepoint
