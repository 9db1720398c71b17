#include "matching/principal_axes.h"

#include <algorithm>

#include "core/random.h"
#include "tiepoint/detail/cpu_launch.h"
#include "tiepoint/detail/lanes.h"

namespace tiepoint::matching {
namespace {

using Block = Lanes<float, kDenseBlock>;

/// An item is a block of rows.
struct Multiply {
  static constexpr int kLanes = 1;
  static constexpr std::size_t kGrain = 64;
  const float* left;
  const float* right;
  std::size_t inner, columns;
  float* product;

  void operator()(std::size_t item) const {
    const std::size_t first = item * kDenseBlock;
    for (std::size_t column = 0; column < columns; column += kDenseBlock) {
      Block sums[kDenseBlock] = {};
      for (std::size_t k = 0; k < inner; ++k) {
        const Block factors = Block::load(right + k * columns + column);
        TIEPOINT_UNROLL
        for (std::size_t i = 0; i < kDenseBlock; ++i) {
          sums[i].values += factors.values * left[(first + i) * inner + k];
        }
      }
      TIEPOINT_UNROLL
      for (std::size_t i = 0; i < kDenseBlock; ++i) {
        sums[i].store(product + (first + i) * columns + column);
      }
    }
  }
};

std::vector<float> transposed(std::span<const float> matrix, std::size_t columns) {
  const std::size_t rows = matrix.size() / columns;
  std::vector<float> result(matrix.size());
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t i = 0; i < columns; ++i) result[i * rows + row] = matrix[row * columns + i];
  }
  return result;
}

float dot(const float* a, const float* b, std::size_t width) {
  Block sum = 0;
  for (std::size_t i = 0; i < width; i += kDenseBlock)
    sum += Block::load(a + i) * Block::load(b + i);
  return lane_sum(sum);
}

void scale_to_unit(std::span<float> row, float length, float shortest) {
  const float factor = length > shortest ? 1 / length : 0;
  for (float& value : row) value *= factor;
}

/// Gram and Schmidt's method, twice over. A row that depends on the earlier ones becomes zero.
void orthonormalise(std::span<float> rows, std::size_t width) {
  for (std::size_t at = 0; at < rows.size(); at += width) {
    const std::span<float> row = rows.subspan(at, width);
    scale_to_unit(row, std::abs(std::ranges::max(row, {}, [](float x) { return std::abs(x); })),
                  1e-30F);
    for (int round = 0; round < 2; ++round) {
      for (std::size_t earlier = 0; earlier < at; earlier += width) {
        const float shared = dot(&rows[earlier], row.data(), width);
        for (std::size_t i = 0; i < width; ++i) row[i] -= shared * rows[earlier + i];
      }
    }
    scale_to_unit(row, std::sqrt(dot(row.data(), row.data(), width)), 1e-5F);
  }
}

}  // namespace

void multiply(const float* left, const float* right, std::size_t rows, std::size_t inner,
              std::size_t columns, float* product) {  // NOLINT(readability-non-const-parameter)
  detail::launch_cpu(rows / kDenseBlock, Multiply{left, right, inner, columns, product});
}

std::vector<float> principal_axes(std::span<const float> sample, std::size_t width,
                                  std::size_t count) {
  constexpr int kIterations = 3;
  const std::size_t rows = sample.size() / width;
  const std::vector<float> columns = transposed(sample, width);
  std::vector<float> axes(count * width);
  Random random(0);
  std::ranges::generate(axes, [&] { return static_cast<float>(random.uniform(-1, 1)); });
  std::vector<float> along(count * rows);
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    multiply(axes.data(), columns.data(), count, width, rows, along.data());
    multiply(along.data(), sample.data(), count, rows, width, axes.data());
    orthonormalise(axes, width);
  }
  return transposed(axes, width);
}

}  // namespace tiepoint::matching
