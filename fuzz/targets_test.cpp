// Keeps the fuzz targets in order between runs of the fuzzer.
#include "targets.h"

#include <random>

#include "testing/support.h"

namespace tiepoint::fuzz {
namespace {

TEST(FuzzTargets, AcceptTheirSeedsAndSurviveDamageToThem) {
  std::mt19937 random(1);
  for (const Target& target : all_targets()) {
    SCOPED_TRACE(target.name);
    const ScratchFolder folder;
    for (const std::string& seed : target.seeds(folder.path())) {
      EXPECT_TRUE(target.run(seed, folder.path())) << seed;
      for (int trial = 0; trial < 10; ++trial) {
        std::string damaged = seed;
        damaged[random() % seed.size()] = static_cast<char>(random());
        if (trial % 4 == 0) damaged.resize(random() % seed.size());
        target.run(damaged, folder.path());
      }
    }
  }
}

}  // namespace
}  // namespace tiepoint::fuzz
