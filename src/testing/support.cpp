#include "testing/support.h"

#include <cstdlib>
#include <random>

#include "tiepoint/error.h"

namespace tiepoint {

void DeviceTest::SetUp() {
  try {
    stream_ = Stream(choose_device(GetParam()).device);
  } catch (const DeviceError& error) {
    if (std::getenv("TIEPOINT_REQUIRE_GPU") != nullptr) FAIL() << error.what();
    GTEST_SKIP() << error.what();
  }
}

std::optional<std::filesystem::path> test_data(std::string_view relative_path) {
  const char* root = std::getenv("TIEPOINT_DATA");
  if (root == nullptr) return std::nullopt;
  std::filesystem::path path = std::filesystem::path(root) / relative_path;
  if (!exists(path)) return std::nullopt;
  return path;
}

ScratchFolder::ScratchFolder() {
  std::random_device entropy;
  do {
    path_ = std::filesystem::temp_directory_path() / ("tiepoint-" + std::to_string(entropy()));
  } while (!create_directory(path_));
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  remove_all(path_, ignored);
}

}  // namespace tiepoint
