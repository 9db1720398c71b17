#include "factors/observation_kernel.h"
#include "tiepoint/graph.cuh"
#include "tiepoint/graph/reprojection.h"

using tiepoint::CameraModel;
using tiepoint::graph::Reprojection;

TIEPOINT_KERNEL(tiepoint::UnpackObservations);
TIEPOINT_FACTOR_KERNELS(Reprojection<CameraModel::kSimplePinhole>);
TIEPOINT_FACTOR_KERNELS(Reprojection<CameraModel::kPinhole>);
TIEPOINT_FACTOR_KERNELS(Reprojection<CameraModel::kSimpleRadial>);
TIEPOINT_FACTOR_KERNELS(Reprojection<CameraModel::kRadial>);
TIEPOINT_FACTOR_KERNELS(Reprojection<CameraModel::kOpenCv>);
TIEPOINT_FACTOR_KERNELS(Reprojection<CameraModel::kOpenCvFisheye>);
TIEPOINT_FACTOR_KERNELS(Reprojection<CameraModel::kFullOpenCv>);
TIEPOINT_FACTOR_KERNELS(Reprojection<CameraModel::kFov>);
TIEPOINT_FACTOR_KERNELS(Reprojection<CameraModel::kSimpleRadialFisheye>);
TIEPOINT_FACTOR_KERNELS(Reprojection<CameraModel::kRadialFisheye>);
TIEPOINT_FACTOR_KERNELS(Reprojection<CameraModel::kThinPrismFisheye>);
