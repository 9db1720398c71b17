#include "tiepoint/descriptor_store.h"

#include <gmock/gmock.h>

#include "matching/test_oracle.h"
#include "testing/support.h"
#include "tiepoint/error.h"

namespace tiepoint::matching {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class Store : public DeviceTest {
 protected:
  static constexpr Recipe kRecipe{"sift", 128, Element::kUint8, {.hashed = true}};
  static constexpr std::uint32_t kImages = 14;

  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    for (std::uint32_t i = 0; i < kImages; ++i) {
      const Rows rows = make_rows(kRecipe, i == 3 ? 0 : 100 + 17 * i, 400, static_cast<int>(i));
      images.push_back(
          to_device(std::vector<std::uint8_t>(rows.values.begin(), rows.values.end()), stream()));
      sets.push_back(rows.prepare(stream()));
      for (std::uint32_t other = 0; other <= i; ++other) {
        pairs.push_back(other % 3 == 0 ? DescriptorStore::Pair{i, other}
                                       : DescriptorStore::Pair{other, i});
      }
    }
  }

  [[nodiscard]] DescriptorView view(std::size_t image) const {
    return {images[image].data(), sets[image].size()};
  }
  [[nodiscard]] std::size_t largest() const { return sets.back().bytes(); }

  /// Budgets in units of the largest set: for ready sets, and for the host behind a GPU.
  [[nodiscard]] StoreOptions budgets(std::size_t ready, std::size_t behind) const {
    return {kRecipe.options, ready * largest(), (stream().is_cuda() ? behind : ready) * largest(),
            scratch.path()};
  }

  /// Compares with the same sets outside any store.
  void expect_same_matches(DescriptorStore& store, const StoreOptions& limits,
                           const MatchOptions& options) const {
    std::vector<std::pair<std::vector<std::size_t>, Matches>> batches;
    store.match(
        pairs, options,
        [&](std::span<const std::size_t> which, Matches matches) {
          batches.emplace_back(std::vector(which.begin(), which.end()), std::move(matches));
        },
        stream());
    std::vector<int> times(pairs.size());
    for (const auto& [which, matches] : batches) {
      const auto found = by_pair(matches);
      for (std::size_t i = 0; i < which.size(); ++i) {
        const auto [first, second] = pairs[which[i]];
        EXPECT_EQ(found[i], by_pair(match(sets[first], sets[second], options, stream()))[0]);
        ++times[which[i]];
      }
    }
    EXPECT_THAT(times, ::testing::Each(1));
    EXPECT_LE(store.usage().gpu, limits.gpu_budget);
    EXPECT_LE(store.usage().host, limits.host_budget);
  }

  ScratchFolder scratch;
  std::vector<Buffer<std::uint8_t>> images;
  std::vector<DescriptorSet> sets;
  std::vector<DescriptorStore::Pair> pairs;
};
TIEPOINT_ON_EACH_DEVICE(Store);

TEST_P(Store, GivesTheSameMatchesUnderAnyBudget) {
  for (const auto& [ready, behind] : {std::pair{99, 0}, {5, 99}, {4, 3}, {2, 0}}) {
    const StoreOptions options = budgets(ready, behind);
    DescriptorStore store(stream().device(), options);
    for (std::uint32_t i = 0; i < kImages; ++i) EXPECT_EQ(store.add(view(i), stream()), i);
    expect_same_matches(store, options, {});
    expect_same_matches(store, options, {.approximate = true});
    const bool has_room = ready == 99 || (behind == 99 && stream().is_cuda());
    EXPECT_EQ(store.usage().disk == 0, has_room);
    EXPECT_LE(store.usage().disk, kImages * largest());
  }
  EXPECT_TRUE(is_empty(scratch.path()));
}

TEST_P(Store, LosesNothingWhenTheDiskOrTheConsumerFails) {
  StoreOptions options = budgets(2, 0);
  options.folder /= "missing";
  DescriptorStore store(stream().device(), options);
  const auto add_rest = [&] {
    while (store.size() < kImages) store.add(view(store.size()), stream());
  };
  EXPECT_THAT(add_rest, ThrowsMessage<FileError>(HasSubstr("missing: No such file")));
  create_directory(options.folder);
  add_rest();
  const auto give_up = [](std::span<const std::size_t>, Matches) { throw Error("enough"); };
  EXPECT_THROW(store.match(pairs, {}, give_up, stream()), Error);
  expect_same_matches(store, options, {});
}

TEST_P(Store, RefusesWhatItCannotHold) {
  DescriptorStore store(stream().device(), budgets(1, 0));
  EXPECT_THAT([&] { store.add(view(kImages - 1), stream()); },
              ThrowsMessage<InputError>(HasSubstr("_budget must be at least")));
  store = DescriptorStore(stream().device());
  store.add(view(0), stream());
  EXPECT_THAT([&] { store.add({images[0].data(), 5, 64}, stream()); },
              ThrowsMessage<InputError>(HasSubstr("the store holds 128 bytes under L2")));
  EXPECT_THAT(
      [&] { store.match(pairs, {}, {}, stream()); },
      ThrowsMessage<InputError>(HasSubstr("pair 1 names image 1, but the store holds only 1")));
}

}  // namespace
}  // namespace tiepoint::matching
