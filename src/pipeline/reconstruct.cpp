#include "tiepoint/reconstruct.h"

#include "compute/gpu_memory.h"
#include "core/fail.h"
#include "io/output_folder.h"
#include "io/photo_folder.h"
#include "io/video_reader.h"
#include "mapper/mapper.h"
#include "pipeline/colors.h"
#include "pipeline/diagnosis.h"
#include "pipeline/front_end.h"
#include "pipeline/job.h"
#include "pipeline/memory_plan.h"
#include "pipeline/mirrored_photos.h"
#include "pipeline/results.h"
#include "pipeline/video_frames.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint {
namespace {

/// By these an export that is not our own is known before the work starts.
std::vector<std::string> main_files_of(const std::vector<ExportFormat>& exports) {
  std::vector<std::string> files;
  files.reserve(exports.size());
  for (const ExportFormat format : exports) {
    files.push_back(fmt::format(
        "{}/{}", name_of(format),
        format == ExportFormat::kNerfstudio ? "transforms.json" : "sparse/0/images.bin"));
  }
  return files;
}

/// Adds the photos that a video's frames would be mixed with.
void add_frames_in(const std::filesystem::path& out, std::vector<std::string>& files) {
  if (std::error_code unknown; !is_directory(out / kFramesFolder, unknown)) return;
  for (const std::string& name : list_photos(out / kFramesFolder)) {
    files.push_back(fmt::format("{}/{}", kFramesFolder, name));
  }
}

/// A run removes what the one before it wrote, such as frames or exported images.
void refuse_to_remove_input(const std::filesystem::path& input, const std::filesystem::path& out) {
  std::error_code unknown;
  const std::string inside = relative(input, out, unknown).generic_string() + '/';
  const Manifest earlier = read_manifest(out / kManifest);
  const auto entry = earlier.lower_bound(inside);
  const auto refuse = [&](const std::filesystem::path& path) {
    fail<FileError>(
        "{} is part of the output in {}, which this run would replace; choose another output "
        "folder",
        path.string(), out.string());
  };
  if (entry != earlier.end() && entry->first.starts_with(inside)) refuse(input);
  if (earlier.empty() || !is_directory(input, unknown)) return;
  for (const std::string& name : list_photos(input, out)) {  // Links may lead there too.
    if (earlier.contains(relative(input / name, out, unknown).generic_string()))
      refuse(input / name);
  }
}

FeatureStageOptions feature_options(const ReconstructOptions& options) {
  FeatureStageOptions stage{.max_features = options.max_features};
  if (options.features == "latch") stage.kind = FeatureKind::kLatch;
  std::error_code unknown;
  (is_regular_file(options.masks, unknown) ? stage.common_mask : stage.mask_folder) = options.masks;
  return stage;
}

void check_limit(const char* name, std::size_t bytes) {
  if (bytes == 0 || bytes >= std::size_t{16} << 20U) return;
  fail("{} is {} bytes, which is too few for any work: is its unit missing?", name, bytes);
}

/// A thread holds some 8 bytes for each pixel of the photos that it has under way, and together
/// they may have half of the memory.
int threads_with_room(const Capture& capture, std::size_t max_memory) {
  std::size_t pixels = 1;
  for (const CaptureCamera& camera : capture.cameras) {
    pixels = max(pixels, static_cast<std::size_t>(camera.guess.width) * camera.guess.height);
  }
  const std::size_t threads = memory_at_hand(max_memory) / 2 / (8 * pixels);
  return threads >= static_cast<std::size_t>(thread_count()) ? 0
                                                             : max(1, static_cast<int>(threads));
}

/// Passes progress on, but stops the work once it has outgrown max_memory.
std::function<void(const Progress&)> watching_memory(const ReconstructOptions& options) {
  if (options.max_memory == 0) return options.on_progress;
  return [&options, at_start = resident_bytes()](const Progress& progress) {
    if (resident_bytes() > at_start + options.max_memory) {
      fail<ReconstructionError>(
          "no model: the stage '{}' needs more than the {} MiB of max_memory; allow more, or ask "
          "for fewer features",
          progress.stage, options.max_memory >> 20U);
    }
    if (options.on_progress) options.on_progress(progress);
  };
}

void write_output(const Reconstruction& result, const PhotoSet& photos,
                  const std::vector<ExportFormat>& exports, const std::filesystem::path& folder,
                  Monitor& monitor) {
  const Model& largest = result.models.front();
  monitor.set_total(Stage::kWriting, result.models.size() + exports.size() * largest.images.size());
  write_models(result, photos.capture, folder);
  std::size_t written = result.models.size();
  monitor.set_done(Stage::kWriting, written);
  UndistortOptions exporting;
  exporting.on_progress = [&](std::size_t done, std::size_t /*total*/) {
    monitor.set_done(Stage::kWriting, written + done);
  };
  for (const ExportFormat format : exports) {
    export_model(largest, photos.folder, folder / name_of(format), format, exporting);
    written += largest.images.size();
  }
}

/// From surveyed photos to staged files.
void run_stages(PhotoSet& photos, const std::filesystem::path& input,
                const FrontEndFolders& folders, const ReconstructOptions& options, Monitor& monitor,
                Reconstruction& result) {
  const Device device = result.device.device;
  const GpuMemoryLimit limit(device, options.max_gpu_memory);
  const FrontEndResult found =
      find_pairs(photos, feature_options(options), options, folders, device, monitor);
  result.reused = found.reused;
  result.pairs = found.pairs;
  if (result.reused.photos > 0) {
    monitor.say(fmt::format("resumed: the features of {} of {} photos and {} pairs are reused",
                            result.reused.photos, photos.capture.images.size(),
                            result.reused.pairs));
  }
  photos.require_two_photos();
  result.models = map_and_paint(photos, monitor, [&](const MapperProgress& report) {
    return build_models(photos.capture, report, Stream(device));
  });
  if (result.models.empty()) throw ReconstructionError(explain_no_model(photos.capture, input));
  describe_as_stored(result.models, photos);
  result.left_out = explain_left_out(photos, result.models);
  const Monitor::Timer timer(monitor, Stage::kWriting);
  write_output(result, photos, options.exports, folders.scratch, monitor);
  found.saved->finish();
}

/// Everything but the commit of the output.
Reconstruction stage_output(const std::filesystem::path& input, const std::filesystem::path& out,
                            OutputFolder& output, const ReconstructOptions& options,
                            Monitor& monitor) {
  Reconstruction result;
  PhotoSet photos;
  const FeatureStageOptions features = feature_options(options);
  const bool is_video = may_be_video(input);
  const std::filesystem::path folder = is_video ? output.staging() / kFramesFolder : input;
  {
    DeviceStart start(options.device);
    const Masks masks(features.mask_folder, features.common_mask);
    // Before a video is decoded, which takes long.
    const std::optional<CameraOptions> camera = parse_camera(options.camera);
    if (is_video && options.device != "auto") choose_device(options.device);
    if (is_video) save_frames(input, folder, options.max_frames, monitor);
    const Monitor::Timer timer(monitor, Stage::kStart);
    photos = survey_photos(folder, is_video ? "" : out, masks, camera, monitor);
    if (is_video) photos.video = input;
    find_mirrored_photos(photos, monitor);
    result.device = start.wait(monitor);
  }
  const FrontEndFolders folders{options.resume ? out / kResumeFolder : "", output.staging()};
  with_threads(threads_with_room(photos.capture, options.max_memory),
               [&] { run_stages(photos, input, folders, options, monitor, result); });
  result.stage_times = monitor.stage_times();
  result.seconds = monitor.seconds();
  write_summary(result, output.staging());
  return result;
}

}  // namespace

Reconstruction reconstruct(const std::filesystem::path& photos, const std::filesystem::path& out,
                           const ReconstructOptions& options) {
  if (options.max_features < 1)
    fail("max_features is {}: expected 1 or more", options.max_features);
  if (options.features != "sift" && options.features != "latch") {
    fail("features is '{}': expected sift or latch", options.features);
  }
  if (options.max_frames < 2) fail("max_frames is {}: expected 2 or more", options.max_frames);
  if (options.pairs != "auto" && options.pairs != "all" && options.pairs != "likely") {
    fail("pairs is '{}': expected auto, all or likely", options.pairs);
  }
  check_limit("max_memory", options.max_memory);
  check_limit("max_gpu_memory", options.max_gpu_memory);
  refuse_to_remove_input(photos, out);
  std::vector<std::string> other_files = main_files_of(options.exports);
  if (may_be_video(photos)) add_frames_in(out, other_files);
  Monitor monitor;
  OutputFolder output(out, std::move(other_files));
  Reconstruction result;
  run_job({options.device, options.threads, watching_memory(options), options.on_message}, monitor,
          [&] { result = stage_output(photos, out, output, options, monitor); });
  output.commit();
  return result;
}

}  // namespace tiepoint
