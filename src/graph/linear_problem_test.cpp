// Every way of solving and of reading back, against dense linear algebra on a linear problem.
#include <gmock/gmock.h>

#include <Eigen/Cholesky>

#include "core/random.h"
#include "graph/test_factors.h"
#include "testing/support.h"
#include "tiepoint/error.h"

namespace tiepoint::graph {
namespace {

using LinearGraph = DeviceTest;
TIEPOINT_ON_EACH_DEVICE(LinearGraph);

/// A random linear problem, as a graph and as a dense matrix. It has three types of factor on the
/// same landmarks, in no order, and one without; factors that name a variable twice; information
/// that is not diagonal, and semi-definite; fixed variables and coordinates; removed and inactive
/// factors; and of each type a last variable without factors.
class LinearProblem {
 public:
  static constexpr int kLongs = 4;
  static constexpr int kShorts = 8;
  static constexpr int kMarks = 40;
  static constexpr int kColumns = 9 * kLongs + 2 * kMarks + 2 * kShorts;
  static constexpr int kFactors = 300;  // Of a type.

  LinearProblem() {
    add_variables<Long>(kLongs);
    add_variables<Mark>(kMarks);
    add_variables<Short>(kShorts);
    add_factors<1, Mark>();
    add_factors<2, Long, Mark>();
    add_factors<1, Long, Short>();
    add_factors<3, Short, Mark, Short>();
    graph.set_active(3, false);
    const Eigen::VectorXd is_idle = (hessian.diagonal().array() == 0).cast<double>();
    Eigen::MatrixXd regular = hessian;
    regular.diagonal() += is_idle;
    inverse = regular.llt().solve(Eigen::MatrixXd::Identity(kColumns, kColumns));
    inverse.diagonal() -= is_idle;
    solution = inverse * descent;
  }

  [[nodiscard]] Eigen::VectorXd coordinates() const {
    Eigen::VectorXd all(kColumns);
    int column = 0;
    for (const AnyVariable& variable : variables) {
      for (int i = 0; i < graph.type_of(variable).dimension; ++i) {
        all[column++] = graph.state_of(variable)[i];
      }
    }
    return all;
  }

  Graph graph;
  std::vector<AnyVariable> variables;
  double first_cost = 0;
  Eigen::MatrixXd hessian = Eigen::MatrixXd::Zero(kColumns, kColumns);
  Eigen::VectorXd descent = Eigen::VectorXd::Zero(kColumns);
  Eigen::MatrixXd inverse;
  Eigen::VectorXd solution;

 private:
  template <class V>
  void add_variables(int count) {
    const auto added = graph.add_variables<V>(std::vector<StateOf<V>>(count));
    graph.fix(added[1]);
    graph.fix(added[2], {0});
    variables.insert(variables.end(), added.begin(), added.end());
  }

  /// Lists the free columns of the variable that it chooses, and −1 for the others.
  template <class V>
  Variable<V> choose(std::vector<int>& columns) {
    const auto all = graph.all_variables<V>();
    const Index index = random_.below(all.size() - 1);
    const int first = std::is_same_v<V, Long>   ? 0
                      : std::is_same_v<V, Mark> ? 9 * kLongs
                                                : 9 * kLongs + 2 * kMarks;
    for (int k = 0; k < V::kDimension; ++k) {
      columns.push_back(index == 1 || (index == 2 && k == 0) ? -1
                                                             : first + index * V::kDimension + k);
    }
    return all[index];
  }

  template <int Rows, int Cols>
  Matrix<double, Rows, Cols> normals() {
    Matrix<double, Rows, Cols> result;
    for (double& entry : result.entries) entry = random_.normal();
    return result;
  }

  template <int Residuals, class... Vs>
  void add_factors() {
    using F = Linear<Residuals, Vs...>;
    for (int i = 0; i < kFactors; ++i) {
      const typename F::Data data{normals<Residuals, F::kCount>(), normals<Residuals, 1>()};
      auto root = normals<Residuals, Residuals>();
      if (i % 5 == 0) root.set_block(0, 0, Matrix<double, 1, Residuals>{});
      const Information<F> information = root.transposed() * root;
      std::vector<int> columns;
      const auto factor = graph.add_factor<F>({choose<Vs>(columns)...}, data,
                                              {.information = information, .level = i % 7});
      if (i % 11 == 0) graph.remove(factor);
      if (i % 11 == 0 || i % 7 == 3) continue;
      first_cost += dot(data.target, information * data.target) / 2;
      const auto across = data.matrix.transposed() * information;
      const auto own = across * data.matrix;
      for (int a = 0; a < F::kCount; ++a) {
        if (columns[a] < 0) continue;
        descent[columns[a]] += dot(across.row(a), data.target);
        for (int b = 0; b < F::kCount; ++b) {
          if (columns[b] >= 0) hessian(columns[a], columns[b]) += own(a, b);
        }
      }
    }
  }

