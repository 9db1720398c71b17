// Cascade hashing (Cheng, Leng, Wu, Cui and Lu, CVPR 2014), the approximate search.
//
// A row's code is the signs of 128 orthogonal random projections about the target set's mean. Each
// of several tables sorts the targets into buckets by a few of those bits. A query meets the rows
// in its own buckets, keeps those whose whole codes are nearest, and ranks them by their true cost.
#pragma once

#include "matching/search.h"

namespace tiepoint::matching {

/// A row's index shares a word with its code.
inline constexpr std::uint32_t kMostHashedRows = 1U << 24U;

/// For a set of 128 bytes a row.
Buffer<std::byte> make_buckets(const SetView& set, const Stream& stream);

void search_buckets(const Search& search, const Stream& stream);

}  // namespace tiepoint::matching
