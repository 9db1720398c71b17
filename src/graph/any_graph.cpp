// Editing a graph, and reading back what it holds.
#include "tiepoint/graph/any_graph.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "graph/information.h"
#include "graph/pools.h"
#include "tiepoint/detail/threads.h"
#include "tiepoint/graph/loss.h"

namespace tiepoint::graph {
namespace {

using Content = AnyGraph::Content;

Content& editable(const std::unique_ptr<Content>& content) {
  if (content->is_solving) fail("a graph cannot be edited while it is being solved");
  return *content;
}

template <class Pool, class Type>
std::size_t place_of(const std::vector<std::unique_ptr<Pool>>& pools, const Type& type) {
  const auto has_type = [&](const auto& pool) { return is_same_type(*pool->type, type); };
  return std::ranges::find_if(pools, has_type) - pools.begin();
}

std::size_t variable_pool(Content& content, const VariableType& type) {
  const std::size_t place = place_of(content.variables, type);
  if (place == content.variables.size()) {
    content.variables.push_back(std::make_unique<VariablePool>(VariablePool{&type}));
  }
  return place;
}

FactorPool& factor_pool(Content& content, const FactorType& type) {
  const std::size_t place = place_of(content.factors, type);
  if (place == content.factors.size()) {
    std::vector<std::size_t> sets;
    sets.reserve(type.variables.size());
    for (const VariableType* each : type.variables) sets.push_back(variable_pool(content, *each));
    content.factors.push_back(std::make_unique<FactorPool>(type, std::move(sets)));
  }
  return *content.factors[place];
}

std::uint8_t checked_level(int level) {
  if (level < 0 || level > 255) fail("a level is {}: expected 0 to 255", level);
  return static_cast<std::uint8_t>(level);
}

void check_loss(const FactorType& type, const void* loss) {
  if (type.has_own_loss) return;
  const double scale = static_cast<const Loss*>(loss)->scale;
  if (!std::isnormal(square(scale)) || scale < 0) {
    fail("the scale of a loss must be positive and finite, not {}", scale);
  }
}

std::vector<double> checked_root(const double* information, int size) {
  std::vector<double> symmetric(square(size));
  double largest = 0;
  for (int i = 0; i < size; ++i) largest = max(largest, abs(information[i * size + i]));
  for (int i = 0; i < square(size); ++i) {
    const double mirrored = information[i % size * size + i / size];
    if (abs(information[i] - mirrored) > 1e-6 * largest) {
      fail("an information matrix is not symmetric: its entry ({}, {}) is {}, and its mirror is {}",
           i / size, i % size, information[i], mirrored);
    }
    symmetric[i] = (information[i] + mirrored) / 2;
  }
  std::vector<double> root(symmetric.size());
  if (!information_root(symmetric, size, root)) {
    fail("an information matrix must be finite and positive semi-definite");
  }
  return root;
}

const AnyVariable& chosen(const AnyAmong& among, std::size_t factor) {
  return among.variables[among.indices.empty() ? factor : among.indices[factor]];
}

void check_variable(const Content& content, const FactorPool& pool, std::size_t slot,
                    const AnyVariable& variable) {
  if (content.variables[pool.sets[slot]]->places.holds(variable)) return;
  static_cast<void>(content.pool_of(variable));
  fail("variable {} of a factor is not of the type that the factor takes there", slot);
}

void check_variables(const Content& content, const FactorPool& pool,
                     std::span<const AnyAmong> variables, std::size_t count) {
  if (variables.size() != pool.sets.size()) {
    fail("a factor joins {} variables, but was given {}", pool.sets.size(), variables.size());
  }
  for (std::size_t slot = 0; slot < variables.size(); ++slot) {
    const AnyAmong& among = variables[slot];
    const std::size_t given = among.indices.empty() ? among.variables.size() : among.indices.size();
    if (given != count && count > 0) {
      fail("{} factors were given {} of their variable {}: give one each", count, given, slot);
    }
    const auto check = [&](std::size_t i) {
      if (!among.indices.empty() && among.indices[i] >= among.variables.size()) {
        fail("variable {} of factor {} has index {}, but there are only {} to choose from", slot, i,
             among.indices[i], among.variables.size());
      }
      check_variable(content, pool, slot, chosen(among, i));
    };
    parallel_for(count, check, kBulkGrain);
  }
}

template <class Any, class Pool, class Type, class IsAlive>
std::vector<Any> handles_of(const std::vector<std::unique_ptr<Pool>>& pools, const Type& type,
                            IsAlive is_alive) {
  std::vector<Any> handles;
  const std::size_t found = place_of(pools, type);
  if (found == pools.size()) return handles;
  const Pool& pool = *pools[found];
  for (Index place = 0; place < pool.places.size(); ++place) {
    if (is_alive(pool, place)) handles.push_back({pool.places.handle(place)});
  }
  return handles;
}

}  // namespace

AnyGraph::AnyGraph() : content_(std::make_unique<Content>()) {}
AnyGraph::AnyGraph(AnyGraph&& other) noexcept = default;
AnyGraph& AnyGraph::operator=(AnyGraph&& other) noexcept = default;
AnyGraph::~AnyGraph() = default;

void AnyGraph::add_variables(const VariableType& type, const double* states,
                             std::span<AnyVariable> added) {
  Content& content = editable(content_);
  VariablePool& pool = *content.variables[variable_pool(content, type)];
  pool.places.take(added);
  pool.states.resize(std::size_t{pool.places.size()} * type.state_size);
  pool.free.resize(pool.places.size());
  for (std::size_t i = 0; i < added.size(); ++i) {
    std::copy_n(states + i * type.state_size, type.state_size, pool.state(added[i].place));
    pool.free[added[i].place] = all_free(type.dimension);
  }
}

void AnyGraph::add_factors(const FactorType& type, std::span<const AnyAmong> variables,
                           const void* data, const void* loss, const double* information, int level,
                           std::span<AnyFactor> added) {
  Content& content = editable(content_);
  FactorPool& pool = factor_pool(content, type);
  check_variables(content, pool, variables, added.size());
  check_loss(type, loss);
  const std::uint8_t own_level = checked_level(level);
  std::vector<double> root;
  if (information != nullptr) root = checked_root(information, type.residuals);

  pool.places.take(added);
  pool.data.resize(pool.places.size() * type.data_bytes);
  for (auto& own : pool.variables) own.resize(pool.places.size());
  const auto write = [&](std::size_t i) {
    const Index place = added[i].place;
    for (std::size_t slot = 0; slot < variables.size(); ++slot) {
      pool.variables[slot][place] = chosen(variables[slot], i).place;
    }
    std::copy_n(static_cast<const std::byte*>(data) + i * type.data_bytes, type.data_bytes,
                pool.data.data() + place * type.data_bytes);
  };
  parallel_for(added.size(), write, kBulkGrain);
  pool.roots.set(added, root.empty() ? pool.identity.data() : root.data(), pool.places);
  pool.losses.set(added, loss, pool.places);
  pool.levels.set(added, &own_level, pool.places);
}

void AnyGraph::remove(AnyVariable variable) {
  Content& content = editable(content_);
  content.pool_of(variable).places.retire(variable.place);
  std::size_t factors = 0;
  for (const auto& pool : content.factors) factors += pool->places.size();
  if (64 * ++content.retired_variables > factors) content.sweep();
}

void AnyGraph::remove(AnyFactor factor) {
  Places& places = editable(content_).pool_of(factor).places;
  places.retire(factor.place);
  places.recycle();
}

bool AnyGraph::forget(const FactorType& type) {
  Content& content = editable(content_);
  content.sweep();
  std::erase_if(content.factors, [&](const auto& pool) {
    return is_same_type(*pool->type, type) && pool->places.taken() == 0;
  });
  return place_of(content.factors, type) == content.factors.size();
}

void AnyGraph::clear() { editable(content_) = {}; }

bool AnyGraph::contains(AnyVariable variable) const { return content_->find(variable) != nullptr; }
bool AnyGraph::contains(AnyFactor factor) const { return content_->find(factor) != nullptr; }

std::size_t AnyGraph::variable_count() const {
  std::size_t count = 0;
  for (const auto& pool : content_->variables) count += pool->places.taken();
  return count;
}

std::size_t AnyGraph::factor_count() const {
  std::size_t count = 0;
  for (const auto& pool : content_->factors) {
    count +=
        content_->retired_variables == 0 ? pool->places.taken() : factors_of(*pool->type).size();
  }
  return count;
}

void AnyGraph::fix(AnyVariable variable) {
  editable(content_).pool_of(variable).free[variable.place] = 0;
}

void AnyGraph::fix(AnyVariable variable, const std::vector<int>& coordinates) {
  VariablePool& pool = editable(content_).pool_of(variable);
  FreeMask free = pool.free[variable.place];
  for (const int coordinate : coordinates) {
    if (coordinate < 0 || coordinate >= pool.type->dimension) {
      fail("cannot fix coordinate {}: the variable has {}", coordinate, pool.type->dimension);
    }
    free &= ~(FreeMask{1} << coordinate);
  }
  pool.free[variable.place] = free;
}

void AnyGraph::release(AnyVariable variable) {
  VariablePool& pool = editable(content_).pool_of(variable);
  pool.free[variable.place] = all_free(pool.type->dimension);
}

std::vector<int> AnyGraph::fixed_coordinates(AnyVariable variable) const {
  const VariablePool& pool = content_->pool_of(variable);
  std::vector<int> fixed;
  for (int i = 0; i < pool.type->dimension; ++i) {
    if (!is_free(pool.free[variable.place], i)) fixed.push_back(i);
  }
  return fixed;
}

void AnyGraph::set_level(AnyFactor factor, int level) {
  FactorPool& pool = editable(content_).pool_of(factor);
  const std::uint8_t own_level = checked_level(level);
  pool.levels.set({&factor, 1}, &own_level, pool.places);
}

void AnyGraph::set_active(int level, bool is_active) {
  editable(content_).inactive_levels[checked_level(level)] = !is_active;
}

bool AnyGraph::is_active(AnyFactor factor) const {
  return content_->is_active(content_->pool_of(factor), factor.place);
}

const VariableType& AnyGraph::type_of(AnyVariable variable) const {
  return *content_->pool_of(variable).type;
}

const FactorType& AnyGraph::type_of(AnyFactor factor) const {
  return *content_->pool_of(factor).type;
}

std::vector<AnyVariable> AnyGraph::variables_of(const VariableType& type) const {
  return handles_of<AnyVariable>(content_->variables, type, [](const auto& pool, Index place) {
    return pool.places.is_taken(place);
  });
}

std::vector<AnyFactor> AnyGraph::factors_of(const FactorType& type) const {
  return handles_of<AnyFactor>(content_->factors, type, [&](const auto& pool, Index place) {
    return content_->is_alive(pool, place);
  });
}

const double* AnyGraph::state_of(AnyVariable variable) const {
  return content_->pool_of(variable).state(variable.place);
}

const void* AnyGraph::data_of(AnyFactor factor) const {
  const FactorPool& pool = content_->pool_of(factor);
  return pool.data.data() + factor.place * pool.type->data_bytes;
}

const double* AnyGraph::root_of(AnyFactor factor) const {
  return content_->pool_of(factor).roots.values().of<double>(factor.place);
}

AnyVariable AnyGraph::variable_of(AnyFactor factor, int slot) const {
  const FactorPool& pool = content_->pool_of(factor);
  return {
      content_->variables[pool.sets.at(slot)]->places.handle(pool.variables[slot][factor.place])};
}

void AnyGraph::write_state(AnyVariable variable, const double* state) {
  VariablePool& pool = editable(content_).pool_of(variable);
  std::copy_n(state, pool.type->state_size, pool.state(variable.place));
}

void AnyGraph::write_variables(AnyFactor factor, std::span<const AnyVariable> variables) {
  FactorPool& pool = editable(content_).pool_of(factor);
  std::vector<AnyAmong> each;
  for (const AnyVariable& variable : variables) each.push_back({{&variable, 1}, {}});
  check_variables(*content_, pool, each, 1);
  for (std::size_t slot = 0; slot < variables.size(); ++slot) {
    pool.variables[slot][factor.place] = variables[slot].place;
  }
}

void AnyGraph::write_data(AnyFactor factor, const void* data) {
  FactorPool& pool = editable(content_).pool_of(factor);
  const std::size_t bytes = pool.type->data_bytes;
  std::copy_n(static_cast<const std::byte*>(data), bytes, pool.data.data() + factor.place * bytes);
}

void AnyGraph::write_loss(AnyFactor factor, const void* loss) {
  FactorPool& pool = editable(content_).pool_of(factor);
  check_loss(*pool.type, loss);
  pool.losses.set({&factor, 1}, loss, pool.places);
}

void AnyGraph::write_information(AnyFactor factor, const double* information) {
  FactorPool& pool = editable(content_).pool_of(factor);
  pool.roots.set({&factor, 1}, checked_root(information, pool.type->residuals).data(), pool.places);
}

}  // namespace tiepoint::graph
