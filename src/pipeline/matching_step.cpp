// Features in a database to verified matches there.
#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "io/database.h"
#include "io/image_name.h"
#include "pipeline/guided_pairs.h"
#include "pipeline/image_names.h"
#include "pipeline/job.h"
#include "pipeline/pair_search.h"
#include "pipeline/pair_stage.h"
#include "tiepoint/detail/integer.h"
#include "tiepoint/steps.h"

namespace tiepoint {
namespace {

void require_at_least(int least, int value, std::string_view what) {
  if (value < least) fail("{} is {}: expected {} or more", what, value, least);
}

/// The images that have their features.
Capture read_features(const std::filesystem::path& database) {
  Sqlite file(database, false);
  const DatabaseReader reader(file);
  Capture capture = reader.read_images();
  std::erase_if(capture.images, [&](const auto& image) { return !reader.has_keypoints(image); });
  for (CaptureImage& image : capture.images) reader.read_keypoints(image);
  return capture;
}

std::size_t most_features(const Capture& capture) {
  std::size_t most = 0;
  for (const CaptureImage& image : capture.images) most = max(most, image.keypoints.size());
  return most;
}

/// Each choose() is one kind of pairing.
class DatabaseMatcher {
 public:
  DatabaseMatcher(Sqlite& file, Capture& capture, const MatchingOptions& options,
                  const MemoryPlan& plan, Monitor& monitor)
      : writer_(file),
        reader_(file),
        monitor_(monitor),
        capture_(capture),
        inliers_(reader_.count_inliers(capture_)),
        summary_{0, 0, inliers_.size()},
        options_{
            .matching = {.ratio = options.ratio, .mutual = options.mutual, .one_to_one = true},
            .verification = {options.max_error, static_cast<std::uint32_t>(options.min_inliers)},
            .keeps_candidates = true,
            .most_features = most_features(capture_),
            .spill_folder = std::filesystem::absolute(file.name()).parent_path()},
        stage_(capture_, options_, plan, monitor) {
    if (options.is_guided) guiding_stream_.emplace(plan.pairs);
    if (capture_.images.empty()) {
      fail("{} has no features: run feature_extractor first", file.name());
    }
  }

  void choose(const AllPairs& /*all*/) { try_pairs(all_pairs(image_count())); }

  void choose(const SimilarPairs& similar) {
    require_at_least(1, similar.per_image, "the number of images to match each with");
    const std::vector<bool> asks = ImageNames(capture_).select(similar.image_names, monitor_);
    if (image_count() - 1 > static_cast<std::uint32_t>(similar.per_image)) {
      grow({}, asks, similar.per_image);
      return;
    }
    PairList pairs = all_pairs(image_count());
    std::erase_if(pairs, [&](const ImageIds& pair) { return !asks[pair[0]] && !asks[pair[1]]; });
    try_pairs(std::move(pairs));
  }

  void choose(const SequentialPairs& sequence) {
    require_at_least(1, sequence.overlap, "the overlap");
    require_at_least(0, sequence.loop_pairs, "the number of images to close loops with");
    PairList pairs = sequential_pairs(capture_.images, sequence.overlap, sequence.is_quadratic);
    if (sequence.loop_pairs == 0) {
      try_pairs(std::move(pairs));
      return;
    }
    grow(pairs, std::vector(image_count(), true), sequence.loop_pairs);
  }

  void choose(const SpatialPairs& spatial) {
    require_at_least(1, spatial.max_neighbours, "the most neighbours");
    require_at_least(0, spatial.min_neighbours, "the least neighbours");
    std::size_t located = 0;
    for (CaptureImage& image : capture_.images) {
      if (!image.location) continue;
      ++located;
      if (spatial.is_cartesian) image.location->is_geodetic = false;
    }
    if (located == 0) fail("no image has a GPS position or a prior: use another matcher");
    if (located < image_count()) {
      monitor_.say(
          fmt::format("passed over: {} images that have no position", image_count() - located));
    }
    try_pairs(spatial_pairs(capture_.images, {static_cast<std::size_t>(spatial.max_neighbours),
                                              static_cast<std::size_t>(spatial.min_neighbours),
                                              spatial.max_distance, spatial.ignores_height}));
  }

  void choose(const TransitivePairs& transitive) {
    require_at_least(1, transitive.rounds, "the number of rounds");
    for (int round = 0; round < transitive.rounds; ++round) {
      PairList linked;
      for (const auto& [pair, inliers] : inliers_) {
        if (inliers > 0) linked.push_back(pair);
      }
      if (round == 0 && linked.empty()) {
        // There is nothing to extend, yet instant-ngp's script offers this as its only matcher.
        monitor_.say("no pair is verified yet: starting from images that look alike");
        choose(SimilarPairs());
      }
      try_pairs(transitive_pairs(image_count(), linked));
    }
  }

  void choose(const ListedPairs& listed) {
    const ImageNames names(capture_);
    PairList pairs;
    for (const std::string& line : listed.lines) {
      if (const auto pair = parse_pair(line, [&](auto name) { return names.find(name); })) {
        pairs.push_back({pair->first, pair->second});
      } else {
        monitor_.say(
            fmt::format("passed over: '{}', which are not two images with features", line));
      }
    }
    if (pairs.empty()) fail("the list names no pair of images that are in the database");
    try_pairs(tidied(std::move(pairs)));
  }

