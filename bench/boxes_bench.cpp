// NMS of cars on a car park, from C++. boxes_peers.py has the same input, unkind ones, the peers
// and the targets.
#include <benchmark/benchmark.h>
#include <tiepoint/boxes.h>
#include <tiepoint/error.h>

#include <cmath>
#include <numbers>
#include <random>
#include <vector>

namespace tiepoint {
namespace {

/// Twenty boxes for each car, and a car on each 100 m².
std::vector<float> draw_boxes(std::size_t count, BoxFormat format, std::mt19937& random) {
  std::uniform_real_distribution<float> uniform;
  std::normal_distribution<float> normal;
  const float side = 10 * std::sqrt(count / 20.0F);
  std::vector<float> values;
  float x = 0, y = 0, heading = 0;
  for (std::size_t i = 0; i < count; ++i) {
    if (i % 20 == 0) {
      x = side * uniform(random);
      y = side * uniform(random);
      heading = 2 * std::numbers::pi * uniform(random);
    }
    values.insert(values.end(), {x + 0.4F * normal(random), y + 0.4F * normal(random),
                                 4.5F + 0.45F * normal(random), 1.9F + 0.19F * normal(random)});
    if (format == BoxFormat::kCxcywhr) values.push_back(heading + 0.1F * normal(random));
  }
  return values;
}

void suppress(benchmark::State& state, const char* device, BoxFormat format) try {
  const Stream stream(choose_device(device).device);
  std::mt19937 random(state.range());
  std::vector<float> host_scores(state.range());
  for (float& score : host_scores) score = std::uniform_real_distribution<float>()(random);
  const Buffer<float> boxes = to_device(draw_boxes(host_scores.size(), format, random), stream);
  const Buffer<float> scores = to_device(host_scores, stream);
  const auto run = [&] { return nms({boxes, scores, format}, {.iou_threshold = 0.3F}, stream); };
  state.counters["kept"] = run().size();
  for ([[maybe_unused]] const auto turn : state) run();
} catch (const DeviceError& error) {
  state.SkipWithError(error.what());
}

void at_each_size(benchmark::internal::Benchmark* family) {
  for (const int count : {1000, 4096, 20000, 100000, 1000000}) family->Arg(count);
  family->UseRealTime()->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(suppress, rotated_cuda, "cuda", BoxFormat::kCxcywhr)->Apply(at_each_size);
BENCHMARK_CAPTURE(suppress, upright_cuda, "cuda", BoxFormat::kCxcywh)->Apply(at_each_size);
BENCHMARK_CAPTURE(suppress, rotated_cpu, "cpu", BoxFormat::kCxcywhr)->Apply(at_each_size);
BENCHMARK_CAPTURE(suppress, upright_cpu, "cpu", BoxFormat::kCxcywh)->Apply(at_each_size);

}  // namespace
}  // namespace tiepoint
