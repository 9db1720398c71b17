#include "io/jpeg_codec.h"

// jpeglib.h needs FILE, and jerror.h needs jpeglib.h.
// clang-format off
#include <cstdio>
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <algorithm>
#include <array>
#include <bit>
#include <csetjmp>
#include <cstdlib>
#include <memory>
#include <span>

#include "core/fail.h"

namespace tiepoint {
namespace {

/// Turns libjpeg's errors, and its warnings of lost pixels, into exceptions. Prints nothing.
class JpegErrors : public jpeg_error_mgr {
 public:
  JpegErrors() : jpeg_error_mgr{} {
    jpeg_std_error(this);
    error_exit = leave;
    emit_message = [](j_common_ptr codec, int /*level*/) {
      const int code = codec->err->msg_code;
      if (code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC) {
        leave(codec);
      }
    };
  }

  /// Runs calls of libjpeg, and returns false if one failed. An error leaves `calls` by longjmp,
  /// so it must hold nothing that has a destructor.
  template <class Calls>
  [[nodiscard]] bool attempt(const Calls& calls) {
    if (setjmp(landing_) != 0) return false;  // NOLINT(modernize-avoid-setjmp-longjmp)
    calls();
    return true;
  }

  [[nodiscard]] const char* message() const { return message_.data(); }

 private:
  [[noreturn]] static void leave(j_common_ptr codec) {
    auto& self = static_cast<JpegErrors&>(*codec->err);
    self.format_message(codec, self.message_.data());
    std::longjmp(self.landing_, 1);  // NOLINT(modernize-avoid-setjmp-longjmp)
  }

  std::jmp_buf landing_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
};

/// Feeds a file to libjpeg, in pieces large enough to keep it on its fast Huffman path.
class JpegSource : public jpeg_source_mgr {
 public:
  explicit JpegSource(InputFile& file) : jpeg_source_mgr{}, file_(file) {
    init_source = term_source = [](j_decompress_ptr) {};
    fill_input_buffer = fill;
    skip_input_data = skip;
    resync_to_restart = jpeg_resync_to_restart;
  }

  [[nodiscard]] bool ran_out() const { return ran_out_; }

 private:
  static boolean fill(j_decompress_ptr codec) {
    auto& self = static_cast<JpegSource&>(*codec->src);
    self.next_input_byte = self.piece_.get();
    self.bytes_in_buffer = self.file_.read(self.piece_.get(), kPiece);
    if (self.bytes_in_buffer > 0) return TRUE;
    // A file that lacks only its end marker is whole. With one Huffman-coded scan, libjpeg warns
    // if it lacks more; other kinds would decode without a word.
    self.ran_out_ = true;
    if (codec->output_scanline == 0 || codec->arith_code == TRUE) ERREXIT(codec, JERR_INPUT_EOF);
    static constexpr std::array<JOCTET, 2> kEnd{0xff, JPEG_EOI};
    self.next_input_byte = kEnd.data();
    self.bytes_in_buffer = kEnd.size();
    return TRUE;
  }

  static void skip(j_decompress_ptr codec, long count) {
    jpeg_source_mgr& source = *codec->src;
    auto left = static_cast<std::size_t>(std::max(count, 0L));
    while (left > source.bytes_in_buffer) {
      left -= source.bytes_in_buffer;
      fill(codec);
    }
    source.next_input_byte += left;
    source.bytes_in_buffer -= left;
  }

  static constexpr std::size_t kPiece = std::size_t{256} * 1024;
  InputFile& file_;
  std::unique_ptr<JOCTET[]> piece_ = std::make_unique_for_overwrite<JOCTET[]>(kPiece);
  bool ran_out_ = false;
};

/// Drops the fourth channel. Adobe's files, which are nearly all, store ink inverted.
void convert_cmyk_to_rgb(Photo& photo, bool inverted) {
  const std::size_t count = photo.pixels.size() / 4;
  const auto paper = [&](std::size_t i) {
    return inverted ? photo.pixels[i] : 255 - photo.pixels[i];
  };
  for (std::size_t i = 0; i < count; ++i) {
    const int unblackened = paper(4 * i + 3);
    for (std::size_t c = 0; c < 3; ++c) {
      photo.pixels[3 * i + c] =
          static_cast<std::uint8_t>((paper(4 * i + c) * unblackened + 127) / 255);
    }
  }
  photo.pixels.resize(3 * count);
  photo.channels = 3;
}

/// The rows of one component that libjpeg decodes at a time, in whole blocks.
struct Strip {
  std::size_t width = 0;
  std::vector<JSAMPLE> samples;
  std::vector<JSAMPROW> rows;

