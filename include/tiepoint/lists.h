// Text files of one entry a line, as COLMAP's commands take them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "tiepoint/portability.h"

namespace tiepoint {

/// Decides where # opens a comment, as a file's name may hold one too.
enum class ListOf : std::uint8_t {
  kImages,  ///< After a name, and at the start of a line unless that is a name such as #1.jpg.
  kPairs,   ///< At the start of a line. ListedPairs ignores what follows the two names.
  kValues   ///< At the start of a line, and after a blank.
};

/// The lines of a UTF-8 file or a pipe, without comments, blanks at their ends or empty ones.
/// Throws a FileError, or an InputError that names the file and the line.
TIEPOINT_API std::vector<std::string> read_list(const std::filesystem::path& path, ListOf kind);

}  // namespace tiepoint
