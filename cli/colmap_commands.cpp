#include "colmap_commands.h"

#include <vector>

namespace tiepoint::cli {
namespace {

struct Command {
  std::string_view name;
  void (*run)(Options&);
  std::string_view summary;
};

constexpr Command kCommands[] = {
    {"feature_extractor", feature_extractor, "Add photos and their features to a database"},
    {"exhaustive_matcher", exhaustive_matcher, "Match all pairs"},
    {"sequential_matcher", sequential_matcher, "Match neighbours in the order of their names"},
    {"spatial_matcher", spatial_matcher, "Match neighbours by GPS"},
    {"transitive_matcher", transitive_matcher, "Match the pairs that a third image joins"},
    {"vocab_tree_matcher", vocab_tree_matcher, "Match images that look alike; needs no tree"},
    {"matches_importer", matches_importer, "Match a list of pairs"},
    {"mapper", mapper, "Turn a database into models"},
    {"global_mapper", global_mapper, "The same mapper"},
    {"point_triangulator", point_triangulator, "Find the points for known poses"},
    {"image_registrator", image_registrator, "Place more images in a model"},
    {"bundle_adjuster", bundle_adjuster, "Refine a model"},
    {"image_undistorter", image_undistorter, "Write pinhole images and their model"},
    {"model_converter", model_converter, "Write a model as BIN, TXT or PLY"},
    {"model_analyzer", model_analyzer, "Print a model's figures"}};

}  // namespace

std::string describe_colmap_commands() {
  // nerfstudio takes the second word of this line for the version.
  std::string text = "COLMAP 3.8 to 4.2 have these commands, which take the same options here:";
  for (const Command& command : kCommands) {
    text += fmt::format("\n  {:<28}{}", command.name, command.summary);
  }
  return text;
}

void run_colmap_command(std::string_view name, std::span<const std::string_view> arguments,
                        std::span<const std::string_view> own_commands) {
  std::vector names(own_commands.begin(), own_commands.end());
  for (const Command& command : kCommands) {
    names.push_back(command.name);
    if (command.name != name) continue;
    Options options(name, arguments);
    command.run(options);
    return;
  }
  throw UsageError(fmt::format("there is no command {}; the nearest is {}, and -h lists all", name,
                               nearest_name(name, names)));
}

Machine::Machine(Options& options, std::string_view use_gpu, std::string_view gpu_index,
                 std::string_view num_threads) {
  options.add(use_gpu, uses_gpu_, "Use a GPU, if there is one");
  options.add_action(gpu_index, "Which; of a list, the first", [this](std::string_view list) {
    parse_value(list.substr(0, list.find(',')), gpu_index_);
  });
  options.add(num_threads, threads_, "CPU threads; -1 is one for each core");
  options.add("device", device_, "auto, cpu, cuda or cuda:N, whatever the options above say");
}

std::string Machine::device() const {
  if (device_) return *device_;
  if (!uses_gpu_) return "cpu";
  if (gpu_index_ <= 0 || !choose_device().device.is_cuda()) return "auto";
  return to_string(Device::cuda(gpu_index_));
}

}  // namespace tiepoint::cli
