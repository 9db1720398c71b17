#include "image/grey_kernel.h"
#include "tiepoint/detail/cuda_launch.cuh"

TIEPOINT_KERNEL(tiepoint::ConvertToGrey<std::uint8_t>);
TIEPOINT_KERNEL(tiepoint::ConvertToGrey<std::uint16_t>);
TIEPOINT_KERNEL(tiepoint::ConvertToGrey<float>);
TIEPOINT_KERNEL(tiepoint::ConvertToGrey<double>);
