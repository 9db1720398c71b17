#include <gmock/gmock.h>
#include <unistd.h>

#include <limits>

#include "graph/test_factors.h"
#include "testing/support.h"
#include "tiepoint/error.h"

namespace tiepoint::graph {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using Optimise = DeviceTest;
TIEPOINT_ON_EACH_DEVICE(Optimise);

/// Exact samples of 3 exp(−x / 2), of which every tenth is off by `outlier`.
struct DecayFit {
  explicit DecayFit(double outlier = 0, Loss loss = {}, const Vec2d& start = {1, 1})
      : curve(graph.add_variable<Curve>(start)) {
    std::vector<Vec2d> samples(3001);
    for (std::size_t i = 0; i < samples.size(); ++i) {
      const double x = static_cast<double>(i) / 600;
      samples[i] = {x, 3 * exp(-x / 2) + (i % 10 == 0 ? outlier : 0)};
    }
    factors = graph.add_factors<Decay>(
        {Among<Curve>({&curve, 1}, std::vector<Index>(samples.size()))}, samples, {loss});
  }

  [[nodiscard]] double error() const { return norm(graph.state(curve) - Vec2d{3, -0.5}); }

  Graph graph;
  Variable<Curve> curve;
  std::vector<Factor<Decay>> factors;
};

TEST_P(Optimise, FitsACurveFromAFarStartByEitherMethod) {
  for (const Method method : {Method::kLevenbergMarquardt, Method::kGaussNewton}) {
    DecayFit fit(0, {}, method == Method::kGaussNewton ? Vec2d{2, -0.1} : Vec2d{1, 1});
    EXPECT_TRUE(fit.graph.solve({.device = GetParam(), .method = method}).converged());
    EXPECT_LT(fit.error(), 1e-12);
    EXPECT_TRUE(fit.graph.solve({.device = GetParam(), .method = method}).converged());
  }
}

TEST_P(Optimise, ComesDownFromAStartWhoseCurvatureIsAstronomicalOrDampingHuge) {
  DecayFit steep(0, {}, {1, 6});
  EXPECT_TRUE(steep.graph.solve({.device = GetParam(), .max_iterations = 1000}).converged());
  EXPECT_LT(steep.error(), 1e-12);
  DecayFit damped;
  EXPECT_TRUE(damped.graph.solve({.device = GetParam(), .first_damping = 1e20}).converged());
  EXPECT_LT(damped.error(), 1e-12);
}

TEST(Optimiser, FactorisesALongChainWithLandmarksAndKnowsItsVariance) {
  constexpr int kPoses = 3000;
  using Sighting = Linear<3, Short, Mark, Short>;
  Graph graph;
  const auto poses = graph.add_variables<Short>(std::vector<Vec2d>(kPoses));
  graph.fix(poses[0]);
  for (int i = 1; i < kPoses; ++i) {
    for (int k = 0; k < 2; ++k) {  // Each of two marks adds a link of variance 2 along x.
      graph.add_factor<Sighting>({poses[i - 1], graph.add_variable<Mark>({}), poses[i]},
                                 {{-1, 0, 1, 0, 0, 0, 0, 0, -1, 0, 1, 0}, {1, 1}});
    }
  }
  const Summary summary = graph.solve();
  EXPECT_TRUE(summary.converged());
  EXPECT_EQ(summary.solver, Solver::kSparse);
  EXPECT_NEAR(graph.state(poses.back())[0], 2 * (kPoses - 1), 1e-6);
  EXPECT_NEAR(graph.covariance(poses.back())(0, 0), kPoses - 1, 0.01);
  EXPECT_EQ(graph.covariance(poses.back())(1, 1), HUGE_VAL);
}

TEST_P(Optimise, RecomputesAutomaticDerivatives) {
  DecayFit fit;
  EXPECT_TRUE(
      fit.graph.solve({.device = GetParam(), .jacobians = Storage::kRecomputed}).converged());
  EXPECT_LT(fit.error(), 1e-12);
}

TEST_P(Optimise, ResistsOutliersUnderARobustLoss) {
  const auto error = [&](Loss loss) {
    DecayFit fit(5, loss, {2.9, -0.45});
    fit.graph.solve({.device = GetParam(), .cost_tolerance = 1e-14});
    return fit.error();
  };
  EXPECT_GT(error({}), 0.2);
  EXPECT_LT(error(Loss::huber(0.1)), 0.02);
  EXPECT_LT(error(Loss::cauchy(0.1)), 0.0005);
  EXPECT_LT(error(Loss::tukey(0.5)), 1e-8);
}

TEST_P(Optimise, GivesEachFactorItsOwnLoss) {
  DecayFit fit(5, {}, {2.9, -0.45});
  for (std::size_t i = 0; i < fit.factors.size(); i += 10) {
    fit.graph.set_loss(fit.factors[i], Loss::tukey(1));
  }
  EXPECT_NEAR(fit.graph.solve({.device = GetParam()}).final_cost, 301 / 6.0, 1e-9);
  EXPECT_LT(fit.error(), 1e-8);
  EXPECT_NEAR(fit.graph.chi2(fit.factors[10]), 25, 1e-6);
}

TEST(Loss, SlopeIsTheDerivativeOfTheValue) {
  for (const Loss loss : {Loss{}, Loss::huber(1.5), Loss::cauchy(1.5), Loss::tukey(1.5)}) {
    EXPECT_EQ(loss.value(0.0), 0);
    EXPECT_EQ(loss.slope(0.0), 1);
    EXPECT_NEAR(loss.value(1e-20), 1e-20, 1e-30);
    EXPECT_FALSE(std::isfinite(loss.value(HUGE_VAL)));
    for (const double s : {0.0, 1.0, 2.25, 40.0}) {
      EXPECT_NEAR(loss.slope(s), (loss.value(s + 1e-6) - loss.value(s - 1e-6)) / 2e-6, 1e-6);
    }
  }
}

TEST_P(Optimise, TakesAUsersVariableDataAndLossAsLandmarksOrNot) {
  for (const Elimination elimination : {Elimination::kNone, Elimination::kLandmarks}) {
    Graph graph;
    const auto headings = graph.add_variables<Heading>(std::vector<StateOf<Heading>>(3, {1, 0}));
    for (const int i : {1, 0}) {
      graph.add_factor<Compass>({headings[i]}, {60, 80, false});
      graph.add_factor<Compass>({headings[i]}, {-60, -80, true});
      graph.add_factor<Compass>({headings[i]}, {80, -60, false},
                                {.loss = {i == 0 ? 1e-5F : 1e12F}});
    }
    EXPECT_TRUE(
        graph.solve({.device = GetParam(), .cost_tolerance = 1e-15, .elimination = elimination})
            .converged());
    EXPECT_NEAR(graph.state(headings[0]).east, 0.6, 1e-6);
    EXPECT_NEAR(graph.state(headings[1]).east, 2 / sqrt(5), 1e-6);  // Toward the sum of the three.
    EXPECT_EQ(graph.state(headings[2]).east, 1);
  }
}

TEST_P(Optimise, FailsOnACostThatIsNotFiniteAndKeepsTheState) {
  for (const double poison : {std::numeric_limits<double>::quiet_NaN(), HUGE_VAL}) {
    for (const Loss loss : {Loss{}, Loss::tukey(1)}) {
      DecayFit fit(poison, loss);
      EXPECT_EQ(fit.graph.solve({.device = GetParam()}).outcome, Outcome::kFailed);
      EXPECT_EQ(norm(fit.graph.state(fit.curve) - Vec2d{1, 1}), 0);
    }
  }
  // The first whole step overflows.
  DecayFit fit(0, {}, {1e-4, -8});
  EXPECT_EQ(fit.graph.solve({.device = GetParam(), .method = Method::kGaussNewton}).outcome,
            Outcome::kFailed);
  EXPECT_EQ(norm(fit.graph.state(fit.curve) - Vec2d{1e-4, -8}), 0);
}

TEST_P(Optimise, ReportsEachIterationAndStopsWhenTold) {
  DecayFit fit;
  std::vector<Iteration> seen;
  SolveOptions options{.device = GetParam(), .on_iteration = [&](const Iteration& iteration) {
                         seen.push_back(iteration);
                         return iteration.number < 3;
                       }};
  const Summary summary = fit.graph.solve(options);
  EXPECT_EQ(summary.outcome, Outcome::kStopped);
  ASSERT_EQ(seen.size(), 3U);
  EXPECT_LT(seen[2].cost, seen[0].cost);
  EXPECT_NEAR(fit.graph.cost(), seen[2].cost, 1e-9 * seen[2].cost);

  const double error = fit.error();
  options.on_iteration = [&](const Iteration& /*iteration*/) {
    fit.graph.clear();
    return true;
  };
  EXPECT_THAT([&] { fit.graph.solve(options); }, ThrowsMessage<InputError>(HasSubstr("edited")));
  EXPECT_EQ(fit.error(), error);
  EXPECT_EQ(fit.graph.solve({.device = GetParam(), .max_iterations = 1}).outcome,
            Outcome::kOutOfIterations);
}

TEST_P(Optimise, AcceptsAGraphWithNothingToMove) {
  Graph graph;
  EXPECT_TRUE(graph.solve({.device = GetParam()}).converged());
  DecayFit fit;
  fit.graph.fix(fit.curve);
  for (const Solver solver : {Solver::kDense, Solver::kSparse, Solver::kConjugateGradients}) {
    const Summary summary = fit.graph.solve({.device = GetParam(), .solver = solver});
    EXPECT_TRUE(summary.converged());
    EXPECT_EQ(summary.final_cost, summary.initial_cost);
  }
}

/// Its derivative by b has the wrong sign.
struct Mistaken : Decay {
  static Linearization<double, 1, 2> linearize(const Vec2d& sample, const Vec2d& curve) {
    const double power = exp(curve[1] * sample[0]);
    return {residual(sample, curve), {power, -curve[0] * sample[0] * power}};
  }
};

TEST(OwnDerivatives, AMistakeIsFoundByTheCheckerAndStallsTheSearch) {
  Graph graph;
  const auto curve = graph.add_variable<Curve>({3, 0.5});
  Factor<Mistaken> last;
  for (const double x : {0.0, 1.0, 2.0})
    last = graph.add_factor<Mistaken>({curve}, {x, 3 * exp(-x)});
  const JacobianCheck check = graph.check_jacobian(last);
  EXPECT_NEAR(check.error, 2, 1e-12);
  EXPECT_EQ(check.column, 1);
  EXPECT_NEAR(check.automatic, 6 * exp(1), 1e-12);
  EXPECT_EQ(graph.solve().outcome, Outcome::kStalled);
}

TEST_P(Optimise, SaysWhatIsWrongWithTheOptions) {
  DecayFit fit;
  const auto says = [&](SolveOptions options, const char* text) {
    EXPECT_THAT([&] { fit.graph.solve(options); }, ThrowsMessage<Error>(HasSubstr(text)));
  };
  says({.max_iterations = -1}, "max_iterations");
  says({.cost_tolerance = NAN}, "cost_tolerance");
  says({.solver = Solver::kDense, .jacobians = Storage::kRecomputed}, "direct solve");
  says({.device = "tpu"}, "tpu");
  fit.graph.add_factor<Mistaken>({fit.curve});
  if (stream().is_cuda()) says({.device = "cuda"}, "TIEPOINT_GPU_FACTOR");
}

TEST_P(Optimise, ReachesJacobiansPastTwoToTheThirtyOneEntries) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "too slow under sanitizers";
#endif
  if (sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE) < 12e9) GTEST_SKIP() << "needs 12 GB";
  // The factors of the second variable have all their rows past that offset.
  constexpr std::size_t kBefore = (std::size_t{1} << 31U) / (Tall::kResiduals * 8) + 1;
  std::vector<Index> chosen(kBefore);
  chosen.resize(kBefore + 1000, 1);
  std::vector<Tall::Data> targets(kBefore, {2});
  targets.resize(chosen.size(), {-4});
  Graph graph;
  const auto both = graph.add_variables<VectorVariable<7>>(std::vector<Vector<double, 7>>(2));
  graph.add_factors<Tall>({Among(both, chosen)}, targets);
  graph.solve({.device = GetParam(),
               .max_iterations = 1,
               .jacobians = Storage::kBfloat16,
               .first_damping = 0});
  EXPECT_NEAR(graph.state(both[0])[6], 2, 1e-3);
  EXPECT_NEAR(graph.state(both[1])[6], -4, 1e-3);
}

}  // namespace
}  // namespace tiepoint::graph
