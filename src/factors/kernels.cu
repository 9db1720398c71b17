#include "factors/observation_kernel.h"
#include "graph/library_kernels.h"
#include "tiepoint/graph.cuh"
#include "tiepoint/graph/reprojection.h"

using tiepoint::CameraModel;
using tiepoint::graph::Reprojection;

TIEPOINT_KERNEL(tiepoint::UnpackObservations);
TIEPOINT_LIBRARY_FACTOR(Reprojection<CameraModel::kSimplePinhole>);
TIEPOINT_LIBRARY_FACTOR(Reprojection<CameraModel::kPinhole>);
TIEPOINT_LIBRARY_FACTOR(Reprojection<CameraModel::kSimpleRadial>);
TIEPOINT_LIBRARY_FACTOR(Reprojection<CameraModel::kRadial>);
TIEPOINT_LIBRARY_FACTOR(Reprojection<CameraModel::kOpenCv>);
TIEPOINT_LIBRARY_FACTOR(Reprojection<CameraModel::kOpenCvFisheye>);
TIEPOINT_LIBRARY_FACTOR(Reprojection<CameraModel::kFullOpenCv>);
TIEPOINT_LIBRARY_FACTOR(Reprojection<CameraModel::kFov>);
TIEPOINT_LIBRARY_FACTOR(Reprojection<CameraModel::kSimpleRadialFisheye>);
TIEPOINT_LIBRARY_FACTOR(Reprojection<CameraModel::kRadialFisheye>);
TIEPOINT_LIBRARY_FACTOR(Reprojection<CameraModel::kThinPrismFisheye>);
