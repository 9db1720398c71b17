// The `tiepoint` command.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <exception>
#include <string>

#include "console.h"
#include "optimize_report.h"
#include "tiepoint/reconstruct.h"
#include "tiepoint/synthetic.h"

namespace tiepoint::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kUsageError = 2;

volatile std::sig_atomic_t stop_signal = 0;

/// Thrown through reconstruct(), so that it clears up after itself.
struct Stopped {};

void stop_gently_on_signals() {
  for (const int number : {SIGINT, SIGTERM}) {
    static_cast<void>(std::signal(number, [](int received) {
      stop_signal = received;
      static_cast<void>(std::signal(received, SIG_DFL));  // A second one ends the process at once.
    }));
  }
}

void print_result(const Reconstruction& result, const std::filesystem::path& out) {
  std::size_t photos = result.left_out.size();
  for (const Model& model : result.models) photos += model.images.size();
  for (const auto& [name, reason] : result.left_out) {
    fmt::print("left out {}: {}\n", printable(name), printable(reason));
  }
  for (std::size_t i = 0; i < result.models.size(); ++i) {
    const Model& model = result.models[i];
    fmt::print("{}: {} of {} photos, {} points, mean error {:.2f} px\n",
               printable((out / "sparse" / std::to_string(i)).string()), model.images.size(),
               photos, model.points.size(), model.mean_error());
  }
  fmt::print("done in {:.1f} s\n", result.seconds);
}

Reconstruction reconstruct_on_console(const std::string& photos, const std::string& out,
                                      ReconstructOptions options) {
  Console console;
  options.on_message = [&](const std::string& message) { console.say(message); };
  options.on_progress = [&](const Progress& progress) {
    if (stop_signal != 0) throw Stopped();
    console.show(progress);
  };
  stop_gently_on_signals();
  return reconstruct(photos, out, options);
}

void add_machine_options(CLI::App& command, std::string& device, int& threads) {
  command.add_option("--device", device, "auto, cpu, cuda or cuda:N");
  command.add_option("--threads", threads, "CPU threads; 0 is one for each core");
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
  command->add_option("PHOTOS", photos, "Folder of JPEG or PNG photos")->required();
  command->add_option("OUT", out, "Folder for sparse/0, points.ply and summary.json")->required();
  add_machine_options(*command, options.device, options.threads);
  command->add_option("--max-features", options.max_features, "The most features in one photo");
  std::vector<std::string> exports;
  command
      ->add_option("--export", exports, "Also write OUT/3dgs or OUT/nerfstudio, ready to train on")
      ->check(CLI::IsMember({"3dgs", "nerfstudio"}))
      ->allow_extra_args(false)
      ->delimiter(',');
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
  command = app.add_subcommand("render", "Render photos of a made-up scene, to try Tiepoint on");
  command->add_option("FOLDER", out, "Folder for the photos")->required();
  command->add_option("--images", scene.images, "How many");
  command->add_option("--width", scene.width, "Pixels");
  command->add_option("--height", scene.height, "Pixels");
  command->add_option("--seed", scene.seed, "Each gives another scene");
  command->callback([&] { render_scene(out, scene); });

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
  } catch (const cli::Stopped&) {
    static_cast<void>(std::fputs("tiepoint: stopped; nothing was written\n", stderr));
    static_cast<void>(std::raise(cli::stop_signal));  // So that a calling shell stops too.
  } catch (const std::exception& error) {
    static_cast<void>(
        std::fputs(("tiepoint: " + cli::printable(error.what()) + "\n").c_str(), stderr));
  }
  return cli::kFailure;
}
