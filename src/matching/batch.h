// Matching a list of pairs, with the way of searching as a parameter.
#pragma once

#include <span>

#include "matching/search.h"
#include "tiepoint/match.h"

namespace tiepoint::matching {

Matches match_with(const Searcher& searcher, std::span<const SetPair> pairs,
                   const MatchOptions& options, const Stream& stream);

Neighbours nearest_with(const Searcher& searcher, std::span<const SetPair> pairs,
                        const Stream& stream);

}  // namespace tiepoint::matching
