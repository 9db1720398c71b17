#include "tiepoint/reconstruct.h"

#include <gmock/gmock.h>

#include <fstream>
#include <iterator>
#include <stdexcept>
#include <thread>

#include "testing/pose_errors.h"
#include "testing/support.h"
#include "tiepoint/error.h"
#include "tiepoint/latch.h"
#include "tiepoint/model_io.h"
#include "tiepoint/photo.h"
#include "tiepoint/synthetic.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

std::string bytes_of(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

class Reconstruct : public DeviceTest {
 protected:
  static constexpr int kPhotos = 8;

  /// Rendered once, for all tests.
  struct Scene {
    ScratchFolder photos;
    Model truth = render_scene(photos.path(), {.images = kPhotos, .width = 640, .height = 480});
  };
  static const Scene& scene() {
    static const Scene rendered;
    return rendered;
  }

  [[nodiscard]] static ReconstructOptions options() {
    ReconstructOptions chosen;
    chosen.device = GetParam();
    chosen.max_features = 2048;
    return chosen;
  }

  [[nodiscard]] fs::path out(const char* name = "out") const { return scratch_.path() / name; }

 private:
  ScratchFolder scratch_;
};
TIEPOINT_ON_EACH_DEVICE(Reconstruct);

/// The mean difference, over points and channels, from the photo's pixel at a first sighting.
double color_error(const Model& model, const fs::path& folder) {
  std::vector<Photo> photos;
  photos.reserve(model.images.size());
  for (const PosedImage& image : model.images)
    photos.push_back(read_color_image(folder / image.name));
  double sum = 0;
  for (std::size_t point = 0; point < model.points.size(); ++point) {
    const auto [image, keypoint] = model.track(point).front();
    const auto pixel = model.images[image].keypoints[keypoint].cast<std::size_t>();
    const std::uint8_t* seen =
        &photos[image].pixels[3 * (pixel[1] * photos[image].width + pixel[0])];
    for (int channel = 0; channel < 3; ++channel)
      sum += abs(model.colors[point][channel] - seen[channel]);
  }
  return sum / static_cast<double>(3 * model.points.size());
}

TEST_P(Reconstruct, PlacesEveryPhotoWithLatch) {
  ReconstructOptions chosen = options();
  chosen.features = "latch";
  const Model model = reconstruct(scene().photos.path(), out(), chosen).models.front();
  EXPECT_EQ(model.images.size(), kPhotos);
  EXPECT_LT(model.mean_error(), 0.6);
  EXPECT_EQ(model.images[0].keypoints[0][0], [&] {
    const Photo photo = read_grey_image(scene().photos.path() / model.images[0].name);
    return to_host(latch(photo.grey(), {chosen.max_features}).keypoints)[0].x;
  }());
  chosen.features = "orb";
  EXPECT_THROW(reconstruct(scene().photos.path(), out(), chosen), InputError);
}

TEST_P(Reconstruct, RecoversARenderedScene) {
  const Reconstruction result = reconstruct(scene().photos.path(), out(), options());
  EXPECT_EQ(result.device.device, stream().device());
  EXPECT_TRUE(result.left_out.empty());
  ASSERT_EQ(result.models.size(), 1);

  const Model model = read_model(out() / "sparse" / "0");
  ASSERT_EQ(model.images.size(), kPhotos);
  ASSERT_EQ(model.cameras.size(), 1);
  EXPECT_GT(model.points.size(), 1000);
  EXPECT_LT(model.mean_error(), 0.3);
  EXPECT_LT(worst_pair_error(model, scene().truth), 0.3);
  EXPECT_NEAR(model.cameras[0].focal_length() / scene().truth.cameras[0].focal_length(), 1, 0.005);
  EXPECT_LT(color_error(model, scene().photos.path()), 8);
}

TEST_P(Reconstruct, GivesTheSameBytesOnEveryRunAndThreadCount) {
  ReconstructOptions chosen = options();
  for (const auto& [name, threads] : {std::pair("one", 1), {"two", 2}, {"again", 2}}) {
    chosen.threads = threads;
    reconstruct(scene().photos.path(), out(name), chosen);
  }
  for (const char* file :
       {"sparse/0/cameras.bin", "sparse/0/images.bin", "sparse/0/points3D.bin", "points.ply"}) {
    const std::string first = bytes_of(out("one") / file);
    EXPECT_FALSE(first.empty()) << file;
    EXPECT_TRUE(first == bytes_of(out("two") / file)) << file;
    EXPECT_TRUE(first == bytes_of(out("again") / file)) << file;
  }
}

TEST_P(Reconstruct, ReportsRisingProgressOnTheCallersThread) {
  ReconstructOptions chosen = options();
  Progress last;
  chosen.on_progress = [&, caller = std::this_thread::get_id()](const Progress& progress) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    EXPECT_GE(progress.fraction, last.fraction);
    EXPECT_LE(progress.done, progress.total);
    last = progress;
  };
  reconstruct(scene().photos.path(), out(), chosen);
  EXPECT_EQ(last.stage, "writing");
  EXPECT_EQ(last.fraction, 1);
}

TEST_P(Reconstruct, SurvivesAPhotoThatIsDeletedMidway) {
  fs::copy(scene().photos.path(), out("photos"));
  ReconstructOptions chosen = options();
  chosen.on_progress = [&](const Progress& /*progress*/) {
    fs::remove(out("photos") / "0000.jpg");
  };
  const Reconstruction result = reconstruct(out("photos"), out(), chosen);
  EXPECT_GE(result.models.at(0).images.size(), kPhotos - 1);
  EXPECT_LT(color_error(result.models[0], scene().photos.path()), 8);
}

TEST_P(Reconstruct, ACallbackThatThrowsLeavesNoOutput) {
  for (const bool at_the_end : {false, true}) {
    ReconstructOptions chosen = options();
    chosen.on_progress = [at_the_end](const Progress& progress) {
      if (!at_the_end || progress.stage == "writing") throw std::range_error("stop");
    };
    EXPECT_THROW(reconstruct(scene().photos.path(), out(), chosen), std::range_error);
    fs::remove_all(out() / ".tiepoint-resume");
    EXPECT_TRUE(!exists(out()) || fs::is_empty(out()));
  }
}

}  // namespace
}  // namespace tiepoint
