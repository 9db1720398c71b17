#include <exception>

#include "bindings.h"
#include "tiepoint/error.h"

namespace tiepoint::python {
namespace {

void raise(const char* type, const Error& error) {
  PyErr_SetObject(nb::getattr(nb::module_::import_("tiepoint._errors"), type).ptr(),
                  from_file_name(error.what()).ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    raise("InputError", error);
  } catch (const FileError& error) {
    raise("FileError", error);
  } catch (const DeviceError& error) {
    raise("DeviceError", error);
  } catch (const ReconstructionError& error) {
    raise("ReconstructionError", error);
  } catch (const Error& error) {
    raise("Error", error);
  }
}

}  // namespace

nb::object from_file_name(const std::string& text) {
  return nb::steal(PyUnicode_DecodeFSDefaultAndSize(text.data(), std::ssize(text)));
}

NB_MODULE(_core, module) {
  module.attr("version") = TIEPOINT_VERSION;
  nb::register_exception_translator(translate);
  bind_boxes(module);
  bind_descriptor_store(module);
  bind_estimation(module);
  bind_features(module);
  bind_linear_model(module);
  bind_graph(module);
  bind_matching(module);
  bind_model_tools(module);
  bind_models(module);
  bind_reconstruction(module);
}

}  // namespace tiepoint::python
