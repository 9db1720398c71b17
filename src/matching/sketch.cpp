#include "matching/sketch.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <vector>

#include "matching/principal_axes.h"
#include "tiepoint/detail/cpu_launch.h"

namespace tiepoint::matching {

/// The digest is this, the biases, the strips, the centre and the axes.
struct alignas(64) Sketch::Header {
  std::uint32_t length = 0;  ///< Of a sketch.
  std::uint32_t width = 0;   ///< Of a row, in elements; 0 for bits.
  float scale = 1;
  float margin = 0;  ///< The furthest that rounding moved a row.

  /// Where sketches are as long as rows, there is no projection.
  [[nodiscard]] bool has_axes() const { return length < width; }
};

namespace {

using Header = Sketch::Header;
using Block = Lanes<float, kDenseBlock>;

constexpr std::uint32_t kFewestRows = 128;
constexpr std::uint32_t kWidest = 4096;
constexpr std::size_t kSampleRows = 512;

/// No sketch is longer than this, so that half a squared distance fits 16 bits.
constexpr int kRadius = 180;
/// Added to |t|² / 2 - q·t, which is at least -|q|² / 2.
constexpr int kScoreOffset = kRadius * kRadius / 2 + 1;

/// The part of the variance that the axes keep. More makes scoring slower, and less leaves more
/// rows to be checked.
constexpr float kKeptVariance = 0.8F;

std::uint32_t width_of(const Format& format) {
  if (format.kind == Kind::kFloats) return format.stride / sizeof(float);
  return format.kind == Kind::kNibbles ? 2 * format.stride : format.stride;
}

/// Where the parts of a digest lie.
struct Parts {
  Parts(const Header& header, std::size_t rows)
      : strips(biases + rows * sizeof(std::uint16_t)),
        centre(strips + rows * header.length),
        axes(centre + header.width * sizeof(float)),
        end(axes + (header.has_axes() ? sizeof(float) * header.width * header.length : 0)) {}

  std::size_t biases = sizeof(Header);
  std::size_t strips, centre, axes, end;
};

TIEPOINT_INLINE void centre_row(const std::uint8_t* __restrict row, const Format& format,
                                const float* __restrict centre, float* __restrict centred) {
  const std::size_t width = width_of(format);
  if (format.kind == Kind::kFloats) {
    std::memcpy(centred, row, format.stride);
  } else if (format.kind == Kind::kBytes) {
    std::copy_n(row, width, centred);
  } else {
    for (std::size_t i = 0; i < width / 2; ++i) {
      centred[i] = static_cast<float>(row[i] & 15U);
      centred[i + width / 2] = static_cast<float>(row[i] >> 4U);
    }
  }
  for (std::size_t i = 0; i < width; ++i) centred[i] -= centre[i];
}

void split_nibbles(const std::uint8_t* row, std::size_t bytes, std::uint8_t* nibbles,
                   std::size_t step) {
  for (std::size_t i = 0; i < bytes; ++i) {
    nibbles[2 * i * step] = row[i] & 15U;
    nibbles[(2 * i + 1) * step] = row[i] >> 4U;
  }
}

struct Rounding {
  int squared_norm, sum;
  float error;
};

/// Rounds projected coordinates to a sketch, in place.
TIEPOINT_INLINE Rounding round_to_sketch(std::span<float> values, float scale) {
  constexpr float kToWhole = 0x1.8p23F;
  constexpr float kFloatError = 0.25F;  // Far above that of the projection, in the same units.
  Block squares = 0;
  for (std::size_t i = 0; i < values.size(); i += kDenseBlock) {
    squares += square(Block::load(&values[i]));
  }
  const float radius = kRadius - 1 - sqrt(static_cast<float>(values.size())) / 2;
  const float factor = min(scale, radius / sqrt(lane_sum(squares)));
  Block sum = 0;
  Block errors = 0;
  squares = 0;
  for (std::size_t i = 0; i < values.size(); i += kDenseBlock) {
    const Block exact =
        min(max(Block::load(&values[i]) * factor, Block(-kSketchLimit)), Block(kSketchLimit));
    const Block whole = (exact + kToWhole) - kToWhole;
    whole.store(&values[i]);
    sum += whole;
    squares += square(whole);
    errors += square(whole - exact);
  }
  return {static_cast<int>(lane_sum(squares)), static_cast<int>(lane_sum(sum)),
          sqrt(lane_sum(errors)) + kFloatError};
}

/// Sketches one block of rows. It is a kernel, of one item, for the sake of its instruction set.
struct SketchRows {
  static constexpr int kLanes = 1;
  const std::uint8_t* const* rows;
  Format format;
  const std::byte* digest;
  Parts parts;
  float* sketches;  ///< [row][length], and then room for the centred rows.
  Rounding* roundings;

