#include "matching/set_cache.h"

#include <utility>

#include "core/fail.h"

namespace tiepoint::matching {

void Tier::use(std::uint32_t id, std::size_t bytes) {
  if (id >= places_.size()) places_.resize(id + 1);
  if (const auto place = places_[id]) {
    order_.splice(order_.end(), order_, *place);
  } else {
    places_[id] = order_.insert(order_.end(), id);
    used_ += bytes;
  }
}

void Tier::remove(std::uint32_t id, std::size_t bytes) {
  if (const auto place = std::exchange(places_[id], std::nullopt)) order_.erase(*place);
  used_ -= bytes;
}

SetCache::SetCache(Device device, const StoreOptions& options)
    : stream_(device),
      ready_(device.is_cuda() ? options.gpu_budget : options.host_budget),
      host_(device.is_cuda() ? options.host_budget : 0),
      disk_(options.folder) {}

DescriptorStore::Usage SetCache::usage() const {
  if (stream_.is_cuda()) return {ready_.used(), host_.used(), disk_.size()};
  return {0, ready_.used(), disk_.size()};
}

void SetCache::add(const DescriptorSet& set) {
  if (set.bytes() > ready_.budget() / 2) {
    fail("these descriptors take {} bytes, so {} must be at least {} to hold a pair, not {}",
         set.bytes(), stream_.is_cuda() ? "gpu_budget" : "host_budget", 2 * set.bytes(),
         ready_.budget());
  }
  const PreparedSet& prepared = *PreparedSet::of(set);
  if (!entries_.empty() && prepared.format != entries_[0].format) {
    fail("these descriptors are {}, but the store holds {}", describe(prepared.format),
         describe(entries_[0].format));
  }
  while (!ready_.has_room(set.bytes())) evict_oldest();
  Entry& entry = entries_.emplace_back();
  entry.format = prepared.format;
  entry.count = prepared.count;
  entry.part_bytes = {prepared.rows.size(), prepared.digest.size(), prepared.buckets.size()};
  entry.bytes = set.bytes();
  entry.ready = set;
  ready_.use(static_cast<std::uint32_t>(entries_.size() - 1), entry.bytes);
}

void SetCache::fetch(std::span<const std::uint32_t> ids, const Stream& user) {
  const std::uint64_t previous = fetches_++;
  for (const std::uint32_t id : ids) {
    if (entries_[id].ready) ready_.use(id, bytes(id));
  }
  for (const std::uint32_t id : ids) {
    if (entries_[id].ready) continue;
    while (!ready_.has_room(bytes(id))) {
      if (entries_[ready_.oldest()].last_fetch == previous) stream_.wait_for(user);
      evict_oldest();
    }
    load(id);
  }
  for (const std::uint32_t id : ids) entries_[id].last_fetch = fetches_;
  user.wait_for(stream_);
  stream_.wait_for(user);  // From here on, what the previous batch used may be freed.
}

void SetCache::evict_oldest() {
  const std::uint32_t id = ready_.oldest();
  Entry& entry = entries_[id];
  if (entry.bytes > 0 && entry.on_host.empty() && !entry.on_disk) {
    const PreparedSet& set = *PreparedSet::of(ready(id));
    Buffer<std::byte> bytes(entry.bytes, Stream());
    std::byte* to = bytes.data();
    stream_.synchronize();  // A copy that waits would hold up those of other threads.
    for (const auto part :
         {std::as_bytes(set.rows.span()), set.digest.span(), set.buckets.span()}) {
      copy(part, to, stream_);
      to += part.size();
    }
    stream_.synchronize();
    if (entry.bytes <= host_.budget()) {
      keep_on_host(id, std::move(bytes));
    } else {
      entry.on_disk = disk_.append(bytes);
    }
  }
  entry.ready.reset();
  ready_.remove(id, entry.bytes);
}

void SetCache::keep_on_host(std::uint32_t id, Buffer<std::byte> bytes) {
  while (!host_.has_room(bytes.size())) {
    const std::uint32_t oldest = host_.oldest();
    Entry& entry = entries_[oldest];
    if (!entry.on_disk && !entry.ready) entry.on_disk = disk_.append(entry.on_host);
    entry.on_host = {};
    host_.remove(oldest, entry.bytes);
  }
  host_.use(id, bytes.size());
  entries_[id].on_host = std::move(bytes);
}

void SetCache::load(std::uint32_t id) {
  Entry& entry = entries_[id];
  Buffer<std::byte> from_disk;
  if (!entry.on_host.empty()) {
    host_.use(id, entry.bytes);
  } else if (entry.on_disk) {
    from_disk = Buffer<std::byte>(entry.bytes, Stream());
    disk_.read(*entry.on_disk, from_disk);
  }
  const auto [rows, digest, buckets] = entry.part_bytes;
  PreparedSet set{
      entry.format, entry.count, {rows, stream_}, {digest, stream_}, {buckets, stream_}};
  std::span<const std::byte> from = from_disk.empty() ? entry.on_host : from_disk;
  for (const auto part :
       {std::as_writable_bytes(set.rows.span()), set.digest.span(), set.buckets.span()}) {
    copy(from.first(part.size()), part.data(), stream_);
    from = from.subspan(part.size());
  }
  entry.ready = PreparedSet::share(std::move(set));
  ready_.use(id, entry.bytes);
}

}  // namespace tiepoint::matching
