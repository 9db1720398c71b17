#include "io/photo_folder.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "core/fail.h"
#include "core/limits.h"
#include "io/codec.h"
#include "io/image_name.h"
#include "io/manifest.h"

namespace tiepoint {
namespace fs = std::filesystem;
namespace {

/// Of the files that a camera or a converter writes for one shot, only the first kind is taken.
enum class Kind : std::uint8_t { kJpeg, kOther, kUnsupported };

std::optional<Kind> kind_by_name(const fs::path& path) {
  if (has_jpeg_ending(path.native())) return Kind::kJpeg;
  if (has_photo_ending(path.native())) return Kind::kOther;
  return std::nullopt;
}

/// What operating systems, file servers and cameras leave beside photos.
bool is_clutter(const fs::path& path) {
  const std::string name = path.filename().string();
  return name.starts_with('.') || name == "__MACOSX" || name == "@eaDir" || name == "lost+found" ||
         name == "$RECYCLE.BIN" || name == "System Volume Information" ||
         has_ending(name, {".thm"});
}

std::optional<Kind> kind_of(const fs::path& path) {
  if (const auto kind = kind_by_name(path)) return kind;
  try {
    InputFile file(path);
    const Codec* codec = recognize_codec(file);
    if (codec == nullptr) return std::nullopt;
    return codec->decode != nullptr ? Kind::kOther : Kind::kUnsupported;
  } catch (const FileError&) {
    return std::nullopt;  // Neither its name nor its content says that it is an image.
  }
}

/// `first_kinds` is by stem. No camera writes a PNG beside its JPEG.
bool is_photo(const fs::path& path, const std::map<fs::path, Kind>& first_kinds) {
  const auto kind = kind_of(path);
  const auto first = first_kinds.find(path.stem());
  return kind && (first == first_kinds.end() || first->second >= *kind ||
                  has_ending(path.native(), {".png"}));
}

/// Whether a reconstruction wrote into this folder, as it does its exports.
bool is_output(const std::string& folder, const Manifest& beside) {
  const auto entry = beside.lower_bound(folder + '/');
  return entry != beside.end() && entry->first.starts_with(folder + '/');
}

[[noreturn]] void refuse_count(const fs::path& folder) {
  fail("{} brings the photos over the limit of {}", folder.string(), kMaxImages);
}

/// Keeps no name, so that a refusal costs no memory.
void check_count(const fs::path& folder) {
  std::size_t count = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (kind_by_name(entry.path()) && ++count > kMaxImages) refuse_count(folder);
  }
}

void collect(const fs::path& folder, const std::string& prefix, std::set<fs::path>& visited,
             std::vector<std::string>& names, std::vector<std::string>* twins) {
  std::set<fs::path> paths;  // In order, so that a folder with two names always gets the same one.
  std::map<fs::path, Kind> first_kinds;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const fs::path& path = entry.path();
    if (is_clutter(path)) continue;
    paths.insert(path);
    if (paths.size() == kMaxImages / 64) check_count(folder);
    if (const auto kind = kind_by_name(path)) {
      Kind& first = first_kinds.try_emplace(path.stem(), *kind).first->second;
      first = std::min(first, *kind);
    }
  }
  const Manifest written = read_manifest(folder / kManifest);
  for (const fs::path& path : paths) {
    const std::string name = prefix + path.filename().string();
    std::error_code ignored;
    if (!fs::is_directory(path, ignored)) {
      if (is_photo(path, first_kinds)) {
        if (names.size() == kMaxImages) refuse_count(folder);
        names.push_back(name);
      } else if (twins != nullptr && kind_by_name(path) == Kind::kOther) {
        twins->push_back(name);
      }
      continue;
    }
    if (is_output(path.filename().string(), written)) continue;
    try {
      if (visited.insert(fs::canonical(path)).second)
        collect(path, name + '/', visited, names, twins);
    } catch (const fs::filesystem_error&) {
      names.push_back(name);
    }
  }
}

}  // namespace

std::vector<std::string> list_photos(const fs::path& folder, const fs::path& folder_to_skip,
                                     std::vector<std::string>* twins) {
  std::vector<std::string> names;
  try {
    if (!fs::exists(folder)) fail<FileError>("the folder {} does not exist", folder.string());
    if (!fs::is_directory(folder)) {
      fail<FileError>("{} is a file; name the folder that holds the photos", folder.string());
    }
    std::error_code absent;
    std::set<fs::path> visited{fs::canonical(folder), fs::canonical(folder_to_skip, absent)};
    collect(folder, "", visited, names, twins);
  } catch (const fs::filesystem_error& error) {
    fail<FileError>("cannot read the folder {}: {}", error.path1().string(),
                    error.code().message());
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace tiepoint
