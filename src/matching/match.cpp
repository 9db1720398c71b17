#include "tiepoint/match.h"

#include "compute/algorithms.h"
#include "core/fail.h"
#include "matching/batch.h"
#include "matching/cascade.h"

namespace tiepoint {

void Matches::trim() {
  if (offsets.empty()) return;
  const std::uint32_t count = fetch(offsets.end() - 1, offsets.stream());
  indices.truncate(count);
  distances.truncate(count);
}

Matches match(std::span<const SetPair> pairs, const MatchOptions& options, const Stream& stream) {
  if (!options.approximate)
    return matching::match_with(matching::search_exactly, pairs, options, stream);
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    for (const DescriptorSet* set : {&pairs[i].first, &pairs[i].second}) {
      if (set->size() > 0 && matching::PreparedSet::of(*set)->buckets.empty()) {
        fail("pair {} has a set without buckets to match approximately: prepare it with `hashed`",
             i);
      }
    }
  }
  return matching::match_with(matching::search_buckets, pairs, options, stream);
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
