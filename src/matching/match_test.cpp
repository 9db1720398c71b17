#include "tiepoint/match.h"

#include <gmock/gmock.h>

#include <thread>

#include "compute/for_each.h"
#include "matching/batch.h"
#include "matching/sieve.h"
#include "matching/test_oracle.h"
#include "testing/support.h"
#include "tiepoint/detail/threads.h"
#include "tiepoint/error.h"
#include "tiepoint/guided_match.h"

namespace tiepoint::matching {

void screen_as_turing(const Search& search, const Stream& stream);
void screen_as_ampere(const Search& search, const Stream& stream);

namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Gt;
using ::testing::HasSubstr;
using ::testing::SizeIs;
using ::testing::ThrowsMessage;

constexpr SetOptions kHamming{.metric = Metric::kHamming};
constexpr SetOptions kCosine{.metric = Metric::kCosine};
constexpr Recipe kSift{"sift", 128};
constexpr Recipe kFourBit{"4-bit sift", 128, Element::kUint8, {.four_bit = true}};
constexpr Recipe kHashed{"hashed sift", 128, Element::kUint8, {.hashed = true}};
constexpr Recipe kLatch{"512 bits", 64, Element::kUint8, kHamming};
constexpr Recipe kFloats{"128 floats", 128, Element::kFloat32};

constexpr std::array kOneOfEachKind{kSift, kFourBit, kLatch, kFloats};
constexpr std::array kOtherRecipes{
    Recipe{"1 byte", 1},
    Recipe{"37 bytes", 37},
    Recipe{"256 bytes", 256},
    Recipe{"300 bytes", 300},
    Recipe{"8 bits", 1, Element::kUint8, kHamming},
    Recipe{"256 bits", 32, Element::kUint8, kHamming},
    Recipe{"akaze", 61, Element::kUint8, kHamming},
    Recipe{"1024 bits", 128, Element::kUint8, kHamming},
    Recipe{"2200 bits", 275, Element::kUint8, kHamming},
    Recipe{"3 floats", 3, Element::kFloat32},
    Recipe{"256 halves", 256, Element::kFloat16},
    Recipe{"290 floats", 290, Element::kFloat32},
    Recipe{"cosine of 100 floats", 100, Element::kFloat32, kCosine},
    Recipe{"cosine of 64 halves", 64, Element::kFloat16, kCosine},
};

using RowPairs = std::vector<std::pair<Rows, Rows>>;

RowPairs make_pairs(const Recipe& recipe,
                    std::initializer_list<std::pair<std::size_t, std::size_t>> sizes) {
  RowPairs pairs;
  for (const auto& [first, second] : sizes) {
    const auto points = static_cast<std::uint32_t>(first + second + 1);
    pairs.emplace_back(make_rows(recipe, first, points, 1), make_rows(recipe, second, points, 2));
  }
  return pairs;
}

void expect_neighbours(const Neighbours& neighbours, std::span<const Oracle> oracles) {
  const auto indices = to_host(neighbours.indices);
  const auto distances = to_host(neighbours.distances);
  for (std::size_t pair = 0; pair < oracles.size(); ++pair) {
    for (std::size_t i = neighbours.offsets[pair]; i < neighbours.offsets[pair + 1]; ++i) {
      const auto row = static_cast<std::uint32_t>(i - neighbours.offsets[pair]);
      const std::array two{Found{row, indices[2 * i], distances[2 * i]},
                           Found{row, indices[2 * i + 1], distances[2 * i + 1]}};
      ASSERT_EQ(two, oracles[pair].best_two(row)) << "pair " << pair;
    }
  }
}

/// Compares the neighbours, and the matches under each mix of filters, in one list and alone.
/// Returns the number of matches under the default filters.
std::size_t expect_oracle(const RowPairs& rows, const Stream& stream,
                          const std::vector<Searcher>& searchers = {search_exactly}) {
  SCOPED_TRACE(rows[0].first.recipe.name);
  std::vector<SetPair> pairs;
  std::vector<Oracle> oracles;
  for (const auto& [first, second] : rows) {
    pairs.push_back({first.prepare(stream), second.prepare(stream)});
    oracles.emplace_back(first, second);
  }
  for (const Searcher& searcher : searchers) {
    expect_neighbours(nearest_with(searcher, pairs, stream), oracles);
  }
  const float attained = oracles.back().best_two(0)[0].distance;
  for (const MatchOptions& options :
       {MatchOptions{}, MatchOptions{.ratio = {}}, MatchOptions{.ratio = 1, .mutual = false},
        MatchOptions{.ratio = 0.95F, .mutual = false, .one_to_one = true},
        MatchOptions{.ratio = {}, .mutual = false, .max_distance = attained},
        MatchOptions{.ratio = 0.6F, .max_distance = attained}}) {
    std::vector<std::vector<Found>> expected;
    expected.reserve(oracles.size());
    for (const Oracle& oracle : oracles) expected.push_back(oracle.match(options));
    for (const Searcher& searcher : searchers) {
      EXPECT_EQ(by_pair(match_with(searcher, pairs, options, stream)), expected);
      EXPECT_EQ(by_pair(match_with(searcher, std::span(pairs).last(1), options, stream))[0],
                expected.back());
    }
  }
  return oracles.back().match({}).size();
}

using Matching = DeviceTest;
TIEPOINT_ON_EACH_DEVICE(Matching);

TEST_P(Matching, EqualsBruteForceAtAwkwardSizes) {
  for (const Recipe& recipe : kOneOfEachKind) {
    const RowPairs pairs = make_pairs(recipe, {{0, 0},
                                               {0, 5},
                                               {5, 0},
                                               {1, 1},
                                               {3, 1},
                                               {1, 2},
                                               {17, 15},
                                               {63, 65},
                                               {256, 128},
                                               {9, 1500},
                                               {1100, 3},
                                               {257, 833}});
    EXPECT_GT(expect_oracle(pairs, stream()), 10);
  }
}

TEST_P(Matching, EqualsBruteForceAtAnyLength) {
  for (const Recipe& recipe : kOtherRecipes) {
    expect_oracle(make_pairs(recipe, {{2, 70}, {131, 530}}), stream());
  }
}

template <std::size_t Index>
void sieve_with(const Search& search, const Stream& /*stream*/) {
  sieve(search, scorers()[std::min(Index, scorers().size() - 1)]);
}

TEST_P(Matching, EqualsBruteForceWithoutTheNewestInstructions) {
  std::vector<Searcher> searchers{search_plainly, sieve_with<0>, sieve_with<1>};
  if constexpr (kHasCuda) {
    if (stream().is_cuda()) searchers = {search_plainly, screen_as_turing, screen_as_ampere};
  }
  for (const Recipe& recipe : {kSift, kFourBit, Recipe{"256 bits", 32, Element::kUint8, kHamming},
                               kLatch, kFloats, Recipe{"256 floats", 256, Element::kFloat32}}) {
    EXPECT_GT(expect_oracle(make_pairs(recipe, {{70, 1}, {270, 531}}), stream(), searchers), 10);
  }
}

TEST_P(Matching, GivesTiesToTheLowerIndex) {
  for (const Recipe& recipe : kOneOfEachKind) {
    // All rows equal, and then few distinct ones.
    const Rows same{recipe, std::vector<float>(300 * recipe.length, 255)};
    Rows few = same;
    Random random(3);
    for (std::size_t row = 0; row < few.size(); ++row) {
      few.values[row * recipe.length + random.below(5)] = 0;
    }
    expect_oracle({{same, same}, {few, same}, {few, few}}, stream());
  }
}

TEST_P(Matching, IsExactAtTheEndsOfTheByteRange) {
  for (const Recipe& recipe : {kSift, Recipe{"256 bytes", 256}, Recipe{"5000 bytes", 5000}}) {
    const std::size_t count = recipe.length > 256 ? 20 : 140;
    const Rows zeros{recipe, std::vector<float>(count * recipe.length, 0)};
    Rows full{recipe, std::vector<float>(count * recipe.length, 255)};
    full.values.back() = 254;
    Rows extremes = zeros;
    Random random(4);
    for (float& value : extremes.values) value = 255.0F * static_cast<float>(random.below(2));
    expect_oracle({{zeros, full}, {full, zeros}, {extremes, full}, {extremes, extremes}}, stream());
  }
}

TEST_P(Matching, IsExactForFloatsOfAnyOffsetAndScale) {
  const auto moved = [](Rows rows, float scale, float offset) {
    for (float& value : rows.values) value = value * scale + offset;
    return rows;
  };
  const auto [a, b] = make_pairs(kFloats, {{130, 300}})[0];
  Rows outlier = b;
  outlier.values[1000] = 1e9F;
  EXPECT_GT(expect_oracle({{moved(a, 1e-22F, 0), moved(b, 1e-22F, 0)},
                           {moved(a, 1e14F, 0), moved(b, 1e14F, 0)},
                           {moved(a, 1e4F, 0), b},
                           {moved(a, 1, 50), b},
                           {a, outlier},
                           {moved(a, 1, 1e5F), moved(b, 1, 1e5F)}},
                          stream()),
            10);
}

TEST_P(Matching, IsExactForFloatsThatHalvesCannotTellApart) {
  auto [a, b] = make_pairs(kFloats, {{40, 600}})[0];
  Random random(5);
  for (std::size_t i = 2 * kFloats.length; i < b.values.size(); ++i) {
    b.values[i] = b.values[i % (2 * kFloats.length)] + static_cast<float>(1e-5 * random.normal());
  }
  expect_oracle({{b, a}, {a, b}}, stream());
}

TEST_P(Matching, IndexesMoreThanTwoToTheEighteenRows) {
  for (const Recipe& recipe :
       {Recipe{"8 bytes", 8}, Recipe{"64 bits", 8, Element::kUint8, kHamming}}) {
    const Rows many = make_rows(recipe, (1U << 18U) + 77, 1U << 30U, 1);
    const Rows last{recipe, {many.values.end() - 24, many.values.end()}};
    const std::array pairs{SetPair{last.prepare(stream()), many.prepare(stream())},
                           SetPair{many.prepare(stream()), last.prepare(stream())}};
    const auto found = by_pair(match(pairs, {}, stream()));
    EXPECT_EQ(found[0], Oracle(last, many).match({}));
    ASSERT_EQ(found[1].size(), 3);
    EXPECT_EQ(found[1][2], (Found{(1U << 18U) + 76, 2, 0}));
  }
}

TEST_P(Matching, TakesSetsFromOtherThreadsAndStreams) {
  const auto rows = make_pairs(kSift, {{700, 900}})[0];
  const std::array streams{Stream(stream().device()), Stream(stream().device())};
  SetPair pair;
  {
    const std::jthread first([&] { pair.first = rows.first.prepare(streams[0]); });
    const std::jthread second([&] { pair.second = rows.second.prepare(streams[1]); });
  }
  for (const Stream& other : streams) stream().wait_for(other);
  const std::vector<Found> expected = Oracle(rows.first, rows.second).match({});
  for (const int threads : {1, 2}) {
    with_threads(threads, [&] {
      Matches matches = match(pair.first, pair.second, {}, stream());
      matches.trim();
      EXPECT_EQ(matches.indices.size(), expected.size());
      EXPECT_EQ(by_pair(matches)[0], expected);
    });
  }
}

TEST_P(Matching, FindsNothingInNothing) {
  EXPECT_TRUE(by_pair(match({}, {}, stream())).empty());
  const DescriptorSet set = make_rows(kFloats, 200, 200, 1).prepare(stream());
  const std::array pairs{SetPair{}, SetPair{set, {}}, SetPair{{}, set}};
  EXPECT_EQ(by_pair(match(pairs, {.ratio = {}}, stream())), std::vector<std::vector<Found>>(3));
}

void expect_refusal(const std::function<void()>& call, const char* words) {
  EXPECT_THAT(call, ThrowsMessage<InputError>(HasSubstr(words)));
}

TEST_P(Matching, NamesTheDescriptorThatCannotBeUsed) {
  for (const Element element : {Element::kFloat16, Element::kFloat32}) {
    Rows rows = make_rows({"floats", 20, element, kCosine}, 50, 50, 1);
    std::fill_n(&rows.values[9 * 20], 20, 0);
    expect_refusal([&] { (void)rows.prepare(stream()); }, "descriptor 9 is zero");
    for (const float bad : {NAN, -HUGE_VALF, 1e20F}) {
      rows.values[7 * 20 + 3] = bad;
      expect_refusal([&] { (void)rows.prepare(stream()); }, "descriptor 7 holds NaN");
    }
  }
}

TEST_P(Matching, RefusesWhatDoesNotFitTogether) {
  const auto set = [&](const Recipe& recipe) {
    return make_rows(recipe, 4, 4, 1).prepare(stream());
  };
  const auto refuse = [&](const Recipe& other, const MatchOptions& options, const char* words) {
    expect_refusal([&] { match(set(kSift), set(other), options, stream()); }, words);
  };
  refuse({"", 127}, {}, "127 bytes under L2, which cannot be matched in one call with 128 bytes");
  refuse(kFourBit, {}, "4-bit SIFT");
  refuse(kSift, {.ratio = 1.5F}, "ratio must be");
  refuse(kSift, {.ratio = NAN}, "ratio must be");
  refuse(kSift, {.max_distance = -1}, "max_distance must be");
  refuse({"", 64, Element::kUint8, {.four_bit = true}}, {}, "four_bit is for SIFT");
  refuse({"", 64, Element::kFloat32, kHamming}, {}, "Hamming metric needs bits");
  refuse({"", 64, Element::kUint8, kCosine}, {}, "cosine metric needs floats");
  refuse({"", 65537}, {}, "1 to 65536 elements");
  expect_refusal([&] { DescriptorSet({nullptr, 3}, stream()); }, "its data is null");
  if (stream().is_cuda()) {
    expect_refusal([&] { match(set(kSift), set(kSift), {}, Stream()); }, "has a set on cuda:0");
  }
}

/// Points in a small picture. All numbers are whole, so no rounding can move one across the limit.
std::vector<Vec2f> make_points(std::size_t count, int seed) {
  Random random(seed);
  std::vector<Vec2f> points(count);
  for (Vec2f& point : points) {
    point = {static_cast<float>(random.below(60)), static_cast<float>(random.below(60))};
  }
  if (count > 0) points[0][1] = NAN;
  return points;
}

TEST_P(Matching, LooksOnlyWhereTheGuideAllows) {
  // Epipolar lines y' = 2 y - 9, and the map (x', y') = (y + 3, x).
  const Mat3d fundamental{0, 0, 0, 0, 0, -1, 0, 2, -9};
  const Mat3d homography{0, 5, 15, 5, 0, 0, 0, 0, 5};
  for (const Recipe& recipe : kOneOfEachKind) {
    const auto [a, b] = make_pairs(recipe, {{300, 523}})[0];
    const std::vector<Vec2f> from = make_points(a.size(), 1);
    const std::vector<Vec2f> to = make_points(b.size(), 2);
    const Oracle on_line(a, b, [&](std::size_t i, std::size_t j) {
      return std::abs(2 * from[i][1] - 9 - to[j][1]) < 5.5F;
    });
    const Oracle near_image(a, b, [&](std::size_t i, std::size_t j) {
      return std::hypot(from[i][1] + 3 - to[j][0], from[i][0] - to[j][1]) < 3.5F;
    });
    const Buffer<Vec2f> first_points = to_device(from, stream());
    const Buffer<Vec2f> second_points = to_device(to, stream());
    const std::vector<SetPair> pairs(2, {a.prepare(stream()), b.prepare(stream())});
    const std::array guides{
        Guide{Guide::Kind::kEpipolar, fundamental, first_points, second_points, 5.5F},
        Guide{Guide::Kind::kHomography, homography, first_points, second_points, 3.5F}};
    for (const MatchOptions& options : {MatchOptions{.ratio = 0.95F}, MatchOptions{{}, false}}) {
      const auto found = by_pair(match_guided(pairs, guides, options, stream()));
      EXPECT_THAT(found, ElementsAre(on_line.match(options), near_image.match(options)));
      EXPECT_THAT(found, Each(SizeIs(Gt(10))));
    }
  }
}

TEST_P(Matching, RefusesGuidesThatCannotBeUsed) {
  const DescriptorSet set = make_rows(kSift, 4, 4, 1).prepare(stream());
  const Buffer<Vec2f> points = to_device(make_points(4, 1), stream());
  const std::array pairs{SetPair{set, set}};
  const auto refuse = [&](std::vector<Guide> guides, const MatchOptions& options,
                          const char* words) {
    expect_refusal([&] { match_guided(pairs, guides, options, stream()); }, words);
  };
  const Guide good{Guide::Kind::kHomography, Mat3d::identity(), points, points};
  refuse({}, {}, "0 guides for 1 pairs");
  refuse({{good.kind, Mat3d::identity(), points, {}}}, {}, "has 4 and 0 points");
  refuse({{good.kind, {}, points, points}}, {}, "zero or not finite");
  refuse({{good.kind, Mat3d::identity(), points, points, -1}}, {}, "max_error");
  refuse({good}, {.approximate = true}, "always exact");
}

std::size_t count_shared(const std::vector<Found>& some, const std::vector<Found>& others) {
  return std::ranges::count_if(
      some, [&](const Found& one) { return std::ranges::count(others, one) == 1; });
}

TEST_P(Matching, FindsMostMatchesByHashingInLargeSets) {
  const RowPairs rows = make_pairs(kHashed, {{2000, 17000}});
  const auto found = [&](bool approximate, const Stream& on) {
    return by_pair(match(rows[0].first.prepare(on), rows[0].second.prepare(on),
                         {.approximate = approximate}, on))[0];
  };
  const std::vector<Found> exact = found(false, stream());
  const std::vector<Found> hashed = found(true, stream());
  EXPECT_GT(count_shared(exact, hashed), exact.size() * 90 / 100);
  if (stream().is_cuda()) {
    EXPECT_EQ(hashed, found(true, Stream()));
  }
}

TEST_P(Matching, FindsMostMatchesByHashingAndOnlyWhenAsked) {
  const RowPairs rows = make_pairs(kHashed, {{0, 9}, {9, 0}, {1, 1}, {5, 7}, {900, 1200}});
  EXPECT_GT(expect_oracle({rows.back()}, stream()), 100);
  std::vector<SetPair> pairs;
  for (const auto& [a, b] : rows) pairs.push_back({a.prepare(stream()), b.prepare(stream())});
  const auto found = by_pair(match(pairs, {.approximate = true}, stream()));

  // A bucket of a tiny set holds all of it.
  EXPECT_EQ(found[3], Oracle(rows[3].first, rows[3].second).match({}));
  const std::vector<Found> exact = Oracle(rows[4].first, rows[4].second).match({});
  EXPECT_GT(count_shared(exact, found[4]), exact.size() * 85 / 100);
  EXPECT_LT(found[4].size(), exact.size() * 125 / 100);
  const SetPair on_cpu{rows[4].first.prepare({}), rows[4].second.prepare({})};
  EXPECT_EQ(found[4], by_pair(match(on_cpu.first, on_cpu.second, {.approximate = true}, {}))[0]);

  const DescriptorSet plain = make_rows(kSift, 9, 9, 1).prepare(stream());
  expect_refusal([&] { match(plain, pairs[3].first, {.approximate = true}, stream()); },
                 "prepare it with `hashed`");
  expect_refusal(
      [&] {
        (void)make_rows({"", 64, Element::kUint8, {.hashed = true}}, 9, 9, 1).prepare(stream());
      },
      "hashed is for SIFT");
}

}  // namespace
}  // namespace tiepoint::matching
