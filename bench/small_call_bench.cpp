// Calls on inputs so small that little but their fixed cost is left. python_overhead.py makes the
// same calls from Python, on the same inputs.
#include <benchmark/benchmark.h>
#include <tiepoint/error.h>
#include <tiepoint/match.h>
#include <tiepoint/sift.h>

#include <vector>

namespace tiepoint {
namespace {

/// Times `call(bytes, stream)` on 1024 bytes that follow no short pattern.
template <class Call>
void time_call(benchmark::State& state, const char* device, const Call& call) try {
  const Stream stream = Stream::borrow(choose_device(device).device, nullptr);
  std::vector<std::uint8_t> host(1024);
  for (std::size_t i = 0; i < host.size(); ++i) host[i] = static_cast<std::uint8_t>(i * i % 251);
  const Buffer<std::uint8_t> bytes = to_device(host, stream);
  call(bytes.data(), stream);
  for ([[maybe_unused]] const auto turn : state) call(bytes.data(), stream);
} catch (const DeviceError& error) {
  state.SkipWithError(error.what());
}

void small_sift(benchmark::State& state, const char* device) {
  time_call(state, device, [](const std::uint8_t* bytes, const Stream& stream) {
    sift({bytes, 32, 32, 32}, {.doubling = SiftOptions::Doubling::kNever}, stream);
  });
}

void small_match(benchmark::State& state, const char* device) {
  time_call(state, device, [](const std::uint8_t* bytes, const Stream& stream) {
    match(DescriptorSet({bytes, 8}, stream), DescriptorSet({bytes, 8}, stream), {}, stream).trim();
  });
}

BENCHMARK_CAPTURE(small_sift, cpu, "cpu")->UseRealTime();
BENCHMARK_CAPTURE(small_sift, cuda, "cuda")->UseRealTime();
BENCHMARK_CAPTURE(small_match, cpu, "cpu")->UseRealTime();
BENCHMARK_CAPTURE(small_match, cuda, "cuda")->UseRealTime();

}  // namespace
}  // namespace tiepoint
