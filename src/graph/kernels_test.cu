#include "graph/instantiate.cuh"
#include "graph/test_factors.h"

using tiepoint::graph::Linear;
using tiepoint::graph::Long;
using tiepoint::graph::Mark;
using tiepoint::graph::Short;

TIEPOINT_VARIABLE(Short);
TIEPOINT_VARIABLE(Long);
TIEPOINT_VARIABLE(Mark);
TIEPOINT_VARIABLE(tiepoint::graph::RotationVariable);
TIEPOINT_FACTOR(tiepoint::graph::Decay);
TIEPOINT_FACTOR(tiepoint::graph::RelativeRotation);
TIEPOINT_LANDMARK_FACTOR(Linear<Long, Mark>);
TIEPOINT_LANDMARK_FACTOR(Linear<Short, Short, Mark>);
TIEPOINT_LANDMARK_FACTOR(Linear<Mark>);
