// Running a detector, and choosing the best of what it finds.
#pragma once

#include <cstddef>
#include <cstdint>

#include "compute/for_each.h"
#include "features/extraction.h"
#include "features/tile_slots.h"

namespace tiepoint {

/// Slots with grades, and the indices of the best.
template <class T>
struct Shortlist {
  Buffer<T> slots;
  Buffer<Grade> grades;
  Buffer<std::uint32_t> kept;

  Shortlist(std::size_t size, std::size_t wanted, const Stream& stream)
      : slots(size, stream), grades(size, stream), kept(min(size, wanted), stream) {}
};

/// What must start at zero.
struct BlobCounters {
  std::uint64_t crowding[Crowding::kCells];
  std::uint32_t histogram[kGradeCount];
};

/// Runs the kernel `make_detector(slots)` on each tile. `*count` gets how many blobs are kept.
template <class Slots, class MakeDetector>
Shortlist<Blob> shortlist_blobs(const Extraction& job, std::size_t tiles,
                                const MakeDetector& make_detector, BlobCounters* counters,
                                std::uint32_t* count) {
  Shortlist<Blob> blobs(tiles * Slots::kSlots, job.wanted, job.stream);
  Buffer<std::uint8_t> counts(tiles, job.stream);
  const Slots slots{Crowding(job.image.width, job.image.height, counters->crowding),
                    blobs.slots.data(), counts.data()};
  for_each(tiles, make_detector(slots), job.stream);

  const Grades grades{blobs.grades, counters->histogram};
  for_each(tiles, GradeBlobs<Slots>{slots, grades}, job.stream);
  keep_best(grades, blobs.kept, count, job.stream);
  return blobs;
}

}  // namespace tiepoint
