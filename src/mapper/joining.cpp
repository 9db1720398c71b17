#include "mapper/joining.h"

#include <algorithm>
#include <iterator>
#include <map>

#include "core/disjoint_sets.h"
#include "mapper/distinct.h"
#include "mapper/links.h"
#include "mapper/loops.h"
#include "mapper/ways.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint {
namespace {

// The most that drift can come to.
constexpr double kMostGap = 0.25;        // Of the way round.
constexpr double kGapPerBorder = 0.005;  // On top of that, between close partners.
constexpr double kMostStrain = 0.02;     // Radians, at each border once the gap is spread.

Vec3d mean_centre(const PartialModel& model, const ImageGroup& images) {
  Vec3d sum{};
  for (const std::uint32_t image : images) sum += model.centre(image);
  return sum / static_cast<double>(images.size());
}

/// Which links hold, and the frames that they give.
class Layout {
 public:
  /// Starts from the tree of the strongest links.
  Layout(const PartialModel& model, std::span<const Piece> pieces, std::span<const Link> links)
      : links_(links), groups_(pieces.size()), world_from_piece_(pieces.size()) {
    for (const Piece& piece : pieces) middles_.push_back(mean_centre(model, piece.images));
    std::vector<std::vector<const SimilarityEdge*>> branches(pieces.size());
    for (const Link& link : links) {
      const bool is_new = groups_.join(link.edge.a, link.edge.b);
      states_.push_back(is_new ? State::kHeld : State::kOpen);
      if (!is_new) continue;
      for (const std::uint32_t end : {link.edge.a, link.edge.b}) {
        branches[end].push_back(&link.edge);
      }
    }
    std::vector<std::size_t> images(pieces.size());
    for (std::uint32_t i = 0; i < pieces.size(); ++i) {
      images[groups_.root(i)] += pieces[i].images.size();
    }
    root_ = std::ranges::max_element(images) - images.begin();
    for (std::size_t i = 0; i < links.size(); ++i) {
      if (!keeps(links[i].edge.a)) states_[i] = State::kApart;
    }
    for (std::vector<ImageIds> steps{{root_, root_}}; !steps.empty();) {
      const auto [previous, piece] = steps.back();
      steps.pop_back();
      for (const SimilarityEdge* edge : branches[piece]) {
        const std::uint32_t next = edge->a == piece ? edge->b : edge->a;
        if (next == previous) continue;
        world_from_piece_[next] = world_from_piece_[piece] *
                                  (edge->a == piece ? edge->a_from_b : edge->a_from_b.inverse());
        steps.push_back({piece, next});
      }
    }
  }

  /// Takes in at once the links that fit as it is. Of those that are left, the strongest closes a
  /// long loop or is a look-alike's: the size of its gap, and then a trial, tell which.
  void close_loops(bool trusts_pieces) {
    while (true) {
      bool has_grown = false;
      for (std::size_t i = 0; i < links_.size(); ++i) {
        if (states_[i] != State::kOpen || !fits(links_[i].edge)) continue;
        states_[i] = State::kHeld;
        has_grown = true;
      }
      if (has_grown) {
        relax_similarities(world_from_piece_, held());
        continue;
      }
      const auto next = std::ranges::find(states_, State::kOpen);
      if (next == states_.end()) return;
      const Link& link = links_[next - states_.begin()];
      const double gap_per_border = trusts_pieces && link.close_matches > 0 ? kGapPerBorder : 0;
      *next = may_be_drift(link.edge, gap_per_border) && try_closing(link.edge) ? State::kHeld
                                                                                : State::kRefused;
    }
  }

  /// The same for all pieces that hang together.
  std::uint32_t group_of(std::uint32_t piece) { return groups_.root(piece); }
  bool keeps(std::uint32_t piece) { return group_of(piece) == root_; }
  [[nodiscard]] bool holds(std::size_t link) const { return states_[link] == State::kHeld; }
  [[nodiscard]] bool refuses(std::size_t link) const { return states_[link] == State::kRefused; }
  [[nodiscard]] const Similarity& world_from(std::size_t piece) const {
    return world_from_piece_[piece];
  }

