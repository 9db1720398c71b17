#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "core/random.h"
#include "io/file.h"
#include "io/output_folder.h"
#include "testing/support.h"
#include "tiepoint/error.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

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
