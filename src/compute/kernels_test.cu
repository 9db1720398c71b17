#include "compute/cuda_launch.cuh"
#include "compute/test_kernels.h"

TIEPOINT_KERNEL(tiepoint::AddIndex);
TIEPOINT_KERNEL(tiepoint::ReportNegative);
TIEPOINT_KERNEL(tiepoint::RootOrHalf);
TIEPOINT_KERNEL(tiepoint::DigestRows<8>);
TIEPOINT_KERNEL(tiepoint::DigestRows<32>);
TIEPOINT_KERNEL(tiepoint::DigestRows<96>);
