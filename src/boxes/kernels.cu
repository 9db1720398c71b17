#include "boxes/candidate_kernels.h"
#include "boxes/iou_kernels.h"
#include "boxes/link_kernel.h"
#include "boxes/settle_kernel.h"
#include "compute/cuda_chain.cuh"

using namespace tiepoint::boxes;

#define TIEPOINT_SHAPE_KERNELS(Shape)             \
  TIEPOINT_KERNEL(ReadBothSets<Shape>);           \
  TIEPOINT_KERNEL(AlignedIou<Shape>);             \
  TIEPOINT_KERNEL(AllPairsIou<Shape>);            \
  TIEPOINT_CHAINED_KERNEL(ReadCandidates<Shape>); \
  TIEPOINT_CHAINED_KERNEL(LinkBatch<Shape>)

TIEPOINT_SHAPE_KERNELS(Upright);
TIEPOINT_SHAPE_KERNELS(Rotated);
TIEPOINT_SHAPE_KERNELS(Cuboid);
TIEPOINT_CHAINED_KERNEL(CountRanks<float>);
TIEPOINT_CHAINED_KERNEL(CountRanks<double>);
TIEPOINT_KERNEL(KeyByScore<float>);
TIEPOINT_KERNEL(KeyByScore<double>);
TIEPOINT_KERNEL(KeyByImage);
TIEPOINT_CHAINED_KERNEL(SettleBatch);
