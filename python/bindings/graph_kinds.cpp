#include "graph_kinds.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "tiepoint/error.h"
#include "tiepoint/graph/reprojection.h"

namespace tiepoint::python {
namespace {

using Form = VariableKind::Form;

template <class V>
VariableKind group(Form form) {
  return {&graph::variable_type<V>(), form, &graph::factor_type<graph::Prior<V>>(),
          &graph::factor_type<graph::Relative<V>>()};
}

template <int N = 32>
VariableKind vector(int dimension) {
  using V = graph::VectorVariable<N>;
  if (dimension == N) {
    return {&graph::variable_type<V>(), Form::kNumbers, &graph::factor_type<graph::Prior<V>>()};
  }
  if constexpr (N > 1) return vector<N - 1>(dimension);
  throw InputError(fmt::format("a vector has {} numbers: expected 1 to 32", dimension));
}

}  // namespace

std::size_t VariableKind::row_size() const {
  if (form == Form::kNumbers) return type->state_size;
  return form == Form::kRotation ? 9 : 12;
}

// A rotation's numbers, and a pose's, are the first of a similarity's.
std::vector<double> VariableKind::to_states(std::span<const double> rows) const {
  if (form == Form::kNumbers) return {rows.begin(), rows.end()};
  const std::size_t columns = row_size() / 3;
  std::vector<double> states;
  for (std::size_t first = 0; first < rows.size(); first += row_size()) {
    Mat3d matrix;
    Similarity state;
    for (int i = 0; i < Mat3d::kSize; ++i) matrix[i] = rows[first + i / 3 * columns + i % 3];
    for (std::size_t i = 0; i < 3 && columns == 4; ++i)
      state.translation.entries[i] = rows[first + 4 * i + 3];
    if (form == Form::kSimilarity) state.scale = std::cbrt(determinant(matrix));
    state.rotation = Rotation::from_matrix(matrix / state.scale);
    const bool fits =
        norm(state.rotation.matrix() - matrix / state.scale) < 1e-3 && state.scale > 0;
    if (!fits) {
      throw InputError(fmt::format("matrix {} does not hold a rotation{}", first / row_size(),
                                   form == Form::kSimilarity ? " times a positive scale" : ""));
    }
    const auto* numbers = graph::numbers_of<const double>(state);
    states.insert(states.end(), numbers, numbers + type->state_size);
  }
  return states;
}

void VariableKind::append_rows(std::span<const double> states, std::vector<double>& rows) const {
  if (form == Form::kNumbers) {
    rows.append_range(states);
    return;
  }
  for (std::size_t first = 0; first < states.size(); first += type->state_size) {
    Similarity state;
    std::copy_n(&states[first], type->state_size, graph::numbers_of<double>(state));
    const Mat3d matrix = state.rotation.matrix() * state.scale;
    for (int row = 0; row < 3; ++row) {
      rows.insert(rows.end(), {matrix(row, 0), matrix(row, 1), matrix(row, 2)});
      if (form != Form::kRotation) rows.push_back(state.translation[row]);
    }
  }
}

VariableKind find_kind(std::string_view name, int dimension) {
  if (name == "vector") return vector(dimension);
  if (name == "so2") return group<graph::Rotation2Variable>(Form::kNumbers);
  if (name == "se2") return group<graph::Pose2Variable>(Form::kNumbers);
  if (name == "so3") return group<graph::Rotation3Variable>(Form::kRotation);
  if (name == "se3") return group<graph::Pose3Variable>(Form::kPose);
  if (name == "sim3") return group<graph::Similarity3Variable>(Form::kSimilarity);
  const auto model = find_camera_model(name);
  if (!model) {
    throw InputError(fmt::format(
        "kind: expected vector, so2, se2, so3, se3, sim3 or a camera model ({}), got '{}'",
        fmt::join(kCameraModelNames, ", "), name));
  }
  const graph::CameraTypes types = graph::camera_types(*model);
  return {types.variable, Form::kNumbers, types.prior, nullptr, types.reprojection};
}

}  // namespace tiepoint::python
