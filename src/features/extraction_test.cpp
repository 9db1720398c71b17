// What both extractors promise.
#include <gtest/gtest.h>

#include <cstdint>
#include <utility>
#include <vector>

#include "features/test_pictures.h"
#include "testing/support.h"
#include "tiepoint/detail/threads.h"
#include "tiepoint/error.h"
#include "tiepoint/latch.h"
#include "tiepoint/sift.h"

namespace tiepoint {
namespace {

using Extractors = DeviceTest;
TIEPOINT_ON_EACH_DEVICE(Extractors);

using Views = std::vector<GreyView>;

struct Extractor {
  bool is_sift;

  [[nodiscard]] Found one(GreyView image, int most, GreyView mask, const Stream& stream) const {
    return Found(is_sift ? sift(image, {.max_features = most, .mask = mask}, stream)
                         : latch(image, {.max_features = most, .mask = mask}, stream));
  }
  [[nodiscard]] Found one(const Picture& picture, int most, const Stream& stream) const {
    return one(Uploaded(picture, stream).view, most, {}, stream);
  }
  [[nodiscard]] std::vector<Features> batch(const Views& images, const Views& masks,
                                            GreyView common, const Stream& stream) const {
    return is_sift ? sift_batch(images, masks, {.max_features = 200, .mask = common}, stream)
                   : latch_batch(images, masks, {.max_features = 200, .mask = common}, stream);
  }
};

constexpr Extractor kExtractors[] = {{true}, {false}};

Picture triangle(int width, int height) {
  return {width, height, [](double x, double y) { return x > y ? 255 : 0; }};
}

TEST_P(Extractors, AMaskGivesTheWholeBudgetToTheRest) {
  const Picture mask = triangle(300, 200);
  for (const Extractor& extractor : kExtractors) {
    const Found found = extractor.one(Uploaded(textured(300, 200), stream()).view, 300,
                                      Uploaded(mask, stream()).view, stream());
    EXPECT_EQ(found.size(), 300);
    for (const Keypoint& k : found.keypoints) ASSERT_NE(mask.at(k.x, k.y), 0);
  }
}

TEST_P(Extractors, TakeAnySizeAndFindNothingInABlankImage) {
  for (const Extractor& extractor : kExtractors) {
    for (const auto& [width, height] :
         {std::pair(1, 1), {1, 500}, {700, 2}, {8, 8}, {9, 1000}, {31, 30}, {64, 33}, {129, 61}}) {
      const Picture blank(width, height, [](double /*x*/, double /*y*/) { return 255; });
      EXPECT_EQ(extractor.one(blank, 8192, stream()).size(), 0);
      for (const Keypoint& k : extractor.one(textured(width, height), 8192, stream()).keypoints) {
        EXPECT_TRUE(k.x > 0 && k.x < static_cast<float>(width));
        EXPECT_TRUE(k.y > 0 && k.y < static_cast<float>(height));
      }
    }
    EXPECT_EQ(extractor.one(textured(64, 64), 0, stream()).size(), 0);
  }
}

TEST_P(Extractors, GiveTheSameBitsAtAnyThreadCountAndStride) {
  const Picture picture = textured(330, 240);
  // More equal spots than a tile or the budget has room for.
  const Picture lattice(330, 240, [](double x, double y) {
    return 128 + 100 * std::sin(x * kPi / 5.5) * std::sin(y * kPi / 5.5);
  });
  const Uploaded wider(textured(341, 240), stream());
  const Picture flipped(330, 240, [&](double x, double y) { return picture.at(x, 240 - y); });
  for (const Extractor& extractor : kExtractors) {
    for (const Picture* each : {&picture, &lattice}) {
      const Found expected = extractor.one(*each, 500, stream());
      EXPECT_EQ(expected.size(), 500);
      with_threads(1, [&] { EXPECT_TRUE(extractor.one(*each, 500, stream()) == expected); });
      parallel_for(4, [&](std::size_t /*i*/) {
        EXPECT_TRUE(extractor.one(*each, 500, Stream(stream().device())) == expected);
      });
    }
    EXPECT_TRUE(extractor.one({wider.view.pixels, 330, 240, 341}, 500, {}, stream()) ==
                extractor.one(picture, 500, stream()));
    EXPECT_TRUE(extractor.one({wider.view.row(239), 330, 240, -341}, 500, {}, stream()) ==
                extractor.one(flipped, 500, stream()));
  }
}

TEST_P(Extractors, ABatchGivesWhatSingleCallsDo) {
  const Uploaded whole(textured(260, 200), stream());
  const Uploaded mask(triangle(260, 200), stream());
  Views images;
  Views masks;
  for (int i = 0; i < 9; ++i) {
    const int width = i == 2 ? 1 : 250 - 17 * i;
    images.push_back({&whole.view(i, i), width, 100 + 10 * i, 260});
    masks.push_back({i % 3 == 0 ? mask.view.pixels : nullptr, width, 100 + 10 * i, 260});
  }
  for (const Extractor& extractor : kExtractors) {
    const std::vector<Features> all = extractor.batch(images, masks, {}, stream());
    ASSERT_EQ(all.size(), images.size());
    for (std::size_t i = 0; i < all.size(); ++i) {
      EXPECT_EQ(all[i].size() == 0, i == 2);
      EXPECT_TRUE(Found(all[i]) == extractor.one(images[i], 200, masks[i], stream())) << i;
    }
    const auto masked = extractor.batch({whole.view, whole.view}, {}, mask.view, stream());
    EXPECT_TRUE(Found(masked[1]) == extractor.one(whole.view, 200, mask.view, stream()));
    EXPECT_TRUE(extractor.batch({}, {}, {}, stream()).empty());
  }
}

TEST(ExtractorInput, IsChecked) {
  const std::uint8_t pixels[4] = {};
  const GreyView good{pixels, 2, 2, 2};
  for (const Extractor& extractor : kExtractors) {
    const auto refuses = [&](GreyView image, int most, GreyView mask) {
      EXPECT_THROW(static_cast<void>(extractor.one(image, most, mask, {})), InputError);
    };
    refuses({}, 1, {});
    refuses({pixels, 2, 2, 1}, 1, {});
    refuses({pixels, 20000, 20000, 20000}, 1, {});
    refuses({pixels, 10, 2000000, 10}, 1, {});
    refuses(good, -1, {});
    refuses(good, 1, {pixels, 1, 2, 2});
    refuses(good, 1, {pixels, 2, 2, 0});
    EXPECT_THROW(static_cast<void>(extractor.batch({good, {}}, {}, {}, {})), InputError);
    EXPECT_THROW(static_cast<void>(extractor.batch({good, good}, {good}, {}, {})), InputError);
  }
}

}  // namespace
}  // namespace tiepoint
