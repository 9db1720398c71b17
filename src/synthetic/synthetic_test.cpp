#include "tiepoint/synthetic.h"

#include <gmock/gmock.h>

#include "core/random.h"
#include "io/file.h"
#include "io/manifest.h"
#include "io/photo_info.h"
#include "synthetic/flights.h"
#include "synthetic/land.h"
#include "testing/support.h"
#include "tiepoint/detail/threads.h"
#include "tiepoint/error.h"
#include "tiepoint/lens.h"
#include "tiepoint/photo.h"

namespace tiepoint {
namespace {

RenderOptions small() { return {.images = 2, .width = 100, .height = 70}; }

TEST(RenderScene, DependsOnTheSeedAndNotOnTheThreads) {
  const ScratchFolder folder;
  render_scene(folder.path(), small());
  const Manifest first = make_manifest(folder.path());
  with_threads(1, [&] { render_scene(folder.path(), small()); });
  EXPECT_EQ(make_manifest(folder.path()), first);
  RenderOptions other = small();
  other.seed = 1;
  render_scene(folder.path(), other);
  EXPECT_NE(make_manifest(folder.path()), first);
}

TEST(RenderScene, StatesItsFocalLengthOnlyIfAsked) {
  const ScratchFolder folder;
  RenderOptions options = small();
  const double focal = render_scene(folder.path(), options).cameras[0].focal_length();
  EXPECT_NEAR(read_photo_info(folder.path() / "0001.jpg").focal_pixels.value(), focal, focal / 50);
  options.exif = false;
  render_scene(folder.path(), options);
  EXPECT_EQ(read_photo_info(folder.path() / "0001.jpg").focal_pixels, std::nullopt);
}

TEST(RenderScene, KeepsForeignFilesAndRefusesAbsurdSizes) {
  const ScratchFolder folder;
  write_file(folder.path() / "0001.jpg", "mine");
  EXPECT_THROW(render_scene(folder.path(), small()), FileError);
  EXPECT_EQ(make_manifest(folder.path()).size(), 1);
  EXPECT_THROW(render_scene(folder.path(), {.images = 0}), InputError);
  EXPECT_THROW(render_scene(folder.path(), {.width = 100'000}), InputError);
  EXPECT_THROW(render_scene(folder.path(), {.capture = "orbit"}), InputError);
}

TEST(RenderScene, AFlightDependsOnTheSeedAndNotOnTheThreads) {
  const ScratchFolder folder;
  RenderOptions options{.images = 3, .width = 101, .height = 70, .capture = "loop"};
  render_scene(folder.path(), options);
  const Manifest first = make_manifest(folder.path());
  with_threads(1, [&] { render_scene(folder.path(), options); });
  EXPECT_EQ(make_manifest(folder.path()), first);
  options.seed = 1;
  render_scene(folder.path(), options);
  EXPECT_NE(make_manifest(folder.path()), first);
}

Camera drone_camera() { return {CameraModel::kSimpleRadial, 322, 240, {283, 161, 120, -0.06}}; }

/// Where a pixel's ray meets the ground, by a method that the renderer does not use.
Vec3d ground_at(const Pose& cam_from_world, const Vec2d& pixel) {
  const Vec3d ray = cam_from_world.rotation.inverse() * bearing(drone_camera(), pixel);
  Vec3d point = cam_from_world.origin();
  for (int i = 0; i < 25; ++i) point += ray * (point[2] - land_height(0, {point[0], point[1]}));
  return point;
}

/// The mean share of a photo's ground that the one `later` shows too.
double overlap(decltype(grid_viewpoint)* viewpoint, int count, int first, int later) {
  double shown = 0;
  for (int i = 0; i < 400; ++i) {
    Random random(i);
    const int image = first + i % 4;
    const Vec3d point = ground_at(viewpoint(0, drone_camera(), image, count),
                                  {random.uniform(0, 322), random.uniform(0, 240)});
    const Pose other = viewpoint(0, drone_camera(), (image + later) % count, count);
    const Vec3d seen = other * point;
    if (norm(seen) > 2 * seen[2]) continue;  // So far out, the distortion folds back.
    const Vec2d at = project(drone_camera(), seen);
    shown += static_cast<double>(abs(at[0] - 161) < 161 && abs(at[1] - 120) < 120);
  }
  return shown / 400;
}

TEST(Flights, OverlapAlikeAtAnyLengthAndTheLoopCloses) {
  for (const int count : {100, 10'000, 1'000'000}) {
    EXPECT_NEAR(overlap(grid_viewpoint, count, 0, 1), 0.73, 0.05) << count;
    EXPECT_NEAR(overlap(loop_viewpoint, count, count / 2, 1), 0.8, 0.07) << count;
    EXPECT_NEAR(overlap(loop_viewpoint, count, count - 2, 1), 0.8, 0.07) << count;
    EXPECT_EQ(overlap(loop_viewpoint, count, 0, 16), 0) << count;
  }
}

/// Bilinear, in the green channel.
double green_at(const Photo& photo, const Vec2d& at) {
  const double x = at[0] - 0.5, y = at[1] - 0.5;
  const auto row = [&](int down) {
    const int pixel = (static_cast<int>(y) + down) * photo.width + static_cast<int>(x);
    return std::lerp(photo.pixels[3 * pixel + 1], photo.pixels[3 * pixel + 4], x - floor(x));
  };
  return std::lerp(row(0), row(1), y - floor(y));
}

using Land = DeviceTest;
TIEPOINT_ON_EACH_DEVICE(Land);

// As for the courtyard, below. The photos are those at the turn of a row, kilometres out.
TEST_P(Land, PhotosAgreeWithTheTrueCameras) {
  const Camera camera = drone_camera();
  constexpr int kCount = 1'000'000;
  const auto is_ahead = [&](int i) {
    return grid_viewpoint(0, camera, i, kCount).rotation.matrix()(1, 0) < 0;
  };
  int turn = kCount / 2;
  while (is_ahead(turn) == is_ahead(turn + 1)) ++turn;
  Pose poses[2];
  Photo photos[2];
  for (int i = 0; i < 2; ++i) {
    poses[i] = grid_viewpoint(0, camera, turn + i, kCount);
    photograph_land(0, {}, camera, poses[i], stream(), photos[i]);
  }
  const Vec2d shifts[] = {{0, 0}, {0.2, 0}, {-0.2, 0}, {0, 0.2}, {0, -0.2}};
  double agreement[std::size(shifts)]{};
  for (int i = 0; i < 10'000; ++i) {
    Random random(i);
    const Vec2d pixel{random.uniform(2, 320), random.uniform(2, 238)};
    const Vec2d there = project(camera, poses[1] * ground_at(poses[0], pixel));
    if (abs(there[0] - 161) > 155 || abs(there[1] - 120) > 115) continue;
    // Differences across a few pixels, as vignetting darkens the two photos unlike each other.
    const Vec2d beside = pixel + Vec2d{1, 1};
    const Vec2d beside_there = project(camera, poses[1] * ground_at(poses[0], beside));
    const double step = green_at(photos[0], pixel) - green_at(photos[0], beside);
    for (std::size_t k = 0; k < std::size(shifts); ++k) {
      const double other =
          green_at(photos[1], there + shifts[k]) - green_at(photos[1], beside_there + shifts[k]);
      agreement[k] += exp(-square((step - other) / 8));
    }
  }
  EXPECT_EQ(std::ranges::max_element(agreement), agreement) << testing::PrintToString(agreement);
}

TEST_P(Land, LooksAsOnTheCpu) {
  const Pose pose = loop_viewpoint(0, drone_camera(), 7, 40);
  Photo wanted, found;
  photograph_land(0, {7, 1}, drone_camera(), pose, Stream(), wanted);
  photograph_land(0, {7, 1}, drone_camera(), pose, stream(), found);
  int unlike = 0;
  for (std::size_t i = 0; i < wanted.pixels.size(); ++i) {
    unlike += static_cast<int>(abs(wanted.pixels[i] - found.pixels[i]) > 2);
  }
  EXPECT_LT(unlike, wanted.pixels.size() / 500);
}

// The ground is the plane z = 0. Carried through it by the true cameras, two photos from opposite
// sides must agree best with no shift at all: a slip of half a pixel would show twice over.
TEST(RenderScene, PhotosAgreeWithTheTrueCameras) {
  const ScratchFolder folder;
  const Model truth = render_scene(folder.path(), {.images = 19, .width = 320, .height = 240});
  const auto brightness = [&](const Photo& photo, int image, const Vec3d& point, Vec2d shift) {
    const Vec2d at = project(truth.cameras[0], truth.images[image].cam_from_world * point) + shift;
    const double x = at[0] - 0.5, y = at[1] - 0.5;
    if (x < 0 || y < 0 || x >= photo.width - 1 || y >= photo.height - 1) return -1e3;
    const auto row = [&](int down) {
      const std::uint8_t* pixel = &photo.grey()(static_cast<int>(x), static_cast<int>(y) + down);
      return std::lerp(pixel[0], pixel[1], x - floor(x));
    };
    return std::lerp(row(0), row(1), y - floor(y));
  };
  const Photo first = read_grey_image(folder.path() / "0000.jpg");
  const Photo second = read_grey_image(folder.path() / "0018.jpg");
  const auto agreement = [&](Vec2d shift) {
    double sum = 0;
    for (int i = 0; i < 400 * 400; ++i) {
      const int column = i % 400, row = i / 400;
      const Vec3d point{column * 0.015 - 3, row * 0.025 - 5, 0};
      const double a = brightness(first, 0, point, shift), b = brightness(second, 18, point, shift);
      if (a >= 0 && b >= 0) sum += exp(-square((a - b) / 4));
    }
    return sum;
  };
  for (const Vec2d shift : {Vec2d{0.3, 0}, {-0.3, 0}, {0, 0.3}, {0, -0.3}}) {
    EXPECT_GT(agreement({}), agreement(shift));
  }
}

}  // namespace
}  // namespace tiepoint
