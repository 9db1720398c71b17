#include "factors/vector_prior.h"
#include "tiepoint/detail/cuda_launch.cuh"

TIEPOINT_KERNEL(tiepoint::graph::WeighFactors<tiepoint::graph::VectorPriorSource>);
