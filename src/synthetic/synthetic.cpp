#include "tiepoint/synthetic.h"

#include <tbb/enumerable_thread_specific.h>

#include <cmath>
#include <functional>

#include "core/fail.h"
#include "io/exif.h"
#include "io/jpeg_codec.h"
#include "io/photo_info.h"
#include "synthetic/courtyard.h"
#include "synthetic/flights.h"
#include "synthetic/land.h"
#include "tiepoint/detail/threads.h"
#include "tiepoint/lens.h"

namespace tiepoint {
namespace fs = std::filesystem;
namespace {

constexpr const char* kSoftware = "Tiepoint renderer";
constexpr double kEquivalentFocal = 30.4;  // Millimetres.

void check_options(const RenderOptions& options) {
  if (options.images < 1 || options.images > 1'000'000) {
    fail("images must be from 1 to 1000000, not {}", options.images);
  }
  if (min(options.width, options.height) < 16 || max(options.width, options.height) > 8192) {
    fail("width and height must be from 16 to 8192, not {} x {}", options.width, options.height);
  }
  if (options.capture != "courtyard" && options.capture != "grid" && options.capture != "loop") {
    fail("capture must be courtyard, grid or loop, not '{}'", options.capture);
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

Pose pose_of(const RenderOptions& options, const Camera& camera, int index) {
  if (options.capture == "grid") return grid_viewpoint(options.seed, camera, index, options.images);
  if (options.capture == "loop") return loop_viewpoint(options.seed, camera, index, options.images);
  return viewpoint(options.seed, index, options.images);
}

using SavePhoto = std::function<void(std::size_t image, const Photo& photo)>;

void render_courtyard(std::uint64_t seed, const Model& truth, const SavePhoto& save) {
  const Stage stage = build_courtyard(seed);
  const RayGrid lens = make_rays(truth.cameras[0]);
  parallel_for(truth.images.size(), [&](std::size_t i) {
    save(i, trace_photo(stage, lens, truth.images[i].cam_from_world));
  });
}

void render_land(const RenderOptions& options, const Model& truth, const SavePhoto& save) {
  // At two megapixels, these leave about 40% of the features matchable.
  const float wind = options.capture == "grid" ? 1.05F : 0.65F;
  const Device device = choose_device(options.device).device;
  struct Darkroom {
    Stream stream;
    Photo photo;
  };
  tbb::enumerable_thread_specific<Darkroom> rooms([&] { return Darkroom{Stream(device), {}}; });
  parallel_for(truth.images.size(), [&](std::size_t i) {
    auto& [stream, photo] = rooms.local();
    photograph_land(options.seed, {i, wind}, truth.cameras[0], truth.images[i].cam_from_world,
                    stream, photo);
    save(i, photo);
  });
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
  const auto digits = max<std::size_t>(4, std::to_string(options.images - 1).size());
  for (int i = 0; i < options.images; ++i) {
    truth.images.push_back(
        {fmt::format("{:0{}}.jpg", i, digits), 0, pose_of(options, truth.cameras[0], i), {}});
    check_may_replace(folder / truth.images.back().name);
  }

  const std::string exif = make_exif(options);
  const auto save = [&](std::size_t image, const Photo& photo) {
    write_file(folder / truth.images[image].name, encode_jpeg(photo, 94, exif));
  };
  if (options.capture == "courtyard") {
    render_courtyard(options.seed, truth, save);
  } else {
    render_land(options, truth, save);
  }
  return truth;
}

}  // namespace tiepoint
