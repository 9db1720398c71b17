// How a graph is solved, and what came of it.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "tiepoint/device.h"

namespace tiepoint::graph {

enum class Method : std::uint8_t {
  kLevenbergMarquardt,
  kGaussNewton,  ///< Takes every step whole, even one that raises the cost.
};

enum class Solver : std::uint8_t {
  kAutomatic,
  kDense,
  kSparse,  ///< Of the whole system, on the CPU whatever the device.
  kConjugateGradients,
};

/// Landmarks are a type of variable of up to three coordinates, of which no factor joins two.
enum class Elimination : std::uint8_t { kAutomatic, kNone, kLandmarks };

/// Where the Jacobians are kept. States, costs and the Hessian are always doubles.
enum class Storage : std::uint8_t {
  kAutomatic,  ///< float32 where there are landmarks, and else float64.
  kFloat64,
  kFloat32,
  kBfloat16,    ///< Needs conjugate gradients.
  kRecomputed,  ///< Likewise. Each product computes them again, a section at a time.
};

struct Iteration {
  int number = 0;   ///< From 1.
  double cost = 0;  ///< After it.
  double damping = 0;
  bool was_taken = false;  ///< If not, its step raised the cost, and nothing moved.
};

struct SolveOptions {
  /// As for choose_device(), but "auto" leaves on the CPU what is faster there, or cannot leave it.
  std::string device = "auto";
  int threads = 0;               ///< At most so many CPU threads work; 0 is one for each core.
  int max_iterations = 100;      ///< Steps that are tried, whether or not they are taken.
  double cost_tolerance = 1e-6;  ///< Stop when a step lowers the cost by less than this share.
  Method method = Method::kLevenbergMarquardt;
  Solver solver = Solver::kAutomatic;
  Elimination elimination = Elimination::kAutomatic;
  Storage jacobians = Storage::kAutomatic;
  /// Damps each coordinate by a share of its own curvature, so that units do not matter. If not,
  /// the same number is added to all.
  bool jacobi_scaling = true;
  double first_damping = 1e-3;  ///< That share, or that number, in the first step.
  /// Called on the calling thread after each iteration; false stops the search. If it throws, the
  /// graph stays as it was.
  std::function<bool(const Iteration&)> on_iteration{};
};

enum class Outcome : std::uint8_t {
  kConverged,
  kOutOfIterations,
  kStopped,  ///< By on_iteration.
  kStalled,  ///< The derivatives promise a gain that no step gives: check them, or the smoothness.
  kFailed,   ///< A cost or its derivatives are not finite. The graph is as it was.
};

/// A cost is half the sum of each active factor's chi² under its loss.
struct Summary {
  Outcome outcome = Outcome::kFailed;
  int iterations = 0;
  double initial_cost = 0;
  double final_cost = 0;

  // What was chosen.
  Device device{};
  Solver solver = Solver::kAutomatic;
  Elimination elimination = Elimination::kNone;
  Storage jacobians = Storage::kAutomatic;

  [[nodiscard]] bool converged() const { return outcome == Outcome::kConverged; }
};

}  // namespace tiepoint::graph
