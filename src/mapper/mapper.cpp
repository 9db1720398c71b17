#include "mapper/mapper.h"

#include <algorithm>
#include <optional>

#include "mapper/camera_review.h"
#include "mapper/finished_model.h"
#include "mapper/focal_lengths.h"
#include "mapper/intrinsics.h"
#include "mapper/model_builder.h"
#include "mapper/zoom.h"

namespace tiepoint {
namespace {

constexpr int kMostSeeds = 4;  // That give a model, of which the largest is kept.
constexpr double kLeastGainOfZoom = 0.05;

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

/// Grows the quick way, and if that leaves the model torn, tries the careful one.
ModelBuilder grow_unfolded(const Seed& seed, const PartialModel& empty,
                           const std::vector<bool>& is_available, const MapperProgress& on_progress,
                           const Stream& stream) {
  const auto grown = [&](Registrar::Order order) {
    ModelBuilder builder(empty, is_available, on_progress, stream, order);
    builder.grow(seed);
    builder.close_loops();
    return builder;
  };
  ModelBuilder quick = grown(Registrar::Order::kBySupport);
  const std::size_t tears = count_tears(quick.model());
  if (tears == 0) return quick;
  ModelBuilder careful = grown(Registrar::Order::kByPartners);
  const bool is_better = count_tears(careful.model()) < tears &&
                         10 * careful.model().placed().size() >= 9 * quick.model().placed().size();
  return is_better ? std::move(careful) : std::move(quick);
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
    ModelBuilder builder = grow_unfolded(seed, empty, is_available, on_progress, stream);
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

/// The models that one choice of cameras gives.
struct Attempt {
  std::vector<Model> models;
  std::vector<double> focals;  ///< By image; 0 if it is in no model.
  bool shows_zoom = false;
};

Attempt attempt(const Capture& capture, const MatchGraph& graph, const MapperProgress& on_progress,
                const Stream& stream) {
  const PartialModel empty(capture, graph, first_cameras(capture, stream));
  std::vector<bool> is_available(capture.images.size(), true);
  Attempt result{{}, std::vector<double>(capture.images.size())};
  std::vector<Model>& models = result.models;
  std::size_t placed = 0;
  const auto report = [&](std::size_t more) { on_progress(placed + more); };
  while (auto builder = grow_largest(empty, is_available, report, stream)) {
    const PartialModel& partial = builder->model();
    for (const std::uint32_t image : partial.placed()) is_available[image] = false;
    builder->anchor();
    builder->finish();
    if (!explains_its_matches(partial)) continue;
    result.shows_zoom = result.shows_zoom || shows_zoom(partial, stream);
    for (const std::uint32_t image : partial.placed()) {
      result.focals[image] = partial.camera_of(image).focal_length();
    }
    const std::optional<Georeference> georeference = builder->orient();
    models.push_back(finished_model(partial));
    models.back().georeference = georeference;
    placed += models.back().images.size();
  }
  std::ranges::stable_sort(models, std::greater(),
                           [](const Model& model) { return model.images.size(); });
  // Nothing checks the geometry of a lone pair, so it is a model only for want of any other.
  while (models.size() > 1 && models.back().images.size() == 2) models.pop_back();
  return result;
}

/// Whether one explains more than the other, by a share of `margin`. Sightings count by how closely
/// they fit, and most in the largest model.
bool beats(const Attempt& one, const Attempt& other, double margin) {
  if (one.models.empty() || other.models.empty()) return !one.models.empty();
  const double usual = min(one.models[0].mean_error(), other.models[0].mean_error());
  const auto merit = [&](const Attempt& attempt) {
    double sum = 0;
    double rank = 1;
    for (const Model& model : attempt.models) {
      for (std::size_t point = 0; point < model.points.size(); ++point) {
        // Any two rays nearly meet.
        const auto checks = static_cast<double>(model.track(point).size() - 2);
        sum += checks / (1 + square(model.errors[point] / usual)) / rank;
      }
      ++rank;
    }
    return sum;
  };
  return merit(one) > (1 + margin) * merit(other);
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

std::vector<Model> build_models(Capture& capture, const MapperProgress& on_progress,
                                const Stream& stream) {
  const MatchGraph graph(capture);
  review_cameras(capture, stream);
  Attempt best = attempt(capture, graph, on_progress, stream);
  if (!best.shows_zoom) return std::move(best.models);

  // Fewer focal lengths are each known better, so more must prove their worth.
  const std::vector<CaptureCamera> cameras = capture.cameras;
  std::vector<std::uint32_t> camera_of_image;
  camera_of_image.reserve(capture.images.size());
  for (const CaptureImage& image : capture.images) camera_of_image.push_back(image.camera);
  separate_zooms(capture);
  Attempt separate = attempt(capture, graph, on_progress, stream);
  capture.cameras = cameras;
  for (std::size_t i = 0; i < camera_of_image.size(); ++i) {
    capture.images[i].camera = camera_of_image[i];
  }
  const double strays = group_zooms(capture, separate.focals);
  if (strays > 0 && beats(separate, best, kLeastGainOfZoom * strays)) {
    Attempt grouped = attempt(capture, graph, on_progress, stream);
    best = std::move(beats(separate, grouped, kLeastGainOfZoom) ? separate : grouped);
  } else if (beats(separate, best, kLeastGainOfZoom)) {
    best = std::move(separate);
  }
  return std::move(best.models);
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
