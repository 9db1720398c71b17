#include "pipeline/descriptor_tree.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "core/random.h"
#include "tiepoint/detail/cpu_launch.h"

namespace tiepoint {
namespace {

constexpr std::size_t kLargestCell = 512;
constexpr std::size_t kMostBranches = 48;
constexpr std::size_t kSamplesPerBranch = 48;
constexpr int kMeansRounds = 4;

/// A row, widened for the CPU's 16-bit dot products.
struct Wide {
  std::array<std::int16_t, kTreeRowBytes> values{};
  std::int32_t squared_norm = 0;
};

TIEPOINT_INLINE std::int32_t dot(const Wide& a, const Wide& b) {
  std::int32_t sum = 0;
  for (std::size_t i = 0; i < kTreeRowBytes; ++i) sum += a.values[i] * b.values[i];
  return sum;
}

TIEPOINT_INLINE std::int32_t squared_distance(const Wide& a, const Wide& b) {
  return a.squared_norm + b.squared_norm - 2 * dot(a, b);
}

TIEPOINT_INLINE Wide widened(const std::uint8_t* pool, std::size_t row) {
  Wide wide;
  for (std::size_t i = 0; i < kTreeRowBytes; ++i) wide.values[i] = pool[row * kTreeRowBytes + i];
  wide.squared_norm = dot(wide, wide);
  return wide;
}

struct FindNearestCentre {
  static constexpr int kLanes = 1;

  const std::uint8_t* pool;
  std::span<const std::uint32_t> rows;
  std::span<const Wide> centres;
  std::uint8_t* nearest;

  void operator()(std::size_t i) const {
    const std::uint8_t* ahead = pool + rows[min(i + 4, rows.size() - 1)] * kTreeRowBytes;
    __builtin_prefetch(ahead);
    __builtin_prefetch(ahead + kTreeRowBytes / 2);
    const Wide row = widened(pool, rows[i]);
    std::int32_t least = INT32_MAX;  // A distance, and its centre in the low bits.
    for (std::int32_t centre = 0; centre < std::ssize(centres); ++centre) {
      least = min(least, squared_distance(row, centres[centre]) * 64 + centre);
    }
    nearest[i] = static_cast<std::uint8_t>(least % 64);
  }
};

struct MeasureCell {
  static constexpr int kLanes = 1;

  std::span<const Wide> cell;
  std::int32_t* distances;

  void operator()(std::size_t i) const {
    for (std::size_t j = 0; j <= i; ++j) {
      distances[i * cell.size() + j] = distances[j * cell.size() + i] =
          squared_distance(cell[i], cell[j]);
    }
  }
};

std::vector<std::uint8_t> nearest_centres(const std::uint8_t* pool,
                                          std::span<const std::uint32_t> rows,
                                          std::span<const Wide> centres) {
  std::vector<std::uint8_t> nearest(rows.size());
  detail::launch_cpu(rows.size(), FindNearestCentre{pool, rows, centres, nearest.data()});
  return nearest;
}

std::vector<Wide> find_centres(const std::uint8_t* pool, std::span<const std::uint32_t> rows,
                               std::size_t count) {
  Random random(rows.size(), rows[0]);
  std::vector<std::uint32_t> sample(count * kSamplesPerBranch);
  for (std::uint32_t& row : sample) row = rows[random.below(rows.size())];
  std::vector<Wide> centres(count);
  for (std::size_t i = 0; i < count; ++i) centres[i] = widened(pool, sample[i]);
  for (int round = 0; round < kMeansRounds; ++round) {
    const std::vector<std::uint8_t> nearest = nearest_centres(pool, sample, centres);
    std::vector<std::array<std::int32_t, kTreeRowBytes>> sums(count);
    std::vector<std::int32_t> sizes(count);
    for (std::size_t i = 0; i < sample.size(); ++i) {
      auto& sum = sums[nearest[i]];
      const std::span row(pool + sample[i] * kTreeRowBytes, kTreeRowBytes);
      std::ranges::transform(sum, row, sum.begin(), std::plus());
      ++sizes[nearest[i]];
    }
    for (std::size_t i = 0; i < count; ++i) {
      if (sizes[i] == 0) continue;
      std::ranges::transform(sums[i], centres[i].values.begin(), [&](std::int32_t sum) {
        return static_cast<std::int16_t>((sum + sizes[i] / 2) / sizes[i]);
      });
      centres[i].squared_norm = dot(centres[i], centres[i]);
    }
  }
  return centres;
}

/// Sorts the rows into branches, and returns where each begins and the last ends.
std::vector<std::size_t> split(const std::uint8_t* pool, std::span<std::uint32_t> rows) {
  const std::size_t count = min(kMostBranches, divide_up(rows.size(), kLargestCell / 2));
  const auto nearest = nearest_centres(pool, rows, find_centres(pool, rows, count));
  std::vector<std::size_t> starts(count + 1);
  for (const std::uint8_t branch : nearest) ++starts[branch + 1];
  // No centre parts rows that are all alike.
  if (std::ranges::max(starts) == rows.size()) return {0, rows.size() / 2, rows.size()};
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  const std::vector<std::uint32_t> unsorted(rows.begin(), rows.end());
  std::vector<std::size_t> next = starts;
  for (std::size_t i = 0; i < rows.size(); ++i) rows[next[nearest[i]]++] = unsorted[i];
  return starts;
}

void visit_cell(const std::uint8_t* pool, std::span<const std::uint32_t> rows,
                const CellVisitor& visit) {
  thread_local std::vector<Wide> cell;
  thread_local std::vector<std::int32_t> distances(kLargestCell * kLargestCell);
  cell.clear();
  for (const std::uint32_t row : rows) cell.push_back(widened(pool, row));
  detail::launch_cpu(rows.size(), MeasureCell{cell, distances.data()});
  for (std::size_t i = 0; i < rows.size(); ++i) {
    visit(rows[i], rows, std::span(distances).subspan(i * rows.size(), rows.size()));
  }
}

}  // namespace

void compare_within_cells(std::span<const std::uint8_t> pool, std::span<std::uint32_t> rows,
                          const CellVisitor& visit) {
  if (rows.size() <= kLargestCell) {
    visit_cell(pool.data(), rows, visit);
    return;
  }
  const std::vector<std::size_t> starts = split(pool.data(), rows);
  parallel_for(starts.size() - 1, [&](std::size_t i) {
    compare_within_cells(pool, rows.subspan(starts[i], starts[i + 1] - starts[i]), visit);
  });
}

}  // namespace tiepoint
