// Matching under a known geometry.
#pragma once

#include <cstdint>
#include <span>

#include "tiepoint/match.h"
#include "tiepoint/matrix.h"

namespace tiepoint {

/// Which descriptors of a pair can match at all.
struct Guide {
  enum class Kind : std::uint8_t {
    /// A fundamental or essential matrix. Each point must lie within `max_error` of the other's
    /// epipolar line.
    kEpipolar,
    /// The second point must lie within `max_error` of the image of the first.
    kHomography,
  };

  Kind kind = Kind::kEpipolar;
  Mat3d second_from_first{};
  /// One for each descriptor, in the stream's memory. A point that holds NaN matches nothing.
  std::span<const Vec2f> first_points, second_points;
  float max_error = 4;  ///< In the unit of the points.
};

/// Like match(), but the nearest and the second nearest are sought only among the descriptors that
/// the pair's guide allows. So one that has a single candidate fails any ratio test.
TIEPOINT_API Matches match_guided(std::span<const SetPair> pairs, std::span<const Guide> guides,
                                  const MatchOptions& options, const Stream& stream);

}  // namespace tiepoint
