// Keeps the matches that one two-view geometry explains.
#pragma once

#include <span>

#include "scene/capture.h"
#include "tiepoint/stream.h"

namespace tiepoint {

struct VerificationOptions {
  double max_error = 4;  ///< Pixels, times tolerance_scale().
  std::uint32_t min_inliers = TwoViewOptions().min_inliers;
};

/// Sets each pair's geometry and cuts its matches down to the inliers, which are none if the pair
/// is rejected. Matches that do not move, as on a watermark, are not inliers. A pair's result does
/// not depend on the other pairs.
void verify_pairs(std::span<ImagePair> pairs, std::span<const CaptureImage> images,
                  std::span<const CaptureCamera> cameras, const Stream& stream,
                  const VerificationOptions& options = {});

/// Enough matches to pose a pair.
inline constexpr std::size_t kSampledMatches = 400;

/// The pair with that many at most, evenly spread, and no geometry.
ImagePair sample_of(const ImagePair& pair);

}  // namespace tiepoint
