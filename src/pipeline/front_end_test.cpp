#include "pipeline/front_end.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>

#include "compute/gpu_memory.h"
#include "core/random.h"
#include "pipeline/local_workers.h"
#include "testing/support.h"
#include "tiepoint/synthetic.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

using MatchesByPair = std::map<ImageIds, std::vector<KeypointMatch>>;

MatchesByPair matches_of(const Capture& capture) {
  MatchesByPair matches;
  for (const ImagePair& pair : capture.pairs) matches[pair.images] = pair.matches;
  return matches;
}

class FrontEnd : public DeviceTest {
 protected:
  static constexpr int kFeatures = 500;

  /// A loop of small photos or a grid of large ones, under names that say nothing of its order.
  PhotoSet survey(int count, int width = 320) {
    const fs::path folder = scratch_.path() / "photos";
    if (!exists(folder)) {
      const RenderOptions loop{.images = count,
                               .width = width,
                               .height = width / 4 * 3,
                               .capture = width > 320 ? "grid" : "loop"};
      for (Random random; const PosedImage& image : render_scene(folder, loop).images) {
        rename(folder / image.name, folder / fmt::format("{}.jpg", random.bits()));
      }
    }
    return survey_photos(folder, "", Masks("", ""), std::nullopt, monitor_);
  }

  MatchesByPair found(PhotoSet photos, const ReconstructOptions& options) {
    pairs_ = find_pairs(photos, {.max_features = kFeatures}, options, {"", scratch_.path()},
                        stream().device(), monitor_)
                 .pairs;
    return matches_of(photos.capture);
  }

  MatchesByPair found_under(PhotoSet photos, const MemoryPlan& plan, const fs::path& spill,
                            const WorkOptions& work = {{.max_features = kFeatures}}) {
    SavedWork saved("", photos.capture, {}, monitor_);
    Findings findings(photos.capture, saved, false, monitor_);
    LocalWorkers workers(photos, work, plan, scratch_.path() / spill, saved, findings, monitor_);
    const PairList all = all_pairs(photos.capture.images.size());
    const auto middle = all.begin() + std::ssize(all) / 2;
    workers.describe_and_try({all.begin(), middle});
    workers.try_pairs({middle, all.end()});
    return matches_of(photos.capture);
  }

  [[nodiscard]] const PairCounts& pairs() const { return pairs_; }
  std::vector<std::string> messages() { return monitor_.take_messages(); }

 private:
  ScratchFolder scratch_;
  Monitor monitor_;
  PairCounts pairs_;
};
TIEPOINT_ON_EACH_DEVICE(FrontEnd);

TEST_P(FrontEnd, LikelyPairsHoldEveryStrongOneOfAll) {
  constexpr int kPhotos = 64;
  ReconstructOptions options;
  options.pairs = "all";
  MatchesByPair strong = found(survey(kPhotos), options);
  const std::size_t all = pairs().tried;
  std::erase_if(strong, [](const auto& pair) { return pair.second.size() < 40; });
  ASSERT_GE(strong.size(), kPhotos);
  options.pairs = "likely";
  EXPECT_TRUE(std::ranges::includes(found(survey(kPhotos), options), strong));
  EXPECT_LT(pairs().tried, all / 2);
}

TEST_P(FrontEnd, DescriptorsOnDiskGiveTheSameMatches) {
  constexpr int kPhotos = 32;
  const Device device = stream().device();
  const MemoryPlan tiny{device, device, 0, 0, 7};
  const MatchesByPair expected = found_under(survey(kPhotos), plan_memory(device, 0), "missing");
  ASSERT_GE(expected.size(), kPhotos);
  EXPECT_EQ(found_under(survey(kPhotos), tiny, "."), expected);
  EXPECT_THROW(found_under(survey(kPhotos), tiny, "missing"), FileError);  // So it does spill.
}

TEST_P(FrontEnd, OnlyTheCpuApproximatesAndKeepsMostMatches) {
  const MemoryPlan plan = plan_memory(stream().device(), 0);
  const MatchesByPair exact = found_under(survey(2, 1024), plan, ".", {{}, false});
  const MatchesByPair hashed = found_under(survey(2, 1024), plan, ".", {{}, true});
  ASSERT_EQ(exact.size(), 1);
  EXPECT_EQ(hashed == exact, stream().is_cuda());
  std::vector<KeypointMatch> kept;
  std::ranges::set_intersection(exact.at({0, 1}), hashed.at({0, 1}), std::back_inserter(kept));
  EXPECT_GT(kept.size(), 0.85 * exact.at({0, 1}).size());
}

using ShortGpu = FrontEnd;
INSTANTIATE_TEST_SUITE_P(, ShortGpu, ::testing::Values("cuda"),
                         [](const auto& each) { return each.param; });

TEST_P(ShortGpu, LeavesTheWorkToTheCpu) {
  const auto ample = static_cast<double>(found(survey(16), {}).size());
  const GpuMemoryLimit limit(stream().device(), 1);
  EXPECT_NEAR(found(survey(16), {}).size(), ample, 0.1 * ample);
  EXPECT_THAT(messages(), ::testing::Contains(::testing::HasSubstr("matching on the CPU")));
}

}  // namespace
}  // namespace tiepoint
