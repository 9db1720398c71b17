#include "graph/optimiser.h"

#include <gmock/gmock.h>

#include <Eigen/Cholesky>
#include <limits>

#include "core/random.h"
#include "graph/sparse_cholesky.h"
#include "graph/test_factors.h"
#include "testing/support.h"
#include "tiepoint/error.h"

namespace tiepoint::graph {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using Optimise = DeviceTest;
TIEPOINT_ON_EACH_DEVICE(Optimise);

Options tight() { return {100, 1e-14, {}}; }

template <class V>
std::vector<typename V::State> states_of(const Variables<V>& set) {
  std::vector<typename V::State> states(set.size());
  set.read(states.data());
  return states;
}

/// Fits 3 exp(−x / 2) to exact samples, of which every tenth is off by `outlier`.
std::pair<Summary, Vec2d> fit_decay(double outlier, Loss loss, const Stream& stream) {
  std::vector<Vec2d> samples(3001);
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const double x = static_cast<double>(i) / 600;
    samples[i] = {x, 3 * exp(-x / 2) + (i % 10 == 0 ? outlier : 0)};
  }
  Graph graph(stream);
  const auto& curve = graph.add_variables<Short>(std::vector{Vec2d{1, 1}});
  graph.add_factors<Decay>(
      to_device(samples, stream), loss,
      Among<Short>{curve, to_device(std::vector<Index>(samples.size()), stream)});
  const Summary summary = Optimiser(graph).minimise(tight());
  return {summary, states_of(curve)[0]};
}

TEST_P(Optimise, FitsACurveFromAFarStart) {
  const auto [summary, curve] = fit_decay(0, {}, stream());
  EXPECT_EQ(summary.outcome, Outcome::kConverged);
  EXPECT_LT(norm(curve - Vec2d{3, -0.5}), 1e-12);
}

TEST_P(Optimise, ResistsOutliersUnderARobustLoss) {
  const auto error = [&](Loss::Kind kind) {
    return norm(fit_decay(5, {kind, 0.1}, stream()).second - Vec2d{3, -0.5});
  };
  EXPECT_GT(error(Loss::Kind::kSquared), 0.2);
  EXPECT_LT(error(Loss::Kind::kHuber), 0.02);
  EXPECT_LT(error(Loss::Kind::kCauchy), 0.0005);
}

TEST_P(Optimise, FailsOnNanAndKeepsTheState) {
  const auto [summary, curve] = fit_decay(std::numeric_limits<double>::quiet_NaN(), {}, stream());
  EXPECT_EQ(summary.outcome, Outcome::kFailed);
  EXPECT_EQ(norm(curve - Vec2d{1, 1}), 0);
}

TEST(Loss, SlopeIsTheDerivativeOfTheValue) {
  for (const auto kind : {Loss::Kind::kSquared, Loss::Kind::kHuber, Loss::Kind::kCauchy}) {
    const Loss loss{kind, 1.5};
    EXPECT_EQ(loss.value(0.0), 0);
    for (const double s : {0.0, 1.0, 2.25, 40.0}) {
      EXPECT_NEAR(loss.slope(s), (loss.value(s + 1e-6) - loss.value(s - 1e-6)) / 2e-6, 1e-6);
    }
  }
}

TEST_P(Optimise, AlignsRotationsFromZeroWithAFreeGauge) {
  constexpr Index kCount = 40;
  Random random(3);
  std::vector<Rotation> truth(kCount);
  for (Rotation& rotation : truth) {
    rotation = Rotation::exp(Vec3d{random.normal(), random.normal(), random.normal()} * 0.3);
  }
  std::vector<Index> from;
  std::vector<Index> to;
  std::vector<Vec3d> measured;
  for (Index i = 0; i < 2 * kCount; ++i) {
    from.push_back(i / 2);
    to.push_back(i % 2 == 0 ? (i / 2 + 1) % kCount : random.below(kCount));
    measured.push_back((truth[from[i]] * truth[to[i]].inverse()).log());
  }
  const auto add_all = [&](Graph& graph, std::vector<FreeMask> free) -> const auto& {
    const auto& set =
        graph.add_variables<RotationVariable>(std::vector<Rotation>(kCount), std::move(free));
    graph.add_factors<RelativeRotation>(to_device(measured, stream()), {},
                                        Among<RotationVariable>{set, to_device(from, stream())},
                                        Among<RotationVariable>{set, to_device(to, stream())});
    return set;
  };
  for (const Method method : {Method::kAutomatic, Method::kDense, Method::kIterative}) {
    Graph graph(stream());
    const auto& set = add_all(graph, {});
    EXPECT_LT(Optimiser(graph, method).minimise(tight()).final_cost, 1e-20);
    const std::vector<Rotation> found = states_of(set);
    for (Index i = 0; i < kCount; ++i) {
      EXPECT_LT(norm((found[i] * found[0].inverse() * truth[0] * truth[i].inverse()).log()), 1e-10);
    }
  }

  // The sparse and the dense inverse agree, with any mixture of fixed coordinates.
  std::vector<FreeMask> free(kCount);
  for (Index i = 0; i < kCount; ++i) free[i] = i % 8;
  Graph graph(stream());
  const auto& set = add_all(graph, free);
  EXPECT_THAT(Optimiser(graph).covariances(set).value(),
              ::testing::Pointwise(::testing::DoubleNear(1e-10),
                                   Optimiser(graph, Method::kDense).covariances(set).value()));
}

