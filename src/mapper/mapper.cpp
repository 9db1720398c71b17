#include "mapper/mapper.h"

#include <algorithm>
#include <optional>

#include "mapper/finished_model.h"
#include "mapper/focal_lengths.h"
#include "mapper/model_builder.h"

namespace tiepoint {
namespace {

constexpr int kMostSeeds = 4;  // That give a model, of which the largest is kept.

/// Whether points explain a fair share of the keypoints that are matched within the model. Where
/// the camera only turned, a few wrong or distorted matches can still seem to have parallax.
bool explains_its_matches(const PartialModel& model) {
  constexpr double kLeastShare = 0.15;
  const MatchGraph& graph = model.graph();
  const auto is_placed = [&](Node node) { return model.is_placed(graph.image_of(node)); };
  double matched = 0;
  double explained = 0;
  for (const std::uint32_t image : model.placed()) {
    for (Node node = graph.begin(image); node < graph.end(image); ++node) {
      if (std::ranges::any_of(graph.neighbours(node), is_placed)) ++matched;
      if (model.point_of(node) != kNoPoint) ++explained;
    }
  }
  return explained > kLeastShare * matched;
}

/// How many open images are linked to `image` by a chain of pairs, itself included.
std::size_t linked_count(const MatchGraph& graph, std::uint32_t image, std::vector<bool> is_open) {
  std::vector<std::uint32_t> linked{image};
  is_open[image] = false;
  for (std::size_t i = 0; i < linked.size(); ++i) {
    for (const std::uint32_t partner : graph.partners(linked[i])) {
      if (is_open[partner]) linked.push_back(partner);
      is_open[partner] = false;
    }
  }
  return linked.size();
}

/// The largest model that a few seeds give. A seed is trusted once its model holds most of what it
/// could, or so many images that the seed cannot be what stopped it.
std::optional<ModelBuilder> grow_largest(const PartialModel& empty,
                                         const std::vector<bool>& is_available,
                                         const MapperProgress& on_progress, const Stream& stream) {
  constexpr std::size_t kProvenSize = 16;
  std::optional<ModelBuilder> largest;
  int tried = 0;
  for (const Seed& seed : find_seeds(empty.capture(), empty.cameras, is_available, stream)) {
    ModelBuilder builder(empty, is_available, on_progress, stream);
    builder.grow(seed);
    const std::size_t size = builder.model().placed().size();
    if (size < 2) continue;
    if (!largest || size > largest->model().placed().size()) largest = std::move(builder);
    const std::size_t reachable = linked_count(empty.graph(), seed.images[0], is_available);
    if (size >= kProvenSize || 4 * size >= 3 * reachable || ++tried == kMostSeeds) break;
  }
  return largest;
}

}  // namespace

std::vector<Model> build_models(const Capture& capture, const MapperProgress& on_progress,
                                const Stream& stream) {
  const MatchGraph graph(capture);
  const PartialModel empty(capture, graph, calibrate_from_pairs(capture));
  std::vector<bool> is_available(capture.images.size(), true);
  std::vector<Model> models;
  std::size_t placed = 0;
  const auto report = [&](std::size_t more) { on_progress(placed + more); };
  while (auto builder = grow_largest(empty, is_available, report, stream)) {
    const std::vector<std::uint32_t> taken = builder->model().placed();
    for (const std::uint32_t image : taken) is_available[image] = false;
    builder->finish();
    if (!explains_its_matches(builder->model())) continue;
    models.push_back(finished_model(builder->model()));
    placed += models.back().images.size();
  }
  std::ranges::stable_sort(models, std::greater(),
                           [](const Model& model) { return model.images.size(); });
  // Nothing checks the geometry of a lone pair, so it is a model only for want of any other.
  while (models.size() > 1 && models.back().images.size() == 2) models.pop_back();
  return models;
}

}  // namespace tiepoint
