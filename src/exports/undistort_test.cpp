#include "tiepoint/undistort.h"

#include <gmock/gmock.h>

#include "core/random.h"
#include "io/file.h"
#include "io/manifest.h"
#include "io/png_codec.h"
#include "testing/support.h"
#include "tiepoint/error.h"
#include "tiepoint/lens.h"
#include "tiepoint/model_io.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr int kWidth = 203;
constexpr int kHeight = 150;

Camera random_camera(int model, Random& random) {
  Camera camera = centred_camera(static_cast<CameraModel>(model), kWidth, kHeight, 200);
  const int first_term = focal_count(camera.model) + 2;
  for (int i = 0; i < parameter_count(camera.model); ++i) {
    camera.parameters[i] += random.uniform(-1, 1) * (i < first_term    ? 8
                                                     : i == first_term ? 0.15
                                                                       : 0.01);
  }
  return camera;
}

/// Smooth, never black, and different in each channel.
double shade(const Vec2d& pixel, int channel) {
  return 140 + 100 * sin(pixel[0] * (0.1 + 0.02 * channel) + pixel[1] * (0.06 - 0.07 * channel));
}

Photo shaded_photo() {
  Photo photo{kWidth, kHeight, 3, {}};
  for (int y = 0; y < kHeight; ++y) {
    for (int i = 0; i < 3 * kWidth; ++i) {
      photo.pixels.push_back(std::lround(shade({floor(i / 3.0) + 0.5, y + 0.5}, i % 3)));
    }
  }
  return photo;
}

/// Checks each pixel against the lens itself, and returns how many are black.
int expect_true_to_lens(const Camera& from, const Camera& to, double tolerance) {
  const Photo found = undistort_photo(shaded_photo(), from, to);
  double worst = 0;
  int blank = 0;
  for (int y = 0; y < to.height; ++y) {
    for (int x = 0; x < to.width; ++x) {
      const Vec2d at = project(from, bearing(to, {x + 0.5, y + 0.5}));
      const double inside = min(min(at[0], kWidth - at[0]), min(at[1], kHeight - at[1]));
      const std::uint8_t* color = &found.pixels[3 * (y * to.width + x)];
      blank += color[0] == 0 ? 1 : 0;
      if (abs(inside) < 2) continue;
      for (int c = 0; c < 3; ++c)
        worst = max(worst, abs(color[c] - (inside < 0 ? 0 : shade(at, c))));
    }
  }
  EXPECT_LT(worst, tolerance) << name_of(from.model);
  return blank;
}

TEST(Undistort, FillsACentredFrameFromEveryModel) {
  Random random(1);
  for (int trial = 0; trial < 3 * kCameraModels; ++trial) {
    const Camera from = random_camera(trial % kCameraModels, random);
    const Camera to = undistort_camera(from);
    EXPECT_EQ(to.parameters[2], to.width / 2.0);
    EXPECT_EQ(to.parameters[3], to.height / 2.0);
    EXPECT_GT(to.width, 0.8 * kWidth);
    EXPECT_EQ(expect_true_to_lens(from, to, 2.5), 0) << name_of(from.model);
  }
}

TEST(Undistort, WithBlankPixelsKeepsAllOfThePhoto) {
  Random random(2);
  for (int model = 0; model < kCameraModels; ++model) {
    const Camera from = random_camera(model, random);
    const Camera to = undistort_camera(from, {.blank_pixels = 1});
    for (const Vec2d corner :
         {Vec2d{1, 1}, {kWidth - 1, 1}, {1, kHeight - 1}, {kWidth - 1, kHeight - 1}}) {
      const Vec2d at = project(to, bearing(from, corner));
      EXPECT_LE(abs(at[0] - to.parameters[2]), to.parameters[2]);
      EXPECT_LE(abs(at[1] - to.parameters[3]), to.parameters[3]);
    }
    EXPECT_GT(expect_true_to_lens(from, to, 2.5), 0);
  }
}

TEST(Undistort, ScalesDownWithoutAliasing) {
  const Camera from = centred_camera(CameraModel::kPinhole, kWidth, kHeight, 200);
  const Camera to = undistort_camera(from, {.max_image_size = 40});
  EXPECT_EQ(to.width, 40);
  Photo stripes{kWidth, kHeight, 1, {}};
  for (int i = 0; i < kWidth * kHeight; ++i) stripes.pixels.push_back(i % kWidth % 2 * 255);
  const Photo found = undistort_photo(stripes, from, to);
  EXPECT_EQ(found.channels, 1);
  const auto [darkest, brightest] = std::ranges::minmax(found.pixels);
  EXPECT_LT(brightest - darkest, 80);
  expect_true_to_lens(from, undistort_camera(from, {.max_image_size = 120}), 3);
}

TEST(Undistort, ARegionIsACrop) {
  const Camera from = centred_camera(CameraModel::kPinhole, 200, 100, 150);
  const Camera to = undistort_camera(from, {.region = {0.5, 0.1, 1, 0.4}});
  EXPECT_EQ(to.width, 100);
  EXPECT_EQ(to.height, 30);
  EXPECT_LT(norm(project(to, bearing(from, {100, 10}))), 1e-9);
}

