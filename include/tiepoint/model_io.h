// Models on disk, in COLMAP's binary form and as point clouds.
#pragma once

#include <filesystem>

#include "tiepoint/model.h"

namespace tiepoint {

/// Reads cameras.bin, images.bin and points3D.bin. Cameras, images and points come in the order of
/// their ids, which are not kept, and keypoints are rounded to float. Throws a FileError, or an
/// InputError that names the file and the record.
TIEPOINT_API Model read_model(const std::filesystem::path& folder);

/// Writes those three files, with each index i as the id i + 1, and creates the folder if need be.
/// A file that is there is replaced in one step. So are rigs.bin and frames.bin, from which COLMAP
/// would take the old poses: each camera becomes a rig of its own. A rig of several sensors is
/// never replaced: that throws a FileError. An inconsistent model throws an
/// InputError before anything is written.
TIEPOINT_API void write_model(const Model& model, const std::filesystem::path& folder);

/// Writes the coloured points as binary PLY, in single precision.
TIEPOINT_API void write_ply(const Model& model, const std::filesystem::path& path);

}  // namespace tiepoint
