#include "graph/couplings.h"
#include "graph/linear_solver.h"

namespace tiepoint::graph {
namespace {

std::vector<Edges> only_section(const IndexedProblem& indexed) {
  std::vector<Edges> sections;
  sections.emplace_back(indexed, 0, nullptr);
  return sections;
}

/// T is the scalar of the Jacobians and the couplings.
template <class T>
class DenseSolver final : public LinearSolver {
 public:
  explicit DenseSolver(NormalEquations& system)
      : system_(system),
        couplings_(system, only_section(system.indexed()),
                   [](const Part& part) { return LowerColumns().of(part).width; }),
        cholesky_(system.ordering().rows, system.stream()),
        coordinate_of_row_(to_device(system.ordering().coordinate_of_row, system.stream())) {}

  void linearize() override { system_.linearize(false); }

  void solve(Damping damping, double /*tolerance*/, double* step) override {
    couplings_.complete(solve_rows(damping), damping, step);
  }

  DiagonalBlocks inverse_blocks(Damping damping, std::span<const Placement> variables) override {
    solve_rows(damping);
    return cholesky_.inverse_blocks(variables);
  }

 private:
  const double* solve_rows(Damping damping) {
    const Strips strips = couplings_.multiply(0, damping, LowerColumns());
    const Edges& edges = couplings_.edges(0);
    const Hessian& hessian = system_.hessian();
    for_each(coordinate_of_row_.size(),
             AssembleRow{hessian.view(), hessian.descent(), hessian.scales(), damping,
                         coordinate_of_row_.data(), couplings_.row_of_coordinate(),
                         edges.bands.data(), edges.band_of_row.data(), strips, cholesky_.reset()},
             system_.stream());
    return cholesky_.solve();
  }

  NormalEquations& system_;
  Couplings<T> couplings_;
  TiledCholesky cholesky_;
  Buffer<Index> coordinate_of_row_;
};

}  // namespace

std::unique_ptr<LinearSolver> make_dense_solver(NormalEquations& system) {
  if (system.indexed().plan().precision() == Precision::kFloat64) {
    return std::make_unique<DenseSolver<double>>(system);
  }
  return std::make_unique<DenseSolver<float>>(system);
}

}  // namespace tiepoint::graph
