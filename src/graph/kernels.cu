#include "graph/batch_kernels.h"
#include "graph/dense_kernels.h"
#include "graph/edge_kernels.h"
#include "graph/grouping_kernels.h"
#include "graph/instantiate.cuh"
#include "graph/iterative_kernels.h"
#include "tiepoint/detail/cuda_launch.cuh"

TIEPOINT_KERNEL(tiepoint::graph::CountUp);
TIEPOINT_KERNEL(tiepoint::graph::MarkRunStarts);
TIEPOINT_KERNEL(tiepoint::graph::ListRunStarts);
TIEPOINT_KERNEL(tiepoint::graph::ListGroupStarts);
TIEPOINT_KERNEL(tiepoint::graph::InspectSlot);
TIEPOINT_KERNEL(tiepoint::graph::AppendDigit);
TIEPOINT_KERNEL(tiepoint::graph::GatherWords);
TIEPOINT_KERNEL(tiepoint::graph::ListRunVariables);
TIEPOINT_KERNEL(tiepoint::graph::InvertPermutation);
TIEPOINT_KERNEL(tiepoint::graph::ListRunRows);
TIEPOINT_KERNEL(tiepoint::graph::ListMoments);
TIEPOINT_KERNEL(tiepoint::graph::ListRunKeys);
TIEPOINT_KERNEL(tiepoint::graph::SumHessianEntries);
TIEPOINT_KERNEL(tiepoint::graph::ListLinkKeys);
TIEPOINT_KERNEL(tiepoint::graph::DescribeEdges);
TIEPOINT_KERNEL(tiepoint::graph::LookUp);
TIEPOINT_KERNEL(tiepoint::graph::WriteLinks);
TIEPOINT_KERNEL(tiepoint::graph::WriteEdges);
TIEPOINT_KERNEL(tiepoint::graph::GatherParts);
TIEPOINT_KERNEL(tiepoint::graph::WhitenDescents);
TIEPOINT_KERNEL(tiepoint::graph::ReduceDescent);
TIEPOINT_KERNEL(tiepoint::graph::PredictRowGains);
TIEPOINT_KERNEL(tiepoint::graph::BackSubstitute);
TIEPOINT_KERNEL(tiepoint::graph::PadTiles);
TIEPOINT_KERNEL(tiepoint::graph::UpdateTrailingTiles);
TIEPOINT_KERNEL(tiepoint::graph::SolvePanelTiles);
TIEPOINT_KERNEL(tiepoint::graph::SubstituteTiles);
TIEPOINT_KERNEL(tiepoint::graph::InvertFactorTiles);
TIEPOINT_KERNEL(tiepoint::graph::MultiplyCouplings);
TIEPOINT_KERNEL(tiepoint::graph::AssembleRow);
TIEPOINT_KERNEL(tiepoint::graph::SquareCouplings);
TIEPOINT_KERNEL(tiepoint::graph::InvertBands);
TIEPOINT_KERNEL(tiepoint::graph::ProjectDirection);
TIEPOINT_KERNEL(tiepoint::graph::MultiplyRow);
TIEPOINT_KERNEL(tiepoint::graph::AdvanceSearch);

TIEPOINT_VARIABLE(tiepoint::graph::PoseVariable);
TIEPOINT_VARIABLE(tiepoint::graph::VectorLandmark<3>);
