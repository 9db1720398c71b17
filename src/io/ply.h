// A model's coloured points as binary PLY.
#pragma once

#include <filesystem>

#include "io/file_batch.h"
#include "tiepoint/model.h"

namespace tiepoint {

/// write_ply(), as part of a batch. Normals, for readers that want them, are zero.
void add_ply(FileBatch& batch, const Model& model, const std::filesystem::path& path,
             bool with_normals = false);

}  // namespace tiepoint
