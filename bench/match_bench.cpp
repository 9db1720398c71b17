// The matcher on descriptors of neighbouring photos, which are already prepared on the device. It
// needs TIEPOINT_DATA to name a folder with photos/fountain/images and
// photos/south-building/images. Times are medians and include one synchronisation; targets are for
// an H100.
#include <benchmark/benchmark.h>
#include <tiepoint/descriptor_store.h>
#include <tiepoint/error.h>
#include <tiepoint/estimation.h>
#include <tiepoint/photo.h>
#include <tiepoint/sift.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <map>
#include <random>
#include <ranges>
#include <set>
#include <vector>

namespace {

using namespace tiepoint;
using Element = DescriptorView::Element;
using benchmark::State;

constexpr std::size_t kRows = 8192;
constexpr std::size_t kLength = kSiftDescriptorBytes;

/// The features of some photos, kRows of each, on the host.
struct Rows {
  std::vector<Keypoint> keypoints;
  std::vector<std::uint8_t> bytes;

  void append(const Rows& other) {
    keypoints.append_range(other.keypoints);
    bytes.append_range(other.bytes);
  }
};

struct Scene {
  std::string name;
  std::size_t photos;  ///< How many of its first photos are used.
  Stream stream;

  [[nodiscard]] const Rows& photo(std::size_t index) const {
    static std::map<std::pair<std::string, std::size_t>, Rows> known;
    Rows& rows = known[{name, index % photos}];
    if (!rows.bytes.empty()) return rows;
    const char* data = std::getenv("TIEPOINT_DATA");  // NOLINT(concurrency-mt-unsafe)
    const auto folder =
        std::filesystem::path(data == nullptr ? "" : data) / "photos" / name / "images";
    if (!is_directory(folder))
      throw FileError("there is no " + folder.string() + ": set TIEPOINT_DATA");
    const std::set<std::filesystem::path> paths(std::filesystem::directory_iterator(folder), {});
    if (paths.size() < photos) throw InputError(folder.string() + " has too few photos");
    const Photo grey = read_grey_image(*std::next(paths.begin(), static_cast<int>(index % photos)));
    const Buffer<std::uint8_t> pixels = to_device(grey.pixels, stream);
    const Features features =
        sift({pixels.data(), grey.width, grey.height, grey.width}, {.max_features = kRows}, stream);
    if (features.size() != kRows) throw InputError("a photo of " + name + " has too few features");
    return rows = {to_host(features.keypoints), to_host(features.descriptors)};
  }

  [[nodiscard]] Rows joined(std::size_t first, std::size_t count, std::size_t step) const {
    Rows all;
    for (std::size_t i = 0; i < count; ++i) all.append(photo(first + i * step));
    return all;
  }
};

/// Bits and floats are made from SIFT's bytes, by comparing or subtracting random pairs of them.
struct Kind {
  SetOptions options = {};
  Element element = Element::kUint8;
  std::size_t length = kLength;

