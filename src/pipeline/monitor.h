// What the working threads and the waiting caller of a reconstruction tell each other.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

#include "tiepoint/reconstruct.h"

namespace tiepoint {

enum class Stage : std::uint8_t {
  kFrames,  ///< Choosing those of a video.
  kStart,   ///< Listing the photos, reading their headers and starting the device.
  kDecoding,
  kFeatures,
  kRanking,  ///< Which photos look alike.
  kMatching,
  kVerification,
  kMapping,
  kColors,
  kWriting
};

/// Any thread may call any member.
class Monitor {
 public:
  /// Thrown into the work after cancel().
  struct Cancelled {};

  /// Counts its own lifetime as time of a stage. Throws Cancelled, so nothing new starts after
  /// that.
  class Timer {
   public:
    Timer(Monitor& monitor, Stage stage);
    Timer(const Timer&) = delete;
    Timer& operator=(const Timer&) = delete;
    ~Timer();

   private:
    Monitor& monitor_;
    Stage stage_;
  };

  // For the work.
  void set_total(Stage stage, std::size_t total);
  void add_done(Stage stage, std::size_t done);
  /// As add_done(), for what an earlier run did: it does not count toward the rate.
  void add_recalled(Stage stage, std::size_t done);
  void set_done(Stage stage, std::size_t done);
  void start_over(Stage stage);
  void say(std::string message);
  void throw_if_cancelled() const;

  // For the caller.
  void cancel() { is_cancelled_ = true; }
  std::vector<std::string> take_messages();
  Progress progress();

  [[nodiscard]] std::vector<StageTime> stage_times() const;
  [[nodiscard]] double seconds() const;

 private:
  struct Record {
    std::size_t done = 0;
    std::size_t recalled = 0;  // Of `done`.
    std::size_t total = 0;
    int timers = 0;
    double since = 0;    // When `timers` last rose from zero.
    double earlier = 0;  // The time until then.
  };

  Record& record(Stage stage) { return records_[static_cast<std::size_t>(stage)]; }
  [[nodiscard]] double busy_seconds(const Record& record) const;

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::atomic<bool> is_cancelled_ = false;
  mutable std::mutex mutex_;
  std::array<Record, static_cast<std::size_t>(Stage::kWriting) + 1> records_;
  std::vector<std::string> messages_;
  double fraction_ = 0;
};

}  // namespace tiepoint
