#include "tiepoint/graph/linear_model.h"

#include "core/fail.h"
#include "graph/products.h"
#include "graph/snapshot.h"

namespace tiepoint::graph {

struct LinearModel::Content {
  /// The variables or factors of one pool, as they were.
  struct Range {
    Places places;
    std::size_t first;
    std::size_t stride;
    std::vector<Index> order;  ///< For each factor's place: where it stands, or kNoIndex.
  };

  Content(const AnyGraph::Content& graph, const Snapshot& snapshot, std::string_view device)
      : problem(snapshot.problem({}, device)),
        indexed(problem, {}, true),
        system(indexed),
        products(system) {
    system.linearize(false);
    for (std::size_t set = 0; set < problem.sets.size(); ++set) {
      variables.push_back({graph.variables[set]->places,
                           indexed.ordering().first_coordinates[set],
                           static_cast<std::size_t>(problem.sets[set].type->dimension),
                           {}});
    }
    for (const Snapshot::Batch& batch : snapshot.batches()) {
      const std::vector<Index> origins = to_host(indexed.indices()[factors.size()].origins);
      std::vector<Index> order(batch.pool->places.size(), kNoIndex);
      for (Index i = 0; i < origins.size(); ++i) {
        order[batch.places.empty() ? origins[i] : batch.places[origins[i]]] = i;
      }
      const std::size_t residuals = batch.pool->type->residuals;
      factors.push_back({batch.pool->places, rows, residuals, std::move(order)});
      rows += batch.size * residuals;
    }
  }

  Problem problem;
  IndexedProblem indexed;
  NormalEquations system;
  Products<double> products;
  std::vector<Range> variables;
  std::vector<Range> factors;
  std::size_t rows = 0;
};

LinearModel AnyGraph::linearize(std::string_view device) const {
  return LinearModel(
      std::make_unique<LinearModel::Content>(*content_, Snapshot(*content_), device));
}

LinearModel::LinearModel(std::unique_ptr<Content> content) : content_(std::move(content)) {}
LinearModel::LinearModel(LinearModel&& other) noexcept = default;
LinearModel& LinearModel::operator=(LinearModel&& other) noexcept = default;
LinearModel::~LinearModel() = default;

std::size_t LinearModel::rows() const { return content_->rows; }
std::size_t LinearModel::columns() const { return content_->indexed.ordering().coordinates(); }

std::size_t LinearModel::column_of(AnyVariable variable) const {
  for (const Content::Range& range : content_->variables) {
    if (range.places.holds(variable)) return range.first + variable.place * range.stride;
  }
  fail("a variable was not in the graph when that was linearised");
}

std::size_t LinearModel::row_of(AnyFactor factor) const {
  for (const Content::Range& range : content_->factors) {
    if (range.places.holds(factor) && range.order[factor.place] != kNoIndex) {
      return range.first + range.order[factor.place] * range.stride;
    }
  }
  fail("a factor was not active in the graph when that was linearised");
}

std::vector<double> LinearModel::residuals() const {
  std::vector<double> result;
  for (std::size_t batch = 0; batch < content_->factors.size(); ++batch) {
    const Rows<double> stored = content_->system.jacobians().rows<double>(batch);
    const std::size_t count = content_->products.y(batch).size();
    const auto quads =
        to_host(std::span(stored.quads, count * stored.row_quads), content_->problem.stream);
    for (std::size_t i = 0; i < count; ++i)
      result.push_back(-quads[i * stored.row_quads].entries[0]);
  }
  return result;
}

std::vector<double> LinearModel::multiply(std::span<const double> v) {
  if (v.size() != columns()) fail("J has {} columns, but the vector has {}", columns(), v.size());
  const Stream& stream = content_->problem.stream;
  std::vector<double> moving(v.size());
  for (const Index i : content_->indexed.ordering().coordinate_of_row) moving[i] = v[i];
  content_->products.multiply(0, Products<double>::Columns::kAll, to_device(moving, stream).data());
  std::vector<double> result(rows());
  for (std::size_t batch = 0; batch < content_->factors.size(); ++batch) {
    copy(content_->products.y(batch), &result[content_->factors[batch].first], stream);
  }
  stream.synchronize();
  return result;
}

std::vector<double> LinearModel::multiply_transposed(std::span<const double> v) {
  if (v.size() != rows()) fail("J has {} rows, but the vector has {}", rows(), v.size());
  const Stream& stream = content_->problem.stream;
  for (std::size_t batch = 0; batch < content_->factors.size(); ++batch) {
    Buffer<double>& y = content_->products.y(batch);
    copy(v.subspan(content_->factors[batch].first, y.size()), y.data(), stream);
  }
  content_->products.transpose_kept(0);
  Buffer<double> result(columns(), stream);
  content_->system.hessian().sum_first_column(result.data());
  return to_host(result);
}

BlockSparseMatrix LinearModel::hessian() const {
  const Hessian& own = content_->system.hessian();
  const std::vector<Placement>& placements = content_->indexed.ordering().placements;
  BlockSparseMatrix matrix{columns(), {}, to_host(own.values(), content_->problem.stream)};
  for (const Block& block : own.blocks()) {
    const Placement& down = placements[block.row_variable];
    const Placement& across = placements[block.col_variable];
    matrix.blocks.push_back({down.first_coordinate, across.first_coordinate, down.dimension,
                             across.dimension, block.first_value});
  }
  return matrix;
}

}  // namespace tiepoint::graph
