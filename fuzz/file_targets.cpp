// Lists, photos and their tags, and what a run leaves for the next.
#include <fmt/ranges.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <stdexcept>

#include "io/bytes.h"
#include "io/exif.h"
#include "io/image_name.h"
#include "io/jpeg_codec.h"
#include "io/manifest.h"
#include "io/photo_info.h"
#include "io/png_codec.h"
#include "io/resume_folder.h"
#include "io/tiff_tags.h"
#include "pipeline/work_bytes.h"
#include "targets.h"
#include "tiepoint/lists.h"

namespace tiepoint::fuzz {
namespace fs = std::filesystem;
namespace {

using namespace std::string_literals;

Inputs list_seeds(const fs::path& /*folder*/) {
  return {"a.jpg b.jpg\nb.jpg\tc d.jpg 0.5\n", "# Blurred\r\n#1.jpg\r\n\r\n a.jpg # Sharp",
          "\xEF\xBB\xBF[Mapper]\rmin_num_matches=15 # Usual\r"};
}

bool run_lists(std::string_view input, const fs::path& folder) {
  static constexpr std::array<std::string_view, 6> kNames{"a.jpg", "b.jpg", "c d.jpg",
                                                          "a",     "a a",   "#1.jpg"};
  const auto find = [](std::string_view name) -> std::optional<std::uint32_t> {
    const auto* found = std::ranges::find(kNames, name);
    if (found == kNames.end()) return std::nullopt;
    return found - kNames.begin();
  };
  const fs::path path = put(folder / "list.txt", input);
  for (const ListOf kind : {ListOf::kImages, ListOf::kPairs, ListOf::kValues}) {
    std::vector<std::string> entries;
    if (!accepts(path, [&] { entries = read_list(path, kind); })) return false;
    for (const std::string& entry : entries) {
      require(!entry.empty() && entry.find_first_of("\r\n\0"s) == std::string::npos,
              "an entry is not a line");
      const auto pair = kind == ListOf::kPairs ? parse_pair(entry, find) : std::nullopt;
      if (!pair) continue;
      const std::string_view first = kNames.at(pair->first);
      require(entry.starts_with(first) &&
                  entry.find(kNames.at(pair->second), first.size() + 1) != std::string::npos,
              "a pair is not on its line");
    }
    const auto saved = fmt::format("\xEF\xBB\xBF\t{} ", fmt::join(entries, "\r\n\r\n "));
    require(read_list(put(folder / "saved.txt", saved), kind) == entries, "the entries change");
  }
  return true;
}

std::string bytes_of(const auto&... values) {
  std::string bytes;
  append_bytes(bytes, values...);
  return bytes;
}

std::string seed_exif(std::endian order) {
  Exif exif(order);
  exif.add_text(EXIF_TAG_MAKE, "Make");
  exif.add_short(EXIF_TAG_ORIENTATION, 6);
  exif.add_short(EXIF_TAG_FOCAL_LENGTH_IN_35MM_FILM, 28);
  exif.add_short(EXIF_TAG_PIXEL_X_DIMENSION, 4000);
  exif.add_short(EXIF_TAG_FOCAL_PLANE_RESOLUTION_UNIT, 3);
  exif.add_rational(EXIF_TAG_FOCAL_LENGTH, 35, 2);
  exif.add_rational(EXIF_TAG_FOCAL_PLANE_X_RESOLUTION, 2000, 1);
  for (const int tag : {EXIF_TAG_GPS_LATITUDE, EXIF_TAG_GPS_LONGITUDE, EXIF_TAG_GPS_ALTITUDE}) {
    exif.add_values(EXIF_IFD_GPS, static_cast<ExifTag>(tag), EXIF_FORMAT_RATIONAL,
                    bytes_of(50, 1, 30, 1, 15, 2));
  }
  return exif.bytes();
}

/// Of 4 × 2 pixels. `table` is the palette, or the fields.
std::string seed_bmp(std::uint16_t bits, int packing, const std::string& table,
                     const std::string& pixels) {
  return "BM" + bytes_of(0, 0, static_cast<int>(54 + table.size()), 40, 4, 2, std::uint16_t{1}) +
         bytes_of(bits, packing, 0, 0, 0, 0, 0) + table + pixels;
}

/// Of 4 × 2 pixels, in one strip or one tile.
std::string seed_tiff(int bits, int samples, int meaning, int format, bool is_tiled) {
  std::vector<std::array<int, 2>> tags{{256, 4},       {257, 2},       {258, bits}, {259, 1},
                                       {262, meaning}, {277, samples}, {284, 1},    {339, format}};
  const int length = (is_tiled ? 16 * 16 : 4 * 2) * samples * bits / 8;
  if (is_tiled) tags.insert(tags.end(), {{322, 16}, {323, 16}, {324, 8}, {325, length}});
  if (!is_tiled) tags.insert(tags.end(), {{273, 8}, {278, 2}, {279, length}});
  std::ranges::sort(tags);
  std::string bytes = "II*\0"s + bytes_of(8 + length) + std::string(length, 'A');
  append_bytes(bytes, static_cast<std::uint16_t>(tags.size()));
  for (const auto [tag, value] : tags) append_bytes(bytes, tag + (3 << 16), 1, value);
  return bytes + bytes_of(0);
}

std::string png_chunk(const std::string& kind, const std::string& data) {
  return bytes_of(__builtin_bswap32(data.size())) + kind + data + "CRC.";
}

/// Or libpng would turn away nearly every change.
std::string with_png_checksums(std::string_view input) {
  std::string png(input);
  for (std::size_t at = 8; png.starts_with("\x89PNG") && at + 12 <= png.size();) {
    const std::size_t length = unsigned_at(png, at, 4, std::endian::big);
    if (length > png.size() - at - 12) break;
    const auto sum = crc32(0, reinterpret_cast<const Bytef*>(&png[at + 4]), length + 4);
    png.replace(at + 8 + length, 4, bytes_of(__builtin_bswap32(sum)));
    at += length + 12;
  }
  return png;
}

Inputs photo_seeds(const fs::path& /*folder*/) {
  const Photo photo{4, 2, 3, std::vector<std::uint8_t>(24, 100)};
  const std::string palette = bytes_of(0x102030, 0x405060), pixels(32, '\1');
  const std::string exif = seed_exif(std::endian::little);
  const std::string text =
      fmt::format("\nexif\n{}\n{:02x}\n", exif.size(),
                  fmt::join(std::vector<std::uint8_t>(exif.begin(), exif.end()), ""));
  const auto png_with = [&](const std::string& chunk) {
    return encode_png(photo).insert(33, chunk);
  };
  return {seed_bmp(24, 0, "", pixels),
          seed_bmp(1, 0, palette, pixels),
          seed_bmp(16, 3, bytes_of(0xf800, 0x7e0, 0x1f), pixels),
          seed_bmp(8, 1, palette, "\1\1\0\3\1\0\1\0\0\0\0\2\1\0\2\1\0\1"s),
          seed_bmp(4, 2, palette, "\4\1\0\0\0\3\1\0\0\1"s),
          "P1 # A comment\n4 2\n0101 1010",
          "P3 1 2 1023 1 2 3 4 5 6",
          "P4 4 2\n" + pixels,
          "P5 4 2 65535\n" + pixels,
          "P6 4 2 255\n" + pixels,
          seed_tiff(8, 3, 2, 1, false),
          seed_tiff(8, 4, 5, 1, false),
          seed_tiff(12, 1, 1, 1, true),
          seed_tiff(32, 2, 1, 3, false),
          encode_jpeg(photo, 50, exif),
          png_with(png_chunk("eXIf", exif)),
          png_with(png_chunk("tEXt", "Raw profile type exif\0"s + text))};
}

void require_usable(const PhotoInfo& info) {
  require(info.width > 0 && info.height > 0 && info.orientation >= 1 && info.orientation <= 8 &&
              std::isnormal(info.focal_pixels.value_or(1)) &&
              std::isnormal(info.gps_accuracy.value_or(1)),
          "a header is unusable");
  const auto [north, east, up] = info.gps_position.value_or(std::array<double, 3>{});
  require(std::abs(north) <= 90 && std::abs(east) <= 180 && std::isfinite(up), "a fix is unusable");
}

bool run_photo(std::string_view input, const fs::path& folder) {
  const fs::path path = put(folder / "photo", with_png_checksums(input));
  PhotoInfo info;
  if (!accepts(path, [&] { info = read_photo_info(path); })) return false;
  require_usable(info);
  // These are allowed however small the file is, and would only slow the search.
  const std::int64_t pixels = std::int64_t{info.width} * info.height;
  if (pixels > 1 << 14 && pixels <= 1 << 26) return true;
  const int channels = input.size() % 2 == 0 ? 1 : 3;
  PhotoAndAlpha decoded;
  if (!accepts(path, [&] { decoded = decode_photo(path, channels); })) return false;
  const auto& [photo, alpha] = decoded;
  require(photo.width == info.width && photo.height == info.height &&
              std::ssize(photo.pixels) == pixels * channels &&
              (alpha.pixels.empty() || std::ssize(alpha.pixels) == pixels),
          "the pixels are not those of the header");
  return true;
}

Inputs metadata_seeds(const fs::path& folder) {
  write_manifest({{"points.ply", 1}, {"sparse/0/a b.bin", ~0UL}}, folder / kManifest);
  return {seed_exif(std::endian::little), seed_exif(std::endian::big),
          "II+\0"s + bytes_of(8, 16L, 1L, 274 + (3 << 16), 1L, 6L), read_file(folder / kManifest)};
}

/// As a JPEG's EXIF, as the directories of a TIFF, and as a manifest.
bool run_metadata(std::string_view input, const fs::path& folder) {
  static const std::string jpeg = encode_jpeg({8, 8, 1, std::vector<std::uint8_t>(64)}, 50);
  const fs::path path = put(folder / "metadata", input);
  InputFile file(path);
  is_camera_raw(file);
  for (const std::string& exif : {std::string(input), exif_of_tiff(file)}) {
    const std::string segment = std::string(kExifPrefix) + exif.substr(0, 60'000);
    const std::string start = "\xff\xd8\xff\xe1" + bytes_of(__builtin_bswap16(segment.size() + 2));
    require_usable(read_photo_info(put(folder / "photo", start + segment + jpeg.substr(2))));
  }
  const Manifest manifest = read_manifest(path);
  if (manifest.empty()) return true;
  for (const auto& entry : manifest) {
    // As the system sees it, which stops at a NUL.
    const fs::path named((fs::path("/out") / entry.first).c_str());
    require(named.lexically_normal().native().starts_with("/out/"), "a name leads out");
  }
  write_manifest(manifest, folder / kManifest);
  require(read_manifest(folder / kManifest) == manifest, "the manifest changes");
  return true;
}

constexpr std::uint64_t kSavedKey = 0x0123456789abcdef;

fs::path saved_file(const fs::path& folder) {
  return folder / fmt::format("{:016x}.saved", kSavedKey);
}

Inputs resume_seeds(const fs::path& folder) {
  Features features{{2, Stream()}, {2 * 64, Stream()}};
  std::ranges::fill(features.keypoints.span(), Keypoint{1, 2, 3, 0.5F});
  std::ranges::fill(features.descriptors.span(), 7);
  Inputs seeds(2);
  append_features(seeds[0], features);
  append_pair(seeds[1], 5, {});
  append_pair(seeds[1], 6, {{}, {{0, 1}, {1, 0}}});
  ResumeFolder(folder, 0, {}).write(kSavedKey, [&](std::string& bytes) { bytes = seeds[1]; });
  seeds.push_back(read_file(saved_file(folder)));
  return seeds;
}

/// As a file, and as what a file with the right checksum would hold.
bool run_resume(std::string_view input, const fs::path& folder) {
  const fs::path path = put(saved_file(folder), input);
  const auto say = [&](const std::string& message) {
    require(message.contains(path.native()), message);
  };
  // It starts a thread, so it is spared most of what it would turn away at a glance.
  const bool is_worth_it = input.starts_with("TPRESUME") || input.size() < 8;
  const auto content = is_worth_it ? ResumeFolder(folder, 0, say).read(kSavedKey) : std::nullopt;
  require(!content || input.ends_with(*content), "the content is not the file's");

  const std::optional<Features> features = parse_features(input);
  if (features) {
    std::string again;
    append_features(again, *features);
    require(again == input, "the features change");
    for (const Keypoint& at : features->keypoints.span()) {
      require(std::isfinite(at.x) && std::isfinite(at.scale), "a keypoint is not finite");
    }
  }
  Capture capture;
  capture.images.emplace_back().keypoints.resize(2);
  const auto pairs = parse_pairs(input);
  for (const auto& [key, pair] : pairs) {
    const auto exists = [](const KeypointMatch& match) { return max(match[0], match[1]) < 2; };
    require(matches_fit(pair, capture) == std::ranges::all_of(pair.matches, exists),
            "a match has no keypoint");
    std::string bytes;
    append_pair(bytes, key, pair);
    const ImagePair again = parse_pairs(bytes).at(key);
    require(again.matches == pair.matches &&
                (pair.matches.empty() || again.geometry.is_essential == pair.geometry.is_essential),
            "a pair changes");
  }
  return content || features || !pairs.empty();
}

}  // namespace

void require(bool holds, std::string_view what) {
  if (!holds) throw std::logic_error(std::string(what));
}

fs::path put(const fs::path& path, std::string_view bytes) {
  std::ofstream file(path, std::ios::binary);
  file << bytes << std::flush;
  require(file.good(), "the scratch folder cannot be written");
  return path;
}

std::vector<Target> file_targets() {
  return {{"lists", list_seeds, run_lists},
          {"resume", resume_seeds, run_resume},
          {"photo", photo_seeds, run_photo},
          {"metadata", metadata_seeds, run_metadata}};
}

}  // namespace tiepoint::fuzz
