// The factor graph. Its Python wrapper checks shapes, and lets in one call at a time.
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "graph_kinds.h"
#include "host_array.h"
#include "tiepoint/error.h"
#include "tiepoint/graph/pose_factors.h"

namespace tiepoint::python {
namespace {

using graph::AnyFactor;
using graph::AnyVariable;
using graph::FactorType;

using Handles = In<std::uint32_t>;  ///< Three numbers each.
using Among = std::tuple<Handles, In<graph::Index>>;
using LossFields = std::tuple<int, double>;
using Options = std::tuple<std::string, int, int, double, int, int, int, int, bool, double>;

graph::Loss to_loss(const LossFields& fields) {
  return {static_cast<graph::Loss::Kind>(std::get<0>(fields)), std::get<1>(fields)};
}

void expect_size(std::size_t size, std::size_t expected) {
  if (size != expected) throw InputError("an array does not have a row for each");
}

class PythonGraph {
 public:
  graph::Graph graph;

  nb::object add_variables(const VariableKind& kind, const In<double>& rows) {
    std::vector<AnyVariable> added(rows.size() / kind.row_size());
    graph.AnyGraph::add_variables(*kind.type, kind.to_states(view<double>(rows)).data(), added);
    return to_numpy<std::uint32_t>(std::move(added));
  }

  [[nodiscard]] nb::object states(const VariableKind& kind, const Handles& variables) const {
    std::vector<double> rows;
    rows.reserve(view<AnyVariable>(variables).size() * kind.row_size());
    for (const AnyVariable& variable : view<AnyVariable>(variables)) {
      kind.append_rows(std::span(graph.state_of(variable), kind.type->state_size), rows);
    }
    return to_numpy<double>(std::move(rows));
  }

  void set_states(const VariableKind& kind, const Handles& variables, const In<double>& rows) {
    const std::vector<double> states = kind.to_states(view<double>(rows));
    const double* next = states.data();
    for (const AnyVariable& variable : good<AnyVariable>(variables)) {
      graph.write_state(variable, std::exchange(next, next + kind.type->state_size));
    }
  }

  /// `information` holds none, one for all, or one for each.
  nb::object add_factors(const FactorType& type, const std::vector<Among>& variables,
                         std::size_t count, const In<std::uint8_t>& data, const LossFields& loss,
                         const In<double>& information, int level) {
    expect_size(data.size(), count * type.data_bytes);
    std::vector<graph::AnyAmong> each;
    each.reserve(variables.size());
    for (const auto& [handles, indices] : variables) {
      each.push_back({view<AnyVariable>(handles), view<graph::Index>(indices)});
    }
    const std::size_t size = square(type.residuals);
    const graph::Loss own_loss = to_loss(loss);
    Buffer<AnyFactor> added(count, Stream());
    graph.AnyGraph::add_factors(type, each, data.data(), &own_loss,
                                information.size() == size ? information.data() : nullptr, level,
                                added);
    try {
      for (std::size_t i = 0; information.size() > size && i < count; ++i) {
        graph.write_information(added.data()[i], information.data() + i * size);
      }
    } catch (const InputError&) {
      for (const AnyFactor& factor : added) graph.remove(factor);
      throw;
    }
    return to_numpy<std::uint32_t>(std::move(added));
  }

  /// `evaluate(data, states, wants_jacobians)` is kept alive by the wrapper.
  static FactorType make_type(const std::vector<VariableKind>& kinds, int residuals, int data_size,
                              bool has_derivatives, nb::handle evaluate) {
    std::vector<const graph::VariableType*> variables;
    variables.reserve(kinds.size());
    for (const VariableKind& kind : kinds) variables.push_back(kind.type);
    const auto call = [kinds, evaluate](const graph::FactorRows& rows) {
      const nb::gil_scoped_acquire gil;
      nb::list states;
      for (std::size_t slot = 0; slot < kinds.size(); ++slot) {
        std::vector<double> own;
        kinds[slot].append_rows(rows.states[slot], own);
        states.append(to_numpy<double>(std::move(own)));
      }
      const nb::object data = to_numpy<double>(std::vector(rows.data.begin(), rows.data.end()));
      const nb::object results = evaluate(rows.count, data, states, !rows.jacobians.empty());
      for (const int i : {0, 1}) {
        const std::span<double> target = i == 0 ? rows.residuals : rows.jacobians;
        const auto result = nb::cast<In<double>>(results[i]);
        expect_size(result.size(), target.size());
        std::ranges::copy(view<double>(result), target.begin());
      }
    };
    return graph::batched_factor_type(std::move(variables), residuals, data_size, has_derivatives,
                                      call);
  }

  /// Throws before any edit if one of the handles is stale.
  template <class Any>
  [[nodiscard]] std::span<const Any> good(const Handles& handles) const {
    for (const Any& handle : view<Any>(handles)) static_cast<void>(graph.type_of(handle));
    return view<Any>(handles);
  }

  template <class Any>
  void remove(const Handles& handles) {
    for (const Any& handle : good<Any>(handles)) {
      if (graph.contains(handle)) graph.remove(handle);  // It may have come twice.
    }
  }

