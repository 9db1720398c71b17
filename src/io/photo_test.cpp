#include "tiepoint/photo.h"

#include <gmock/gmock.h>
#include <png.h>

#include <cmath>
#include <fstream>
#include <functional>

#include "core/random.h"
#include "io/bytes.h"
#include "io/exif.h"
#include "io/jpeg_codec.h"
#include "io/photo_folder.h"
#include "io/photo_info.h"
#include "testing/support.h"
#include "tiepoint/error.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Optional;
using ::testing::ThrowsMessage;

Photo waves(int width = 120, int height = 90) {
  Photo photo{width, height, 3, {}};
  for (int i = 0; i < width * height * 3; ++i) {
    const int x = i / 3 % width, y = i / 3 / width;
    photo.pixels.push_back(static_cast<std::uint8_t>(128 + 90 * sin(x * 0.06 + y * 0.04 + i % 3)));
  }
  return photo;
}

class PhotoFile : public ::testing::Test {
 protected:
  [[nodiscard]] const fs::path& folder() const { return scratch_.path(); }

  fs::path save(const std::string& name, std::string_view bytes) {
    write_file(folder() / name, std::string(bytes));
    return folder() / name;
  }

  fs::path save_png(int width, int height, png_uint_32 format, const void* samples) {
    png_image image{};
    image.version = PNG_IMAGE_VERSION;
    image.width = width;
    image.height = height;
    image.format = format;
    const fs::path path = folder() / "photo.png";
    EXPECT_EQ(png_image_write_to_file(&image, path.c_str(), 0, samples, 0, nullptr), 1);
    return path;
  }

  PhotoInfo info_with(const std::function<void(Exif&)>& add_tags) {
    Exif exif;
    add_tags(exif);
    return read_photo_info(save("tagged.jpg", encode_jpeg(waves(), 90, exif.bytes())));
  }

 private:
  ScratchFolder scratch_;
};

TEST_F(PhotoFile, JpegIsKnownByContentAndKeepsItsPixels) {
  const Photo original = waves();
  const fs::path path = save("misnamed.png", encode_jpeg(original, 98));
  const Photo color = read_color_image(path);
  const Photo grey = read_grey_image(path);
  ASSERT_EQ(color.pixels.size(), original.pixels.size());
  for (std::size_t i = 0; i < grey.pixels.size(); ++i) {
    const std::uint8_t* rgb = &original.pixels[3 * i];
    ASSERT_NEAR(grey.pixels[i], 0.299 * rgb[0] + 0.587 * rgb[1] + 0.114 * rgb[2], 2);
    ASSERT_NEAR(color.pixels[3 * i], rgb[0], 8);
  }
  EXPECT_EQ(grey.grey()(7, 5), grey.pixels[607]);
  EXPECT_THROW((void)color.grey(), InputError);
  EXPECT_EQ(read_color_image(path, 4).height, 23);
  EXPECT_THROW(read_color_image(path, 3), InputError);
}

TEST_F(PhotoFile, PngLosesOnlyItsAlpha) {
  const std::vector<std::uint8_t> rgba{255, 0, 0, 0, 0, 255, 0, 128, 0, 0, 255, 255};
  const fs::path path = save_png(3, 1, PNG_FORMAT_RGBA, rgba.data());
  EXPECT_THAT(read_color_image(path, 8).pixels, ElementsAre(255, 0, 0, 0, 255, 0, 0, 0, 255));
  EXPECT_THAT(read_grey_image(path).pixels, ElementsAre(76, 150, 29));
}

TEST_F(PhotoFile, SixteenBitsKeepTheirContrast) {
  const auto narrowed = [&](const std::vector<std::uint16_t>& samples) {
    return read_grey_image(save_png(3, 1, PNG_FORMAT_LINEAR_Y, samples.data())).pixels;
  };
  EXPECT_THAT(narrowed({2570, 25700, 51400}), ElementsAre(10, 100, 200));
  EXPECT_THAT(narrowed({300, 400, 810}), ElementsAre(0, 50, 255));
  EXPECT_THAT(narrowed({2570, 2570, 2570}), ElementsAre(10, 10, 10));
}

