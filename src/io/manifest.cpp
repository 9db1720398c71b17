#include "io/manifest.h"

#include <algorithm>
#include <charconv>
#include <vector>

#include "core/fail.h"
#include "core/random.h"
#include "io/file.h"
#include "io/text_reader.h"
#include "tiepoint/detail/integer.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint {
namespace fs = std::filesystem;

std::uint64_t hash_file(const fs::path& path) {
  InputFile file(path);
  std::vector<std::uint64_t> words(std::size_t{1} << 14U);
  std::uint64_t hash = mix_bits(file.size());
  while (const std::size_t bytes = file.read(words.data(), words.size() * sizeof(words[0]))) {
    const std::size_t count = divide_up(bytes, sizeof(words[0]));
    for (std::size_t i = 0; i < count; ++i) hash = mix_bits(hash + 1) ^ words[i];
  }
  return mix_bits(hash);
}

Manifest make_manifest(const fs::path& folder) {
  Manifest manifest;
  std::vector<Manifest::iterator> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_directory()) continue;
    files.push_back(
        manifest.try_emplace(entry.path().lexically_relative(folder).generic_string()).first);
  }
  parallel_for(files.size(),
               [&](std::size_t i) { files[i]->second = hash_file(folder / files[i]->first); });
  return manifest;
}

Manifest read_manifest(const fs::path& path) {
  Manifest manifest;
  if (!fs::exists(path)) return manifest;
  TextReader text(path);
  try {
    while (text.find_line()) {
      const std::string_view line = text.take_line();
      std::uint64_t hash = 0;
      const auto [stop, error] = std::from_chars(line.data(), line.data() + line.size(), hash, 16);
      const std::string_view rest = line.substr(stop - line.data());
      if (error != std::errc() || rest.size() < 2 || rest[0] != ' ') continue;
      const fs::path below(rest.substr(1));
      if (below.is_relative() && !std::ranges::contains(below, fs::path(".."))) {
        manifest[below.string()] = hash;
      }
    }
  } catch (const InputError&) {
    return {};
  }
  return manifest;
}

void write_manifest(const Manifest& manifest, const fs::path& path) {
  std::string lines;
  for (const auto& [name, hash] : manifest) lines += fmt::format("{:016x} {}\n", hash, name);
  write_file(path, lines);
}

bool is_unchanged(const Manifest& manifest, const fs::path& folder, const std::string& name) {
  const auto entry = manifest.find(name);
  return entry != manifest.end() && fs::is_regular_file(fs::symlink_status(folder / name)) &&
         hash_file(folder / name) == entry->second;
}

}  // namespace tiepoint
