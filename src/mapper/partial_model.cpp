#include "mapper/partial_model.h"

#include <algorithm>
#include <utility>

#include "compute/collect.h"
#include "mapper/distinct.h"
#include "tiepoint/detail/threads.h"
#include "tiepoint/lens.h"

namespace tiepoint {

PartialModel::PartialModel(const Capture& capture, const MatchGraph& graph,
                           std::vector<Camera> first_cameras)
    : cameras(std::move(first_cameras)),
      cam_from_world(capture.images.size()),
      capture_(&capture),
      graph_(&graph),
      views_(capture.images.size()),
      directions_(graph.size()),
      point_of_node_(graph.size(), kNoPoint) {}

double PartialModel::pixel_error(Node node, const Vec3d& point) const {
  const std::uint32_t image = graph_->image_of(node);
  return norm(project(camera_of(image), cam_from_world[image] * point) - pixel(node));
}

std::vector<int> PartialModel::camera_users() const {
  std::vector<int> users(cameras.size());
  for (const std::uint32_t image : placed_) ++users[capture_->images[image].camera];
  return users;
}

void PartialModel::place(std::uint32_t image, const Pose& pose) {
  cam_from_world[image] = pose;
  views_[image].is_placed = true;
  placed_.insert(std::ranges::lower_bound(placed_, image), image);
}

void PartialModel::remove(std::uint32_t image) {
  views_[image].is_placed = false;
  std::erase(placed_, image);
  for (Node node = graph_->begin(image); node < graph_->end(image); ++node) {
    const PointId point = point_of(node);
    if (point == kNoPoint) continue;
    detach_if(point, [node](Node each) { return each == node; });
    if (track(point).size() < 2) erase(point);
  }
}

void PartialModel::transform(const Similarity& new_from_old) {
  for (const std::uint32_t image : placed_) {
    cam_from_world[image] = carried(cam_from_world[image], new_from_old);
  }
  const auto carry = [&](std::size_t i) {
    points_[i].position = new_from_old * points_[i].position;
  };
  parallel_for(points_.size(), carry, 16384);
  update_rays(placed_);
}

void PartialModel::update_rays(std::span<const std::uint32_t> images) {
  parallel_for(images.size(), [&](std::size_t i) {
    const std::uint32_t image = images[i];
    const Camera& camera = camera_of(image);
    views_[image].centre = cam_from_world[image].origin();
    views_[image].pixels_per_radian = camera.focal_length() / tolerance_scale(camera);
    const Mat3d world_from_cam = cam_from_world[image].rotation.inverse().matrix();
    for (Node node = graph_->begin(image); node < graph_->end(image); ++node) {
      if (graph_->neighbours(node).empty() && point_of(node) == kNoPoint) continue;
      directions_[node] = (world_from_cam * bearing(camera, pixel(node))).cast<float>();
    }
  });
}

bool PartialModel::sees(std::uint32_t image, PointId point) const {
  const auto nodes = track(point);
  const auto next = std::ranges::lower_bound(nodes, graph_->begin(image));
  return next != nodes.end() && *next < graph_->end(image);
}

std::size_t PartialModel::sighting_count(std::uint32_t image) const {
  const PointId* points = point_of_node_.data();
  return std::count_if(points + graph_->begin(image), points + graph_->end(image),
                       [](PointId point) { return point != kNoPoint; });
}

std::vector<PointId> PartialModel::points_seen_by(std::span<const std::uint32_t> images) const {
  if (images.size() == placed_.size()) return all_points();
  std::vector<PointId> seen;
  for (const std::uint32_t image : images) {
    for (Node node = graph_->begin(image); node < graph_->end(image); ++node) {
      if (point_of(node) != kNoPoint) seen.push_back(point_of(node));
    }
  }
  return distinct(std::move(seen));
}

std::vector<PointId> PartialModel::all_points() const {
  const auto collect = [&](std::size_t point, auto& found) {
    if (!points_[point].track.empty()) found.push_back(static_cast<PointId>(point));
  };
  return parallel_collect<PointId>(points_.size(), collect, 16384);
}

PointId PartialModel::add_point(const Vec3d& position) {
  points_.push_back({position, {}});
  return static_cast<PointId>(points_.size() - 1);
}

void PartialModel::add_points(std::size_t count) {
  points_.reserve(2 * (points_.size() + count));  // Or the next one would move them all.
  points_.resize(points_.size() + count);
}

void PartialModel::attach(Node node, PointId point) {
  if (sees(graph_->image_of(node), point)) return;
  std::vector<Node>& nodes = points_[point].track;
  nodes.reserve(4);
  nodes.insert(std::ranges::lower_bound(nodes, node), node);
  point_of_node_[node] = point;
}

void PartialModel::set_track(PointId point, std::vector<Node> track) {
  for (const Node node : track) point_of_node_[node] = point;
  points_[point].track = std::move(track);
}

std::vector<Node> PartialModel::erase(PointId point) {
  for (const Node node : track(point)) point_of_node_[node] = kNoPoint;
  return std::exchange(points_[point].track, {});
}

}  // namespace tiepoint
