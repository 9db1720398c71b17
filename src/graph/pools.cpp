#include "graph/pools.h"

#include <algorithm>
#include <atomic>

#include "core/fail.h"
#include "tiepoint/graph/loss.h"

namespace tiepoint::graph {
namespace {

std::atomic<std::uint32_t> last_pool_id = 0;

template <class Pool>
Pool* holder(const std::vector<std::unique_ptr<Pool>>& pools, const Handle& handle) {
  for (const auto& pool : pools) {
    if (pool->places.holds(handle)) return pool.get();
  }
  return nullptr;
}

}  // namespace

Places::Places() : id_(++last_pool_id) {}

Index Places::grow(std::size_t more) {
  const Index first = size();
  if (first + more >= kNoIndex / 2) {
    fail("a graph holds fewer than 2³¹ variables or factors of one type");
  }
  generations_.resize(first + more);
  return first;
}

Handle Places::reuse() {
  const Index place = vacant_.back();
  vacant_.pop_back();
  ++generations_[place];
  return handle(place);
}

void Places::retire(Index place) {
  retired_.push_back(place);
  ++generations_[place];
}

void Places::recycle() {
  vacant_.insert(vacant_.end(), retired_.rbegin(), retired_.rend());
  retired_.clear();
}

void Column::set(std::span<const AnyFactor> factors, const void* value, const Places& places) {
  const std::size_t bytes = common_.size();
  if (factors.size() == places.taken()) {
    std::memcpy(common_.data(), value, bytes);
    each_.clear();
  }
  if (factors.empty() || is_always(value)) return;
  while (each_.size() < places.size() * bytes) {
    each_.insert(each_.end(), common_.begin(), common_.end());
  }
  for (const AnyFactor& factor : factors) std::memcpy(&each_[factor.place * bytes], value, bytes);
}

FactorPool::FactorPool(const FactorType& of_type, std::vector<std::size_t> variable_pools)
    : type(&of_type),
      sets(std::move(variable_pools)),
      variables(sets.size()),
      identity(square(type->residuals)),
      roots(identity.size() * sizeof(double)),
      losses(type->loss_bytes) {
  for (std::size_t i = 0; i < identity.size(); i += type->residuals + 1) identity[i] = 1;
}

detail::FactorValues FactorPool::needed_roots() const {
  return roots.is_always(identity.data()) ? detail::FactorValues{} : roots.values();
}

detail::FactorValues FactorPool::needed_losses() const {
  constexpr Loss kNone;
  return !type->has_own_loss && losses.is_always(&kNone) ? detail::FactorValues{} : losses.values();
}

VariablePool* AnyGraph::Content::find(AnyVariable variable) const {
  return holder(variables, variable);
}

FactorPool* AnyGraph::Content::find(AnyFactor factor) const {
  FactorPool* pool = holder(factors, factor);
  return pool != nullptr && is_alive(*pool, factor.place) ? pool : nullptr;
}

VariablePool& AnyGraph::Content::pool_of(AnyVariable variable) const {
  VariablePool* pool = find(variable);
  if (pool == nullptr) fail("a variable's handle is stale: it was removed, or is of another graph");
  return *pool;
}

FactorPool& AnyGraph::Content::pool_of(AnyFactor factor) const {
  FactorPool* pool = find(factor);
  if (pool == nullptr) {
    fail(
        "a factor's handle is stale: it or one of its variables was removed, or it is of another "
        "graph");
  }
  return *pool;
}

bool AnyGraph::Content::is_alive(const FactorPool& pool, Index place) const {
  if (!pool.places.is_taken(place)) return false;
  for (std::size_t slot = 0; retired_variables > 0 && slot < pool.sets.size(); ++slot) {
    if (!variables[pool.sets[slot]]->places.is_taken(pool.variables[slot][place])) return false;
  }
  return true;
}

bool AnyGraph::Content::is_active(const FactorPool& pool, Index place) const {
  return is_alive(pool, place) && !inactive_levels[*pool.levels.values().of<std::uint8_t>(place)];
}

void AnyGraph::Content::sweep() {
  if (retired_variables == 0) return;
  for (const auto& pool : factors) {
    for (Index place = 0; place < pool->places.size(); ++place) {
      if (pool->places.is_taken(place) && !is_alive(*pool, place)) pool->places.retire(place);
    }
    pool->places.recycle();
  }
  for (const auto& pool : variables) pool->places.recycle();
  retired_variables = 0;
}

}  // namespace tiepoint::graph
