// Greedy NMS as a fixed sequence of launches.
//
// An image's boxes are ranked by score, and then decided a batch at a time. LinkBatch drops those
// that a box kept in an earlier batch suppresses, and links the others to the boxes of their own
// batch that would. SettleBatch follows the links, and adds what it keeps to the index.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tiepoint/boxes.h"

namespace tiepoint::boxes {

/// Choices that change the speed, and never the result.
struct Plan {
  std::uint32_t batch = 0;    ///< A multiple of 32, up to kLargestBatch.
  bool counts_ranks = false;  ///< Compares all pairs of scores in one launch, in place of a sort.
};

Plan plan_for(std::size_t images, std::size_t boxes_per_image, const Stream& stream);

/// nms_fixed(), for arguments that have been checked.
void suppress(const Detections& detections, const NmsOptions& options, const NmsOutput& output,
              const Plan& plan, const Stream& stream);

}  // namespace tiepoint::boxes
