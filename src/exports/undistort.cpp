#include "tiepoint/undistort.h"

#include <set>

#include "core/fail.h"
#include "exports/image_set.h"
#include "io/mirror.h"
#include "io/model_files.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint {
namespace fs = std::filesystem;
namespace {

/// `plain` is `model` without mirrors. An image of `pinhole` whose format changes is renamed.
std::vector<ImageJob> list_jobs(const Model& model, const Model& plain, Model& pinhole,
                                const fs::path& photos, const std::vector<std::string>& names) {
  const std::set<std::string> wanted(names.begin(), names.end());
  std::set<std::string> taken;
  for (const PosedImage& image : model.images) taken.insert(image.name);
  std::vector<PosedImage*> chosen;
  for (PosedImage& image : pinhole.images) {
    if (names.empty() || wanted.contains(image.name)) chosen.push_back(&image);
  }
  std::vector<std::string_view> endings(chosen.size());
  parallel_for(chosen.size(),
               [&](std::size_t i) { endings[i] = added_extension(photos / chosen[i]->name); });
  std::vector<ImageJob> jobs;
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    PosedImage& image = *chosen[i];
    const std::string source = image.name;
    while (!endings[i].empty() && !taken.insert(image.name).second) image.name += endings[i];
    jobs.push_back({source,
                    image.name,
                    plain.cameras[image.camera],
                    pinhole.cameras[image.camera],
                    {},
                    is_mirrored(model.cameras[image.camera])});
  }
  // A list may well name photos that were never placed.
  if (jobs.empty() && !names.empty()) {
    fail("the model has none of the listed images, such as '{}'", names.front());
  }
  return jobs;
}

/// What COLMAP's dense reconstruction expects to find.
void add_stereo(FileBatch& batch, std::span<const ImageJob> jobs, const fs::path& folder,
                int sources) {
  std::string patch_match, fusion;
  std::set<fs::path> subfolders{""};
  for (const ImageJob& job : jobs) {
    if (job.target.find_first_of("\r\n") != std::string::npos) {  // It would read as two names.
      fail("the image name '{}' holds a line break; rename the image", job.source);
    }
    patch_match += fmt::format("{}\n__auto__, {}\n", job.target, sources);
    fusion += job.target + '\n';
    subfolders.insert(fs::path(job.target).parent_path());
  }
  batch.add(folder / "patch-match.cfg", patch_match);
  batch.add(folder / "fusion.cfg", fusion);
  for (const char* kind : {"depth_maps", "normal_maps", "consistency_graphs"}) {
    for (const fs::path& subfolder : subfolders) batch.add_folder(folder / kind / subfolder);
  }
}

}  // namespace

Model undistort(const Model& model, const fs::path& photos, const fs::path& out,
                const UndistortOptions& options) {
  if (options.patch_match_sources < 1) {
    fail("patch_match_sources is {}: expected 1 or more", options.patch_match_sources);
  }
  check_image_names(model);
  refuse_to_replace_calibration(out / "sparse", model);
  Model pinhole;
  std::vector<ImageJob> jobs;
  with_threads(options.threads, [&] {
    const std::optional<Model> flipped = without_mirrors(model);
    const Model& plain = flipped ? *flipped : model;
    pinhole = undistort_model(plain, options.framing);
    jobs = list_jobs(model, plain, pinhole, photos, options.image_names);
  });
  FileBatch batch(out);
  add_images(batch, jobs, photos, out, 0, options);
  with_threads(options.threads, [&] { add_model(batch, pinhole, out / "sparse"); });
  add_stereo(batch, jobs, out / "stereo", options.patch_match_sources);
  batch.commit();
  return pinhole;
}

}  // namespace tiepoint
