#include <algorithm>
#include <cmath>
#include <utility>

#include "graph/coarse_level.h"
#include "graph/couplings.h"
#include "graph/linear_solver.h"
#include "tiepoint/interrupt.h"

namespace tiepoint::graph {
namespace {

/// Which kept variables share a landmark or a factor.
struct Pattern {
  std::vector<Edges> sections;
  Ties ties;
  std::vector<std::size_t> loads;
};

/// Empty if the matrix would be so full that products with the Jacobians are the better way.
std::optional<Pattern> find_pattern(NormalEquations& system) {
  constexpr double kMostEntriesPerFactor = 24;
  const IndexedProblem& indexed = system.indexed();
  const std::vector<Placement>& placements = system.ordering().placements;
  const auto factors = static_cast<double>(
      count_kept(shape_of(indexed.problem()), indexed.plan().landmarks).landmark_factors);
  Pattern pattern{{}, Ties(placements.size()), std::vector<std::size_t>(placements.size())};
  std::size_t list_bytes = 0;
  for (std::size_t section = 0; section < indexed.sections(); ++section) {
    Edges& edges = pattern.sections.emplace_back(indexed, section, &pattern.ties);
    list_bytes += edges.list_bytes();
    if (section > 0 && list_bytes > indexed.plan().most_stored_bytes) edges.drop_lists();
    double entries = 0;
    for (std::size_t i = 0; i < placements.size(); ++i) {
      pattern.loads[i] += edges.variable_edges[i + 1] - edges.variable_edges[i];
      for (const Tie& tie : pattern.ties[i]) {
        entries += 2.0 * placements[i].rows * placements[tie.variable].rows;
      }
    }
    if (entries > kMostEntriesPerFactor * factors) return std::nullopt;
  }
  for (const Block& block : system.hessian().blocks()) {
    if (block.row_variable == block.col_variable) continue;
    std::vector<Tie>& own = pattern.ties[block.col_variable];
    const auto next = std::ranges::lower_bound(own, block.row_variable, {}, &Tie::variable);
    if (next != own.end() && next->variable == block.row_variable) continue;
    own.insert(next, {block.row_variable, 0});
  }
  return pattern;
}

class TwoLevelSolver final : public LinearSolver {
 public:
  TwoLevelSolver(NormalEquations& system, Pattern pattern)
      : system_(system),
        stream_(system.stream()),
        matrix_(system.ordering(), pattern.ties, stream_),
        coarse_(system.indexed(), matrix_, pattern.ties, pattern.loads),
        couplings_(system, std::move(pattern.sections),
                   [this](const Part& part) {
                     const Panel& panel =
                         matrix_.host_panels[matrix_.host_band_of_row[part.first_row]];
                     return panel.width - panel.own;
                   }),
        factors_(matrix_.host_panels.size(), stream_),
        solution_(system.ordering().rows, stream_),
        residual_(solution_.size(), stream_),
        direction_(solution_.size(), stream_),
        product_(solution_.size(), stream_),
        curvatures_(factors_.size(), stream_),
        curvature_(1, stream_),
        restricted_(coarse_.cluster_count(), stream_) {}

  [[nodiscard]] bool is_usable() const { return coarse_.is_usable(); }

  void linearize() override {
    system_.linearize(false);
    coarse_.find_modes();
  }

  void solve(Damping damping, double tolerance, double* step) override {
    // Beside forming the matrix, its products are cheap.
    constexpr double kTighter = 0.1;
    constexpr int kMostIterations = 300;
    reduce(damping);
    run(kTighter * tolerance, kMostIterations);
    couplings_.complete(solution_.data(), damping, step);
  }

