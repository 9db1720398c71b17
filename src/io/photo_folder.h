// Finding the photos in a folder.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tiepoint {

/// The names of the images below `folder`, with forward slashes, sorted bytewise. A file counts if
/// its extension (in any case) or its content is an image's, even one that cannot be read, so that
/// the caller can name it; so does a subfolder that cannot be read. Hidden files and folders,
/// thumbnails, the twin of a JPEG in another format but PNG, the RAW twin of any photo and
/// `folder_to_skip` are passed over. Links are followed, and each folder is visited once.
/// `twins`, unless it is null, gets the names of those twins that could have been read.
///
/// Throws a FileError if `folder` is missing, a file or unreadable.
std::vector<std::string> list_photos(const std::filesystem::path& folder,
                                     const std::filesystem::path& folder_to_skip = {},
                                     std::vector<std::string>* twins = nullptr);

}  // namespace tiepoint
