#include <gmock/gmock.h>

#include <array>
#include <fstream>
#include <sstream>

#include "boxes/test_boxes.h"
#include "core/random.h"
#include "testing/support.h"
#include "tiepoint/error.h"

namespace tiepoint::boxes {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using Exact = long double;
using Polygon = std::vector<std::array<Exact, 2>>;

constexpr double kPi = std::numbers::pi;

Polygon corners_of(const TestBox& box, const TestBox& origin) {
  const Exact cos = std::cos(Exact{box.angle}), sin = std::sin(Exact{box.angle});
  Polygon corners;
  for (const auto& [u, v] : Polygon{{1, -1}, {1, 1}, {-1, 1}, {-1, -1}}) {
    const Exact x = u * box.width / 2, y = v * box.height / 2;
    corners.push_back(
        {Exact{box.x} - origin.x + cos * x - sin * y, Exact{box.y} - origin.y + sin * x + cos * y});
  }
  return corners;
}

/// Another method than the library's: cuts by one half-plane after another, with 64-bit mantissas.
double oracle_iou(const TestBox& a, const TestBox& b, bool with_depth) {
  Polygon polygon = corners_of(a, a);
  const Polygon window = corners_of(b, a);
  for (std::size_t edge = 0; edge < 4; ++edge) {
    const auto from = window[edge], to = window[(edge + 1) % 4];
    const auto inside = [&](const auto& point) {
      return (to[0] - from[0]) * (point[1] - from[1]) - (to[1] - from[1]) * (point[0] - from[0]);
    };
    Polygon cut;
    for (std::size_t i = 0; i < polygon.size(); ++i) {
      const auto p = polygon[i], q = polygon[(i + 1) % polygon.size()];
      if (inside(p) >= 0) cut.push_back(p);
      if ((inside(p) >= 0) == (inside(q) >= 0)) continue;
      const Exact t = inside(p) / (inside(p) - inside(q));
      cut.push_back({p[0] + t * (q[0] - p[0]), p[1] + t * (q[1] - p[1])});
    }
    polygon = cut;
  }
  Exact common = 0;
  for (std::size_t i = 0; i < polygon.size(); ++i) {
    const auto p = polygon[i], q = polygon[(i + 1) % polygon.size()];
    common += (p[0] * q[1] - p[1] * q[0]) / 2;
  }
  Exact first = Exact{a.width} * a.height, second = Exact{b.width} * b.height;
  if (with_depth) {
    common *= std::max(0.0, std::min(a.z + a.depth / 2, b.z + b.depth / 2) -
                                std::max(a.z - a.depth / 2, b.z - b.depth / 2));
    first *= a.depth;
    second *= b.depth;
  }
  return static_cast<double>(common / (first + second - common));
}

TestBox moved(TestBox box, double along, double across) {
  box.x += std::cos(box.angle) * along - std::sin(box.angle) * across;
  box.y += std::sin(box.angle) * along + std::cos(box.angle) * across;
  return box;
}

/// A box that is hard to compare with `a`.
TestBox partner_of(const TestBox& a, int kind, Random& random) {
  const auto tiny = [&] { return random.normal() * std::pow(10.0, random.uniform(-9, -2)); };
  TestBox b = a;
  switch (kind) {
    case 0:  // Identical.
      return b;
    case 1:  // Nearly so.
      b.angle += tiny();
      b.width *= 1 + tiny();
      return moved(b, a.width * tiny(), a.height * tiny());
    case 2:  // Nested, with a side in common.
      b.width *= random.uniform();
      b.height *= random.uniform();
      return moved(b, (a.width - b.width) / 2, 0);
    case 3:  // Touching at a side or a corner.
      return moved(b, a.width * random.below(2), a.height);
    case 4:  // Collinear sides.
      return moved(b, a.width * random.uniform(-1, 1), 0);
    case 5:  // The same, described from another side.
      std::swap(b.width, b.height);
      b.angle += kPi / 2;
      return b;
    case 6:  // Crossing at a shallow angle.
      b.angle += random.normal() * a.height / a.width;
      return moved(b, a.width * random.uniform(-1, 1) / 2, 0);
    case 7:  // A sliver of about the same area, through it.
      b.width *= std::pow(10.0, random.uniform(0, 4));
      b.height *= a.width / b.width;
      b.angle = random.uniform(-7, 7);
      return b;
    default:
      b.width *= random.uniform(0.3, 3);
      b.height *= random.uniform(0.3, 3);
      b.angle = random.uniform(-7, 7);
      return moved(b, a.width * random.normal() / 2, a.height * random.normal() / 2);
  }
}

struct Pairs {
  std::vector<TestBox> first, second;
};

/// Of all scales, up to a million times as long as wide, and up to a million lengths from zero.
Pairs hard_pairs(int count) {
  Pairs pairs;
  for (int i = 0; i < count; ++i) {
    Random random(7, i);
    const auto power = [&](double low, double high) {
      return std::pow(10.0, random.uniform(low, high));
    };
    const double length = i % 5 == 0 ? power(-22, 22) : power(-1, 3), far = length * power(0, 6);
    const TestBox a{far * random.normal(),
                    far * random.normal(),
                    length,
                    length * (i % 2 == 0 ? power(-6, 0) : power(-1, 0)),
                    i % 7 == 0 ? random.below(8) * kPi / 4 : random.uniform(-30, 30),
                    random.normal(),
                    power(0, 1)};
    TestBox b = partner_of(a, i % 9, random);
    b.z += i % 9 == 0 ? 0 : random.normal();
    pairs.first.push_back(a);
    pairs.second.push_back(b);
  }
  return pairs;
}

/// The boxes that are left after rounding to T.
template <class T>
std::vector<TestBox> rounded(const std::vector<TestBox>& boxes, bool with_angle) {
  const std::vector<T> v = values_of<T>(boxes, BoxFormat::k3d);
  std::vector<TestBox> result;
  for (std::size_t i = 0; i < v.size(); i += 7) {
    result.push_back(
        {v[i], v[i + 1], v[i + 3], v[i + 4], with_angle ? v[i + 6] : 0, v[i + 2], v[i + 5]});
  }
  return result;
}

class BoxIou : public DeviceTest {
 protected:
  template <class T = float>
  static std::vector<float> aligned_on(const Stream& on, const Pairs& pairs, BoxFormat format) {
    return to_host(aligned_box_iou(to_device(values_of<T>(pairs.first, format), on),
                                   to_device(values_of<T>(pairs.second, format), on), format, on));
  }

