#include "geometry/kernels.h"
#include "tiepoint/detail/cuda_launch.cuh"

TIEPOINT_KERNEL(tiepoint::PixelsToBearings);
TIEPOINT_KERNEL(tiepoint::LayOutBearings);
TIEPOINT_KERNEL(tiepoint::LayOutPoints);
TIEPOINT_KERNEL(tiepoint::SelectCorrespondences);
TIEPOINT_KERNEL(tiepoint::MedianParallax);
TIEPOINT_KERNEL(tiepoint::CopyMasks);
