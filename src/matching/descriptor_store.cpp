#include "tiepoint/descriptor_store.h"

#include <algorithm>
#include <mutex>
#include <numeric>
#include <set>
#include <tuple>
#include <vector>

#include "core/fail.h"
#include "matching/set_cache.h"

namespace tiepoint {
namespace {

using matching::SetCache;
using Pair = DescriptorStore::Pair;

/// Descriptors in a batch: enough to hide a GPU's launches, and few enough that the scratch memory
/// is small and a CPU hands something over every few seconds.
std::size_t rows_in_batch(const Stream& stream) { return stream.is_cuda() ? 1U << 21U : 1U << 19U; }

/// Images are cut into blocks of half the budget. A block stays while the images that it is paired
/// with pass by, so each of those is fetched once for all of the block.
std::vector<std::size_t> order_pairs(std::span<const Pair> pairs, const SetCache& cache) {
  std::vector<std::uint32_t> block_of(cache.size());
  std::uint32_t block = 0;
  std::size_t bytes = 0;
  for (std::uint32_t id = 0; id < cache.size(); ++id) {
    bytes += cache.bytes(id);
    if (bytes > cache.ready_budget() / 2) {
      ++block;
      bytes = cache.bytes(id);
    }
    block_of[id] = block;
  }
  std::vector<std::size_t> order(pairs.size());
  std::ranges::iota(order, 0);
  std::ranges::sort(order, {}, [&](std::size_t i) {
    const auto [low, high] = std::minmax(pairs[i].first, pairs[i].second);
    return std::tuple(block_of[low], high, i);
  });
  return order;
}

struct StoreBatch {
  std::size_t pairs = 0;
  std::vector<std::uint32_t> ids;
};

/// The first of `order` that fit in three quarters of the budget. The last quarter is for what the
/// next batch adds.
StoreBatch next_batch(std::span<const Pair> pairs, std::span<const std::size_t> order,
                      const SetCache& cache) {
  std::set<std::uint32_t> ids;
  std::size_t count = 0;
  std::size_t bytes = 0;
  std::size_t rows = 0;
  for (const std::size_t i : order) {
    const auto [first, second] = pairs[i];
    if (!ids.contains(first)) bytes += cache.bytes(first);
    if (!ids.contains(second) && second != first) bytes += cache.bytes(second);
    rows += cache.rows(first) + cache.rows(second);
    if (count > 0 && (bytes > cache.ready_budget() / 4 * 3 || rows > rows_in_batch(cache.stream())))
      break;
    ids.insert({first, second});
    ++count;
  }
  return {count, {ids.begin(), ids.end()}};
}

/// Whatever happens in its scope, `later` waits for what was queued on `earlier` in it.
template <class Work>
void followed_by(const Stream& earlier, const Stream& later, const Work& work) {
  try {
    work();
  } catch (...) {
    later.wait_for(earlier);
    throw;
  }
  later.wait_for(earlier);
}

}  // namespace

struct DescriptorStore::State {
  State(Device device, const StoreOptions& options) : sets(options.sets), cache(device, options) {}

  void check(const Stream& stream) const {
    if (stream.device() != cache.stream().device()) {
      fail("the store is on {}, but the stream is on {}", to_string(cache.stream().device()),
           to_string(stream.device()));
    }
  }

  SetOptions sets;
  SetCache cache;
  std::mutex mutex;
};

DescriptorStore::DescriptorStore(Device device, const StoreOptions& options)
    : state_(std::make_unique<State>(device, options)) {}
DescriptorStore::DescriptorStore(DescriptorStore&& other) noexcept = default;
DescriptorStore& DescriptorStore::operator=(DescriptorStore&& other) noexcept = default;
DescriptorStore::~DescriptorStore() = default;

std::uint32_t DescriptorStore::add(const DescriptorView& descriptors, const Stream& stream) {
  state_->check(stream);
  SetCache& cache = state_->cache;
  cache.stream().wait_for(stream);
  const DescriptorSet set(descriptors, state_->sets, cache.stream());
  stream.wait_for(cache.stream());
  const std::scoped_lock lock(state_->mutex);
  cache.add(set);
  return static_cast<std::uint32_t>(cache.size() - 1);
}

void DescriptorStore::match(std::span<const Pair> pairs, const MatchOptions& options,
                            const Consumer& consume, const Stream& stream) {
  state_->check(stream);
  const std::scoped_lock lock(state_->mutex);
  SetCache& cache = state_->cache;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    if (const auto id = std::max(pairs[i].first, pairs[i].second); id >= cache.size()) {
      fail("pair {} names image {}, but the store holds only {}", i, id, cache.size());
    }
  }
  const std::vector<std::size_t> order = order_pairs(pairs, cache);
  followed_by(stream, cache.stream(), [&] {
    for (std::span rest(order); !rest.empty();) {
      const StoreBatch batch = next_batch(pairs, rest, cache);
      const std::span which = rest.first(batch.pairs);
      rest = rest.subspan(batch.pairs);
      cache.fetch(batch.ids, stream);
      std::vector<SetPair> sets;
      for (const std::size_t i : which) {
        sets.push_back({cache.ready(pairs[i].first), cache.ready(pairs[i].second)});
      }
      consume(which, tiepoint::match(sets, options, stream));
    }
  });
}

std::size_t DescriptorStore::size() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->cache.size();
}

DescriptorStore::Usage DescriptorStore::usage() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->cache.usage();
}

}  // namespace tiepoint
