#include "tiepoint/reconstruct.h"

#include "core/fail.h"
#include "io/output_folder.h"
#include "mapper/mapper.h"
#include "pipeline/colors.h"
#include "pipeline/diagnosis.h"
#include "pipeline/front_end.h"
#include "pipeline/job.h"
#include "pipeline/results.h"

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

/// Everything but the commit of the output.
Reconstruction run_stages(const std::filesystem::path& folder, const std::filesystem::path& out,
                          OutputFolder& output, const ReconstructOptions& options,
                          Monitor& monitor) {
  Reconstruction result;
  PhotoSet photos;
  {
    const Monitor::Timer timer(monitor, Stage::kStart);
    DeviceStart start(options.device);
    photos = survey_photos(folder, out, monitor);
    result.device = start.wait(monitor);
  }
  const Device device = result.device.device;

  const auto kind = options.features == "latch" ? FeatureKind::kLatch : FeatureKind::kSift;
  SavedWork saved(options.resume ? out / kResumeFolder : "", photos.capture, options.max_features,
                  device, monitor);
  find_pairs(photos, {.max_features = options.max_features, .kind = kind}, saved, device, monitor);
  result.reused = saved.reused();
  if (result.reused.photos > 0) {
    monitor.say(fmt::format("resumed: the features of {} of {} photos and {} pairs are reused",
                            result.reused.photos, photos.capture.images.size(),
                            result.reused.pairs));
  }
  photos.require_two_photos();
  result.models = map_and_paint(photos, monitor, [&](const MapperProgress& report) {
    return build_models(photos.capture, report, Stream(device));
  });
  if (result.models.empty()) throw ReconstructionError(explain_no_model(photos.capture, folder));
  result.left_out = explain_left_out(photos, result.models);
  {
    const Monitor::Timer timer(monitor, Stage::kWriting);
    monitor.set_total(
        Stage::kWriting,
        result.models.size() + options.exports.size() * result.models.front().images.size());
    write_models(result, photos.capture, output.staging());
    std::size_t written = result.models.size();
    monitor.set_done(Stage::kWriting, written);
    UndistortOptions exporting;
    exporting.on_progress = [&](std::size_t done, std::size_t /*total*/) {
      monitor.set_done(Stage::kWriting, written + done);
    };
    for (const ExportFormat format : options.exports) {
      export_model(result.models.front(), folder, output.staging() / name_of(format), format,
                   exporting);
      written += result.models.front().images.size();
    }
    saved.finish();
  }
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
  Monitor monitor;
  OutputFolder output(out, main_files_of(options.exports));
  Reconstruction result;
  run_job({options.device, options.threads, options.on_progress, options.on_message}, monitor,
          [&] { result = run_stages(photos, out, output, options, monitor); });
  output.commit();
  return result;
}

}  // namespace tiepoint
