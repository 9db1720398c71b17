#include "compute/algorithms.h"
#include "graph/iterative_kernels.h"
#include "graph/linear_solver.h"

namespace tiepoint::graph {
namespace {

class IterativeSolver final : public LinearSolver {
 public:
  explicit IterativeSolver(SchurSystem& system)
      : system_(system),
        stream_(system.stream()),
        squares_(system.edges().parts.size(), stream_),
        inverses_(system.edges().bands.size(), stream_),
        state_(1, stream_),
        solution_(system.ordering().rows(), stream_),
        residual_(solution_.size(), stream_),
        product_(solution_.size(), stream_),
        direction_(solution_.size(), stream_),
        projected_(system.landmark_count(), stream_) {
    fill_bytes(state_, 0, stream_);
  }

  const double* solve(double tolerance) override {
    constexpr int kMostIterations = 500;
    prepare();
    search(system_.reduce_descent(), tolerance, kMostIterations);
    return solution_.data();
  }

  DiagonalBlocks inverse_blocks(std::span<const Placement> blocks) override {
    constexpr double kTolerance = 1e-5;
    constexpr int kMostIterations = 5000;
    constexpr double kOne = 1;
    prepare();
    Buffer<double> unit(solution_.size(), stream_);
    DiagonalBlocks result;
    for (const Placement& block : blocks) {
      for (Index row = block.first_row; row < block.first_row + block.rows; ++row) {
        fill_bytes(unit, 0, stream_);
        copy(std::span(&kOne, 1), unit.data() + row, stream_);
        search(unit.data(), kTolerance, kMostIterations);
        const auto column = to_host(solution_.span().subspan(block.first_row, block.rows), stream_);
        result.insert(result.end(), column.begin(), column.end());
      }
    }
    return result;
  }

 private:
  void prepare() {
    const SchurView view = system_.view();
    for_each(squares_.size(), SquareCouplings{view, squares_.data()}, stream_);
    for_each(inverses_.size(), InvertBands{view, squares_.data(), inverses_.data()}, stream_);
  }

  void search(const double* right_side, double tolerance, int most_iterations) {
    constexpr int kIterationsBetweenLooks = 8;
    const SchurView view = system_.view();
    const SearchState* state = state_.data();
    AdvanceSearch advance{view,           inverses_.data(), right_side,       tolerance,
                          state_.data(),  solution_.data(), residual_.data(), direction_.data(),
                          product_.data()};
    for_each(1, advance, stream_);
    advance.start = nullptr;
    for (int i = 1; i <= most_iterations; ++i) {
      for_each(projected_.size(),
               ProjectDirection{view, state, direction_.data(), projected_.data()}, stream_);
      for_each(squares_.size(), GatherParts{view, state, projected_.data()}, stream_);
      for_each(view.rows, MultiplyRow{view, state, direction_.data(), product_.data()}, stream_);
      for_each(1, advance, stream_);
      if (i % kIterationsBetweenLooks == 0 && fetch(&state->is_done, stream_)) break;
    }
  }

  SchurSystem& system_;
  Stream stream_;
  Buffer<PackedBandMatrix> squares_;
  Buffer<BandMatrix> inverses_;
  Buffer<SearchState> state_;
  Buffer<double> solution_;
  Buffer<double> residual_;
  Buffer<double> product_;
  Buffer<float> direction_;
  Buffer<Vec3f> projected_;
};

}  // namespace

std::unique_ptr<LinearSolver> make_iterative_solver(SchurSystem& system) {
  return std::make_unique<IterativeSolver>(system);
}

}  // namespace tiepoint::graph
