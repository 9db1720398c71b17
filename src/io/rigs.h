// Rigs of several sensors, which a Model cannot hold.
#pragma once

#include "io/bytes.h"

namespace tiepoint {

/// How many sensors the first such rig in a rigs.bin has; 0 if there is none.
inline std::uint32_t find_rig_of_several(const std::filesystem::path& path) {
  RecordReader file(path);
  for (auto rigs = file.take<std::uint64_t>(); rigs > 0; --rigs) {
    file.take<std::uint32_t>();  // Its id.
    const auto sensors = file.take<std::uint32_t>();
    if (sensors > 1) return sensors;
    file.take_bytes(2 * sizeof(std::uint32_t) * sensors);
  }
  return 0;
}

/// Throws if there is such a rig at `path`: writing over it would lose its calibration.
inline void refuse_to_replace_rigs(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored)) return;
  if (const std::uint32_t sensors = find_rig_of_several(path); sensors > 0) {
    fail<FileError>("{} has a rig of {} sensors, which would be lost: write to another folder",
                    path.string(), sensors);
  }
}

}  // namespace tiepoint
