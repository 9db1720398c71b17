#include "tiepoint/optimize.h"

#include <algorithm>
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

// Beyond these, rounding swamps the Cauchy loss.
constexpr double kLeastLossScale = 1e-6;
constexpr double kMostLossScale = 1e4;

enum class TextFormat : std::uint8_t { kEmpty, kBal, kG2o, kOther };

TextFormat format_of(TextReader& text) {
  if (!text.find_field()) return TextFormat::kEmpty;
  const std::string_view line = text.rest_of_line();
  if (std::isdigit(static_cast<unsigned char>(line[0])) != 0) return TextFormat::kBal;
  const bool is_g2o =
      line.starts_with("VERTEX") || line.starts_with("EDGE") || line.starts_with("FIX");
  return is_g2o ? TextFormat::kG2o : TextFormat::kOther;
}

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
    if (is_other_file(out_ / "images.bin", in_ / "images.bin") &&
        !std::ranges::equal(read_model(out_).images, model.images, {}, &PosedImage::name,
                            &PosedImage::name)) {
      refuse_to_replace("a model of other images");
    }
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
    const TextFormat format = format_of(text);
    std::string result = format == TextFormat::kBal ? format_bal(optimized(read_bal(text)))
                                                    : format_g2o(optimized(read_g2o(text)));
    if (is_other_file(out_, in_)) {
      TextReader old(out_);
      const TextFormat replaced = format_of(old);
      if (replaced != format && replaced != TextFormat::kEmpty) refuse_to_replace("another format");
    }
    write_file(out_, std::move(result));
  }

  static bool is_other_file(const fs::path& path, const fs::path& than) {
    std::error_code ignored;
    return fs::exists(path, ignored) && !fs::equivalent(path, than, ignored);
  }

  [[noreturn]] void refuse_to_replace(const char* content) const {
    fail<FileError>("{} holds {}, so it will not be replaced; move it, or choose another name",
                    out_.string(), content);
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
  if (options.max_iterations < 0) {
    fail("max_iterations is {}: expected 0 or more", options.max_iterations);
  }
  const double scale = options.loss_scale;
  if (std::isnan(scale) || (scale != 0 && (scale < kLeastLossScale || scale > kMostLossScale))) {
    fail("loss_scale is {}: expected 0, for least squares, or from {} to {}", scale,
         kLeastLossScale, kMostLossScale);
  }
  if (out.empty()) fail<FileError>("the output's path is empty");
  OptimizeSummary summary;
  with_threads(options.threads, [&] { summary = Job(in, out, options).run(); });
  return summary;
}

}  // namespace tiepoint
