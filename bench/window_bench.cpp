// A sliding window, with the ready-made factor and with a user's, whose derivatives are automatic.
// optimize.py sets it beside Ceres.
//
// usage: window_bench [THREADS]
#include <tiepoint/graph/reprojection.h>

#include "window_scene.h"

namespace tiepoint::graph {
namespace {

constexpr CameraModel kModel = CameraModel::kSimplePinhole;

struct Automatic : Joins<Pose3Variable, PointVariable> {
  static constexpr int kResiduals = 2;
  using Data = Vec2d;

  template <class T>
  static Vec2<T> residual(const Vec2<T>& pixel, const Pose3<T>& pose, const Vec3<T>& point) {
    const Vec3<T> local = pose.rotation.inverse() * (point - pose.translation);
    return Vec2<T>{local[0], local[1]} * (window::kFocal / local[2]) - pixel;
  }
};

class Window {
 public:
  Window(bool is_automatic, int threads) : is_automatic_(is_automatic), threads_(threads) {
    graph_.fix(camera_);
  }

  void add_pose(const window::Point& c) {
    poses_.push_back(graph_.add_variable<Pose3Variable>({{}, {c[0], c[1], c[2]}}));
  }
  void add_point(const window::Point& p) {
    points_.push_back(graph_.add_variable<PointVariable>({p[0], p[1], p[2]}));
  }
  void add_sighting(int pose, int point, const std::array<double, 2>& pixel) {
    if (is_automatic_) {
      graph_.add_factor<Automatic>({poses_[pose], points_[point]}, {pixel[0], pixel[1]});
    } else {
      graph_.add_factor<Reprojection<kModel>>({poses_[pose], camera_, points_[point]},
                                              Vec3d{pixel[0], pixel[1], 1}.cast<float>());
    }
  }
  void remove_pose(int pose) { graph_.remove(poses_[pose]); }
  void remove_point(int point) { graph_.remove(points_[point]); }
  void fix_pose(int pose) { graph_.fix(poses_[pose]); }
  double solve() {
    return graph_
        .solve({.threads = threads_, .max_iterations = window::kIterations, .cost_tolerance = 0})
        .final_cost;
  }

 private:
  bool is_automatic_;
  int threads_;
  Graph graph_;
  Variable<CameraVariable<kModel>> camera_ =
      graph_.add_variable<CameraVariable<kModel>>({window::kFocal, 0, 0});
  std::vector<Variable<Pose3Variable>> poses_;
  std::vector<Variable<PointVariable>> points_;
};

}  // namespace
}  // namespace tiepoint::graph

int main(int count, char** arguments) try {
  for (const bool is_automatic : {false, true}) {
    tiepoint::graph::Window optimiser(is_automatic, count > 1 ? std::stoi(arguments[1]) : 0);
    window::slide(optimiser, is_automatic ? "automatic" : "ready-made");
  }
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
