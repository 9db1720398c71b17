#include "compute/cuda_launch.cuh"
#include "matching/collect_kernels.h"
#include "matching/pack_kernels.h"
#include "matching/plain_kernel.h"

TIEPOINT_KERNEL(tiepoint::matching::PackBytes);
TIEPOINT_KERNEL(tiepoint::matching::PackFloats);
TIEPOINT_KERNEL(tiepoint::matching::SearchPlainly<tiepoint::matching::Bytes>);
TIEPOINT_KERNEL(tiepoint::matching::SearchPlainly<tiepoint::matching::Nibbles>);
TIEPOINT_KERNEL(tiepoint::matching::SearchPlainly<tiepoint::matching::Bits>);
TIEPOINT_KERNEL(tiepoint::matching::SearchPlainly<tiepoint::matching::Floats>);
TIEPOINT_KERNEL(tiepoint::matching::AwardClaims);
TIEPOINT_KERNEL(tiepoint::matching::CountMatches);
TIEPOINT_KERNEL(tiepoint::matching::WriteMatches);
