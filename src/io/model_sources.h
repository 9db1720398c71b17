// The fields of COLMAP's binary and text files behind one interface, so that each record's layout
// is written down once. `what` names a field in errors.
#pragma once

#include <cmath>
#include <limits>

#include "io/bytes.h"
#include "io/image_name.h"
#include "io/text_reader.h"
#include "tiepoint/lens.h"

namespace tiepoint {

inline constexpr Limit kImageLimit{kMaxImages, "images"};

class BinarySource {
 public:
  explicit BinarySource(const std::filesystem::path& path) : file_(path) {}

  /// Calls `read_record()` for each, which has at least `least_bytes`.
  template <class ReadRecord>
  void read_records(std::size_t least_bytes, Limit limit, const ReadRecord& read_record) {
    file_.read_all(least_bytes, limit, read_record);
  }

  /// The same for the list that ends a record.
  template <class ReadItem>
  void read_list(std::size_t item_bytes, Limit limit, const ReadItem& read_item) {
    for (std::size_t left = file_.take_count(item_bytes, limit); left > 0; --left) read_item();
  }

  template <class T>
  T take(std::string_view /*what*/) {
    return file_.take<T>();
  }
  double take_error() { return file_.take<double>(); }
  void skip_point_id() { file_.take<std::uint64_t>(); }
  CameraModel take_model() { return camera_model_of_id(file_.take<std::int32_t>()); }
  bool take_is_camera() { return file_.take<std::int32_t>() == 0; }
  std::string take_name() { return file_.take_name(); }
  bool find_keypoints() { return true; }

  [[noreturn]] void refuse(std::string_view cause) const { file_.refuse("{}", cause); }
  [[nodiscard]] std::size_t bytes_left() const { return file_.bytes_left(); }

 private:
  RecordReader file_;
};

class TextSource {
 public:
  explicit TextSource(const std::filesystem::path& path) : file_(path) {}

  template <class ReadRecord>
  void read_records(std::size_t /*least_bytes*/, Limit limit, const ReadRecord& read_record) {
    while (file_.find_field()) {
      if (!limit.things.empty()) {
        const bool has_two_lines = limit.things == kImageLimit.things;
        file_.count_record(limit.most, limit.things, has_two_lines ? is_image : nullptr);
      }
      const std::size_t line = file_.line();
      read_record();
      if (file_.line() == line) file_.end_line();
    }
  }

  template <class ReadItem>
  void read_list(std::size_t /*item_bytes*/, Limit limit, const ReadItem& read_item) {
    for (std::size_t count = 0; file_.has_field(); ++count) {
      if (count == limit.most) {
        refuse(fmt::format("the {} are over the limit of {}", limit.things, limit.most));
      }
      read_item();
    }
  }

  template <class T>
  T take(std::string_view what) {
    if constexpr (std::is_floating_point_v<T>) {
      return file_.take_number(what);
    } else {
      const std::string_view word = file_.take_word(what);
      if (const auto whole = parse_number<T>(word)) return *whole;
      // Scripts write 640.0 and 6.4e+02.
      constexpr double kMost = std::min<double>(std::numeric_limits<T>::max(), 0x1p53);
      const double number = parse_number<double>(word).value_or(-1);
      if (number >= 0 && number <= kMost && number == floor(number)) return static_cast<T>(number);
      refuse(fmt::format("{} needs a whole number from 0 to {}, not {}", what,
                         std::numeric_limits<T>::max(), TextReader::quoted(word)));
    }
  }

  /// COLMAP may write one that is not finite.
  double take_error() {
    const std::string_view word = file_.take_word("the point");
    if (const auto error = parse_number<double>(word)) return *error;
    refuse(fmt::format("the error needs a number, not {}", TextReader::quoted(word)));
  }

  void skip_point_id() { file_.take_number("a keypoint"); }
  CameraModel take_model() {
    constexpr std::size_t kShown = 64;
    return parse_camera_model(file_.take_word("the camera").substr(0, kShown));
  }
  bool take_is_camera() { return file_.take_word("the sensor") == "CAMERA"; }

  /// It may hold blanks.
  std::string_view take_name() {
    const std::string_view name = name_before_comment(file_.take_rest_of_line());
    if (name.empty()) refuse("the line ends before the image's name");
    return name;
  }

  /// Moves on to an image's keypoints, and returns whether it has any. People who list known poses
  /// often leave out the empty line that stands for none, so the next line may be another image.
  bool find_keypoints() { return file_.find_field() && !is_image(file_.rest_of_line()); }

  [[noreturn]] void refuse(std::string_view cause) const { file_.refuse(cause); }
  [[nodiscard]] std::size_t bytes_left() const { return file_.bytes_left(); }

 private:
  /// An image is nine numbers and a name, and keypoints are numbers in threes.
  static bool is_image(std::string_view line) {
    for (int field = 0; field < 9; ++field) {
      if (split_off_word(line).contains('#')) return false;
    }
    return reads_as_name(line);
  }

  TextReader file_;
};

}  // namespace tiepoint
