// A model while it is being built.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "factors/bundle_adjustment.h"
#include "mapper/match_graph.h"
#include "scene/capture.h"
#include "tiepoint/pose.h"
#include "tiepoint/similarity.h"

namespace tiepoint {

using PointId = std::uint32_t;
inline constexpr PointId kNoPoint = std::numeric_limits<PointId>::max();

/// The standard deviation of a keypoint's coordinate, in pixels: a part that all share, from the
/// lens and the sensor, and a part that grows with the keypoint's scale.
struct KeypointNoise {
  double floor = 0.5;
  double per_scale = 0.1;
};

/// The pose of a camera that moves with the world.
inline Pose carried(const Pose& cam_from_old, const Similarity& new_from_old) {
  const Rotation rotation = cam_from_old.rotation * new_from_old.rotation.inverse();
  return {rotation, -(rotation * (new_from_old * cam_from_old.origin()))};
}

/// Each step of the mapper decides in parallel from one state and then applies its decisions in a
/// fixed order, so no result depends on the threads. Edits cost what they change, not the model's
/// size.
class PartialModel {
 public:
  PartialModel(const Capture& capture, const MatchGraph& graph, std::vector<Camera> cameras);

  [[nodiscard]] const Capture& capture() const { return *capture_; }
  [[nodiscard]] const MatchGraph& graph() const { return *graph_; }

  // Cameras and poses, indexed as in the capture. After changing them, call update_rays().
  std::vector<Camera> cameras;
  std::vector<Pose> cam_from_world;
  KeypointNoise noise;
  std::vector<PositionPrior> position_priors;  ///< Their views are images.

  [[nodiscard]] const Camera& camera_of(std::uint32_t image) const {
    return cameras[capture_->images[image].camera];
  }
  [[nodiscard]] Vec2d pixel(Node node) const {
    return capture_->images[graph_->image_of(node)]
        .keypoints[graph_->keypoint_of(node)]
        .cast<double>();
  }

  [[nodiscard]] double scale(Node node) const {
    return capture_->images[graph_->image_of(node)].scales[graph_->keypoint_of(node)];
  }
  [[nodiscard]] double variance(Node node) const {
    return square(noise.floor) + square(noise.per_scale * scale(node));
  }
  /// The distance from a keypoint in a placed image to where the point projects.
  [[nodiscard]] double pixel_error(Node node, const Vec3d& point) const;

  /// By rising index.
  [[nodiscard]] const std::vector<std::uint32_t>& placed() const { return placed_; }
  [[nodiscard]] bool is_placed(std::uint32_t image) const { return views_[image].is_placed; }
  /// For each camera, how many placed images it took.
  [[nodiscard]] std::vector<int> camera_users() const;
  void place(std::uint32_t image, const Pose& pose);
  /// Also takes the image out of all tracks, and erases the points that are then seen once.
  void remove(std::uint32_t image);

  /// Moves all poses and points.
  void transform(const Similarity& new_from_old);

  // The line of sight of a matched keypoint in a placed image, in the world's frame.
  void update_rays(std::span<const std::uint32_t> images);
  [[nodiscard]] const Vec3d& centre(std::uint32_t image) const { return views_[image].centre; }
  [[nodiscard]] const Vec3d& origin(Node node) const { return view(node).centre; }
  [[nodiscard]] Vec3d direction(Node node) const { return directions_[node].cast<double>(); }
  /// At the image's centre, over tolerance_scale().
  [[nodiscard]] double pixels_per_radian(Node node) const { return view(node).pixels_per_radian; }

  /// The square of the angle by which the line of sight misses a point, in pixels at the image's
  /// centre over tolerance_scale(). Infinite for a point behind the camera.
  [[nodiscard]] double squared_miss(Node node, const Vec3d& point) const {
    const Vec3d offset = point - origin(node);
    const double depth = dot(offset, direction(node));
    if (!(depth > 0)) return std::numeric_limits<double>::infinity();
    return squared_norm(cross(offset, direction(node))) *
           square(view(node).pixels_per_radian / depth);
  }

  [[nodiscard]] PointId point_of(Node node) const { return point_of_node_[node]; }
  [[nodiscard]] const Vec3d& position(PointId point) const { return points_[point].position; }
  /// One keypoint an image at most, by rising image. An erased point has none.
  [[nodiscard]] std::span<const Node> track(PointId point) const { return points_[point].track; }
  [[nodiscard]] bool sees(std::uint32_t image, PointId point) const;
  [[nodiscard]] std::size_t sighting_count(std::uint32_t image) const;
  /// By rising id.
  [[nodiscard]] std::vector<PointId> points_seen_by(std::span<const std::uint32_t> images) const;
  [[nodiscard]] std::vector<PointId> all_points() const;

  PointId add_point(const Vec3d& position);
  /// With the next ids, and no tracks.
  void add_points(std::size_t count);

  // Threads may call these at once, for different points.
  void move(PointId point, const Vec3d& position) { points_[point].position = position; }
  /// Adds a free keypoint to the track, unless its image is there already.
  void attach(Node node, PointId point);
  /// For a point that has none, from free keypoints.
  void set_track(PointId point, std::vector<Node> track);
  template <class Predicate>
  void detach_if(PointId point, const Predicate& is_unwanted) {
    std::erase_if(points_[point].track, [&](Node node) {
      if (!is_unwanted(node)) return false;
      point_of_node_[node] = kNoPoint;
      return true;
    });
  }
  /// Returns the keypoints that it frees.
  std::vector<Node> erase(PointId point);

 private:
  struct View {
    Vec3d centre{};
    double pixels_per_radian = 0;
    bool is_placed = false;
  };

  struct Point {
    Vec3d position{};
    std::vector<Node> track;
  };

  [[nodiscard]] const View& view(Node node) const { return views_[graph_->image_of(node)]; }

  const Capture* capture_;
  const MatchGraph* graph_;
  std::vector<View> views_;
  std::vector<std::uint32_t> placed_;
  LargeArray<Vec3f> directions_;
  LargeArray<PointId> point_of_node_;
  std::vector<Point> points_;
};

}  // namespace tiepoint
