// The two ways to grow a model: from the best of a few seeds, or in parts.
#pragma once

#include <optional>
#include <vector>

#include "mapper/groundwork.h"
#include "mapper/model_builder.h"

namespace tiepoint {

/// Seeds to choose from, where one is to carry a whole scene.
inline constexpr std::size_t kManySeeds = 256;

/// Nothing checks the geometry of a lone pair.
inline constexpr std::size_t kLeastCheckedImages = 3;

/// The largest model that a few seeds give, out of the best `seed_count`. A seed is trusted once
/// its model holds most of what it could, or so many images that the seed cannot be what stopped
/// it.
std::optional<ModelBuilder> grow_largest(const Groundwork& ground, std::size_t seed_count,
                                         const MapperProgress& on_progress, const Stream& stream);

struct GrownInParts {
  ModelBuilder builder;  ///< Its model may be empty.
  Joints joints;         ///< The model may have grown into the other groups since.
};

/// Cuts some available images into parts of about `part_size`, grows those at once, joins the
/// largest model that they give, and goes on from there among all available images. If the parts
/// belie each other and leave the model torn, it tries parts that only close partners hold
/// together.
GrownInParts grow_in_parts(const Groundwork& ground, const ImageGroup& images,
                           std::size_t part_size, const MapperProgress& on_progress,
                           const Stream& stream);

/// Whether points explain a fair share of the keypoints that are matched within the model. Where
/// the camera only turned, a few wrong or distorted matches can still seem to have parallax.
bool explains_its_matches(const PartialModel& model);

}  // namespace tiepoint
