#include "tiepoint/detail/lanes.h"

#include <gtest/gtest.h>

#include <array>

#include "core/random.h"

namespace tiepoint {
namespace {

template <class T, int N>
void expect_each_lane_to_match_a_scalar() {
  const auto formula = [](const auto& a, const auto& b) {
    return select((a < b) & !(a == b), sqrt(abs(a)) / b, floor(a - b)) +
           min(sin(a), cos(b)) * max(exp(-a), log(abs(b))) + atan2(a, b);
  };
  using L = Lanes<T, N>;
  Random random(N);
  for (int trial = 0; trial < 50; ++trial) {
    std::array<T, 2 * N + 1> in;  // Loads start at odd addresses.
    for (T& value : in) value = static_cast<T>(random.normal());
    std::array<T, N + 2> out{};
    const L a = L::load(&in[1]);
    formula(a, L::load(&in[N + 1])).store(&out[1]);
    T sum = 0;
    bool has_large = false;
    for (int i = 1; i <= N; ++i) {
      const T expected = formula(in[i], in[N + i]);
      EXPECT_NEAR(out[i], expected, 1e-5 * (1 + abs(expected)));
      EXPECT_EQ(lane(convert<int>(a * 10), i - 1), static_cast<int>(in[i] * 10));
      sum += in[i];
      has_large = has_large || in[i] > 1;
    }
    EXPECT_EQ(out.front(), 0);
    EXPECT_EQ(out.back(), 0);
    EXPECT_EQ(lane_sum(a), sum);
    EXPECT_EQ(any(a > 1), has_large);
  }
}

TEST(Lanes, EachMatchesAScalar) {
  expect_each_lane_to_match_a_scalar<float, 8>();
  expect_each_lane_to_match_a_scalar<double, 4>();
}

}  // namespace
}  // namespace tiepoint
