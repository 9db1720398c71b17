#include "mapper/pieces.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "mapper/excerpt.h"
#include "mapper/growth.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint {
namespace {

constexpr std::size_t kSeeds = 4;  // A part has little time, and little to lose by a fair seed.

/// The model of an excerpt, with the images and nodes of the whole.
struct Grown {
  Grown(const PartialModel& model, std::span<const std::uint32_t> whole_images,
        const MatchGraph& whole)
      : noise(model.noise) {
    for (const std::uint32_t image : model.placed()) {
      images.push_back(whole_images[image]);
      poses.push_back(model.cam_from_world[image]);
      cameras.push_back(model.camera_of(image));
    }
    const MatchGraph& graph = model.graph();
    for (const PointId point : model.all_points()) {
      positions.push_back(model.position(point));
      for (const Node node : model.track(point)) {
        nodes.push_back(whole.begin(whole_images[graph.image_of(node)]) + graph.keypoint_of(node));
      }
      track_starts.push_back(nodes.size());
    }
  }

  KeypointNoise noise;
  // One entry an image.
  ImageGroup images;
  std::vector<Pose> poses;
  std::vector<Camera> cameras;

  std::vector<Vec3d> positions;
  std::vector<std::size_t> track_starts{0};
  std::vector<Node> nodes;
};

std::vector<Grown> grow_part(const Groundwork& whole, std::span<const std::uint32_t> images,
                             const MapperProgress& on_progress) {
  Excerpt excerpt(whole, images);
  Groundwork& ground = excerpt.ground();
  std::vector<Grown> all;
  while (const auto builder = grow_largest(ground, kSeeds, on_progress, Stream())) {
    const PartialModel& model = builder->model();
    ground.take(model);
    if (model.placed().size() < kLeastCheckedImages || !explains_its_matches(model)) continue;
    all.emplace_back(model, images, whole.graph);
  }
  return all;
}

/// Each placed image has a say.
void take_middle_estimates(std::span<const Grown> all, PartialModel& model) {
  const auto middle = [](auto& values, auto key) {
    std::ranges::stable_sort(values, {}, key);
    return values[values.size() / 2];
  };
  std::map<std::uint32_t, std::vector<const Camera*>> found;
  std::vector<KeypointNoise> noises;
  for (const Grown& grown : all) {
    for (std::size_t i = 0; i < grown.images.size(); ++i) {
      found[model.capture().images[grown.images[i]].camera].push_back(&grown.cameras[i]);
      noises.push_back(grown.noise);
    }
  }
  for (auto& [id, cameras] : found) model.cameras[id] = *middle(cameras, &Camera::focal_length);
  if (!noises.empty()) model.noise = middle(noises, &KeypointNoise::floor);
}

}  // namespace

std::vector<Piece> grow_pieces(const Groundwork& ground, std::span<const ImageGroup> parts,
                               const MapperProgress& on_progress, PartialModel& model) {
  std::vector<std::vector<Grown>> of_part(parts.size());
  std::mutex mutex;
  std::size_t placed = 0;
  parallel_for(parts.size(), [&](std::size_t i) {
    std::size_t counted = 0;
    of_part[i] = grow_part(ground, parts[i], [&](std::size_t own) {
      const std::scoped_lock lock(mutex);
      placed += max(own, counted) - counted;
      counted = max(own, counted);
      on_progress(placed);
    });
  });
  std::vector<Grown> all;
  for (std::vector<Grown>& some : of_part) std::ranges::move(some, std::back_inserter(all));
  take_middle_estimates(all, model);

  std::vector<Piece> pieces;
  PointId points = 0;
  for (const Grown& grown : all) {
    for (std::size_t i = 0; i < grown.images.size(); ++i) {
      model.place(grown.images[i], grown.poses[i]);
    }
    pieces.push_back({grown.images, points, static_cast<PointId>(points + grown.positions.size())});
    points = pieces.back().end_point;
  }
  model.add_points(points);
  parallel_for(all.size(), [&](std::size_t piece) {
    const Grown& grown = all[piece];
    for (PointId i = 0; i < grown.positions.size(); ++i) {
      model.move(pieces[piece].first_point + i, grown.positions[i]);
      model.set_track(pieces[piece].first_point + i,
                      {grown.nodes.data() + grown.track_starts[i],
                       grown.nodes.data() + grown.track_starts[i + 1]});
    }
  });
  model.update_rays(model.placed());
  return pieces;
}

}  // namespace tiepoint
