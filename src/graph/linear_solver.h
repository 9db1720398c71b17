// The ways to solve the reduced system.
#pragma once

#include <memory>

#include "graph/schur_system.h"
#include "graph/tiled_cholesky.h"

namespace tiepoint::graph {

/// Works on a SchurSystem, which must outlive it, as that stands at each call.
class LinearSolver {
 public:
  LinearSolver() = default;
  LinearSolver(const LinearSolver&) = delete;
  LinearSolver& operator=(const LinearSolver&) = delete;
  virtual ~LinearSolver() = default;

  /// The rows' steps, in device memory; not finite if the system is not positive definite. An
  /// iterative method stops once the residual has shrunk by the factor `tolerance`.
  virtual const double* solve(double tolerance) = 0;

  /// Blocks of the inverse of the reduced matrix, by rising row; not finite if there is none.
  virtual DiagonalBlocks inverse_blocks(std::span<const Placement> blocks) = 0;
};

/// Forms the reduced matrix and factorises it: memory grows as the square of the rows.
std::unique_ptr<LinearSolver> make_dense_solver(SchurSystem& system);

/// For a system without landmarks: factorises its sparse matrix on the CPU, whatever the stream.
/// Null if the factor would fill in too much.
std::unique_ptr<LinearSolver> make_sparse_solver(SchurSystem& system);

/// Conjugate gradients that never form it, preconditioned with its diagonal blocks.
std::unique_ptr<LinearSolver> make_iterative_solver(SchurSystem& system);

}  // namespace tiepoint::graph
