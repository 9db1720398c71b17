#include "tiepoint/graph/pose_factors.h"

#include "core/random.h"
#include "testing/support.h"

namespace tiepoint::graph {
namespace {

using PoseFactors = DeviceTest;
TIEPOINT_ON_EACH_DEVICE(PoseFactors);

template <class V>
using Step = Vector<double, V::kDimension>;

template <class V>
StateOf<V> moved(const StateOf<V>& state, const Step<V>& step) {
  if constexpr (HasUpdateRule<V>) {
    return V::retract(state, step);
  } else {
    return state + step;
  }
}

template <class V>
StateOf<V> near(const StateOf<V>& state, double size, Random& random) {
  Step<V> step;
  for (double& entry : step.entries) entry = random.normal() * size;
  return moved<V>(state, step);
}

template <class Test>
void for_each_group(Test test) {
  test(Rotation2Variable{});
  test(Pose2Variable{});
  test(Rotation3Variable{});
  test(Pose3Variable{});
  test(Similarity3Variable{});
}

TEST(Similarity, ComposesAndInvertsAsItsActionOnPoints) {
  Random random(1);
  const auto a = near<Similarity3Variable>({}, 1, random);
  const auto b = near<Similarity3Variable>({}, 1, random);
  const Vec3d point{1, -2, 3};
  EXPECT_LT(norm((a * b) * point - a * (b * point)), 1e-13);
  EXPECT_LT(norm(a.inverse() * (a * point) - point), 1e-13);
  EXPECT_LT(norm(Similarity3Variable::between(a, a * b) * point - b * point), 1e-13);
}

TEST(RelativePose, DerivativesMatchFiniteDifferencesFromExactlyZeroRotationOn) {
  for_each_group([]<class V>(V /*type*/) {
    Random random(1);
    for (const double size : {0.0, 1e-9, 0.1, 1.0, 2.0}) {
      Graph graph;
      const std::array states{near<V>({}, size, random), near<V>({}, size, random)};
      const auto both = graph.add_variables<V>(states);
      const auto edge =
          graph.add_factor<Relative<V>>({both[0], both[1]}, near<V>({}, size, random));
      const auto jacobian = graph.linearization(edge).jacobian;
      for (int col = 0; col < 2 * V::kDimension; ++col) {
        const auto at = [&](double length) {
          Step<V> step{};
          step[col % V::kDimension] = length;
          auto shifted = states;
          shifted[col / V::kDimension] = moved<V>(states[col / V::kDimension], step);
          return Relative<V>::residual(graph.data(edge), shifted[0], shifted[1]);
        };
        EXPECT_LT(norm((at(1e-6) - at(-1e-6)) / 2e-6 - jacobian.col(col)), 1e-7 * norm(jacobian));
      }
    }
  });
}

TEST_P(PoseFactors, CloseARingInEachGroupWithAFreeGaugeAndThenWithAPrior) {
  for_each_group([&]<class V>(V /*type*/) {
    constexpr int kNodes = 30;
    for (const Solver solver : {Solver::kSparse, Solver::kDense, Solver::kConjugateGradients}) {
      Random random(3);
      Graph graph;
      std::vector<StateOf<V>> truth;
      std::vector<Variable<V>> nodes;
      for (int i = 0; i < kNodes; ++i) {
        truth.push_back(near<V>({}, 0.7, random));
        nodes.push_back(graph.add_variable<V>(near<V>(truth[i], 0.1, random)));
      }
      for (int i = 0; i < 3 * kNodes; ++i) {
        const Index a = i % kNodes;
        const Index b = i < kNodes ? (a + 1) % kNodes : random.below(kNodes);
        graph.add_factor<Relative<V>>({nodes[a], nodes[b]}, V::between(truth[a], truth[b]));
      }
      const SolveOptions options{.device = GetParam(), .solver = solver};
      const Summary summary = graph.solve(options);
      EXPECT_TRUE(summary.converged());
      EXPECT_LT(summary.final_cost, 1e-20);
      graph.add_factor<Prior<V>>({nodes[7]}, truth[7]);
      graph.solve(options);
      for (int i = 0; i < kNodes; ++i) {
        EXPECT_LT(norm(Prior<V>::residual(truth[i], graph.state(nodes[i]))), 1e-9);
      }
      // The edges say nothing of where the whole lies, so the prior alone bounds this node.
      EXPECT_NEAR(graph.covariance(nodes[7])[square(V::kDimension) - 1], 1, 1e-6);
    }
  });
}

TEST(InitializeChordal, FindsExactPosesFromAnyStartButForInactiveEdges) {
  const auto test = []<class V>(V /*type*/) {
    Random random(4);
    Graph graph;
    std::vector<StateOf<V>> truth;
    std::vector<Variable<V>> nodes;
    graph.remove(graph.add_variable<V>({}));
    for (int i = 0; i < 20; ++i) {
      truth.push_back(near<V>({}, 2, random));
      nodes.push_back(graph.add_variable<V>(i == 5 ? truth[i] : near<V>({}, 2, random)));
      if (i == 0) continue;
      graph.add_factor<Relative<V>>({nodes[i / 2], nodes[i]}, V::between(truth[i / 2], truth[i]));
      graph.add_factor<Relative<V>>({nodes[i], nodes[0]}, {}, {.level = 1});
    }
    graph.set_active(1, false);
    graph.fix(nodes[5]);
    ASSERT_TRUE(initialize_chordal(graph));
    for (int i = 0; i < 20; ++i) {
      EXPECT_LT(norm(Prior<V>::residual(truth[i], graph.state(nodes[i]))), 1e-7);
    }
  };
  test(Pose2Variable{});
  test(Pose3Variable{});
}

}  // namespace
}  // namespace tiepoint::graph
