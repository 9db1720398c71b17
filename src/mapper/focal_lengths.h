// Focal lengths for cameras whose photos do not state one.
#pragma once

#include <span>
#include <vector>

#include "scene/capture.h"
#include "scene/verification.h"
#include "tiepoint/stream.h"

namespace tiepoint {

/// The capture's cameras, each unknown focal length replaced by the one that brings the pairs'
/// fundamental matrices closest to essential ones, whose two singular values are equal (Mendonça
/// and Cipolla, 1999). Where the motion says nothing about it, a guess stays about as it was.
/// A fisheye has no such matrix, so it gets the focal length at which poses explain most matches.
std::vector<Camera> calibrate_from_pairs(const Capture& capture, const Stream& stream = {});

/// verify_pairs(), in whatever room the stream's device has.
void verify_samples(std::span<ImagePair> samples, const Capture& capture,
                    std::span<const CaptureCamera> cameras, const Stream& stream,
                    const VerificationOptions& options = {});

/// How many of a sample of the pairs' matches relative poses explain closely, with these cameras.
std::size_t count_posed_matches(const Capture& capture, std::span<const ImagePair* const> pairs,
                                std::span<const Camera> cameras, const Stream& stream);

/// For pairs that come with their inliers alone: finds the geometry of those that
/// calibrate_from_pairs() looks at.
void measure_pairs(Capture& capture, const Stream& stream);

}  // namespace tiepoint
