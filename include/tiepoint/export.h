// Folders that a radiance-field trainer opens as they are.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "tiepoint/undistort.h"

namespace tiepoint {

enum class ExportFormat : std::uint8_t {
  kGaussianSplatting,  ///< "3dgs": images/ and sparse/0/.
  kNerfstudio,         ///< "nerfstudio": images/, transforms.json and sparse_pc.ply.
};

TIEPOINT_API std::string_view name_of(ExportFormat format);

/// Throws an InputError that lists the names.
TIEPOINT_API ExportFormat parse_export_format(std::string_view name);

/// Writes undistorted images and their cameras into `out`, as safely as undistort() does. Each
/// image is turned upright by its EXIF orientation, with its camera, and carries no tag.
TIEPOINT_API void export_model(const Model& model, const std::filesystem::path& photos,
                               const std::filesystem::path& out, ExportFormat format,
                               const UndistortOptions& options = {});

}  // namespace tiepoint