std::vector<BlockPair> random_pairs(Index blocks, Index count, Random& random) {
  std::vector<BlockPair> pairs(count);
  for (BlockPair& pair : pairs) pair = {random.below(blocks), random.below(blocks)};
  return pairs;
}

/// Columns and values, in both blocks.
std::vector<std::pair<Index, double>> random_row(BlockPair pair, std::span<const Index> starts,
                                                 Random& random) {
  std::vector<std::pair<Index, double>> row;
  for (const Index block : {pair.a, pair.b}) {
    for (Index i = starts[block]; i < starts[block + 1]; ++i) row.emplace_back(i, random.normal());
  }
  return row;
}

TEST(SparseCholesky, SolvesRandomSystemsWithTheSameBitsAtAnyThreadCount) {
  for (const auto& [blocks, pair_count] :
       {std::pair<Index, Index>{1, 0}, {50, 20}, {900, 900}, {300, 900}, {60, 2000}}) {
    Random random(blocks);
    std::vector<Index> sizes(blocks);
    std::vector<Index> starts{0};
    for (Index& size : sizes) starts.push_back(starts.back() + (size = 1 + random.below(7)));
    std::vector<BlockPair> pairs = random_pairs(blocks, pair_count, random);
    for (Index i = 0; i < blocks; ++i) pairs.push_back({i, i});
    SparseCholesky cholesky(find_supernodes(sizes, pairs).value());

    // The identity, and the square of a random row for each pair of blocks.
    const auto solve = [&](double diagonal, int threads) {
      Random entries(1);
      const std::span<double> values = cholesky.reset();
      std::vector<double> x(starts.back());
      const auto add = [&](Index row, Index col, double value) {
        if (cholesky.stores(row, col)) values[cholesky.locate(row, col)] += value;
        x[row] += value * sin(col);
      };
      for (Index row = 0; row < x.size(); ++row) add(row, row, diagonal);
      for (const BlockPair pair : pairs) {
        const auto slopes = random_row(pair, starts, entries);
        for (const auto& [row, left] : slopes) {
          for (const auto& [col, right] : slopes) add(row, col, left * right);
        }
      }
      with_threads(threads, [&] { cholesky.factorise(); });
      cholesky.solve(x);
      return x;
    };
    const std::vector<double> x = solve(1, 0);
    for (Index i = 0; i < x.size(); ++i) ASSERT_NEAR(x[i], sin(i), 1e-11) << blocks << " blocks";
    EXPECT_EQ(x, solve(1, 1));
    EXPECT_FALSE(std::isfinite(solve(-1e6, 0)[0]));
  }
}

TEST(SparseCholesky, DeclinesAPatternThatFillsIn) {
  constexpr Index kBlocks = 6000;
  Random random(1);
  EXPECT_FALSE(
      find_supernodes(std::vector<Index>(kBlocks, 6), random_pairs(kBlocks, 4 * kBlocks, random)));
}

/// A random linear problem, as a graph and as a dense matrix. It has three batches on the same
/// landmarks, in no order; factors that name a variable twice; fixed variables and coordinates; and
/// in each set a last variable without factors.
class LinearProblem {
 public:
  static constexpr Index kLongs = 6;
  static constexpr Index kShorts = 14;
  static constexpr Index kMarks = 40;
  static constexpr Index kFactors = 500;  // In a batch.

  explicit LinearProblem(const Stream& stream)
      : graph(stream),
        longs(add<Long>(kLongs)),
        marks(add<Mark>(kMarks)),
        shorts(add<Short>(kShorts)) {
    add_batch<Mark>(marks);
    add_batch<Long, Mark>(longs, marks);
    add_batch<Short, Short, Mark>(shorts, shorts, marks);
  }

  [[nodiscard]] std::vector<double> coordinates() const {
    std::vector<double> all;
    const auto append = [&](const auto& set) {
      for (const auto& state : states_of(set)) {
        all.insert(all.end(), std::begin(state.entries), std::end(state.entries));
      }
    };
    append(longs);
    append(marks);
    append(shorts);
    return all;
  }

  static constexpr Index kColumns = 9 * kLongs + 2 * kMarks + 2 * kShorts;
  Eigen::MatrixXd jacobian = Eigen::MatrixXd::Zero(3 * kFactors, kColumns);
  Eigen::VectorXd targets = Eigen::VectorXd::Zero(3 * kFactors);
  Graph graph;
  const Variables<Long>& longs;
  const Variables<Mark>& marks;
  const Variables<Short>& shorts;

