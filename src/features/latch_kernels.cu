#include "compute/cuda_chain.cuh"
#include "features/find_corners.h"
#include "features/latch_window.h"
#include "features/orient_corners.h"

TIEPOINT_KERNEL(tiepoint::FindCorners);
TIEPOINT_KERNEL(tiepoint::GradeBlobs<tiepoint::FindCorners::Slots>);
TIEPOINT_KERNEL(tiepoint::OrientCorners);
TIEPOINT_CHAINED_KERNEL(tiepoint::PlaceWindows);
