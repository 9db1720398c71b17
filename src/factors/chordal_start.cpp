#include "factors/chordal_start.h"

#include "core/symmetric_eigen.h"
#include "graph/sparse_cholesky.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint {
namespace {

using graph::Index;

constexpr Index kFixed = ~Index{0};

/// Linear least squares for a step of two or three coordinates at each free node.
class NodeSteps {
 public:
  NodeSteps(graph::Supernodes shape, std::span<const Index> block_of_node, int dimension)
      : rows_(shape.position.size()),
        cholesky_(std::move(shape)),
        block_of_node_(block_of_node),
        dimension_(dimension) {}

  /// Starts a problem with so many right-hand sides.
  void reset(int sides) {
    values_ = cholesky_.reset();
    sides_.assign(sides, std::vector<double>(rows_));
  }

  /// Adds the error  step b − turn × step a + miss,  with a column of `misses` for each side.
  void add(const PoseEdge& edge, const Mat3d& turn, const Mat3d& weight, const Mat3d& misses) {
    const Mat3d across = -(turn.transposed() * weight);
    add_block(edge.a, edge.a, -(across * turn));
    add_block(edge.a, edge.b, across);
    add_block(edge.b, edge.a, across.transposed());
    add_block(edge.b, edge.b, weight);
    add_slopes(edge.a, across * misses);
    add_slopes(edge.b, weight * misses);
  }

  void solve() {
    constexpr graph::Damping kDamping{1e-12};
    for (Index row = 0; row < rows_; ++row) {
      double& diagonal = values_[cholesky_.locate(row, row)];
      diagonal = kDamping.damp(diagonal);
    }
    cholesky_.factorise();
    parallel_for(sides_.size(), [&](std::size_t side) { cholesky_.solve(sides_[side]); });
  }

  /// Of a free node: a column for each side.
  [[nodiscard]] Mat3d step(std::size_t node) const {
    Mat3d result{};
    for (int side = 0; side < std::ssize(sides_); ++side) {
      for (int i = 0; i < dimension_; ++i) result(i, side) = sides_[side][row(node, i)];
    }
    return result;
  }

 private:
  [[nodiscard]] Index row(std::size_t node, int coordinate) const {
    return block_of_node_[node] * dimension_ + coordinate;
  }

  void add_block(Index a, Index b, const Mat3d& block) {
    if (block_of_node_[a] == kFixed || block_of_node_[b] == kFixed) return;
    for (int j = 0; j < dimension_; ++j) {
      const int first = a == b ? j : 0;
      if (!cholesky_.stores(row(a, first), row(b, j))) return;
      double* next = &values_[cholesky_.locate(row(a, first), row(b, j))];
      for (int i = first; i < dimension_; ++i) *next++ += block(i, j);
    }
  }

  void add_slopes(Index node, const Mat3d& slopes) {
    if (block_of_node_[node] == kFixed) return;
    for (int side = 0; side < std::ssize(sides_); ++side) {
      for (int i = 0; i < dimension_; ++i) sides_[side][row(node, i)] -= slopes(i, side);
    }
  }

  std::size_t rows_;
  graph::SparseCholesky cholesky_;
  std::span<const Index> block_of_node_;
  int dimension_;
  std::span<double> values_;
  std::vector<std::vector<double>> sides_;
};

/// The quaternion that maximises trace(Rᵀ m) is the leading eigenvector of a 4 × 4 matrix.
Rotation nearest_rotation(const Mat3d& m, bool is_planar) {
  const Vec3d skew{m(2, 1) - m(1, 2), m(0, 2) - m(2, 0), m(1, 0) - m(0, 1)};
  if (is_planar) return from_planar({0, 0, atan2(skew[2], m(0, 0) + m(1, 1))}).rotation;
  const double trace = m(0, 0) + m(1, 1) + m(2, 2);
  Matrix<double, 4, 4> form{trace};
  form.set_block(1, 0, skew);
  form.set_block(0, 1, skew.transposed());
  form.set_block(1, 1, m + m.transposed() - Mat3d::identity() * trace);
  const auto [values, vectors] = symmetric_eigen(form);
  int best = 0;
  for (int i = 1; i < 4; ++i) best = values[i] > values[best] ? i : best;
  return {vectors(best, 0), vectors.row(best).block<3, 1>(1, 0)};
}

}  // namespace

std::optional<std::vector<Pose>> chordal_start(std::span<const PoseEdge> edges,
                                               std::span<const Mat6d> roots,
                                               std::vector<Pose> world_from_node,
                                               const std::vector<bool>& is_fixed, bool is_planar) {
  const int dimension = is_planar ? 2 : 3;
  std::vector<Index> free_nodes;
  std::vector<Index> block_of_node(is_fixed.size(), kFixed);
  for (Index node = 0; node < is_fixed.size(); ++node) {
    if (is_fixed[node]) continue;
    block_of_node[node] = static_cast<Index>(free_nodes.size());
    free_nodes.push_back(node);
  }
  std::vector<graph::BlockPair> pairs;
  for (const PoseEdge& edge : edges) {
    if (is_fixed[edge.a] || is_fixed[edge.b]) continue;
    pairs.push_back({block_of_node[edge.a], block_of_node[edge.b]});
  }
  auto shape = graph::find_supernodes(std::vector<Index>(free_nodes.size(), dimension), pairs);
  if (!shape) return std::nullopt;
  NodeSteps steps(std::move(*shape), block_of_node, dimension);

  // The unknowns are the matrices node_from_world, each column on its own.
  const auto node_from_world = [&](Index node) {
    return world_from_node[node].rotation.inverse().matrix();
  };
  steps.reset(dimension);
  for (std::size_t i = 0; i < edges.size(); ++i) {
    const PoseEdge& edge = edges[i];
    if (edge.a == edge.b) continue;
    const Mat3d b_from_a = edge.a_from_b.rotation.inverse().matrix();
    steps.add(edge, b_from_a, Mat3d::identity() * squared_norm(roots[i].block<6, 3>(0, 3)),
              node_from_world(edge.b) - b_from_a * node_from_world(edge.a));
  }
  steps.solve();
  const auto turn = [&](std::size_t i) {
    const Index node = free_nodes[i];
    world_from_node[node].rotation =
        nearest_rotation(node_from_world(node) + steps.step(node), is_planar).inverse();
  };
  parallel_for(free_nodes.size(), turn, 256);

  steps.reset(1);
  for (std::size_t i = 0; i < edges.size(); ++i) {
    const PoseEdge& edge = edges[i];
    if (edge.a == edge.b) continue;
    const Pose& a = world_from_node[edge.a];
    const auto root =
        roots[i].block<6, 3>(0, 0) * (a.rotation * edge.a_from_b.rotation).inverse().matrix();
    Mat3d misses{};
    misses.set_block(0, 0,
                     world_from_node[edge.b].translation - a.translation -
                         a.rotation * edge.a_from_b.translation);
    steps.add(edge, Mat3d::identity(), root.transposed() * root, misses);
  }
  steps.solve();
  for (const Index node : free_nodes) world_from_node[node].translation += steps.step(node).col(0);
  return world_from_node;
}

}  // namespace tiepoint
