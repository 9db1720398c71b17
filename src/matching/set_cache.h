// Prepared sets in three tiers: ready to be matched, as plain bytes on the host, and on disk. On
// the CPU, ready sets are in the host's memory already, and there is no middle tier. Sets never
// change, so each is written to a lower tier at most once while it stays there.
#pragma once

#include <array>
#include <cstdint>
#include <list>
#include <optional>
#include <span>
#include <vector>

#include "matching/set.h"
#include "matching/spill_file.h"
#include "tiepoint/descriptor_store.h"

namespace tiepoint::matching {

/// The sets in one tier, from the least recently used on.
class Tier {
 public:
  explicit Tier(std::size_t budget) : budget_(budget) {}

  /// Enters the set if it is new.
  void use(std::uint32_t id, std::size_t bytes);
  void remove(std::uint32_t id, std::size_t bytes);

  [[nodiscard]] std::uint32_t oldest() const { return order_.front(); }
  [[nodiscard]] bool has_room(std::size_t bytes) const { return bytes <= budget_ - used_; }
  [[nodiscard]] std::size_t budget() const { return budget_; }
  [[nodiscard]] std::size_t used() const { return used_; }

 private:
  std::size_t budget_;
  std::size_t used_ = 0;
  std::list<std::uint32_t> order_;
  std::vector<std::optional<std::list<std::uint32_t>::iterator>> places_;
};

class SetCache {
 public:
  SetCache(Device device, const StoreOptions& options);

  /// Sets are made, moved and freed on this stream.
  [[nodiscard]] const Stream& stream() const { return stream_; }

  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] std::size_t rows(std::uint32_t id) const { return entries_[id].count; }
  [[nodiscard]] std::size_t bytes(std::uint32_t id) const { return entries_[id].bytes; }
  [[nodiscard]] std::size_t ready_budget() const { return ready_.budget(); }
  [[nodiscard]] DescriptorStore::Usage usage() const;

  void add(const DescriptorSet& set);

  /// Makes ready a batch of sets that fits the budget, for work that is then queued on `user`. The
  /// batch before may still be running there: it is waited for only if its room is needed.
  void fetch(std::span<const std::uint32_t> ids, const Stream& user);

  /// Only for a set of the last fetch.
  [[nodiscard]] const DescriptorSet& ready(std::uint32_t id) const { return *entries_[id].ready; }

 private:
  struct Entry {
    Format format;
    std::uint32_t count = 0;
    std::array<std::size_t, 3> part_bytes{};
    std::size_t bytes = 0;
    std::uint64_t last_fetch = 0;

    std::optional<DescriptorSet> ready;
    Buffer<std::byte> on_host;
    std::optional<std::size_t> on_disk;
  };

  void evict_oldest();
  void keep_on_host(std::uint32_t id, Buffer<std::byte> bytes);
  void load(std::uint32_t id);

  Stream stream_;
  Tier ready_, host_;
  SpillFile disk_;
  std::vector<Entry> entries_;
  std::uint64_t fetches_ = 0;
};

}  // namespace tiepoint::matching
