// Writing the undistorted photos of a model.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "io/file_batch.h"
#include "tiepoint/undistort.h"

namespace tiepoint {

struct ImageJob {
  std::string source;  ///< Below the folder of photos.
  std::string target;  ///< Below each folder of images.
  Camera from;
  Camera to;
  Rotation to_from_from;
  bool is_mirrored = false;  ///< `from` describes the photo once it is flipped.
};

/// Throws an InputError if an image's name leads out of its folder, or if two have one name.
void check_image_names(const Model& model);

/// The same model with positive focal lengths, if any camera is mirrored; otherwise nothing.
std::optional<Model> without_mirrors(const Model& model);

/// Other programs may read only JPEG and PNG, so an image of another format becomes one of those,
/// and its name gains this ending. It is empty for those two.
std::string_view added_extension(const std::filesystem::path& photo);

/// Adds each image to `out`/images, as JPEG or PNG and without tags, and at half the size
/// to images_2, at a quarter to images_4 and so on for `halvings`. Before any work, it throws a
/// FileError if one would replace a photo.
void add_images(FileBatch& batch, std::span<const ImageJob> jobs,
                const std::filesystem::path& photos, const std::filesystem::path& out, int halvings,
                const UndistortOptions& options);

/// Throws a FileError if the folder holds a calibration that would be lost: any with distortion, or
/// one of `source`'s whose principal point is off the centre.
void refuse_to_replace_calibration(const std::filesystem::path& folder, const Model& source);

}  // namespace tiepoint
