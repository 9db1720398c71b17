// Optimising a bundle or a pose graph that lies on disk.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tiepoint/device.h"

namespace tiepoint {

struct OptimizeOptions {
  /// As for choose_device(), but "auto" leaves pose graphs and small bundles on the CPU.
  std::string device = "auto";
  int threads = 0;           ///< At most so many CPU threads work; 0 is one for each core.
  int max_iterations = 100;  ///< From each start. With 0, nothing moves.
  /// Of a Cauchy loss: pixels, or standard deviations in a pose graph. 0 is least squares.
  double loss_scale = 0;
  bool free_principal_point = false;  ///< Only COLMAP models have one.
};

/// A cost is half the sum of the squared, weighted errors, each under the loss if there is one.
struct OptimizeSummary {
  double initial_cost = 0;
  double final_cost = 0;
  int iterations = 0;
  bool converged = false;    ///< If not, the iterations ran out; the best state was written.
  double solve_seconds = 0;  ///< Without reading, writing and starting the device.
  DeviceChoice device;
  std::vector<std::string> warnings;
};

/// Reads a BAL file, a g2o file or the folder of a binary COLMAP model, minimises its cost, and
/// writes it to `out` in the same format, replacing what is there, unless that is of another format
/// or of other images; `out` may be `in`. Throws an
/// InputError that names whatever it cannot honour, or a FileError, and then has written nothing.
TIEPOINT_API OptimizeSummary optimize(const std::filesystem::path& in,
                                      const std::filesystem::path& out,
                                      const OptimizeOptions& options = {});

}  // namespace tiepoint
