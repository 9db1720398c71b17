#include "compute/cuda_chain.cuh"
#include "image/ladder_kernel.h"

TIEPOINT_CHAINED_KERNEL(tiepoint::Shrink);
