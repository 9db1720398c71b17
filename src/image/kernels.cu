#include "image/resample_kernel.h"
#include "tiepoint/detail/cuda_launch.cuh"

TIEPOINT_KERNEL(tiepoint::Blur);
TIEPOINT_KERNEL(tiepoint::BlurAndDouble);
TIEPOINT_KERNEL(tiepoint::BlurAndHalve);
