#include "matching/search.h"

#include "compute/for_each.h"
#include "matching/plain_kernel.h"
#include "matching/screen.h"
#include "matching/sieve.h"

namespace tiepoint::matching {

void search_plainly(const Search& search, const Stream& stream) {
  visit_kind(search.format.kind, [&]<class RowKind>(RowKind) {
    for_each(search.slots(), SearchPlainly<RowKind>{search}, stream);
  });
}

void search_exactly(const Search& search, const Stream& stream) {
  if (search.tiles == 0) return;
  if (!stream.is_cuda()) {
    sieve(search, best_scorer());
  } else if (!can_screen(search.format)) {
    search_plainly(search, stream);
  } else if constexpr (kHasCuda) {
    screen(search, stream);
  }
}

}  // namespace tiepoint::matching
