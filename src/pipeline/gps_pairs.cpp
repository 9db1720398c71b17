#include "pipeline/gps_pairs.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

namespace tiepoint {
namespace {

constexpr std::size_t kNeighbours = 24;
constexpr std::size_t kLeastFixes = 4 * kNeighbours;  // With fewer, little is saved.
constexpr int kNextByName = 3;
constexpr std::size_t kStrongMatches = 100;  // A pair with fewer may be wrong, and leads nowhere.

/// The images' names and fixes, but for a fix so often repeated that it tells no neighbours.
std::vector<CaptureImage> with_telling_fixes(std::span<const CaptureImage> images) {
  const auto key = [](const Location& fix) { return std::array{fix.position[0], fix.position[1]}; };
  std::map<std::array<double, 2>, std::size_t> repeats;
  for (const CaptureImage& image : images) {
    if (image.location) ++repeats[key(*image.location)];
  }
  std::vector<CaptureImage> copies(images.size());
  for (std::size_t i = 0; i < images.size(); ++i) {
    copies[i].name = images[i].name;
    const std::optional<Location>& fix = images[i].location;
    if (fix && repeats[key(*fix)] <= kNeighbours / 2) copies[i].location = fix;
  }
  return copies;
}

/// For each image, the lowest one that a chain of pairs links it to.
std::vector<std::uint32_t> groups_of(std::size_t count, const PairList& pairs) {
  std::vector<std::uint32_t> groups(count);
  std::iota(groups.begin(), groups.end(), 0);
  const auto root = [&](std::uint32_t image) {
    while (groups[image] != image) image = groups[image] = groups[groups[image]];
    return image;
  };
  for (const ImageIds& pair : pairs) {
    const auto [low, high] = std::minmax({root(pair[0]), root(pair[1])});
    groups[high] = low;
  }
  for (std::uint32_t image = 0; image < count; ++image) groups[image] = root(image);
  return groups;
}

}  // namespace

GpsPairs::GpsPairs(std::span<const CaptureImage> images) {
  const std::vector<CaptureImage> located = with_telling_fixes(images);
  const auto has_fix = [](const CaptureImage& image) { return image.location.has_value(); };
  if (static_cast<std::size_t>(std::ranges::count_if(located, has_fix)) < kLeastFixes) {
    size_ = images.size() * (images.size() - 1) / 2;
    return;
  }
  for (std::uint32_t second = 0; second < images.size(); ++second) {
    std::vector<bool>& row = is_chosen_.emplace_back(second);
    for (std::uint32_t first = 0; first < second; ++first) {
      row[first] = !has_fix(located[first]) || !has_fix(located[second]);
    }
    size_ += std::ranges::count(row, true);
  }
  choose(spatial_pairs(located, {.most = kNeighbours, .least = kNeighbours}));
  choose(sequential_pairs(located, kNextByName, false));
}

PairList GpsPairs::extend(std::span<const ImagePair> verified) {
  if (is_chosen_.empty()) return {};
  const auto count = static_cast<std::uint32_t>(is_chosen_.size());
  PairList strong;
  for (const ImagePair& pair : verified) {
    if (pair.matches.size() >= kStrongMatches) strong.push_back(pair.images);
  }
  PairList more = choose(transitive_pairs(count, strong));
  if (!more.empty()) return more;

  const std::vector<std::uint32_t> groups = groups_of(count, strong);
  for (std::uint32_t second = 0; second < count; ++second) {
    for (std::uint32_t first = 0; first < second; ++first) {
      if (groups[first] != groups[second]) more.push_back({first, second});
    }
  }
  return choose(std::move(more));
}

PairList GpsPairs::choose(PairList pairs) {
  std::erase_if(pairs, [&](const ImageIds& pair) { return has(pair); });
  for (const auto& [first, second] : pairs) is_chosen_[second][first] = true;
  size_ += pairs.size();
  return pairs;
}

}  // namespace tiepoint
