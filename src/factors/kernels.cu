#include "factors/observation_kernel.h"
#include "factors/reprojection.h"
#include "factors/vector_prior.h"
#include "graph/instantiate.cuh"

TIEPOINT_KERNEL(tiepoint::UnpackObservations);
TIEPOINT_VARIABLE(tiepoint::ViewVariable);

TIEPOINT_VARIABLE(tiepoint::CameraVariable<tiepoint::CameraModel::kSimpleRadial>);
TIEPOINT_FACTOR(tiepoint::VectorPrior<4>);
TIEPOINT_LANDMARK_FACTOR(tiepoint::Reprojection<tiepoint::CameraModel::kSimpleRadial>);

TIEPOINT_VARIABLE(tiepoint::CameraVariable<tiepoint::CameraModel::kRadial>);
TIEPOINT_FACTOR(tiepoint::VectorPrior<5>);
TIEPOINT_LANDMARK_FACTOR(tiepoint::Reprojection<tiepoint::CameraModel::kRadial>);

TIEPOINT_VARIABLE(tiepoint::CameraVariable<tiepoint::CameraModel::kOpenCv>);
TIEPOINT_FACTOR(tiepoint::VectorPrior<8>);
TIEPOINT_LANDMARK_FACTOR(tiepoint::Reprojection<tiepoint::CameraModel::kOpenCv>);
