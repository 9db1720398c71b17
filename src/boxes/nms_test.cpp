#include <gmock/gmock.h>

#include <numeric>

#include "boxes/formats.h"
#include "boxes/suppression.h"
#include "boxes/test_boxes.h"
#include "compute/recording.h"
#include "core/random.h"
#include "testing/support.h"
#include "tiepoint/error.h"

namespace tiepoint::boxes {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;
using Indices = std::vector<std::int64_t>;

enum class Layout { kObjects, kPile, kChain, kAllSizes, kSlivers, kFarAway, kLattice };

template <class T = float>
struct Scene {
  BoxFormat format = BoxFormat::kXyxy;
  std::vector<T> boxes, scores;
  Indices labels = {};
};

TestBox draw_box(Layout layout, int index, int count, Random& random) {
  Random object(random.below(count / 10 + 1));
  const double side = 2 * std::sqrt(count), size = std::pow(2.0, random.uniform(-4, 8));
  const TestBox near_object{object.uniform(-side, side) + 0.4 * random.normal(),
                            object.uniform(-side, side) + 0.4 * random.normal(),
                            random.uniform(3, 6),
                            random.uniform(1.5, 2.5),
                            object.uniform(-4, 4) + 0.1 * random.normal(),
                            0.5 * random.normal()};
  TestBox box = near_object;
  switch (layout) {
    case Layout::kObjects:
      return box;
    case Layout::kPile:
      return {0.5 * random.normal(), 0.5 * random.normal(), box.width, box.height, random.normal()};
    case Layout::kChain:
      return {1.0 * index, 0, 2.5, 1};
    case Layout::kAllSizes:
      box.width *= index % 50 == 0 ? size : std::cbrt(size);
      box.height *= index % 100 == 0 ? 0 : std::cbrt(size);
      return box;
    case Layout::kSlivers:
      return {box.x, box.y, 4 * std::sqrt(size), 0.5, 0.8};
    case Layout::kFarAway:  // Floats cannot tell these apart.
      box.x = index % 2 == 0 ? box.x + 3e7 : box.x - 1e9;
      return box;
    default:  // Many touch, and many have an IoU of exactly a half.
      return {1.0 * random.below(40), 1.0 * random.below(40), 2.0 + 2 * random.below(2), 2};
  }
}

template <class T = float>
Scene<T> draw_scene(Layout layout, int count, BoxFormat format, int labels = 0, int seed = 0) {
  Random random(layout, count, seed);
  Scene<T> scene{format, {}, {}};
  std::vector<TestBox> boxes;
  for (int i = 0; i < count; ++i) {
    boxes.push_back(draw_box(layout, i, count, random));
    // Ties are common.
    scene.scores.push_back(layout == Layout::kChain ? -i
                                                    : random.below(count) / T(count) - T(0.25));
    // Labels differ in their upper halves alone.
    if (labels > 0) scene.labels.push_back((random.below(labels) - std::int64_t{2}) * (1LL << 40));
  }
  scene.boxes = values_of<T>(boxes, format);
  return scene;
}

/// The definition, on all pairs' IoUs.
template <class T>
Indices sequential_nms(const Scene<T>& scene, const NmsOptions& options) {
  const std::size_t count = scene.scores.size(), width = values_per_box(scene.format);
  Indices order(count), kept;
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, std::greater(), [&](auto i) { return scene.scores[i]; });
  std::vector<char> is_suppressed(count);
  constexpr std::size_t kAtOnce = 128;
  for (std::size_t next = 0; next < count;) {
    Indices rows;
    std::vector<T> boxes;
    for (; next < count && rows.size() < kAtOnce; ++next) {
      const std::int64_t row = order[next];
      if (is_suppressed[row] || scene.scores[row] <= T(options.score_threshold)) continue;
      rows.push_back(row);
      boxes.insert(boxes.end(), &scene.boxes[row * width], &scene.boxes[row * width] + width);
    }
    const Buffer<float> ious = box_iou(boxes, scene.boxes, scene.format);
    for (std::size_t i = 0; i < rows.size() && kept.size() < options.max_output; ++i) {
      if (is_suppressed[rows[i]]) continue;
      kept.push_back(rows[i]);
      for (std::size_t other = 0; other < count; ++other) {
        if (ious.data()[i * count + other] > options.iou_threshold &&
            (scene.labels.empty() || scene.labels[other] == scene.labels[rows[i]])) {
          is_suppressed[other] = 1;
        }
      }
    }
  }
  return kept;
}

