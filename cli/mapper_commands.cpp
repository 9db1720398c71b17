// The commands that turn a database into models.
#include <algorithm>

#include "colmap_commands.h"
#include "outcome.h"
#include "tiepoint/model_io.h"
#include "tiepoint/steps.h"

namespace tiepoint::cli {
namespace {

constexpr std::string_view kInertMapperOptions = R"(
    max_model_overlap init_image_id1 init_image_id2 init_num_trials init_min_num_inliers
    init_max_error init_max_forward_motion init_min_tri_angle init_max_reg_trials random_seed
    structure_less_registration_fallback structure_less_registration_only max_runtime_seconds
    min_focal_length_ratio max_focal_length_ratio max_extra_param ba_refine_sensor_from_rig
    constant_rig_list_path ba_min_num_residuals_for_multi_threading
    ba_min_num_residuals_for_cpu_multi_threading ba_local_backend ba_local_num_images
    ba_local_function_tolerance ba_local_max_num_iterations ba_local_max_refinements
    ba_local_max_refinement_change ba_local_min_tri_angle local_ba_min_tri_angle ba_global_backend
    ba_global_use_pba ba_global_pba_gpu_index ba_global_images_ratio ba_global_frames_ratio
    ba_global_points_ratio ba_global_images_freq ba_global_frames_freq ba_global_points_freq
    ba_global_function_tolerance ba_global_max_num_iterations ba_global_max_refinements
    ba_global_max_refinement_change ba_global_ignore_redundant_points3D
    ba_global_ignore_redundant_points3D_min_coverage_gain snapshot_path snapshot_images_freq
    snapshot_frames_freq abs_pose_max_error abs_pose_min_num_inliers abs_pose_min_inlier_ratio
    filter_max_reproj_error filter_min_tri_angle max_reg_trials tri_max_transitivity
    tri_create_max_angle_error tri_continue_max_angle_error tri_merge_max_reproj_error
    tri_complete_max_reproj_error tri_complete_max_transitivity tri_re_max_angle_error
    tri_re_min_ratio tri_re_max_trials tri_min_angle tri_ignore_two_view_tracks)";

constexpr std::string_view kInertGlobalMapperOptions = R"(
    random_seed decompose_relative_pose ba_num_iterations skip_rotation_averaging
    skip_track_establishment skip_global_positioning skip_bundle_adjustment skip_retriangulation
    track_intra_image_consistency_threshold track_required_tracks_per_view
    track_min_num_views_per_track keep_max_num_tracks gp_optimize_positions gp_optimize_points
    gp_optimize_scales gp_loss_function_scale gp_max_num_iterations refine_sensor_from_rig
    ba_refine_sensor_from_rig ba_min_track_length
    ba_backend ba_ceres_loss_function_scale ba_ceres_max_num_iterations
    ba_skip_fixed_rotation_stage ba_skip_joint_optimization_stage tri_complete_max_reproj_error
    tri_merge_max_reproj_error tri_min_angle ra_use_gravity ra_use_stratified
    ra_max_rotation_error_deg max_angular_reproj_error_deg max_normalized_reproj_error
    min_tri_angle_deg)";

/// What a command may do, which decides the options that mean something to it.
struct Task {
  bool starts_anew = false;
  bool moves_model = false;  ///< The poses of one that it is given.
};

/// The options that these commands share, in the group Mapper or GlobalMapper.
class MapperCommand {
 public:
  MapperCommand(Options& options, const std::string& group, Task task = {})
      : options_(options),
        machine_(options, fmt::format("{0}.ba_use_gpu {0}.ba_ceres_use_gpu {0}.gp_use_gpu", group),
                 fmt::format("{0}.ba_gpu_index {0}.ba_ceres_gpu_index {0}.gp_gpu_index", group),
                 group + ".num_threads") {
    const auto named = [&](const char* name) { return fmt::format("{}.{}", group, name); };
    options.require("database_path", database_, "The database");
    options.require("output_path", out_, "The folder for the result");
    options.add("image_path", mapping_.photos, "The folder of photos, for the points' colours");
    options.add(named("extract_colors"), has_colors_, "With 0, new points are grey");
    options.add_list("image_list_path " + named("image_list_path"), mapping_.image_names,
                     "A file that lists the images to take");
    options.add(named("ba_refine_focal_length"), mapping_.refine.focal_length, "Refine it");
    options.add(named("ba_refine_extra_params"), mapping_.refine.distortion, "Refine distortion");
    options.add(named("ba_refine_principal_point"), mapping_.refine.principal_point,
                "Unless given: where the photos constrain it, but not in SIMPLE_PINHOLE, PINHOLE "
                "and SIMPLE_RADIAL, or if the focal length is fixed");
    options.add_list(named("constant_camera_list_path"), fixed_cameras_,
                     "A file that lists the ids of cameras that are not refined", ListOf::kValues);
    options.add(named("min_num_matches"), mapping_.min_matches, "For a pair to count");
    options.add(named("ignore_watermarks"), ignores_watermarks_, "Drop pairs marked as such");
    if (task.starts_anew) {
      options.add(named("multiple_models"), has_many_models_, "With 0, write the largest alone");
      options.add(named("max_num_models"), max_models_, "Write no more");
      options.add(named("min_model_size"), min_images_, "Images, for any model but the largest");
    } else {
      options.ignore(group + ".", "multiple_models max_num_models min_model_size");
    }
    if (task.moves_model) {
      options.add(named("fix_existing_images ") + named("fix_existing_frames"), fixes_existing_,
                  "The cameras and poses of the input model stay");
    } else {
      options.ignore(group + ".", "fix_existing_images fix_existing_frames");
    }
    options.ignore(group + ".",
                   group == "Mapper" ? kInertMapperOptions : kInertGlobalMapperOptions);
  }

