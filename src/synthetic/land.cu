#include "synthetic/land_kernel.h"
#include "tiepoint/detail/cuda_launch.cuh"

TIEPOINT_KERNEL(tiepoint::RenderLand);
