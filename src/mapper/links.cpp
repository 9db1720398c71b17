#include "mapper/links.h"

#include <algorithm>
#include <map>
#include <optional>

#include "mapper/loops.h"
#include "tiepoint/detail/cholesky.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint {
namespace {

constexpr std::size_t kTries = 3;  // Of a border's pairs, for a first estimate.
constexpr std::size_t kLeastInliers = 20;
constexpr std::size_t kEnoughSightings = 1024;
constexpr double kTolerance = 8;  // In the unit of PartialModel::squared_miss().
constexpr std::uint32_t kNoPiece = ~std::uint32_t{0};

/// The pairs between two pieces, a and b, by falling number of matches.
struct Border {
  ImageIds pieces;
  std::vector<const ImagePair*> pairs;
  std::optional<Link> link;
};

std::vector<Border> find_borders(const Capture& capture, std::span<const std::uint32_t> piece_of) {
  std::map<ImageIds, std::vector<const ImagePair*>> pairs_of;
  for (const ImagePair& pair : capture.pairs) {
    const auto [a, b] = std::minmax(piece_of[pair.images[0]], piece_of[pair.images[1]]);
    if (a != b && b != kNoPiece) pairs_of[{a, b}].push_back(&pair);
  }
  const auto matches = [](const ImagePair* pair) { return pair->matches.size(); };
  std::vector<Border> borders;
  for (auto& [pieces, pairs] : pairs_of) {
    std::ranges::stable_sort(pairs, std::greater(), matches);
    borders.push_back({pieces, std::move(pairs), std::nullopt});
  }
  std::ranges::stable_sort(borders, std::greater(),
                           [&](const Border& border) { return matches(border.pairs[0]); });
  return borders;
}

/// From an image of each piece, placed among the points of the other.
std::optional<Similarity> first_estimate(const PartialModel& model, const Candidate& of_a,
                                         const Candidate& of_b) {
  if (min(of_a.placement.inliers.size(), of_b.placement.inliers.size()) < kLeastInliers) {
    return std::nullopt;
  }
  const Pose& in_a = of_b.placement.cam_from_world;
  const double by_baseline =
      norm(in_a.origin() - model.centre(of_a.image)) /
      norm(of_a.placement.cam_from_world.origin() - model.centre(of_b.image));
  const Similarity a_from_b = displacement(model, of_b, by_baseline);
  return std::isnormal(a_from_b.scale) ? std::optional(a_from_b) : std::nullopt;
}

/// Spread over all pairs, and both ways.
std::vector<Sighting> sample_sightings(const PartialModel& model, const Border& border) {
  std::size_t total = 0;
  for (const ImagePair* pair : border.pairs) total += pair->matches.size();
  const std::size_t stride = total / kEnoughSightings + 1;
  std::vector<Sighting> sightings;
  std::size_t next = 0;
  for (const ImagePair* pair : border.pairs) {
    for (; next < pair->matches.size(); next += stride) {
      const auto node = [&](int side) {
        return model.graph().begin(pair->images[side]) + pair->matches[next][side];
      };
      for (const int side : {0, 1}) {
        const PointId point = model.point_of(node(1 - side));
        if (point != kNoPoint) sightings.emplace_back(node(side), point);
      }
    }
    next -= pair->matches.size();
  }
  return sightings;
}

/// A sighting across a border, with everything in b's frame.
struct Crossing {
  Vec3d miss;                     ///< From the keypoint's direction to the point's.
  Matrix<double, 3, 7> jacobian;  ///< By the error of an edge.
  double tolerances2;             ///< The squared miss, in kTolerance.
};

Crossing crossing_of(const PartialModel& model, const Sighting& sighting, bool is_seen_from_a,
                     const Similarity& b_from_a) {
  const auto [node, id] = sighting;
  const Similarity for_ray = is_seen_from_a ? b_from_a : Similarity{};
  const Vec3d point = is_seen_from_a ? model.position(id) : b_from_a * model.position(id);
  const Vec3d offset = point - for_ray * model.origin(node);
  const Vec3d ray = normalized(offset);
  const Mat3d across =
      (Mat3d::identity() - ray * ray.transposed()) * ((is_seen_from_a ? 1 : -1) / norm(offset));
  Crossing crossing{ray - for_ray.rotation * model.direction(node), {}, 0};
  crossing.jacobian.set_block(0, 0, across);
  crossing.jacobian.set_block(0, 3, -(across * cross_matrix(point)));
  crossing.jacobian.set_block(0, 6, across * point);
  crossing.tolerances2 =
      squared_norm(crossing.miss) * square(model.pixels_per_radian(node) / kTolerance);
  return crossing;
}

std::optional<Link> refined(const PartialModel& model, const Border& border,
                            std::span<const std::uint32_t> piece_of, const Similarity& start) {
  Link link{{border.pieces[0], border.pieces[1], start}, sample_sightings(model, border)};
  const auto cross_with = [&](const Sighting& sighting, const Similarity& b_from_a) {
    const bool is_in_a = piece_of[model.graph().image_of(sighting.first)] == link.edge.a;
    return crossing_of(model, sighting, is_in_a, b_from_a);
  };
  for (const double reach : {4.0, 2.0, 1.0, 0.5, 0.25}) {
    const Similarity b_from_a = link.edge.a_from_b.inverse();
    Matrix<double, 7, 7> normal{};
    Vector<double, 7> gradient{};
    double weights = 0;
    for (const Sighting& sighting : link.sightings) {
      const auto [miss, jacobian, tolerances2] = cross_with(sighting, b_from_a);
      const double weight = 1 / square(1 + tolerances2 / square(reach));
      normal += jacobian.transposed() * jacobian * weight;
      gradient += jacobian.transposed() * miss * weight;
      weights += weight;
    }
    const Cholesky<double, 7> factors(normal);
    if (!factors.succeeded()) return std::nullopt;
    const Vector<double, 7> step = -factors.solve(gradient);
    link.edge.a_from_b = link.edge.a_from_b * Similarity{Rotation::exp(step.block<3, 1>(3, 0)),
                                                         step.block<3, 1>(0, 0), exp(step[6])};
    link.edge.information = (normal + normal.transposed()) / (2 * weights);
  }
  const std::size_t tried = link.sightings.size();
  std::erase_if(link.sightings, [&, b_from_a = link.edge.a_from_b.inverse()](const Sighting& each) {
    return !(cross_with(each, b_from_a).tolerances2 <= 1);
  });
  if (link.sightings.size() < max(2 * kLeastInliers, tried / 4)) return std::nullopt;
  const auto close = std::ranges::find_if(
      border.pairs, [&](const ImagePair* pair) { return are_close(model.graph(), *pair); });
  if (close != border.pairs.end()) link.close_matches = (*close)->matches.size();
  return link;
}

}  // namespace

