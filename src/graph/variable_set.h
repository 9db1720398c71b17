// All of a graph's variables of one type.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "compute/for_each.h"
#include "graph/variable_kernel.h"
#include "tiepoint/buffer.h"

namespace tiepoint::graph {

/// A step is tried on a copy of the state, which replaces the current one only if it is better.
enum class Version : std::uint8_t { kCurrent, kTrial };

class VariableSet {
 public:
  VariableSet(std::size_t size, int dimension, bool are_landmarks, std::vector<FreeMask> free);
  VariableSet(const VariableSet&) = delete;
  VariableSet& operator=(const VariableSet&) = delete;
  virtual ~VariableSet() = default;

  [[nodiscard]] Index size() const { return static_cast<Index>(free_.size()); }
  [[nodiscard]] int dimension() const { return dimension_; }
  [[nodiscard]] bool are_landmarks() const { return are_landmarks_; }
  [[nodiscard]] std::span<const FreeMask> free() const { return free_; }

  [[nodiscard]] virtual const void* states(Version version) const = 0;
  virtual void try_step(const Placement* placements, Step step) = 0;
  virtual void accept_trial() = 0;

 private:
  int dimension_;
  bool are_landmarks_;
  std::vector<FreeMask> free_;
};

template <class V>
class Variables final : public VariableSet {
  static_assert(V::kDimension <= (LandmarkVariable<V> ? 3 : 32));

 public:
  using State = typename V::State;

  Variables(std::span<const State> initial, std::vector<FreeMask> free, const Stream& stream)
      : VariableSet(initial.size(), V::kDimension, LandmarkVariable<V>, std::move(free)),
        current_(to_device(initial, stream)),
        trial_(initial.size(), stream) {}

  /// Copies the current states to the host, and waits for that.
  void read(State* host) const {
    copy(current_, host, current_.stream());
    current_.stream().synchronize();
  }

  [[nodiscard]] const void* states(Version version) const override {
    return version == Version::kCurrent ? current_.data() : trial_.data();
  }
  void try_step(const Placement* placements, Step step) override {
    for_each(size(), Retract<V>{current_.data(), placements, step, trial_.data()}, trial_.stream());
  }
  void accept_trial() override { std::swap(current_, trial_); }

 private:
  Buffer<State> current_;
  Buffer<State> trial_;
};

}  // namespace tiepoint::graph
