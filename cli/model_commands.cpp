// The commands that take a model and no database.
#include <algorithm>
#include <cctype>

#include "colmap_commands.h"
#include "outcome.h"
#include "tiepoint/model_adjustment.h"
#include "tiepoint/model_analysis.h"
#include "tiepoint/model_io.h"
#include "tiepoint/undistort.h"

namespace tiepoint::cli {

void bundle_adjuster(Options& options) {
  std::filesystem::path in;
  std::filesystem::path out;
  AdjustOptions adjustment;
  std::optional<bool> refines_distortion;
  options.require("input_path", in, "The model");
  options.require("output_path", out, "The folder for the result, which may be the same");
  options.add("BundleAdjustment.refine_focal_length", adjustment.refine_focal_length, "Refine it");
  options.add("BundleAdjustment.refine_principal_point", adjustment.refine_principal_point,
              "Refine it");
  options.add("BundleAdjustment.refine_extra_params", refines_distortion,
              "Unless given: two radial terms, and the rest where that lowers the cost by 5%");
  options.add("BundleAdjustment.refine_extrinsics BundleAdjustment.refine_rig_from_world",
              adjustment.refine_poses, "Refine the poses");
  options.add("BundleAdjustment.refine_points3D", adjustment.refine_points, "Refine the points");
  options.add("BundleAdjustment.max_num_iterations BundleAdjustmentCeres.max_num_iterations",
              adjustment.max_iterations, "With 0, nothing moves");
  Machine machine(options, "BundleAdjustment.use_gpu BundleAdjustmentCeres.use_gpu",
                  "BundleAdjustment.gpu_index BundleAdjustmentCeres.gpu_index", "num_threads");
  options.allow_only_flag("BundleAdjustment.constant_rig_from_world_rotation", false);
  options.ignore("BundleAdjustment.", "refine_sensor_from_rig min_track_length backend");
  for (const char* group : {"BundleAdjustment.", "BundleAdjustmentCeres."}) {
    options.ignore(group,
                   "max_linear_solver_iterations function_tolerance gradient_tolerance "
                   "parameter_tolerance min_num_images_gpu_solver "
                   "min_num_residuals_for_cpu_multi_threading max_num_images_direct_*");
  }
  options.ignore("BundleAdjustmentCaspar.", "*");
  if (!options.parse()) return;
  adjustment.device = machine.device();
  adjustment.threads = machine.threads();
  adjustment.refine_distortion = refines_distortion.value_or(true);
  Model model = read_model(in);
  check_model_folder(out);
  const OptimizeSummary summary =
      refines_distortion ? adjust_model(model, adjustment) : refine_model(model, adjustment);
  write_model(model, out);
  report(summary, false);
}

void image_undistorter(Options& options) {
  std::filesystem::path photos;
  std::filesystem::path in;
  std::filesystem::path out;
  UndistortOptions undistortion;
  Framing& framing = undistortion.framing;
  std::optional<std::vector<std::string>> names;
  int quality = -1;
  options.require("image_path", photos, "The folder of photos");
  options.require("input_path", in, "The model");
  options.require("output_path", out, "The folder for images/, sparse/ and stereo/");
  options.allow_only("output_type", {"COLMAP"});
  options.add_list("image_list_path", names, "A file that lists the images to write");
  options.add("blank_pixels", framing.blank_pixels, "From 0, none, to 1, the whole photo");
  options.add("min_scale", framing.min_scale, "Of each side");
  options.add("max_scale", framing.max_scale, "Of each side");
  options.add("max_image_size", framing.max_image_size, "Of the longer side; 0 is no limit");
  options.add("roi_min_x", framing.region[0], "The part to keep, as a share of the width");
  options.add("roi_min_y", framing.region[1], "And of the height");
  options.add("roi_max_x", framing.region[2], "Its right edge");
  options.add("roi_max_y", framing.region[3], "Its lower edge");
  options.add("jpeg_quality", quality, fmt::format("-1 is {}", undistortion.jpeg_quality));
  options.add("num_patch_match_src_images", undistortion.patch_match_sources, "For stereo/");
  options.add("num_threads", undistortion.threads, "CPU threads; 0 is one for each core");
  options.ignore("", "copy_policy");
  if (!options.parse()) return;
  if (names) undistortion.image_names = *names;
  if (quality != -1) undistortion.jpeg_quality = quality;
  undistortion.threads = std::max(undistortion.threads, 0);
  Console console;
  std::size_t written = 0;
  undistortion.on_progress = [&, show = console.job().on_progress](std::size_t done,
                                                                   std::size_t total) {
    written = total;
    show({"undistorting", done, total, static_cast<double>(done) / std::max<double>(total, 1), {}});
  };
  undistort(read_model(in), photos, out, undistortion);
  Console::print(fmt::format("{}: {} pinhole images", out.string(), written));
}

void model_converter(Options& options) {
  std::filesystem::path in;
  std::filesystem::path out;
  std::filesystem::path given_type;
  options.require("input_path", in, "The model");
  options.require("output_path", out, "A folder, or for PLY a file");
  options.require("output_type", given_type, "BIN, TXT or PLY");
  options.ignore("", "skip_distortion");
  if (!options.parse()) return;
  std::string type = given_type.string();
  for (char& letter : type)
    letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  if (type == "PLY") {
    write_ply(read_model(in), out);
  } else if (type == "BIN" || type == "TXT") {
    write_model(read_model(in), out, type == "BIN" ? ModelFormat::kBinary : ModelFormat::kText);
  } else {
    throw UsageError(fmt::format("--output_type is '{}': only BIN, TXT or PLY is supported",
                                 given_type.string()));
  }
}

void model_analyzer(Options& options) {
  std::filesystem::path in;
  options.require("path", in, "The model");
  options.ignore("", "verbose");
  if (!options.parse()) return;
  const ModelFigures figures = analyze_model(read_model(in));
  // Scripts look for COLMAP's words.
  fmt::print(
      "Rigs: {0}\nCameras: {0}\nFrames: {1}\nRegistered frames: {1}\nImages: {1}\n"
      "Registered images: {1}\nPoints: {2}\nObservations: {3}\nMean track length: {4:f}\n"
      "Mean observations per image: {5:f}\nMean reprojection error: {6:f}px\n",
      figures.cameras, figures.images, figures.points, figures.observations,
      figures.mean_track_length, figures.mean_observations_per_image, figures.mean_point_error);
}

}  // namespace tiepoint::cli
