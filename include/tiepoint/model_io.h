// Models on disk, in COLMAP's forms and as point clouds.
#pragma once

#include <cstdint>
#include <filesystem>

#include "tiepoint/model.h"

namespace tiepoint {

enum class ModelFormat : std::uint8_t { kBinary, kText };

/// The form of the model in a folder: binary, where it holds both. Throws a FileError if it holds
/// none.
TIEPOINT_API ModelFormat model_format(const std::filesystem::path& folder);

/// Reads cameras, images and points3D, with rigs and frames if they are there. Things come in the
/// order of their ids. Throws a FileError, or an InputError that names the file and the record; so
/// it does for what a Model cannot hold, such as a rig of several cameras.
TIEPOINT_API Model read_model(const std::filesystem::path& folder);

/// Writes all five files, each camera as a rig of its own, and creates the folder if need be. None
/// is replaced before all are on disk, and old ones never stand beside new ones. A rig of several
/// sensors is never replaced: that throws a FileError. An inconsistent model throws an InputError
/// before anything is written.
///
/// Ids are kept. What has none, or that of something before it, gets the next above the highest, so
/// in a model without ids index i gets i + 1.
TIEPOINT_API void write_model(const Model& model, const std::filesystem::path& folder,
                              ModelFormat format = ModelFormat::kBinary);

/// Throws the FileError that write_model() would for this folder, before the work on a model is
/// spent. It leaves nothing there.
TIEPOINT_API void check_model_folder(const std::filesystem::path& folder,
                                     ModelFormat format = ModelFormat::kBinary);

/// Writes the points and their colours as binary PLY, in single precision.
TIEPOINT_API void write_ply(const Model& model, const std::filesystem::path& path);

}  // namespace tiepoint
