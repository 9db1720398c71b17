#include "compute/test_kernels.h"
#include "tiepoint/detail/cuda_launch.cuh"

TIEPOINT_KERNEL(tiepoint::AddIndex);
TIEPOINT_KERNEL(tiepoint::ReportNegative);
TIEPOINT_KERNEL(tiepoint::RootOrHalf);
TIEPOINT_KERNEL(tiepoint::DigestRows<8>);
TIEPOINT_KERNEL(tiepoint::DigestRows<32>);
TIEPOINT_KERNEL(tiepoint::DigestRows<96>);
