#include "matching/batch.h"

#include <algorithm>
#include <vector>

#include "compute/algorithms.h"
#include "compute/for_each.h"
#include "core/fail.h"
#include "matching/collect_kernels.h"

namespace tiepoint::matching {
namespace {

constexpr std::size_t kMostRows = std::size_t{1} << 31U;

Goal goal_for(const Format& format) {
  Goal goal;
  goal.has_float_costs = format.kind == Kind::kFloats;
  goal.takes_root = format.metric == Metric::kL2;
  if (format.kind == Kind::kNibbles) goal.unit = kNibbleStep;
  if (format.metric == Metric::kCosine)
    goal.unit = 0.5F;  // For unit vectors, |a - b|² = 2 - 2 cos.
  return goal;
}

/// Checks a list of pairs, and lays their queries out in slots.
class Batch {
 public:
  /// Each pair gets a record for each row of its set `recorded`.
  Batch(std::span<const SetPair> pairs, SetView Job::* recorded, const Stream& stream) {
    std::vector<Job> jobs;
    jobs.reserve(pairs.size());
    std::size_t slots = 0;
    for (const SetPair& pair : pairs) {
      const Job job{admit(pair.first, jobs.size(), stream), admit(pair.second, jobs.size(), stream),
                    static_cast<std::uint32_t>(slots), static_cast<std::uint32_t>(records)};
      jobs.push_back(job);
      slots += round_up(job.first.count, kTileSlots);
      records += (job.*recorded).count;
      if (std::max(slots, records) > kMostRows) {
        fail("the pairs hold more than {} descriptors in all: match fewer in one call", kMostRows);
      }
      most_first = std::max(most_first, job.first.count);
      search.most_targets = std::max(search.most_targets, job.second.count);
    }
    search.goal = goal_for(search.format);
    search.tiles = static_cast<std::uint32_t>(slots / kTileSlots);
    if (jobs.size() == 1) {
      search.only_job = jobs[0];
    } else {
      upload(jobs, stream);
    }
  }

  Search search;
  std::size_t records = 0;
  std::uint32_t most_first = 0;

 private:
  SetView admit(const DescriptorSet& handle, std::size_t pair, const Stream& stream) {
    const PreparedSet* set = PreparedSet::of(handle);
    if (set == nullptr) return {};
    if (const Device device = set->rows.stream().device(); device != stream.device()) {
      fail("pair {} has a set on {}, but the stream is on {}: prepare it there", pair,
           to_string(device), to_string(stream.device()));
    }
    if (search.format.length == 0) search.format = set->format;
    if (set->format != search.format) {
      fail("pair {} has descriptors of {}, which cannot be matched in one call with {}", pair,
           describe(set->format), describe(search.format));
    }
    return set->view();
  }

  /// Both tables go in one copy.
  void upload(std::span<const Job> jobs, const Stream& stream) {
    const std::size_t job_words = jobs.size_bytes() / sizeof(std::uint32_t);
    std::vector<std::uint32_t> words(job_words);
    std::ranges::copy(std::as_bytes(jobs), reinterpret_cast<std::byte*>(words.data()));
    for (std::uint32_t pair = 0; pair < jobs.size(); ++pair) {
      words.insert(words.end(), divide_up(jobs[pair].first.count, kTileSlots), pair);
    }
    tables_ = to_device(words, stream);
    search.jobs = reinterpret_cast<const Job*>(tables_.data());
    search.pair_of_tile = tables_.data() + job_words;
  }

  Buffer<std::uint32_t> tables_;
};

void check(const MatchOptions& options) {
  const float ratio = options.ratio.value_or(1);
  if (std::isnan(ratio) || ratio <= 0 || ratio > 1) {
    fail("ratio must be above 0 and at most 1, not {}; for no ratio test, give none", ratio);
  }
  if (!(options.max_distance >= 0)) {
    fail("max_distance must be 0 or more, not {}", options.max_distance);
  }
}

std::uint32_t segments_for(std::span<const SetPair> pairs, const Stream& stream) {
  return stream.is_cuda() && pairs.size() < 16 ? 8 : 1;
}

Matches collect(const Search& search, std::span<const SetPair> pairs, bool is_one_to_one,
                const Stream& stream) {
  std::size_t capacity = 0;
  for (const auto& [first, second] : pairs) {
    capacity += is_one_to_one ? std::min(first.size(), second.size()) : first.size();
  }
  Matches matches{{capacity, stream}, {capacity, stream}, {pairs.size() + 1, stream}};
  if (pairs.size() != 1) {
    fill_bytes(matches.offsets.span().last(1), 0, stream);
    for_each(pairs.size(), CountMatches{search, matches.offsets.data()}, stream);
    exclusive_scan(matches.offsets, stream);
  }
  const std::uint32_t segments = segments_for(pairs, stream);
  for_each(pairs.size() * segments,
           WriteMatches{{search, segments},
                        matches.indices.data(),
                        matches.distances.data(),
                        matches.offsets.data()},
           stream);
  return matches;
}

}  // namespace

Matches match_with(const Searcher& searcher, std::span<const SetPair> pairs,
                   const MatchOptions& options, const Stream& stream) {
  check(options);
  Batch batch(pairs, &Job::second, stream);
  Search& search = batch.search;
  search.goal.ratio = options.ratio.value_or(0);
  search.goal.max_distance = options.max_distance;

  const bool has_claims = options.mutual || options.one_to_one;
  const std::size_t slots = search.slots();
  const std::size_t for_claims = batch.records + divide_up(slots + pairs.size(), 2);
  Buffer<Key> scratch(slots + (has_claims ? for_claims : 0), stream);
  search.choices = scratch.data();
  search.pass = Search::Pass::kChoose;
  if (has_claims) {
    search.pass = Search::Pass::kClaim;
    search.claims = search.choices + slots;
    search.claimed_rows = reinterpret_cast<std::uint32_t*>(search.claims + batch.records);
    search.claimed_counts = search.claimed_rows + slots;
    fill_bytes(std::span(search.claims, batch.records), 0xff, stream);
  }
  searcher(search, stream);

  if (has_claims) {
    const std::uint32_t segments = segments_for(pairs, stream);
    for_each(pairs.size() * segments, ListClaims{{search, segments}}, stream);
    search.pass = Search::Pass::kConfirm;
    search.most_targets = batch.most_first;
    if (options.mutual) {
      searcher(search, stream);
    } else {
      for_each(slots, AwardClaims{search}, stream);
    }
  }
  return collect(search, pairs, has_claims, stream);
}

Neighbours nearest_with(const Searcher& searcher, std::span<const SetPair> pairs,
                        const Stream& stream) {
  Batch batch(pairs, &Job::first, stream);
  Neighbours neighbours{{2 * batch.records, stream}, {2 * batch.records, stream}, {0}};
  for (const SetPair& pair : pairs) {
    neighbours.offsets.push_back(neighbours.offsets.back() + pair.first.size());
  }
  batch.search.goal.wants_second = true;
  batch.search.neighbour_indices = neighbours.indices.data();
  batch.search.neighbour_distances = neighbours.distances.data();
  searcher(batch.search, stream);
  return neighbours;
}

}  // namespace tiepoint::matching
