#include "pipeline/likeness.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "pipeline/descriptor_tree.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint {
namespace {

constexpr std::size_t kStrongest = 1024;
constexpr std::size_t kMostVotes = 16;  // Of one descriptor.
/// A squared distance counts if it is below this share of the mean one in the cell.
constexpr std::int64_t kNearPercent = 60;

/// An image in the upper 24 bits, and a weight in the lower 8.
using Vote = std::uint32_t;
using Ballot = std::array<Vote, kMostVotes>;

std::uint32_t image_of(std::uint32_t row) { return row / kStrongest; }

/// Sums of four bits keep the Hamming distance, in the mean, as a squared Euclidean one.
void sum_nibbles(std::span<const std::uint8_t> bits, std::uint8_t* row) {
  for (const unsigned byte : bits) {
    *row++ = static_cast<std::uint8_t>(32 * std::popcount(byte & 15U));
    *row++ = static_cast<std::uint8_t>(32 * std::popcount(byte >> 4U));
  }
}

/// One vote at most for each other image, so that a repeated pattern does not count many times.
Ballot ballot_of(std::uint32_t row, std::span<const std::uint32_t> cell,
                 std::span<const std::int32_t> distances) {
  const auto sum = std::accumulate(distances.begin(), distances.end(), std::int64_t{0});
  const auto limit = static_cast<std::int32_t>(sum * kNearPercent / (100 * std::ssize(cell)));
  thread_local std::vector<std::pair<std::int32_t, std::uint32_t>> near;
  near.clear();
  for (std::size_t i = 0; i < cell.size(); ++i) {
    if (distances[i] < limit) near.emplace_back(distances[i], image_of(cell[i]));
  }
  std::ranges::sort(near);
  Ballot ballot{};
  std::size_t count = 0;
  for (const auto& [distance, image] : near) {
    const auto names_it = [other = image](Vote vote) { return vote >> 8U == other; };
    if (image == image_of(row) || std::ranges::any_of(std::span(ballot).first(count), names_it)) {
      continue;
    }
    const auto closeness = static_cast<Vote>(std::int64_t{255} * (limit - distance) / limit);
    ballot[count] = image << 8U | closeness * closeness / 255;
    if (++count == kMostVotes) break;
  }
  return ballot;
}

/// The sum of the weights for each image that is named, by image.
std::vector<std::pair<std::uint32_t, float>> tally(std::span<const Ballot> ballots) {
  std::vector<Vote> votes;
  for (const Ballot& ballot : ballots) {
    for (const Vote vote : ballot) {
      if ((vote & 255U) > 0) votes.push_back(vote);
    }
  }
  std::ranges::sort(votes);
  std::vector<std::pair<std::uint32_t, float>> sums;
  for (const Vote vote : votes) {
    if (sums.empty() || sums.back().first != vote >> 8U) sums.emplace_back(vote >> 8U, 0);
    sums.back().second += static_cast<float>(vote & 255U);
  }
  return sums;
}

}  // namespace

Likeness::Likeness(std::size_t image_count)
    : rows_(image_count * kStrongest * kTreeRowBytes, Stream()), counts_(image_count) {}

void Likeness::add(std::uint32_t image, std::span<const float> scales,
                   std::span<const std::uint8_t> descriptors) {
  if (scales.empty()) return;
  std::vector<std::uint32_t> order(scales.size());
  std::ranges::iota(order, 0);
  counts_[image] = std::min(order.size(), kStrongest);
  std::ranges::stable_sort(order, std::greater(), [&](std::uint32_t i) { return scales[i]; });
  const std::size_t length = descriptors.size() / scales.size();
  for (std::size_t i = 0; i < counts_[image]; ++i) {
    const auto descriptor = descriptors.subspan(order[i] * length, length);
    std::uint8_t* row = rows_.data() + (image * kStrongest + i) * kTreeRowBytes;
    if (length == kTreeRowBytes) {
      std::ranges::copy(descriptor, row);
    } else {
      sum_nibbles(descriptor.first(kTreeRowBytes / 2), row);
    }
  }
}

Ranking Likeness::rank(std::size_t length) const {
  const std::size_t image_count = counts_.size();
  std::vector<std::uint32_t> rows;
  for (std::size_t image = 0; image < image_count; ++image) {
    for (std::uint32_t i = 0; i < counts_[image]; ++i) rows.push_back(image * kStrongest + i);
  }
  Buffer<Ballot> ballots(image_count * kStrongest, Stream());
  compare_within_cells(rows_, rows, [&](std::uint32_t row, auto cell, auto distances) {
    ballots.span()[row] = ballot_of(row, cell, distances);
  });
  const auto ballots_of = [&](std::size_t image) {
    return ballots.span().subspan(image * kStrongest, counts_[image]);
  };

  // An image of common patterns is a little like every other.
  std::vector<float> commonness(image_count);
  parallel_for(image_count, [&](std::size_t image) {
    std::uint32_t sum = 1;
    for (const Ballot& ballot : ballots_of(image)) {
      for (const Vote vote : ballot) sum += vote & 255U;
    }
    commonness[image] = std::sqrt(static_cast<float>(sum));
  });
  Ranking ranking(image_count);
  parallel_for(image_count, [&](std::size_t image) {
    auto scores = tally(ballots_of(image));
    for (auto& [other, score] : scores) score /= commonness[other];
    std::ranges::stable_sort(scores, std::greater(), [](const auto& each) { return each.second; });
    scores.resize(std::min(length, scores.size()));
    for (const auto& [other, score] : scores) ranking[image].push_back(other);
  });
  return ranking;
}

}  // namespace tiepoint
