// What the benchmarks of the extractors share: their photos, and how they count time.
#pragma once

#include <benchmark/benchmark.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "tiepoint/buffer.h"
#include "tiepoint/error.h"
#include "tiepoint/photo.h"

namespace tiepoint {

inline constexpr int kBatch = 16;

inline Photo halve(const Photo& photo) {
  const GreyView full = photo.grey();
  Photo half{photo.width / 2, photo.height / 2, 1, {}};
  for (int y = 0; y + 1 < photo.height; y += 2) {
    for (int x = 0; x + 1 < photo.width; x += 2) {
      half.pixels.push_back(
          (full(x, y) + full(x + 1, y) + full(x, y + 1) + full(x + 1, y + 1) + 2) / 4);
    }
  }
  return half;
}

/// Copies of one 3072 x 2048 photo of fountain (Strecha et al.), or of its half, on a device.
struct Frames {
  Stream stream;
  std::vector<Buffer<std::uint8_t>> pixels;
  std::vector<GreyView> views;

  Frames(const char* device, bool halved, std::size_t count)
      : stream(choose_device(device).device) {
    const char* data = std::getenv("TIEPOINT_DATA");  // NOLINT(concurrency-mt-unsafe)
    if (data == nullptr) throw InputError("set TIEPOINT_DATA to the folder with photos/fountain");
    Photo photo = read_grey_image(std::filesystem::path(data) / "photos/fountain/images/0003.jpg");
    if (halved) photo = halve(photo);
    while (views.size() < count) {
      const auto& own = pixels.emplace_back(to_device(photo.pixels, stream));
      views.push_back({own.data(), photo.width, photo.height, photo.width});
    }
  }

  /// Times `work()`, which goes through all the views and returns the features in one.
  template <class Work>
  void time(benchmark::State& state, double h100_target_ms, const Work& work) const {
    state.counters["features"] = static_cast<double>(work());
    const auto start = std::chrono::steady_clock::now();
    for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(work());
    const std::chrono::duration<double, std::milli> all = std::chrono::steady_clock::now() - start;
    state.counters["ms_per_image"] = all.count() / state.iterations() / views.size();
    if (stream.is_cuda() && h100_target_ms > 0) state.counters["target_ms"] = h100_target_ms;
  }
};

/// Registers `body(state, device)` for each device. It is skipped if it throws.
template <class Body>
bool on_each_device(const std::string& name, Body body) {
  for (const char* device : {"cpu", "cuda"}) {
    const auto guarded = [=](benchmark::State& state) {
      try {
        body(state, device);
      } catch (const Error& error) {
        state.SkipWithError(error.what());
      }
    };
    benchmark::RegisterBenchmark((name + "/" + device).c_str(), guarded)
        ->UseRealTime()
        ->Unit(benchmark::kMillisecond);
  }
  return true;
}

}  // namespace tiepoint
