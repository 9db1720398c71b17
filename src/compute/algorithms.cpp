#include "compute/algorithms.h"

#include <utility>
#include <vector>

#include "compute/cuda_backend.h"
#include "compute/for_each.h"
#include "compute/sum_kernel.h"

namespace tiepoint {
namespace {

/// A least-significant-digit radix sort, in which each thread counts and moves one slice.
template <class Key>
void sort_on_cpu(std::span<Key> keys, std::span<std::uint32_t> values, int key_bits) {
  constexpr int kMostDigitBits = 11;
  constexpr std::size_t kLeastSlice = 32768;
  const int passes = divide_up(key_bits, kMostDigitBits);
  const int digit_bits = divide_up(key_bits, passes);
  const std::size_t digits = std::size_t{1} << digit_bits;
  const std::size_t count = keys.size();
  const auto slices = min<std::size_t>(thread_count(), divide_up(count, kLeastSlice));

  const Stream cpu;
  Buffer<Key> spare_keys(count, cpu);
  Buffer<std::uint32_t> spare_values(count, cpu);
  std::pair from(keys.data(), values.data());
  std::pair to(spare_keys.data(), spare_values.data());
  std::vector<std::size_t> places;
  for (int pass = 0; pass < passes; ++pass) {
    const auto for_each_key = [&, shift = pass * digit_bits](auto visit) {
      parallel_for(slices, [&](std::size_t slice) {
        std::size_t* slice_places = &places[slice * digits];
        const std::size_t end = (slice + 1) * count / slices;
        for (std::size_t i = slice * count / slices; i < end; ++i) {
          visit(i, slice_places[(from.first[i] >> shift) & (digits - 1)]);
        }
      });
    };
    places.assign(slices * digits, 0);
    for_each_key([](std::size_t /*i*/, std::size_t& tally) { ++tally; });
    std::size_t next = 0;
    for (std::size_t digit = 0; digit < digits; ++digit) {
      for (std::size_t slice = 0; slice < slices; ++slice) {
        next += std::exchange(places[slice * digits + digit], next);
      }
    }
    for_each_key([from, to](std::size_t i, std::size_t& place) {
      to.first[place] = from.first[i];
      to.second[place++] = from.second[i];
    });
    std::swap(from, to);
  }
  if (from.first != keys.data()) {
    copy(spare_keys, keys.data(), cpu);
    copy(spare_values, values.data(), cpu);
  }
}

template <class Key>
void sort_on(const Stream& stream, std::span<Key> keys, std::span<std::uint32_t> values,
             int key_bits) {
  if (keys.size() < 2 || key_bits == 0) return;
  if constexpr (kHasCuda) {
    if (stream.is_cuda()) {
      cuda_backend::sort_by_key(keys, values, key_bits, stream);
      return;
    }
  }
  sort_on_cpu(keys, values, key_bits);
}

}  // namespace

void exclusive_scan(std::span<std::uint32_t> values, const Stream& stream) {
  if (values.empty()) return;
  if constexpr (kHasCuda) {
    if (stream.is_cuda()) {
      cuda_backend::exclusive_scan(values, stream);
      return;
    }
  }
  std::uint32_t total = 0;
  for (std::uint32_t& value : values) total += std::exchange(value, total);
}

void sort_by_key(std::span<std::uint32_t> keys, std::span<std::uint32_t> values, int key_bits,
                 const Stream& stream) {
  sort_on(stream, keys, values, key_bits);
}

void sort_by_key(std::span<std::uint64_t> keys, std::span<std::uint32_t> values, int key_bits,
                 const Stream& stream) {
  sort_on(stream, keys, values, key_bits);
}

void sum(std::span<const double> values, double* total, const Stream& stream) {
  Buffer<double> level;
  while (values.size() > SumChunks::kChunk) {
    Buffer<double> sums(divide_up(values.size(), SumChunks::kChunk), stream);
    for_each(sums.size(), SumChunks{values, sums.data()}, stream);
    level = std::move(sums);
    values = level;
  }
  for_each(1, SumChunks{values, total}, stream);
}

}  // namespace tiepoint
