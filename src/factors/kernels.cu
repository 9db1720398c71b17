#include "factors/observation_kernel.h"
#include "factors/reprojection.h"
#include "factors/vector_prior.h"
#include "graph/instantiate.cuh"

using tiepoint::CameraModel;

TIEPOINT_KERNEL(tiepoint::UnpackObservations);
TIEPOINT_VARIABLE(tiepoint::ViewVariable);

TIEPOINT_VARIABLE(tiepoint::CameraVariable<CameraModel::kSimpleRadial>);
TIEPOINT_FACTOR(tiepoint::VectorPrior<4>);
TIEPOINT_LANDMARK_FACTOR(tiepoint::Reprojection<CameraModel::kSimpleRadial>);

TIEPOINT_VARIABLE(tiepoint::CameraVariable<CameraModel::kRadial>);
TIEPOINT_FACTOR(tiepoint::VectorPrior<5>);
TIEPOINT_LANDMARK_FACTOR(tiepoint::Reprojection<CameraModel::kRadial>);
