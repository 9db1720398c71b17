#include "io/tiff_tags.h"

#include <algorithm>
#include <array>
#include <map>

#include "io/bytes.h"
#include "io/exif.h"

namespace tiepoint {
namespace {

constexpr int kSubfileType = 254;
constexpr int kDngVersion = 50706;

/// Bytes in a value, by the number of its type.
constexpr std::array kValueBytes{0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8};

struct Entry {
  int type = 0;
  std::string values;
};

using Directory = std::map<int, Entry>;

class TagReader {
 public:
  explicit TagReader(InputFile& file)
      : file_(file),
        head_(file.head(16)),
        order_(head_.starts_with('M') ? std::endian::big : std::endian::little),
        word_(number(head_, 2, 2) == 43 ? 8 : 4) {}

  [[nodiscard]] std::endian order() const { return order_; }

  Directory first() { return directory_at(number(head_, word_, word_)); }

  /// 0 if the tag is absent.
  [[nodiscard]] std::uint64_t integer(const Directory& directory, int tag) const {
    const auto entry = directory.find(tag);
    if (entry == directory.end()) return 0;
    return number(entry->second.values, 0, kValueBytes[entry->second.type]);
  }

  Directory directory_at(std::uint64_t offset) {
    constexpr std::uint64_t kMostEntries = 512;
    constexpr std::uint64_t kMostBytes = 128;
    Directory directory;
    if (offset == 0 || offset > file_.size()) return directory;
    const int count_bytes = word_ == 8 ? 8 : 2;
    const std::size_t entry_bytes = 4 + 2 * word_;
    const std::uint64_t count = number(file_.part(offset, count_bytes), 0, count_bytes);
    const std::string table =
        file_.part(offset + count_bytes, std::min(count, kMostEntries) * entry_bytes);
    for (std::size_t at = 0; at + entry_bytes <= table.size(); at += entry_bytes) {
      const std::uint64_t type = number(table, at + 2, 2), values = number(table, at + 4, word_);
      if (type >= kValueBytes.size() || values > kMostBytes) continue;
      const std::size_t bytes = values * kValueBytes[type], place = at + 4 + word_;
      if (bytes == 0 || bytes > kMostBytes) continue;
      Entry entry{static_cast<int>(type), bytes <= static_cast<std::size_t>(word_)
                                              ? table.substr(place, bytes)
                                              : file_.part(number(table, place, word_), bytes)};
      if (entry.values.size() == bytes) directory.try_emplace(number(table, at, 2), entry);
    }
    return directory;
  }

 private:
  [[nodiscard]] std::uint64_t number(std::string_view bytes, std::size_t at, int count) const {
    return unsigned_at(bytes, at, count, order_);
  }

  InputFile& file_;
  std::string head_;
  std::endian order_;
  int word_;  ///< Bytes in an offset: BigTIFF has 8.
};

}  // namespace

bool is_camera_raw(InputFile& file) {
  constexpr std::uint64_t kColorFilterArray = 32803;
  if (file.part(8, 3) == "CR\x02") return true;
  TagReader reader(file);
  const Directory first = reader.first();
  const bool is_thumbnail = (reader.integer(first, kSubfileType) & 1U) != 0;
  return first.contains(kDngVersion) || (is_thumbnail && first.contains(EXIF_TAG_SUB_IFDS)) ||
         reader.integer(first, EXIF_TAG_PHOTOMETRIC_INTERPRETATION) == kColorFilterArray;
}

std::string exif_of_tiff(InputFile& file) {
  TagReader reader(file);
  Exif exif(reader.order());
  const auto copy = [&](const Directory& directory, ExifIfd to) {
    for (const auto& [tag, entry] : directory) {
      // These lead to places in the file.
      if (tag == EXIF_TAG_EXIF_IFD_POINTER || tag == EXIF_TAG_GPS_INFO_IFD_POINTER ||
          tag == EXIF_TAG_INTEROPERABILITY_IFD_POINTER || tag == EXIF_TAG_MAKER_NOTE ||
          tag == EXIF_TAG_JPEG_INTERCHANGE_FORMAT || entry.type > EXIF_FORMAT_DOUBLE) {
        continue;
      }
      exif.add_values(to, static_cast<ExifTag>(tag), static_cast<ExifFormat>(entry.type),
                      entry.values);
    }
  };
  const Directory first = reader.first();
  copy(first, EXIF_IFD_0);
  copy(reader.directory_at(reader.integer(first, EXIF_TAG_EXIF_IFD_POINTER)), EXIF_IFD_EXIF);
  copy(reader.directory_at(reader.integer(first, EXIF_TAG_GPS_INFO_IFD_POINTER)), EXIF_IFD_GPS);
  return exif.bytes();
}

}  // namespace tiepoint
