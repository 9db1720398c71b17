#include "io/resume_folder.h"

#include <array>
#include <cerrno>
#include <fstream>
#include <random>
#include <utility>

#include "core/fail.h"
#include "io/file.h"

namespace tiepoint {
namespace fs = std::filesystem;
namespace {

constexpr const char* kExtension = ".saved";

/// For one writer. Each may hold a megabyte.
constexpr int kMostWaitingJobs = 16;

struct Header {
  std::array<char, 8> magic{'T', 'P', 'R', 'E', 'S', 'U', 'M', 'E'};
  std::uint64_t version = 2;
  std::uint64_t key = 0;
  std::uint64_t length = 0;  ///< Of all that follows.
  std::uint64_t checksum = 0;

  friend bool operator==(const Header&, const Header&) = default;
};

Header header_of(std::uint64_t key, const std::string& bytes) {
  return {.key = key, .length = bytes.size(), .checksum = std::hash<std::string>()(bytes)};
}

}  // namespace

ResumeFolder::ResumeFolder(fs::path folder, std::uint64_t reserve,
                           std::function<void(std::string)> say)
    : folder_(std::move(folder)), reserve_(reserve), say_(std::move(say)) {
  for (Writer& writer : writers_) {
    writer.jobs.set_capacity(kMostWaitingJobs);
    writer.thread = std::thread([this, &writer] { write_all(writer); });
  }
}

ResumeFolder::~ResumeFolder() { stop_writers(); }

std::optional<std::string> ResumeFolder::read(std::uint64_t key) {
  const fs::path path = use(key);
  if (std::error_code unknown; !fs::exists(path, unknown)) return std::nullopt;
  try {
    InputFile file(path);
    Header header;
    if (file.size() >= sizeof(header) && file.read(&header, sizeof(header)) == sizeof(header)) {
      if (header.magic == Header().magic && header.version != Header().version) return std::nullopt;
      if (header.key == key && header.length == file.size() - sizeof(header)) {
        std::string bytes = file.part(sizeof(header), header.length);
        if (header == header_of(key, bytes)) return bytes;
      }
    }
    say_(fmt::format("redone: what {} held, as it is damaged", path.string()));
  } catch (const FileError& error) {
    say_(fmt::format("redone: {}", error.what()));
  }
  return std::nullopt;
}

void ResumeFolder::write(std::uint64_t key, Make make) {
  writers_[key % writers_.size()].jobs.push({key, std::move(make)});
}

void ResumeFolder::keep_only_used() {
  stop_writers();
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

void ResumeFolder::write_all(Writer& writer) {
  std::random_device chance;  // Other machines may write here too.
  const fs::path draft = folder_ / fmt::format("draft-{}-{}{}", chance(), chance(), kExtension);
  std::string bytes;
  while (true) {
    Job job;
    writer.jobs.pop(job);
    if (!job.make) return;
    try {
      if (!has_failed_) save(job, draft, bytes);
    } catch (const std::exception& error) {
      std::error_code ignored;
      fs::remove(draft, ignored);
      if (has_failed_.exchange(true)) continue;
      say_(fmt::format("not saved for resuming: the work from here on, as {}", error.what()));
    }
  }
}

void ResumeFolder::save(const Job& job, const fs::path& draft, std::string& bytes) try {
  bytes.clear();
  job.make(bytes);
  fs::create_directory(folder_);
  if (fs::space(folder_).available < reserve_ + bytes.size()) {
    fail<FileError>("the disk of {} is nearly full", folder_.string());
  }
  const Header header = header_of(job.key, bytes);
  std::ofstream file(draft, std::ios::binary);
  file.write(reinterpret_cast<const char*>(&header), sizeof(header));
  file << bytes;
  file.close();
  if (!file) throw std::system_error(errno, std::generic_category());
  fs::rename(draft, use(job.key));
} catch (const std::system_error& error) {
  fail<FileError>("{} cannot be written: {}", folder_.string(), error.code().message());
}

void ResumeFolder::stop_writers() {
  for (Writer& writer : writers_) {
    if (!writer.thread.joinable()) continue;
    writer.jobs.push({});
    writer.thread.join();
  }
}

}  // namespace tiepoint
