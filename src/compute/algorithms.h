// Whole-array operations on either device. All spans are in the stream's memory. None of these
// synchronises, except fetch(), and all give the same bits at any thread count.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ranges>
#include <span>

#include "tiepoint/buffer.h"

namespace tiepoint {
namespace detail {
void fill_bytes(void* memory, std::uint8_t byte, std::size_t bytes, const Stream& stream);
}

/// Sets every byte: 0 for zeros of any type, 0xff for the largest unsigned values.
template <std::ranges::contiguous_range Range>
void fill_bytes(Range&& values, std::uint8_t byte, const Stream& stream) {
  detail::fill_bytes(values.data(), byte, values.size() * sizeof(*values.data()), stream);
}

/// One value, brought to the host after all queued work.
template <class T>
T fetch(const T* value, const Stream& stream) {
  T host;
  copy(std::span(value, 1), &host, stream);
  stream.synchronize();
  return host;
}

/// Replaces each value by the sum of those before it. An extra last element thus gets the total.
void exclusive_scan(std::span<std::uint32_t> values, const Stream& stream);

/// Sorts by rising key, keeping the order of equal keys. Keys must be below 2^key_bits.
void sort_by_key(std::span<std::uint32_t> keys, std::span<std::uint32_t> values, int key_bits,
                 const Stream& stream);
void sort_by_key(std::span<std::uint64_t> keys, std::span<std::uint32_t> values, int key_bits,
                 const Stream& stream);

/// Writes the sum to `*total`, adding in a tree that depends on the length and the device alone.
void sum(std::span<const double> values, double* total, const Stream& stream);

}  // namespace tiepoint
