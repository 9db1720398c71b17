#include "graph/problem.h"

namespace tiepoint::graph {

std::size_t Problem::add_variables(const VariableType& type, std::span<const double> states,
                                   std::vector<FreeMask> free) {
  free.resize(states.size() / type.state_size, ~FreeMask{0});
  for (FreeMask& mask : free) mask &= all_free(type.dimension);
  VariableSet& set = sets.emplace_back(VariableSet{&type, std::move(free), {}});
  set.states[current] = to_device(states, stream);
  set.states[1 - current] = Buffer<double>(states.size(), stream);
  return sets.size() - 1;
}

void Problem::read(std::size_t set, double* states) const {
  copy(sets[set].states[current], states, stream);
  stream.synchronize();
}

}  // namespace tiepoint::graph
