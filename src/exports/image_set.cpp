#include "exports/image_set.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <set>
#include <thread>
#include <unordered_set>

#include "core/fail.h"
#include "exports/warp.h"
#include "io/heif_codec.h"
#include "io/jpeg_codec.h"
#include "io/mirror.h"
#include "io/model_files.h"
#include "io/png_codec.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint {
namespace fs = std::filesystem;
namespace {

fs::path folder_of_level(const fs::path& out, int level) {
  return out / (level == 0 ? "images" : fmt::format("images_{}", 1 << level));
}

fs::path resolved(const fs::path& path) {
  std::error_code error;
  fs::path result = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) fail<FileError>("cannot follow {}: {}", path.string(), error.message());
  return result;
}

/// The entries that files of given paths replace, be those links. Each folder is followed once.
class Entries {
 public:
  fs::path operator()(const fs::path& path) {
    const auto [folder, is_new] = folders_.try_emplace(path.parent_path());
    if (is_new) folder->second = resolved(folder->first);
    return folder->second / path.filename();
  }

 private:
  std::map<fs::path, fs::path> folders_;
};

void check_targets(std::span<const ImageJob> jobs, const fs::path& photos, const fs::path& out,
                   int halvings) {
  Entries entry_of;
  std::unordered_set<std::string> sources;
  for (const ImageJob& job : jobs) {
    const fs::path source = entry_of(photos / job.source);
    sources.insert(source.string());
    if (std::error_code absent; fs::is_symlink(source, absent)) {
      sources.insert(resolved(source).string());
    }
  }
  for (int level = 0; level <= halvings; ++level) {
    const fs::path folder = folder_of_level(out, level);
    const fs::path root = resolved(folder);
    const bool is_of_photos = root == resolved(photos);
    for (const ImageJob& job : jobs) {
      const fs::path target = entry_of(folder / job.target);
      if (is_of_photos || sources.contains(target.string())) {
        fail<FileError>("{} holds the photos, which would be lost: write to another folder",
                        folder.string());
      }
    }
  }
}

bool keeps_format(const Codec& codec) {
  return codec.decode == decode_jpeg || codec.decode == decode_png;
}

/// What has lost detail already would be needlessly large as a PNG.
bool becomes_jpeg(const Codec& codec) {
  return codec.decode == decode_jpeg || codec.decode == decode_heif;
}

/// Each in three channels, as warp.h takes them. `alpha` may have no pixels.
struct Layers {
  Photo color;
  Photo alpha;

  template <class Change>
  void change(const Change& changed) {
    color = changed(std::move(color));
    if (!alpha.pixels.empty()) alpha = changed(std::move(alpha));
  }

  [[nodiscard]] std::string as_png() const {
    if (alpha.pixels.empty()) return encode_png(color);
    Photo both{color.width, color.height, 4,
               std::vector<std::uint8_t>(color.pixels.size() / 3 * 4)};
    for (std::size_t i = 0; i < color.pixels.size() / 3; ++i) {
      std::copy_n(&color.pixels[3 * i], 3, &both.pixels[4 * i]);
      both.pixels[4 * i + 3] = alpha.pixels[3 * i];
    }
    return encode_png(both);
  }
};

Layers read_layers(const fs::path& path) {
  PhotoAndAlpha decoded = decode_photo(path, 3);
  return {std::move(decoded.photo), in_three_channels(decoded.alpha)};
}

bool changes_no_pixel(const ImageJob& job) {
  const Camera& from = job.from;
  const int focals = focal_count(from.model);
  std::array<double, kMaxCameraParameters> as_pinhole{from.parameters[0]};
  std::copy_n(&from.parameters[focals - 1], parameter_count(from.model) - focals + 1,
              &as_pinhole[1]);
  return !is_fisheye(from.model) && job.to_from_from.w == 1 && as_pinhole == job.to.parameters &&
         from.width == job.to.width && from.height == job.to.height;
}

