#include "io/exif.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <new>

#include "io/jpeg_codec.h"

namespace tiepoint {

Exif::Exif(std::string_view bytes) : data_(exif_data_new(), exif_data_unref) {
  if (!data_) throw std::bad_alloc();
  // Or libexif would invent the tags that the standard demands.
  exif_data_unset_option(data_.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
  const std::string segment = std::string(kExifPrefix).append(bytes);
  exif_data_load_data(data_.get(), reinterpret_cast<const unsigned char*>(segment.data()),
                      segment.size());
}

Exif::Exif(std::endian order) : Exif() {
  exif_data_set_byte_order(
      data_.get(), order == std::endian::big ? EXIF_BYTE_ORDER_MOTOROLA : EXIF_BYTE_ORDER_INTEL);
}

const ExifEntry* Exif::find(ExifTag tag) const {
  for (const ExifIfd directory : {EXIF_IFD_EXIF, EXIF_IFD_0}) {
    const ExifEntry* entry = exif_content_get_entry(data_->ifd[directory], tag);
    if (entry != nullptr && entry->data != nullptr &&
        entry->size >= exif_format_get_size(entry->format)) {
      return entry;
    }
  }
  return nullptr;
}

std::string Exif::text(ExifTag tag) const {
  const ExifEntry* entry = find(tag);
  if (entry == nullptr || entry->format != EXIF_FORMAT_ASCII) return {};
  std::string text(entry->data, std::find(entry->data, entry->data + entry->size, 0));
  text.erase(text.find_last_not_of(' ') + 1);
  return text;
}

std::optional<double> Exif::positive(ExifTag tag) const {
  const ExifEntry* entry = find(tag);
  if (entry == nullptr) return std::nullopt;
  const ExifByteOrder order = exif_data_get_byte_order(data_.get());
  double value = 0;
  if (entry->format == EXIF_FORMAT_SHORT) value = exif_get_short(entry->data, order);
  if (entry->format == EXIF_FORMAT_LONG) value = exif_get_long(entry->data, order);
  if (entry->format == EXIF_FORMAT_RATIONAL || entry->format == EXIF_FORMAT_SRATIONAL) {
    const ExifRational ratio = exif_get_rational(entry->data, order);
    if (ratio.denominator != 0) value = static_cast<double>(ratio.numerator) / ratio.denominator;
  }
  return value > 0 ? std::optional(value) : std::nullopt;
}

std::optional<std::array<double, 3>> Exif::gps_position() const {
  const auto entry_of = [&](int tag) {
    return exif_content_get_entry(data_->ifd[EXIF_IFD_GPS], static_cast<ExifTag>(tag));
  };
  // A tag of up to three ratios, each in sixtieths of the one before; the tag before has its sign.
  const auto coordinate = [&](int tag, unsigned char minus) -> std::optional<double> {
    const ExifEntry* entry = entry_of(tag);
    if (entry == nullptr || entry->format != EXIF_FORMAT_RATIONAL || entry->size < 8) return {};
    double value = 0;
    for (auto part = static_cast<int>(std::min(entry->size / 8, 3U)) - 1; part >= 0; --part) {
      const auto [above, below] =
          exif_get_rational(entry->data + 8 * part, exif_data_get_byte_order(data_.get()));
      value = value / 60 + (below == 0 ? 0 : static_cast<double>(above) / below);
    }
    const ExifEntry* sign = entry_of(tag - 1);
    return sign != nullptr && sign->size > 0 && sign->data[0] == minus ? -value : value;
  };
  const auto north = coordinate(EXIF_TAG_GPS_LATITUDE, 'S');
  const auto east = coordinate(EXIF_TAG_GPS_LONGITUDE, 'W');
  if (!north || !east || std::abs(*north) > 90 || std::abs(*east) > 180) return std::nullopt;
  if (*north == 0 && *east == 0) return std::nullopt;
  return std::array{*north, *east, coordinate(EXIF_TAG_GPS_ALTITUDE, 1).value_or(0)};
}

std::optional<double> Exif::gps_number(int tag) const {
  const ExifEntry* entry =
      exif_content_get_entry(data_->ifd[EXIF_IFD_GPS], static_cast<ExifTag>(tag));
  if (entry == nullptr || entry->format != EXIF_FORMAT_RATIONAL || entry->size < 8) return {};
  const auto [above, below] = exif_get_rational(entry->data, exif_data_get_byte_order(data_.get()));
  return below == 0 ? std::nullopt : std::optional(static_cast<double>(above) / below);
}

unsigned char* Exif::add(ExifTag tag, ExifFormat format, std::size_t components,
                         std::optional<ExifIfd> directory) {
  const std::unique_ptr<ExifEntry, void (*)(ExifEntry*)> entry(exif_entry_new(), exif_entry_unref);
  if (!entry) throw std::bad_alloc();
  entry->tag = tag;
  entry->format = format;
  entry->components = components;
  entry->size = components * exif_format_get_size(format);
  entry->data = static_cast<unsigned char*>(std::calloc(entry->size, 1));  // libexif frees it.
  if (entry->data == nullptr) throw std::bad_alloc();
  const bool in_first = exif_tag_get_name_in_ifd(tag, EXIF_IFD_0) != nullptr;
  exif_content_add_entry(data_->ifd[directory.value_or(in_first ? EXIF_IFD_0 : EXIF_IFD_EXIF)],
                         entry.get());
  return entry->data;
}

void Exif::add_text(ExifTag tag, std::string_view value) {
  std::ranges::copy(value, add(tag, EXIF_FORMAT_ASCII, value.size() + 1));
}

void Exif::add_short(ExifTag tag, std::uint16_t value) {
  exif_set_short(add(tag, EXIF_FORMAT_SHORT, 1), exif_data_get_byte_order(data_.get()), value);
}

void Exif::add_rational(ExifTag tag, std::uint32_t numerator, std::uint32_t denominator) {
  exif_set_rational(add(tag, EXIF_FORMAT_RATIONAL, 1), exif_data_get_byte_order(data_.get()),
                    {numerator, denominator});
}

void Exif::add_values(ExifIfd directory, ExifTag tag, ExifFormat format, std::string_view values) {
  std::ranges::copy(values,
                    add(tag, format, values.size() / exif_format_get_size(format), directory));
}

std::string Exif::bytes() const {
  unsigned char* segment = nullptr;
  unsigned size = 0;
  exif_data_save_data(data_.get(), &segment, &size);
  const std::unique_ptr<unsigned char, void (*)(void*)> owner(segment, std::free);
  if (size < kExifPrefix.size()) throw std::bad_alloc();
  return {segment + kExifPrefix.size(), segment + size};
}

}  // namespace tiepoint
