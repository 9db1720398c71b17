// The `tiepoint` command.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <csignal>
#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include "colmap_commands.h"
#include "console.h"
#include "outcome.h"
#include "tiepoint/model_io.h"
#include "tiepoint/reconstruct.h"
#include "tiepoint/synthetic.h"

namespace tiepoint::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kUsageError = 2;

void print_result(const Reconstruction& result, const std::filesystem::path& out) {
  constexpr std::size_t kMostNamed = 10;  // The report has all.
  const auto folder_of = [&](std::size_t index) { return out / "sparse" / std::to_string(index); };
  print_models(result.models, result.left_out, folder_of, kMostNamed);
  Console::print(
      fmt::format("done in {:.1f} s; see {}", result.seconds, (out / "report.html").string()));
}

Reconstruction reconstruct_on_console(const std::string& photos, const std::string& out,
                                      ReconstructOptions options) {
  Console console;
  const JobOptions job = console.job();
  options.on_message = job.on_message;
  options.on_progress = job.on_progress;
  return reconstruct(photos, out, options);
}

void add_machine_options(CLI::App& command, std::string& device, int& threads) {
  command.add_option("--device", device, "auto, cpu, cuda or cuda:N");
  command.add_option("--threads", threads, "CPU threads; 0 is one for each core");
}

/// In bytes, or with a unit that is a power of 1024: 8G, 8GB and 8GiB are the same.
void add_size_option(CLI::App& command, const std::string& name, std::size_t& bytes,
                     const std::string& description) {
  const auto store = [&bytes, name](const std::string& text) {
    double number = -1;
    const char* end = text.data() + text.size();
    const std::string unit(std::from_chars(text.data(), end, number).ptr, end);
    for (const std::string prefix : {"", "k", "m", "g", "t"}) {
      const std::array spellings{prefix, prefix + "b", prefix + "ib"};
      if (number >= 0 && number < 1e18 &&
          std::ranges::contains(spellings, CLI::detail::to_lower(unit))) {
        bytes = static_cast<std::size_t>(std::ceil(number));
        return;
      }
      number *= 1024;
    }
    throw CLI::ValidationError(name, "expected a size such as 16G or 512M");
  };
  command.add_option_function<std::string>(name, store, description)->type_name("SIZE");
}

int run(int argc, char** argv) {
  CLI::App app("Tiepoint turns photos into camera poses and 3D points.", "tiepoint");
  app.set_version_flag("--version", "tiepoint " TIEPOINT_VERSION);
  app.require_subcommand(1);
  app.option_defaults()->always_capture_default();

  std::string photos;
  std::string out;
  ReconstructOptions options;
  CLI::App* command = app.add_subcommand("reconstruct", "Turn photos into a COLMAP model");
  command->add_option("PHOTOS", photos, "Folder of photos, or a video")->required();
  command->add_option("OUT", out, "Folder for the model and the report")->required();
  add_machine_options(*command, options.device, options.threads);
  command->add_option("--features", options.features, "sift or latch");
  command->add_option("--max-features", options.max_features, "The most features in one photo");
  command->add_option("--pairs", options.pairs, "Which to match: all, likely or auto");
  add_size_option(*command, "--max-memory", options.max_memory, "Such as 16G; else what is free");
  add_size_option(*command, "--max-gpu-memory", options.max_gpu_memory, "The same, for the GPU");
  command->add_option("--masks", options.masks,
                      "Folder with NAME.png for each photo; black is ignored");
  command->add_option("--max-frames", options.max_frames, "The most frames to take from a video");
  command->add_option("--camera", options.camera,
                      "auto, fisheye, or a COLMAP model: OPENCV, PINHOLE:800,800,320,240");
  std::vector<std::string> exports;
  command
      ->add_option("--export", exports, "Also write OUT/3dgs or OUT/nerfstudio, ready to train on")
      ->check(CLI::IsMember({"3dgs", "nerfstudio"}))
      ->allow_extra_args(false)
      ->delimiter(',');
  command->add_flag_callback(
      "--no-resume", [&] { options.resume = false; },
      "Neither save nor reuse features and matches");
  command->callback([&] {
    for (const std::string& name : exports) options.exports.push_back(parse_export_format(name));
    print_result(reconstruct_on_console(photos, out, options), out);
  });

  std::string in;
  OptimizeOptions fit;
  bool wants_json = false;
  command = app.add_subcommand("optimize", "Optimise a BAL file, a g2o file or a COLMAP model");
  command->add_option("IN", in, "The file, or the model's folder")->required();
  command->add_option("OUT", out, "Where the result goes, in the same format")->required();
  command->add_flag("--json", wants_json, "Print the summary as one JSON object");
  add_machine_options(*command, fit.device, fit.threads);
  command->add_option("--max-iterations", fit.max_iterations, "With 0, only take the cost");
  command->add_option("--loss-scale", fit.loss_scale, "Of a Cauchy loss; 0 is least squares");
  command->add_flag("--free-principal-point", fit.free_principal_point, "For COLMAP models");
  command->callback([&] { report(optimize(in, out, fit), wants_json); });

  RenderOptions scene;
  std::string truth;
  command = app.add_subcommand("render", "Render photos of a made-up scene, to try Tiepoint on");
  command->add_option("FOLDER", out, "Folder for the photos")->required();
  command->add_option("--capture", scene.capture, "courtyard, or a drone's grid or loop");
  command->add_option("--images", scene.images, "How many");
  command->add_option("--width", scene.width, "Pixels");
  command->add_option("--height", scene.height, "Pixels");
  command->add_option("--seed", scene.seed, "Each gives another scene");
  command->add_option("--device", scene.device, "auto, cpu, cuda or cuda:N");
  command->add_option("--truth", truth, "Folder for the true cameras, as a COLMAP model");
  command->callback([&] {
    const Model model = render_scene(out, scene);
    if (!truth.empty()) write_model(model, truth);
  });

  app.footer(describe_colmap_commands());
  std::vector<std::string_view> own_commands;
  for (const CLI::App* own : app.get_subcommands({})) own_commands.emplace_back(own->get_name());
  const std::vector<std::string_view> words(argv + 1, argv + argc);
  if (!words.empty() && words[0] == "help") return app.exit(CLI::CallForHelp());
  if (!words.empty() && !words[0].starts_with('-') &&
      !std::ranges::contains(own_commands, words[0])) {
    run_colmap_command(words[0], std::span(words).subspan(1), own_commands);
    return 0;
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  }
  return 0;
}

}  // namespace
}  // namespace tiepoint::cli

int main(int argc, char** argv) {
  namespace cli = tiepoint::cli;
  try {
    return cli::run(argc, argv);
  } catch (const cli::Stopped& stopped) {
    static_cast<void>(std::fputs("tiepoint: stopped; nothing is half written\n", stderr));
    static_cast<void>(std::raise(stopped.signal));  // So that a calling shell stops too.
  } catch (const std::exception& error) {
    static_cast<void>(
        std::fputs(("tiepoint: " + cli::printable(error.what()) + "\n").c_str(), stderr));
    if (dynamic_cast<const cli::UsageError*>(&error) != nullptr) return cli::kUsageError;
  }
  return cli::kFailure;
}