  [[nodiscard]] bool parse() {
    if (!options_.parse()) return false;
    if (!has_colors_) mapping_.photos.clear();
    mapping_.takes_watermarks = !ignores_watermarks_;
    for (const std::string& line : fixed_cameras_.value_or(std::vector<std::string>())) {
      int id = 0;
      try {
        parse_value(line, id);
      } catch (const UsageError&) {
        throw UsageError(
            fmt::format("the list of constant cameras has '{}': expected an id", line));
      }
      mapping_.fixed_cameras.push_back(id);
    }
    return true;
  }

  /// Into OUT/0, OUT/1 and so on.
  void map() {
    const auto folder_of = [&](std::size_t index) { return out_ / std::to_string(index); };
    check_model_folder(folder_of(0));
    Mapping result = map_images(database_, mapping_, machine_.job());
    std::vector<Model>& models = result.models;
    const std::size_t most = has_many_models_ ? std::max(max_models_, 1) : 1;
    while (models.size() > most ||
           (models.size() > 1 && std::ssize(models.back().images) < min_images_)) {
      for (const PosedImage& image : models.back().images) {
        result.left_out.push_back(
            {image.name, fmt::format("it is in a separate model of {} photos, which the options "
                                     "leave unwritten",
                                     models.back().images.size())});
      }
      models.pop_back();
    }
    for (std::size_t i = 0; i < models.size(); ++i) write_model(models[i], folder_of(i));
    print_models(models, result.left_out, folder_of);
    if (std::error_code unknown; exists(folder_of(models.size()), unknown)) {
      Console::print(fmt::format("{} is from an earlier run", folder_of(models.size()).string()));
    }
  }

  /// Into OUT itself.
  void extend(const Model& model, Extension extension) {
    if (extension == Extension::kContinue && fixes_existing_) extension = Extension::kGrow;
    check_model_folder(out_);
    const Mapping result = extend_model(model, database_, extension, mapping_, machine_.job());
    write_model(result.models.front(), out_);
    print_models(result.models, result.left_out, [&](std::size_t /*index*/) { return out_; });
  }

  void hold_cameras() { mapping_.refine = {false, false, false}; }

 private:
  Options& options_;
  Machine machine_;
  std::filesystem::path database_;
  std::filesystem::path out_;
  MappingOptions mapping_;
  std::optional<std::vector<std::string>> fixed_cameras_;
  bool has_colors_ = true;
  bool ignores_watermarks_ = true;
  bool has_many_models_ = true;
  int max_models_ = 50;
  int min_images_ = 10;
  bool fixes_existing_ = false;
};

}  // namespace

void mapper(Options& options) {
  std::filesystem::path in;
  options.add("input_path", in, "A model to go on from");
  MapperCommand command(options, "Mapper", {.starts_anew = true, .moves_model = true});
  if (!command.parse()) return;
  if (in.empty()) {
    command.map();
  } else {
    command.extend(read_model(in), Extension::kContinue);
  }
}

void global_mapper(Options& options) {
  MapperCommand command(options, "GlobalMapper", {.starts_anew = true});
  options.allow_only_flag("GlobalMapper.ba_refine_rig_from_world GlobalMapper.ba_refine_points3D",
                          true);
  if (command.parse()) command.map();
}

void point_triangulator(Options& options) {
  std::filesystem::path in;
  bool clears_points = true;
  bool refines_cameras = false;
  options.require("input_path", in, "The model with the cameras and poses");
  options.add("clear_points", clears_points, "Start without the model's points");
  options.add("refine_intrinsics", refines_cameras, "Let the cameras change too");
  MapperCommand command(options, "Mapper");
  if (!command.parse()) return;
  if (!refines_cameras) command.hold_cameras();
  Model model = read_model(in);
  if (clears_points) {
    Model poses;
    poses.cameras = std::move(model.cameras);
    poses.images = std::move(model.images);
    model = std::move(poses);
  }
  command.extend(model, Extension::kTriangulate);
}

void image_registrator(Options& options) {
  std::filesystem::path in;
  options.require("input_path", in, "The model");
  MapperCommand command(options, "Mapper");
  if (command.parse()) command.extend(read_model(in), Extension::kRegister);
}

}  // namespace tiepoint::cli
