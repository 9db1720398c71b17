#include "compute/cuda_chain.cuh"
#include "matching/cascade_kernels.h"
#include "matching/collect_kernels.h"
#include "matching/guided_kernel.h"
#include "matching/pack_kernels.h"
#include "matching/plain_kernel.h"

TIEPOINT_KERNEL(tiepoint::matching::PackBytes);
TIEPOINT_KERNEL(tiepoint::matching::PackFloats);
TIEPOINT_KERNEL(tiepoint::matching::SearchPlainly<tiepoint::matching::Bytes>);
TIEPOINT_KERNEL(tiepoint::matching::SearchPlainly<tiepoint::matching::Nibbles>);
TIEPOINT_KERNEL(tiepoint::matching::SearchPlainly<tiepoint::matching::Bits>);
TIEPOINT_KERNEL(tiepoint::matching::SearchPlainly<tiepoint::matching::Floats>);
TIEPOINT_CHAINED_KERNEL(tiepoint::matching::ListClaims);
TIEPOINT_KERNEL(tiepoint::matching::AwardClaims);
TIEPOINT_KERNEL(tiepoint::matching::CountMatches);
TIEPOINT_CHAINED_KERNEL(tiepoint::matching::WriteMatches);
TIEPOINT_KERNEL(tiepoint::matching::SearchGuided<tiepoint::matching::Bytes>);
TIEPOINT_KERNEL(tiepoint::matching::SearchGuided<tiepoint::matching::Nibbles>);
TIEPOINT_KERNEL(tiepoint::matching::SearchGuided<tiepoint::matching::Bits>);
TIEPOINT_KERNEL(tiepoint::matching::SearchGuided<tiepoint::matching::Floats>);
TIEPOINT_KERNEL(tiepoint::matching::FindHashCentre);
TIEPOINT_KERNEL(tiepoint::matching::HashTargets);
TIEPOINT_KERNEL(tiepoint::matching::FillBuckets);
TIEPOINT_KERNEL(tiepoint::matching::HashQueries);
TIEPOINT_KERNEL(tiepoint::matching::SearchBuckets);
