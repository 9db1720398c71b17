// Seeded descriptors, and the brute force that this module's tests compare with. It shares no code
// with the matcher.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>
#include <ostream>
#include <ranges>
#include <vector>

#include "core/random.h"
#include "tiepoint/match.h"

namespace tiepoint::matching {

using Element = DescriptorView::Element;

struct Recipe {
  const char* name;
  std::size_t length;
  Element element = Element::kUint8;
  SetOptions options = {};
};

/// Every value is one that the recipe's element can hold.
struct Rows {
  Recipe recipe;
  std::vector<float> values;

  [[nodiscard]] std::size_t size() const { return values.size() / recipe.length; }

  [[nodiscard]] DescriptorSet prepare(const Stream& stream) const {
    const auto from = [&](const auto& elements) {
      return DescriptorSet(
          {to_device(elements, stream).data(), size(), recipe.length, recipe.element},
          recipe.options, stream);
    };
    if (recipe.element == Element::kFloat32) return from(values);
    if (recipe.element == Element::kFloat16)
      return from(values | std::views::transform([](float x) { return static_cast<_Float16>(x); }) |
                  std::ranges::to<std::vector>());
    return from(std::vector<std::uint8_t>(values.begin(), values.end()));
  }
};

/// Views of `count` out of `points` shared points, with noise of any strength, so that there are
/// clear matches, doubtful ones, duplicates and ties. Like real descriptors, the points vary in few
/// directions.
inline Rows make_rows(const Recipe& recipe, std::size_t count, std::uint32_t points, int seed) {
  Rows rows{recipe, {}};
  Random random(seed, count);
  for (std::size_t row = 0; row < count; ++row) {
    Random point(random.below(points));
    std::array<double, 12> causes{};
    std::ranges::generate(causes, [&] { return point.uniform(-1, 1); });
    const double noise = random.below(4) == 0 ? 0 : random.uniform(0, 0.8);
    for (std::size_t i = 0; i < recipe.length; ++i) {
      const double x = 0.6 * causes[i % 12] + 0.4 * causes[i % 7] + noise * random.uniform(-1, 1);
      double value =
          recipe.element == Element::kFloat16 ? static_cast<double>(static_cast<_Float16>(x)) : x;
      if (recipe.options.metric == Metric::kHamming) {
        value = point.below(256) ^ (random.uniform() < noise ? random.below(256) : 0);
      } else if (recipe.element == Element::kUint8) {
        value = std::clamp(std::round(90 + 180 * x), 0.0, 255.0);
      }
      rows.values.push_back(static_cast<float>(value));
    }
  }
  return rows;
}

struct Found {
  std::uint32_t first, second;
  float distance;
  friend bool operator==(const Found&, const Found&) = default;
  friend std::ostream& operator<<(std::ostream& out, const Found& found) {
    return out << found.first << "-" << found.second << " at " << found.distance;
  }
};

inline std::vector<std::vector<Found>> by_pair(const Matches& matches) {
  const std::vector<std::uint32_t> offsets = to_host(matches.offsets);
  const Stream& stream = matches.offsets.stream();
  const auto indices = to_host(matches.indices.span().first(offsets.back()), stream);
  const auto distances = to_host(matches.distances.span().first(offsets.back()), stream);
  std::vector<std::vector<Found>> lists(offsets.size() - 1);
  for (std::size_t pair = 0; pair < lists.size(); ++pair) {
    for (std::uint32_t i = offsets[pair]; i < offsets[pair + 1]; ++i) {
      lists[pair].push_back({indices[i].first, indices[i].second, distances[i]});
    }
  }
  return lists;
}

/// The whole matrix of distances.
class Oracle {
 public:
  using Allowed = std::function<bool(std::size_t, std::size_t)>;

  Oracle(const Rows& first, const Rows& second, const Allowed& allowed = {})
      : recipe_(first.recipe), sizes_{first.size(), second.size()} {
    const std::vector<float> a = stored(first);
    const std::vector<float> b = stored(second);
    for (std::size_t i = 0; i < sizes_[0]; ++i) {
      for (std::size_t j = 0; j < sizes_[1]; ++j) {
        costs_.push_back(allowed && !allowed(i, j)
                             ? HUGE_VAL
                             : cost(&a[i * recipe_.length], &b[j * recipe_.length]));
      }
    }
  }

