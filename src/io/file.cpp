#include "io/file.h"

#include <cerrno>
#include <random>
#include <system_error>
#include <vector>

#include "core/fail.h"

namespace tiepoint {
namespace fs = std::filesystem;
namespace {

std::error_code last_error() { return {errno, std::generic_category()}; }

}  // namespace

InputFile::InputFile(const fs::path& path) : name_(path.string()) {
  std::error_code error;
  size_ = fs::file_size(path, error);
  if (!error) {
    stream_.open(path, std::ios::binary);
    if (!stream_) error = last_error();
  }
  if (error) fail<FileError>("cannot read {}: {}", name_, error.message());
}

std::size_t InputFile::read(void* to, std::size_t count) {
  stream_.read(static_cast<char*>(to), static_cast<std::streamsize>(count));
  return static_cast<std::size_t>(stream_.gcount());
}

std::string InputFile::head(std::size_t count) {
  std::string bytes(count, '\0');
  stream_.seekg(0);
  bytes.resize(read(bytes.data(), count));
  if (stream_.bad()) fail<FileError>("cannot read {}: {}", name_, last_error().message());
  stream_.clear();
  stream_.seekg(0);
  return bytes;
}

std::string read_file(const fs::path& path) {
  InputFile file(path);
  return file.head(file.size());
}

void write_files(std::span<const FileContent> files) {
  std::vector<fs::path> drafts;
  std::error_code error;
  const auto check = [&](const fs::path& path) {
    if (!error) return;
    std::error_code ignored;
    for (const fs::path& draft : drafts) fs::remove(draft, ignored);
    fail<FileError>("cannot write {}: {}", path.string(), error.message());
  };
  std::vector<fs::path> targets;
  for (const FileContent& file : files) {
    targets.push_back(fs::weakly_canonical(file.path, error));  // A link leads to the new content.
    std::error_code absent;
    if (!file.path.has_filename() || fs::is_directory(targets.back(), absent)) {
      error = std::make_error_code(std::errc::is_a_directory);
    }
    check(file.path);
  }
  for (std::size_t i = 0; i < files.size(); ++i) {
    const fs::path folder = targets[i].parent_path();
    if (!folder.empty()) fs::create_directories(folder, error);
    check(files[i].path);
    drafts.push_back(folder / fmt::format(".draft-{:x}", std::random_device()()));
    std::ofstream stream(drafts.back(), std::ios::binary);
    std::error_code absent;
    const fs::file_status old = fs::status(targets[i], absent);
    if (fs::exists(old)) fs::permissions(drafts.back(), old.permissions(), absent);
    stream << files[i].bytes;
    stream.close();
    if (!stream) error = last_error();
    check(files[i].path);
  }
  for (std::size_t i = 0; i < files.size(); ++i) {
    fs::rename(drafts[i], targets[i], error);
    check(files[i].path);
  }
}

void write_file(const fs::path& path, std::string bytes) {
  const FileContent file{path, std::move(bytes)};
  write_files({&file, 1});
}

}  // namespace tiepoint
