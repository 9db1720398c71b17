#include "pipeline/photo_set.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "core/fail.h"
#include "io/photo_folder.h"
#include "io/photo_info.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint {
namespace {

/// Over the longer side: a 43 mm lens on film, midway between a wide and a portrait lens.
constexpr double kUsualFocal = 1.2;

CaptureCamera guess_camera(const PhotoInfo& info) {
  const double focal = info.focal_pixels.value_or(kUsualFocal * max(info.width, info.height));
  return {{CameraModel::kSimpleRadial,
           info.width,
           info.height,
           {focal, info.width / 2.0, info.height / 2.0}},
          info.focal_pixels.has_value()};
}

bool lies_inside(const std::filesystem::path& inner, const std::filesystem::path& outer) {
  const std::filesystem::path way = relative(inner, outer);
  return !way.empty() && way != "." && *way.begin() != "..";
}

}  // namespace

void PhotoSet::skip(std::size_t image, std::string fault, Monitor& monitor) {
  monitor.say("skipped: " + fault);
  faults[image] = std::move(fault);
}

void PhotoSet::require_two_photos() const {
  if (faults.empty())
    fail("there are no photos in '{}': expected JPEG or PNG files", folder.string());
  const auto readable = std::ranges::count(faults, "");
  if (readable >= 2) return;
  fail("'{}' has {} photo that can be read: a model needs two or more, taken from different places",
       folder.string(), readable == 0 ? "no" : "only one");
}

PhotoSet survey_photos(const std::filesystem::path& folder, const std::filesystem::path& out,
                       Monitor& monitor) {
  PhotoSet set{folder, {}, {}};
  auto& images = set.capture.images;
  for (std::string& name : list_photos(folder, out)) images.emplace_back().name = std::move(name);
  set.faults.resize(images.size());
  if (lies_inside(out, folder) && !list_photos(out).empty()) {
    monitor.say(
        fmt::format("passed over: the photos in {}, which is the output folder", out.string()));
  }

  std::vector<PhotoInfo> infos(images.size());
  parallel_for(images.size(), [&](std::size_t image) {
    monitor.throw_if_cancelled();
    try {
      std::error_code unknown;
      if (is_directory(set.path(image), unknown)) {
        fail("cannot read the folder {}: check its permissions", set.path(image).string());
      }
      infos[image] = read_photo_info(set.path(image));
    } catch (const Error& error) {
      set.skip(image, error.what(), monitor);
    }
  });
  set.require_two_photos();

  std::map<std::tuple<std::string, int, int, std::optional<double>>, std::uint32_t> camera_ids;
  for (std::size_t image = 0; image < images.size(); ++image) {
    if (!set.faults[image].empty()) continue;
    const PhotoInfo& info = infos[image];
    const auto [entry, is_new] = camera_ids.try_emplace(
        {info.camera_key, info.width, info.height, info.focal_pixels}, camera_ids.size());
    if (is_new) set.capture.cameras.push_back(guess_camera(info));
    images[image].camera = entry->second;
  }
  return set;
}

}  // namespace tiepoint
