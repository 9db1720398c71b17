// The descriptors of more images than fit in memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <memory>
#include <span>

#include "tiepoint/match.h"

namespace tiepoint {

struct StoreOptions {
  static constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();

  SetOptions sets;

  /// The most bytes of sets in a GPU's memory, and in the host's. Each must hold any pair that is
  /// matched there. The matcher's scratch memory and results come on top.
  std::size_t gpu_budget = kUnlimited;
  std::size_t host_budget = kUnlimited;

  /// Where the rest goes, in one file that lasts as long as the store. Empty for the system's
  /// temporary folder, which on some systems is memory too.
  std::filesystem::path folder;
};

/// Prepares each image's descriptors once, and moves the least recently used from the GPU to the
/// host and on to disk. Budgets never change a result. Calls from several threads take turns.
class TIEPOINT_API DescriptorStore {
 public:
  /// Images, by what add() returned.
  struct Pair {
    std::uint32_t first, second;
  };

  /// Pair p of `matches` is `pairs[which[p]]`. The GPU may still be working on them. It must not
  /// call the store.
  using Consumer = std::function<void(std::span<const std::size_t> which, Matches matches)>;

  /// Bytes of sets. A set that has been moved down once may be in several places.
  struct Usage {
    std::size_t gpu = 0, host = 0, disk = 0;
  };

  explicit DescriptorStore(Device device, const StoreOptions& options = {});
  DescriptorStore(DescriptorStore&& other) noexcept;
  DescriptorStore& operator=(DescriptorStore&& other) noexcept;
  ~DescriptorStore();

  /// Copies an image's descriptors, and returns how many images came before it.
  std::uint32_t add(const DescriptorView& descriptors, const Stream& stream);

  /// Matches the pairs in batches, in an order that moves few sets, and hands each batch over as
  /// soon as it is queued. The sets of the next batch are fetched while the GPU works on it.
  void match(std::span<const Pair> pairs, const MatchOptions& options, const Consumer& consume,
             const Stream& stream);

  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] Usage usage() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tiepoint
