// Photos to camera poses and 3D points.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tiepoint/device.h"
#include "tiepoint/export.h"
#include "tiepoint/model.h"

namespace tiepoint {

class Cluster;  // See cluster.h.

struct Progress {
  std::string stage;  ///< "frames" (of a video), "features", "matching", "mapping" or "writing".
  /// Of the stage: photos, or pairs of them while matching.
  std::size_t done = 0;
  std::size_t total = 0;
  double fraction = 0;                 ///< Of the whole job; an estimate that never falls.
  std::optional<double> seconds_left;  ///< Once there is a rate to go by.
};

struct ReconstructOptions {
  std::string device = "auto";    ///< As for choose_device().
  int threads = 0;                ///< At most so many CPU threads work; 0 is one for each core.
  int max_features = 8192;        ///< For each photo.
  std::string features = "sift";  ///< Or "latch".

  // Both are called on the thread that called reconstruct(). If one throws, the work stops, the
  // earlier output stays as it was, and reconstruct() throws the same exception.
  std::function<void(const Progress&)> on_progress;    ///< About ten times a second.
  std::function<void(const std::string&)> on_message;  ///< The device chosen, each file skipped.

  /// The largest model is also exported in each of these, to `out`/3dgs or `out`/nerfstudio.
  std::vector<ExportFormat> exports{};

  /// "auto" follows the distortion that it finds. Or "fisheye", or the name of a CameraModel, after
  /// which a colon may list all its parameters, as in "PINHOLE:800,800,320,240".
  std::string camera = "auto";

  /// Whether features and matches are saved in `out`/.tiepoint-resume, and taken from there. That
  /// never changes the result.
  bool resume = true;

  /// A folder with a/b.jpg.png or a/b.png for the photo a/b.jpg. What is black there is ignored.
  std::filesystem::path masks{};
  int max_frames = 400;  ///< The most that are taken from a video.

  /// Which pairs of photos are matched: "all"; "likely", which takes time in proportion to the
  /// number of photos; or "auto", which is all of them where that is cheap on the device.
  std::string pairs = "auto";

  // In bytes; 0 is what is free. Less room makes the work slower.
  /// If the matches and the model alone need more, the work stops with a ReconstructionError.
  std::size_t max_memory = 0;
  std::size_t max_gpu_memory = 0;  ///< What does not fit at all is done on the CPU.

  Cluster* cluster = nullptr;  ///< If given, it finds the features and matches.
};

/// A photo that is in no model.
struct LeftOut {
  std::string name;
  std::string reason;
  std::string advice{};  ///< What to do about it, if anything is known to help.
};

/// What was taken from earlier runs instead of being computed.
struct Reused {
  std::size_t photos = 0;  ///< Their features.
  std::size_t pairs = 0;   ///< Their matches, or that they have none.
};

struct PairCounts {
  std::size_t tried = 0;
  std::size_t verified = 0;
};

/// Stages overlap, so their times can add up to more than the whole.
struct StageTime {
  std::string stage;
  double seconds = 0;  ///< During which at least one thread worked on it.
};

struct Reconstruction {
  std::vector<Model> models;  ///< One for each separate scene, largest first; never empty.
  std::vector<LeftOut> left_out;
  DeviceChoice device;
  std::vector<StageTime> stage_times;
  double seconds = 0;
  Reused reused{};
  PairCounts pairs{};
};

/// Reconstructs the photos in a folder and its subfolders, and writes `out`/sparse/0, 1, ... in
/// COLMAP's binary form, `out`/points.ply, `out`/report.html and `out`/summary.json: all of them,
/// or none. Throws a ReconstructionError if the photos give no model.
///
/// `photos` may also be a video, which needs the ffmpeg program. The frames that are chosen are
/// saved in `out`/frames.
TIEPOINT_API Reconstruction reconstruct(const std::filesystem::path& photos,
                                        const std::filesystem::path& out,
                                        const ReconstructOptions& options = {});

}  // namespace tiepoint
