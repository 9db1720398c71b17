#include "exports/image_set.h"

#include <algorithm>
#include <atomic>
#include <set>
#include <thread>

#include "core/fail.h"
#include "exports/warp.h"
#include "io/exif.h"
#include "io/jpeg_codec.h"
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

/// The entry that a file of this path replaces, be that a link.
fs::path entry_of(const fs::path& path) { return resolved(path.parent_path()) / path.filename(); }

void check_targets(std::span<const ImageJob> jobs, const fs::path& photos, const fs::path& folder) {
  std::set<fs::path> sources;
  for (const ImageJob& job : jobs) {
    sources.insert({resolved(photos / job.source), entry_of(photos / job.source)});
  }
  const fs::path root = resolved(folder);
  for (const ImageJob& job : jobs) {
    const fs::path target = entry_of(folder / job.target);
    if (root == resolved(photos) || sources.contains(target)) {
      fail<FileError>("{} holds the photos, which would be lost: write to another folder",
                      folder.string());
    }
    if (std::ranges::mismatch(root, target).in1 != root.end()) {
      fail<FileError>("cannot write {}: a link leads out of {}; remove it",
                      (folder / job.target).string(), folder.string());
    }
  }
}

int orientation_in(const PhotoHeader& header) {
  const double tag = Exif(header.exif).positive(EXIF_TAG_ORIENTATION).value_or(1);
  return tag <= 8 ? static_cast<int>(tag) : 1;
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
  Photo photo = read_color_image(photos / job.source);
  const bool is_copy = changes_no_pixel(job) && orientation_in(header) == 1;
  if (!is_copy) photo = warp_photo(photo, job.from, job.to, job.to_from_from);
  for (int level = 0; level <= halvings; ++level) {
    if (level > 0) photo = shrink_photo(photo, 2);
    batch.add(folder_of_level(out, level) / job.target,
              level == 0 && is_copy         ? file.head(file.size())
              : codec.decode == decode_jpeg ? encode_jpeg(photo, quality, {}, true)
                                            : encode_png(photo));
  }
}

}  // namespace

void check_image_names(const Model& model) {
  std::set<fs::path> names;
  for (const PosedImage& image : model.images) {
    const fs::path name(image.name);
    if (name.has_root_path() || std::ranges::count(name, fs::path("..")) > 0 ||
        !name.lexically_normal().has_filename() || name.filename() == ".") {
      fail("the image name '{}' is not that of a file below the photos' folder; rename the image",
           image.name);
    }
    if (!names.insert(name.lexically_normal()).second) {
      fail("two images have the name '{}'; rename one", image.name);
    }
  }
}

int read_orientation(const fs::path& photo) {
  InputFile file(photo);
  return orientation_in(codec_for(file).read_header(file));
}

void add_images(FileBatch& batch, std::span<const ImageJob> jobs, const fs::path& photos,
                const fs::path& out, int halvings, const UndistortOptions& options) {
  if (options.jpeg_quality < 1 || options.jpeg_quality > 100) {
    fail("jpeg_quality is {}: expected 1 to 100", options.jpeg_quality);
  }
  if (out.empty()) fail<FileError>("the name of the output folder is empty");
  for (int level = 0; level <= halvings; ++level) {
    check_targets(jobs, photos, folder_of_level(out, level));
  }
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

void refuse_to_replace_calibration(const fs::path& folder) {
  std::error_code ignored;
  if (!fs::exists(model_file(folder, "cameras", ModelFormat::kBinary), ignored)) return;
  for (const Camera& camera : read_cameras(folder, ModelFormat::kBinary)) {
    if (camera.model > CameraModel::kPinhole) {
      fail<FileError>(
          "{} holds a model of {} cameras, which would be lost: write to another folder",
          folder.string(), name_of(camera.model));
    }
  }
}

}  // namespace tiepoint