TEST_F(PhotoFile, BadFilesAreNamedWithTheCauseAndNothingIsPrinted) {
  const std::string jpeg = encode_jpeg(waves(), 90);
  const std::string png = read_file(save_png(120, 90, PNG_FORMAT_RGB, waves().pixels.data()));
  const auto with_size = [&](const char* size) {
    return std::string(jpeg).replace(jpeg.find("\xff\xc0") + 5, 4, size);
  };
  const std::pair<std::string, std::string> cases[] = {
      {"", "empty"},
      {"some words", "it is not a JPEG, PNG"},
      {"GIF89a", "GIF images are not supported"},
      {jpeg.substr(0, 100), "cut off"},
      {jpeg.substr(0, jpeg.size() - 40), "cut off"},
      {png.substr(0, png.size() / 2), "cut off"},
      {std::string(jpeg).replace(jpeg.size() / 2, 2, "\xff\xd9"), "Corrupt"},
      {std::string(png).replace(20, 1, "x"), "CRC"},
      {with_size("\xf1\x01\xf1\x01"), "over the limit"},
      {with_size("\x31\x01\x31\x01"), "cut off"}};
  ::testing::internal::CaptureStderr();
  for (const auto& [bytes, cause] : cases) {
    const fs::path path = save("bad.jpg", bytes);
    EXPECT_THAT([&] { read_grey_image(path); },
                ThrowsMessage<InputError>(AllOf(HasSubstr("bad.jpg"), HasSubstr(cause))));
  }
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
  EXPECT_THROW(read_grey_image(folder() / "absent.jpg"), FileError);
  EXPECT_THROW(read_grey_image(folder()), FileError);
  EXPECT_EQ(read_grey_image(save("no-end.jpg", jpeg.substr(0, jpeg.size() - 2))).pixels,
            read_grey_image(save("whole.jpg", jpeg)).pixels);
}

