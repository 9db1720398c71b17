#include "tiepoint/synthetic.h"

#include <gmock/gmock.h>

#include "io/file.h"
#include "io/manifest.h"
#include "io/photo_info.h"
#include "testing/support.h"
#include "tiepoint/detail/threads.h"
#include "tiepoint/error.h"
#include "tiepoint/lens.h"
#include "tiepoint/photo.h"

namespace tiepoint {
namespace {

constexpr RenderOptions kSmall{.images = 2, .width = 100, .height = 70};

TEST(RenderScene, DependsOnTheSeedAndNotOnTheThreads) {
  const ScratchFolder folder;
  render_scene(folder.path(), kSmall);
  const Manifest first = make_manifest(folder.path());
  with_threads(1, [&] { render_scene(folder.path(), kSmall); });
  EXPECT_EQ(make_manifest(folder.path()), first);
  RenderOptions other = kSmall;
  other.seed = 1;
  render_scene(folder.path(), other);
  EXPECT_NE(make_manifest(folder.path()), first);
}

TEST(RenderScene, StatesItsFocalLengthOnlyIfAsked) {
  const ScratchFolder folder;
  RenderOptions options = kSmall;
  const double focal = render_scene(folder.path(), options).cameras[0].focal_length();
  EXPECT_NEAR(read_photo_info(folder.path() / "0001.jpg").focal_pixels.value(), focal, focal / 50);
  options.exif = false;
  render_scene(folder.path(), options);
  EXPECT_EQ(read_photo_info(folder.path() / "0001.jpg").focal_pixels, std::nullopt);
}

TEST(RenderScene, KeepsForeignFilesAndRefusesAbsurdSizes) {
  const ScratchFolder folder;
  write_file(folder.path() / "0001.jpg", "mine");
  EXPECT_THROW(render_scene(folder.path(), kSmall), FileError);
  EXPECT_EQ(make_manifest(folder.path()).size(), 1);
  EXPECT_THROW(render_scene(folder.path(), {.images = 0}), InputError);
  EXPECT_THROW(render_scene(folder.path(), {.width = 100'000}), InputError);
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
