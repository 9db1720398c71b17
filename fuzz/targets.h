// The parsers that are fuzzed, each with what must hold of any input.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "tiepoint/error.h"

namespace tiepoint::fuzz {

using Inputs = std::vector<std::string>;

/// Both functions get the same scratch folder, and `seeds` is called first.
struct Target {
  std::string_view name;
  /// Valid inputs, from our own writers where there are any.
  Inputs (*seeds)(const std::filesystem::path& folder);
  /// Returns whether the input was accepted. Whatever it throws is a fault.
  bool (*run)(std::string_view input, const std::filesystem::path& folder);
};

std::vector<Target> scene_targets();
std::vector<Target> file_targets();

inline std::vector<Target> all_targets() {
  std::vector<Target> all = scene_targets();
  for (const Target& target : file_targets()) all.push_back(target);
  return all;
}

void require(bool holds, std::string_view what);

/// Unlike write_file, it does not wait for the disk.
std::filesystem::path put(const std::filesystem::path& path, std::string_view bytes);

/// Whether `read()` returns. If not, it must throw one of our errors, which names `path`.
template <class Read>
bool accepts(const std::filesystem::path& path, const Read& read) {
  try {
    read();
    return true;
  } catch (const Error& error) {
    require(std::string_view(error.what()).contains(path.native()),
            std::string("the message names no file: ") + error.what());
    return false;
  }
}

}  // namespace tiepoint::fuzz