TEST_F(PhotoFile, DamageGivesAWholePhotoOrAnInputError) {
  Exif exif;
  exif.add_text(EXIF_TAG_MAKE, "Maker");
  exif.add_rational(EXIF_TAG_FOCAL_LENGTH, 9, 2);
  const std::string jpeg = encode_jpeg(waves(40, 30), 90, exif.bytes());
  int refused = 0;
  for (int trial = 0; trial < 500; ++trial) {
    Random random(trial);
    std::string bytes = jpeg;
    for (int i = 0; i < 3; ++i)
      bytes[random.below(bytes.size())] = static_cast<char>(random.bits());
    try {
      const fs::path path = save(std::to_string(trial), bytes);
      const PhotoInfo info = read_photo_info(path);
      ASSERT_EQ(read_color_image(path).pixels.size(), info.width * info.height * 3);
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 50);
}

TEST_F(PhotoFile, DamageToOtherFormatsGivesAWholePhotoOrAnInputError) {
  const std::string pixels(600, '\x13');
  std::string bmp = "BM", runs = "BM", tiff = "II";
  append_bytes(bmp, 0, 0, 54, 40, 8, 8, std::int16_t{1}, std::int16_t{24}, 0);
  append_bytes(runs, 0, 0, 54, 40, 8, 8, std::int16_t{1}, std::int16_t{4}, 2);
  append_bytes(tiff, std::int16_t{42}, 8, std::int16_t{7});
  for (const auto& [tag, value] :
       {std::pair{256, 8}, {257, 8}, {258, 12}, {262, 1}, {273, 98}, {277, 1}, {279, 96}}) {
    append_bytes(tiff, static_cast<std::int16_t>(tag), std::int16_t{3}, 1, value);
  }
  const std::vector<std::string> files{bmp + pixels,
                                       runs + pixels + std::string("\0\1", 2),
                                       tiff + std::string(4, '\0') + pixels,
                                       "P6 8 8 999 " + pixels,
                                       "P4 8 8 " + pixels,
                                       std::string("P2 2 2 9 1 2 3 4")};
  for (const std::string& whole : files) {
    EXPECT_NO_THROW(read_grey_image(save("whole", whole)));
    int refused = 0;
    for (int trial = 0; trial < 200; ++trial) {
      Random random(trial);
      std::string bytes = whole;
      bytes[random.below(std::min<std::size_t>(bytes.size(), 96))] =
          static_cast<char>(random.below(trial % 2 == 0 ? 64 : 256));
      std::ofstream(folder() / "damaged", std::ios::binary) << bytes;
      try {
        const PhotoInfo info = read_photo_info(folder() / "damaged");
        if (info.width * info.height > 1'000'000) continue;  // Runs can fill any size.
        ASSERT_EQ(read_color_image(folder() / "damaged").pixels.size(),
                  info.width * info.height * 3);
      } catch (const InputError&) {
        ++refused;
      }
    }
    EXPECT_GT(refused, 0);
  }
}

TEST_F(PhotoFile, FocalLengthComesFromTheEquivalent) {
  const PhotoInfo info = info_with([](Exif& exif) {
    exif.add_text(EXIF_TAG_MAKE, "Maker  ");
    exif.add_short(EXIF_TAG_FOCAL_LENGTH_IN_35MM_FILM, 26);
  });
  EXPECT_EQ(info.camera_key, "Maker | as 26 mm");
  EXPECT_THAT(info.focal_pixels, Optional(DoubleNear(26 * 150 / 43.267, 0.01)));
}

TEST_F(PhotoFile, FocalLengthComesFromTheSensorOfAResizedPhoto) {
  const auto focal = [&](int taken_width, int taken_height) {
    const PhotoInfo info = info_with([&](Exif& exif) {
      exif.add_rational(EXIF_TAG_FOCAL_LENGTH, 30, 1);
      exif.add_rational(EXIF_TAG_FOCAL_PLANE_X_RESOLUTION, 5080, 1);  // 200 a millimetre.
      exif.add_short(EXIF_TAG_PIXEL_X_DIMENSION, taken_width);
      exif.add_short(EXIF_TAG_PIXEL_Y_DIMENSION, taken_height);
    });
    return info.focal_pixels;
  };
  EXPECT_THAT(focal(4000, 3000), Optional(DoubleNear(180, 1e-9)));
  EXPECT_THAT(focal(3000, 4000), Optional(DoubleNear(180, 1e-9)));
  EXPECT_EQ(focal(120, 90), std::nullopt);
}

TEST_F(PhotoFile, AbsentAndAbsurdFocalLengthsAreDropped) {
  for (const int mm : {0, 1, 65535}) {
    const auto tag = [mm](Exif& exif) { exif.add_short(EXIF_TAG_FOCAL_LENGTH_IN_35MM_FILM, mm); };
    EXPECT_EQ(info_with(tag).focal_pixels, std::nullopt);
  }
  const PhotoInfo bare = read_photo_info(save("bare.jpg", encode_jpeg(waves(), 90)));
  EXPECT_EQ(bare.camera_key, "");
  EXPECT_EQ(bare.focal_pixels, std::nullopt);
}

TEST_F(PhotoFile, ListingFindsPhotosAndPassesOverTheRest) {
  for (const char* name : {"b.JPG", "A.png", "sub dir/é.jpeg", ".hidden.jpg", ".git/x.jpg", "b.xmp",
                           "out/x.jpg", "@eaDir/x.jpg"}) {
    save(name, "");
  }
  for (const char* name : {"no-extension", "b.THM"}) save(name, "\xff\xd8\xff");
  for (const char* name : {"b.RAF", "b.HEIC", "A.RAF", "lone.RAF"}) save(name, "FUJIFILMCCD-RAW");
  fs::create_directory_symlink(folder(), folder() / "sub dir/loop");
  EXPECT_THAT(list_photos(folder(), folder() / "sub dir/../out/"),
              ElementsAre("A.png", "b.JPG", "lone.RAF", "no-extension", "sub dir/é.jpeg"));
  EXPECT_THAT([&] { list_photos(folder() / "absent"); },
              ThrowsMessage<FileError>(HasSubstr("absent does not exist")));
  EXPECT_THAT([&] { list_photos(folder() / "A.png"); },
              ThrowsMessage<FileError>(HasSubstr("A.png is a file")));
}

TEST(RealPhotos, GiveTheirFocalLengths) {
  const auto folder = test_data("image-formats");
  if (!folder) GTEST_SKIP() << "needs TIEPOINT_DATA";
  const auto focal = [&](const char* name) { return read_photo_info(*folder / name).focal_pixels; };
  // Both were scaled down: 21.3 mm on a sensor 7.11 mm wide, and 112 mm equivalent.
  EXPECT_THAT(focal("Canon_PowerShot_S40.jpg"), Optional(DoubleNear(480 * 21.3 / 7.11, 2)));
  EXPECT_THAT(focal("DSCN0010.jpg"), Optional(DoubleNear(2071, 1)));
  EXPECT_EQ(focal("Canon_40D.jpg"), std::nullopt);
  EXPECT_EQ(read_photo_info(*folder / "Landscape_6.jpg").width, 1200);
}

TEST(RealPhotos, DecodeToTheSizeInTheirHeaders) {
  const auto folder = test_data("image-formats");
  if (!folder) GTEST_SKIP() << "needs TIEPOINT_DATA";
  const std::vector<std::string> names = list_photos(*folder);
  EXPECT_EQ(std::ssize(names), std::distance(fs::directory_iterator(*folder), {}));
  for (const std::string& name : names) {
    const fs::path path = *folder / name;
    const PhotoInfo info = read_photo_info(path);
    EXPECT_EQ(read_grey_image(path).pixels.size(), info.width * info.height) << name;
    EXPECT_EQ(read_color_image(path).pixels.size(), info.width * info.height * 3) << name;
  }
}

}  // namespace
}  // namespace tiepoint
