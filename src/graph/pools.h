// How a graph keeps its variables and factors on the host, so that an edit takes constant time.
#pragma once

#include <bitset>
#include <cstring>
#include <memory>
#include <vector>

#include "graph/layout.h"
#include "tiepoint/buffer.h"
#include "tiepoint/detail/threads.h"
#include "tiepoint/graph/any_graph.h"

namespace tiepoint::graph {

/// Leaves new elements unwritten, in huge pages: a vector of millions otherwise spends most of its
/// filling in page faults, on one thread.
template <class T>
struct BulkAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming)
  T* allocate(std::size_t count) {
    return static_cast<T*>(tiepoint::detail::allocate(count * sizeof(T), Stream()));
  }
  void deallocate(T* memory, std::size_t /*count*/) {
    tiepoint::detail::deallocate(memory, Stream());
  }
  void construct(T* /*element*/) {}
  friend bool operator==(BulkAllocator, BulkAllocator) = default;
};

template <class T>
using BulkVector = std::vector<T, BulkAllocator<T>>;

/// The fewest elements of an edit that are worth a thread.
inline constexpr std::size_t kBulkGrain = 65536;

/// Hands out the places of one pool, and tells good handles from stale ones.
class Places {
 public:
  Places();

  [[nodiscard]] std::uint32_t id() const { return id_; }
  [[nodiscard]] Index size() const { return static_cast<Index>(generations_.size()); }
  [[nodiscard]] std::size_t taken() const { return size() - vacant_.size() - retired_.size(); }
  [[nodiscard]] bool is_taken(Index place) const { return generations_[place] % 2 == 0; }
  [[nodiscard]] Handle handle(Index place) const { return {id_, place, generations_[place]}; }
  [[nodiscard]] bool holds(const Handle& handle) const {
    return handle.pool == id_ && handle.place < size() &&
           generations_[handle.place] == handle.generation;
  }

  template <class Any>
  void take(std::span<Any> handles) {
    const std::size_t reused = min(handles.size(), vacant_.size());
    const Index first = grow(handles.size() - reused);
    for (Handle& handle : handles.first(reused)) handle = reuse();
    const auto name = [&](std::size_t i) {
      generations_[first + i] = 0;
      handles[reused + i] = {handle(first + i)};
    };
    parallel_for(handles.size() - reused, name, kBulkGrain);
  }

  /// Makes the place's handle stale. Only recycle() lets it be taken again.
  void retire(Index place);
  void recycle();

 private:
  Index grow(std::size_t more);  // Returns the first new place.
  Handle reuse();

  std::uint32_t id_;
  BulkVector<std::uint32_t> generations_;  // Odd while vacant or retired.
  std::vector<Index> vacant_;
  std::vector<Index> retired_;
};

/// A value for each place, which takes no room while they are all the same.
class Column {
 public:
  explicit Column(std::size_t value_bytes) : common_(value_bytes) {}

  [[nodiscard]] detail::FactorValues values() const {
    return each_.empty() ? detail::FactorValues{common_.data(), 0}
                         : detail::FactorValues{each_.data(), common_.size()};
  }
  [[nodiscard]] std::size_t value_bytes() const { return common_.size(); }
  [[nodiscard]] bool is_always(const void* value) const {
    return each_.empty() && std::memcmp(common_.data(), value, common_.size()) == 0;
  }

  void set(std::span<const AnyFactor> factors, const void* value, const Places& places);

 private:
  std::vector<std::byte> common_;
  std::vector<std::byte> each_;
};

struct VariablePool {
  const VariableType* type;
  Places places{};
  BulkVector<double> states{};
  std::vector<FreeMask> free{};

  [[nodiscard]] double* state(Index place) {
    return &states[std::size_t{place} * type->state_size];
  }
};

struct FactorPool {
  FactorPool(const FactorType& of_type, std::vector<std::size_t> variable_pools);

  const FactorType* type;
  Places places;
  std::vector<std::size_t> sets;             ///< For each slot, its pool among the graph's.
  std::vector<BulkVector<Index>> variables;  ///< For each slot.
  BulkVector<std::byte> data;
  std::vector<double> identity;
  Column roots;
  Column losses;
  Column levels{1};

  // Null where they would change nothing.
  [[nodiscard]] detail::FactorValues needed_roots() const;
  [[nodiscard]] detail::FactorValues needed_losses() const;
};

/// Removing a variable only retires it. Its factors count as removed from then on, and leave in a
/// sweep, before its place is used again.
struct AnyGraph::Content {
  std::vector<std::unique_ptr<VariablePool>> variables;
  std::vector<std::unique_ptr<FactorPool>> factors;
  std::bitset<256> inactive_levels;
  std::size_t retired_variables = 0;
  bool is_solving = false;

  // Null if the handle is not good.
  [[nodiscard]] VariablePool* find(AnyVariable variable) const;
  [[nodiscard]] FactorPool* find(AnyFactor factor) const;

  // These throw instead.
  [[nodiscard]] VariablePool& pool_of(AnyVariable variable) const;
  [[nodiscard]] FactorPool& pool_of(AnyFactor factor) const;

  [[nodiscard]] bool is_alive(const FactorPool& pool, Index place) const;
  [[nodiscard]] bool is_active(const FactorPool& pool, Index place) const;
  void sweep();
};

template <class Type>
bool is_same_type(const Type& a, const Type& b) {
  return &a == &b || (a.id != nullptr && b.id != nullptr && *a.id == *b.id);
}

}  // namespace tiepoint::graph
