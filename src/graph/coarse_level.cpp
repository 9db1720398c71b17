#include "graph/coarse_level.h"

#include <algorithm>
#include <utility>

#include "compute/collect.h"
#include "compute/for_each.h"
#include "core/clusters.h"
#include "tiepoint/pose.h"

namespace tiepoint::graph {
namespace {

constexpr Index kBodyModes = 7;

/// The steps of a pose, as its world shifts, and as it turns and grows about `pivot`.
Matrix<double, 6, kBodyModes> body_modes(const Pose& world_from_body, const Vec3d& pivot) {
  const Vec3d arm = world_from_body.translation - pivot;
  Matrix<double, 6, kBodyModes> modes{};
  modes.set_block(0, 0, Mat3d::identity());
  modes.set_block(0, 3, -cross_matrix(arm));
  modes.set_block(3, 3, world_from_body.rotation.inverse().matrix());
  modes.set_block(0, 6, arm);
  return modes;
}

}  // namespace

CoarseLevel::CoarseLevel(const IndexedProblem& indexed, const PanelMatrix& matrix, const Ties& ties,
                         std::span<const std::size_t> loads)
    : indexed_(indexed), matrix_(matrix), pose_set_(*indexed.plan().bodies) {
  find_clusters(ties, loads);
  std::vector<Index> starts{0};
  std::vector<Index> bands;
  std::vector<Index> cluster_of(matrix.host_panels.size());
  std::vector<Index> block_rows;
  for (Index i = 0; i < clusters_.size(); ++i) {
    Cluster& cluster = clusters_[i];
    for (const Index band : cluster.bands) cluster_of[band] = i;
    bands.insert(bands.end(), cluster.bands.begin(), cluster.bands.end());
    starts.push_back(static_cast<Index>(bands.size()));
    cluster.first_row = std::exchange(rows_, rows_ + cluster.modes);
    if (cluster.modes > 0) block_rows.push_back(cluster.modes);
  }
  const Stream& stream = indexed.stream();
  member_starts = to_device(starts, stream);
  members = to_device(bands, stream);
  cluster_of_band = to_device(cluster_of, stream);
  solution = Buffer<BandVector>(clusters_.size(), stream);
  list_blocks(cluster_of);
  if (auto shape = find_supernodes(block_rows, blocks_)) cholesky_.emplace(std::move(*shape));
}

void CoarseLevel::find_clusters(const Ties& ties, std::span<const std::size_t> loads) {
  constexpr std::size_t kStrongest =
      6;  // Of a pose's ties, those that may hold a cluster together.
  constexpr std::size_t kMostPoses = 32;
  const std::vector<Placement>& placements = indexed_.ordering().placements;
  const Index first = indexed_.ordering().first_variables[pose_set_];
  const Index count = indexed_.problem().sets[pose_set_].size();
  const auto is_body = [&](Index variable) {
    return variable >= first && variable < first + count && placements[variable].rows == 6;
  };
  std::vector<Index> poses;
  std::vector<Bond> bonds;
  std::size_t load = 0;
  std::size_t tie_count = 0;
  for (Index pose = 0; pose < count; ++pose) {
    if (!is_body(first + pose)) continue;
    poses.push_back(pose);
    load += loads[first + pose];
    std::vector<Tie> own = ties[first + pose];
    std::erase_if(own, [&](const Tie& tie) { return !is_body(tie.variable); });
    tie_count += own.size();
    std::ranges::stable_sort(own, std::greater(), &Tie::landmarks);
    for (const Tie& tie : std::span(own).first(min(own.size(), kStrongest))) {
      bonds.push_back({{pose, tie.variable - first}, static_cast<double>(tie.landmarks)});
    }
  }
  // A cluster is about as wide as a pose's ties reach to one side.
  const auto bodies = max<std::size_t>(poses.size(), 1);
  const std::size_t size = std::clamp<std::size_t>(tie_count / bodies + 2, 4, kMostPoses);
  for (std::vector<Index>& some : cluster_by_bonds(poses, bonds, size)) {
    Cluster& cluster = clusters_.emplace_back(Cluster{std::move(some), {}, kBodyModes});
    for (const Index pose : cluster.poses) {
      cluster.bands.push_back(matrix_.host_band_of_row[placements[first + pose].first_row]);
    }
  }
  std::vector<Cluster> plain;
  for (Index variable = 0; variable < placements.size(); ++variable) {
    if (is_body(variable)) continue;
    for (Index row = 0; row < placements[variable].rows; row += Band::kMostRows) {
      const Index band = matrix_.host_band_of_row[placements[variable].first_row + row];
      if (loads[variable] > 4 * load / bodies) {
        clusters_.push_back({{}, {band}, matrix_.host_panels[band].rows});
        continue;
      }
      if (plain.empty() || plain.back().bands.size() == kMostPoses) plain.emplace_back();
      plain.back().bands.push_back(band);
    }
  }
  clusters_.insert(clusters_.end(), plain.begin(), plain.end());
}

void CoarseLevel::list_blocks(std::span<const Index> cluster_of) {
  const auto collect = [&](std::size_t own, auto& found) {
    if (clusters_[own].modes == 0) return;
    for (const Index band : clusters_[own].bands) {
      const Panel& panel = matrix_.host_panels[band];
      for (Index place = 0; place < panel.width;) {
        const Index other =
            matrix_.host_band_of_row[matrix_.host_columns[panel.first_column + place]];
        if (cluster_of[other] >= own && clusters_[cluster_of[other]].modes > 0) {
          found.push_back({band, other, place});
        }
        place += matrix_.host_panels[other].rows;
      }
    }
    std::ranges::stable_sort(found, {},
                             [&](const FineBlock& each) { return cluster_of[each.other]; });
  };
  const auto fine = parallel_collect<FineBlock>(clusters_.size(), collect);
  std::vector<Index> starts;
  for (Index i = 0; i < fine.size(); ++i) {
    const BlockPair block{cluster_of[fine[i].band], cluster_of[fine[i].other]};
    if (i > 0 && blocks_.back().a == block.a && blocks_.back().b == block.b) continue;
    blocks_.push_back(block);
    starts.push_back(i);
  }
  starts.push_back(static_cast<Index>(fine.size()));
  block_starts_ = to_device(starts, indexed_.stream());
  fine_blocks_ = to_device(fine, indexed_.stream());
}

void CoarseLevel::find_modes() {
  std::vector<Pose> poses(indexed_.problem().sets[pose_set_].size());
  indexed_.problem().read(pose_set_, as_numbers(poses).data());
  std::vector<BandMatrix> all(matrix_.host_panels.size());
  for (const Cluster& cluster : clusters_) {
    if (cluster.poses.empty() && cluster.modes > 0) all[cluster.bands[0]] = BandMatrix::identity();
    for (std::size_t i = 0; i < cluster.poses.size(); ++i) {
      all[cluster.bands[i]].set_block(
          0, 0, body_modes(poses[cluster.poses[i]], poses[cluster.poses[0]].translation));
    }
  }
  modes = to_device(all, indexed_.stream());
}

void CoarseLevel::factorise(const PanelView& matrix) {
  Buffer<BandVector> sums(blocks_.size() * Band::kMostRows, indexed_.stream());
  for_each(
      sums.size(),
      CoarsenBlocks{matrix, modes.data(), block_starts_.data(), fine_blocks_.data(), sums.data()},
      indexed_.stream());
  const std::vector<BandVector> columns = to_host(sums);
  const std::span<double> values = cholesky_->reset();
  const auto copy_block = [&](std::size_t block) {
    const Cluster& down = clusters_[blocks_[block].a];
    const Cluster& across = clusters_[blocks_[block].b];
    for (Index i = 0; i < down.modes * across.modes; ++i) {
      Index row = down.first_row + i % down.modes;
      Index col = across.first_row + i / down.modes;
      const double value = columns[block * Band::kMostRows + i / down.modes][i % down.modes];
      if (!cholesky_->stores(row, col)) std::swap(row, col);
      // A lone pose cannot grow.
      values[cholesky_->locate(row, col)] = row == col && value == 0 ? 1 : value;
    }
  };
  parallel_for(blocks_.size(), copy_block, 64);
  cholesky_->factorise();
}

double CoarseLevel::solve(std::span<const Restricted> restricted) {
  std::vector<double> rows(rows_);
  for (std::size_t i = 0; i < clusters_.size(); ++i) {
    std::copy_n(restricted[i].residual.entries, clusters_[i].modes,
                rows.begin() + clusters_[i].first_row);
  }
  cholesky_->solve(rows);
  std::vector<BandVector> solved(clusters_.size());
  double size = 0;
  for (std::size_t i = 0; i < clusters_.size(); ++i) {
    std::copy_n(rows.begin() + clusters_[i].first_row, clusters_[i].modes, solved[i].entries);
    size += restricted[i].size + dot(solved[i], restricted[i].residual);
  }
  copy(solved, solution.data(), indexed_.stream());
  return size;
}

}  // namespace tiepoint::graph
