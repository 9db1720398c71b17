// Running long work for a caller who wants to hear of it.
#pragma once

#include <functional>
#include <future>
#include <string>

#include "pipeline/monitor.h"
#include "tiepoint/steps.h"

namespace tiepoint {

/// The work has a thread of its own, so that callbacks come on time and on the caller's thread. If
/// one throws, the work is cancelled and waited for.
void run_job(const JobOptions& job, Monitor& monitor, const std::function<void()>& work);

/// Starting CUDA takes a third of a second, in which files can be read.
class DeviceStart {
 public:
  explicit DeviceStart(const std::string& request);

  /// Once. Announces the choice.
  DeviceChoice wait(Monitor& monitor);

 private:
  std::future<DeviceChoice> choice_;
};

}  // namespace tiepoint