  DiagonalBlocks inverse_blocks(Damping damping, std::span<const Placement> variables) override {
    constexpr double kTolerance = 1e-4;
    constexpr int kMostIterations = 2000;
    constexpr double kOne = 1;
    reduce(damping);
    DiagonalBlocks result;
    for (const Placement& own : variables) {
      for (Index row = own.first_row; row < own.first_row + own.rows; ++row) {
        fill_bytes(residual_, 0, stream_);
        copy(std::span(&kOne, 1), residual_.data() + row, stream_);
        run(kTolerance, kMostIterations);
        const auto column = to_host(solution_.span().subspan(own.first_row, own.rows), stream_);
        result.insert(result.end(), column.begin(), column.end());
      }
    }
    return result;
  }

 private:
  /// Forms the matrix and its preconditioner, and leaves the right-hand side in `residual_`.
  void reduce(Damping damping) {
    const PanelView view = matrix_.view();
    const Hessian& hessian = system_.hessian();
    fill_bytes(matrix_.values(), 0, stream_);
    for_each(hessian.blocks().size(),
             CopyHessianBlocks{hessian.view(), hessian.descent(), hessian.scales(), damping, view,
                               residual_.data()},
             stream_);
    for (std::size_t section = 0; section < system_.indexed().sections(); ++section) {
      const Edges& edges = couplings_.edges(section);
      const Strips strips = couplings_.multiply(
          section, damping, UpperColumns{view, edges.landmark_couplings.data()});
      for_each(factors_.size(), SubtractStrips{edges.bands.data(), strips, view, residual_.data()},
               stream_);
    }
    for_each(factors_.size(), MirrorPanels{view}, stream_);
    for_each(factors_.size(), FactoriseBands{view, factors_.data()}, stream_);
    coarse_.factorise(view);
  }

  /// Solves for the right-hand side in `residual_`.
  void run(double tolerance, int most_iterations) {
    const PanelView view = matrix_.view();
    const auto advance = [&](double size, const double* curvature) {
      for_each(
          restricted_.size(),
          AdvanceClusters{view.panels, coarse_.member_starts.data(), coarse_.members.data(),
                          coarse_.modes.data(), factors_.data(), size, curvature, direction_.data(),
                          solution_.data(), residual_.data(), product_.data(), restricted_.data()},
          stream_);
      return coarse_.solve(to_host(restricted_));
    };
    fill_bytes(solution_, 0, stream_);
    double size = advance(0, nullptr);
    const double goal = size * square(tolerance);
    double keep = 0;
    for (int i = 0; i < most_iterations && size > goal; ++i) {
      InterruptCheck::poll();
      for_each(factors_.size(),
               TurnBands{view.panels, coarse_.cluster_of_band.data(), coarse_.modes.data(),
                         coarse_.solution.data(), product_.data(), keep, direction_.data()},
               stream_);
      for_each(factors_.size(),
               MultiplyPanels{view, direction_.data(), product_.data(), curvatures_.data()},
               stream_);
      sum(curvatures_, curvature_.data(), stream_);
      const double before = std::exchange(size, advance(size, curvature_.data()));
      keep = size / before;
    }
    if (!std::isfinite(size)) fill_bytes(solution_, 0xff, stream_);  // NaN.
  }

  NormalEquations& system_;
  Stream stream_;
  PanelMatrix matrix_;
  CoarseLevel coarse_;
  Couplings<float> couplings_;
  Buffer<BandFactor> factors_;
  Buffer<double> solution_;
  Buffer<double> residual_;
  Buffer<double> direction_;
  Buffer<double> product_;
  Buffer<double> curvatures_;
  Buffer<double> curvature_;
  Buffer<Restricted> restricted_;
};

}  // namespace

std::unique_ptr<LinearSolver> make_two_level_solver(NormalEquations& system) {
  const Plan& plan = system.indexed().plan();
  if (!plan.bodies || !plan.eliminates || plan.precision() != Precision::kFloat32) return nullptr;
  std::optional<Pattern> pattern = find_pattern(system);
  if (!pattern) return nullptr;
  auto solver = std::make_unique<TwoLevelSolver>(system, std::move(*pattern));
  return solver->is_usable() ? std::move(solver) : nullptr;
}

}  // namespace tiepoint::graph