  /// The best two of a row of the first set, or of the second.
  [[nodiscard]] std::array<Found, 2> best_two(std::uint32_t row, bool backward = false) const {
    std::array<std::pair<double, std::uint32_t>, 2> two;
    two.fill({HUGE_VAL, Neighbours::kNone});
    for (std::uint32_t other = 0; other < sizes_[backward ? 0 : 1]; ++other) {
      const double value = backward ? at(other, row) : at(row, other);
      if (value < two[1].first) two[1] = {value, other};
      if (two[1] < two[0]) std::swap(two[0], two[1]);
    }
    return {Found{row, two[0].second, distance(two[0].first)},
            Found{row, two[1].second, distance(two[1].first)}};
  }

  [[nodiscard]] std::vector<Found> match(const MatchOptions& options) const {
    const auto passes = [&](const std::array<Found, 2>& two) {
      if (two[0].second == Neighbours::kNone || two[0].distance > options.max_distance)
        return false;
      return !options.ratio || (two[1].second != Neighbours::kNone &&
                                two[0].distance < *options.ratio * two[1].distance);
    };
    std::vector<Found> matches;
    for (std::uint32_t row = 0; row < sizes_[0]; ++row) {
      const auto two = best_two(row);
      if (!passes(two)) continue;
      if (options.mutual) {
        const auto back = best_two(two[0].second, true);
        if (!passes(back) || back[0].second != row) continue;
      }
      matches.push_back(two[0]);
    }
    if (options.one_to_one) {
      std::erase_if(matches, [&, all = matches](const Found& own) {
        return std::ranges::any_of(all, [&](const Found& other) {
          return other.second == own.second &&
                 std::pair(at(other.first, other.second), other.first) <
                     std::pair(at(own.first, own.second), own.first);
        });
      });
    }
    return matches;
  }

 private:
  [[nodiscard]] double at(std::size_t i, std::size_t j) const { return costs_[i * sizes_[1] + j]; }

  /// The documented order of a float sum.
  [[nodiscard]] float float_cost(const float* a, const float* b) const {
    std::array<float, 32> sums{};
    for (std::size_t i = 0; i < recipe_.length; ++i) {
      sums[i % 32] = std::fma(a[i] - b[i], a[i] - b[i], sums[i % 32]);
    }
    for (std::size_t half = 16; half > 0; half /= 2) {
      for (std::size_t i = 0; i < half; ++i) sums[i] += sums[i + half];
    }
    return sums[0];
  }

  [[nodiscard]] double cost(const float* a, const float* b) const {
    if (recipe_.element != Element::kUint8) return float_cost(a, b);
    std::uint64_t sum = 0;
    for (std::size_t i = 0; i < recipe_.length; ++i) {
      const auto x = static_cast<std::uint32_t>(static_cast<int>(a[i]));
      const auto y = static_cast<std::uint32_t>(static_cast<int>(b[i]));
      sum += recipe_.options.metric == Metric::kHamming ? std::popcount(x ^ y) : (x - y) * (x - y);
    }
    return static_cast<double>(sum);
  }

  [[nodiscard]] float distance(double cost) const {
    const auto value = static_cast<float>(cost);
    if (recipe_.options.metric == Metric::kL2) return std::sqrt(value);
    return recipe_.options.metric == Metric::kCosine ? value / 2 : value;
  }

  [[nodiscard]] std::vector<float> stored(const Rows& rows) const {
    std::vector<float> values = rows.values;
    if (recipe_.options.four_bit) {
      for (float& value : values) value = 8 * std::min(std::round(value / 8), 15.0F);
    }
    const std::vector<float> zero(recipe_.length);
    for (std::size_t row = 0; row < rows.size() && recipe_.options.metric == Metric::kCosine;
         ++row) {
      const std::span<float> own(&values[row * recipe_.length], recipe_.length);
      const float norm = std::sqrt(float_cost(own.data(), zero.data()));
      for (float& value : own) value /= norm;
    }
    return values;
  }

  Recipe recipe_;
  std::array<std::size_t, 2> sizes_;
  std::vector<double> costs_;
};

}  // namespace tiepoint::matching
