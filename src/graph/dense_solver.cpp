#include "compute/algorithms.h"
#include "compute/for_each.h"
#include "graph/dense_kernels.h"
#include "graph/edges.h"
#include "graph/linear_solver.h"

namespace tiepoint::graph {
namespace {

/// T is the scalar of the Jacobians and the couplings.
template <class T>
class DenseSolver final : public LinearSolver {
 public:
  explicit DenseSolver(NormalEquations& system)
      : system_(system),
        stream_(system.stream()),
        edges_(system.indexed()),
        couplings_(edges_.coupling_count, stream_),
        whitened_descents_(system.ordering().landmark_count, stream_),
        part_sums_(edges_.parts.size(), stream_),
        cholesky_(system.ordering().rows, stream_) {
    std::vector<std::size_t> starts{0};
    for (const Part& part : edges_.host_parts) {
      starts.push_back(starts.back() + Strips::length(part.first_row, part.rows));
    }
    strip_starts_ = to_device(starts, stream_);
    strips_ = Buffer<double>(starts.back(), stream_);

    const std::vector<Index>& coordinates = system.ordering().coordinate_of_row;
    std::vector<Index> rows(system.ordering().kept_coordinates, kNoIndex);
    for (Index row = 0; row < coordinates.size(); ++row) rows[coordinates[row]] = row;
    coordinate_of_row_ = to_device(coordinates, stream_);
    row_of_coordinate_ = to_device(rows, stream_);
  }

  void linearize() override { system_.linearize(false); }

  void solve(Damping damping, double /*tolerance*/, double* step) override {
    const double* solution = solve_rows(damping);
    const std::size_t kept = row_of_coordinate_.size();
    for_each(kept, SpreadRows{row_of_coordinate_.data(), solution, step}, stream_);
    for_each(whitened_descents_.size(),
             BackSubstitute<T>{couplings_.data(), edges_.landmark_couplings.data(),
                               system_.landmark_blocks().data(), damping, solution,
                               reinterpret_cast<Vec3d*>(step + kept)},
             stream_);
  }

  DiagonalBlocks inverse_blocks(Damping damping, std::span<const Placement> variables) override {
    solve_rows(damping);
    return cholesky_.inverse_blocks(variables);
  }

 private:
  const double* solve_rows(Damping damping) {
    eliminate(damping);
    const Strips strips{strips_.data(), strip_starts_.data()};
    for_each(edges_.parts.size(),
             MultiplyCouplings<T>{edges_.parts.data(), edges_.by_variable.data(), couplings_.data(),
                                  whitened_descents_.data(), strips, part_sums_.data()},
             stream_);
    const Hessian& hessian = system_.hessian();
    for_each(coordinate_of_row_.size(),
             AssembleRow{hessian.view(), hessian.descent(), hessian.scales(), damping,
                         coordinate_of_row_.data(), row_of_coordinate_.data(), edges_.bands.data(),
                         edges_.band_of_row.data(), strips, part_sums_.data(), cholesky_.reset()},
             stream_);
    return cholesky_.solve();
  }

  void eliminate(Damping damping) {
    const std::span<LandmarkBlock> blocks = system_.landmark_blocks();
    const auto batches = system_.landmark_batches();
    fill_bytes(blocks, 0, stream_);
    for (std::size_t i = 1; i < batches.size(); ++i) {
      for_each(blocks.size(),
               SumLandmarkBlocks<T>{system_.landmark_rows<T>(batches[i], 0), blocks.data()},
               stream_);
    }
    // Links expect the batches to couple in their order.
    const IndexedProblem& indexed = system_.indexed();
    for (const std::size_t batch : batches) {
      for_each(blocks.size(),
               CoupleLandmarks<T>{system_.landmark_rows<T>(batch, 0), batch == batches[0],
                                  blocks.data(), damping, indexed.device_slots(batch),
                                  static_cast<int>(indexed.slots(batch).size()),
                                  edges_.links.data() + edges_.first_links[batch],
                                  indexed.ordering().device_placements.data(), couplings_.data(),
                                  whitened_descents_.data()},
               stream_);
    }
  }

  NormalEquations& system_;
  Stream stream_;
  Edges edges_;
  Buffer<Coupling<T>> couplings_;
  Buffer<Vec3<T>> whitened_descents_;
  Buffer<BandVector> part_sums_;
  TiledCholesky cholesky_;
  Buffer<std::size_t> strip_starts_;
  Buffer<double> strips_;
  Buffer<Index> coordinate_of_row_;
  Buffer<Index> row_of_coordinate_;
};

}  // namespace

std::unique_ptr<LinearSolver> make_dense_solver(NormalEquations& system) {
  if (system.indexed().plan().precision() == Precision::kFloat64) {
    return std::make_unique<DenseSolver<double>>(system);
  }
  return std::make_unique<DenseSolver<float>>(system);
}

}  // namespace tiepoint::graph
