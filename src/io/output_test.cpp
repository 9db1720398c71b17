#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <functional>
#include <limits>
#include <thread>

#include "core/random.h"
#include "io/file.h"
#include "io/output_folder.h"
#include "testing/support.h"
#include "tiepoint/error.h"
#include "tiepoint/model_io.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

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
  for (const char* name : {"cameras.bin", "images.bin", "points3D.bin"}) {
    const std::string whole = read_file(scratch.path() / name);
    const auto rewrite = [&](const std::string& bytes) {
      fs::remove(scratch.path() / name);  // Replacing a file makes ext4 wait for the disk.
      write_file(scratch.path() / name, bytes);
    };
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
  write_file(folder / "cameras.bin", read_file(folder / "cameras.bin").replace(12, 1, "\x05"));
  EXPECT_THAT([&] { read_model(folder); }, ThrowsMessage<InputError>(HasSubstr("OPENCV_FISHEYE")));
  fs::rename(folder / "cameras.bin", folder / "cameras.txt");
  EXPECT_THAT([&] { read_model(folder); }, ThrowsMessage<InputError>(HasSubstr("text model")));
  EXPECT_THAT([&] { read_model(scratch.path()); }, ThrowsMessage<FileError>(EndsWith("/0")));
}

TEST(ModelFiles, PlyHasFifteenBytesAPoint) {
  const ScratchFolder scratch;
  write_ply(small_model(), scratch.path() / "points.ply");
  const std::string bytes = read_file(scratch.path() / "points.ply");
  EXPECT_THAT(bytes, AllOf(HasSubstr("element vertex 2\n"), EndsWith("\xc0\x40rgb")));
  EXPECT_EQ(bytes.size() - bytes.find("end_header\n"), 11 + 2 * 15);
}

class Output : public ::testing::Test {
 protected:
  [[nodiscard]] const fs::path& root() const { return scratch_.path(); }
  [[nodiscard]] fs::path out() const { return root() / "deep/out/"; }

  static void stage(const OutputFolder& folder, const std::string& content, int models) {
    for (int i = 0; i < models; ++i) {
      write_file(folder.staging() / "sparse" / std::to_string(i) / "cameras.bin", content);
    }
    write_file(folder.staging() / "points.ply", content);
  }

  void run(const std::string& content, int models = 1) const {
    OutputFolder folder(out());
    stage(folder, content, models);
    folder.commit();
  }

  void expect_refusal(const std::string& cause) const {
    const Manifest before = make_manifest(root());
    EXPECT_THAT([&] { OutputFolder{out()}; }, ThrowsMessage<FileError>(HasSubstr(cause)));
    EXPECT_EQ(make_manifest(root()), before);
  }

 private:
  ScratchFolder scratch_;
};

TEST_F(Output, WithoutACommitNothingChanges) {
  stage(OutputFolder(out()), "lost", 1);
  EXPECT_TRUE(fs::is_empty(root()));
  run("first");
  const Manifest before = make_manifest(root());
  stage(OutputFolder(out()), "lost", 2);
  EXPECT_EQ(make_manifest(root()), before);
}

TEST_F(Output, ASecondRunReplacesOnlyTheFirst) {
  run("first", 3);
  write_file(out() / "sparse/2/notes.txt", "mine");
  fs::remove(out() / "points.ply");
  run("second");
  EXPECT_EQ(read_file(out() / "sparse/0/cameras.bin"), "second");
  EXPECT_EQ(read_file(out() / "sparse/2/notes.txt"), "mine");
  EXPECT_FALSE(fs::exists(out() / "sparse/1"));
  EXPECT_EQ(make_manifest(out()).size(), 4);
}

TEST_F(Output, ForeignAndChangedFilesAreRefusedBeforeAnyWork) {
  for (const char* name :
       {"points.ply", "sparse/0/images.txt", "sparse/1/points3D.bin", "sparse"}) {
    write_file(out() / name, "mine");
    expect_refusal(name);
    fs::remove_all(out());
  }
  run("first");
  write_file(out() / "points.ply", "First");
  expect_refusal("points.ply has changed");
  EXPECT_THAT([&] { OutputFolder{out() / "points.ply"}; },
              ThrowsMessage<FileError>(HasSubstr("is a file")));
  EXPECT_THROW(OutputFolder{out() / "points.ply/below"}, FileError);
}

TEST_F(Output, AModelFolderThatCannotBeWrittenIsRefusedBeforeAnyWork) {
  fs::create_directories(out() / "sparse/0/.tiepoint-probe");  // Stops even root.
  expect_refusal("cannot write to");
}

TEST_F(Output, AFileThatAppearsDuringTheRunIsKept) {
  OutputFolder folder(out());
  stage(folder, "ours", 1);
  write_file(out() / "points.ply", "mine");
  EXPECT_THROW(folder.commit(), FileError);
  EXPECT_EQ(read_file(out() / "points.ply"), "mine");
  EXPECT_FALSE(fs::exists(out() / "sparse"));
}

TEST_F(Output, AFailedCommitPutsTheEarlierOutputBack) {
  run("first");
  write_file(out() / "views", "a file where a folder is needed");
  const Manifest before = make_manifest(root());
  OutputFolder folder(out());
  stage(folder, "second", 2);
  write_file(folder.staging() / "views/last", "second");
  EXPECT_THROW(folder.commit(), FileError);
  EXPECT_EQ(make_manifest(root()), before);
}

TEST_F(Output, ARivalRunIsRefusedAndDoesNoHarm) {
  OutputFolder folder(out());
  stage(folder, "first", 1);
  expect_refusal("another run");
  folder.commit();
  EXPECT_EQ(read_file(out() / "points.ply"), "first");
}

TEST_F(Output, AKillAtAnyMomentLeavesOneWholeOutput) {
  run("3", 3);
  for (int trial = 0; trial < 30; ++trial) {
    const pid_t child = fork();
    ASSERT_GE(child, 0);
    if (child == 0) {
      for (int i = 0;; i = (i + 1) % 5) run(std::to_string(i + 1), i + 1);
    }
    std::this_thread::sleep_for(std::chrono::microseconds(Random(trial).below(20'000)));
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);

    OutputFolder{out()};  // NOLINT(bugprone-unused-raii): all that the next run does first.
    Manifest found = make_manifest(out());
    found.erase(".tiepoint-manifest");
    ASSERT_EQ(found.size(), std::stoul(read_file(out() / "points.ply")) + 1);
    for (const auto& [name, hash] : found) ASSERT_EQ(hash, found["points.ply"]) << name;
  }
}

}  // namespace
}  // namespace tiepoint
