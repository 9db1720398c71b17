#include "features/keep_best.h"

#include "compute/for_each.h"
#include "features/keep_best_kernels.h"
#include "tiepoint/buffer.h"
#include "tiepoint/detail/integer.h"

namespace tiepoint {

void keep_best(const Grades& grades, std::span<std::uint32_t> kept, std::uint32_t* count,
               const Stream& stream) {
  Buffer<Cut> cut(1, stream);
  Buffer<Tally> tallies(divide_up(grades.slots.size(), GradeChunks::kChunk), stream);
  const GradeChunks chunks{grades.slots, cut.data(), tallies.data()};
  for_each(1, FindCut{grades.histogram, static_cast<std::uint32_t>(kept.size()), cut.data(), count},
           stream);
  for_each(tallies.size(), TallyChunks{chunks}, stream);
  for_each(tallies.size(), ListKept{chunks, kept.data()}, stream);
}

}  // namespace tiepoint
