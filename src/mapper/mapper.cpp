#include "mapper/mapper.h"

#include <algorithm>
#include <optional>

#include "mapper/finished_model.h"
#include "mapper/focal_lengths.h"
#include "mapper/intrinsics.h"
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

std::vector<Camera> first_cameras(const Capture& capture, const Stream& stream) {
  std::vector<Camera> cameras = calibrate_from_pairs(capture, stream);
  std::ranges::transform(cameras, cameras.begin(), simplest_form);
  return cameras;
}

/// Point i of the model gets the PointId i.
void lay_out(const Model& start, std::span<const std::uint32_t> images, PartialModel& partial) {
  for (std::size_t i = 0; i < images.size(); ++i) {
    partial.place(images[i], start.images[i].cam_from_world);
  }
  for (std::size_t i = 0; i < start.points.size(); ++i) {
    const PointId point = partial.add_point(start.points[i]);
    for (const auto [image, keypoint] : start.track(i)) {
      partial.attach(partial.graph().begin(images[image]) + keypoint, point);
    }
  }
  partial.update_rays(images);
}

void inherit_ids_and_colors(const Model& start, std::span<const PointId> points, Model& model) {
  const bool has_ids = !start.points.empty() && start.point_ids.size() == start.points.size();
  std::uint64_t last_id = has_ids ? std::ranges::max(start.point_ids) : 0;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const bool is_old = points[i] < start.points.size();
    if (is_old) model.colors[i] = start.colors[points[i]];
    if (has_ids) model.point_ids.push_back(is_old ? start.point_ids[points[i]] : ++last_id);
  }
}

}  // namespace

std::vector<Model> build_models(const Capture& capture, const MapperProgress& on_progress,
                                const Stream& stream) {
  const MatchGraph graph(capture);
  const PartialModel empty(capture, graph, first_cameras(capture, stream));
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
    normalise(models.back());
    placed += models.back().images.size();
  }
  std::ranges::stable_sort(models, std::greater(),
                           [](const Model& model) { return model.images.size(); });
  // Nothing checks the geometry of a lone pair, so it is a model only for want of any other.
  while (models.size() > 1 && models.back().images.size() == 2) models.pop_back();
  return models;
}

Model extend_model(const Capture& capture, const Model& start,
                   std::span<const std::uint32_t> images, Extension extension,
                   const MapperProgress& on_progress, const Stream& stream) {
  const MatchGraph graph(capture);
  PartialModel partial(capture, graph, first_cameras(capture, stream));
  lay_out(start, images, partial);
  const std::vector<bool> is_available(capture.images.size(), extension != Extension::kTriangulate);
  ModelBuilder builder(std::move(partial), is_available, on_progress, stream);
  if (extension != Extension::kContinue) builder.pin(images);
  if (extension == Extension::kRegister) {
    builder.register_images();
  } else {
    builder.grow();
    if (builder.model().placed().size() >= 2) builder.finish();
  }
  Model model = finished_model(builder.model());
  inherit_ids_and_colors(start, builder.model().all_points(), model);
  return model;
}

}  // namespace tiepoint
