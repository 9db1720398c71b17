#include "io/coarse_colors.h"

#include "io/jpeg_codec.h"
#include "testing/support.h"
#include "tiepoint/error.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

/// Against the ordinary decoding: the same grey, and colours that differ from the means of their
/// cells by `tolerance` on average.
void expect_as_decoded(const fs::path& path, const GreyAndColors& both, double tolerance) {
  EXPECT_TRUE(both.grey.pixels == read_grey_image(path).pixels) << path;
  const Photo photo = read_color_image(path);
  const int side = color_cell_side(photo.width, photo.height);
  std::vector<Vec2f> pixels, flipped;
  for (int i = 0; i < 900; ++i) {
    const int x = i % 30 * (photo.width - 1) / 29, y = i / 30 * (photo.height - 1) / 29;
    pixels.push_back({x + 0.5F, y + 0.5F});
    flipped.push_back({photo.width - pixels.back()[0], y + 0.5F});
  }
  const std::vector<Color> colors = both.colors.at(pixels, false);
  EXPECT_EQ(both.colors.at(flipped, true), colors);
  double miss = 0;
  for (std::size_t i = 0; i < 3 * pixels.size(); ++i) {
    const auto pixel = pixels[i / 3].cast<int>();
    double sum = 0;
    for (int k = 0; k < side * side; ++k) {
      const int x = min(pixel[0] / side * side + k % side, photo.width - 1);
      const int y = min(pixel[1] / side * side + k / side, photo.height - 1);
      sum += photo.pixels[3 * (y * photo.width + x) + i % 3];
    }
    miss += abs(sum / (side * side) - colors[i / 3][i % 3]);
  }
  EXPECT_LT(miss / (3 * pixels.size()), tolerance) << path;
}

TEST(CoarseColors, AreTheMeansOfCellsAtAnySizeAndSampling) {
  const ScratchFolder folder;
  const fs::path path = folder.path() / "photo.jpg";
  for (const auto& [width, height] :
       {std::pair(1, 1), {37, 17}, {1283, 9}, {21, 2570}, {5125, 33}}) {
    for (const int kind : {0, 1, 2}) {
      Photo photo{width, height, kind == 0 ? 1 : 3, {}};
      for (int i = 0; i < width * height * photo.channels; ++i) {
        const int x = i / photo.channels % width, y = i / photo.channels / width;
        photo.pixels.push_back(128 + 70 * sin(x * 0.02 + y * 0.015 + i % photo.channels) +
                               40 * sin(x + 2.0 * y));
      }
      write_file(path, encode_jpeg(photo, 95, {}, kind == 2));
      expect_as_decoded(path, read_jpeg_grey_and_colors(path).value(), 1);
    }
  }
  write_file(path, read_file(path).substr(0, fs::file_size(path) / 2));
  EXPECT_THROW(read_jpeg_grey_and_colors(path), InputError);
}

TEST(CoarseColors, ComeFromCamerasFiles) {
  const auto folder = test_data("image-formats");
  if (!folder) GTEST_SKIP() << "TIEPOINT_DATA has no image-formats";
  for (const char* name : {"Canon_40D.jpg", "Canon_PowerShot_S40.jpg", "DSCN0010.jpg",
                           "Nikon_D70.jpg", "fujifilm-finepix40i.jpg", "hopper_gray.jpg"}) {
    expect_as_decoded(*folder / name, read_jpeg_grey_and_colors(*folder / name).value(), 2);
  }
  EXPECT_FALSE(read_jpeg_grey_and_colors(*folder / "pil_sample_cmyk.jpg"));
  EXPECT_FALSE(read_jpeg_grey_and_colors(*folder / "basn2c08.png"));
}

}  // namespace
}  // namespace tiepoint
