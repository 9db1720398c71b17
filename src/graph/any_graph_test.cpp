// Editing a graph through its handles.
#include <gmock/gmock.h>

#include <numeric>

#include "core/random.h"
#include "graph/information.h"
#include "graph/test_factors.h"
#include "tiepoint/error.h"

namespace tiepoint::graph {
namespace {

using ::testing::HasSubstr;

struct Pull : Joins<Curve> {
  static constexpr int kResiduals = 2;
  using Data = Vec2d;

  template <class T>
  static Vec2<T> residual(const Vec2<T>& target, const Vec2<T>& curve) {
    return curve - target;
  }
};

auto says(const char* text) { return ::testing::ThrowsMessage<InputError>(HasSubstr(text)); }

TEST(Graph, AHandleIsStaleForGoodOnceWhatItNamesIsGone) {
  Graph graph;
  Graph other;
  const auto first = graph.add_variable<Curve>({1, 2});
  const auto pull = graph.add_factor<Pull>({first}, {3, 4});
  other.add_variable<Curve>({});
  EXPECT_THAT([&] { other.fix(first); }, says("another graph"));
  EXPECT_THAT([&] { other.add_factor<Pull>({first}); }, says("stale"));
  EXPECT_FALSE(graph.contains(Variable<Curve>{}));

  graph.remove(first);
  const auto second = graph.add_variable<Curve>({5, 6});
  const auto next_pull = graph.add_factor<Pull>({second});
  EXPECT_EQ(second.place, first.place);
  EXPECT_THAT([&] { static_cast<void>(graph.state(first)); }, says("stale"));
  EXPECT_THAT([&] { static_cast<void>(graph.chi2(pull)); }, says("stale"));
  EXPECT_THAT([&] { graph.remove(pull); }, says("stale"));
  EXPECT_EQ(graph.chi2(next_pull), 61);

  graph.clear();
  graph.add_factor<Pull>({graph.add_variable<Curve>({})});
  EXPECT_FALSE(graph.contains(first) || graph.contains(second) || graph.contains(next_pull));
  EXPECT_EQ(graph.factor_count(), 1U);
}

TEST(Graph, ReadsBackAndReplacesEachPartOfAFactor) {
  Graph graph;
  const auto curves = graph.add_variables<Curve>(std::vector<Vec2d>{{2, 0}, {3, 1}});
  const auto factor = graph.add_factor<Decay>({curves[0]}, {1, 5}, {Loss::huber(1), {{4}}, 2});
  EXPECT_EQ(graph.chi2(factor), 36);
  EXPECT_EQ(graph.cost(), 5.5);
  graph.set_active(2, false);
  EXPECT_EQ(graph.cost(), 0);
  graph.set_level(factor, 0);

  graph.set_variables(factor, {curves[1]});
  graph.set_data(factor, {2, 1});
  graph.set_information(factor, {1});
  graph.set_loss(factor, {});
  EXPECT_EQ(std::get<0>(graph.variables(factor)), curves[1]);
  EXPECT_EQ(graph.data(factor)[0], 2);
  const auto [residual, jacobian] = graph.linearization(factor);
  EXPECT_DOUBLE_EQ(residual[0], 3 * exp(2) - 1);
  EXPECT_DOUBLE_EQ(jacobian[0], exp(2));
  EXPECT_DOUBLE_EQ(jacobian[1], 6 * exp(2));
  EXPECT_DOUBLE_EQ(graph.cost(), square(residual[0]) / 2);

  graph.fix(curves[1], {1});
  EXPECT_EQ(graph.fixed_coordinates(curves[1]), std::vector{1});
  graph.solve();
  EXPECT_NEAR(graph.state(curves[1])[0], exp(-2), 1e-9);
  graph.release(curves[1]);
  EXPECT_TRUE(graph.fixed_coordinates(curves[1]).empty());
}

TEST(Graph, RefusesBadInputAndStaysAsItWas) {
  Graph graph;
  const auto curves = graph.add_variables<Curve>(std::vector<Vec2d>(2));
  const auto adding = [&](const std::vector<Index>& indices, FactorOptions<Pull> options) {
    return [=, &graph] {
      graph.add_factors<Pull>({Among(curves, indices)}, std::vector<Vec2d>(2), options);
    };
  };
  EXPECT_THAT(adding({0, 7}, {}), says("of factor 1 has index 7"));
  EXPECT_THAT(adding({0}, {}), says("give one each"));
  EXPECT_THAT(adding({}, {Loss::huber(-1)}), says("scale"));
  EXPECT_THAT(adding({}, {.information = {{1, 2, 2, 1}}}), says("semi-definite"));
  EXPECT_THAT(adding({}, {.information = {{1, 0, 0, NAN}}}), says("finite"));
  EXPECT_THAT(adding({}, {.information = {{1, 0.5, 0, 1}}}), says("not symmetric"));
  EXPECT_THAT(adding({}, {.level = 256}), says("level"));
  EXPECT_THAT([&] { graph.fix(curves[0], {0, 2}); }, says("coordinate 2"));
  EXPECT_EQ(graph.factor_count(), 0U);
  EXPECT_TRUE(graph.fixed_coordinates(curves[0]).empty());
}

// The oracle is a plain list, in which each variable's optimum is a weighted mean.
TEST(Graph, AgreesWithAPlainListThroughRandomEdits) {
  struct Entry {
    Factor<Pull> factor;
    Variable<Curve> variable;
    double target;
    double weight;
    int level;
  };
  Random random(1);
  Graph graph;
  graph.set_active(1, false);
  std::vector<Variable<Curve>> variables;
  std::vector<Entry> entries;
  Index most_places = 0;
  for (int edit = 1; edit <= 6000; ++edit) {
    const Index kind = random.below(20);
    if (variables.size() < 20) {
      variables.push_back(graph.add_variable<Curve>({}));
      most_places = max(most_places, variables.back().place);
    } else if (kind == 0) {
      const auto gone = variables[random.below(variables.size())];
      graph.remove(gone);
      std::erase(variables, gone);
      std::erase_if(entries, [&](const Entry& entry) { return entry.variable == gone; });
    } else if (kind < 4 && !entries.empty()) {
      const auto gone = entries.begin() + random.below(entries.size());
      graph.remove(gone->factor);
      entries.erase(gone);
    } else {
      Entry entry{{},
                  variables[random.below(variables.size())],
                  random.normal(),
                  1.0 + random.below(3),
                  kind % 4 == 0 ? 1 : 0};
      entry.factor = graph.add_factor<Pull>({entry.variable}, {entry.target, 0},
                                            {{}, {{entry.weight, 0, 0, 1}}, entry.level});
      entries.push_back(entry);
    }
    ASSERT_EQ(graph.variable_count(), variables.size());
    ASSERT_EQ(graph.factor_count(), entries.size());
    if (edit % 200 != 0) continue;
    ASSERT_TRUE(graph.solve({.cost_tolerance = 1e-14}).converged());
    for (const auto& variable : variables) {
      double pull = 0;
      for (const Entry& entry : entries) {
        if (entry.variable != variable || entry.level == 1) continue;
        pull += entry.weight * (entry.target - graph.state(variable)[0]);
      }
      EXPECT_NEAR(pull, 0, 1e-6);
    }
  }
  EXPECT_LT(most_places, 40U);  // Places are used again.
}

TEST(Graph, TakesFactorsFromABatchedCallbackWithOrWithoutDerivatives) {
  for (const bool has_derivatives : {false, true}) {
    const FactorType type = batched_factor_type(
        {&variable_type<Heading>()}, 1, 1, has_derivatives, [](const FactorRows& rows) {
          for (std::size_t i = 0; i < rows.count; ++i) {
            rows.residuals[i] = rows.states[0][2 * i + 1] - rows.data[i];
            if (!rows.jacobians.empty()) rows.jacobians[i] = rows.states[0][2 * i];
          }
        });
    Graph graph;
    const auto headings = graph.add_variables<Heading>(std::vector<StateOf<Heading>>(2, {1, 0}));
    const std::vector<Index> chosen{1, 0, 1};
    const std::array<AnyAmong, 1> among{Among(headings, chosen)};
    std::array<AnyFactor, 3> added;
    const Loss loss;
    graph.AnyGraph::add_factors(type, among, std::array{0.5, -0.6, 0.7}.data(), &loss,
                                std::array{4.0}.data(), 0, added);
    EXPECT_NEAR(graph.solve().final_cost, 0.04, 1e-9);
    EXPECT_NEAR(graph.state(headings[0]).north, -0.6, 1e-6);
    EXPECT_NEAR(graph.covariance(headings[1])[0], 1 / (8 * 0.64), 1e-6);
  }
}

TEST(InformationRoot, SquaresBackAtAnyRankAndMixtureOfUnits) {
  using Mat6d = Matrix<double, 6, 6>;
  Random random(2);
  for (int trial = 0; trial < 2000; ++trial) {
    Vector<double, 6> units;
    for (double& unit : units.entries) unit = std::pow(10, random.uniform(-4, 4));
    Mat6d given{};
    for (int i = 0; i < 6 * (trial % 7); ++i) given[i] = random.normal() * units[i % 6];
    Mat6d information = given.transposed() * given;
    Mat6d root;
    ASSERT_TRUE(information_root(information.entries, 6, root.entries)) << trial;
    const Mat6d miss = root.transposed() * root - information;
    for (int i = 0; i < Mat6d::kSize; ++i) {
      ASSERT_LE(abs(miss[i]), 1e-4 * units[i / 6] * units[i % 6]) << trial;
    }
    information[0] = -1e-4 * std::ranges::max(information.entries) - 1e-3;
    ASSERT_FALSE(information_root(information.entries, 6, root.entries));
  }
}

}  // namespace
}  // namespace tiepoint::graph