void add_image(FileBatch& batch, const ImageJob& job, const fs::path& photos, const fs::path& out,
               int halvings, int quality) {
  InputFile file(photos / job.source);
  const Codec& codec = codec_for(file);
  const PhotoHeader header = codec.read_header(file);
  if (header.width != job.from.width || header.height != job.from.height) {
    fail("{} has {} x {} pixels, but its camera {} x {}; give the photos that the model is of",
         file.name(), header.width, header.height, job.from.width, job.from.height);
  }
  Layers layers = read_layers(photos / job.source);
  const bool is_unchanged = changes_no_pixel(job) && !job.is_mirrored;
  const bool is_copy = is_unchanged && keeps_format(codec) && header.orientation() == 1;
  if (!is_unchanged) {
    layers.change([&](Photo photo) {
      if (job.is_mirrored) flip(photo);
      return warp_photo(photo, job.from, job.to, job.to_from_from);
    });
  }
  for (int level = 0; level <= halvings; ++level) {
    if (level > 0) layers.change([](const Photo& photo) { return shrink_photo(photo, 2); });
    batch.add(folder_of_level(out, level) / job.target,
              level == 0 && is_copy ? file.head(file.size())
              : becomes_jpeg(codec) ? encode_jpeg(layers.color, quality, {}, true)
                                    : layers.as_png());
  }
}

}  // namespace

void check_image_names(const Model& model) {
  std::set<fs::path> names;
  for (const PosedImage& image : model.images) {
    const fs::path name(image.name);
    if (name.has_root_path() || std::ranges::contains(name, fs::path("..")) ||
        !name.lexically_normal().has_filename() || name.filename() == ".") {
      fail("the image name '{}' is not that of a file below the photos' folder; rename the image",
           image.name);
    }
    if (!names.insert(name.lexically_normal()).second) {
      fail("two images have the name '{}'; rename one", image.name);
    }
  }
}

std::optional<Model> without_mirrors(const Model& model) {
  if (std::ranges::none_of(model.cameras, is_mirrored)) return std::nullopt;
  std::vector<bool> is_chosen(model.cameras.size());
  for (std::size_t i = 0; i < is_chosen.size(); ++i) is_chosen[i] = is_mirrored(model.cameras[i]);
  Model plain = model;
  flip_cameras(plain, is_chosen);
  return plain;
}

std::string_view added_extension(const fs::path& photo) {
  InputFile file(photo);
  const Codec& codec = codec_for(file);
  return keeps_format(codec) ? "" : becomes_jpeg(codec) ? ".jpg" : ".png";
}

void add_images(FileBatch& batch, std::span<const ImageJob> jobs, const fs::path& photos,
                const fs::path& out, int halvings, const UndistortOptions& options) {
  if (options.jpeg_quality < 1 || options.jpeg_quality > 100) {
    fail("jpeg_quality is {}: expected 1 to 100", options.jpeg_quality);
  }
  if (out.empty()) fail<FileError>("the name of the output folder is empty");
  check_targets(jobs, photos, out, halvings);
  const std::thread::id caller = std::this_thread::get_id();
  std::atomic<std::size_t> done = 0;
  const auto report = [&] {
    if (options.on_progress && std::this_thread::get_id() == caller) {
      options.on_progress(done, jobs.size());
    }
  };
  with_threads(options.threads, [&] {
    parallel_for(jobs.size(), [&](std::size_t i) {
      report();
      add_image(batch, jobs[i], photos, out, halvings, options.jpeg_quality);
      ++done;
    });
  });
  report();
}

void refuse_to_replace_calibration(const fs::path& folder, const Model& source) {
  std::error_code ignored;
  if (!fs::exists(model_file(folder, "cameras", ModelFormat::kBinary), ignored)) return;
  std::set<std::array<double, kMaxCameraParameters>> given;
  for (const Camera& camera : source.cameras) given.insert(camera.parameters);
  for (const Camera& camera : read_cameras(folder, ModelFormat::kBinary)) {
    const double* centre = &camera.parameters[focal_count(camera.model)];
    const bool is_central = 2 * centre[0] == camera.width && 2 * centre[1] == camera.height;
    if (camera.model > CameraModel::kPinhole ||
        (!is_central && given.contains(camera.parameters))) {
      fail<FileError>(
          "{} holds a model of {} cameras, which would be lost: write to another folder",
          folder.string(), name_of(camera.model));
    }
  }
}

}  // namespace tiepoint
