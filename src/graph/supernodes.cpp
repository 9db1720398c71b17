#include "graph/supernodes.h"

#include <Eigen/OrderingMethods>
#include <algorithm>
#include <numeric>
#include <utility>

namespace tiepoint::graph {
namespace {

constexpr Index kNone = ~Index{0};

/// Panels no wider than this stay in the cache.
constexpr Index kMostColumns = 96;

/// Products that a factorisation may take for each entry of the matrix. It bounds memory too.
constexpr double kMostWorkPerEntry = 5e4;

/// Column i lists block i and its neighbours.
using Adjacency = Eigen::SparseMatrix<float>;

Adjacency list_neighbours(int count, std::span<const BlockPair> pairs) {
  std::vector<Eigen::Triplet<float>> entries;
  entries.reserve(count + 2 * pairs.size());
  for (int i = 0; i < count; ++i) entries.emplace_back(i, i);
  for (const auto [a, b] : pairs) {
    entries.emplace_back(a, b);
    entries.emplace_back(b, a);
  }
  Adjacency adjacency(count, count);
  adjacency.setFromTriplets(entries.begin(), entries.end());
  return adjacency;
}

/// Blocks in an order of elimination, and named by their place in it.
class OrderedBlocks {
 public:
  OrderedBlocks(const Adjacency& adjacency, std::vector<Index> order)
      : adjacency_(adjacency), order_(std::move(order)), place_(order_.size()) {
    for (Index i = 0; i < size(); ++i) place_[order_[i]] = i;
  }

  [[nodiscard]] Index size() const { return static_cast<Index>(order_.size()); }
  [[nodiscard]] Index original(Index block) const { return order_[block]; }

  template <class Body>
  void for_each_neighbour(Index block, Body body) const {
    for (Adjacency::InnerIterator it(adjacency_, order_[block]); it; ++it) body(place_[it.row()]);
  }

 private:
  const Adjacency& adjacency_;
  std::vector<Index> order_;
  std::vector<Index> place_;
};

/// Each block's parent in the elimination tree, after Liu (1986); size() for a root.
std::vector<Index> find_parents(const OrderedBlocks& blocks) {
  std::vector<Index> parents(blocks.size(), blocks.size());
  std::vector<Index> ancestors(blocks.size(), kNone);
  for (Index block = 0; block < blocks.size(); ++block) {
    blocks.for_each_neighbour(block, [&](Index below) {
      while (below < block) {
        if (ancestors[below] == kNone) parents[below] = block;
        below = std::exchange(ancestors[below], block);
      }
    });
  }
  return parents;
}

/// By minimum degree, and then so that each subtree is consecutive, which changes no fill.
OrderedBlocks order_blocks(const Adjacency& adjacency) {
  Eigen::PermutationMatrix<Eigen::Dynamic> by_degree;
  Eigen::AMDOrdering<int>()(adjacency, by_degree);
  const OrderedBlocks blocks(adjacency, {by_degree.indices().begin(), by_degree.indices().end()});

  const std::vector<Index> parents = find_parents(blocks);
  std::vector<Index> subtree_sizes(blocks.size() + 1, 1);
  for (Index i = 0; i < blocks.size(); ++i) subtree_sizes[parents[i]] += subtree_sizes[i];
  std::vector<Index> free_ends(blocks.size() + 1, blocks.size());
  std::vector<Index> order(blocks.size());
  for (Index i = blocks.size(); i-- > 0;) {
    free_ends[i] = free_ends[parents[i]] - 1;
    free_ends[parents[i]] -= subtree_sizes[i];
    order[free_ends[i]] = blocks.original(i);
  }
  return {adjacency, std::move(order)};
}

/// Consecutive blocks, and the later blocks in which their columns of the factor have entries.
struct Panel {
  Index first_block;
  Index end_block;
  std::vector<Index> below;
};

/// `starts` has each block's first row, and the end of the last.
std::optional<std::vector<Panel>> find_panels(const OrderedBlocks& blocks,
                                              std::span<const Index> starts) {
  const auto rows_of = [&](Index block) { return starts[block + 1] - starts[block]; };
  double work_left = 0;
  for (Index block = 0; block < blocks.size(); ++block) {
    blocks.for_each_neighbour(block, [&](Index other) {
      work_left += kMostWorkPerEntry * rows_of(block) * rows_of(other);
    });
  }

  std::vector<Panel> panels;
  std::vector<Index> waiting;  // Panels whose parent is still to come.
  std::vector<Index> last_listed_by(blocks.size(), kNone);
  for (Index block = 0; block < blocks.size(); ++block) {
    std::vector<Index> below;
    double height = rows_of(block);
    const auto list = [&](Index other) {
      if (other <= block || std::exchange(last_listed_by[other], block) == block) return;
      below.push_back(other);
      height += rows_of(other);
    };
    blocks.for_each_neighbour(block, list);
    bool continues_last = false;
    for (; !waiting.empty() && panels[waiting.back()].below.front() == block; waiting.pop_back()) {
      std::ranges::for_each(panels[waiting.back()].below, list);
      continues_last = true;
    }
    work_left -= rows_of(block) * height * height / 2;
    if (work_left < 0) return std::nullopt;

    continues_last = continues_last && panels.back().below.size() == below.size() + 1 &&
                     starts[block + 1] - starts[panels.back().first_block] <= kMostColumns;
    if (continues_last) {
      panels.back().end_block = block + 1;
      panels.back().below.erase(panels.back().below.begin());
    } else {
      std::ranges::sort(below);
      panels.push_back({block, block + 1, std::move(below)});
    }
    if (!panels.back().below.empty()) waiting.push_back(panels.size() - 1);
  }
  return panels;
}

}  // namespace

std::optional<Supernodes> find_supernodes(std::span<const Index> block_rows,
                                          std::span<const BlockPair> pairs) {
  Supernodes result;
  if (block_rows.empty()) return result;
  const Adjacency adjacency = list_neighbours(static_cast<int>(block_rows.size()), pairs);
  const OrderedBlocks blocks = order_blocks(adjacency);
  std::vector<Index> given_starts(blocks.size() + 1);
  std::partial_sum(block_rows.begin(), block_rows.end(), given_starts.begin() + 1);
  std::vector<Index> starts{0};
  result.position.resize(given_starts.back());
  for (Index block = 0; block < blocks.size(); ++block) {
    const Index given = blocks.original(block);
    std::iota(result.position.begin() + given_starts[given],
              result.position.begin() + given_starts[given + 1], starts.back());
    starts.push_back(starts.back() + block_rows[given]);
  }

  const auto panels = find_panels(blocks, starts);
  if (!panels) return std::nullopt;
  const auto list_rows = [&](Index first_block, Index end_block) {
    for (Index row = starts[first_block]; row < starts[end_block]; ++row) {
      result.rows.push_back(row);
    }
  };
  for (const auto& [first, end, below] : *panels) {
    const auto index = static_cast<Index>(result.nodes.size());
    const std::size_t first_row = result.rows.size();
    list_rows(first, end);
    for (const Index block : below) list_rows(block, block + 1);
    const Index columns = starts[end] - starts[first];
    const auto rows = static_cast<Index>(result.rows.size() - first_row);
    result.nodes.push_back({starts[first], columns, rows, index, first_row, result.value_count});
    result.node_of_column.resize(starts[end], index);
    result.value_count += std::size_t{rows} * columns + Supernodes::kPadding;
  }
  for (Supernode& node : result.nodes) {
    if (node.rows == node.columns) continue;
    node.parent = result.node_of_column[result.rows[node.first_row + node.columns]];
  }
  return result;
}

}  // namespace tiepoint::graph
