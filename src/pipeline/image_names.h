// Finding a capture's images by name.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/fail.h"
#include "pipeline/monitor.h"
#include "scene/capture.h"

namespace tiepoint {

/// Valid while the capture's images stay where they are.
class ImageNames {
 public:
  explicit ImageNames(const Capture& capture) : count_(capture.images.size()) {
    for (std::uint32_t i = 0; i < count_; ++i) images_.emplace(capture.images[i].name, i);
  }

  [[nodiscard]] std::optional<std::uint32_t> find(std::string_view name) const {
    const auto found = images_.find(name);
    return found == images_.end() ? std::nullopt : std::optional(found->second);
  }

  /// For each image, whether it is listed; without a list, all are. Announces the names that are
  /// not found, and throws if none is.
  std::vector<bool> select(const std::optional<std::vector<std::string>>& names,
                           Monitor& monitor) const {
    std::vector<bool> is_listed(count_, !names);
    if (!names) return is_listed;
    bool has_any = false;
    for (const std::string& name : *names) {
      const auto image = find(name);
      if (!image) monitor.say(fmt::format("passed over: {}, which is not in the database", name));
      if (image) has_any = is_listed[*image] = true;
    }
    if (!has_any) fail("the list of images names none that is in the database");
    return is_listed;
  }

 private:
  std::size_t count_;
  std::map<std::string_view, std::uint32_t> images_;
};

}  // namespace tiepoint