 private:
  enum class State : std::uint8_t { kOpen, kHeld, kRefused, kApart };

  [[nodiscard]] bool fits(const SimilarityEdge& edge) const {
    return edge.strain(world_from_piece_) <= kMostStrain;
  }

  /// A long chain bends into any shape without much strain, so that alone cannot tell.
  [[nodiscard]] bool may_be_drift(const SimilarityEdge& edge, double gap_per_border) const {
    const auto middle = [&](std::uint32_t piece) { return world_from(piece) * middles_[piece]; };
    Ways ways(middles_.size());
    Ways borders(middles_.size());
    for (const SimilarityEdge& each : held()) {
      ways.add(each.a, each.b, norm(middle(each.a) - middle(each.b)));
      borders.add(each.a, each.b, 1);
    }
    const double share = kMostGap + gap_per_border * borders.distances_from(edge.a)[edge.b];
    const Vec3d wanted = world_from(edge.a) * (edge.a_from_b * middles_[edge.b]);
    return norm(wanted - middle(edge.b)) <= share * ways.distances_from(edge.a)[edge.b];
  }

  /// Leaves the frames as they were, unless all links then fit.
  bool try_closing(const SimilarityEdge& edge) {
    const std::vector<Similarity> before = world_from_piece_;
    std::vector<SimilarityEdge> edges = held();
    edges.push_back(edge);
    relax_similarities(world_from_piece_, edges);
    const bool all_fit = std::ranges::all_of(edges, [&](const auto& each) { return fits(each); });
    if (!all_fit) world_from_piece_ = before;
    return all_fit;
  }

  [[nodiscard]] std::vector<SimilarityEdge> held() const {
    std::vector<SimilarityEdge> edges;
    for (std::size_t i = 0; i < links_.size(); ++i) {
      if (holds(i)) edges.push_back(links_[i].edge);
    }
    return edges;
  }

  std::span<const Link> links_;
  DisjointSets groups_;
  std::uint32_t root_ = 0;
  std::vector<State> states_;
  std::vector<Vec3d> middles_;  // Of each piece's cameras, in its frame.
  std::vector<Similarity> world_from_piece_;
};

}  // namespace

Joints join_pieces(PartialModel& model, std::span<const Piece> pieces, bool trusts_pieces,
                   const Stream& stream) {
  const std::vector<Link> links = find_links(model, pieces, stream);
  Layout layout(model, pieces, links);
  layout.close_loops(trusts_pieces);
  parallel_for(pieces.size(), [&](std::size_t i) {
    for (const std::uint32_t image : pieces[i].images) {
      model.cam_from_world[image] = carried(model.cam_from_world[image], layout.world_from(i));
    }
    for (PointId point = pieces[i].first_point; point < pieces[i].end_point; ++point) {
      model.move(point, layout.world_from(i) * model.position(point));
    }
  });
  std::map<std::uint32_t, ImageGroup> others;
  for (std::uint32_t i = 0; i < pieces.size(); ++i) {
    if (layout.keeps(i)) continue;
    for (PointId point = pieces[i].first_point; point < pieces[i].end_point; ++point) {
      model.erase(point);
    }
    for (const std::uint32_t image : pieces[i].images) model.remove(image);
    std::ranges::copy(pieces[i].images, std::back_inserter(others[layout.group_of(i)]));
  }
  model.update_rays(model.placed());

  Joints joints;
  for (auto& [group, images] : others) joints.others.push_back(distinct(std::move(images)));
  for (std::size_t i = 0; i < links.size(); ++i) {
    if (layout.refuses(i)) joints.worst_refusal = max(joints.worst_refusal, links[i].close_matches);
    if (!layout.holds(i)) continue;
    join_tracks(model, links[i].sightings);
    for (const auto& [node, point] : links[i].sightings) joints.points.push_back(point);
  }
  joints.points = distinct(std::move(joints.points));
  return joints;
}

}  // namespace tiepoint
