#include "pipeline/job.h"

#include <fmt/format.h>

#include <chrono>

#include "tiepoint/detail/threads.h"

namespace tiepoint {
namespace {

constexpr auto kReportInterval = std::chrono::milliseconds(100);

/// Passes on what the work reports, until it ends.
void relay(const std::future<void>& work, Monitor& monitor, const JobOptions& job) {
  for (bool is_over = false; !is_over;) {
    is_over = work.wait_for(kReportInterval) == std::future_status::ready;
    for (const std::string& message : monitor.take_messages()) {
      if (job.on_message) job.on_message(message);
    }
    const Progress progress = monitor.progress();
    if (job.on_progress) job.on_progress(progress);
  }
}

}  // namespace

void run_job(const JobOptions& job, Monitor& monitor, const std::function<void()>& work) {
  auto running = std::async(std::launch::async, [&] { with_threads(job.threads, work); });
  try {
    relay(running, monitor, job);
  } catch (...) {
    monitor.cancel();
    running.wait();
    throw;
  }
  running.get();
}

DeviceStart::DeviceStart(const std::string& request)
    : choice_(std::async(std::launch::async, [request] { return choose_device(request); })) {}

DeviceChoice DeviceStart::wait(Monitor& monitor) {
  DeviceChoice choice = choice_.get();
  monitor.say(fmt::format("device: {} ({}), {} CPU thread{}", to_string(choice.device),
                          choice.reason, thread_count(), thread_count() == 1 ? "" : "s"));
  return choice;
}

}  // namespace tiepoint