/// A scene in a stream's memory, and room for its results.
template <class T>
struct Placed {
  Placed(const Scene<T>& scene, const Stream& stream, std::size_t images = 1, std::size_t share = 0)
      : boxes(to_device(scene.boxes, stream)),
        scores(to_device(scene.scores, stream)),
        labels(to_device(scene.labels, stream)),
        indices(images * share, stream),
        counts(images, stream),
        bad_row(1, stream),
        detections{boxes, scores, scene.format, labels},
        output{indices, counts, bad_row.data()} {}

  Buffer<T> boxes, scores;
  Buffer<std::int64_t> labels, indices, counts, bad_row;
  Detections detections;
  NmsOutput output;
};

Indices padded(Indices indices, std::size_t size) {
  indices.resize(size, -1);
  return indices;
}

class Nms : public DeviceTest {
 protected:
  template <class T>
  Indices kept_of(const Scene<T>& scene, const NmsOptions& options = {}) {
    return to_host(nms(Placed(scene, stream()).detections, options, stream()));
  }

  /// With the device's own plan, and with those of all devices.
  template <class T>
  void expect_sequential(const Scene<T>& scene, const NmsOptions& options,
                         std::initializer_list<Plan> plans = {}) {
    const Indices expected = sequential_nms(scene, options);
    ASSERT_EQ(kept_of(scene, options), expected);
    for (const Plan& plan : plans) {
      const Placed placed(scene, stream(), 1, scene.scores.size());
      suppress(placed.detections, options, placed.output, plan, stream());
      ASSERT_EQ(to_host(placed.indices), padded(expected, scene.scores.size())) << plan.batch;
    }
  }
};
TIEPOINT_ON_EACH_DEVICE(Nms);

constexpr Layout kLayouts[] = {Layout::kObjects,  Layout::kPile,    Layout::kChain,
                               Layout::kAllSizes, Layout::kSlivers, Layout::kFarAway,
                               Layout::kLattice};

TEST_P(Nms, IsSequentialOnEveryLayout) {
  int turn = 0;
  for (const Layout layout : kLayouts) {
    for (const BoxFormat format : {BoxFormat::kXyxy, BoxFormat::kCxcywhr, BoxFormat::k3d}) {
      for (const float threshold : {0.0F, 0.03F, 0.3F, 0.5F, 0.8F}) {
        SCOPED_TRACE(++turn);
        const int count = layout == Layout::kPile ? 300 : 900 + turn,
                  labels = turn % 4 == 0 ? 3 : 0;
        if (turn % 2 == 0) {
          expect_sequential(draw_scene(layout, count, format, labels), {threshold}, {{32, true}});
        } else {
          expect_sequential(draw_scene<double>(layout, count, format, labels), {threshold},
                            {{288, false}});
        }
      }
    }
  }
}

TEST_P(Nms, IsSequentialAcrossTheLargestBatches) {
  for (const Layout layout : {Layout::kObjects, Layout::kChain, Layout::kAllSizes}) {
    expect_sequential(draw_scene(layout, 5000, BoxFormat::kCxcywhr), {0.3F}, {{4096, false}});
  }
  expect_sequential(draw_scene(Layout::kPile, 4200, BoxFormat::kXyxy, 5), {0.6F}, {{4096, false}});
}

TEST_P(Nms, IsSequentialAtAnyScale) {
  for (const BoxFormat format : {BoxFormat::kXyxy, BoxFormat::kCxcywhr}) {
    for (const float scale : {1e-36F, 1e-22F, 3e-16F, 3e14F, 1e19F, 1e25F}) {
      Scene scene = draw_scene(Layout::kAllSizes, 400, format);
      for (std::size_t i = 0; i < scene.boxes.size(); ++i) {
        if (i % values_per_box(format) < 4) scene.boxes[i] *= scale;
      }
      expect_sequential(scene, {0.3F}, {{32, false}});
    }
  }
}