std::vector<Link> find_links(const PartialModel& model, std::span<const Piece> pieces,
                             const Stream& stream) {
  std::vector<std::uint32_t> piece_of(model.capture().images.size(), kNoPiece);
  for (std::uint32_t i = 0; i < pieces.size(); ++i) {
    for (const std::uint32_t image : pieces[i].images) piece_of[image] = i;
  }
  std::vector<Border> borders = find_borders(model.capture(), piece_of);
  for (std::size_t rank = 0; rank < kTries; ++rank) {
    std::vector<Border*> open;
    for (Border& border : borders) {
      if (!border.link && rank < border.pairs.size()) open.push_back(&border);
    }
    if (open.empty()) break;
    std::vector<Candidate> candidates(2 * open.size());  // Of a, and then of b.
    parallel_for(candidates.size(), [&](std::size_t i) {
      const ImagePair& pair = *open[i / 2]->pairs[rank];
      const int side = piece_of[pair.images[0]] == open[i / 2]->pieces[i % 2] ? 0 : 1;
      candidates[i] = candidate_across(model, pair, side);
    });
    find_placements(model, candidates, stream);
    parallel_for(open.size(), [&](std::size_t i) {
      const auto start = first_estimate(model, candidates[2 * i], candidates[2 * i + 1]);
      if (start) open[i]->link = refined(model, *open[i], piece_of, *start);
    });
  }
  std::vector<Link> links;
  for (Border& border : borders) {
    if (border.link) links.push_back(std::move(*border.link));
  }
  return links;
}

}  // namespace tiepoint
