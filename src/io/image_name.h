// Images' names: their endings, and their place in lines of text, where they have no quotes and may
// hold blanks and #.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace tiepoint {

/// In either case. `endings` are in lower case, with their dot.
bool has_ending(std::string_view name, std::initializer_list<std::string_view> endings);
bool has_jpeg_ending(std::string_view name);
/// That of any format that can be read.
bool has_photo_ending(std::string_view name);

/// Why this cannot be an image's name, if it cannot.
std::optional<std::string> fault_of_name(std::string_view name);

/// In `line`, which has no blanks at its ends. A comment follows a photo's ending and a blank, or
/// is the whole line: "a.jpg # blurred" and "# b.jpg", but not "St.Paul #2/a.jpg" or "#3.jpg".
std::string_view name_before_comment(std::string_view line);

/// Whether what follows nine fields on a line of images.txt is a name, and not more keypoints.
bool reads_as_name(std::string_view rest);

using FindImage = std::function<std::optional<std::uint32_t>(std::string_view name)>;

/// The two images that a line opens with; the longest reading, where there are several. What
/// follows them, such as a score, does not count.
std::optional<std::pair<std::uint32_t, std::uint32_t>> parse_pair(std::string_view line,
                                                                  const FindImage& find);

}  // namespace tiepoint
