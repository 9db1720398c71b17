// A graph's linearisation.
#include "tiepoint/graph/linear_model.h"

#include <nanobind/stl/tuple.h>

#include <vector>

#include "bindings.h"
#include "host_array.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint::python {
namespace {

/// The entries of both triangles: rows, columns and values.
nb::object hessian_entries(const graph::LinearModel& model) {
  const graph::BlockSparseMatrix matrix = model.hessian();
  std::vector<std::size_t> starts{0};
  for (const auto& block : matrix.blocks) {
    starts.push_back(starts.back() +
                     block.rows * block.columns * (block.row == block.column ? 1 : 2));
  }
  Buffer<std::int64_t> rows(starts.back(), Stream()), columns(starts.back(), Stream());
  Buffer<double> values(starts.back(), Stream());
  const auto spread = [&](std::size_t index) {
    const auto& block = matrix.blocks[index];
    auto add = [&, next = starts[index]](std::size_t row, std::size_t column,
                                         double value) mutable {
      rows.data()[next] = static_cast<std::int64_t>(row);
      columns.data()[next] = static_cast<std::int64_t>(column);
      values.data()[next++] = value;
    };
    const double* value = &matrix.values[block.first_value];
    for (int down = 0; down < block.rows; ++down) {
      for (int across = 0; across < block.columns; ++across, ++value) {
        add(block.row + down, block.column + across, *value);
        if (block.row != block.column) add(block.column + across, block.row + down, *value);
      }
    }
  };
  without_gil([&] { parallel_for(matrix.blocks.size(), spread, 1024); });
  return nb::make_tuple(to_numpy<std::int64_t>(std::move(rows)),
                        to_numpy<std::int64_t>(std::move(columns)),
                        to_numpy<double>(std::move(values)));
}

template <class Any, auto Find>
nb::object places(const graph::LinearModel& model, const In<std::uint32_t>& handles) {
  std::vector<std::int64_t> found;
  for (const Any& handle : view<Any>(handles)) found.push_back((model.*Find)(handle));
  return to_numpy<std::int64_t>(std::move(found));
}

}  // namespace

void bind_linear_model(nb::module_& module) {
  using graph::LinearModel;
  nb::class_<LinearModel>(module, "LinearModel")
      .def("shape", [](const LinearModel& self) { return std::tuple(self.rows(), self.columns()); })
      .def("columns_of", places<graph::AnyVariable, &LinearModel::column_of>)
      .def("rows_of", places<graph::AnyFactor, &LinearModel::row_of>)
      .def("residuals", [](const LinearModel& self) { return to_numpy<double>(self.residuals()); })
      .def("multiply",
           [](LinearModel& self, const In<double>& v) {
             return to_numpy<double>(self.multiply(view<double>(v)));
           })
      .def("multiply_transposed",
           [](LinearModel& self, const In<double>& v) {
             return to_numpy<double>(self.multiply_transposed(view<double>(v)));
           })
      .def("hessian", hessian_entries);
}

}  // namespace tiepoint::python
