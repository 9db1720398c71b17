// The frames of a video, through the ffmpeg program.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/child_process.h"
#include "tiepoint/photo.h"

namespace tiepoint {

/// Whether this is a file, and not an image.
bool may_be_video(const std::filesystem::path& path);

/// ffmpeg gets the open file and never its name, and may follow nothing that the file refers to.
/// Errors name the video: a FileError if there is no ffmpeg, and an InputError if that refuses it.
class VideoReader {
 public:
  struct Options {
    /// Of a longer video, only so many frames are read, evenly spread.
    std::size_t most = 0;
    /// If it has at least so many key frames, no others are decoded.
    std::size_t enough_key_frames = 0;
    int threads = 1;
  };

  /// Counts the frames, without decoding them. `poll` is called meanwhile, and may throw.
  VideoReader(std::filesystem::path path, const Options& options,
              const std::function<void()>& poll);

  /// How many frames the video holds, and about how many of them will be read.
  [[nodiscard]] std::size_t length() const { return length_; }
  [[nodiscard]] std::size_t count() const;

  /// Gives the next frame in three channels, upright and with square pixels, and returns its place
  /// in the video, from 0. Not to be called again once it has returned nothing.
  std::optional<std::size_t> read(Photo& frame);

  /// After the last frame: what ffmpeg found wrong with a video that it could read all the same.
  [[nodiscard]] const std::string& damage() const { return damage_; }

 private:
  void start(std::vector<std::string> before_input, const std::vector<std::string>& after_input);
  void finish(bool has_frames);

  std::filesystem::path path_;
  std::optional<ChildProcess> ffmpeg_;
  std::size_t length_ = 0;
  std::vector<std::size_t> key_frames_;  ///< Empty unless they alone are decoded.
  std::size_t step_ = 1;                 ///< Among those that are decoded.
  std::size_t done_ = 0;
  std::string damage_;
};

}  // namespace tiepoint
