#include "graph/variable_set.h"

#include "core/fail.h"

namespace tiepoint::graph {

VariableSet::VariableSet(std::size_t size, int dimension, bool are_landmarks,
                         std::vector<FreeMask> free)
    : dimension_(dimension), are_landmarks_(are_landmarks), free_(std::move(free)) {
  if (free_.empty()) free_.assign(size, kAllFree);
  if (free_.size() != size) {
    fail("{} variables have {} masks of free coordinates: give one each, or none", size,
         free_.size());
  }
  for (FreeMask& mask : free_) mask &= kAllFree >> (32 - dimension);
}

}  // namespace tiepoint::graph