  template <class T>
  void expect_the_oracles_answers(BoxFormat format) {
    const Pairs drawn = hard_pairs(9000);
    const bool with_angle = format != BoxFormat::kCxcywh;
    const Pairs pairs{rounded<T>(drawn.first, with_angle), rounded<T>(drawn.second, with_angle)};
    const std::vector<float> ious = aligned_on<T>(stream(), pairs, format);
    for (std::size_t i = 0; i < ious.size(); ++i) {
      const double truth = oracle_iou(pairs.first[i], pairs.second[i], format == BoxFormat::k3d);
      // kCxcywh becomes corners in double, which hold few digits of the thinnest, farthest boxes.
      ASSERT_NEAR(ious[i], truth, with_angle ? 1e-6 : 1e-3) << "pair " << i;
      ASSERT_TRUE(ious[i] >= 0 && ious[i] <= 1) << "pair " << i;
      ASSERT_TRUE(i % 9 != 0 || ious[i] == 1) << "pair " << i;
    }
    EXPECT_EQ(aligned_on<T>(stream(), {pairs.second, pairs.first}, format), ious);
    EXPECT_EQ(aligned_on<T>(Stream(), pairs, format), ious);
  }
};
TIEPOINT_ON_EACH_DEVICE(BoxIou);

TEST_P(BoxIou, IsRightSymmetricAndTheCpusOnHardPairs) {
  for (const BoxFormat format : {BoxFormat::kCxcywh, BoxFormat::kCxcywhr, BoxFormat::k3d}) {
    SCOPED_TRACE(static_cast<int>(format));
    expect_the_oracles_answers<float>(format);
    expect_the_oracles_answers<double>(format);
  }
}

TEST_P(BoxIou, IsRightOnHardPairsOfCorners) {
  const Pairs pairs = hard_pairs(9000);
  const std::vector<double> first = values_of<double>(pairs.first, BoxFormat::kXyxy);
  const std::vector<double> second = values_of<double>(pairs.second, BoxFormat::kXyxy);
  const std::vector<float> ious = aligned_on<double>(stream(), pairs, BoxFormat::kXyxy);
  for (std::size_t i = 0; i < ious.size(); ++i) {
    const double *a = &first[4 * i], *b = &second[4 * i];
    const double common = std::max(0.0, std::min(a[2], b[2]) - std::max(a[0], b[0])) *
                          std::max(0.0, std::min(a[3], b[3]) - std::max(a[1], b[1]));
    const double both = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]);
    ASSERT_NEAR(ious[i], common / (both - common), 1e-6) << "pair " << i;
  }
}

