#include "pipeline/pair_choice.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "compute/collect.h"

namespace tiepoint {
namespace {

/// In metres from the centre of a round Earth, if it is geodetic.
Vec3d cartesian(const Location& location, bool ignores_height) {
  const auto& [first, second, height] = location.position.entries;
  if (!location.is_geodetic) return {first, second, ignores_height ? 0 : height};
  constexpr double kEarthRadius = 6'371'000;
  const double latitude = first * std::numbers::pi / 180;
  const double longitude = second * std::numbers::pi / 180;
  return Vec3d{cos(latitude) * cos(longitude), cos(latitude) * sin(longitude), sin(latitude)} *
         (kEarthRadius + (ignores_height ? 0 : height));
}

}  // namespace

PairList tidied(PairList pairs) {
  std::erase_if(pairs, [](const ImageIds& pair) { return pair[0] == pair[1]; });
  for (ImageIds& pair : pairs) std::ranges::sort(pair);
  std::ranges::sort(pairs, comes_before);
  pairs.erase(std::ranges::unique(pairs).begin(), pairs.end());
  return pairs;
}

PairList all_pairs(std::uint32_t image_count) {
  PairList pairs;
  for (std::uint32_t second = 0; second < image_count; ++second) {
    for (std::uint32_t first = 0; first < second; ++first) pairs.push_back({first, second});
  }
  return pairs;
}

PairList sequential_pairs(std::span<const CaptureImage> images, int overlap, bool is_quadratic) {
  std::vector<std::uint32_t> order(images.size());
  std::ranges::iota(order, 0);
  std::ranges::sort(order, {}, [&](std::uint32_t i) -> const auto& { return images[i].name; });
  PairList pairs;
  for (std::size_t i = 0; i < order.size(); ++i) {
    const std::size_t left = order.size() - 1 - i;
    for (std::size_t step = 1; step <= min<std::size_t>(overlap, left); ++step) {
      pairs.push_back({order[i], order[i + step]});
      const std::size_t leap = std::size_t{1} << min<std::size_t>(step - 1, 32);
      if (is_quadratic && leap <= left) pairs.push_back({order[i], order[i + leap]});
    }
  }
  return tidied(std::move(pairs));
}

PairList spatial_pairs(std::span<const CaptureImage> images, const Neighbourhood& neighbourhood) {
  std::vector<std::pair<std::uint32_t, Vec3d>> places;
  for (std::uint32_t i = 0; i < images.size(); ++i) {
    if (!images[i].location) continue;
    places.emplace_back(i, cartesian(*images[i].location, neighbourhood.ignores_height));
  }
  return tidied(parallel_collect<ImageIds>(places.size(), [&](std::size_t i, auto& found) {
    std::vector<std::pair<double, std::uint32_t>> others;
    for (const auto& [image, place] : places) {
      if (image != places[i].first) others.emplace_back(norm(place - places[i].second), image);
    }
    const std::size_t count = min(others.size(), max(neighbourhood.most, neighbourhood.least));
    std::ranges::partial_sort(others, others.begin() + static_cast<std::ptrdiff_t>(count));
    for (std::size_t k = 0; k < count; ++k) {
      if (k >= neighbourhood.least && others[k].first > neighbourhood.max_distance) break;
      found.push_back({places[i].first, others[k].second});
    }
  }));
}

PairList transitive_pairs(std::uint32_t image_count, const PairList& linked) {
  std::vector<std::vector<std::uint32_t>> partners(image_count);
  for (const auto& [first, second] : linked) {
    partners[first].push_back(second);
    partners[second].push_back(first);
  }
  return parallel_collect<ImageIds>(image_count, [&](std::size_t second, auto& found) {
    std::vector<bool> is_reached(image_count);
    for (const std::uint32_t partner : partners[second]) {
      for (const std::uint32_t other : partners[partner]) is_reached[other] = true;
    }
    for (std::uint32_t first = 0; first < second; ++first) {
      if (is_reached[first]) found.push_back({first, static_cast<std::uint32_t>(second)});
    }
  });
}

}  // namespace tiepoint
