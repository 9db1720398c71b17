// Keeps the fuzz targets in order between runs of the fuzzer.
#include "targets.h"

#include "core/random.h"
#include "testing/support.h"

namespace tiepoint::fuzz {
namespace {

TEST(FuzzTargets, AcceptTheirSeedsAndSurviveDamageToThem) {
  Random random(1);
  for (const Target& target : all_targets()) {
    SCOPED_TRACE(target.name);
    const ScratchFolder folder;
    for (const std::string& seed : target.seeds(folder.path())) {
      EXPECT_TRUE(target.run(seed, folder.path())) << seed;
      for (int trial = 0; trial < 10; ++trial) {
        std::string damaged = seed;
        damaged[random.below(seed.size())] = static_cast<char>(random.bits());
        if (trial % 4 == 0) damaged.resize(random.below(seed.size()));
        target.run(damaged, folder.path());
      }
    }
  }
}

}  // namespace
}  // namespace tiepoint::fuzz
