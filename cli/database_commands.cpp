// The commands that fill a database.
#include "colmap_commands.h"
#include "tiepoint/lens.h"
#include "tiepoint/steps.h"

namespace tiepoint::cli {
namespace {

using Sharing = CameraOptions::Sharing;

/// COLMAP's four ways to say which photos share a camera.
struct SharingOptions {
  bool is_single = false;
  bool is_per_folder = false;
  bool is_per_image = false;
  int mode = -1;

  void add_to(Options& options) {
    options.add("ImageReader.single_camera", is_single, "One camera for all photos");
    options.add("ImageReader.single_camera_per_folder", is_per_folder, "One for each folder");
    options.add("ImageReader.single_camera_per_image", is_per_image, "One for each photo");
    options.add("camera_mode", mode, "Instead: 0 by EXIF, 1 single, 2 per folder, 3 per image");
  }

  [[nodiscard]] Sharing sharing() const {
    if (mode > 3) throw UsageError(fmt::format("--camera_mode is {}: expected 0 to 3", mode));
    if (mode >= 0) return static_cast<Sharing>(mode);
    if (is_per_image) return Sharing::kPerImage;
    if (is_per_folder) return Sharing::kPerFolder;
    return is_single ? Sharing::kSingle : Sharing::kByExif;
  }
};

/// Parses the options, to which the command has added those that set `pairing`, and matches.
template <class Kind>
void run_matcher(
    Options& options, const Kind& pairing, const std::function<void()>& after_parsing = [] {}) {
  std::filesystem::path database;
  MatchingOptions matching;
  options.require("database_path", database, "The database");
  Machine machine(options, "SiftMatching.use_gpu FeatureMatching.use_gpu",
                  "SiftMatching.gpu_index FeatureMatching.gpu_index",
                  "SiftMatching.num_threads FeatureMatching.num_threads");
  options.add("SiftMatching.max_ratio", matching.ratio, "Of the nearest to the second nearest");
  options.add("SiftMatching.cross_check", matching.mutual, "Keep mutual matches alone");
  options.add("SiftMatching.max_error TwoViewGeometry.max_error", matching.max_error,
              "Pixels from the epipolar line");
  options.add("SiftMatching.min_num_inliers TwoViewGeometry.min_num_inliers", matching.min_inliers,
              "For a pair to be verified");
  options.add("SiftMatching.guided_matching FeatureMatching.guided_matching", matching.is_guided,
              "Match verified pairs again, along their epipolar lines");
  options.allow_only("FeatureMatching.type", {"SIFT", "SIFT_BRUTEFORCE"});
  for (const char* group : {"SiftMatching.", "FeatureMatching."}) {
    options.ignore(group, "max_num_matches");
  }
  for (const char* group : {"SiftMatching.", "TwoViewGeometry."}) {
    options.ignore(group,
                   "confidence max_num_trials min_inlier_ratio multiple_models planar_scene "
                   "compute_relative_pose");
  }
  options.ignore("SiftMatching.",
                 "max_distance cpu_brute_force_matcher lightglue_min_score lightglue_model_path");
  options.ignore("FeatureMatching.",
                 "skip_geometric_verification rig_verification skip_image_pairs_in_same_frame");
  options.ignore("TwoViewGeometry.",
                 "detect_watermark multiple_ignore_watermark watermark_detection_max_error "
                 "filter_stationary_matches stationary_matches_max_error random_seed use_degensac "
                 "use_sampson_refinement");
  options.ignore("", "AlikedMatching.* LomaMatching.*");
  if (!options.parse()) return;
  after_parsing();
  const MatchingSummary summary = match_features(database, pairing, matching, machine.job());
  Console::print(fmt::format("{}: {} new pairs, of which {} overlap; {} were there",
                             database.string(), summary.tried, summary.verified, summary.known));
}

/// instant-ngp's script passes a tree to every matcher.
void ignore_tree(Options& options) { options.ignore("VocabTreeMatching.", "vocab_tree_path"); }

}  // namespace

void feature_extractor(Options& options) {
  std::filesystem::path database;
  std::filesystem::path photos;
  ExtractionOptions extraction;
  CameraOptions& cameras = extraction.cameras;
  SharingOptions sharing;
  int camera_id = -1;
  options.require("database_path", database, "The database, which is created if need be");
  options.require("image_path", photos, "The folder of photos");
  options.add_list("image_list_path", extraction.image_names,
                   "A file that lists the photos to take");
  options.add_action("ImageReader.camera_model", "Any of COLMAP's first eleven [SIMPLE_RADIAL]",
                     [&](std::string_view name) { cameras.model = parse_camera_model(name); });
  options.add("ImageReader.camera_params", cameras.parameters, "All of the model's, with commas");
  options.add("ImageReader.default_focal_length_factor", cameras.focal_ratio,
              "Without EXIF, the first guess at the focal length, over the longer side");
  sharing.add_to(options);
  options.add("ImageReader.existing_camera_id", camera_id, "A camera for all new photos");
  options.add("ImageReader.mask_path", extraction.mask_folder,
              "A folder with NAME.png for each photo, black where there is to be no feature");
  options.add("ImageReader.camera_mask_path", extraction.common_mask, "One mask for all photos");
  options.add("SiftExtraction.max_image_size FeatureExtraction.max_image_size",
              extraction.max_image_size, "Scale a longer side down to this; 0 is no limit");
  options.add("SiftExtraction.max_num_features", extraction.max_features, "In one photo");
  Machine machine(options, "SiftExtraction.use_gpu FeatureExtraction.use_gpu",
                  "SiftExtraction.gpu_index FeatureExtraction.gpu_index",
                  "SiftExtraction.num_threads FeatureExtraction.num_threads");
  options.allow_only("FeatureExtraction.type", {"SIFT"});
  options.allow_only("descriptor_normalization", {"l1_root"});
  options.ignore("SiftExtraction.",
                 "first_octave num_octaves octave_resolution peak_threshold edge_threshold "
                 "estimate_affine_shape max_num_orientations upright domain_size_pooling "
                 "dsp_min_scale dsp_max_scale dsp_num_scales");
  options.ignore("", "AlikedExtraction.* LomaExtraction.*");
  if (!options.parse()) return;
  cameras.sharing = sharing.sharing();
  if (camera_id >= 0) extraction.camera_id = camera_id;
  const ExtractionSummary summary = extract_features(database, photos, extraction, machine.job());
  Console::print(fmt::format("{}: features of {} new photos; {} were there, {} skipped",
                             database.string(), summary.extracted, summary.known,
                             summary.skipped.size()));
}

void exhaustive_matcher(Options& options) {
  options.ignore("ExhaustiveMatching.", "block_size");
  ignore_tree(options);
  run_matcher(options, AllPairs());
}

void sequential_matcher(Options& options) {
  SequentialPairs pairs{.loop_pairs = 5};
  bool closes_loops = false;
  options.add("SequentialMatching.overlap", pairs.overlap, "How many that follow an image");
  options.add("SequentialMatching.quadratic_overlap", pairs.is_quadratic,
              "Also those 1, 2, 4, ... places on");
  options.add("SequentialMatching.loop_detection", closes_loops, "Also some that look alike");
  options.ignore("SequentialMatching.",
                 "expand_rig_images vocab_tree_path num_threads loop_detection_period "
                 "loop_detection_num_images loop_detection_num_nearest_neighbors "
                 "loop_detection_num_checks loop_detection_num_images_after_verification "
                 "loop_detection_max_num_features loop_detection_min_index_distance");
  ignore_tree(options);
  run_matcher(options, pairs, [&] {
    if (!closes_loops) pairs.loop_pairs = 0;
  });
}

void spatial_matcher(Options& options) {
  SpatialPairs pairs;
  bool is_gps = true;
  options.add("SpatialMatching.max_num_neighbors", pairs.max_neighbours, "For each image");
  options.add("SpatialMatching.min_num_neighbors", pairs.min_neighbours, "However far they are");
  options.add("SpatialMatching.max_distance", pairs.max_distance, "Metres");
  options.add("SpatialMatching.ignore_z", pairs.ignores_height, "Measure along the ground");
  options.add("SpatialMatching.is_gps", is_gps, "With 0, positions are Cartesian");
  ignore_tree(options);
  run_matcher(options, pairs, [&] { pairs.is_cartesian = !is_gps; });
}

void transitive_matcher(Options& options) {
  TransitivePairs pairs;
  options.add("TransitiveMatching.num_iterations", pairs.rounds, "How many times");
  options.ignore("TransitiveMatching.", "batch_size");
  ignore_tree(options);
  run_matcher(options, pairs);
}

void vocab_tree_matcher(Options& options) {
  SimilarPairs pairs;
  options.add("VocabTreeMatching.num_images", pairs.per_image, "The most that an image asks for");
  options.add_list("VocabTreeMatching.match_list_path", pairs.image_names,
                   "A file that lists the only images that ask");
  options.ignore("VocabTreeMatching.",
                 "num_nearest_neighbors num_checks num_images_after_verification max_num_features "
                 "num_threads");
  ignore_tree(options);
  run_matcher(options, pairs);
}

void matches_importer(Options& options) {
  ListedPairs pairs;
  std::filesystem::path list;
  options.require("match_list_path", list, "A file with two images' names on each line");
  options.allow_only("match_type", {"pairs"});
  options.ignore("ImagePairsMatching.", "block_size");
  run_matcher(options, pairs, [&] { pairs.lines = read_list(list, ListOf::kPairs); });
}

}  // namespace tiepoint::cli
