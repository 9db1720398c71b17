// SIFT on one 3072 x 2048 photo and on its half, with the pixels already on the device.
//
// The sizes and counts are those at which CudaSift was timed on an H100, and `target_ms` is half of
// its time there. `ms_per_image` is the wall time over all images of all threads; each thread has
// its own stream. bench/sift_peers.py compares the CPU with OpenCV.
#include <benchmark/benchmark.h>

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <vector>

#include "tiepoint/error.h"
#include "tiepoint/photo.h"
#include "tiepoint/sift.h"

namespace tiepoint {
namespace {

using Doubling = SiftOptions::Doubling;

struct Job {
  bool halved = false;
  SiftOptions options;
  double target_ms = 0;  ///< On an H100, in a batch.
};

Photo halve(const Photo& photo) {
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

Photo read_photo(bool halved) {
  const char* data = std::getenv("TIEPOINT_DATA");  // NOLINT(concurrency-mt-unsafe)
  if (data == nullptr) throw InputError("set TIEPOINT_DATA to the folder with photos/fountain");
  const Photo photo =
      read_grey_image(std::filesystem::path(data) / "photos/fountain/images/0003.jpg");
  return halved ? halve(photo) : photo;
}

void extract(benchmark::State& state, const char* device, const Job& job) {
  try {
    const Stream stream(choose_device(device).device);
    const Photo photo = read_photo(job.halved);
    const auto pixels = to_device(photo.pixels, stream);
    const GreyView image{pixels.data(), photo.width, photo.height, photo.width};
    const std::size_t features = sift(image, job.options, stream).size();

    std::chrono::duration<double, std::milli> elapsed{};
    for ([[maybe_unused]] auto iteration : state) {
      const auto start = std::chrono::steady_clock::now();
      benchmark::DoNotOptimize(sift(image, job.options, stream).size());
      elapsed += std::chrono::steady_clock::now() - start;
    }
    constexpr auto kMean = benchmark::Counter::kAvgThreads;
    state.counters["features"] = {static_cast<double>(features), kMean};
    state.counters["ms_per_image"] = {elapsed.count() / state.iterations() / state.threads(),
                                      kMean};
    if (stream.is_cuda() && job.target_ms > 0) state.counters["target_ms"] = {job.target_ms, kMean};
  } catch (const Error& error) {
    state.SkipWithError(error.what());
  }
}

void sift_cpu(benchmark::State& state, const Job& job) { extract(state, "cpu", job); }
void sift_cuda(benchmark::State& state, const Job& job) { extract(state, "cuda", job); }

#define TIEPOINT_SIFT_JOB(name, ...)                   \
  BENCHMARK_CAPTURE(sift_cpu, name, Job{__VA_ARGS__})  \
      ->UseRealTime()                                  \
      ->Unit(benchmark::kMillisecond);                 \
  BENCHMARK_CAPTURE(sift_cuda, name, Job{__VA_ARGS__}) \
      ->UseRealTime()                                  \
      ->Unit(benchmark::kMillisecond)                  \
      ->Threads(1)                                     \
      ->Threads(4)

TIEPOINT_SIFT_JOB(full_default, false, {});
TIEPOINT_SIFT_JOB(full, false, {22505, Doubling::kNever}, 0.5);
TIEPOINT_SIFT_JOB(full_doubled, false, {28187, Doubling::kAlways}, 1.05);
TIEPOINT_SIFT_JOB(half, true, {12059, Doubling::kNever}, 0.275);
TIEPOINT_SIFT_JOB(half_doubled, true, {20035, Doubling::kAlways}, 0.48);

}  // namespace
}  // namespace tiepoint
