// Changing the numbers of a COLMAP model and nothing else.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "io/file.h"
#include "tiepoint/model.h"

namespace tiepoint {

/// A copy of a model's files that keeps what a Model does not: the ids, which tie it to its
/// database, the keypoints' full precision, and the rigs and frames.
class ModelRevision {
 public:
  /// Of a model that read_model() accepts. Throws if a rig has several sensors, or if `to` holds
  /// rigs or frames that this model would not replace.
  ModelRevision(const std::filesystem::path& from, const std::filesystem::path& to);

  /// Writes the files, with the intrinsics, poses, points and errors of `model`.
  void write(const Model& model) &&;

  /// Where a record's numbers lie in its file.
  struct Spot {
    std::uint64_t id;
    std::size_t offset;
  };

 private:
  std::vector<FileContent> files_;
  // By rising id, as in a Model. A frame has the id of its image.
  std::vector<Spot> cameras_;
  std::vector<Spot> images_;
  std::vector<Spot> points_;
  std::vector<Spot> frames_;
};

}  // namespace tiepoint
