// Eliminating the landmarks, a section at a time, for a solver that forms the reduced matrix.
#pragma once

#include <optional>
#include <vector>

#include "compute/algorithms.h"
#include "compute/for_each.h"
#include "graph/dense_kernels.h"
#include "graph/edges.h"
#include "graph/normal_equations.h"

namespace tiepoint::graph {

/// T is the scalar of the Jacobians and the couplings.
template <class T>
class Couplings {
 public:
  /// `width_of(part)` is the number of columns in a part's strip.
  template <class Width>
  Couplings(NormalEquations& system, std::vector<Edges> sections, const Width& width_of)
      : system_(system), stream_(system.stream()), sections_(std::move(sections)) {
    std::size_t most_couplings = 0;
    std::size_t most_parts = 0;
    std::size_t most_values = 0;
    for (const Edges& edges : sections_) {
      std::vector<std::size_t> starts{0};
      for (const Part& part : edges.host_parts) {
        starts.push_back(starts.back() + Strips::length(width_of(part), part.rows));
      }
      strip_starts_.push_back(to_device(starts, stream_));
      most_couplings = max<std::size_t>(most_couplings, edges.coupling_count);
      most_parts = max(most_parts, edges.parts.size());
      most_values = max(most_values, starts.back());
    }
    couplings_ = Buffer<Coupling<T>>(most_couplings, stream_);
    whitened_descents_ = Buffer<Vec3<T>>(system.indexed().landmarks_of(0).second, stream_);
    part_sums_ = Buffer<BandVector>(most_parts, stream_);
    strips_ = Buffer<double>(most_values, stream_);

    const std::vector<Index>& coordinates = system.ordering().coordinate_of_row;
    std::vector<Index> rows(system.ordering().kept_coordinates, kNoIndex);
    for (Index row = 0; row < coordinates.size(); ++row) rows[coordinates[row]] = row;
    row_of_coordinate_ = to_device(rows, stream_);
  }

  [[nodiscard]] const Edges& edges(std::size_t section) const { return sections_[section]; }
  [[nodiscard]] const Index* row_of_coordinate() const { return row_of_coordinate_.data(); }

  /// A section's share of W Wᵀ and of the right-hand side. It lasts until the next call.
  template <class Columns>
  Strips multiply(std::size_t section, Damping damping, const Columns& columns) {
    const Edges& edges = couple(section, damping);
    const Strips strips{strips_.data(), strip_starts_[section].data(), part_sums_.data()};
    for_each(edges.parts.size(),
             MultiplyCouplings<T, Columns>{edges.parts.data(), edges.by_variable.data(),
                                           couplings_.data(), whitened_descents_.data(), columns,
                                           strips},
             stream_);
    return strips;
  }

  /// After the last section was multiplied: the whole step, from the solution for the rows.
  void complete(const double* solution, Damping damping, double* step) {
    const std::size_t kept = row_of_coordinate_.size();
    for_each(kept, SpreadRows{row_of_coordinate_.data(), solution, step}, stream_);
    for (std::size_t section = sections_.size(); section-- > 0;) {
      if (section + 1 < sections_.size()) couple(section, damping);
      const auto [first, count] = system_.indexed().landmarks_of(section);
      for_each(count,
               BackSubstitute<T>{couplings_.data(), sections_[section].landmark_couplings.data(),
                                 system_.landmark_blocks().data() + first, damping, solution,
                                 reinterpret_cast<Vec3d*>(step + kept) + first},
               stream_);
    }
  }

 private:
  /// With its lists, which may last only until the next call.
  const Edges& whole_edges(std::size_t section) {
    if (sections_[section].list_bytes() > 0) return sections_[section];
    return rebuilt_.emplace(system_.indexed(), section, nullptr);
  }

  const Edges& couple(std::size_t section, Damping damping) {
    const IndexedProblem& indexed = system_.indexed();
    const auto [first, count] = indexed.landmarks_of(section);
    const std::span<LandmarkBlock> blocks = system_.landmark_blocks();
    const auto batches = system_.landmark_batches();
    system_.jacobians().load(section);
    fill_bytes(blocks.subspan(first, count), 0, stream_);
    for (std::size_t i = 1; i < batches.size(); ++i) {
      for_each(count,
               SumLandmarkBlocks<T>{system_.landmark_rows<T>(batches[i], section), blocks.data()},
               stream_);
    }
    // Links expect the batches to couple in their order.
    const Edges& edges = whole_edges(section);
    for (const std::size_t batch : batches) {
      for_each(count,
               CoupleLandmarks<T>{system_.landmark_rows<T>(batch, section), batch == batches[0],
                                  blocks.data(), damping, indexed.device_slots(batch),
                                  static_cast<int>(indexed.slots(batch).size()),
                                  edges.links.data() + edges.first_links[batch],
                                  indexed.ordering().device_placements.data(), couplings_.data(),
                                  whitened_descents_.data()},
               stream_);
    }
    return edges;
  }

  NormalEquations& system_;
  Stream stream_;
  std::vector<Edges> sections_;
  std::optional<Edges> rebuilt_;
  std::vector<Buffer<std::size_t>> strip_starts_;
  Buffer<Coupling<T>> couplings_;
  Buffer<Vec3<T>> whitened_descents_;
  Buffer<BandVector> part_sums_;
  Buffer<double> strips_;
  Buffer<Index> row_of_coordinate_;
};

}  // namespace tiepoint::graph
