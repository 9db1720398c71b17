// The parts of the extension module, and the conversions that they share. What users see of it is
// the typed and documented Python in ../tiepoint.
#pragma once

#include <string>

#include "call.h"
#include "tiepoint/model.h"

namespace tiepoint::python {

void bind_boxes(nb::module_& module);
void bind_descriptor_store(nb::module_& module);
void bind_estimation(nb::module_& module);
void bind_features(nb::module_& module);
void bind_graph(nb::module_& module);
void bind_linear_model(nb::module_& module);
void bind_matching(nb::module_& module);
void bind_model_tools(nb::module_& module);
void bind_models(nb::module_& module);
void bind_reconstruction(nb::module_& module);

/// From a tiepoint.Camera; `name` is the argument's.
Camera to_camera(const char* name, nb::handle camera);

/// From and as a tiepoint.Model.
Model to_model(nb::handle source);
nb::object from_model(Model model);

/// [R | t].
Matrix<double, 3, 4> to_matrix(const Pose& pose);

/// Text that may hold a file's name, and so need not be UTF-8.
nb::object from_file_name(const std::string& text);

}  // namespace tiepoint::python
