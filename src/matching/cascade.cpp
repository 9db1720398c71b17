#include "matching/cascade.h"

#include "compute/algorithms.h"
#include "compute/for_each.h"
#include "matching/cascade_kernels.h"

namespace tiepoint::matching {

Buffer<std::byte> make_buckets(const SetView& set, const Stream& stream) {
  const std::size_t entries = std::size_t{kHashTables} * set.count;
  const std::uint32_t bucket_count = kHashTables << Buckets::bits_for(set.count);
  Buffer<std::byte> buckets(
      kCodeBits + entries * sizeof(Code) + (bucket_count + 1) * sizeof(std::uint32_t), stream);
  SetView whole = set;
  whole.buckets = buckets.data();

  Buffer<Code> codes(set.count, stream);
  Buffer<std::uint32_t> keys(entries, stream);
  Buffer<std::uint32_t> rows(entries, stream);
  for_each(kCodeBits, FindHashCentre{whole}, stream);
  for_each(set.count, HashTargets{whole, codes.data(), keys.data(), rows.data()}, stream);
  sort_by_key(keys.span(), rows.span(), std::bit_width(bucket_count), stream);
  for_each(entries + 1, FillBuckets{whole, codes.data(), keys.data(), rows.data()}, stream);
  return buckets;
}

void search_buckets(const Search& search, const Stream& stream) {
  Buffer<QueryCode> codes(search.slots(), stream);
  for_each(search.slots(), HashQueries{search, codes.data()}, stream);
  for_each(search.slots(), SearchBuckets{search, codes.data()}, stream);
}

}  // namespace tiepoint::matching