TEST(Undistort, WhatIsPastTheFoldIsBlack) {
  const Camera from{CameraModel::kSimpleRadial, kWidth, kHeight, {100, 101, 75, -0.3}};
  const Photo found =
      undistort_photo(shaded_photo(), from, centred_camera(CameraModel::kPinhole, 400, 1, 100));
  EXPECT_GT(found.pixels[3 * 290], 0);
  EXPECT_EQ(found.pixels[3 * 330], 0);  // The fold is at 305.
}

TEST(Undistort, AFisheyeOfOver180DegreesKeepsItsSizeAndWhatIsInFront) {
  Model model;
  model.cameras = {centred_camera(CameraModel::kOpenCvFisheye, 2000, 2000, 560)};
  model.points = {{0.5, 0.2, 1}, {1, 0, -0.1}};
  model.images = {{"a", 0, {}, {}}, {"b", 0, {{}, {0, 0, 1}}, {}}};
  for (PosedImage& image : model.images) {
    for (const Vec3d& point : model.points) {
      image.keypoints.push_back(
          project(model.cameras[0], image.cam_from_world * point).cast<float>());
    }
  }
  model.colors.resize(2);
  model.errors = {9, 9};
  model.point_ids = {7, 8};
  model.observations = {{0, 0}, {1, 0}, {0, 1}, {1, 1}};
  model.track_starts = {0, 2, 4};
  const Model found = undistort_model(model);
  EXPECT_EQ(found.cameras[0].width, 2000);
  EXPECT_NEAR(found.cameras[0].focal_length(), 280, 1e-6);
  EXPECT_THAT(found.point_ids, ::testing::ElementsAre(7));
  EXPECT_LT(found.mean_error(), 1e-3);
}

class UndistortFolder : public ::testing::Test {
 protected:
  UndistortFolder() {
    model.cameras = {{CameraModel::kSimpleRadial, kWidth, kHeight, {200, 100, 75, 0.1}}};
    model.images = {{"a.png", 0, {}, {}}, {"sub/b.png", 0, {}, {}}};
    for (const PosedImage& image : model.images) {
      write_file(photos / image.name, encode_png(shaded_photo()));
    }
  }

  template <class Thrown>
  void expect_refusal(const fs::path& to, const std::string& cause,
                      const UndistortOptions& options = {}) {
    const Manifest before = make_manifest(scratch.path());
    EXPECT_THAT([&] { undistort(model, photos, to, options); },
                ThrowsMessage<Thrown>(HasSubstr(cause)));
    EXPECT_EQ(make_manifest(scratch.path()), before);
  }

  ScratchFolder scratch;
  fs::path photos = scratch.path() / "images";
  fs::path out = scratch.path() / "out";
  Model model;
};

TEST_F(UndistortFolder, WritesTheListedImagesAndTheWholeModel) {
  UndistortOptions options;
  options.image_names = {"sub/b.png", "never placed.png"};
  const Camera to = undistort(model, photos, out, options).cameras[0];
  EXPECT_EQ(read_color_image(out / "images/sub/b.png").pixels,
            undistort_photo(shaded_photo(), model.cameras[0], to).pixels);
  EXPECT_FALSE(fs::exists(out / "images/a.png"));
  EXPECT_EQ(read_model(out / "sparse").images.size(), 2);
  EXPECT_TRUE(fs::is_directory(out / "stereo/normal_maps/sub"));
}

TEST_F(UndistortFolder, NoNameLeadsOutOfTheFolder) {
  for (const std::string& name :
       {(photos / "sub/b.png").string(), std::string("../images/sub/b.png"),
        std::string("sub/../../images/sub/b.png"), std::string("sub/")}) {
    model.images[1].name = name;
    expect_refusal<InputError>(out, name);
  }
  model.images[1].name = "./a.png";
  expect_refusal<InputError>(out, "two images");
  model.images[1].name = "sub/b.png";
  fs::create_directories(out / "images");
  fs::create_directory_symlink(scratch.path(), out / "images/sub");
  expect_refusal<FileError>(out, "a link leads out");
}

TEST_F(UndistortFolder, NeverReplacesThePhotosOrTheirCalibration) {
  expect_refusal<FileError>(scratch.path(), "holds the photos");
  write_model(model, out / "sparse");
  expect_refusal<FileError>(out, "SIMPLE_RADIAL cameras, which would be lost");
  fs::remove_all(out / "sparse");
  fs::create_directory(out / "images");
  fs::create_symlink(photos / "a.png", out / "images/a.png");
  const Manifest before = make_manifest(photos);
  undistort(model, photos, out);
  EXPECT_EQ(make_manifest(photos), before);
  EXPECT_FALSE(fs::is_symlink(out / "images/a.png"));
}

TEST_F(UndistortFolder, AFaultOrAStopWritesNothing) {
  UndistortOptions stopping;
  stopping.on_progress = [](std::size_t done, std::size_t total) {
    if (done == total) throw Error("stop");
  };
  expect_refusal<Error>(out, "stop", stopping);
  model.cameras[0].width *= 2;
  expect_refusal<InputError>(out, "but its camera 406 x 150");
  model.cameras[0].width /= 2;
  fs::remove(photos / "sub/b.png");
  expect_refusal<FileError>(out, "b.png");
  EXPECT_FALSE(fs::exists(out));
}

}  // namespace
}  // namespace tiepoint
