#include "compute/cuda_launch.cuh"
#include "image/grey_kernel.h"

TIEPOINT_KERNEL(tiepoint::ConvertToGrey<std::uint8_t>);
TIEPOINT_KERNEL(tiepoint::ConvertToGrey<std::uint16_t>);
TIEPOINT_KERNEL(tiepoint::ConvertToGrey<float>);
TIEPOINT_KERNEL(tiepoint::ConvertToGrey<double>);
