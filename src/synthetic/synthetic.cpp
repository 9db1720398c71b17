#include "tiepoint/synthetic.h"

#include <cmath>

#include "core/fail.h"
#include "io/exif.h"
#include "io/jpeg_codec.h"
#include "io/photo_info.h"
#include "synthetic/courtyard.h"
#include "tiepoint/detail/threads.h"
#include "tiepoint/lens.h"

namespace tiepoint {
namespace fs = std::filesystem;
namespace {

constexpr const char* kSoftware = "Tiepoint renderer";
constexpr double kEquivalentFocal = 30.4;  // Millimetres.

void check_options(const RenderOptions& options) {
  if (options.images < 1 || options.images > 10'000) {
    fail("images must be from 1 to 10000, not {}", options.images);
  }
  if (min(options.width, options.height) < 16 || max(options.width, options.height) > 8192) {
    fail("width and height must be from 16 to 8192, not {} x {}", options.width, options.height);
  }
}

void check_may_replace(const fs::path& path) {
  std::error_code ignored;
  if (!fs::exists(path, ignored)) return;
  InputFile file(path);
  const Codec* codec = recognize_codec(file);
  if (codec == nullptr || codec->read_header == nullptr ||
      Exif(codec->read_header(file).exif).text(EXIF_TAG_SOFTWARE) != kSoftware) {
    fail<FileError>("{} is not a rendered photo, so it will not be replaced; choose another folder",
                    path.string());
  }
}

RayGrid make_rays(const Camera& camera) {
  const auto width = static_cast<std::size_t>(camera.width);
  RayGrid grid{camera.width, camera.height, std::vector<Vec3f>(width * camera.height)};
  parallel_for(camera.height, [&](std::size_t y) {
    for (std::size_t x = 0; x < width; ++x) {
      grid.rays[y * width + x] = bearing(camera, {x + 0.5, y + 0.5}).cast<float>();
    }
  });
  return grid;
}

std::string make_exif(const RenderOptions& options) {
  Exif exif;
  exif.add_text(EXIF_TAG_SOFTWARE, kSoftware);
  if (options.exif) {
    exif.add_short(EXIF_TAG_FOCAL_LENGTH_IN_35MM_FILM, std::lround(kEquivalentFocal));
  }
  return exif.bytes();
}

}  // namespace

Model render_scene(const fs::path& folder, const RenderOptions& options) {
  check_options(options);
  const double focal = focal_pixels_of_equivalent(kEquivalentFocal, options.width, options.height);
  Model truth;
  truth.cameras.push_back({CameraModel::kSimpleRadial,
                           options.width,
                           options.height,
                           {focal, options.width / 2.0, options.height / 2.0, -0.06}});
  for (int i = 0; i < options.images; ++i) {
    truth.images.push_back(
        {fmt::format("{:04}.jpg", i), 0, viewpoint(options.seed, i, options.images), {}});
    check_may_replace(folder / truth.images.back().name);
  }

  const Stage stage = build_courtyard(options.seed);
  const RayGrid lens = make_rays(truth.cameras[0]);
  const std::string exif = make_exif(options);
  parallel_for(truth.images.size(), [&](std::size_t i) {
    const PosedImage& image = truth.images[i];
    write_file(folder / image.name,
               encode_jpeg(trace_photo(stage, lens, image.cam_from_world), 94, exif));
  });
  return truth;
}

}  // namespace tiepoint
