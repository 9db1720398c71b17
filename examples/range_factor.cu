// With this file in the program, Range runs on the GPU too.
#include <tiepoint/graph.cuh>

#include "range_factor.h"

TIEPOINT_GPU_FACTOR(Range);
