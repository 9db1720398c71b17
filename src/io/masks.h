// Which pixels of a photo count.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "io/codec.h"

namespace tiepoint {

/// A pixel does not count if it is black or transparent in a mask, or transparent in the photo.
class Masks {
 public:
  /// `folder` holds a/b.jpg.png or a/b.png for the photo a/b.jpg, and `common` is one mask for all.
  /// Either may be empty. Throws a FileError if one is missing.
  Masks(std::filesystem::path folder, std::filesystem::path common);

  /// The mask of a photo in `photos`; empty if it has none.
  [[nodiscard]] std::filesystem::path file_of(const std::filesystem::path& photos,
                                              const std::string& name) const;

  /// 255 where a pixel counts and 0 elsewhere, or no pixels if all do. `file` is from file_of(),
  /// and `decoded` from `photo`. Throws an Error that names the photo.
  [[nodiscard]] Photo read(const std::filesystem::path& file, const std::filesystem::path& photo,
                           const PhotoAndAlpha& decoded) const;

  /// Removes the masks from a list of the images in `photos`, where the two share a folder.
  void remove_from(std::vector<std::string>& names, const std::filesystem::path& photos) const;

 private:
  std::filesystem::path folder_;
  std::filesystem::path common_file_;
  Photo common_;
};

}  // namespace tiepoint
