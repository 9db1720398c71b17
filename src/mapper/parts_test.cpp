// Captures that are grown in parts.
#include <cstring>

#include "mapper/fitting.h"
#include "mapper/mapper.h"
#include "mapper/simulated_flight.h"
#include "testing/support.h"

namespace tiepoint {
namespace {

using Parts = DeviceTest;
TIEPOINT_ON_EACH_DEVICE(Parts);

std::vector<Model> map_in_parts(Capture capture, const Stream& stream, std::size_t part = 16) {
  return build_models(capture, [](std::size_t /*placed*/) {}, stream,
                      {.least_whole = 30, .part = part});
}

Flight sparse_flight() {
  Flight flight;
  flight.sightings = 150;
  flight.strays = 20;
  return flight;
}

TEST_P(Parts, CloseALoop) {
  Flight flight = sparse_flight();
  flight.noise = 0.6;
  flight.add_loop(200);
  const auto models = map_in_parts(flight.capture(false), stream());
  ASSERT_EQ(models.size(), 1);
  ASSERT_EQ(models[0].images.size(), 200);
  EXPECT_GT(weakest_triple(models[0]), 15);
  EXPECT_LT(flight.worst_miss(models[0]), 0.05);
}

TEST_P(Parts, AreStraightenedByARicherLensBeforeTheyAreJoined) {
  Flight flight = sparse_flight();
  flight.camera = {CameraModel::kRadial, 1600, 1200, {1400, 806, 597, -0.06, 0.04}};
  flight.add_loop(200);
  Capture capture = flight.capture(true);
  capture.cameras[0].guess.model = CameraModel::kSimpleRadial;
  capture.cameras[0].model_is_open = true;
  const auto models = map_in_parts(capture, stream());
  ASSERT_EQ(models.size(), 1);
  ASSERT_EQ(models[0].images.size(), 200);
  EXPECT_EQ(models[0].cameras.at(0).model, CameraModel::kRadial);
  EXPECT_LT(flight.worst_miss(models[0]), 0.05);
}

TEST_P(Parts, LeaveFlatLandFlat) {
  Flight flight;
  flight.relief = 0.2;
  flight.add_grid(120);
  const auto models = map_in_parts(flight.capture(true), stream());
  ASSERT_EQ(models.size(), 1);
  ASSERT_EQ(models[0].images.size(), 120);
  EXPECT_LT(flight.worst_miss(models[0]), 0.005);
  // As many sightings to a point as growth from one seed gives: tracks run across the borders.
  Capture capture = flight.capture(true);
  const Model whole = build_models(capture, [](std::size_t /*placed*/) {}, stream()).at(0);
  EXPECT_GT(models[0].observations.size(), 0.995 * whole.observations.size());
  EXPECT_LT(models[0].points.size(), 1.005 * whole.points.size());
}

/// A straight strip, whose last views have look-alikes at its start.
void expect_no_fold(std::uint32_t apart, std::uint32_t alike, std::size_t part,
                    const Stream& stream) {
  Flight flight;
  flight.sightings = 200;
  flight.period = static_cast<int>(apart);
  for (std::uint32_t i = 0; i < apart + alike; ++i) {
    flight.add_view({i * Flight::kPlotSide, 0}, 0, 0);
    if (i >= apart) flight.more_pairs.push_back({i - apart, i});
  }
  const Capture capture = flight.capture(true);
  ASSERT_TRUE(std::ranges::any_of(capture.pairs, [&](const ImagePair& pair) {
    return pair.images[1] == pair.images[0] + apart && pair.matches.size() > 40;
  }));
  const auto models = map_in_parts(capture, stream, part);
  ASSERT_EQ(models.size(), 1);
  EXPECT_EQ(models[0].images.size(), apart + alike);
  EXPECT_LT(flight.worst_miss(models[0]), 0.5);
}

TEST_P(Parts, AreNotBentIntoARingToMeetALookAlike) { expect_no_fold(144, 16, 8, stream()); }

TEST_P(Parts, AreCutAgainIfOneHoldsLookAlikes) { expect_no_fold(130, 70, 64, stream()); }

TEST_P(Parts, OfUnorderedPhotosFromTwoCamerasLandOnTheirFixes) {
  Flight flight;
  flight.add_grid(80);
  Random random(1);
  for (std::uint32_t i = 1; i < flight.views.size(); ++i) {
    std::swap(flight.views[i], flight.views[random.below(i + 1)]);
  }
  Capture capture = flight.capture(true);
  capture.cameras.push_back({centred_camera(CameraModel::kSimpleRadial, 800, 600, 680), true});
  for (std::size_t i = 0; i < capture.images.size(); ++i) {
    CaptureImage& image = capture.images[i];
    const Vec3d error{random.normal(), random.normal(), random.normal()};
    const Vec3d fix = flight.views[i].origin() + error * 0.3;
    image.location = {{fix[1] / 110'574, fix[0] / 111'319, fix[2]}};  // On the equator.
    if (i % 3 != 0) continue;
    image.camera = 1;
    for (Vec2f& keypoint : image.keypoints) keypoint *= 0.5F;
  }
  const auto models = map_in_parts(capture, stream());
  ASSERT_EQ(models.size(), 1);
  const Model& model = models[0];
  ASSERT_EQ(model.images.size(), 80);
  EXPECT_LT(flight.worst_miss(model), 0.005);
  EXPECT_NEAR(model.cameras.at(0).focal_length(), 700, 7);
  EXPECT_NEAR(model.cameras.at(1).focal_length(), 1400, 14);
  EXPECT_TRUE(model.georeference.has_value());
  const Vec3d step =
      model.images[1].cam_from_world.origin() - model.images[0].cam_from_world.origin();
  EXPECT_LT(norm(step - (flight.views[1].origin() - flight.views[0].origin())), 0.3);
}

TEST_P(Parts, OfSeparateScenesGiveSeparateModelsAndTheSameBitsAtAnyThreadCount) {
  Flight flight = sparse_flight();
  for (const int count : {32, 6, 36, 2}) {
    for (int i = 0; i < count; ++i) flight.add_view({7.0 * i, 100.0 * count}, 0, 0);
  }
  Capture capture = flight.capture(true);
  // A false pair links the two large ones.
  ImagePair& false_pair = capture.pairs.emplace_back(ImagePair{{10, 50}, {}});
  for (std::uint32_t i = 0; i < 30; ++i) false_pair.matches.push_back({i, i});
  std::vector<std::vector<Vec3d>> points;
  for (const int threads : {1, 2}) {
    with_threads(threads, [&] {
      const auto models = map_in_parts(capture, stream());
      ASSERT_EQ(models.size(), 3);
      EXPECT_EQ(models[0].images.size(), 36);
      EXPECT_EQ(models[1].images.size(), 32);
      EXPECT_EQ(models[2].images.size(), 6);
      for (const Model& model : models) EXPECT_LT(flight.worst_miss(model), 0.05);
      points.push_back(models[0].points);
    });
  }
  ASSERT_EQ(points.at(0).size(), points.at(1).size());
  EXPECT_EQ(std::memcmp(points[0].data(), points[1].data(), points[0].size() * sizeof(Vec3d)), 0);
}

TEST_P(Parts, AreJoinedOnAGpuThatHasNoRoom) {
  if (!stream().is_cuda()) GTEST_SKIP() << "only a GPU's memory has a limit";
  Flight flight;
  flight.add_grid(60);
  const Capture capture = flight.capture(false);
  const GpuMemoryLimit limit(stream().device(), 1);
  const auto models = map_in_parts(capture, stream());
  ASSERT_EQ(models.size(), 1);
  EXPECT_EQ(models[0].images.size(), 60);
}

TEST(Batches, ShrinkUntilTheyFitAndCoverEachItemOnce) {
  for (const std::size_t room : {100, 5, 0}) {
    std::vector<int> visits(19);
    int failures = 0;
    in_batches_that_fit(std::span(visits), Stream(), [&](std::span<int> some, const Stream&) {
      // Batches of 19, 4 and 1 are tried on the device.
      if (some.size() > room && failures < 3) {
        ++failures;
        throw GpuMemoryError("full");
      }
      for (int& each : some) ++each;
    });
    EXPECT_EQ(visits, std::vector<int>(19, 1));
    EXPECT_EQ(failures, room == 100 ? 0 : room == 5 ? 1 : 3);
  }
}

}  // namespace
}  // namespace tiepoint
