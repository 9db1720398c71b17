// The few unknowns that stand for a large scene's slow bending, which blocks on the diagonal miss:
// each cluster of neighbouring poses shifts, turns and grows as one body.
#pragma once

#include <optional>
#include <vector>

#include "graph/panel_matrix.h"
#include "graph/sparse_cholesky.h"
#include "graph/two_level_kernels.h"

namespace tiepoint::graph {

/// Every band is in one cluster. A variable that many share is a cluster with all its coordinates
/// as modes, and the other variables that are no poses have none.
class CoarseLevel {
 public:
  /// The plan must name its bodies. `loads` has the number of each kept variable's landmarks.
  CoarseLevel(const IndexedProblem& indexed, const PanelMatrix& matrix, const Ties& ties,
              std::span<const std::size_t> loads);

  /// If not, its factor would fill in too much.
  [[nodiscard]] bool is_usable() const { return cholesky_.has_value(); }
  [[nodiscard]] std::size_t cluster_count() const { return clusters_.size(); }

  /// Brings the modes to the problem's current state.
  void find_modes();
  void factorise(const PanelView& matrix);
  /// Writes `solution`, and returns rᵀ M⁻¹ r over both levels.
  double solve(std::span<const Restricted> restricted);

  Buffer<Index> member_starts;  ///< Of each cluster's bands.
  Buffer<Index> members;
  Buffer<Index> cluster_of_band;
  Buffer<BandMatrix> modes;     ///< By band.
  Buffer<BandVector> solution;  ///< By cluster.

 private:
  struct Cluster {
    std::vector<Index> poses;  ///< In their set.
    std::vector<Index> bands;
    Index modes = 0;
    Index first_row = 0;
  };

  void find_clusters(const Ties& ties, std::span<const std::size_t> loads);
  void list_blocks(std::span<const Index> cluster_of);

  const IndexedProblem& indexed_;
  const PanelMatrix& matrix_;
  std::size_t pose_set_;
  std::vector<Cluster> clusters_;  // Those with modes come first.
  Index rows_ = 0;
  std::vector<BlockPair> blocks_;  // Of clusters, a ≤ b.
  Buffer<Index> block_starts_;
  Buffer<FineBlock> fine_blocks_;
  std::optional<SparseCholesky> cholesky_;
};

}  // namespace tiepoint::graph
