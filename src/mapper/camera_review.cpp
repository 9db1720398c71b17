#include "mapper/camera_review.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "mapper/focal_lengths.h"
#include "mapper/lens_choice.h"
#include "mapper/median.h"

namespace tiepoint {
namespace {

/// What a camera's pairs show.
struct Evidence {
  std::size_t pairs = 0;
  std::vector<double> distortions;      ///< Of those that needed one.
  std::vector<const ImagePair*> posed;  ///< Those with depth, and two stated focal lengths.
  std::size_t misposed = 0;             ///< Of those, the ones that no pose explains.
};

std::vector<Evidence> evidence_by_camera(const Capture& capture) {
  constexpr std::uint32_t kLeastInliers = 100;
  std::vector<Evidence> all(capture.cameras.size());
  for (const ImagePair& pair : capture.pairs) {
    const TwoViewGeometry& geometry = pair.geometry;
    if (geometry.inlier_count < kLeastInliers) continue;
    const bool is_posed = !pair.is_planar() && capture.camera_of(pair.images[0]).focal_is_known &&
                          capture.camera_of(pair.images[1]).focal_is_known;
    for (const int side : {0, 1}) {
      Evidence& evidence = all[capture.images[pair.images[side]].camera];
      ++evidence.pairs;
      if (geometry.distortion[side] != 0) evidence.distortions.push_back(geometry.distortion[side]);
      if (is_posed) evidence.posed.push_back(&pair);
      evidence.misposed += is_posed && !geometry.is_essential ? 1 : 0;
    }
  }
  return all;
}

/// A lens with less barrel than this one has can start a model as it is.
std::optional<Camera> fisheye_for(const Camera& guess, const Evidence& evidence) {
  if (evidence.distortions.size() < 4 || 5 * evidence.distortions.size() < evidence.pairs) {
    return std::nullopt;
  }
  const double corner = std::hypot(guess.width, guess.height) / 2;
  const double barrel = -median(evidence.distortions) * square(corner / guess.focal_length());
  if (barrel < 2 * kMostBarrel) return std::nullopt;
  // Without distortion of its own, a fisheye has a barrel of 1 - θ / tan θ, or about θ² / 3.
  return centred_camera(CameraModel::kRadialFisheye, guess.width, guess.height,
                        corner / sqrt(3 * barrel));
}

/// Whether poses explain clearly more with the cameras that were `found` than with one as stated.
bool is_belied(const Capture& capture, std::size_t camera, const Camera& stated,
               std::vector<Camera> found, const Evidence& evidence, const Stream& stream) {
  constexpr std::size_t kEnoughPairs = 16;
  std::vector<const ImagePair*> pairs;
  for (std::size_t i = 0; i < evidence.posed.size();
       i += evidence.posed.size() / kEnoughPairs + 1) {
    pairs.push_back(evidence.posed[i]);
  }
  const std::size_t explained = count_posed_matches(capture, pairs, found, stream);
  found[camera] = stated;
  return 10 * explained > 11 * count_posed_matches(capture, pairs, found, stream);
}

}  // namespace

void review_cameras(Capture& capture, const Stream& stream) {
  constexpr double kOrdinaryZoom = 3;  // To either side of the usual focal length.
  const std::vector<Evidence> evidence = evidence_by_camera(capture);
  const std::vector<CaptureCamera> stated = capture.cameras;
  std::vector<bool> is_changed(stated.size());
  std::vector<std::size_t> doubted;
  for (std::size_t i = 0; i < stated.size(); ++i) {
    CaptureCamera& camera = capture.cameras[i];
    const auto fisheye =
        camera.model_is_open ? fisheye_for(camera.guess, evidence[i]) : std::nullopt;
    if (fisheye) {
      camera.guess = *fisheye;
      camera.may_zoom = false;
    } else if (camera.refine.focal_length && 6 * evidence[i].misposed > evidence[i].posed.size()) {
      // Where the pairs cannot tell, the search stays where it starts.
      const double to_usual =
          kUsualFocal * max(camera.guess.width, camera.guess.height) / camera.guess.focal_length();
      if (abs(log(to_usual)) > log(kOrdinaryZoom)) camera.guess = zoomed(camera.guess, to_usual);
      doubted.push_back(i);
    } else {
      continue;
    }
    camera.focal_is_known = false;
    is_changed[i] = true;
  }
  const auto measure_changed = [&] {
    for (ImagePair& pair : capture.pairs) {
      const auto has_changed = [&](std::uint32_t image) -> bool {
        return is_changed[capture.images[image].camera];
      };
      if (std::ranges::any_of(pair.images, has_changed)) pair.geometry = {};
    }
    measure_pairs(capture, stream);
  };
  if (std::ranges::count(is_changed, true) == 0) return;
  measure_changed();
  if (doubted.empty()) return;

  // Distortion, or a partner's wrong focal length, also spoils poses.
  const std::vector<Camera> found = calibrate_from_pairs(capture, stream);
  is_changed.assign(stated.size(), false);
  for (const std::size_t i : doubted) {
    is_changed[i] = !is_belied(capture, i, stated[i].guess, found, evidence[i], stream);
    if (is_changed[i]) capture.cameras[i] = stated[i];
  }
  measure_changed();
}

}  // namespace tiepoint
