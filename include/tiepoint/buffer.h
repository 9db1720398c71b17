// Arrays in a device's memory.
#pragma once

#include <cstddef>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "tiepoint/stream.h"

namespace tiepoint {
namespace detail {
TIEPOINT_API void* allocate(std::size_t bytes, const Stream& stream);
TIEPOINT_API void deallocate(void* memory, const Stream& stream) noexcept;
TIEPOINT_API void copy_bytes(const void* from, void* to, std::size_t bytes, const Stream& stream);
}  // namespace detail

/// Owns an uninitialised array on a stream's device, aligned to 64 bytes, and converts to
/// std::span. Memory is taken and returned in the stream's order, so a buffer may be destroyed
/// while that stream's work on it is still queued. GPU memory comes from a pool that keeps what it
/// gets.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  Buffer(std::size_t size, Stream stream)
      : stream_(std::move(stream)),
        data_(static_cast<T*>(detail::allocate(size * sizeof(T), stream_))),
        size_(size) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    Buffer(std::move(other)).swap(*this);
    return *this;
  }
  ~Buffer() { detail::deallocate(data_, stream_); }

  [[nodiscard]] const Stream& stream() const { return stream_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  // These point into the device's memory.
  [[nodiscard]] T* data() { return data_; }
  [[nodiscard]] const T* data() const { return data_; }
  [[nodiscard]] T* begin() { return data_; }
  [[nodiscard]] const T* begin() const { return data_; }
  [[nodiscard]] T* end() { return data_ + size_; }
  [[nodiscard]] const T* end() const { return data_ + size_; }
  [[nodiscard]] std::span<T> span() { return {data_, size_}; }
  [[nodiscard]] std::span<const T> span() const { return {data_, size_}; }

  /// Keeps the first `size` elements, if there are more. The memory stays.
  void truncate(std::size_t size) { size_ = size < size_ ? size : size_; }

 private:
  void swap(Buffer& other) noexcept {
    std::swap(stream_, other.stream_);
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
  }

  Stream stream_;
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

/// Queues a copy of all of `from` to `to`; each is on the host or on the stream's device. Ordinary
/// host memory may be reused at once if it is the source, and read after a synchronisation if it is
/// the target.
template <std::ranges::contiguous_range Range>
void copy(const Range& from, std::ranges::range_value_t<Range>* to, const Stream& stream) {
  detail::copy_bytes(std::ranges::data(from), to, std::ranges::size(from) * sizeof(*to), stream);
}

template <std::ranges::contiguous_range Range>
Buffer<std::ranges::range_value_t<Range>> to_device(const Range& values, const Stream& stream) {
  Buffer<std::ranges::range_value_t<Range>> buffer(std::ranges::size(values), stream);
  copy(values, buffer.data(), stream);
  return buffer;
}

/// Synchronises the stream.
template <std::ranges::contiguous_range Range>
std::vector<std::ranges::range_value_t<Range>> to_host(const Range& values, const Stream& stream) {
  std::vector<std::ranges::range_value_t<Range>> host(std::ranges::size(values));
  copy(values, host.data(), stream);
  stream.synchronize();
  return host;
}

template <class T>
std::vector<T> to_host(const Buffer<T>& buffer) {
  return to_host(buffer.span(), buffer.stream());
}

}  // namespace tiepoint
