#include "tiepoint/reconstruct.h"

#include <tbb/parallel_invoke.h>

#include <chrono>
#include <future>

#include "core/fail.h"
#include "io/output_folder.h"
#include "mapper/mapper.h"
#include "pipeline/colors.h"
#include "pipeline/diagnosis.h"
#include "pipeline/front_end.h"
#include "pipeline/monitor.h"
#include "pipeline/results.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint {
namespace {

constexpr auto kReportInterval = std::chrono::milliseconds(100);

std::vector<Model> map_and_paint(const PhotoSet& photos, Device device, Monitor& monitor) {
  monitor.set_total(Stage::kMapping, photos.capture.images.size());
  std::vector<Model> models;
  KeypointColors colors;
  tbb::parallel_invoke([&] { colors = read_keypoint_colors(photos, monitor); },
                       [&] {
                         const Monitor::Timer timer(monitor, Stage::kMapping);
                         const auto report = [&](std::size_t placed) {
                           monitor.set_done(Stage::kMapping, placed);
                         };
                         models = build_models(photos.capture, report, Stream(device));
                       });
  for (Model& model : models) paint(model, photos.capture, colors);
  return models;
}

/// Everything but the commit of the output.
Reconstruction run_stages(const std::filesystem::path& folder, const std::filesystem::path& out,
                          OutputFolder& output, const ReconstructOptions& options,
                          Monitor& monitor) {
  Reconstruction result;
  PhotoSet photos;
  {
    const Monitor::Timer timer(monitor, Stage::kStart);
    auto device = std::async(std::launch::async, [&] { return choose_device(options.device); });
    photos = survey_photos(folder, out, monitor);
    result.device = device.get();
  }
  const Device device = result.device.device;
  monitor.say(fmt::format("device: {} ({}), {} CPU thread{}", to_string(device),
                          result.device.reason, thread_count(), thread_count() == 1 ? "" : "s"));

  find_pairs(photos, {.max_features = options.max_features}, device, monitor);
  photos.require_two_photos();
  result.models = map_and_paint(photos, device, monitor);
  if (result.models.empty()) throw ReconstructionError(explain_no_model(photos));
  result.left_out = explain_left_out(photos, result.models);
  {
    const Monitor::Timer timer(monitor, Stage::kWriting);
    monitor.set_total(
        Stage::kWriting,
        result.models.size() + options.exports.size() * result.models.front().images.size());
    write_models(result, output.staging());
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
  }
  result.stage_times = monitor.stage_times();
  result.seconds = monitor.seconds();
  write_summary(result, output.staging());
  return result;
}

/// Passes on what the work reports, until it ends.
void relay(const std::future<void>& work, Monitor& monitor, const ReconstructOptions& options) {
  for (bool is_over = false; !is_over;) {
    is_over = work.wait_for(kReportInterval) == std::future_status::ready;
    for (const std::string& message : monitor.take_messages()) {
      if (options.on_message) options.on_message(message);
    }
    const Progress progress = monitor.progress();
    if (options.on_progress) options.on_progress(progress);
  }
}

}  // namespace

Reconstruction reconstruct(const std::filesystem::path& photos, const std::filesystem::path& out,
                           const ReconstructOptions& options) {
  if (options.max_features < 1)
    fail("max_features is {}: expected 1 or more", options.max_features);
  Monitor monitor;
  OutputFolder output(out);
  Reconstruction result;
  // The work has a thread of its own, so that callbacks come on time and on the caller's thread.
  auto work = std::async(std::launch::async, [&] {
    with_threads(options.threads,
                 [&] { result = run_stages(photos, out, output, options, monitor); });
  });
  try {
    relay(work, monitor, options);
  } catch (...) {
    monitor.cancel();
    work.wait();
    throw;
  }
  work.get();
  output.commit();
  return result;
}

}  // namespace tiepoint
