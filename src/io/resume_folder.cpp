#include "io/resume_folder.h"

#include <array>
#include <cerrno>
#include <fstream>
#include <utility>

#include "core/fail.h"
#include "io/file.h"

namespace tiepoint {
namespace fs = std::filesystem;
namespace {

constexpr const char* kExtension = ".saved";
constexpr const char* kDraft = "draft.saved";

/// Each may hold a megabyte of a GPU's memory.
constexpr int kMostWaitingJobs = 256;

struct Header {
  std::array<char, 8> magic{'T', 'P', 'R', 'E', 'S', 'U', 'M', 'E'};
  std::uint64_t version = 1;
  std::uint64_t key = 0;
  std::uint64_t checksum = 0;  ///< Of all that follows, and its length.

  friend bool operator==(const Header&, const Header&) = default;
};

Header header_of(std::uint64_t key, const std::string& bytes) {
  return {.key = key, .checksum = std::hash<std::string>()(bytes)};
}

}  // namespace

ResumeFolder::ResumeFolder(fs::path folder, std::uint64_t reserve,
                           std::function<void(std::string)> say)
    : folder_(std::move(folder)), reserve_(reserve), say_(std::move(say)) {
  jobs_.set_capacity(kMostWaitingJobs);
  writer_ = std::thread([this] { write_all(); });
}

ResumeFolder::~ResumeFolder() { stop_writer(); }

std::optional<std::string> ResumeFolder::read(std::uint64_t key) {
  const fs::path path = use(key);
  if (std::error_code unknown; !fs::exists(path, unknown)) return std::nullopt;
  try {
    InputFile file(path);
    Header header;
    if (file.size() >= sizeof(header) && file.read(&header, sizeof(header)) == sizeof(header)) {
      if (header.magic == Header().magic && header.version != Header().version) return std::nullopt;
      std::string bytes(file.size() - sizeof(header), '\0');
      bytes.resize(file.read(bytes.data(), bytes.size()));
      if (header == header_of(key, bytes)) return bytes;
    }
    say_(fmt::format("redone: what {} held, as it is damaged", path.string()));
  } catch (const FileError& error) {
    say_(fmt::format("redone: {}", error.what()));
  }
  return std::nullopt;
}

void ResumeFolder::write(std::uint64_t key, Make make) { jobs_.push({key, std::move(make)}); }

void ResumeFolder::keep_only_used() {
  stop_writer();
  std::error_code ignored;  // What cannot be removed only takes room.
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, ignored)) {
    if (entry.path().extension() == kExtension &&
        !used_.contains(entry.path().filename().string())) {
      fs::remove(entry.path(), ignored);
    }
  }
}

fs::path ResumeFolder::use(std::uint64_t key) {
  const std::scoped_lock lock(mutex_);
  return folder_ / *used_.insert(fmt::format("{:016x}{}", key, kExtension)).first;
}

void ResumeFolder::write_all() {
  std::string bytes;
  for (bool has_failed = false;;) {
    Job job;
    jobs_.pop(job);
    if (!job.make) return;
    try {
      if (!has_failed) save(job, bytes);
    } catch (const std::exception& error) {
      has_failed = true;
      std::error_code ignored;
      fs::remove(folder_ / kDraft, ignored);
      say_(fmt::format("not saved for resuming: the work from here on, as {}", error.what()));
    }
  }
}

void ResumeFolder::save(const Job& job, std::string& bytes) try {
  bytes.clear();
  job.make(bytes);
  fs::create_directory(folder_);
  if (fs::space(folder_).available < reserve_ + bytes.size()) {
    fail<FileError>("the disk of {} is nearly full", folder_.string());
  }
  const Header header = header_of(job.key, bytes);
  fs::remove(folder_ / kDraft);
  std::ofstream file(folder_ / kDraft, std::ios::binary);
  file.write(reinterpret_cast<const char*>(&header), sizeof(header));
  file << bytes;
  file.close();
  if (!file) throw std::system_error(errno, std::generic_category());
  fs::rename(folder_ / kDraft, use(job.key));
} catch (const std::system_error& error) {
  fail<FileError>("{} cannot be written: {}", folder_.string(), error.code().message());
}

void ResumeFolder::stop_writer() {
  if (!writer_.joinable()) return;
  jobs_.push({});
  writer_.join();
}

}  // namespace tiepoint
