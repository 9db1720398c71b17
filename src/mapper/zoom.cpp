#include "mapper/zoom.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "compute/collect.h"
#include "mapper/candidate.h"
#include "mapper/misfit.h"

namespace tiepoint {
namespace {

constexpr double kAlike = 1.03;  // The longest focal length of a group, over its shortest.

std::uint32_t add_camera(Capture& capture, CaptureCamera camera) {
  camera.may_zoom = false;
  camera.turned.reset();
  capture.cameras.push_back(camera);
  return static_cast<std::uint32_t>(capture.cameras.size() - 1);
}

/// The longest run of images, sorted by focal length, that are alike.
std::span<std::uint32_t> largest_group(std::span<std::uint32_t> images,
                                       std::span<const double> focals) {
  std::span<std::uint32_t> largest;
  std::size_t first = 0;
  for (std::size_t last = 0; last < images.size(); ++last) {
    while (focals[images[last]] > kAlike * focals[images[first]]) ++first;
    if (last + 1 - first > largest.size()) largest = images.subspan(first, last + 1 - first);
  }
  return largest;
}

}  // namespace

bool shows_zoom(const PartialModel& model, const Stream& stream) {
  constexpr double kMostMeanMisfit = 0.004;
  constexpr double kMostMisfit = 0.1;
  constexpr std::uint32_t kEnoughPoints = 50;
  constexpr std::size_t kMostTried = 8;
  const Capture& capture = model.capture();
  std::vector<double> misfits(capture.images.size());
  auto left_out = parallel_collect<Candidate>(misfits.size(), [&](std::size_t i, auto& found) {
    const auto image = static_cast<std::uint32_t>(i);
    if (!capture.camera_of(image).may_zoom) return;
    if (model.is_placed(image)) {
      misfits[i] = zoom_misfit(model, image);
      return;
    }
    Candidate candidate = candidate_for(model, image);
    candidate.tries_zooms = true;
    if (candidate.seeing_keypoints >= kEnoughPoints) found.push_back(std::move(candidate));
  });
  const double mean =
      std::accumulate(misfits.begin(), misfits.end(), 0.0) / std::ssize(model.placed());
  if (mean > kMostMeanMisfit || std::ranges::max(misfits) > kMostMisfit) return true;
  if (left_out.empty()) return false;

  std::ranges::stable_sort(left_out, std::greater(), &Candidate::seeing_keypoints);
  left_out.resize(min(left_out.size(), kMostTried));
  find_placements(model, left_out, stream);
  return std::ranges::any_of(left_out, [](const Candidate& candidate) {
    return 2 * candidate.placement.inliers.size() > candidate.seeing_keypoints;
  });
}

void separate_zooms(Capture& capture) {
  for (CaptureImage& image : capture.images) {
    if (!capture.cameras[image.camera].may_zoom) continue;
    image.camera = add_camera(capture, capture.cameras[image.camera]);
  }
}

double group_zooms(Capture& capture, std::span<const double> focals) {
  std::vector<std::vector<std::uint32_t>> images_of(capture.cameras.size());
  for (std::uint32_t image = 0; image < focals.size(); ++image) {
    if (focals[image] == 0 || !capture.camera_of(image).may_zoom) continue;
    images_of[capture.images[image].camera].push_back(image);
  }
  std::size_t strays = 0;
  for (std::size_t id = 0; id < images_of.size(); ++id) {
    std::vector<std::uint32_t>& images = images_of[id];
    std::ranges::stable_sort(images, {}, [&](std::uint32_t image) { return focals[image]; });
    strays += images.size() - largest_group(images, focals).size();
    while (!images.empty()) {
      const std::span group = largest_group(images, focals);
      CaptureCamera camera = capture.cameras[id];
      camera.guess =
          zoomed(camera.guess, focals[group[group.size() / 2]] / camera.guess.focal_length());
      camera.focal_is_known = true;
      const std::uint32_t added = add_camera(capture, camera);
      for (const std::uint32_t image : group) capture.images[image].camera = added;
      std::erase_if(images,
                    [&](std::uint32_t image) { return capture.images[image].camera == added; });
    }
  }
  return static_cast<double>(strays) / static_cast<double>(focals.size());
}

}  // namespace tiepoint
