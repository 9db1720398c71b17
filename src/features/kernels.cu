#include "features/describe.h"
#include "features/find_blobs.h"
#include "features/keep_best_kernels.h"
#include "features/mask_area.h"
#include "features/orient.h"
#include "tiepoint/detail/cuda_launch.cuh"

TIEPOINT_KERNEL(tiepoint::AddMaskArea);
TIEPOINT_KERNEL(tiepoint::FindBlobs);
TIEPOINT_KERNEL(tiepoint::GradeBlobs<tiepoint::FindBlobs::Slots>);
TIEPOINT_KERNEL(tiepoint::FindCut);
TIEPOINT_KERNEL(tiepoint::TallyChunks);
TIEPOINT_KERNEL(tiepoint::ListKept);
TIEPOINT_KERNEL(tiepoint::Orient);
TIEPOINT_KERNEL(tiepoint::Describe);
