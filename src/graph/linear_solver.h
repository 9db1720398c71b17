// The ways to solve the damped normal equations.
#pragma once

#include <memory>

#include "graph/normal_equations.h"
#include "graph/tiled_cholesky.h"

namespace tiepoint::graph {

/// Works on NormalEquations, which must outlive it.
class LinearSolver {
 public:
  LinearSolver() = default;
  LinearSolver(const LinearSolver&) = delete;
  LinearSolver& operator=(const LinearSolver&) = delete;
  virtual ~LinearSolver() = default;

  /// Brings the equations to the problem's current state.
  virtual void linearize() = 0;

  /// Writes a step, which is not finite if the system is not positive definite. An iterative method
  /// stops once the residual has shrunk by the factor `tolerance`.
  virtual void solve(Damping damping, double tolerance, double* step) = 0;

  /// The blocks of the inverse that some kept variables own, which come by rising row; not finite
  /// if there is none.
  virtual DiagonalBlocks inverse_blocks(Damping damping, std::span<const Placement> variables) = 0;
};

/// Eliminates the landmarks and factorises what is left: memory grows as the square of the rows.
/// The Jacobians must be stored whole.
std::unique_ptr<LinearSolver> make_dense_solver(NormalEquations& system);

/// For a system without landmarks: factorises its sparse matrix on the CPU, whatever the stream.
/// Null if the factor would fill in too much.
std::unique_ptr<LinearSolver> make_sparse_solver(NormalEquations& system);

/// Conjugate gradients on the reduced matrix, which it forms, preconditioned with each variable's
/// block and with a coarse level. Null unless the plan has bodies and eliminates landmarks in
/// single precision, and the matrix is sparse.
std::unique_ptr<LinearSolver> make_two_level_solver(NormalEquations& system);

/// Conjugate gradients on products with the Jacobians, preconditioned with each variable's block.
std::unique_ptr<LinearSolver> make_iterative_solver(NormalEquations& system);

}  // namespace tiepoint::graph
