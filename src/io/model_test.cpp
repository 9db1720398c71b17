#include <gmock/gmock.h>

#include <functional>
#include <limits>

#include "io/file.h"
#include "io/manifest.h"
#include "testing/support.h"
#include "tiepoint/error.h"
#include "tiepoint/model_analysis.h"
#include "tiepoint/model_io.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

/// Without waiting for the disk, as ext4 does even where a file is only cut short.
void scribble(const fs::path& path, const std::string& bytes) {
  fs::remove(path);
  std::ofstream(path, std::ios::binary) << bytes;
}

Model small_model() {
  Model model;
  model.cameras = {{CameraModel::kSimpleRadial, 640, 480, {500, 320, 240, 0.1}},
                   {CameraModel::kOpenCv, 64, 48, {50, 51, 32, 24, 0.1, 0.2, 0.3, 0.4}}};
  model.images = {{"a.jpg", 1, {Rotation::exp({0.1, 0.2, 0.3}), {1, 2, 3}}, {{1, 2}, {3, 4}}},
                  {"sub/é b.jpg", 0, {}, {{5, 6}, {7, 8}, {9, 10}}}};
  model.points = {{1, 2, 3}, {4, 5, 6}};
  model.colors = {{1, 2, 3}, {'r', 'g', 'b'}};
  model.errors = {0.25F, 0.5F};
  model.observations = {{0, 0}, {1, 2}, {1, 0}, {0, 1}};
  model.track_starts = {0, 2, 4};
  return model;
}

TEST(ModelFiles, SurviveARoundTrip) {
  const ScratchFolder first, second;
  write_model(small_model(), first.path());
  const Model model = read_model(first.path());
  EXPECT_EQ(model.images[1].name, "sub/é b.jpg");
  EXPECT_EQ(model.cameras[model.images[0].camera].parameters[7], 0.4);
  EXPECT_EQ(model.images[0].cam_from_world.translation[2], 3);
  EXPECT_EQ(model.track(0)[1].keypoint, 2);
  write_model(model, second.path());
  EXPECT_EQ(make_manifest(first.path()), make_manifest(second.path()));
}

TEST(ModelFiles, AnInconsistentModelWritesNothing) {
  const std::pair<std::function<void(Model&)>, const char*> cases[] = {
      {[](Model& m) { m.cameras[0].width = 0; }, "camera 0"},
      {[](Model& m) { m.images[0].camera = 2; }, "a.jpg has camera 2"},
      {[](Model& m) { m.images[0].cam_from_world.rotation.w = 5; }, "unit quaternion"},
      {[](Model& m) { m.points[1][0] = std::numeric_limits<double>::infinity(); }, "point 1"},
      {[](Model& m) { m.colors.pop_back(); }, "1 colors"},
      {[](Model& m) { m.track_starts[1] = 9; }, "track_starts"},
      {[](Model& m) { m.observations[0].keypoint = 2; }, "does not exist"},
      {[](Model& m) { m.observations[0].keypoint = 1; }, "in a track already"}};
  const ScratchFolder scratch;
  for (const auto& [spoil, cause] : cases) {
    Model model = small_model();
    spoil(model);
    EXPECT_THAT([&] { write_model(model, scratch.path() / "model"); },
                ThrowsMessage<InputError>(HasSubstr(cause)));
  }
  EXPECT_TRUE(fs::is_empty(scratch.path()));
}

TEST(ModelFiles, EveryCutIsRefusedAndNoDamagedByteCrashes) {
  const ScratchFolder scratch;
  write_model(small_model(), scratch.path());
  for (const char* name : {"cameras.bin", "images.bin", "points3D.bin", "rigs.bin", "frames.bin"}) {
    const std::string whole = read_file(scratch.path() / name);
    const auto rewrite = [&](const std::string& bytes) { scribble(scratch.path() / name, bytes); };
    for (std::size_t at = 0; at < whole.size(); ++at) {
      rewrite(whole.substr(0, at));
      EXPECT_THAT([&] { read_model(scratch.path()); },
                  ThrowsMessage<InputError>(AllOf(HasSubstr(name), HasSubstr("cut off"))));
      rewrite(std::string(whole).replace(at, 1, "\x7f"));
      try {
        EXPECT_EQ(read_model(scratch.path()).observations.size(), 4);
      } catch (const InputError& error) {
        EXPECT_THAT(error.what(), HasSubstr(scratch.path().string()));
      }
    }
    rewrite(whole);
  }
}

