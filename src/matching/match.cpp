#include "tiepoint/match.h"

#include "compute/algorithms.h"
#include "matching/batch.h"

namespace tiepoint {

void Matches::trim() {
  if (offsets.empty()) return;
  const std::uint32_t count = fetch(offsets.end() - 1, offsets.stream());
  indices.truncate(count);
  distances.truncate(count);
}

Matches match(std::span<const SetPair> pairs, const MatchOptions& options, const Stream& stream) {
  return matching::match_with(matching::search_exactly, pairs, options, stream);
}

Matches match(const DescriptorSet& first, const DescriptorSet& second, const MatchOptions& options,
              const Stream& stream) {
  const SetPair pair{first, second};
  return match(std::span(&pair, 1), options, stream);
}

Neighbours nearest(std::span<const SetPair> pairs, const Stream& stream) {
  return matching::nearest_with(matching::search_exactly, pairs, stream);
}

}  // namespace tiepoint