  JSAMPARRAY make_room(const jpeg_component_info& component) {
    width = std::size_t{component.width_in_blocks} * DCTSIZE;
    samples.resize(width * component.v_samp_factor * DCTSIZE);
    for (std::size_t at = 0; at < samples.size(); at += width) rows.push_back(&samples[at]);
    return rows.data();
  }
};

class JpegReader {
 public:
  explicit JpegReader(InputFile& file) : file_(file), source_(file) { codec_.err = &errors_; }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;
  ~JpegReader() { jpeg_destroy_decompress(&codec_); }

  PhotoHeader read_header() {
    run([&] {
      jpeg_create_decompress(&codec_);
      codec_.src = &source_;
      jpeg_save_markers(&codec_, JPEG_APP0 + 1, 0xffff);
      jpeg_read_header(&codec_, TRUE);
    });
    constexpr double kPixelsPerByte = 8 * 64;  // A block takes at least a bit.
    check_photo_size(file_, codec_.image_width, codec_.image_height, kPixelsPerByte);
    PhotoHeader header{static_cast<int>(codec_.image_width), static_cast<int>(codec_.image_height),
                       ""};
    for (const auto* marker = codec_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (header.exif.empty() && data.starts_with(kExifPrefix)) {
        header.exif = data.substr(kExifPrefix.size());
      }
    }
    return header;
  }

  Photo decode(int channels, int shrink) {
    read_header();
    const bool inks = codec_.out_color_space == JCS_CMYK;
    if (!inks) codec_.out_color_space = channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    codec_.scale_num = 1;
    codec_.scale_denom = shrink;
    start();

    Photo photo{static_cast<int>(codec_.output_width),
                static_cast<int>(codec_.output_height),
                codec_.output_components,
                {}};
    const std::size_t stride = std::size_t{codec_.output_width} * photo.channels;
    photo.pixels.reserve(stride * photo.height);
    while (codec_.output_scanline < codec_.output_height) {
      // Growing strip by strip, a header that lies costs no memory.
      std::array<JSAMPROW, 16> rows{};
      const std::size_t first = codec_.output_scanline;
      const std::size_t count = std::min(rows.size(), photo.height - first);
      photo.pixels.resize((first + count) * stride);
      for (std::size_t i = 0; i < count; ++i) rows[i] = &photo.pixels[(first + i) * stride];
      run([&] { jpeg_read_scanlines(&codec_, rows.data(), count); });
    }
    if (inks) convert_cmyk_to_rgb(photo, codec_.saw_Adobe_marker == TRUE);
    return photo;
  }

  std::optional<GreyAndColors> decode_grey_and_colors() {
    const PhotoHeader header = read_header();
    if (!has_plain_luma()) return std::nullopt;
    codec_.raw_data_out = TRUE;
    start();

    GreyAndColors result{{header.width, header.height, 1, {}}, {header.width, {}}};
    std::vector<std::uint8_t>& grey = result.grey.pixels;
    grey.reserve(static_cast<std::size_t>(header.width) * header.height);
    std::array<Strip, 3> strips;
    std::array<JSAMPARRAY, 3> targets{};
    for (int i = 0; i < codec_.num_components; ++i) {
      targets[i] = strips[i].make_room(codec_.comp_info[i]);
      result.colors.planes.push_back(coarse_plane(codec_.comp_info[i]));
    }
    while (codec_.output_scanline < codec_.output_height) {
      const std::size_t rows = strips[0].rows.size();
      const std::size_t left = codec_.output_height - codec_.output_scanline;
      run([&] { jpeg_read_raw_data(&codec_, targets.data(), rows); });
      for (const JSAMPLE* row : std::span(strips[0].rows).first(std::min(rows, left))) {
        grey.insert(grey.end(), row, row + header.width);
      }
      for (int i = 0; i < codec_.num_components; ++i) {
        result.colors.planes[i].add_rows(strips[i].samples, strips[i].width);
      }
    }
    return result;
  }

 private:
  void start() {
    codec_.progress = &scan_limit_;
    run([&] { jpeg_start_decompress(&codec_); });
  }

