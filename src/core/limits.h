// The most that an input may hold, as docs/limits.md states it. kMaxPhotoPixels is in photo.h.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tiepoint {

/// Of an image that features are found in, and of a video's frame.
inline constexpr std::int64_t kMaxFeaturePixels = std::int64_t{1} << 27U;
/// Of those and of a camera. Floats still tell eighths of a pixel apart there.
inline constexpr int kMaxImageSide = 1 << 20;

/// In a folder, a list, a database, a model or a BAL file; and as many cameras, rigs and frames.
inline constexpr std::size_t kMaxImages = std::size_t{1} << 20U;
/// Keypoints in one image, matches in one pair, and observations in one track.
inline constexpr std::size_t kMaxFeatures = std::size_t{1} << 22U;
inline constexpr std::size_t kMaxListedPairs = std::size_t{1} << 25U;

/// Points, and observations.
inline constexpr std::size_t kMaxBalEntries = std::size_t{1} << 30U;
/// Vertices and edges together.
inline constexpr std::size_t kMaxG2oRecords = std::size_t{1} << 23U;

inline constexpr std::size_t kMaxNameBytes = 4096;
/// A text model has all keypoints of an image on one line.
inline constexpr std::size_t kMaxLineBytes = 64 * kMaxFeatures;
/// Of a list that comes through a pipe.
inline constexpr std::size_t kMaxPipeBytes = std::size_t{16} << 20U;

}  // namespace tiepoint
