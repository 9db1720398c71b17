#include "tiepoint/graph/reprojection.h"

#include "graph/library_kernels.h"

namespace tiepoint::graph {

Kernels<detail::FactorWork> reprojection_kernels(CameraModel model) {
  return visit_lens(model,
                    []<class L>(L /*lens*/) { return factor_kernels<Reprojection<L::kModel>>(); });
}

CameraTypes camera_types(CameraModel model) {
  return visit_lens(model, []<class L>(L /*lens*/) {
    using Camera = CameraVariable<L::kModel>;
    return CameraTypes{&variable_type<Camera>(), &factor_type<Prior<Camera>>(),
                       &factor_type<Reprojection<L::kModel>>()};
  });
}

}  // namespace tiepoint::graph
