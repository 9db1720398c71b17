#include <algorithm>
#include <numeric>

#include "graph/iterative_kernels.h"
#include "graph/linear_solver.h"
#include "graph/products.h"

namespace tiepoint::graph {
namespace {

template <class Entry>
class IterativeSolver final : public LinearSolver {
 public:
  explicit IterativeSolver(NormalEquations& system)
      : system_(system),
        stream_(system.stream()),
        ordering_(system.ordering()),
        eliminates_(system.indexed().plan().eliminates),
        searched_landmarks_(eliminates_ ? 0 : ordering_.landmark_count),
        products_(system),
        factors_(system.hessian().values().size(), stream_),
        residual_(ordering_.kept_coordinates + 3 * searched_landmarks_, stream_),
        product_(residual_.size(), stream_),
        direction_(ordering_.coordinates(), stream_),
        landmark_products_(searched_landmarks_, stream_),
        measures_(std::clamp<std::size_t>(variables() / Search<T>::kGroupSize, 1, 512), stream_),
        sizes_(measures_.size(), stream_) {}

  void linearize() override { system_.linearize(true); }

  void solve(Damping damping, double tolerance, double* step) override {
    constexpr int kMostIterations = 500;
    const Search<T> search = prepare(damping, {step, residual_.size()});
    if (eliminates_) {
      fill_bytes(direction_, 0, stream_);
      multiply_reduced(damping, true);
    }
    for_each(residual_.size(), StartResidual<T>{search, system_.hessian().descent(), eliminates_},
             stream_);
    run(search, tolerance, kMostIterations);
    if (!eliminates_) return;
    for_each(residual_.size(), TurnDirection<T>{step, 0, direction_.data()}, stream_);
    for_each_section([&](std::size_t section) {
      solve_landmarks(section, damping, true, reinterpret_cast<Vec3d*>(step + residual_.size()));
    });
  }

  DiagonalBlocks inverse_blocks(Damping damping, std::span<const Placement> variables) override {
    constexpr double kTolerance = std::is_same_v<T, double> ? 1e-10 : 1e-5;
    constexpr int kMostIterations = 5000;
    constexpr double kOne = 1;
    Buffer<double> solution(residual_.size(), stream_);
    const Search<T> search = prepare(damping, solution);
    DiagonalBlocks result;
    for (const Placement& own : variables) {
      for (int i = 0; i < own.dimension; ++i) {
        if (!is_free(own.free, i)) continue;
        fill_bytes(residual_, 0, stream_);
        copy(std::span(&kOne, 1), residual_.data() + own.first_coordinate + i, stream_);
        run(search, kTolerance, kMostIterations);
        const auto column =
            to_host(solution.span().subspan(own.first_coordinate, own.dimension), stream_);
        for (int k = 0; k < own.dimension; ++k) {
          if (is_free(own.free, k)) result.push_back(column[k]);
        }
      }
    }
    return result;
  }

 private:
  using T = NumberOf<Entry>;
  using Columns = typename Products<Entry>::Columns;

  [[nodiscard]] std::size_t variables() const {
    return ordering_.placements.size() + searched_landmarks_;
  }

  Search<T> prepare(Damping damping, std::span<double> solution) {
    const Hessian& hessian = system_.hessian();
    for_each(ordering_.placements.size(),
             FactoriseBlocks{hessian.view(), hessian.scales(), damping, factors_.data()}, stream_);
    return {.hessian = hessian.view(),
            .scales = hessian.scales(),
            .factors = factors_.data(),
            .blocks = system_.landmark_blocks().data(),
            .damping = damping,
            .kept_variables = ordering_.placements.size(),
            .kept_coordinates = ordering_.kept_coordinates,
            .variables = variables(),
            .slices = sizes_.size(),
            .solution = solution.data(),
            .residual = residual_.data(),
            .product = product_.data(),
            .direction = direction_.data(),
            .landmark_products = reinterpret_cast<const T*>(landmark_products_.data())};
  }

  /// Solves for the right-hand side in `residual_`.
  void run(const Search<T>& search, double tolerance, int most_iterations) {
    const auto advance = [&](const Vec2d* measures) {
      for_each(search.slices, MoveAndPrecondition<T>{search, measures, sizes_.data()}, stream_);
      const std::vector<double> sizes = to_host(sizes_);
      return std::accumulate(sizes.begin(), sizes.end(), 0.0);
    };
    double size = advance(nullptr);
    const double goal = size * square(tolerance);
    double keep = 0;
    for (int i = 0; i < most_iterations && size > goal; ++i) {
      for_each(product_.size(), TurnDirection<T>{product_.data(), keep, direction_.data()},
               stream_);
      if (eliminates_) {
        multiply_reduced(search.damping, false);
      } else {
        multiply_whole();
      }
      for_each(search.slices, MeasureDirection<T>{search, measures_.data()}, stream_);
      const double before = std::exchange(size, advance(measures_.data()));
      keep = size / before;
    }
  }

  template <class Body>
  void for_each_section(Body body) {
    for (std::size_t section = 0; section < system_.indexed().sections(); ++section) {
      system_.jacobians().load(section);
      body(section);
    }
  }

  /// Jᵀ J direction
  void multiply_whole() {
    for_each_section([&](std::size_t section) {
      products_.multiply(section, Columns::kAll, direction_.data());
      products_.transpose_kept(section);
      products_.transpose_landmarks(section, landmark_products_.data());
    });
    system_.hessian().sum_first_column(product_.data());
  }

  /// The kept part of the same, where the landmarks take the steps that go with the direction.
  void multiply_reduced(Damping damping, bool follows_descent) {
    for_each_section([&](std::size_t section) {
      solve_landmarks(section, damping, follows_descent, nullptr);
      products_.multiply(section, Columns::kLandmarks, direction_.data());
      products_.transpose_kept(section);
    });
    system_.hessian().sum_first_column(product_.data());
  }

  /// Completes the direction with those steps, and leaves Jₖ direction in the products.
  void solve_landmarks(std::size_t section, Damping damping, bool follows_descent, Vec3d* steps) {
    auto* sums = reinterpret_cast<Vec3<T>*>(direction_.data() + ordering_.kept_coordinates);
    products_.multiply(section, Columns::kKept, direction_.data());
    products_.transpose_landmarks(section, sums);
    const auto [first, count] = system_.indexed().landmarks_of(section);
    for_each(count,
             SolveLandmarks<T>{system_.landmark_blocks().data() + first, damping, follows_descent,
                               sums + first, steps == nullptr ? nullptr : steps + first},
             stream_);
  }

  NormalEquations& system_;
  Stream stream_;
  const Ordering& ordering_;
  bool eliminates_;
  std::size_t searched_landmarks_;
  Products<Entry> products_;
  Buffer<double> factors_;
  Buffer<double> residual_;
  Buffer<double> product_;
  Buffer<T> direction_;
  Buffer<Vec3<T>> landmark_products_;
  Buffer<Vec2d> measures_;
  Buffer<double> sizes_;
};

}  // namespace

std::unique_ptr<LinearSolver> make_iterative_solver(NormalEquations& system) {
  return visit_precision(system.indexed().plan().precision(),
                         [&]<class Entry>(Entry /*type*/) -> std::unique_ptr<LinearSolver> {
                           return std::make_unique<IterativeSolver<Entry>>(system);
                         });
}

}  // namespace tiepoint::graph