  [[nodiscard]] DescriptorSet prepare(const Rows& rows, std::size_t count,
                                      const Stream& stream) const {
    const auto from = [&](const auto& values) {
      return DescriptorSet({to_device(values, stream).data(), count, length, element}, options,
                           stream);
    };
    if (element == Element::kUint8 && options.metric == Metric::kL2) return from(rows.bytes);
    const std::size_t width = element == Element::kUint8 ? 8 * length : length;
    std::mt19937 engine(width);
    std::vector<std::pair<std::size_t, std::size_t>> picks(width);
    for (auto& pick : picks) pick = {engine() % kLength, engine() % kLength};
    std::vector<std::uint8_t> bits(element == Element::kUint8 ? count * length : 0);
    std::vector<float> floats;
    for (std::size_t i = 0; i < count * width; ++i) {
      const std::uint8_t* row = &rows.bytes[i / width * kLength];
      const int difference = row[picks[i % width].first] - row[picks[i % width].second];
      if (bits.empty()) {
        floats.push_back(static_cast<float>(difference) / 640);
      } else if (difference > 0) {
        bits[i / 8] |= 1U << (i % 8);
      }
    }
    if (element == Element::kFloat16)
      return from(floats | std::views::transform([](float x) { return static_cast<_Float16>(x); }) |
                  std::ranges::to<std::vector>());
    return bits.empty() ? from(floats) : from(bits);
  }
};

/// Every pair has sets of its own, so that a list gains nothing from a cache.
std::vector<SetPair> neighbours(const Scene& scene, const Kind& kind, std::size_t pairs,
                                std::size_t rows) {
  std::vector<SetPair> list;
  for (std::size_t i = 0; i < pairs; ++i) {
    const std::size_t first = i % (scene.photos - 1);
    const std::size_t photos = (rows + kRows - 1) / kRows;
    list.push_back({kind.prepare(scene.joined(first, photos, 1), rows, scene.stream),
                    kind.prepare(scene.joined(first + 1, photos, 1), rows, scene.stream)});
  }
  return list;
}

/// Takes the calls in turns, so that they suffer the same noise. Returns microseconds for each.
std::vector<double> median_times(State& state, const Stream& stream,
                                 const std::vector<std::function<void()>>& calls) {
  std::vector<std::vector<double>> times(calls.size());
  while (state.KeepRunning()) {
    for (std::size_t i = 0; i < calls.size(); ++i) {
      const auto start = std::chrono::steady_clock::now();
      calls[i]();
      stream.synchronize();
      times[i].push_back(
          std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
              .count());
    }
  }
  std::vector<double> medians;
  for (std::vector<double>& each : times) {
    std::ranges::sort(each);
    medians.push_back(each[each.size() / 2]);
  }
  return medians;
}

struct Job {
  const char* name;
  double target;  ///< Microseconds a pair.
  std::size_t pairs, rows;
  Kind kind = {};
  std::optional<MatchOptions> options = MatchOptions{};  ///< None for the best two.
};

void time_job(State& state, const Scene& scene, const Job& job) {
  const auto pairs = neighbours(scene, job.kind, job.pairs, job.rows);
  const auto count = static_cast<double>(pairs.size());
  state.counters["us_per_pair"] = median_times(state, scene.stream, {[&] {
                                                 if (job.options) {
                                                   match(pairs, *job.options, scene.stream);
                                                 } else {
                                                   nearest(pairs, scene.stream);
                                                 }
                                               }})[0] /
                                  count;
  state.counters["target_us"] = job.target;
  if (job.options) {
    state.counters["matches"] =
        to_host(match(pairs, *job.options, scene.stream).offsets).back() / count;
  }
}

std::vector<Match> matches_of(const SetPair& pair, const MatchOptions& options,
                              const Stream& stream) {
  Matches matches = match(pair.first, pair.second, options, stream);
  matches.trim();
  return to_host(matches.indices);
}

/// Those that fit a fundamental matrix of their two photos.
std::vector<Match> verified(const std::vector<Match>& matches, const Rows& first,
                            const Rows& second) {
  std::map<std::pair<std::size_t, std::size_t>, std::vector<Match>> by_photos;
  for (const Match one : matches) by_photos[{one.first / kRows, one.second / kRows}].push_back(one);
  std::vector<Match> inliers;
  for (const auto& [photos, list] : by_photos) {
    std::vector<Vec2d> from;
    std::vector<Vec2d> to;
    for (const Match one : list) {
      from.push_back({first.keypoints[one.first].x, first.keypoints[one.first].y});
      to.push_back({second.keypoints[one.second].x, second.keypoints[one.second].y});
    }
    const auto estimate = estimate_fundamental(from, to, {}, Stream());
    for (std::size_t i = 0; i < list.size() && estimate.inlier_count >= 30; ++i) {
      if (estimate.inliers.data()[i] != 0) inliers.push_back(list[i]);
    }
  }
  return inliers;
}

struct Shortcut {
  SetOptions options;
  std::size_t photos;  ///< In each set.
  double speedup, kept;
};

/// Against the exact matcher, on all the scene's neighbouring pairs, or on its even and odd photos.
void time_shortcut(State& state, const Scene& scene, const Shortcut& shortcut) {
  const Stream& stream = scene.stream;
  const MatchOptions options{.approximate = shortcut.options.hashed};
  std::vector<SetPair> exact;
  std::vector<SetPair> quick;
  double wanted = 0;
  double kept = 0;
  for (std::size_t i = 0;
       i < (shortcut.photos == 1 ? std::min<std::size_t>(scene.photos - 1, 4) : 1); ++i) {
    const Rows first = scene.joined(i, shortcut.photos, 2);
    const Rows second = scene.joined(i + 1, shortcut.photos, 2);
    const auto prepare = [&, count = shortcut.photos * kRows](const Kind& kind) {
      return SetPair{kind.prepare(first, count, stream), kind.prepare(second, count, stream)};
    };
    exact.push_back(prepare({}));
    quick.push_back(prepare({shortcut.options}));
    const std::vector<Match> found = matches_of(quick.back(), options, stream);
    for (const Match one : verified(matches_of(exact.back(), {}, stream), first, second)) {
      ++wanted;
      kept += std::ranges::binary_search(found, std::pair(one.first, one.second), {},
                                         [](Match m) { return std::pair(m.first, m.second); })
                  ? 1
                  : 0;
    }
  }
  const std::vector<double> times = median_times(
      state, stream, {[&] { match(exact, {}, stream); }, [&] { match(quick, options, stream); }});
  state.counters = {{"us_per_pair", times[1] / static_cast<double>(quick.size())},
                    {"speedup", times[0] / times[1]},
                    {"target_speedup", shortcut.speedup},
                    {"kept", kept / wanted},
                    {"target_kept", shortcut.kept}};
}

/// All pairs of 128 images, with room for all of them and for a quarter.
void time_store(State& state, const Scene& scene) {
  constexpr std::uint32_t kImages = 128;
  const Stream& stream = scene.stream;
  const std::size_t bytes = Kind{}.prepare(scene.photo(0), kRows, stream).bytes();
  DescriptorStore roomy(stream.device());
  DescriptorStore tight(stream.device(),
                        {.sets = {}, .gpu_budget = kImages / 4 * bytes, .folder = {}});
  std::vector<DescriptorStore::Pair> pairs;
  for (std::uint32_t i = 0; i < kImages; ++i) {
    const Buffer<std::uint8_t> rows = to_device(scene.photo(i).bytes, stream);
    roomy.add({rows.data(), kRows}, stream);
    tight.add({rows.data(), kRows}, stream);
    for (std::uint32_t other = 0; other < i; ++other) pairs.push_back({other, i});
  }
  const auto ignore = [](std::span<const std::size_t> /*which*/, const Matches& /*matches*/) {};
  const std::vector<double> times = median_times(state, stream,
                                                 {[&] { roomy.match(pairs, {}, ignore, stream); },
                                                  [&] { tight.match(pairs, {}, ignore, stream); }});
  state.counters = {{"us_per_pair", times[1] / static_cast<double>(pairs.size())},
                    {"share_of_full_speed", times[0] / times[1]},
                    {"target_share", 0.8}};
}

void add(const std::string& name, const char* device, const Scene& scene, int iterations,
         const std::function<void(State&, const Scene&)>& measure) {
  const auto run = [=](State& state) {
    try {
      measure(state, {scene.name, scene.photos, Stream(choose_device(device).device)});
    } catch (const Error& error) {
      state.SkipWithError(error.what());
    }
  };
  benchmark::RegisterBenchmark((name + "/" + scene.name + "/" + device).c_str(), run)
      ->Iterations(iterations)
      ->UseRealTime()
      ->Unit(benchmark::kMicrosecond);
}

[[maybe_unused]] const bool is_registered = [] {
  constexpr SetOptions kHamming{.metric = Metric::kHamming};
  const Scene fountain{"fountain", 3, {}};
  const Scene building{"south-building", 17, {}};
  const auto add_shortcut = [](const char* name, const char* device, const Scene& scene,
                               Shortcut shortcut) {
    add(name, device, scene, 7,
        [=](State& state, const Scene& on) { time_shortcut(state, on, shortcut); });
  };
  for (const Scene& scene : {fountain, building}) {
    for (const Job& job : std::initializer_list<Job>{
             {"sift", 26, 64, kRows},
             {"sift_mutual_only", 32, 64, kRows, {}, MatchOptions{.ratio = {}}},
             {"sift_alone", 40, 1, kRows},
             {"sift_2048", 2.3, 64, 2048},
             {"four_bit", 32, 64, kRows, {{.four_bit = true}}},
             {"best_two_256_bits", 4000, 1, 16 * kRows, {kHamming, Element::kUint8, 32}, {}},
             {"best_two_512_bits", 5000, 1, 16 * kRows, {kHamming, Element::kUint8, 64}, {}},
             {"best_two_512_bits_alone", 40, 1, kRows, {kHamming, Element::kUint8, 64}, {}},
             {"float16", 130, 1, kRows, {{}, Element::kFloat16, 256}},
             {"float32", 400, 1, kRows, {{}, Element::kFloat32, 256}}}) {
      if (job.rows > scene.photos * kRows) continue;
      add(job.name, "cuda", scene, 51,
          [=](State& state, const Scene& on) { time_job(state, on, job); });
    }
    add_shortcut("four_bit", "cpu", scene, {{.four_bit = true}, 1, 1.5, 0.95});
    add_shortcut("hashing", "cpu", scene, {{.hashed = true}, 1, 4, 0.9});
  }
  add_shortcut("hashing_65536", "cuda", building, {{.hashed = true}, 8, 2, 0.9});
  add("store", "cuda", building, 3, time_store);
  return true;
}();

}  // namespace