  /// Whether the first component is the grey image, and the others are it halved or quartered.
  [[nodiscard]] bool has_plain_luma() const {
    const jpeg_component_info& luma = codec_.comp_info[0];
    const auto fits = [&](const jpeg_component_info& each) {
      return std::has_single_bit<unsigned>(each.h_samp_factor * each.v_samp_factor) &&
             each.h_samp_factor <= luma.h_samp_factor && each.v_samp_factor <= luma.v_samp_factor;
    };
    return (codec_.jpeg_color_space == JCS_YCbCr || codec_.jpeg_color_space == JCS_GRAYSCALE) &&
           std::ranges::all_of(std::span(codec_.comp_info, codec_.num_components), fits);
  }

  [[nodiscard]] CoarsePlane coarse_plane(const jpeg_component_info& component) const {
    const int side = color_cell_side(codec_.image_width, codec_.image_height);
    const int across = codec_.max_h_samp_factor / component.h_samp_factor;
    const int down = codec_.max_v_samp_factor / component.v_samp_factor;
    const std::array<int, 2> pixels{max(side, across), max(side, down)};
    return {{pixels[0] / across, pixels[1] / down}, {1.0F * pixels[0], 1.0F * pixels[1]}};
  }

  template <class Calls>
  void run(const Calls& calls) {
    if (errors_.attempt(calls)) return;
    refuse_photo(file_, source_.ran_out() ? kCutOff : errors_.message());
  }

  /// Each scan of a progressive file costs a pass over the image, however few bytes it has.
  static void limit_scans(j_common_ptr codec) {
    constexpr int kMaxScans = 100;  // Encoders write about ten.
    if (reinterpret_cast<j_decompress_ptr>(codec)->input_scan_number > kMaxScans) {
      ERREXIT1(codec, JERR_BAD_SCAN_SCRIPT, kMaxScans);
    }
  }

  InputFile& file_;
  JpegSource source_;
  JpegErrors errors_;
  jpeg_progress_mgr scan_limit_{limit_scans, 0, 0, 0, 0};
  jpeg_decompress_struct codec_{};
};

}  // namespace

PhotoHeader read_jpeg_header(InputFile& file) { return JpegReader(file).read_header(); }

Photo decode_jpeg(InputFile& file, int channels, int shrink) {
  return JpegReader(file).decode(channels, shrink);
}

std::optional<GreyAndColors> read_jpeg_grey_and_colors(const std::filesystem::path& path) {
  InputFile file(path);
  if (codec_for(file).decode != decode_jpeg) return std::nullopt;
  return JpegReader(file).decode_grey_and_colors();
}

std::string encode_jpeg(const Photo& photo, int quality, std::string_view exif,
                        bool keeps_color_detail) {
  const std::string segment = std::string(kExifPrefix).append(exif);
  JpegErrors errors;
  jpeg_compress_struct codec{};
  codec.err = &errors;
  unsigned char* bytes = nullptr;
  unsigned long size = 0;
  const bool done = errors.attempt([&] {
    jpeg_create_compress(&codec);
    jpeg_mem_dest(&codec, &bytes, &size);
    codec.image_width = photo.width;
    codec.image_height = photo.height;
    codec.input_components = photo.channels;
    codec.in_color_space = photo.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&codec);
    jpeg_set_quality(&codec, quality, TRUE);
    if (keeps_color_detail) codec.comp_info[0].h_samp_factor = codec.comp_info[0].v_samp_factor = 1;
    jpeg_start_compress(&codec, TRUE);
    if (!exif.empty()) {
      jpeg_write_marker(&codec, JPEG_APP0 + 1, reinterpret_cast<const JOCTET*>(segment.data()),
                        segment.size());
    }
    for (std::size_t y = 0; y < codec.image_height; ++y) {
      auto* row = const_cast<JSAMPLE*>(&photo.pixels[y * photo.width * photo.channels]);
      jpeg_write_scanlines(&codec, &row, 1);
    }
    jpeg_finish_compress(&codec);
  });
  jpeg_destroy_compress(&codec);
  const std::unique_ptr<unsigned char, void (*)(void*)> owner(bytes, std::free);
  if (!done) fail("cannot encode a JPEG: {}", errors.message());
  return {bytes, bytes + size};
}

}  // namespace tiepoint