TEST(ModelFiles, WhatIsNotSupportedIsNamed) {
  const ScratchFolder scratch;
  const fs::path folder = scratch.path() / "0";
  write_model(small_model(), folder);
  write_file(folder / "cameras.bin", read_file(folder / "cameras.bin").replace(12, 1, "\x10"));
  EXPECT_THAT([&] { read_model(folder); }, ThrowsMessage<InputError>(HasSubstr("EUCM")));
  EXPECT_THAT([&] { read_model(scratch.path()); }, ThrowsMessage<FileError>(EndsWith("/0")));
}

TEST(ModelFiles, PlyHasFifteenBytesAPoint) {
  const ScratchFolder scratch;
  write_ply(small_model(), scratch.path() / "points.ply");
  const std::string bytes = read_file(scratch.path() / "points.ply");
  EXPECT_THAT(bytes, AllOf(HasSubstr("element vertex 2\n"), EndsWith("\xc0\x40rgb")));
  EXPECT_EQ(bytes.size() - bytes.find("end_header\n"), 11 + 2 * 15);
}

TEST(ModelFiles, KeepIdsAndDigitsThroughText) {
  Model model = small_model();
  model.cameras[0].id = 7;
  model.cameras[1].id = 0;
  model.images[0].id = 90;
  model.images[1].id = 4;
  model.images[0].name = "#1 a.jpg";
  model.images[0].exact_keypoints = {{1 + 1e-12, 2}, {30, 40}};  // The second has been moved since.
  model.point_ids = {std::uint64_t{1} << 60U, 3};
  model.rig_ids = {{7, 2}};
  model.frame_ids = {{4, 5}};
  const ScratchFolder first, text, second;
  write_model(model, first.path());
  write_model(read_model(first.path()), text.path(), ModelFormat::kText);
  const Model found = read_model(text.path());
  write_model(found, second.path());
  EXPECT_EQ(make_manifest(first.path()), make_manifest(second.path()));
  EXPECT_EQ(make_manifest(text.path()).size(), 5);

  EXPECT_THAT(found.point_ids, ElementsAre(3, std::uint64_t{1} << 60U));
  const PosedImage& image = found.images[1];
  EXPECT_EQ(image.id, 90);
  EXPECT_EQ(image.name, "#1 a.jpg");
  EXPECT_EQ(found.cameras[image.camera].id, 0);
  EXPECT_EQ(image.exact_keypoints.at(0)[0], 1 + 1e-12);
  EXPECT_EQ(image.exact_keypoints.at(1)[0], 3);
  EXPECT_EQ(found.track(1)[0].image, 1);
  EXPECT_EQ(found.rig_ids, model.rig_ids);
  EXPECT_EQ(found.frame_ids, model.frame_ids);
}

TEST(ModelFiles, CopiesAndNewcomersGetIdsOfTheirOwn) {
  Model model = small_model();
  model.images[1].id = 8;
  model.images.push_back(model.images[1]);
  model.images[2].name = "copy.jpg";
  model.point_ids = {5};
  const ScratchFolder scratch;
  write_model(model, scratch.path());
  const Model found = read_model(scratch.path());
  std::vector<std::string> images;
  images.reserve(found.images.size());
  for (const PosedImage& image : found.images)
    images.push_back(std::to_string(image.id) + image.name);
  EXPECT_THAT(images, ElementsAre("8sub/é b.jpg", "9a.jpg", "10copy.jpg"));
  EXPECT_THAT(found.point_ids, ElementsAre(1, 2));
}

TEST(ModelFiles, FramesThatAnOlderToolLeftBehindDoNotCount) {
  const ScratchFolder scratch;
  Model model = small_model();
  write_model(model, scratch.path());
  const std::string frames = read_file(scratch.path() / "frames.bin");
  model.images[0].cam_from_world.translation[0] = 9;
  write_model(model, scratch.path());
  scribble(scratch.path() / "frames.bin", frames);
  EXPECT_EQ(read_model(scratch.path()).images[0].cam_from_world.translation[0], 9);
}