TEST_P(BoxIou, IsRightOnPairsReportedAgainstOtherLibraries) {
  const auto path = test_data("boxes/iou_cases.csv");
  if (!path) GTEST_SKIP() << "needs TIEPOINT_DATA";
  std::ifstream file(*path);
  std::string line;
  std::getline(file, line);
  int rows = 0;
  for (; std::getline(file, line); ++rows) {
    std::ranges::replace(line, ',', ' ');
    std::istringstream fields(line);
    TestBox a, b;
    double truth = -1;
    for (TestBox* box : {&a, &b})
      fields >> box->x >> box->y >> box->width >> box->height >> box->angle;
    fields >> truth;
    EXPECT_NEAR(aligned_on<float>(stream(), {{a}, {b}}, BoxFormat::kCxcywhr)[0], truth, 1e-6)
        << line;
    EXPECT_NEAR(aligned_on<double>(stream(), {{a}, {b}}, BoxFormat::kCxcywhr)[0], truth, 1e-6)
        << line;
  }
  EXPECT_GT(rows, 0);
}

TEST_P(BoxIou, ReadsEachFormat) {
  for (const BoxFormat format : kAllFormats) {
    const double turn = values_per_box(format) > 4 ? 1 : 0;
    const TestBox a{10, 20, 8, 3, 0.6 * turn, 1, 2}, b{11.5, 21, 6, 4, 0.9 * turn, 1.5, 3};
    EXPECT_NEAR(aligned_on(stream(), {{a}, {b}}, format)[0],
                oracle_iou(a, b, format == BoxFormat::k3d), 1e-6)
        << static_cast<int>(format);
  }
}

TEST_P(BoxIou, IsExactForSimpleBoxes) {
  const TestBox box{0, 0, 4, 2}, flat{0, 0, 4, 0}, point{0, 0, 0, 0};
  for (const BoxFormat format : kAllFormats) {
    EXPECT_THAT(aligned_on(stream(),
                           {{box, box, box, box, flat, point},
                            {{1, 0, 2, 2}, {4, 0, 4, 2}, {4, 2, 4, 2}, flat, flat, point}},
                           format),
                ElementsAre(0.5F, 0, 0, 0, 0, 0));
  }
  const TestBox upright{3, 0, 4, 2, kPi / 2};
  EXPECT_THAT(aligned_on(stream(), {{box}, {upright}}, BoxFormat::kOpencv), Each(0));
}

TEST_P(BoxIou, OfAllPairsEqualsRowByRow) {
  Random random(3);
  const auto draw = [&](int count) {
    std::vector<TestBox> boxes(count);
    for (TestBox& box : boxes) box = {random.normal(), random.normal(), 2, 1, random.normal()};
    return boxes;
  };
  for (const auto& [rows, columns] : {std::pair(0, 3), {3, 0}, {2500, 1}, {700, 7}, {31, 301}}) {
    const std::vector<TestBox> first = draw(rows), second = draw(columns);
    Pairs pairs;
    for (const TestBox& a : first) {
      pairs.first.insert(pairs.first.end(), columns, a);
      pairs.second.insert(pairs.second.end(), second.begin(), second.end());
    }
    for (const BoxFormat format : {BoxFormat::kXyxy, BoxFormat::kCxcywhr, BoxFormat::k3d}) {
      EXPECT_EQ(
          to_host(box_iou(to_device(values_of<float>(first, format), stream()),
                          to_device(values_of<float>(second, format), stream()), format, stream())),
          aligned_on(stream(), pairs, format));
    }
  }
}

TEST_P(BoxIou, NamesTheFirstBadRow) {
  const auto expect = [&](const Pairs& pairs, BoxFormat format, const char* message) {
    EXPECT_THAT([&] { aligned_on(stream(), pairs, format); },
                ThrowsMessage<InputError>(HasSubstr(message)));
  };
  const TestBox good, negative{0, 0, 1, -1};
  for (const BoxFormat format : kAllFormats) {
    expect({{good, negative, negative}, {negative, good, good}}, format, "first: row 1 is (");
    expect({{good}, {negative}}, format, "size is negative");
    expect({{good, good}, {good, {NAN}}}, format, "second: row 1 is (nan");
    expect({{{0, INFINITY}}, {good}}, format, "expected finite");
    expect({{{1e31}}, {good}}, format, "within ±1e30");
  }
  expect({{{.depth = -1}}, {good}}, BoxFormat::k3d, "size is negative");
  expect({{good}, {good, good}}, BoxFormat::kXyxy, "second: expected 1 boxes");
  const std::vector<float> five(5);
  EXPECT_THROW(box_iou(five, five, BoxFormat::kXyxy), InputError);
}

}  // namespace
}  // namespace tiepoint::boxes
