#include "pipeline/saved_work.h"

#include <gtest/gtest.h>

#include "testing/support.h"

namespace tiepoint {
namespace {

class SavedPairs : public ::testing::Test {
 protected:
  SavedPairs() {
    capture_.cameras.assign(2, {centred_camera(CameraModel::kSimpleRadial, 64, 48, 70)});
    capture_.images.resize(4);
    for (CaptureImage& image : capture_.images) image.keypoints.resize(10);
    capture_.images[3].camera = 1;
  }

  CaptureCamera& last_images_camera() { return capture_.cameras[1]; }

  /// A run that asks for each list of pairs in turn, and rejects those of image 1. Returns the
  /// pairs that it had to work on.
  std::vector<ImageIds> run(const std::vector<std::vector<ImageIds>>& rounds) {
    Monitor monitor;
    SavedWork saved(scratch_.path(), capture_, {}, monitor);
    for (std::uint32_t image = 0; image < 4; ++image) saved.recall_features(image, image);
    std::vector<ImageIds> worked_on;
    for (const auto& round : rounds) {
      std::vector<ImagePair> pairs, verified;
      for (const ImageIds& ids : round) pairs.emplace_back().images = ids;
      saved.recall_pairs(pairs, verified);
      for (const ImagePair& pair : verified) EXPECT_EQ(pair.matches, std::vector{pair.images});
      for (ImagePair& pair : pairs) {
        worked_on.push_back(pair.images);
        if (pair.images[0] != 1) pair.matches = {pair.images};
      }
      saved.save_pairs(pairs);
    }
    saved.finish();
    return worked_on;
  }

 private:
  Capture capture_;
  ScratchFolder scratch_;
};

TEST_F(SavedPairs, AreFoundWhicheverRoundAskedForThem) {
  EXPECT_EQ(run({{{0, 1}, {1, 3}}, {{0, 2}, {2, 3}}}).size(), 4);
  EXPECT_EQ(run({{{0, 3}, {2, 3}}, {{0, 2}}}), (std::vector<ImageIds>{{0, 3}}));
  EXPECT_TRUE(run({{{0, 1}, {0, 2}, {0, 3}, {1, 3}, {2, 3}}}).empty());
}

TEST_F(SavedPairs, AreRedoneForAnotherCamera) {
  const auto redone = [&] { return run({{{0, 1}, {0, 3}}}); };
  const std::vector<ImageIds> of_last_image{{0, 3}};
  redone();
  last_images_camera().guess.parameters[0] += 1;
  EXPECT_EQ(redone(), of_last_image);
  last_images_camera().guess.model = CameraModel::kSimpleRadialFisheye;
  EXPECT_EQ(redone(), of_last_image);
  last_images_camera().focal_is_known = true;
  EXPECT_EQ(redone(), of_last_image);
  EXPECT_TRUE(redone().empty());
}

}  // namespace
}  // namespace tiepoint