  Random random_{5};
};

std::vector<SolveOptions> every_way() {
  using enum Storage;
  std::vector<SolveOptions> ways{{}, {.method = Method::kGaussNewton}, {.jacobi_scaling = false}};
  for (const Storage storage : {kFloat64, kFloat32, kBfloat16, kRecomputed}) {
    const bool is_direct = storage == kFloat64 || storage == kFloat32;
    if (is_direct) ways.push_back({.solver = Solver::kSparse, .jacobians = storage});
    for (const Elimination elimination : {Elimination::kNone, Elimination::kLandmarks}) {
      ways.push_back({.solver = Solver::kConjugateGradients,
                      .elimination = elimination,
                      .jacobians = storage});
      if (!is_direct) continue;
      ways.push_back({.solver = Solver::kDense, .elimination = elimination, .jacobians = storage});
    }
  }
  return ways;
}

TEST_P(LinearGraph, EveryWayOfSolvingFindsTheSolutionWithTheSameBitsAtAnyThreadCount) {
  for (SolveOptions options : every_way()) {
    SCOPED_TRACE(::testing::PrintToString(
        std::tuple(options.method, options.solver, options.elimination, options.jacobians)));
    options.device = GetParam();
    options.cost_tolerance = 1e-14;
    options.first_damping = 1e-5;
    LinearProblem problem;
    const Summary summary = problem.graph.solve(options);
    EXPECT_EQ(summary.outcome, Outcome::kConverged);
    EXPECT_EQ(summary.device, stream().device());
    EXPECT_EQ(summary.elimination == Elimination::kNone,
              options.elimination == Elimination::kNone || options.solver == Solver::kSparse);
    const bool is_coarse = options.jacobians == Storage::kBfloat16;
    if (!is_coarse) {
      EXPECT_LE(summary.iterations, summary.solver == Solver::kConjugateGradients ? 9 : 4);
    }
    EXPECT_NEAR(summary.initial_cost, problem.first_cost, 1e-9);
    EXPECT_NEAR(summary.final_cost, problem.first_cost - problem.descent.dot(problem.solution) / 2,
                is_coarse ? 1e-5 * summary.final_cost : 1e-9);
    EXPECT_NEAR(problem.graph.cost(), summary.final_cost, 1e-9);
    const Eigen::VectorXd found = problem.coordinates();
    for (int i = 0; i < found.size(); ++i) {
      const double tolerance = is_coarse ? 3e-3 : 2e-7;
      EXPECT_NEAR(found[i], problem.solution[i], problem.inverse(i, i) == 0 ? 0 : tolerance) << i;
    }

    LinearProblem again;
    options.threads = 1;
    again.graph.solve(options);
    EXPECT_TRUE(again.coordinates() == found);
  }
}

TEST_P(LinearGraph, CovariancesAreBlocksOfTheInverseWithOrWithoutLandmarks) {
  const LinearProblem problem;
  for (const bool with_landmarks : {false, true}) {
    std::vector<AnyVariable> chosen;
    std::vector<int> corners;
    int corner = 0;
    for (const AnyVariable& variable : problem.variables) {
      if (with_landmarks || problem.graph.type_of(variable).id != &typeid(Mark)) {
        chosen.insert(chosen.begin(), variable);
        corners.insert(corners.begin(), corner);
      }
      corner += problem.graph.type_of(variable).dimension;
    }
    const auto found = problem.graph.covariances(chosen, GetParam());
    ASSERT_EQ(found.size(), chosen.size());
    for (std::size_t k = 0; k < found.size(); ++k) {
      const int n = problem.graph.type_of(chosen[k]).dimension;
      for (int i = 0; i < n * n; ++i) {
        const double expected = problem.inverse(corners[k] + i / n, corners[k] + i % n);
        const bool is_fixed = std::ssize(problem.graph.fixed_coordinates(chosen[k])) > i / n;
        if (expected == 0 && i / n == i % n && !is_fixed) {
          EXPECT_EQ(found[k].at(i), HUGE_VAL);
        } else {
          EXPECT_NEAR(found[k].at(i), expected, 1e-12);
        }
      }
    }
  }
}

TEST_P(LinearGraph, ExportsItsHessianAndMultipliesByItsJacobian) {
  const LinearProblem problem;
  LinearModel model = problem.graph.linearize(GetParam());
  ASSERT_EQ(model.columns(), LinearProblem::kColumns);
  EXPECT_EQ(model.column_of(problem.variables[LinearProblem::kLongs + 1]),
            9 * LinearProblem::kLongs + 2);

  Eigen::MatrixXd lower = Eigen::MatrixXd::Zero(LinearProblem::kColumns, LinearProblem::kColumns);
  const BlockSparseMatrix hessian = model.hessian();
  for (const auto& block : hessian.blocks) {
    for (int i = 0; i < block.rows * block.columns; ++i) {
      lower(block.row + i / block.columns, block.column + i % block.columns) =
          hessian.values[block.first_value + i];
    }
  }
  EXPECT_LT((Eigen::MatrixXd(lower.selfadjointView<Eigen::Lower>()) - problem.hessian).norm(),
            1e-9);

  Eigen::VectorXd v(LinearProblem::kColumns);
  for (int i = 0; i < v.size(); ++i) v[i] = sin(i);
  const std::vector<double> residuals = model.residuals();
  const std::vector<double> gradient = model.multiply_transposed(residuals);
  const std::vector<double> product =
      model.multiply_transposed(model.multiply({v.data(), LinearProblem::kColumns}));
  for (int i = 0; i < v.size(); ++i) {
    EXPECT_NEAR(gradient[i], -problem.descent[i], 1e-9);
    EXPECT_NEAR(product[i], problem.hessian.row(i).dot(v), 1e-9);
  }
  for (const auto& factor : problem.graph.all_factors<Linear<2, Long, Mark>>()) {
    if (!problem.graph.is_active(factor)) {
      EXPECT_THROW(static_cast<void>(model.row_of(factor)), InputError);
      continue;
    }
    const std::size_t row = model.row_of(factor);
    EXPECT_NEAR(square(residuals[row]) + square(residuals[row + 1]), problem.graph.chi2(factor),
                1e-12);
  }
  EXPECT_THROW(static_cast<void>(model.multiply(residuals)), InputError);
}

}  // namespace
}  // namespace tiepoint::graph