TEST(ModelFiles, TextIsReadAsPeopleWriteIt) {
  const ScratchFolder scratch;
  scribble(scratch.path() / "cameras.txt",
           "\xEF\xBB\xBF"
           "1\tpinhole 640.0 4.8e2 5e2 500 320 240 # Mine.\r\n");
  scribble(scratch.path() / "points3D.txt", "# Ends in CR alone.\r4 1 2 3 255.0 0 0 -nan 2 1");
  scribble(scratch.path() / "images.txt",
           "# Known poses.\r\n"
           "1 0.71 0.71 0 0 1 2 3 1 0001\r\n"
           "3 1 0 0 0 0 0 0 1 2020 05 trip/a b.jpg \r\n\r\n\r\n"
           "2 1 0 0 0 0 0 0 1 b.jpg\r\n\r\n"
           "1 2 -1 3 4 4.0 5 6 -1 7 8 -1\r\n"
           "4 1 0 0 0 0 0 0 1 last.png");
  const Model model = read_model(scratch.path());
  EXPECT_EQ(model.cameras.at(0).height, 480);
  ASSERT_EQ(model.images.size(), 4);
  EXPECT_EQ(model.images[0].name, "0001");
  EXPECT_NEAR(model.images[0].cam_from_world.rotation.w, sqrt(0.5), 1e-15);
  EXPECT_EQ(model.images[1].keypoints.size(), 4);
  EXPECT_EQ(model.images[2].name, "2020 05 trip/a b.jpg");
  EXPECT_EQ(model.images[3].name, "last.png");
  EXPECT_EQ(model.colors.at(0)[0], 255);
  EXPECT_EQ(model.track(0)[0].image, 1);
}

TEST(ModelFiles, FaultsInTextAreNamedByLine) {
  const ScratchFolder scratch;
  write_model(small_model(), scratch.path(), ModelFormat::kText);
  for (const auto& [name, from, to, cause] : std::initializer_list<std::array<std::string, 4>>{
           {"cameras.txt", "SIMPLE_RADIAL", "EUCM", "line 2: camera model EUCM"},
           {"cameras.txt", "SIMPLE_RADIAL", "SIMPLE_PINHOLE",
            "line 2: '0.1' is one field too many"},
           {"cameras.txt", "240 0.1", "240 0,1", "line 2: the camera needs a finite number"},
           {"cameras.txt", "2 OPENCV", "1 OPENCV", "two records have the id 1"},
           {"images.txt", "3 4 2", "3 4", "line 4: the line ends before a keypoint"},
           {"images.txt", "3 2 a.jpg", "3 5 a.jpg", "line 3: the model has no camera 5"},
           {"images.txt", "3 2 a.jpg", "3.1 2 a.jpg", "a.jpg has another pose"},
           {"points3D.txt", "114", "0.5", "line 3: the colour needs a whole number from 0 to 255"},
           {"points3D.txt", "0.25 1", "0.25 6", "point 1 is seen by image 6"},
           {"rigs.txt", "2 1 CAMERA 2", "2 2 CAMERA 2 IMU 1 0", "a rig of 2 sensors"}}) {
    const std::string whole = read_file(scratch.path() / name);
    scribble(scratch.path() / name, std::string(whole).replace(whole.find(from), from.size(), to));
    EXPECT_THAT([&] { read_model(scratch.path()); }, ThrowsMessage<InputError>(HasSubstr(cause)));
    scribble(scratch.path() / name, whole);
  }
}

TEST(ModelFiles, AFailedWriteLeavesAllAsItWas) {
  const ScratchFolder scratch;
  Model model = small_model();
  write_model(model, scratch.path(), ModelFormat::kText);
  fs::remove(scratch.path() / "frames.txt");
  const Manifest before = make_manifest(scratch.path());
  model.points[0][0] = 9;
  fs::create_directory(scratch.path() / "frames.txt");
  EXPECT_THROW(write_model(model, scratch.path(), ModelFormat::kText), FileError);
  model.images[0].name = "two\nlines";
  EXPECT_THROW(write_model(model, scratch.path() / "new/er", ModelFormat::kText), InputError);
  EXPECT_EQ(make_manifest(scratch.path()), before);
  EXPECT_FALSE(fs::exists(scratch.path() / "new"));
}

TEST(ModelAnalysis, CountsEachMeasuredPointOnce) {
  Model model = small_model();
  model.track_starts = {0, 1, 4};
  EXPECT_EQ(analyze_model(model).mean_point_error, 0.375);
  EXPECT_EQ(analyze_model(model).mean_track_length, 2);
  model.errors[0] = -1;
  EXPECT_EQ(analyze_model(model).mean_point_error, 0.5);
  EXPECT_EQ(analyze_model({}).mean_observations_per_image, 0);
}

}  // namespace
}  // namespace tiepoint
