#include "compute/cuda_launch.cuh"
#include "image/resample_kernel.h"

TIEPOINT_KERNEL(tiepoint::Blur);
TIEPOINT_KERNEL(tiepoint::BlurAndDouble);
TIEPOINT_KERNEL(tiepoint::BlurAndHalve);
