#include "graph/dense_kernels.h"
#include "graph/linear_solver.h"

namespace tiepoint::graph {
namespace {

class DenseSolver final : public LinearSolver {
 public:
  explicit DenseSolver(SchurSystem& system)
      : system_(system), cholesky_(system.ordering().rows(), system.stream()) {
    std::vector<std::size_t> starts{0};
    for (const Part& part : system.edges().host_parts) {
      starts.push_back(starts.back() + Strips::length(part.first_row, part.rows));
    }
    strip_starts_ = to_device(starts, system.stream());
    strips_ = Buffer<double>(starts.back(), system.stream());
  }

  const double* solve(double /*tolerance*/) override {
    const SchurView view = system_.view();
    const Strips strips{strips_.data(), strip_starts_.data()};
    for_each(system_.edges().parts.size(), MultiplyCouplings{view, strips}, system_.stream());
    for_each(view.rows, AssembleRow{view, strips, system_.reduce_descent(), cholesky_.reset()},
             system_.stream());
    return cholesky_.solve();
  }

  DiagonalBlocks inverse_blocks(std::span<const Placement> blocks) override {
    solve(0);
    return cholesky_.inverse_blocks(blocks);
  }

 private:
  SchurSystem& system_;
  TiledCholesky cholesky_;
  Buffer<std::size_t> strip_starts_;
  Buffer<double> strips_;
};

}  // namespace

std::unique_ptr<LinearSolver> make_dense_solver(SchurSystem& system) {
  return std::make_unique<DenseSolver>(system);
}

}  // namespace tiepoint::graph
