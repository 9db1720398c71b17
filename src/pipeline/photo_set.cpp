#include "pipeline/photo_set.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include <utility>

#include "core/fail.h"
#include "io/model_check.h"
#include "io/photo_folder.h"
#include "io/photo_info.h"
#include "io/text_reader.h"
#include "tiepoint/detail/threads.h"
#include "tiepoint/lens.h"

namespace tiepoint {
namespace {

/// Radians from a fisheye's axis to a corner: midway between an action camera's and a circular
/// one's.
constexpr double kUsualFisheyeCorner = 1.4;

CaptureCamera guess_camera(const PhotoInfo& info, const CameraOptions& options) {
  double focal = options.focal_ratio.value_or(kUsualFocal) * max(info.width, info.height);
  if (!options.focal_ratio && is_equidistant(options.model)) {
    focal = std::hypot(info.width, info.height) / 2 / kUsualFisheyeCorner;
  }
  Camera camera =
      centred_camera(options.model, info.width, info.height, info.focal_pixels.value_or(focal));
  std::ranges::copy(options.parameters, camera.parameters.begin());
  return {camera, info.focal_pixels || !options.parameters.empty()};
}

void check(const CameraOptions& options) {
  const std::size_t given = options.parameters.size();
  if (given != 0 && given != static_cast<std::size_t>(parameter_count(options.model))) {
    fail("{} has {} parameters, but {} are given", name_of(options.model),
         parameter_count(options.model), given);
  }
  const Camera camera = guess_camera({1, 1, {}, {}}, options).guess;
  check_camera(camera, "the given camera");
  if (camera.focal_length() <= 0) fail("the given focal length must be above 0");
}

/// Photos of one key share a camera.
std::string sharing_key(const std::string& name, const PhotoInfo& info,
                        CameraOptions::Sharing sharing) {
  switch (sharing) {
    case CameraOptions::Sharing::kSingle:
      return {};
    case CameraOptions::Sharing::kPerFolder:
      return name.substr(0, name.rfind('/') + 1);
    case CameraOptions::Sharing::kPerImage:
      return name;
    case CameraOptions::Sharing::kByExif:
      break;
  }
  return fmt::format("{} {} {} {}", info.width, info.height, info.focal_pixels.value_or(0),
                     info.camera_key);
}

/// Towards the top of a photo of an EXIF orientation, in its stored pixels.
Vec2f top_of(int orientation) {
  constexpr std::array<Vec2f, 4> kTops{{{0, -1}, {0, 1}, {-1, 0}, {1, 0}}};
  return kTops.at((orientation - 1) / 2);
}

/// Finds the cameras that differ only in how their pixels are stored. `keys` are those of EXIF.
void link_turned_cameras(std::span<CaptureCamera> cameras, std::span<const std::string> keys) {
  std::map<std::tuple<std::string_view, int, int>, std::uint32_t> ids;
  for (std::uint32_t id = 0; id < cameras.size(); ++id) {
    const Camera& camera = cameras[id].guess;
    const auto twin = ids.find({keys[id], camera.height, camera.width});
    if (twin != ids.end() && camera.width != camera.height) {
      cameras[id].turned = twin->second;
      cameras[twin->second].turned = id;
    }
    ids[{keys[id], camera.width, camera.height}] = id;
  }
}

bool lies_inside(const std::filesystem::path& inner, const std::filesystem::path& outer) {
  const std::filesystem::path way = relative(inner, outer);
  return !way.empty() && way != "." && *way.begin() != "..";
}

}  // namespace

std::optional<CameraOptions> parse_camera(std::string_view text) {
  text = trimmed(text);
  if (text == "auto") return std::nullopt;
  const std::string_view name = text.substr(0, text.find(':'));
  CameraOptions options;
  options.model = name == "fisheye" ? CameraModel::kOpenCvFisheye : parse_camera_model(name);
  for (std::string_view rest = text.substr(name.size()); !rest.empty();) {
    const std::string_view word = rest.substr(1, rest.find(',', 1) - 1);
    const auto number = parse_number<double>(trimmed(word));
    if (!number) {
      fail("camera is '{}', where '{}' is no number: write it as PINHOLE:800,800,320,240", text,
           word);
    }
    options.parameters.push_back(*number);
    rest.remove_prefix(1 + word.size());
  }
  // Parameters are in pixels, so they are true of one size alone.
  if (!options.parameters.empty()) options.sharing = CameraOptions::Sharing::kSingle;
  check(options);
  return options;
}

void PhotoSet::skip(std::size_t image, std::string fault, Monitor& monitor) {
  const std::string frame = path(image).string();
  if (const std::size_t at = fault.find(frame); !video.empty() && at != std::string::npos) {
    fault.replace(at, frame.size(),
                  fmt::format("frame {} of {}", capture.images[image].name, video.string()));
  }
  monitor.say("skipped: " + fault);
  faults[image] = std::move(fault);
}

void PhotoSet::require_size(std::size_t image, const std::array<int, 2>& size, const Camera& camera,
                            Monitor& monitor) {
  if (size[0] == camera.width && size[1] == camera.height) return;
  skip(image,
       fmt::format("{} is {} x {}, but the camera that it is to have is {} x {}",
                   path(image).string(), size[0], size[1], camera.width, camera.height),
       monitor);
}

void PhotoSet::require_two_photos() const {
  if (faults.empty())
    fail("there are no photos in '{}': expected {} files; for a video, name its file",
         folder.string(), kPhotoFormats);
  const auto readable = std::ranges::count(faults, "");
  if (readable >= 2) return;
  if (!video.empty()) {
    const auto fault = std::ranges::find_if_not(faults, &std::string::empty);
    fail("fewer than two frames of {} can be used: {}", video.string(), *fault);
  }
  fail("'{}' has {} photo that can be read: a model needs two or more, taken from different places",
       folder.string(), readable == 0 ? "no" : "only one");
}

PhotoSet survey_photos(const std::filesystem::path& folder, std::vector<std::string> names,
                       const CameraOptions& cameras, Monitor& monitor) {
  check(cameras);
  PhotoSet set{folder, {}, std::vector<std::string>(names.size())};
  auto& images = set.capture.images;
  for (std::string& name : names) images.emplace_back().name = std::move(name);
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

  for (const PhotoInfo& info : infos) set.orientations.push_back(info.orientation);

  std::map<std::string, std::uint32_t> camera_by_key;
  std::vector<std::string> exif_keys;
  for (std::size_t image = 0; image < images.size(); ++image) {
    if (!set.faults[image].empty()) continue;
    const PhotoInfo& info = infos[image];
    const auto [entry, is_new] = camera_by_key.try_emplace(
        sharing_key(images[image].name, info, cameras.sharing), camera_by_key.size());
    if (is_new) {
      set.capture.cameras.push_back(guess_camera(info, cameras));
      exif_keys.push_back(info.camera_key);
    }
    images[image].camera = entry->second;
    set.require_size(image, {info.width, info.height}, set.capture.cameras[entry->second].guess,
                     monitor);
    images[image].up = top_of(info.orientation);
    if (const auto& gps = info.gps_position) {
      images[image].location = {{(*gps)[0], (*gps)[1], (*gps)[2]},
                                true,
                                info.has_gps_altitude,
                                info.gps_accuracy.value_or(0)};
    }
  }
  link_turned_cameras(set.capture.cameras, exif_keys);
  return set;
}

PhotoSet survey_photos(const std::filesystem::path& folder, const std::filesystem::path& out,
                       const Masks& masks, const std::optional<CameraOptions>& asked,
                       Monitor& monitor) {
  std::vector<std::string> twins;
  std::vector<std::string> names = list_photos(folder, out, &twins);
  if (!twins.empty()) {
    monitor.say(fmt::format("passed over: {} with a JPEG of the same name, such as {}",
                            twins.size() == 1 ? "1 file" : fmt::format("{} files", twins.size()),
                            twins[0]));
  }
  masks.remove_from(names, folder);
  PhotoSet set = survey_photos(folder, std::move(names), asked.value_or(CameraOptions()), monitor);
  for (CaptureCamera& each : set.capture.cameras) {
    each.model_is_open = !asked;
    each.may_zoom = !each.focal_is_known && !is_fisheye(each.guess.model);
  }
  if (!out.empty() && lies_inside(out, folder) && !list_photos(out).empty()) {
    monitor.say(
        fmt::format("passed over: the photos in {}, which is the output folder", out.string()));
  }
  set.require_two_photos();
  set.keypoint_colors.resize(set.capture.images.size());
  return set;
}

}  // namespace tiepoint
