#include "tiepoint/optimize.h"

#include <algorithm>
#include <cctype>
#include <numeric>

#include "factors/pose_graph_adjustment.h"
#include "io/bal.h"
#include "io/file.h"
#include "io/g2o.h"
#include "io/model_files.h"
#include "pipeline/solve_run.h"
#include "tiepoint/detail/threads.h"
#include "tiepoint/model_adjustment.h"
#include "tiepoint/model_io.h"

namespace tiepoint {
namespace fs = std::filesystem;
namespace {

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
      : in_(in), out_(out), options_(options), run_(in.string(), options) {}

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
    const ModelFormat format = model_format(in_);
    check_model_folder(out_, format);
    // Readers would take the binary one, and never see the result.
    if (format == ModelFormat::kText && is_other_file(out_ / "images.bin", in_ / "images.bin")) {
      refuse_to_replace("another format");
    }
    if (is_other_file(model_file(out_, "images", format), model_file(in_, "images", format)) &&
        !std::ranges::equal(read_model(out_).images, model.images, {}, &PosedImage::name,
                            &PosedImage::name)) {
      refuse_to_replace("a model of other images");
    }
    summary_ = adjust_model(model, {.device = options_.device,
                                    .max_iterations = options_.max_iterations,
                                    .loss_scale = options_.loss_scale,
                                    .refine_principal_point = options_.free_principal_point});
    write_model(model, out_, format);
  }

  void optimize_text() {
    TextReader text(in_);
    if (options_.free_principal_point) {
      fail("{} has no principal point to free: only COLMAP models do", in_.string());
    }
    const TextFormat format = format_of(text);
    const auto checked = [&](auto problem) {  // After reading, which has more to say of bad input.
      if (is_other_file(out_, in_)) {
        TextReader old(out_);
        const TextFormat replaced = format_of(old);
        if (replaced != format && replaced != TextFormat::kEmpty) {
          refuse_to_replace("another format");
        }
      }
      FileBatch().add(out_, "");  // Without a commit, it is undone.
      return problem;
    };
    write_file(out_, format == TextFormat::kBal ? format_bal(optimized(checked(read_bal(text))))
                                                : format_g2o(optimized(checked(read_g2o(text)))));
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
    const auto adjust = [&](const BundleOptions& fit, const Stream& stream) {
      const std::vector freedom(problem.cameras.size(),
                                CameraFreedom{.is_free = {true, false, false, true, true}});
      std::vector<std::uint32_t> camera_of_view(problem.cameras.size());
      std::ranges::iota(camera_of_view, 0);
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
    };
    summary_ = run_.solve_bundle(problem.sightings.size(), adjust);
    return problem;
  }

  G2oFile optimized(G2oFile file) {
    const Stream stream = run_.start(false, "a pose graph is factorised on the CPU");
    const graph::Loss loss = options_.loss_scale == 0
                                 ? graph::Loss{}
                                 : graph::Loss{graph::Loss::Kind::kCauchy, options_.loss_scale};
    const PoseGraphSummary found =
        adjust_pose_graph(file.graph, {options_.max_iterations, loss}, stream);
    summary_ = run_.finish(found);
    if (found.indefinite_edges > 0) {
      summary_.warnings.push_back(
          fmt::format("the information of {} of {} edges has negative eigenvalues, taken as zero",
                      found.indefinite_edges, file.graph.edges.size()));
    }
    return file;
  }

  const fs::path& in_;
  const fs::path& out_;
  const OptimizeOptions& options_;
  SolveRun run_;
  OptimizeSummary summary_;
};

}  // namespace

OptimizeSummary optimize(const fs::path& in, const fs::path& out, const OptimizeOptions& options) {
  if (out.empty()) fail<FileError>("the output's path is empty");
  OptimizeSummary summary;
  with_threads(options.threads, [&] { summary = Job(in, out, options).run(); });
  return summary;
}

}  // namespace tiepoint
