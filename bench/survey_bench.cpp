// The C++ side of survey.py: the same calls where Python has work of its own to do, and those that
// only C++ has. Each runs on a tiny input and on two large ones, and reports items a second.
#include <benchmark/benchmark.h>
#include <tiepoint/graph/pose_factors.h>
#include <tiepoint/grey.h>
#include <tiepoint/model_analysis.h>
#include <tiepoint/model_io.h>
#include <tiepoint/undistort.h>
#include <unistd.h>

#include <functional>
#include <string>
#include <vector>

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

/// Each image has its own camera, and `each` points that the next two see as well.
Model ring_model(std::uint32_t images, std::uint32_t each) {
  Model model;
  for (std::uint32_t i = 0; i < images; ++i) {
    model.cameras.push_back({CameraModel::kSimpleRadial, 64, 64, {64, 32, 32, 0.01}});
    model.images.push_back({std::to_string(i) + ".jpg", i, {}, std::vector(3 * each, Vec2f{9, 9})});
    for (std::uint32_t k = 0; k < each; ++k) {
      for (const std::uint32_t step : {0, 1, 2}) {
        model.observations.push_back({(i + step) % images, 3 * k + step});
      }
      model.track_starts.push_back(model.observations.size());
    }
  }
  model.points.resize(images * each, {0, 0, 1});
  model.colors.resize(model.points.size());
  model.errors.resize(model.points.size());
  return model;
}

void time(benchmark::State& state, const std::function<void()>& call) {
  for ([[maybe_unused]] const auto turn : state) call();
  state.SetItemsProcessed(state.iterations() * state.range());
}

void add(const std::string& name, int items, const std::function<void(benchmark::State&)>& body) {
  auto* added = benchmark::RegisterBenchmark(name.c_str(), body);
  added->Arg(8)->Arg(items / 8)->Arg(items)->Iterations(1)->UseRealTime();
  added->Unit(benchmark::kMillisecond);
}

void add_on_models(const std::string& name, void (*call)(Model&, const fs::path& saved)) {
  for (const int each : {2, 1000}) {
    const std::string shape = each == 2 ? "/many_cameras" : "/large_model";
    add(name + shape, each == 2 ? 100'000 : 1000, [=](benchmark::State& state) {
      const auto folder = fs::temp_directory_path() / ("survey-" + std::to_string(getpid()));
      Model model = ring_model(state.range(), each);
      write_model(model, folder);
      time(state, [&] { call(model, folder); });
      fs::remove_all(folder);
    });
  }
}

void add_on_photos(int height) {
  const std::string shape = "/" + std::to_string(height) + "_high";
  const auto with_photo = [=](void (*call)(const Photo&)) {
    return [=](benchmark::State& state) {
      const int width = max(2, static_cast<int>(state.range()) / height);
      const Photo photo{width, height, 1, std::vector<std::uint8_t>(width * height)};
      time(state, [&] { call(photo); });
    };
  };
  add("undistort_photo" + shape, 4'000'000, with_photo([](const Photo& photo) {
        const Camera lens = centred_camera(CameraModel::kFov, photo.width, photo.height, 1e6);
        undistort_photo(photo, lens, undistort_camera(lens));
      }));
  add("to_grey_transposed" + shape, 4'000'000, with_photo([](const Photo& photo) {
        to_grey({photo.pixels.data(), {}, photo.height, photo.width, 1, photo.width, 1});
      }));
}

void add_relative_in_a_loop(benchmark::State& state) {
  using Node = graph::Pose2Variable;
  graph::Graph chain;
  std::vector<graph::Variable<Node>> nodes;
  while (std::ssize(nodes) < state.range()) nodes.push_back(chain.add_variable<Node>({}));
  time(state, [&] {
    for (std::size_t i = 1; i < nodes.size(); ++i) {
      chain.add_factor<graph::Relative<Node>>({nodes[i - 1], nodes[i]}, {1, 0, 0});
    }
  });
}

[[maybe_unused]] const bool added = [] {
  add_on_models("write_model", [](Model& model, const fs::path& at) { write_model(model, at); });
  add_on_models("read_model", [](Model&, const fs::path& at) { read_model(at); });
  add_on_models("write_ply",
                [](Model& model, const fs::path& at) { write_ply(model, at / "ply"); });
  add_on_models("analyze_model", [](Model& model, const fs::path&) { analyze_model(model); });
  add_on_models("measure_errors", [](Model& model, const fs::path&) { measure_errors(model); });
  add_on_models("undistort_model", [](Model& model, const fs::path&) { undistort_model(model); });
  for (const int height : {4, 2000}) add_on_photos(height);
  add("add_relative_in_a_loop", 16'000, add_relative_in_a_loop);
  return true;
}();

}  // namespace
}  // namespace tiepoint
