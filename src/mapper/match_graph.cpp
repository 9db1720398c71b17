#include "mapper/match_graph.h"

#include <algorithm>
#include <numeric>

#include "tiepoint/detail/threads.h"

namespace tiepoint {

MatchGraph::MatchGraph(const Capture& capture)
    : pairs_(capture.images.size()), partners_(capture.images.size()), first_nodes_{0} {
  for (std::uint32_t image = 0; image < capture.images.size(); ++image) {
    image_of_.insert(image_of_.end(), capture.images[image].keypoints.size(), image);
    first_nodes_.push_back(static_cast<Node>(image_of_.size()));
  }
  for (const ImagePair& pair : capture.pairs) {
    for (const int side : {0, 1}) {
      pairs_[pair.images[side]].push_back(&pair);
      partners_[pair.images[side]].push_back(pair.images[1 - side]);
    }
  }
  // One thread handles all edges that leave an image, so their order is fixed.
  const auto for_each_edge = [&](auto visit) {
    parallel_for(capture.images.size(), [&](std::size_t image) {
      for (const ImagePair* pair : pairs_[image]) {
        const int own = pair->images[0] == image ? 0 : 1;
        const Node from = begin(pair->images[own]);
        const Node to = begin(pair->images[1 - own]);
        for (const KeypointMatch& match : pair->matches) {
          visit(from + match[own], to + match[1 - own]);
        }
      }
    });
  };

  starts_.resize(size() + 1);
  for_each_edge([&](Node from, Node /*to*/) { ++starts_[from]; });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  neighbours_.resize(starts_.back());
  for_each_edge([&](Node from, Node to) { neighbours_[--starts_[from]] = to; });
  parallel_for(pairs_.size(), [&](std::size_t image) {
    std::ranges::stable_sort(pairs_[image], std::greater(),
                             [](const ImagePair* pair) { return pair->matches.size(); });
  });
}

}  // namespace tiepoint
