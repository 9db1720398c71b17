// A record of files and their content, by which Tiepoint knows its own work.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

namespace tiepoint {

/// A hash of each file, by its name below some folder.
using Manifest = std::map<std::string, std::uint64_t>;

/// Its name in the folder that a reconstruction wrote.
inline constexpr const char* kManifest = ".tiepoint-manifest";

/// Tells accidents and edits apart from the original; it is no defence against forgery.
std::uint64_t hash_file(const std::filesystem::path& path);

/// Of all files below `folder`.
Manifest make_manifest(const std::filesystem::path& folder);

/// Empty if the file is absent, or is not text. Lines that make no sense, or lead out of the
/// folder, are dropped.
Manifest read_manifest(const std::filesystem::path& path);
void write_manifest(const Manifest& manifest, const std::filesystem::path& path);

/// Whether `folder`/`name` is a plain file with the content that the manifest records.
bool is_unchanged(const Manifest& manifest, const std::filesystem::path& folder,
                  const std::string& name);

}  // namespace tiepoint
