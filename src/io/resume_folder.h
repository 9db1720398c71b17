// Results that outlast a run, each in a file that is named by a hash of all it depends on.
#pragma once

#include <tbb/concurrent_queue.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>

namespace tiepoint {

/// Its name in the output folder.
inline constexpr const char* kResumeFolder = ".tiepoint-resume";

/// A file is a header (magic, version, key, length, checksum) and the result's bytes. None is
/// synced to disk: what a power cut tears fails its checksum, and is made again. Any thread may
/// read and write. So may other processes, until keep_only_used().
class ResumeFolder {
 public:
  /// Appends a result to the bytes.
  using Make = std::function<void(std::string& bytes)>;

  /// Saving stops, and says so, when it fails or would leave the disk less than `reserve` bytes.
  /// The folder is made for the first file.
  ResumeFolder(std::filesystem::path folder, std::uint64_t reserve,
               std::function<void(std::string)> say);
  ResumeFolder(const ResumeFolder&) = delete;
  ResumeFolder& operator=(const ResumeFolder&) = delete;

  /// Waits until all is written.
  ~ResumeFolder();

  /// Nothing if the file is absent, of another version, or damaged, which it says.
  std::optional<std::string> read(std::uint64_t key);

  /// `make` runs later, on a writer's thread, after all earlier writes of this key. This waits only
  /// if that thread is far behind.
  void write(std::uint64_t key, Make make);

  /// Spares a result from keep_only_used(), as reading or writing it does.
  void keep(std::uint64_t key) { use(key); }

  /// Waits until all is written, and removes the results that were not used here.
  /// Nothing may be written afterwards.
  void keep_only_used();

 private:
  struct Job {
    std::uint64_t key = 0;
    Make make;  ///< None ends the writer.
  };

  struct Writer {
    tbb::concurrent_bounded_queue<Job> jobs;
    std::thread thread;
  };

  std::filesystem::path use(std::uint64_t key);
  void write_all(Writer& writer);
  void save(const Job& job, const std::filesystem::path& draft, std::string& bytes);
  void stop_writers();

  std::filesystem::path folder_;
  std::uint64_t reserve_;
  std::function<void(std::string)> say_;
  std::mutex mutex_;
  std::set<std::string> used_;
  std::atomic<bool> has_failed_ = false;
  std::array<Writer, 4> writers_;  // One alone falls behind a GPU.
};

}  // namespace tiepoint
