#include "mapper/match_graph.h"

#include <algorithm>
#include <numeric>

#include "tiepoint/detail/threads.h"

namespace tiepoint {

MatchGraph::MatchGraph(const Capture& capture)
    : pairs_(capture.images.size()), partners_(capture.images.size()), first_nodes_{0} {
  for (const CaptureImage& image : capture.images) {
    first_nodes_.push_back(static_cast<Node>(first_nodes_.back() + image.keypoints.size()));
  }
  std::vector<std::size_t> first_edges(capture.images.size() + 1);
  for (const ImagePair& pair : capture.pairs) {
    for (const int side : {0, 1}) {
      pairs_[pair.images[side]].push_back(&pair);
      partners_[pair.images[side]].push_back(pair.images[1 - side]);
      first_edges[pair.images[side] + 1] += pair.matches.size();
    }
  }
  std::partial_sum(first_edges.begin(), first_edges.end(), first_edges.begin());
  image_of_ = LargeArray<std::uint32_t>(first_nodes_.back());
  starts_ = LargeArray<std::size_t>(size() + 1);
  starts_[size()] = first_edges.back();
  neighbours_ = LargeArray<Node>(first_edges.back());

  // One thread handles all edges that leave an image, so their order is fixed.
  parallel_for(capture.images.size(), [&](std::size_t image) {
    const auto for_each_edge = [&](auto visit) {
      for (const ImagePair* pair : pairs_[image]) {
        const int own = pair->images[0] == image ? 0 : 1;
        const Node from = begin(pair->images[own]);
        const Node to = begin(pair->images[1 - own]);
        for (const KeypointMatch& match : pair->matches) {
          visit(from + match[own], to + match[1 - own]);
        }
      }
    };
    const std::size_t count = end(image) - begin(image);
    std::ranges::fill(image_of_.span().subspan(begin(image), count), image);
    const std::span starts = starts_.span().subspan(begin(image), count);
    std::ranges::fill(starts, 0);
    for_each_edge([&](Node from, Node /*to*/) { ++starts_[from]; });
    std::inclusive_scan(starts.begin(), starts.end(), starts.begin(), std::plus(),
                        first_edges[image]);
    for_each_edge([&](Node from, Node to) { neighbours_[--starts_[from]] = to; });
    std::ranges::stable_sort(pairs_[image], std::greater(),
                             [](const ImagePair* pair) { return pair->matches.size(); });
  });
}

}  // namespace tiepoint
