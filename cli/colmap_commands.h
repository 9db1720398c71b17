// COLMAP's commands. Each declares its options, parses them, and makes one call of the library.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "colmap_options.h"
#include "console.h"

namespace tiepoint::cli {

/// For the program's help.
std::string describe_colmap_commands();

/// Throws a UsageError if there is none of that name; the nearest may be one of `own_commands`.
void run_colmap_command(std::string_view name, std::span<const std::string_view> arguments,
                        std::span<const std::string_view> own_commands);

/// Where a command works, by COLMAP's options and by --device.
class Machine {
 public:
  /// Each argument is the names of an option.
  Machine(Options& options, std::string_view use_gpu, std::string_view gpu_index,
          std::string_view num_threads);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;

  /// Scripts ask for a GPU by default, so without one that is the CPU.
  [[nodiscard]] std::string device() const;
  [[nodiscard]] int threads() const { return threads_ < 0 ? 0 : threads_; }
  JobOptions job() { return console_.job(device(), threads()); }

 private:
  bool uses_gpu_ = true;
  int gpu_index_ = -1;
  int threads_ = -1;
  std::optional<std::string> device_;
  Console console_;
};

// database_commands.cpp
void feature_extractor(Options& options);
void exhaustive_matcher(Options& options);
void sequential_matcher(Options& options);
void spatial_matcher(Options& options);
void transitive_matcher(Options& options);
void vocab_tree_matcher(Options& options);
void matches_importer(Options& options);

// mapper_commands.cpp
void mapper(Options& options);
void global_mapper(Options& options);
void point_triangulator(Options& options);
void image_registrator(Options& options);

// model_commands.cpp
void bundle_adjuster(Options& options);
void image_undistorter(Options& options);
void model_converter(Options& options);
void model_analyzer(Options& options);

}  // namespace tiepoint::cli
