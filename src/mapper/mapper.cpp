#include "mapper/mapper.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <optional>

#include "mapper/camera_review.h"
#include "mapper/excerpt.h"
#include "mapper/finished_model.h"
#include "mapper/focal_lengths.h"
#include "mapper/growth.h"
#include "mapper/intrinsics.h"
#include "mapper/zoom.h"

namespace tiepoint {
namespace {

constexpr double kLeastGainOfZoom = 0.05;

std::vector<Camera> first_cameras(const Capture& capture, const Stream& stream) {
  std::vector<Camera> cameras = calibrate_from_pairs(capture, stream);
  std::ranges::transform(cameras, cameras.begin(), simplest_form);
  return cameras;
}

/// The models that one choice of cameras gives.
struct Attempt {
  std::vector<Model> models;
  std::vector<double> focals;  ///< By image; 0 if it is in no model.
  std::size_t placed = 0;
  bool shows_zoom = false;
};

/// Finishes a model, and keeps it if it is one. `ids` has the index in the whole capture of each
/// image of the builder's.
void add_model(ModelBuilder& builder, const ImageGroup& ids, const Stream& stream,
               Attempt& result) {
  const PartialModel& partial = builder.model();
  builder.anchor();
  builder.finish();
  if (!explains_its_matches(partial)) return;
  result.shows_zoom = result.shows_zoom || shows_zoom(partial, stream);
  for (const std::uint32_t image : partial.placed()) {
    result.focals[ids[image]] = partial.camera_of(image).focal_length();
  }
  const std::optional<Georeference> georeference = builder.orient();
  result.models.push_back(finished_model(partial));
  result.models.back().georeference = georeference;
  result.placed += partial.placed().size();
}

void add_models_from_seeds(Groundwork& ground, const ImageGroup& ids,
                           const MapperProgress& on_progress, const Stream& stream,
                           Attempt& result) {
  while (auto builder = grow_largest(ground, kManySeeds, on_progress, stream)) {
    ground.take(builder->model());
    add_model(*builder, ids, stream, result);
  }
}

/// However many scenes there are, only the large ones touch the whole capture, and an image is
/// grown in a part only while what it hangs together with shrinks.
void add_models_of_large_capture(Groundwork& ground, const ImageGroup& ids, const PartSizes& sizes,
                                 const MapperProgress& on_progress, const Stream& stream,
                                 Attempt& result) {
  std::vector<ImageGroup> groups = ground.linked_groups();
  for (std::size_t i = 0; i < groups.size(); ++i) {
    std::erase_if(groups[i], [&](std::uint32_t image) { return !ground.is_available[image]; });
    if (groups[i].size() < sizes.least_whole) continue;
    auto [builder, joints] = grow_in_parts(ground, groups[i], sizes.part, on_progress, stream);
    std::ranges::move(joints.others, std::back_inserter(groups));
    if (builder.model().placed().size() < 2) continue;
    ground.take(builder.model());
    add_model(builder, ids, stream, result);
  }
  for (const ImageGroup& group : ground.linked_groups()) {
    if (group.size() < (result.models.empty() ? 2 : kLeastCheckedImages)) return;
    add_models_from_seeds(Excerpt(ground, group).ground(), group, on_progress, stream, result);
  }
}

Attempt attempt(const Capture& capture, const MatchGraph& graph, const PartSizes& sizes,
                const MapperProgress& on_progress, const Stream& stream) {
  Groundwork ground{capture, graph, first_cameras(capture, stream),
                    std::vector<bool>(capture.images.size(), true)};
  Attempt result{{}, std::vector<double>(capture.images.size())};
  const auto report = [&](std::size_t more) { on_progress(result.placed + more); };
  ImageGroup all(capture.images.size());
  std::ranges::iota(all, 0);
  if (all.size() < sizes.least_whole) {
    add_models_from_seeds(ground, all, report, stream, result);
  } else {
    add_models_of_large_capture(ground, all, sizes, report, stream, result);
  }
  std::vector<Model>& models = result.models;
  std::ranges::stable_sort(models, std::greater(),
                           [](const Model& model) { return model.images.size(); });
  // A lone pair is a model only for want of any other.
  while (models.size() > 1 && models.back().images.size() < kLeastCheckedImages) models.pop_back();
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
                                const Stream& stream, const PartSizes& sizes) {
  const MatchGraph graph(capture);
  review_cameras(capture, stream);
  Attempt best = attempt(capture, graph, sizes, on_progress, stream);
  if (!best.shows_zoom) return std::move(best.models);

  // Fewer focal lengths are each known better, so more must prove their worth.
  const std::vector<CaptureCamera> cameras = capture.cameras;
  std::vector<std::uint32_t> camera_of_image;
  camera_of_image.reserve(capture.images.size());
  for (const CaptureImage& image : capture.images) camera_of_image.push_back(image.camera);
  separate_zooms(capture);
  Attempt separate = attempt(capture, graph, sizes, on_progress, stream);
  capture.cameras = cameras;
  for (std::size_t i = 0; i < camera_of_image.size(); ++i) {
    capture.images[i].camera = camera_of_image[i];
  }
  const double strays = group_zooms(capture, separate.focals);
  if (strays > 0 && beats(separate, best, kLeastGainOfZoom * strays)) {
    Attempt grouped = attempt(capture, graph, sizes, on_progress, stream);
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