  [[nodiscard]] const MatchingSummary& summary() const { return summary_; }

 private:
  [[nodiscard]] std::uint32_t image_count() const { return capture_.images.size(); }

  Ranking rank_by_likeness(const std::vector<bool>& asks, std::size_t length) {
    Likeness likeness(image_count());
    for (std::uint32_t image = 0; image < image_count(); ++image) {
      monitor_.throw_if_cancelled();
      const CaptureImage& own = capture_.images[image];
      likeness.add(image, own.scales, reader_.read_descriptors(own));
    }
    Ranking ranking = likeness.rank(length);
    for (std::uint32_t image = 0; image < image_count(); ++image) {
      if (!asks[image]) ranking[image].clear();
    }
    return ranking;
  }

  void grow(const PairList& start, const std::vector<bool>& asks, std::size_t budget) {
    const auto trial = [&](const PairList& pairs) {
      try_pairs(pairs);
      std::vector<std::uint32_t> counts;
      for (const ImageIds& pair : pairs) counts.push_back(inliers_.at(pair));
      return counts;
    };
    // A long ranking reaches past the many near-duplicates of a video's frame.
    PairSearch search(rank_by_likeness(asks, 8 * budget), trial);
    search.record(start, trial(start));
    search.grow(budget);
  }

  void load_descriptors(std::uint32_t image) {
    if (stage_.has_descriptors(image) || capture_.images[image].keypoints.empty()) return;
    stage_.add_descriptors(image, reader_.read_descriptors(capture_.images[image]));
  }

  void store(const ImagePair& pair, std::span<const KeypointMatch> candidates) {
    writer_.add_pair(capture_, pair, candidates);
    inliers_[pair.images] = pair.matches.size();
    ++summary_.tried;
    if (!pair.matches.empty()) ++summary_.verified;
  }

  /// On the line, only the last station uses the file, as one thread at a time may.
  void try_pairs(PairList pairs) {
    stage_.put_in_order(pairs);
    PairList open;
    std::map<std::size_t, std::vector<KeypointMatch>> stored_matches;  // By place in `open`.
    for (const ImageIds& pair : pairs) {
      if (inliers_.contains(pair)) continue;
      auto matches = reader_.read_candidates(capture_, pair);
      if (matches && matches->empty()) {
        store({pair, {}}, {});
        continue;
      }
      if (matches) {
        stored_matches.emplace(open.size(), std::move(*matches));
      } else {
        for (const std::uint32_t image : pair) load_descriptors(image);
      }
      open.push_back(pair);
    }
    monitor_.set_total(Stage::kMatching, planned_ += open.size());

    const std::size_t size = stage_.batch_size();
    const auto fill = [&](std::size_t index) {
      PairBatch batch;
      for (std::size_t i = index * size; i < min((index + 1) * size, open.size()); ++i) {
        auto stored = stored_matches.extract(i);
        batch.pairs.push_back({open[i], {}});
        if (stored) batch.pairs.back().matches = std::move(stored.mapped());
      }
      return batch;
    };
    const auto store_all = [&](PairBatch batch) {
      if (guiding_stream_) {
        const auto read = [&](const CaptureImage& image) {
          return reader_.read_descriptors(image);
        };
        add_guided_matches(batch.pairs, capture_, read, options_, *guiding_stream_);
      }
      for (std::size_t i = 0; i < batch.pairs.size(); ++i)
        store(batch.pairs[i], batch.candidates[i]);
      writer_.save_if_due();
    };
    run_line(count_to(divide_up(open.size(), size)) & station<std::size_t, PairBatch>(fill) &
             stage_.matching() & stage_.verification() & station<PairBatch, void>(store_all));
    writer_.save();
  }

  DatabaseWriter writer_;
  DatabaseReader reader_;
  Monitor& monitor_;
  Capture& capture_;
  std::map<ImageIds, std::uint32_t> inliers_;  // Of every pair that has been tried.
  MatchingSummary summary_;
  PairStageOptions options_;
  PairStage stage_;  // It gets descriptors when they are first needed.
  std::optional<Stream> guiding_stream_;
  std::size_t planned_ = 0;
};

}  // namespace

MatchingSummary match_features(const std::filesystem::path& database, const Pairing& pairing,
                               const MatchingOptions& options, const JobOptions& job) {
  require_at_least(0, options.min_inliers, "the least number of inliers");
  if (!(options.max_error > 0)) fail("max_error is {}: expected more than 0", options.max_error);
  Monitor monitor;
  MatchingSummary summary;
  run_job(job, monitor, [&] {
    DeviceStart start(job.device);
    Capture capture = read_features(database);
    run_within_memory(start.wait(monitor).device, 0, monitor, [&](const MemoryPlan& plan) {
      monitor.start_over(Stage::kMatching);
      Sqlite file(database, false);
      DatabaseMatcher matcher(file, capture, options, plan, monitor);
      std::visit([&](const auto& kind) { matcher.choose(kind); }, pairing);
      summary = matcher.summary();
    });
  });
  return summary;
}

}  // namespace tiepoint
