#include "compute/cuda_launch.cuh"
#include "geometry/kernels.h"

TIEPOINT_KERNEL(tiepoint::PixelsToBearings);
TIEPOINT_KERNEL(tiepoint::LayOutBearings);
TIEPOINT_KERNEL(tiepoint::LayOutPoints);
TIEPOINT_KERNEL(tiepoint::SelectCorrespondences);
TIEPOINT_KERNEL(tiepoint::MedianParallax);
TIEPOINT_KERNEL(tiepoint::CopyMasks);
