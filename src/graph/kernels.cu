#include "graph/batch_index_kernels.h"
#include "graph/dense_kernels.h"
#include "graph/grouping_kernels.h"
#include "graph/iterative_kernels.h"
#include "graph/product_kernels.h"
#include "graph/untyped_kernels.h"
#include "tiepoint/graph.cuh"

namespace graph = tiepoint::graph;

TIEPOINT_KERNEL(graph::CountUp);
TIEPOINT_KERNEL(graph::MarkRunStarts);
TIEPOINT_KERNEL(graph::ListRunStarts);
TIEPOINT_KERNEL(graph::ListGroupStarts);
TIEPOINT_KERNEL(graph::StartKeys);
TIEPOINT_KERNEL(graph::AppendDigit);
TIEPOINT_KERNEL(graph::GatherWords<std::uint8_t>);
TIEPOINT_KERNEL(graph::GatherWords<std::uint32_t>);
TIEPOINT_KERNEL(graph::ListByLandmark);
TIEPOINT_KERNEL(graph::SumBlocks);
TIEPOINT_KERNEL(graph::SumFirstColumn);
TIEPOINT_KERNEL(graph::PredictGains);
TIEPOINT_KERNEL(graph::ListLinkKeys);
TIEPOINT_KERNEL(graph::DescribeEdges);
TIEPOINT_KERNEL(graph::LookUp);
TIEPOINT_KERNEL(graph::WriteLinks);
TIEPOINT_KERNEL(graph::WriteEdges);
TIEPOINT_KERNEL(graph::AssembleRow);
TIEPOINT_KERNEL(graph::SpreadRows);
TIEPOINT_KERNEL(graph::PadTiles);
TIEPOINT_KERNEL(graph::UpdateTrailingTiles);
TIEPOINT_KERNEL(graph::SolvePanelTiles);
TIEPOINT_KERNEL(graph::SubstituteTiles);
TIEPOINT_KERNEL(graph::InvertFactorTiles);
TIEPOINT_KERNEL(graph::FactoriseBlocks);
TIEPOINT_KERNEL(graph::AddSteps);

#define TIEPOINT_IN_BOTH_SCALARS(K) \
  TIEPOINT_KERNEL(graph::K<float>); \
  TIEPOINT_KERNEL(graph::K<double>)
#define TIEPOINT_IN_EACH_PRECISION(K) \
  TIEPOINT_IN_BOTH_SCALARS(K);        \
  TIEPOINT_KERNEL(graph::K<graph::Bfloat16>)

TIEPOINT_IN_BOTH_SCALARS(CoupleLandmarks);
TIEPOINT_IN_BOTH_SCALARS(MultiplyCouplings);
TIEPOINT_IN_BOTH_SCALARS(BackSubstitute);
TIEPOINT_IN_BOTH_SCALARS(SolveLandmarks);
TIEPOINT_IN_BOTH_SCALARS(StartResidual);
TIEPOINT_IN_BOTH_SCALARS(MeasureDirection);
TIEPOINT_IN_BOTH_SCALARS(MoveAndPrecondition);
TIEPOINT_IN_BOTH_SCALARS(TurnDirection);
TIEPOINT_IN_EACH_PRECISION(SumMoments);
TIEPOINT_IN_EACH_PRECISION(SumLandmarkBlocks);
TIEPOINT_IN_EACH_PRECISION(MultiplyRows);
TIEPOINT_IN_EACH_PRECISION(SumRunProducts);
TIEPOINT_IN_EACH_PRECISION(SumLandmarkProducts);

TIEPOINT_VARIABLE_KERNELS(graph::Rotation3Variable);
TIEPOINT_VARIABLE_KERNELS(graph::Pose3Variable);
TIEPOINT_VARIABLE_KERNELS(graph::Similarity3Variable);