// Loose bounds would meet thousands of others, and the time would grow with the square.
TEST_P(Nms, KeepsBoundsTightInMapCoordinates) {
  constexpr int kCount = 640;
  for (const BoxFormat format : kAllFormats) {
    Random random(format);
    std::vector<TestBox> boxes(kCount, {0, 0, 0, 0});  // Half stay as padding.
    for (int i = kCount / 4; i < 3 * kCount / 4; ++i) {
      boxes[i] = {1.5e7 + random.uniform(0, 5), 5e6 + random.uniform(0, 5), 0.45, 0.19,
                  random.normal()};
    }
    boxes[kCount / 4] = {-1e12, 1e12};
    Scene<double> scene{format, values_of<double>(boxes, format), {}};
    for (int i = 0; i < kCount; ++i) scene.scores.push_back(random.uniform(0, 1));
    for (const float threshold : {0.0F, 0.3F}) expect_sequential(scene, {threshold}, {{32, false}});

    const Origin origin = origin_among(scene.boxes, format, 0, kCount);
    with_shape(format, [&]<class Shape>(const Shape&) {
      const auto shape = BoxRow(scene.boxes, format, kCount / 2).shape<Shape>();
      EXPECT_LT(shape.bounds(origin).extent(), 0.49F);
    });
  }
}

// Where the cheap bounds on the IoU are tightest.
TEST_P(Nms, DecidesAtTheLastBitOfTheThreshold) {
  for (int seed = 0; seed < 300; ++seed) {
    Random random(seed);
    const double part = std::pow(10.0, random.uniform(-3, 0)), size = std::exp(random.normal());
    const TestBox whole{0, 0, size, size * std::pow(10.0, random.uniform(-4, 0)), seed / 4.0};
    std::vector<TestBox> boxes(33, {100, 100});  // The first and last are in different batches.
    boxes.front() = boxes.back() = whole;
    (seed % 2 == 0 ? boxes.front() : boxes.back()).width *= part;
    const BoxFormat format = kAllFormats[seed % 9];
    const Scene<> scene{format, values_of<float>(boxes, format), std::vector<float>(33)};
    const float iou = box_iou(scene.boxes, scene.boxes, format).data()[32];
    for (const float threshold : {iou, std::nextafter(iou, 0.0F)}) {
      expect_sequential(scene, {threshold}, {{32, true}});
    }
  }
}

TEST_P(Nms, KeepsEveryOtherBoxOfALongChain) {
  Indices expected(25000);
  for (std::size_t i = 0; i < expected.size(); ++i) expected[i] = 2 * i;
  EXPECT_EQ(kept_of(draw_scene(Layout::kChain, 50000, BoxFormat::kOpencv), {0.3F}), expected);
}

TEST_P(Nms, KeepsWhatTheCpuKeeps) {
  for (const Layout layout : {Layout::kObjects, Layout::kAllSizes, Layout::kSlivers}) {
    const Scene scene = draw_scene(layout, 30000, BoxFormat::kOpen3d, 2);
    const Placed on_cpu(scene, Stream(), 1, 30000);
    suppress(on_cpu.detections, {0.4F}, on_cpu.output, {160, false}, Stream());
    EXPECT_EQ(padded(kept_of(scene, {0.4F}), 30000), to_host(on_cpu.indices));
  }
}

TEST_P(Nms, TakesAnySmallNumber) {
  for (int count = 0; count < 140; count += count < 70 ? 1 : 29) {
    expect_sequential(draw_scene(Layout::kPile, count, kAllFormats[count % 9]), {0.4F});
  }
}

TEST_P(Nms, ObeysItsOptions) {
  const Scene scene = draw_scene(Layout::kObjects, 1000, BoxFormat::kBev, 80);
  for (const NmsOptions options : {NmsOptions{.iou_threshold = 1},
                                   {.score_threshold = 0.25},
                                   {.score_threshold = 1},
                                   {.max_output = 0},
                                   {.max_output = 100},
                                   {.score_threshold = 0.7, .max_output = 100}}) {
    expect_sequential(scene, options, {{32, false}});
  }
}

TEST_P(Nms, OrdersScoresExactly) {
  const auto apart = values_of<double>({{0}, {2}, {4}, {6}, {8}}, BoxFormat::kXyxy);
  const Scene<double> scene{BoxFormat::kXyxy, apart, {-0.0, 0.0, 1, 1 + 1e-12, -1e300}};
  expect_sequential(scene, {}, {{32, false}, {32, true}});
  EXPECT_THAT(kept_of(scene), ElementsAre(3, 2, 0, 1, 4));
  // A float score is not above the threshold that it was rounded from.
  const Scene<float> one{BoxFormat::kXyxy, {0, 0, 1, 1}, {0.3F}};
  EXPECT_THAT(kept_of(one, {.score_threshold = 0.3}), IsEmpty());
}

