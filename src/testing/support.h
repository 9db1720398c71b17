// What the tests of every module share.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "tiepoint/stream.h"

namespace tiepoint {

/// A fixture whose tests run once on each device. Where there is no GPU, those for it are skipped,
/// or fail if TIEPOINT_REQUIRE_GPU is set.
///
///   using Scan = DeviceTest;
///   TIEPOINT_ON_EACH_DEVICE(Scan);
///   TEST_P(Scan, SumsThoseBefore) { ... stream() ... }
class DeviceTest : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  [[nodiscard]] const Stream& stream() const { return stream_; }

 private:
  Stream stream_;
};

#define TIEPOINT_ON_EACH_DEVICE(suite)                                \
  INSTANTIATE_TEST_SUITE_P(, suite, ::testing::Values("cpu", "cuda"), \
                           [](const auto& each) { return each.param; })

/// A file or folder under TIEPOINT_DATA, if it is there. A test that needs it skips otherwise.
std::optional<std::filesystem::path> test_data(std::string_view relative_path);

/// An empty folder that is removed with this object.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace tiepoint
