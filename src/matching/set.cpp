#include "matching/set.h"

#include <algorithm>
#include <bit>

#include "compute/algorithms.h"
#include "compute/for_each.h"
#include "core/fail.h"
#include "matching/cascade.h"
#include "matching/pack_kernels.h"
#include "matching/screen.h"
#include "matching/sketch.h"

namespace tiepoint::matching {
namespace {

using Element = DescriptorView::Element;

constexpr std::size_t kMostDescriptors = std::size_t{1} << 28U;
/// The squared distance of longer byte vectors would not fit 32 bits.
constexpr std::size_t kLongest = 65536;
constexpr std::size_t kSiftLength = 128;

Kind kind_of(const DescriptorView& descriptors, const SetOptions& options) {
  const bool is_bytes = descriptors.element == Element::kUint8;
  if (options.four_bit || options.hashed) {
    if (!is_bytes || options.metric != Metric::kL2 || descriptors.length != kSiftLength) {
      fail("{} is for SIFT: it needs descriptors of {} bytes under L2",
           options.four_bit ? "four_bit" : "hashed", kSiftLength);
    }
    if (options.four_bit && options.hashed) fail("a set can be four_bit or hashed, but not both");
  }
  if (options.four_bit) return Kind::kNibbles;
  if (options.metric == Metric::kHamming) {
    if (!is_bytes) fail("the Hamming metric needs bits packed in bytes, but got floats");
    return Kind::kBits;
  }
  if (options.metric == Metric::kCosine && is_bytes) {
    fail("the cosine metric needs floats, but got bytes: convert them, or use L2");
  }
  return is_bytes ? Kind::kBytes : Kind::kFloats;
}

Format format_of(const DescriptorView& descriptors, const SetOptions& options) {
  if (descriptors.length == 0 || descriptors.length > kLongest) {
    fail("descriptors must have 1 to {} elements, not {}", kLongest, descriptors.length);
  }
  const Kind kind = kind_of(descriptors, options);
  const auto length = static_cast<std::uint32_t>(descriptors.length);
  // The tensor-core loops exist for a few powers of two.
  const std::uint32_t width =
      length > 256 ? round_up(length, 32)
                   : std::max(std::bit_ceil(length), kind == Kind::kBits ? 32U : 64U);
  std::uint32_t stride = width;
  if (kind == Kind::kNibbles) stride /= 2;
  if (kind == Kind::kFloats) stride *= sizeof(float);
  return {kind, options.metric, length, stride};
}

void pack_floats(const DescriptorView& descriptors, PreparedSet& set, const Stream& stream) {
  const Format& format = set.format;
  const bool normalise = format.metric == Metric::kCosine;
  Buffer<std::uint8_t> zero_row(normalise ? format.stride : 0, stream);
  fill_bytes(zero_row, 0, stream);
  StatusWord status(stream);
  for_each(set.view().padded_count(),
           PackFloats{descriptors.data, reinterpret_cast<float*>(set.rows.data()), zero_row.data(),
                      set.count, format.length, format.stride,
                      descriptors.element == Element::kFloat16, normalise, status.reporter()},
           stream);
  const std::optional<Fault> fault = status.read();
  if (!fault) return;
  if (fault->code == PackFloats::kZeroVector) {
    fail("descriptor {} is zero or nearly so, and has no cosine with any other: leave it out",
         fault->item);
  }
  fail("descriptor {} holds NaN, infinity or a value beyond {}: leave it out", fault->item,
       PackFloats::kLargest);
}

Buffer<std::byte> make_digest(const PreparedSet& set, const Stream& stream) {
  if constexpr (kHasCuda) {
    if (stream.is_cuda()) return make_screen_digest(set.view(), set.format, stream);
  }
  return make_sketch(set.view(), set.format);
}

std::shared_ptr<const PreparedSet> prepare(const DescriptorView& descriptors,
                                           const SetOptions& options, const Stream& stream) {
  const std::size_t most = options.hashed ? kMostHashedRows : kMostDescriptors;
  if (descriptors.count > most) {
    fail("such a set holds at most {} descriptors, not {}: split it", most, descriptors.count);
  }
  if (descriptors.data == nullptr && descriptors.count > 0) {
    fail("the view has {} descriptors, but its data is null", descriptors.count);
  }
  auto set = std::make_shared<PreparedSet>();
  const Format format = set->format = format_of(descriptors, options);
  set->count = static_cast<std::uint32_t>(descriptors.count);
  set->rows = Buffer<std::uint8_t>(set->view().padded_count() * format.stride, stream);
  if (format.kind == Kind::kFloats) {
    pack_floats(descriptors, *set, stream);
  } else {
    for_each(set->view().padded_count(),
             PackBytes{static_cast<const std::uint8_t*>(descriptors.data), set->rows.data(),
                       set->count, format.length, format.stride, options.four_bit},
             stream);
  }
  if (set->count == 0) return set;
  set->digest = make_digest(*set, stream);
  if (options.hashed) set->buckets = make_buckets(set->view(), stream);
  return set;
}

}  // namespace

std::string describe(const Format& format) {
  switch (format.kind) {
    case Kind::kBytes:
      return fmt::format("{} bytes under L2", format.length);
    case Kind::kNibbles:
      return "4-bit SIFT";
    case Kind::kBits:
      return fmt::format("{} bytes under Hamming", format.length);
    case Kind::kFloats:
      break;
  }
  return fmt::format("{} floats under {}", format.length,
                     format.metric == Metric::kCosine ? "the cosine" : "L2");
}

}  // namespace tiepoint::matching

namespace tiepoint {

DescriptorSet::DescriptorSet(const DescriptorView& descriptors, const SetOptions& options,
                             const Stream& stream)
    : prepared_(matching::prepare(descriptors, options, stream)) {}

std::size_t DescriptorSet::size() const { return prepared_ ? prepared_->count : 0; }

std::size_t DescriptorSet::bytes() const {
  return prepared_ ? prepared_->rows.size() + prepared_->digest.size() + prepared_->buckets.size()
                   : 0;
}

}  // namespace tiepoint
