#include "graph/test_factors.h"
#include "tiepoint/graph.cuh"

using tiepoint::graph::Linear;
using tiepoint::graph::Long;
using tiepoint::graph::Mark;
using tiepoint::graph::Short;

TIEPOINT_GPU_VARIABLE(tiepoint::graph::Heading);
TIEPOINT_GPU_FACTOR(tiepoint::graph::Compass);
TIEPOINT_GPU_FACTOR(tiepoint::graph::Decay);
TIEPOINT_GPU_FACTOR(tiepoint::graph::Tall);
TIEPOINT_GPU_FACTOR(Linear<1, Mark>);
TIEPOINT_GPU_FACTOR(Linear<2, Long, Mark>);
TIEPOINT_GPU_FACTOR(Linear<3, Short, Mark, Short>);
TIEPOINT_GPU_FACTOR(Linear<1, Long, Short>);
