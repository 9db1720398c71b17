#include "pipeline/video_frames.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/fail.h"
#include "io/jpeg_codec.h"
#include "io/video_reader.h"
#include "pipeline/frame_choice.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint {
namespace fs = std::filesystem;
namespace {

constexpr int kQuality = 95;

// For each frame that may be kept.
constexpr std::size_t kLookedAt = 16;
constexpr std::size_t kEnoughKeyFrames = 2;
constexpr std::size_t kSaved = 3;

/// The sharpest frame of each short stretch, on disk. When they grow too many, the stretches grow.
class Candidates {
 public:
  Candidates(fs::path folder, std::size_t length, std::size_t most)
      : folder_(std::move(folder)),
        digits_(std::max(6UL, std::to_string(length).size())),
        most_(most) {}

  /// May swap the frame for a spent one.
  void offer(const FrameScore& score, Photo& frame) {
    if (best_ && score.travel > stretch_end_) save_best();
    if (!best_) stretch_end_ = score.travel + stretch_;
    if (best_ && score.sharpness <= best_->sharpness) return;
    best_ = score;
    std::swap(best_frame_, frame);
  }

  FrameChoice finish() {
    if (best_) save_best();
    FrameChoice choice = choose_frames(saved_, most_);
    keep_only(choice.frames);
    return choice;
  }

 private:
  [[nodiscard]] fs::path path_of(const FrameScore& frame) const {
    return folder_ / fmt::format("{:0{}}.jpg", frame.number, digits_);
  }

  void save_best() {
    write_file(path_of(*best_), encode_jpeg(best_frame_, kQuality));
    saved_.push_back(*std::exchange(best_, std::nullopt));
    if (saved_.size() < kSaved * most_) return;
    const FrameChoice fewer = spread_frames(saved_, kUsualFrameStep / 4, 2 * most_);
    keep_only(fewer.frames);
    stretch_ = fewer.step / 2;
  }

  void keep_only(const std::vector<FrameScore>& kept) {
    for (const FrameScore& frame : saved_) {
      if (!std::ranges::binary_search(kept, frame.number, {}, &FrameScore::number)) {
        fs::remove(path_of(frame));
      }
    }
    saved_ = kept;
  }

  fs::path folder_;
  std::size_t digits_;
  std::size_t most_;
  std::vector<FrameScore> saved_;
  double stretch_ = 0;
  double stretch_end_ = 0;
  std::optional<FrameScore> best_;
  Photo best_frame_;
};

}  // namespace

void save_frames(const fs::path& video, const fs::path& folder, int most, Monitor& monitor) {
  const Monitor::Timer timer(monitor, Stage::kFrames);
  VideoReader reader(video, {kLookedAt * most, kEnoughKeyFrames * most, thread_count()},
                     [&] { monitor.throw_if_cancelled(); });
  monitor.set_total(Stage::kFrames, reader.count());
  Candidates candidates(folder, reader.length(), most);
  Odometer odometer;
  Photo frame;
  std::size_t done = 0;
  while (const auto number = reader.read(frame)) {
    candidates.offer({*number, odometer.add(frame), sharpness_of(frame)}, frame);
    monitor.set_done(Stage::kFrames, std::min(++done, reader.count()));
  }
  if (!reader.damage().empty()) {
    monitor.say(fmt::format("damaged: {} (ffmpeg: {})", video.string(), reader.damage()));
  }
  const FrameChoice choice = candidates.finish();
  if (choice.frames.size() < 2) {
    fail<ReconstructionError>(
        "the picture in {} does not move, so there is no parallax: walk with the camera",
        video.string());
  }
  monitor.say(fmt::format("frames: {} of {}{}", choice.frames.size(), reader.length(),
                          choice.step > 2 * kUsualFrameStep
                              ? ", far apart; if the model breaks up, allow more with --max-frames"
                              : ""));
}

}  // namespace tiepoint
