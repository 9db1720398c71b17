// Verified matches to camera poses and 3D points.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "scene/capture.h"
#include "tiepoint/model.h"
#include "tiepoint/stream.h"

namespace tiepoint {

/// Told how many images are placed, between all steps that take time. Calls come from any thread,
/// one at a time. It may throw, to stop.
using MapperProgress = std::function<void(std::size_t placed)>;

/// Where a model is no longer grown from one seed, but in parts at once.
struct PartSizes {
  std::size_t least_whole = 400;  ///< Of images that pairs link.
  std::size_t part = 64;          ///< Most parts have from half as many images to so many.
};

/// One model for each separate scene, largest first, and none if no pair has parallax. An image is
/// in one model at most. A model is in the frame of its GPS fixes if they fit it, and else as
/// upright_from_model() says. RANSAC and adjustment run on the stream; tracks are kept on the host.
///
/// Where the photos belie the capture's cameras, it changes those, which images have them, and the
/// geometry of their pairs.
std::vector<Model> build_models(Capture& capture, const MapperProgress& on_progress,
                                const Stream& stream, const PartSizes& sizes = {});

/// Goes on from a model, in its frame. `images` gives the index in the capture of each of its
/// images, which have the model's cameras and keypoints there. Points keep their ids and colours.
Model extend_model(const Capture& capture, const Model& start,
                   std::span<const std::uint32_t> images, Extension extension,
                   const MapperProgress& on_progress, const Stream& stream);

}  // namespace tiepoint
