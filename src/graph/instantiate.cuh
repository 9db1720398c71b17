// Puts types of variable and factor on the GPU. A .cu file includes this and names each once.
#pragma once

#include "graph/factor_kernels.h"
#include "graph/variable_kernel.h"
#include "tiepoint/detail/cuda_launch.cuh"

#define TIEPOINT_VARIABLE(...) TIEPOINT_KERNEL(::tiepoint::graph::Retract<__VA_ARGS__>)

#define TIEPOINT_FACTOR(...)                                     \
  TIEPOINT_KERNEL(::tiepoint::graph::EvaluateCost<__VA_ARGS__>); \
  TIEPOINT_KERNEL(::tiepoint::graph::Linearize<__VA_ARGS__>)

/// For a factor whose last variable is a landmark.
#define TIEPOINT_LANDMARK_FACTOR(...) \
  TIEPOINT_FACTOR(__VA_ARGS__);       \
  TIEPOINT_KERNEL(::tiepoint::graph::EliminateLandmarks<__VA_ARGS__>)
