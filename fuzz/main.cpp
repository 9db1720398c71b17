// libFuzzer's entry points: tiepoint_fuzz --NAME CORPUS [FLAGS], or --NAME FILE to repeat an input.
#include <fmt/format.h>
#include <tbb/global_control.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <ctime>

#include "targets.h"

namespace {

namespace fs = std::filesystem;
namespace fuzz = tiepoint::fuzz;

/// Of CPU time, which unlike libFuzzer's -timeout does not depend on the machine's load.
constexpr std::clock_t kLongestRun = 2 * CLOCKS_PER_SEC;

fuzz::Target target;
const fs::path scratch = fmt::format("/dev/shm/tiepoint-fuzz-{}", getpid());
const tbb::global_control one_thread(tbb::global_control::max_allowed_parallelism, 1);

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-non-const-parameter)
extern "C" int LLVMFuzzerInitialize(int* count, char*** words) {
  const std::vector<fuzz::Target> all = fuzz::all_targets();
  const std::string_view name = *count > 2 ? (*words)[1] + 2 : "";
  const auto found = std::ranges::find(all, name, &fuzz::Target::name);
  if (found == all.end()) {
    for (const fuzz::Target& each : all) fmt::print("{}\n", each.name);
    std::exit(*count > 1 ? 2 : 0);
  }
  target = *found;
  fs::create_directories(scratch);
  std::atexit([] { fs::remove_all(scratch); });
  const fuzz::Inputs seeds = target.seeds(scratch);
  if (const fs::path corpus = (*words)[2]; is_directory(corpus)) {
    for (std::size_t i = 0; i < seeds.size(); ++i) {
      fuzz::put(corpus / fmt::format("seed-{}", i), seeds[i]);
    }
  }
  // So that `ulimit -t` ends the run in good order.
  std::signal(SIGXCPU, [](int /*signal*/) { std::raise(SIGUSR1); });
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::clock_t start = std::clock();
  target.run({reinterpret_cast<const char*>(data), size}, scratch);
  fuzz::require(std::clock() - start < kLongestRun, "the input takes too long");
  return 0;
}
// NOLINTEND(readability-identifier-naming,readability-non-const-parameter)
