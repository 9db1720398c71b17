// What a DescriptorSet holds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "matching/kinds.h"
#include "tiepoint/buffer.h"
#include "tiepoint/descriptors.h"

namespace tiepoint::matching {

/// Sets are padded with zero rows to a multiple of this, the targets that inner loops take at once.
inline constexpr std::uint32_t kStripRows = 64;

/// What two sets must share to be matched.
struct Format {
  Kind kind = Kind::kBytes;
  Metric metric = Metric::kL2;
  std::uint32_t length = 0;  ///< In the caller's elements.
  std::uint32_t stride = 0;  ///< Bytes from one stored row to the next.
  friend bool operator==(const Format&, const Format&) = default;
};

/// For people: "128 bytes under L2".
std::string describe(const Format& format);

/// A set as kernels see it.
struct SetView {
  const std::uint8_t* rows = nullptr;
  /// What this device's fast search has computed of the rows: see screen.h and sketch.h. Null where
  /// the plain search is used.
  const std::byte* digest = nullptr;
  std::uint32_t count = 0;
  const std::byte* buckets = nullptr;  ///< See cascade.h. Null unless asked for.

  [[nodiscard]] TIEPOINT_INLINE std::uint32_t strips() const {
    return (count + kStripRows - 1) / kStripRows;
  }
  [[nodiscard]] TIEPOINT_INLINE std::size_t padded_count() const {
    return std::size_t{strips()} * kStripRows;
  }
};

/// The buffers hold no pointers, so they can be moved to other memory and back.
struct PreparedSet {
  Format format;
  std::uint32_t count = 0;
  Buffer<std::uint8_t> rows;
  Buffer<std::byte> digest, buckets;

  [[nodiscard]] SetView view() const { return {rows.data(), digest.data(), count, buckets.data()}; }

  /// Null for a set that was made from nothing.
  static const PreparedSet* of(const DescriptorSet& set) { return set.prepared_.get(); }

  static DescriptorSet share(PreparedSet prepared) {
    DescriptorSet set;
    set.prepared_ = std::make_shared<const PreparedSet>(std::move(prepared));
    return set;
  }
};

}  // namespace tiepoint::matching
