// Arrays that may take gigabytes.
#pragma once

#include <algorithm>
#include <cstddef>

#include "tiepoint/buffer.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint {

/// A host array of a fixed size. Unlike a vector's, its pages are first touched by all threads.
template <class T>
class LargeArray {
 public:
  LargeArray() = default;
  /// Uninitialised.
  explicit LargeArray(std::size_t size) : values_(size, Stream()) {}
  LargeArray(std::size_t size, const T& value) : LargeArray(size) {
    parallel_ranges(size, kGrain, [&](std::size_t begin, std::size_t end) {
      std::fill(values_.data() + begin, values_.data() + end, value);
    });
  }
  LargeArray(const LargeArray& other) : LargeArray(other.size()) {
    parallel_ranges(size(), kGrain, [&](std::size_t begin, std::size_t end) {
      std::copy(other.data() + begin, other.data() + end, values_.data() + begin);
    });
  }
  LargeArray(LargeArray&&) noexcept = default;
  LargeArray& operator=(const LargeArray&) = delete;
  LargeArray& operator=(LargeArray&&) noexcept = default;
  ~LargeArray() = default;

  [[nodiscard]] std::size_t size() const { return values_.size(); }
  [[nodiscard]] const T* data() const { return values_.data(); }
  [[nodiscard]] std::span<T> span() { return values_.span(); }
  T& operator[](std::size_t i) { return values_.data()[i]; }
  const T& operator[](std::size_t i) const { return values_.data()[i]; }

 private:
  static constexpr std::size_t kGrain = std::size_t{1} << 18U;
  Buffer<T> values_;
};

}  // namespace tiepoint
