#include "graph/batch_index_kernels.h"
#include "graph/dense_kernels.h"
#include "graph/grouping_kernels.h"
#include "graph/iterative_kernels.h"
#include "graph/product_kernels.h"
#include "graph/two_level_kernels.h"
#include "graph/untyped_kernels.h"
#include "tiepoint/graph.cuh"

TIEPOINT_KERNEL(tiepoint::graph::CountUp);
TIEPOINT_KERNEL(tiepoint::graph::MarkRunStarts);
TIEPOINT_KERNEL(tiepoint::graph::ListRunStarts);
TIEPOINT_KERNEL(tiepoint::graph::ListGroupStarts);
TIEPOINT_KERNEL(tiepoint::graph::StartKeys);
TIEPOINT_KERNEL(tiepoint::graph::AppendDigit);
TIEPOINT_KERNEL(tiepoint::graph::GatherWords<std::uint8_t>);
TIEPOINT_KERNEL(tiepoint::graph::GatherWords<std::uint32_t>);
TIEPOINT_KERNEL(tiepoint::graph::ListByLandmark);
TIEPOINT_KERNEL(tiepoint::graph::SumBlocks);
TIEPOINT_KERNEL(tiepoint::graph::SumFirstColumn);
TIEPOINT_KERNEL(tiepoint::graph::PredictGains);
TIEPOINT_KERNEL(tiepoint::graph::ListLinkKeys);
TIEPOINT_KERNEL(tiepoint::graph::DescribeEdges);
TIEPOINT_KERNEL(tiepoint::graph::LookUp);
TIEPOINT_KERNEL(tiepoint::graph::WriteLinks);
TIEPOINT_KERNEL(tiepoint::graph::WriteEdges);
TIEPOINT_KERNEL(tiepoint::graph::AssembleRow);
TIEPOINT_KERNEL(tiepoint::graph::SpreadRows);
TIEPOINT_KERNEL(tiepoint::graph::PadTiles);
TIEPOINT_KERNEL(tiepoint::graph::UpdateTrailingTiles);
TIEPOINT_KERNEL(tiepoint::graph::SolvePanelTiles);
TIEPOINT_KERNEL(tiepoint::graph::SubstituteTiles);
TIEPOINT_KERNEL(tiepoint::graph::InvertFactorTiles);
TIEPOINT_KERNEL(tiepoint::graph::FactoriseBlocks);
TIEPOINT_KERNEL(tiepoint::graph::AddSteps);
TIEPOINT_KERNEL(tiepoint::graph::MultiplyCouplings<float, tiepoint::graph::LowerColumns>);
TIEPOINT_KERNEL(tiepoint::graph::MultiplyCouplings<double, tiepoint::graph::LowerColumns>);
TIEPOINT_KERNEL(tiepoint::graph::MultiplyCouplings<float, tiepoint::graph::UpperColumns>);
TIEPOINT_KERNEL(tiepoint::graph::MarkLastEdges);
TIEPOINT_KERNEL(tiepoint::graph::CopyHessianBlocks);
TIEPOINT_KERNEL(tiepoint::graph::SubtractStrips);
TIEPOINT_KERNEL(tiepoint::graph::MirrorPanels);
TIEPOINT_KERNEL(tiepoint::graph::FactoriseBands);
TIEPOINT_KERNEL(tiepoint::graph::CoarsenBlocks);
TIEPOINT_KERNEL(tiepoint::graph::MultiplyPanels);
TIEPOINT_KERNEL(tiepoint::graph::AdvanceClusters);
TIEPOINT_KERNEL(tiepoint::graph::TurnBands);

#define TIEPOINT_IN_BOTH_SCALARS(K)           \
  TIEPOINT_KERNEL(tiepoint::graph::K<float>); \
  TIEPOINT_KERNEL(tiepoint::graph::K<double>)
#define TIEPOINT_IN_EACH_PRECISION(K) \
  TIEPOINT_IN_BOTH_SCALARS(K);        \
  TIEPOINT_KERNEL(tiepoint::graph::K<tiepoint::graph::Bfloat16>)

TIEPOINT_IN_BOTH_SCALARS(CoupleLandmarks);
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

TIEPOINT_VARIABLE_KERNELS(tiepoint::graph::Rotation3Variable);
TIEPOINT_VARIABLE_KERNELS(tiepoint::graph::Pose3Variable);
TIEPOINT_VARIABLE_KERNELS(tiepoint::graph::Similarity3Variable);
