#include "mapper/growth.h"

#include <algorithm>
#include <atomic>

#include "core/clusters.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint {
namespace {

bool is_nearly_as_large(const ModelBuilder& one, const ModelBuilder& other) {
  return 10 * one.model().placed().size() >= 9 * other.model().placed().size();
}

/// Grows the quick way, and if that leaves the model torn, tries the careful one.
ModelBuilder grow_unfolded(const Seed& seed, const Groundwork& ground,
                           const MapperProgress& on_progress, const Stream& stream) {
  const auto grown = [&](Registrar::Order order) {
    ModelBuilder builder(ground.empty_model(), ground.is_available, on_progress, stream, order);
    builder.grow(seed);
    builder.close_loops();
    return builder;
  };
  ModelBuilder quick = grown(Registrar::Order::kBySupport);
  const std::size_t tears = count_tears(quick.model());
  if (tears == 0) return quick;
  ModelBuilder careful = grown(Registrar::Order::kByPartners);
  const bool is_better = count_tears(careful.model()) < tears && is_nearly_as_large(careful, quick);
  return is_better ? std::move(careful) : std::move(quick);
}

std::vector<ImageGroup> find_parts(const Capture& capture, const ImageGroup& images,
                                   std::size_t size, double least_share) {
  std::vector<bool> is_wanted(capture.images.size());
  for (const std::uint32_t image : images) is_wanted[image] = true;
  std::vector<Bond> bonds;
  for (const ImagePair& pair : capture.pairs) {
    if (!is_wanted[pair.images[0]] || !is_wanted[pair.images[1]]) continue;
    bonds.push_back({pair.images, static_cast<double>(pair.matches.size())});
  }
  return cluster_by_bonds(images, bonds, size, least_share);
}

}  // namespace

std::optional<ModelBuilder> grow_largest(const Groundwork& ground, std::size_t seed_count,
                                         const MapperProgress& on_progress, const Stream& stream) {
  constexpr int kMostSeeds = 4;  // That give a model.
  constexpr std::size_t kProvenSize = 16;
  std::optional<ModelBuilder> largest;
  int tried = 0;
  for (const Seed& seed :
       find_seeds(ground.capture, ground.cameras, ground.is_available, seed_count, stream)) {
    ModelBuilder builder = grow_unfolded(seed, ground, on_progress, stream);
    const std::size_t size = builder.model().placed().size();
    if (size < 2) continue;
    if (!largest || size > largest->model().placed().size()) largest = std::move(builder);
    const std::size_t reachable = ground.linked_to(seed.images[0]).size();
    if (size >= kProvenSize || 4 * size >= 3 * reachable || ++tried == kMostSeeds) break;
  }
  return largest;
}

GrownInParts grow_in_parts(const Groundwork& ground, const ImageGroup& images,
                           std::size_t part_size, const MapperProgress& on_progress,
                           const Stream& stream) {
  const auto grown = [&](bool is_careful) {
    // The images that no piece holds are few, and the likeliest to be misled.
    ModelBuilder builder(ground.empty_model(), ground.is_available, on_progress, stream,
                         Registrar::Order::kByPartners);
    const double share = is_careful ? Registrar::kCloseShare : kCompactShare;
    Joints joints =
        builder.grow(ground, find_parts(ground.capture, images, part_size, share), is_careful);
    builder.close_loops();
    return GrownInParts{std::move(builder), std::move(joints)};
  };
  GrownInParts quick = grown(false);
  if (quick.joints.worst_refusal == 0 || count_tears(quick.builder.model()) == 0) return quick;
  // A fold makes a few tears, and a long row of look-alikes seems to make more.
  GrownInParts careful = grown(true);
  const bool is_better = careful.joints.worst_refusal < quick.joints.worst_refusal &&
                         is_nearly_as_large(careful.builder, quick.builder);
  return is_better ? std::move(careful) : std::move(quick);
}

bool explains_its_matches(const PartialModel& model) {
  constexpr double kLeastShare = 0.15;
  const MatchGraph& graph = model.graph();
  const auto is_placed = [&](Node node) { return model.is_placed(graph.image_of(node)); };
  std::atomic<std::size_t> matched = 0;
  std::atomic<std::size_t> explained = 0;
  parallel_for(model.placed().size(), [&](std::size_t i) {
    const std::uint32_t image = model.placed()[i];
    std::size_t count = 0;
    for (Node node = graph.begin(image); node < graph.end(image); ++node) {
      if (std::ranges::any_of(graph.neighbours(node), is_placed)) ++count;
    }
    matched += count;
    explained += model.sighting_count(image);
  });
  return static_cast<double>(explained) > kLeastShare * static_cast<double>(matched);
}

}  // namespace tiepoint
