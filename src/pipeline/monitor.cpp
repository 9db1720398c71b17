#include "pipeline/monitor.h"

#include <algorithm>
#include <utility>

namespace tiepoint {
namespace {

constexpr std::array kStageNames{"frames",   "start",        "decoding", "features", "ranking",
                                 "matching", "verification", "mapping",  "colors",   "writing"};

double share(std::size_t done, std::size_t total) {
  return total == 0 ? 0 : static_cast<double>(done) / static_cast<double>(total);
}

}  // namespace

Monitor::Timer::Timer(Monitor& monitor, Stage stage) : monitor_(monitor), stage_(stage) {
  monitor.throw_if_cancelled();
  const std::scoped_lock lock(monitor.mutex_);
  Record& record = monitor.record(stage);
  if (record.timers++ == 0) record.since = monitor.seconds();
}

Monitor::Timer::~Timer() {
  const std::scoped_lock lock(monitor_.mutex_);
  Record& record = monitor_.record(stage_);
  if (--record.timers == 0) record.earlier += monitor_.seconds() - record.since;
}

void Monitor::set_total(Stage stage, std::size_t total) {
  const std::scoped_lock lock(mutex_);
  record(stage).total = total;
}

void Monitor::add_done(Stage stage, std::size_t done) {
  const std::scoped_lock lock(mutex_);
  record(stage).done += done;
}

void Monitor::add_recalled(Stage stage, std::size_t done) {
  const std::scoped_lock lock(mutex_);
  record(stage).done += done;
  record(stage).recalled += done;
}

void Monitor::set_done(Stage stage, std::size_t done) {
  throw_if_cancelled();
  const std::scoped_lock lock(mutex_);
  record(stage).done = done;
}

void Monitor::start_over(Stage stage) {
  const std::scoped_lock lock(mutex_);
  record(stage).done = record(stage).recalled = 0;
}

void Monitor::say(std::string message) {
  const std::scoped_lock lock(mutex_);
  messages_.push_back(std::move(message));
}

void Monitor::throw_if_cancelled() const {
  if (is_cancelled_) throw Cancelled();
}

std::vector<std::string> Monitor::take_messages() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(messages_, {});
}

Progress Monitor::progress() {
  const std::scoped_lock lock(mutex_);
  Stage shown = Stage::kFeatures;
  for (const Stage stage : {Stage::kMatching, Stage::kMapping}) {
    if (record(shown).done == record(shown).total && record(stage).total > 0) shown = stage;
  }
  if (record(Stage::kFrames).timers > 0) shown = Stage::kFrames;
  if (record(Stage::kWriting).total > 0) shown = Stage::kWriting;

  // Each stage is expected to go on at its rate so far. Until mapping has one, it is taken to cost
  // as much as the features; its final adjustment, after the last image, is about a third of it.
  const auto left = [&](Stage stage, double most_done) {
    const Record& own = record(stage);
    const double done = most_done * share(own.done - own.recalled, own.total - own.recalled);
    return done == 0 ? 0 : busy_seconds(own) * (1 - done) / done;
  };
  const double features = busy_seconds(record(Stage::kFeatures));
  const double features_left = left(Stage::kFeatures, 1);
  const bool has_matching = record(Stage::kMatching).total > 0;  // A single step may have none.
  double mapping_left = has_matching ? features + features_left : 0;
  if (record(Stage::kMapping).done > 0) mapping_left = left(Stage::kMapping, 2.0 / 3);
  double seconds_left = features_left + left(Stage::kMatching, 1) + mapping_left;
  if (shown == Stage::kWriting) seconds_left = 0;

  Progress progress{kStageNames[static_cast<std::size_t>(shown)], record(shown).done,
                    record(shown).total, fraction_, std::nullopt};
  if (record(has_matching ? Stage::kMatching : shown).done > 0) {
    progress.fraction = fraction_ =
        std::max(fraction_, 1 - seconds_left / (seconds() + seconds_left));
    progress.seconds_left = seconds_left;
  }
  return progress;
}

std::vector<StageTime> Monitor::stage_times() const {
  const std::scoped_lock lock(mutex_);
  std::vector<StageTime> times;
  times.reserve(records_.size());
  for (std::size_t i = 0; i < records_.size(); ++i) {
    const auto stage = static_cast<Stage>(i);
    if (stage == Stage::kFrames && records_[i].total == 0) continue;
    if (stage == Stage::kRanking && busy_seconds(records_[i]) == 0) continue;
    times.push_back({kStageNames[i], busy_seconds(records_[i])});
  }
  return times;
}

double Monitor::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

double Monitor::busy_seconds(const Record& record) const {
  return record.earlier + (record.timers > 0 ? seconds() - record.since : 0);
}

}  // namespace tiepoint
