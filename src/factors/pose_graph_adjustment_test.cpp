#include "factors/pose_graph_adjustment.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "core/random.h"
#include "testing/support.h"
#include "tiepoint/error.h"

namespace tiepoint {
namespace {

using graph::Outcome;
using AdjustPoseGraph = DeviceTest;
TIEPOINT_ON_EACH_DEVICE(AdjustPoseGraph);

constexpr std::uint32_t kNodes = 60;

template <int Rows, int Cols>
Matrix<double, Rows, Cols> normals(Random& random) {
  Matrix<double, Rows, Cols> result;
  for (double& entry : result.entries) entry = random.normal();
  return result;
}

Pose random_pose(Random& random, bool is_planar, double size = 2) {
  if (is_planar) return from_planar(normals<3, 1>(random) * size);
  return {Rotation::exp(normals<3, 1>(random) * size), normals<3, 1>(random) * size};
}

/// Not diagonal, and singular if `rank` is less than the dimension.
Mat6d random_information(Random& random, bool is_planar, int rank = 6) {
  Mat6d root = normals<6, 6>(random);
  for (int i = 0; i < Mat6d::kSize; ++i) {
    if (i / 6 >= rank || (is_planar && i % 6 >= 2 && i % 6 < 5)) root[i] = 0;
  }
  return root.transposed() * root;
}

/// A ring with chords, of which half are semi-definite. The nodes stand at the truth.
PoseGraph make_ring(bool is_planar, double noise) {
  Random random(7);
  PoseGraph ring{is_planar, true, {}, std::vector<bool>(kNodes), {}};
  for (std::uint32_t i = 0; i < kNodes; ++i) {
    ring.world_from_node.push_back(random_pose(random, is_planar));
  }
  for (std::uint32_t i = 0; i < 3 * kNodes; ++i) {
    const std::uint32_t a = i % kNodes;
    const std::uint32_t b = (a + 1 + (i < kNodes ? 0 : random.below(kNodes - 1))) % kNodes;
    ring.edges.push_back({a, b,
                          ring.world_from_node[a].inverse() * ring.world_from_node[b] *
                              random_pose(random, is_planar, noise),
                          random_information(random, is_planar, i < 2 * kNodes ? 6 : 2)});
  }
  return ring;
}

double distance(const Pose& a, const Pose& b) {
  return norm(a.translation - b.translation) + norm((a.rotation * b.rotation.inverse()).log());
}

bool same_bits(const Pose& a, const Pose& b) {
  using Bits = std::array<std::uint64_t, 7>;
  return std::bit_cast<Bits>(a) == std::bit_cast<Bits>(b);
}

TEST_P(AdjustPoseGraph, FindsTheTruthFromARandomStartOrNoneWithNoFixedGauge) {
  for (const bool is_planar : {true, false}) {
    for (const bool has_start : {true, false}) {
      const PoseGraph truth = make_ring(is_planar, 0);
      PoseGraph ring = truth;
      ring.has_start = has_start;
      Random random(2);
      for (Pose& pose : ring.world_from_node) {
        pose = has_start ? random_pose(random, is_planar) : Pose{};
      }
      const Pose moved = ring.world_from_node[0] * truth.world_from_node[0].inverse();
      const PoseGraphSummary summary = adjust_pose_graph(ring, {}, stream());
      EXPECT_EQ(summary.outcome, Outcome::kConverged);
      EXPECT_EQ(summary.indefinite_edges, 0U);
      EXPECT_EQ(summary.initial_cost > 1e-15, has_start);
      for (std::uint32_t i = 0; i < kNodes; ++i) {
        EXPECT_LT(distance(ring.world_from_node[i], moved * truth.world_from_node[i]), 1e-9);
      }
    }
  }
}

TEST_P(AdjustPoseGraph, ReachesTheSameCostMillionsFromTheOriginAndNeverRaisesIt) {
  for (const bool is_planar : {true, false}) {
    PoseGraph near = make_ring(is_planar, 0.05);
    PoseGraph far = near;
    for (Pose& pose : far.world_from_node) pose.translation += Vec3d{4e6, -7e6, 0};
    const PoseGraphSummary summary = adjust_pose_graph(near, {}, Stream());
    EXPECT_LT(summary.final_cost, 0.7 * summary.initial_cost);
    EXPECT_NEAR(adjust_pose_graph(far, {}, stream()).final_cost, summary.final_cost,
                1e-6 * summary.final_cost);
    const PoseGraphSummary again = adjust_pose_graph(near, {}, stream());
    EXPECT_LE(again.final_cost, again.initial_cost * (1 + 1e-12));
  }
}

TEST_P(AdjustPoseGraph, HoldsFixedLoneAndUnconstrainedNodesAndAnchorsEachPart) {
  for (const bool is_planar : {true, false}) {
    Random random(3);
    PoseGraph ring = make_ring(is_planar, 0.05);
    ring.is_fixed[7] = ring.is_fixed[31] = true;
    for (int i = 0; i < 4; ++i) {
      ring.world_from_node.push_back(random_pose(random, is_planar));
      ring.is_fixed.push_back(false);
    }
    const std::uint32_t lone = kNodes, loose = kNodes + 1, first = kNodes + 2, second = kNodes + 3;
    const Pose measured = random_pose(random, is_planar);
    ring.edges.push_back({5, loose, measured, {}});
    ring.edges.push_back({second, first, measured, random_information(random, is_planar)});
    const std::vector<Pose> before = ring.world_from_node;
    EXPECT_EQ(adjust_pose_graph(ring, {}, stream()).outcome, Outcome::kConverged);
    const std::vector<Pose>& after = ring.world_from_node;
    for (const std::uint32_t i : {7U, 31U, lone, first})
      EXPECT_TRUE(same_bits(after[i], before[i]));
    EXPECT_LT(distance(after[loose], before[loose]), 1e-12);
    EXPECT_LT(distance(after[second] * measured, after[first]), 1e-9);
    EXPECT_GT(distance(after[0], before[0]), 1e-3);

    ring.is_fixed.assign(after.size(), true);
    const PoseGraphSummary held = adjust_pose_graph(ring, {}, stream());
    EXPECT_EQ(held.outcome, Outcome::kConverged);
    EXPECT_NEAR(held.final_cost, held.initial_cost, 1e-12);
  }
}

TEST_P(AdjustPoseGraph, CountsALoopAsAConstantAndNegativeInformationAsZero) {
  for (const bool is_planar : {true, false}) {
    PoseGraph ring = make_ring(is_planar, 0.05);
    PoseGraph looped = ring;
    // The eigenvalues are 3 along (1, 1) and −1 across it, so the error (1, 0) costs 3/4.
    const Mat6d information{1, 2, 0, 0, 0, 0, 2, 1};
    looped.edges.push_back({9, 9, {{}, {1, 0, 0}}, information});
    const PoseGraphSummary summary = adjust_pose_graph(looped, {}, stream());
    EXPECT_EQ(summary.indefinite_edges, 1U);
    EXPECT_NEAR(summary.final_cost, adjust_pose_graph(ring, {}, stream()).final_cost + 0.75, 1e-5);
  }
}

TEST_P(AdjustPoseGraph, ResistsAFalseLoopClosureUnderALoss) {
  const auto error = [&](graph::Loss loss) {
    PoseGraph ring = make_ring(false, 0);
    const Pose truth = ring.world_from_node[30];
    ring.edges.push_back({0, 30, {}, Mat6d::identity()});
    adjust_pose_graph(ring, {.loss = loss}, stream());
    return distance(ring.world_from_node[30], truth);
  };
  EXPECT_LT(error({graph::Loss::Kind::kCauchy, 0.1}), 0.02 * error({}));
}

TEST_P(AdjustPoseGraph, LeavesTheGraphAsItWasOnFailure) {
  for (const double poison : {std::numeric_limits<double>::quiet_NaN(), 1e200}) {
    PoseGraph ring = make_ring(false, 0.05);
    ring.edges[4].a_from_b.translation[0] = poison;
    const std::vector<Pose> before = ring.world_from_node;
    EXPECT_EQ(adjust_pose_graph(ring, {}, stream()).outcome, Outcome::kFailed);
    EXPECT_TRUE(std::ranges::equal(ring.world_from_node, before, same_bits));
    ring.edges[4].b = kNodes;
    EXPECT_THROW(adjust_pose_graph(ring, {}, stream()), InputError);
  }
}

}  // namespace
}  // namespace tiepoint
