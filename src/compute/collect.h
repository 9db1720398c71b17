// A parallel loop whose items each give any number of results.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "tiepoint/detail/integer.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint {

/// Calls `body(i, found)` as parallel_for does. Returns all that the calls append to `found`, in
/// the order of i.
template <class T, class Body>
std::vector<T> parallel_collect(std::size_t count, const Body& body, std::size_t grain = 1) {
  std::vector<std::vector<T>> pieces(divide_up(count, grain));
  parallel_for(pieces.size(), [&](std::size_t piece) {
    std::vector<T> found;  // Not in place: neighbouring vectors share a cache line.
    for (std::size_t i = piece * grain; i < count && i < (piece + 1) * grain; ++i) body(i, found);
    pieces[piece] = std::move(found);
  });
  std::vector<T> all;
  for (const std::vector<T>& piece : pieces) all.insert(all.end(), piece.begin(), piece.end());
  return all;
}

}  // namespace tiepoint
