// All of a graph's factors of one type. The solver makes one virtual call a batch and pass.
#pragma once

#include <span>
#include <vector>

#include "graph/factor_kernels.h"
#include "graph/variable_set.h"

namespace tiepoint::graph {

/// One of the variables of each factor of a batch.
struct Slot {
  const VariableSet* set;
  Buffer<Index> indices;  ///< Into the set.
};

/// A batch's factors in the two orders in which they are visited, whatever their type. Their data
/// and Jacobians lie in the order of the runs.
struct BatchIndex {
  /// Throws if an index is out of range. Synchronises the stream.
  BatchIndex(std::span<const Slot> slots, std::size_t count, const Stream& stream);

  /// `elements`, one for each factor as they were given, in the order of the runs.
  template <class T>
  [[nodiscard]] Buffer<T> arrange(const Buffer<T>& elements) const {
    constexpr std::size_t kWordBytes = 4;
    static_assert(sizeof(T) % kWordBytes == 0);
    Buffer<T> arranged(elements.size(), elements.stream());
    arrange_words(elements.data(), sizeof(T) / kWordBytes, arranged.data());
    return arranged;
  }

  [[nodiscard]] std::size_t size() const { return origins.size(); }
  [[nodiscard]] std::size_t run_count() const { return run_starts.size() - 1; }

  std::vector<const VariableSet*> kept_sets;
  const VariableSet* landmark_set = nullptr;
  Index kept_columns = 0;

  Buffer<Index> origins;  ///< Where each factor stood as it was given.
  Buffer<Index> run_starts;
  Buffer<Index> run_variables;

  // Only with a landmark.
  Buffer<Index> landmarks;
  Buffer<Index> places;  ///< Of each factor in `landmark_factors`.
  Buffer<Index> landmark_starts;
  Buffer<Index> landmark_factors;

 private:
  void arrange_words(const void* elements, Index words, void* arranged) const;
  void list_by_landmark(const Buffer<Index>& given_landmarks, bool are_sorted);
};

/// The arrays of the linear system that batches with a landmark work on.
struct LandmarkArrays {
  const FreeMask* free;
  LandmarkBlock* blocks;
  double damping;
  const Link* links;  ///< The batch's own.
  const Placement* placements;
  Coupling* couplings;
};

class FactorBatch {
 public:
  explicit FactorBatch(BatchIndex index) : index_(std::move(index)) {}
  FactorBatch(const FactorBatch&) = delete;
  FactorBatch& operator=(const FactorBatch&) = delete;
  virtual ~FactorBatch() = default;

  [[nodiscard]] const BatchIndex& index() const { return index_; }

  /// Writes a cost for each run.
  virtual void evaluate(Version version, double* costs) const = 0;
  /// At the current state. Writes the moments of each run.
  virtual void linearize(double* moments) = 0;
  /// Does nothing without a landmark.
  virtual void eliminate(EliminationStages stages, const LandmarkArrays& arrays) const = 0;

 private:
  BatchIndex index_;
};

template <class F>
class Factors final : public FactorBatch {
 public:
  Factors(std::span<const Slot> slots, const Buffer<typename F::Data>& data, Loss loss,
          const Stream& stream)
      : FactorBatch(BatchIndex(slots, data.size(), stream)),
        data_(index().arrange(data)),
        jacobians_(F::kHasLandmark ? data.size() : 0, stream),
        loss_(loss) {}

  void evaluate(Version version, double* costs) const override {
    for_each(index().run_count(), EvaluateCost<F>{runs(version), costs}, data_.stream());
  }

  void linearize(double* moments) override {
    for_each(index().run_count(), Linearize<F>{runs(Version::kCurrent), jacobians_.data(), moments},
             data_.stream());
  }

  void eliminate(EliminationStages stages, const LandmarkArrays& arrays) const override {
    if constexpr (F::kHasLandmark) {
      for_each(index().landmark_set->size(),
               EliminateLandmarks<F>{by_landmark(arrays), stages, arrays.blocks, arrays.damping,
                                     arrays.links, arrays.placements, arrays.couplings},
               data_.stream());
    }
  }

 private:
  [[nodiscard]] FactorRuns<F> runs(Version version) const {
    const BatchIndex& in = index();
    FactorRuns<F> result{
        {},   in.run_starts.data(), in.run_variables.data(), in.landmarks.data(), data_.data(),
        loss_};
    for (int slot = 0; slot < F::kArity; ++slot) {
      result.states[slot] =
          (slot < F::kKeptArity ? in.kept_sets[slot] : in.landmark_set)->states(version);
    }
    return result;
  }

  [[nodiscard]] LandmarkFactors<F> by_landmark(const LandmarkArrays& arrays) const {
    return {index().landmark_starts.data(), index().landmark_factors.data(),
            static_cast<Index>(index().size()), jacobians_.data(), arrays.free};
  }

  Buffer<typename F::Data> data_;
  Buffer<StoredJacobian<F>> jacobians_;
  Loss loss_;
};

}  // namespace tiepoint::graph
