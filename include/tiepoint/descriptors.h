// Descriptors as the matcher takes them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "tiepoint/stream.h"

namespace tiepoint {

/// Somebody else's array of `count` descriptors, row after row with no gaps, in the memory of the
/// stream that it is passed with.
struct DescriptorView {
  enum class Element : std::uint8_t { kUint8, kFloat16, kFloat32 };

  const void* data = nullptr;
  std::size_t count = 0;
  std::size_t length = 128;  ///< Elements in a descriptor. Bits count in bytes.
  Element element = Element::kUint8;
};

enum class Metric : std::uint8_t {
  kL2,       ///< Bytes or floats.
  kHamming,  ///< Bytes that hold bits.
  kCosine,   ///< Floats: one minus the cosine of the angle.
};

struct SetOptions {
  Metric metric = Metric::kL2;

  /// Keeps four bits of each of SIFT's 128 bytes. Distances are between the quantised descriptors,
  /// in the unit of the bytes.
  bool four_bit = false;

  /// Also sorts SIFT's descriptors into buckets, which MatchOptions::approximate needs. It takes
  /// 200 more bytes for each.
  bool hashed = false;
};

namespace matching {
struct PreparedSet;
}

/// A copy of one image's descriptors, with all that matching needs of them computed once. It never
/// changes, and copies of the handle share it, so any number of threads may match it at once.
///
/// Like a Buffer, it is made and freed in the order of its own stream. To match it on another
/// stream, make that one wait_for() this one, and keep the set until the matching is done.
class TIEPOINT_API DescriptorSet {
 public:
  /// No descriptors: it can be matched with any set, and finds nothing.
  DescriptorSet() = default;

  /// Floats are checked, which synchronises the stream: NaN, a magnitude above 10¹⁵, and a zero
  /// vector under the cosine are InputErrors.
  DescriptorSet(const DescriptorView& descriptors, const SetOptions& options, const Stream& stream);
  DescriptorSet(const DescriptorView& descriptors, const Stream& stream)
      : DescriptorSet(descriptors, {}, stream) {}

  [[nodiscard]] std::size_t size() const;

  /// The memory that it holds on its device.
  [[nodiscard]] std::size_t bytes() const;

 private:
  friend struct matching::PreparedSet;
  std::shared_ptr<const matching::PreparedSet> prepared_;
};

}  // namespace tiepoint
