// The CPU's exact search. It scores a query against the sketches of all targets, and then works out
// true costs, from the lowest scores up, until no row that is left can matter.
#pragma once

#include "matching/scorers.h"
#include "matching/search.h"

namespace tiepoint::matching {

void sieve(const Search& search, const Scorer& scorer);

}  // namespace tiepoint::matching
