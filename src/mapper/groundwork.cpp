#include "mapper/groundwork.h"

#include <algorithm>

namespace tiepoint {
namespace {

/// Closes the images that it returns.
ImageGroup take_linked(const MatchGraph& graph, std::uint32_t image, std::vector<bool>& is_open) {
  ImageGroup linked{image};
  is_open[image] = false;
  for (std::size_t i = 0; i < linked.size(); ++i) {
    for (const std::uint32_t partner : graph.partners(linked[i])) {
      if (is_open[partner]) linked.push_back(partner);
      is_open[partner] = false;
    }
  }
  std::ranges::sort(linked);
  return linked;
}

}  // namespace

ImageGroup Groundwork::linked_to(std::uint32_t image) const {
  std::vector<bool> is_open = is_available;
  return take_linked(graph, image, is_open);
}

std::vector<ImageGroup> Groundwork::linked_groups() const {
  std::vector<ImageGroup> groups;
  std::vector<bool> is_open = is_available;
  for (std::uint32_t image = 0; image < is_open.size(); ++image) {
    if (is_open[image]) groups.push_back(take_linked(graph, image, is_open));
  }
  std::ranges::stable_sort(groups, std::greater(), std::ranges::size);
  return groups;
}

}  // namespace tiepoint