  auto solve(const Options& fields, nb::handle on_iteration) {
    const auto& [device, threads, iterations, tolerance, method, solver, elimination, storage,
                 is_scaled, damping] = fields;
    graph::SolveOptions options{device,
                                threads,
                                iterations,
                                tolerance,
                                static_cast<graph::Method>(method),
                                static_cast<graph::Solver>(solver),
                                static_cast<graph::Elimination>(elimination),
                                static_cast<graph::Storage>(storage),
                                is_scaled,
                                damping};
    if (!on_iteration.is_none()) {
      options.on_iteration = [on_iteration](const graph::Iteration& step) {
        const nb::gil_scoped_acquire gil;
        return nb::cast<bool>(on_iteration(step.number, step.cost, step.damping, step.was_taken));
      };
    }
    const graph::Summary found = without_gil([&] { return graph.solve(options); });
    return std::tuple(static_cast<int>(found.outcome), found.iterations, found.initial_cost,
                      found.final_cost, to_string(found.device), static_cast<int>(found.solver),
                      static_cast<int>(found.elimination), static_cast<int>(found.jacobians));
  }
};

void bind_edits(nb::class_<PythonGraph>& type) {
  type.def("add_variables", &PythonGraph::add_variables)
      .def("set_states", &PythonGraph::set_states)
      .def("add_factors", &PythonGraph::add_factors)
      .def_static("make_type", &PythonGraph::make_type)
      .def("forget", [](PythonGraph& self, const FactorType& of) { return self.graph.forget(of); })
      .def("remove_variables", &PythonGraph::remove<AnyVariable>)
      .def("remove_factors", &PythonGraph::remove<AnyFactor>)
      .def("clear", [](PythonGraph& self) { self.graph.clear(); })
      .def("fix",
           [](PythonGraph& self, const Handles& variables, const std::vector<int>& coordinates) {
             for (const auto& each : self.good<AnyVariable>(variables))
               self.graph.fix(each, coordinates);
           })
      .def("release",
           [](PythonGraph& self, const Handles& variables) {
             for (const auto& each : self.good<AnyVariable>(variables)) self.graph.release(each);
           })
      .def("set_level",
           [](PythonGraph& self, const Handles& factors, int level) {
             for (const auto& each : self.good<AnyFactor>(factors))
               self.graph.set_level(each, level);
           })
      .def("set_loss",
           [](PythonGraph& self, const Handles& factors, const LossFields& fields) {
             const graph::Loss loss = to_loss(fields);
             for (const auto& each : self.good<AnyFactor>(factors))
               self.graph.write_loss(each, &loss);
           })
      .def("set_active",
           [](PythonGraph& self, int level, bool on) { self.graph.set_active(level, on); })
      .def("initialize_chordal", [](PythonGraph& self) {
        return without_gil([&] { return graph::initialize_chordal(self.graph); });
      });
}

void bind_readings(nb::class_<PythonGraph>& type) {
  type.def("states", &PythonGraph::states)
      .def("counts",
           [](const PythonGraph& self) {
             return std::tuple(self.graph.variable_count(), self.graph.factor_count());
           })
      .def("cost",
           [](const PythonGraph& self) { return without_gil([&] { return self.graph.cost(); }); })
      .def("chi2",
           [](const PythonGraph& self, const Handles& handles) {
             const auto factors = view<AnyFactor>(handles);
             std::vector<double> chi2(factors.size());
             without_gil([&] { self.graph.read_chi2(factors, chi2.data()); });
             return to_numpy<double>(std::move(chi2));
           })
      .def("linearizations",
           [](const PythonGraph& self, const Handles& handles, std::size_t rows,
              std::size_t columns) {
             const auto factors = view<AnyFactor>(handles);
             Buffer<double> residuals(factors.size() * rows, Stream());
             Buffer<double> jacobians(residuals.size() * columns, Stream());
             without_gil([&] {
               self.graph.read_linearizations(factors, residuals.data(), jacobians.data());
             });
             return nb::make_tuple(to_numpy<double>(std::move(residuals)),
                                   to_numpy<double>(std::move(jacobians)));
           })
      .def("covariances",
           [](const PythonGraph& self, const Handles& handles, std::string_view device) {
             const auto variables = view<AnyVariable>(handles);
             std::vector<double> all;
             for (const auto& block : without_gil([&] {
                    return self.graph.covariances({variables.begin(), variables.end()}, device);
                  })) {
               all.append_range(block);
             }
             return to_numpy<double>(std::move(all));
           })
      .def("linearize", [](const PythonGraph& self, std::string_view device) {
        return without_gil([&] { return self.graph.linearize(device); });
      });
}

}  // namespace

void bind_graph(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<FactorType>(module, "FactorType")
      .def_ro("residuals", &FactorType::residuals)
      .def_prop_ro("columns", &FactorType::columns);
  nb::class_<VariableKind>(module, "VariableKind")
      .def_prop_ro("dimension", [](const VariableKind& self) { return self.type->dimension; })
      .def_ro("prior", &VariableKind::prior, nb::rv_policy::reference)
      .def_ro("relative", &VariableKind::relative, nb::rv_policy::reference)
      .def_ro("reprojection", &VariableKind::reprojection, nb::rv_policy::reference)
      .def("to_states", [](const VariableKind& self, const In<double>& rows) {
        return to_numpy<double>(self.to_states(view<double>(rows)));
      });
  module.def("find_kind", find_kind);
  nb::class_<PythonGraph> type(module, "Graph");
  type.def(nb::init()).def("solve", &PythonGraph::solve, "options"_a, "on_iteration"_a.none());
  bind_edits(type);
  bind_readings(type);
}

}  // namespace tiepoint::python
