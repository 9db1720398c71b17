#include "io/video_reader.h"

#include <algorithm>
#include <charconv>
#include <system_error>
#include <utility>

#include "core/fail.h"
#include "core/limits.h"
#include "io/codec.h"
#include "io/text_reader.h"
#include "tiepoint/detail/integer.h"

namespace tiepoint {
namespace {

/// Those that hold their frames themselves, unlike playlists.
constexpr const char* kContainers =
    "mov,matroska,avi,mpegts,mpeg,mxf,asf,flv,ogg,dv,ivf,nut,h264,hevc,yuv4mpegpipe";

/// The first line, without the address that ffmpeg puts before it.
std::string first_complaint(const std::string& complaints) {
  std::string line = complaints.substr(0, complaints.find('\n'));
  for (const std::string_view end_of_prefix : {"] ", "/dev/stdin: "}) {
    const std::size_t at = line.rfind(end_of_prefix);
    if (at != std::string::npos) line.erase(0, at + end_of_prefix.size());
  }
  return line;
}

/// The flags in a packet's line, which has none for a plain key frame.
int flags_in(const std::string& line) {
  const std::size_t at = line.find("F=0x");
  int flags = 1;
  if (at != std::string::npos) std::from_chars(&line[at + 4], &line[line.size()], flags, 16);
  return flags;
}

}  // namespace

bool may_be_video(const std::filesystem::path& path) {
  std::error_code unknown;
  if (!is_regular_file(path, unknown)) return false;
  InputFile file(path);
  return recognize_codec(file) == nullptr;
}

VideoReader::VideoReader(std::filesystem::path path, const Options& options,
                         const std::function<void()>& poll)
    : path_(std::move(path)) {
  constexpr int kIsKey = 1, kIsTrimmed = 4;
  start({}, {"-c", "copy", "-f", "framecrc"});
  for (std::string line; ffmpeg_->read_line(line);) {
    poll();
    const int flags = flags_in(line);
    if (line.starts_with('#') || (flags & kIsTrimmed) != 0) continue;
    if ((flags & kIsKey) != 0) key_frames_.push_back(length_);
    ++length_;
  }
  finish(length_ > 0);

  if (key_frames_.size() < options.enough_key_frames) key_frames_.clear();
  step_ = divide_up(key_frames_.empty() ? length_ : key_frames_.size(), options.most);
  // New time stamps keep ffmpeg from repeating or dropping frames where the rate varies.
  const std::string filters =
      fmt::format("yadif=deint=interlaced,framestep={},settb=1/25,setpts=N,scale=iw*sar:ih", step_);
  const std::string threads = std::to_string(options.threads);
  start({"-threads", threads, "-filter_threads", threads, "-skip_frame",
         key_frames_.empty() ? "default" : "nokey"},
        {"-vf", filters, "-r", "25", "-pix_fmt", "rgb24", "-threads", "1", "-c:v", "ppm", "-f",
         "image2pipe"});
}

std::size_t VideoReader::count() const {
  return divide_up(key_frames_.empty() ? length_ : key_frames_.size(), step_);
}

std::optional<std::size_t> VideoReader::read(Photo& frame) {
  std::string kind, size, white;
  frame.width = frame.height = 0;
  frame.channels = 3;
  if (ffmpeg_->read_line(kind) && ffmpeg_->read_line(size) && ffmpeg_->read_line(white)) {
    std::string_view sides = size;
    frame.width = parse_number<int>(split_off_word(sides)).value_or(0);
    frame.height = parse_number<int>(sides).value_or(0);
  }
  const std::int64_t pixels = std::int64_t{frame.width} * frame.height;
  if (pixels > kMaxFeaturePixels) {
    fail("cannot read {}: {} x {} is over the limit of {} megapixels; scale it down",
         path_.string(), frame.width, frame.height, kMaxFeaturePixels / 1'000'000);
  }
  if (frame.width > 0 && frame.height > 0) {
    frame.pixels.resize(3 * pixels);
    if (ffmpeg_->read(frame.pixels.data(), frame.pixels.size())) {
      const std::size_t place = step_ * done_++;
      if (key_frames_.empty()) return place;
      // A decoder may know of more key frames than the container does.
      const std::size_t listed = std::min(place, key_frames_.size() - 1);
      return key_frames_[listed] + place - listed;
    }
  }
  finish(done_ > 0);
  return std::nullopt;
}

void VideoReader::start(std::vector<std::string> before_input,
                        const std::vector<std::string>& after_input) try {
  std::vector<std::string> words = std::move(before_input);
  words.insert(words.begin(), {"ffmpeg", "-nostdin", "-loglevel", "error"});
  words.insert(words.end(),
               {"-max_pixels", std::to_string(kMaxFeaturePixels), "-protocol_whitelist", "file",
                "-format_whitelist", kContainers, "-i", "/dev/stdin", "-map", "0:V:0"});
  words.append_range(after_input);
  words.emplace_back("pipe:1");
  ffmpeg_.emplace(std::move(words), path_);
} catch (const std::system_error& error) {
  fail<FileError>(
      "{} is not a folder of photos, and reading a video needs the ffmpeg program, which does not "
      "start ({}); install it (apt install ffmpeg)",
      path_.string(), error.code().message());
}

void VideoReader::finish(bool has_frames) {
  const auto [has_succeeded, complaints] = ffmpeg_->finish();
  ffmpeg_.reset();
  damage_ = first_complaint(complaints);
  if (has_succeeded && has_frames) return;
  fail("cannot read {} as a video (ffmpeg: {}); name a whole video, or a folder of photos",
       path_.string(),
       !damage_.empty() ? damage_
       : has_succeeded  ? "no frames"
                        : "it was stopped");
}

}  // namespace tiepoint