TEST_P(Nms, TakesEachImageAlone) {
  constexpr int kImages = 5, kEach = 700;
  const NmsOptions options{0.3F, -0.1, 150};
  Scene<> all{BoxFormat::kCxcywhr, {}, {}};
  Indices expected, counts;
  for (int image = 0; image < kImages; ++image) {
    const Scene scene = draw_scene(kLayouts[image], kEach, all.format, 2, image);
    all.boxes.insert(all.boxes.end(), scene.boxes.begin(), scene.boxes.end());
    all.scores.insert(all.scores.end(), scene.scores.begin(), scene.scores.end());
    all.labels.insert(all.labels.end(), scene.labels.begin(), scene.labels.end());
    const Indices kept = sequential_nms(scene, options);
    counts.push_back(std::ssize(kept));
    std::ranges::copy(padded(kept, options.max_output), std::back_inserter(expected));
  }
  const Placed placed(all, stream(), kImages, options.max_output);
  const KeptPerImage kept = nms_per_image(placed.detections, kImages, options, stream());
  EXPECT_EQ(to_host(kept.indices), expected);
  EXPECT_EQ(kept.counts, counts);
  for (const Plan plan : {Plan{96, false}, {256, true}}) {
    suppress(placed.detections, options, placed.output, plan, stream());
    EXPECT_EQ(to_host(placed.indices), expected);
  }
  EXPECT_THAT(nms_per_image({}, 0, {}, stream()).counts, IsEmpty());
  EXPECT_THAT(nms_per_image({}, 2, {}, stream()).counts, ElementsAre(0, 0));
}

TEST_P(Nms, FixedFormCanBeRecordedAndReplayed) {
  for (const auto& [count, share] : {std::pair(0, 4), {50, 120}, {13000, 300}}) {
    Placed placed(draw_scene(Layout::kPile, count, BoxFormat::kCxcywhr), stream(), 1, share);
    const Recording recording(
        [&] { nms_fixed(placed.detections, {0.3F}, placed.output, stream()); }, stream());
    for (const bool is_bad : {true, false}) {
      Scene scene = draw_scene(Layout::kObjects, count, BoxFormat::kCxcywhr, 0, is_bad ? 1 : 2);
      const bool has_bad_row = is_bad && count > 0;
      if (has_bad_row) scene.scores[7] = scene.scores[9] = -9;
      const Indices expected = kept_of(scene, {0.3F, -1, static_cast<std::size_t>(share)});
      if (has_bad_row) scene.scores[7] = scene.scores[9] = NAN;
      copy(scene.boxes, placed.boxes.data(), stream());
      copy(scene.scores, placed.scores.data(), stream());
      recording.replay();
      EXPECT_EQ(to_host(placed.indices), padded(expected, share));
      EXPECT_THAT(to_host(placed.counts), ElementsAre(expected.size()));
      EXPECT_THAT(to_host(placed.bad_row), ElementsAre(has_bad_row ? 7 : -1));
    }
  }
}

TEST_P(Nms, NamesWhatIsWrong) {
  const auto expect = [&](const Scene<>& scene, std::size_t images, const NmsOptions& options,
                          const char* message) {
    EXPECT_THAT(
        [&] { nms_per_image(Placed(scene, stream()).detections, images, options, stream()); },
        ThrowsMessage<InputError>(HasSubstr(message)));
  };
  Scene scene = draw_scene(Layout::kObjects, 100, BoxFormat::kCxcywhr);
  for (const float threshold : {-0.1F, 1.5F, NAN}) expect(scene, 1, {threshold}, "iou_threshold");
  expect(scene, 1, {.score_threshold = NAN}, "score_threshold");
  expect(scene, 3, {}, "each of 3 images");
  scene.scores[90] = INFINITY;
  expect(scene, 1, {}, "scores: row 90 is NaN or infinite");
  scene.boxes[5 * 60 + 4] = NAN;
  expect(scene, 1, {}, "boxes: row 60 is (");
  scene.boxes[5 * 55 + 2] = -1;
  expect(scene, 2, {}, "boxes: row 5 of image 1 is (");
  scene.labels = {1};
  expect(scene, 1, {}, "labels: expected 100");
  scene.scores.pop_back();
  expect(scene, 1, {}, "scores: expected 100");
}

}  // namespace
}  // namespace tiepoint::boxes