 private:
  template <class V>
  const Variables<V>& add(Index count) {
    std::vector<FreeMask> free(count, kAllFree);
    free[1] = 0;
    free[2] = ~FreeMask{1};
    return graph.add_variables<V>(std::vector<typename V::State>(count), free);
  }

  template <class... Vs>
  void add_batch(const Variables<Vs>&... sets) {
    const auto first_row = static_cast<Index>(graph.batches().size()) * kFactors;
    Random random(first_row);
    std::vector<typename Linear<Vs...>::Data> data(kFactors);
    for (Index i = 0; i < kFactors; ++i) {
      for (double& entry : data[i].entries) entry = random.normal();
      targets[first_row + i] = data[i][Linear<Vs...>::kCount];
    }
    int first_entry = 0;
    const auto choose = [&](const VariableSet& set) {
      const Index first_column =
          &set == &longs ? 0 : 9 * kLongs + (&set == &marks ? 0 : 2 * kMarks);
      std::vector<Index> indices(kFactors);
      for (Index i = 0; i < kFactors; ++i) {
        indices[i] = random.below(set.size() - 1);
        for (int k = 0; k < set.dimension(); ++k) {
          if (!is_free(set.free()[indices[i]], k)) continue;
          jacobian(first_row + i, first_column + indices[i] * set.dimension() + k) +=
              data[i][first_entry + k];
        }
      }
      first_entry += set.dimension();
      return to_device(indices, graph.stream());
    };
    std::apply(
        [&](auto&&... among) {
          graph.add_factors<Linear<Vs...>>(to_device(data, graph.stream()), {},
                                           std::move(among)...);
        },
        std::tuple{Among<Vs>{sets, choose(sets)}...});
  }
};

void expect_covariances(const std::vector<double>& found, const Eigen::MatrixXd& inverse,
                        Index first, Index dimension) {
  for (Index i = 0; i < found.size(); ++i) {
    const Index corner = first + i / (dimension * dimension) * dimension;
    EXPECT_NEAR(found[i], inverse(corner + i / dimension % dimension, corner + i % dimension),
                1e-7);
  }
}

TEST_P(Optimise, AgreesWithADenseSolveOfTheWholeSystem) {
  for (const Method method : {Method::kDense, Method::kIterative}) {
    LinearProblem problem(stream());
    Eigen::MatrixXd hessian = problem.jacobian.transpose().lazyProduct(problem.jacobian);
    const Eigen::VectorXd is_idle = (hessian.diagonal().array() == 0).cast<double>();
    hessian.diagonal() += is_idle;
    Eigen::MatrixXd inverse =
        hessian.llt().solve(Eigen::MatrixXd::Identity(hessian.rows(), hessian.cols()));
    inverse.diagonal() -= is_idle;
    const Eigen::VectorXd expected = inverse * (problem.jacobian.transpose() * problem.targets);

    Optimiser optimiser(problem.graph, method);
    const Summary summary = optimiser.minimise(tight());
    EXPECT_EQ(summary.outcome, Outcome::kConverged);
    EXPECT_LE(summary.iterations, method == Method::kDense ? 4 : 8);
    EXPECT_NEAR(summary.final_cost,
                (problem.jacobian * expected - problem.targets).squaredNorm() / 2, 1e-9);
    const std::vector<double> found = problem.coordinates();
    for (Index i = 0; i < found.size(); ++i) {
      EXPECT_NEAR(found[i], expected[i], is_idle[i] == 1 ? 0 : 1e-7) << i;
    }
    expect_covariances(optimiser.covariances(problem.longs).value(), inverse, 0, 9);
    expect_covariances(optimiser.covariances(problem.shorts).value(), inverse,
                       LinearProblem::kColumns - 2 * LinearProblem::kShorts, 2);
  }
}

TEST_P(Optimise, AcceptsAnEmptyGraph) {
  Graph graph(stream());
  const Summary summary = Optimiser(graph).minimise();
  EXPECT_EQ(summary.outcome, Outcome::kConverged);
  EXPECT_EQ(summary.final_cost, 0);
}

TEST_P(Optimise, SaysWhatIsWrongWithAGraph) {
  Graph graph(stream());
  Graph other(stream());
  const auto& curves = graph.add_variables<Short>(std::vector<Vec2d>(2));
  const auto adding = [&](Graph& to, const std::vector<Index>& indices, Loss loss) {
    return [&, indices, loss] {
      to.add_factors<Decay>(to_device(std::vector<Vec2d>(2), stream()), loss,
                            Among<Short>{curves, to_device(indices, stream())});
    };
  };
  const auto says = [](const char* text) { return ThrowsMessage<InputError>(HasSubstr(text)); };
  EXPECT_THAT(adding(graph, {0, 7}, {}), says("of factor 1 has index 7"));
  EXPECT_THAT(adding(graph, {0}, {}), says("give one each"));
  EXPECT_THAT(adding(graph, {0, 1}, {Loss::Kind::kHuber, -1}), says("scale"));
  EXPECT_THAT(adding(other, {0, 1}, {}), says("another graph"));
}

}  // namespace
}  // namespace tiepoint::graph