  TIEPOINT_INLINE void operator()(std::size_t /*item*/) const {
    const auto& header = *reinterpret_cast<const Header*>(digest);
    float* centred = header.has_axes() ? sketches + kDenseBlock * header.length : sketches;
    for (std::size_t i = 0; i < kDenseBlock; ++i) {
      centre_row(rows[i], format, reinterpret_cast<const float*>(digest + parts.centre),
                 centred + i * header.width);
    }
    if (header.has_axes()) {
      multiply(centred, reinterpret_cast<const float*>(digest + parts.axes), kDenseBlock,
               header.width, header.length, sketches);
    }
    for (std::size_t i = 0; i < kDenseBlock; ++i) {
      roundings[i] = round_to_sketch({sketches + i * header.length, header.length}, header.scale);
    }
  }
};

/// Calls `take(i, sketch, rounding)` for a block of rows.
template <class Take>
void sketch_rows(const std::uint8_t* const* rows, const SetView& set, const Format& format,
                 Take take) {
  static_assert(kDenseBlock == kScoredQueries);
  const auto& header = *reinterpret_cast<const Header*>(set.digest);
  thread_local std::vector<float> sketches;
  sketches.resize(kDenseBlock * (header.length + header.width));
  std::array<Rounding, kDenseBlock> roundings{};
  detail::launch_cpu(1, SketchRows{rows, format, set.digest, Parts(header, set.padded_count()),
                                   sketches.data(), roundings.data()});
  for (std::size_t i = 0; i < kDenseBlock; ++i) {
    take(i, std::span<const float>(&sketches[i * header.length], header.length), roundings[i]);
  }
}

/// The mean square of each column.
std::vector<float> variances_of(std::span<const float> matrix, std::size_t columns) {
  std::vector<float> variances(columns);
  const float weight = static_cast<float>(columns) / static_cast<float>(matrix.size());
  for (std::size_t at = 0; at < matrix.size(); at += columns) {
    for (std::size_t i = 0; i < columns; ++i) variances[i] += weight * square(matrix[at + i]);
  }
  return variances;
}

struct Frame {
  Header header;
  std::vector<float> centre, axes;
};

/// Axes are fitted to half of a sample and judged on the other, where noise does not flatter them.
Frame fit_frame(const SetView& set, const Format& format) {
  const std::uint32_t width = width_of(format);
  const std::size_t half =
      std::min<std::size_t>(kSampleRows, set.count / 2 / kDenseBlock * kDenseBlock);
  Frame frame{{width, width}, std::vector<float>(width), {}};
  std::vector<float> sample(2 * half * width);
  for (std::size_t i = 0; i < 2 * half; ++i) {
    const std::size_t row = i * set.count / (2 * half);
    centre_row(set.rows + row * format.stride, format, frame.centre.data(),
               &sample[(i % 2 * half + i / 2) * width]);
  }
  for (std::size_t at = 0; at < sample.size(); at += width) {
    for (std::size_t i = 0; i < width; ++i) frame.centre[i] += sample[at + i] - sample[i];
  }
  for (std::size_t i = 0; i < width; ++i) {
    frame.centre[i] = sample[i] + frame.centre[i] / static_cast<float>(2 * half);
  }
  for (std::size_t at = 0; at < sample.size(); at += width) {
    for (std::size_t i = 0; i < width; ++i) sample[at + i] -= frame.centre[i];
  }

  const std::span<const float> judged = std::span(sample).last(half * width);
  std::vector<float> variances = variances_of(judged, width);
  float missing = kKeptVariance * std::reduce(variances.begin(), variances.end());
  const std::size_t tried = std::min<std::size_t>(width / 2, 128);
  const std::vector<float> axes =
      principal_axes(std::span(sample).first(half * width), width, tried);
  std::vector<float> projected(half * tried);
  multiply(judged.data(), axes.data(), half, width, tried, projected.data());
  const std::vector<float> along = variances_of(projected, tried);
  std::size_t length = 0;
  while (length < tried && missing > 0) missing -= along[length++];
  if (missing <= 0) {
    length = std::max(round_up(length, kDenseBlock), kDenseBlock);
    frame.header.length = static_cast<std::uint32_t>(length);
    variances.assign(along.data(), along.data() + length);
    for (std::size_t i = 0; i < width; ++i) {
      frame.axes.insert(frame.axes.end(), &axes[i * tried], &axes[i * tried] + length);
    }
  }
  // Most rows should fit the ball and the box. The cap keeps a cost's underflow inside the margin.
  frame.header.scale =
      std::min({0.85F * kRadius / sqrt(std::reduce(variances.begin(), variances.end())),
                0.5F * kSketchLimit / sqrt(std::ranges::max(variances)), 1e12F});
  return frame;
}

void fill_products(const SetView& set, const Format& format, std::byte* digest) {
  auto& header = *reinterpret_cast<Header*>(digest);
  const Parts parts(header, set.padded_count());
  auto* biases = reinterpret_cast<std::uint16_t*>(digest + parts.biases);
  auto* strips = reinterpret_cast<std::int8_t*>(digest + parts.strips);
  std::vector<float> errors(set.count);
  parallel_for(
      divide_up<std::size_t>(set.count, kDenseBlock),
      [&](std::size_t block) {
        std::array<const std::uint8_t*, kDenseBlock> rows{};
        for (std::size_t i = 0; i < kDenseBlock; ++i) {
          rows[i] = set.rows + (block * kDenseBlock + i) * format.stride;
        }
        sketch_rows(rows.data(), {set.rows, digest, set.count}, format,
                    [&](std::size_t i, std::span<const float> sketch, const Rounding& rounding) {
                      const std::size_t row = block * kDenseBlock + i;
                      if (row >= set.count) return;
                      std::int8_t* own = strips + row / kStripRows * kStripRows * sketch.size() +
                                         row % kStripRows * 2;
                      for (std::size_t k = 0; k < sketch.size(); ++k) {
                        own[k / 2 * 2 * kStripRows + k % 2] = static_cast<std::int8_t>(-sketch[k]);
                      }
                      // The last term takes back what the queries' offset adds.
                      biases[row] = static_cast<std::uint16_t>(
                          kScoreOffset + rounding.squared_norm / 2 + kSketchLimit * rounding.sum);
                      errors[row] = rounding.error;
                    });
      },
      32);
  header.margin = std::ranges::max(errors);
  std::fill(biases + set.count, biases + set.padded_count(), kNoScore);
}

void fill_nibbles(const SetView& set, const Format& format, std::byte* digest) {
  const auto& header = *reinterpret_cast<const Header*>(digest);
  const Parts parts(header, set.padded_count());
  auto* strips = reinterpret_cast<std::uint8_t*>(digest + parts.strips);
  for (std::size_t row = 0; row < set.count; ++row) {
    split_nibbles(set.rows + row * format.stride, format.stride,
                  strips + row / kStripRows * kStripRows * header.length + row % kStripRows,
                  kStripRows);
  }
  auto* biases = reinterpret_cast<std::uint16_t*>(digest + parts.biases);
  std::fill(biases + set.count, biases + set.padded_count(), kNoScore - 8 * format.stride);
}

}  // namespace

Buffer<std::byte> make_sketch(const SetView& set, const Format& format) {
  if (set.count < kFewestRows || width_of(format) > kWidest) return {};
  const bool is_bits = format.kind == Kind::kBits;
  const Frame frame = is_bits ? Frame{{2 * format.stride}, {}, {}} : fit_frame(set, format);
  const Parts parts(frame.header, set.padded_count());
  Buffer<std::byte> digest(parts.end, Stream());
  std::ranges::fill(digest, std::byte{});
  std::memcpy(digest.data(), &frame.header, sizeof(Header));
  std::ranges::copy(std::as_bytes(std::span(frame.centre)), digest.data() + parts.centre);
  std::ranges::copy(std::as_bytes(std::span(frame.axes)), digest.data() + parts.axes);
  (is_bits ? fill_nibbles : fill_products)(set, format, digest.data());
  return digest;
}

Sketch::Sketch(const SetView& set, const Format& format)
    : set_(set), format_(format), header_(reinterpret_cast<const Header*>(set.digest)) {}

ScoreTable Sketch::table() const {
  const Parts parts(*header_, set_.padded_count());
  ScoreTable table{};
  table.length = header_->length;
  table.strips = set_.strips();
  table.targets = reinterpret_cast<const std::uint8_t*>(set_.digest + parts.strips);
  table.biases = reinterpret_cast<const std::uint16_t*>(set_.digest + parts.biases);
  return table;
}

void Sketch::sketch_queries(std::span<const std::uint8_t* const> rows, std::uint8_t* sketches,
                            ScoreBound* bounds) const {
  if (format_.kind == Kind::kBits) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      split_nibbles(rows[i], format_.stride, sketches + i * header_->length, 1);
      bounds[i] = {};
    }
    return;
  }
  sketch_rows(rows.data(), set_, format_,
              [&](std::size_t i, std::span<const float> sketch, const Rounding& rounding) {
                std::ranges::transform(sketch, sketches + i * sketch.size(), [](float value) {
                  return static_cast<std::uint8_t>(value + kSketchLimit);
                });
                bounds[i] = {false, header_->scale, header_->margin + rounding.error,
                             kScoreOffset - static_cast<float>(rounding.squared_norm) / 2};
              });
}

}  // namespace tiepoint::matching
