// The tags of a photo's main image, through libexif.
#pragma once

#include <libexif/exif-data.h>

#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace tiepoint {

class Exif {
 public:
  /// `bytes` start at the TIFF header. What is damaged in them reads as absent.
  explicit Exif(std::string_view bytes = {});

  /// Without tags, for values in this order.
  explicit Exif(std::endian order);

  /// Without padding; empty if the tag is absent.
  [[nodiscard]] std::string text(ExifTag tag) const;

  /// The tag's first number, if that is above zero: cameras write 0 for "unknown".
  [[nodiscard]] std::optional<double> positive(ExifTag tag) const;

  /// Degrees north and east, and metres above the sea (0 if unknown). Cameras without a fix write
  /// zeros, which read as absent.
  [[nodiscard]] std::optional<std::array<double, 3>> gps_position() const;

  /// The first number of a tag of the GPS directory that holds ratios.
  [[nodiscard]] std::optional<double> gps_number(int tag) const;

  // These add a tag, which must be absent.
  void add_text(ExifTag tag, std::string_view value);
  void add_short(ExifTag tag, std::uint16_t value);
  void add_rational(ExifTag tag, std::uint32_t numerator, std::uint32_t denominator);
  void add_values(ExifIfd directory, ExifTag tag, ExifFormat format, std::string_view values);

  /// What the constructor takes.
  [[nodiscard]] std::string bytes() const;

 private:
  [[nodiscard]] const ExifEntry* find(ExifTag tag) const;
  unsigned char* add(ExifTag tag, ExifFormat format, std::size_t components,
                     std::optional<ExifIfd> directory = std::nullopt);

  std::unique_ptr<ExifData, void (*)(ExifData*)> data_;
};

}  // namespace tiepoint
