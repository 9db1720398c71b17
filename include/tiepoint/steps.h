// Reconstruction in steps, with a COLMAP database between them: what COLMAP's commands do.
//
// A step only adds to the database, and only what is missing, so one that was stopped or killed
// goes on where it was. What it cannot honour throws an InputError that names it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tiepoint/model_adjustment.h"
#include "tiepoint/reconstruct.h"
#include "tiepoint/refinement.h"

namespace tiepoint {

/// As the fields of the same names in ReconstructOptions.
struct JobOptions {
  std::string device = "auto";
  int threads = 0;
  std::function<void(const Progress&)> on_progress{};
  std::function<void(const std::string&)> on_message{};
};

/// The cameras that photos are given.
struct CameraOptions {
  enum class Sharing : std::uint8_t {
    kByExif,  ///< Photos share one if their size and their EXIF's body, lens and zoom are the same.
    kSingle,  ///< All share one. Those of another size than the first are skipped.
    kPerFolder,  ///< The same, for each folder.
    kPerImage
  };

  CameraModel model = CameraModel::kSimpleRadial;
  Sharing sharing = Sharing::kByExif;
  std::vector<double> parameters{};  ///< All of the model's, or none.
  /// The first guess at a focal length that EXIF does not give, over the photo's longer side.
  std::optional<double> focal_ratio{};
};

struct ExtractionOptions {
  CameraOptions cameras{};
  std::optional<std::uint32_t> camera_id{};  ///< Of the database: new images get this one instead.
  std::optional<std::vector<std::string>> image_names{};  ///< Instead of all in the folder.
  int max_features = 8192;
  int max_image_size = 0;  ///< A longer side is scaled down to this first. 0 or less is no limit.
  // Masks have their photo's size, and no keypoint lies where one is black. Either may be empty.
  std::filesystem::path mask_folder{};  ///< Holds a/b.jpg.png or a/b.png for the photo a/b.jpg.
  std::filesystem::path common_mask{};
};

struct ExtractionSummary {
  std::size_t extracted = 0;
  std::size_t known = 0;  ///< Images that had their features.
  std::vector<LeftOut> skipped;
};

/// Adds the photos' cameras, GPS positions and SIFT features, and creates the database if need be.
/// Throws if that leaves none of the photos with features.
TIEPOINT_API ExtractionSummary extract_features(const std::filesystem::path& database,
                                                const std::filesystem::path& photos,
                                                const ExtractionOptions& options = {},
                                                const JobOptions& job = {});

struct AllPairs {};

/// Those that look alike by a few large features, and then those that verified pairs lead to.
struct SimilarPairs {
  int per_image = 24;  ///< The most that an image asks for. Others may ask for it as well.
  std::optional<std::vector<std::string>> image_names{};  ///< Only these ask.
};

/// Neighbours in the order of the images' names.
struct SequentialPairs {
  int overlap = 10;
  bool is_quadratic = true;  ///< Also those 1, 2, 4, ... 2^(overlap - 1) places on.
  int loop_pairs = 0;        ///< So many more for each image, chosen as SimilarPairs does.
};

/// Neighbours by the positions in the database.
struct SpatialPairs {
  int max_neighbours = 50;
  int min_neighbours = 0;     ///< So many count, however far they are.
  double max_distance = 100;  ///< Metres.
  bool ignores_height = true;
  bool is_cartesian = false;  ///< For positions that are not degrees, though the database says so.
};

/// Those that a third image joins, again and again.
struct TransitivePairs {
  int rounds = 3;
};

struct ListedPairs {
  std::vector<std::string> lines;  ///< Two images' names each, with blanks between.
};

using Pairing = std::variant<AllPairs, SimilarPairs, SequentialPairs, SpatialPairs, TransitivePairs,
                             ListedPairs>;

struct MatchingOptions {
  float ratio = 0.85F;  ///< As in MatchOptions.
  bool mutual = true;
  double max_error = 4;  ///< Pixels from the epipolar line, in photos of up to 3200 pixels.
  int min_inliers = 15;
  /// Whether a verified pair is matched again along its epipolar lines, which finds more.
  bool is_guided = false;
};

struct MatchingSummary {
  std::size_t tried = 0;     ///< New pairs.
  std::size_t verified = 0;  ///< Of those.
  std::size_t known = 0;     ///< Pairs that had been tried before.
};

/// Matches and verifies pairs. One that has matches but no geometry is only verified, which needs
/// no descriptors unless it is guided.
TIEPOINT_API MatchingSummary match_features(const std::filesystem::path& database,
                                            const Pairing& pairing = AllPairs{},
                                            const MatchingOptions& options = {},
                                            const JobOptions& job = {});

struct MappingOptions {
  std::filesystem::path photos{};  ///< The folder that points take their colours from, if any.
  std::optional<std::vector<std::string>> image_names{};  ///< Instead of all in the database.
  /// Unless it is set, SIMPLE_PINHOLE, PINHOLE and SIMPLE_RADIAL keep their principal point.
  Refinement refine{};
  std::vector<std::uint32_t> fixed_cameras{};  ///< By id.
  int min_matches = 15;                        ///< For a pair to count.
  bool takes_watermarks = false;               ///< Pairs that COLMAP has marked as such.
};

/// Models have the database's ids.
struct Mapping {
  std::vector<Model> models;  ///< Largest first; never empty.
  std::vector<LeftOut> left_out;
};

/// One model for each separate scene. Throws a ReconstructionError if there is none.
TIEPOINT_API Mapping map_images(const std::filesystem::path& database,
                                const MappingOptions& options = {}, const JobOptions& job = {});

/// Goes on from a model, in its frame. Its images are found in the database by name, and its points
/// must rest on the keypoints there.
TIEPOINT_API Mapping extend_model(const Model& model, const std::filesystem::path& database,
                                  Extension extension, const MappingOptions& options = {},
                                  const JobOptions& job = {});

/// adjust_model(), with the mapper's caution: a camera that has equal focal lengths and no more
/// than two radial terms keeps that form, unless its model's other parameters lower the cost by 5%.
/// Where the principal point is refined too, every OPENCV camera counts as having that form.
TIEPOINT_API OptimizeSummary refine_model(Model& model, const AdjustOptions& options = {});

}  // namespace tiepoint
