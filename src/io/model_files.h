// The parts of reading and writing models that other writers build on.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "io/file_batch.h"
#include "tiepoint/model_io.h"

namespace tiepoint {

/// `part` is cameras, images, points3D, rigs or frames.
inline std::filesystem::path model_file(const std::filesystem::path& folder, std::string_view part,
                                        ModelFormat format) {
  return folder / (std::string(part) + (format == ModelFormat::kBinary ? ".bin" : ".txt"));
}

/// By rising id.
std::vector<Camera> read_cameras(const std::filesystem::path& folder, ModelFormat format);

/// Throws a FileError if the folder has a rig of several sensors in this format: writing over it
/// would lose its calibration.
void refuse_to_replace_rigs(const std::filesystem::path& folder, ModelFormat format);

/// write_model(), as part of a batch.
void add_model(FileBatch& batch, const Model& model, const std::filesystem::path& folder,
               ModelFormat format = ModelFormat::kBinary);

}  // namespace tiepoint
