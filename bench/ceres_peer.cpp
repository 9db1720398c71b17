// Ceres on a BAL or g2o file, or on a sliding window, for optimize.py, which compiles it.
//
// usage: ceres_peer FILE GOAL THREADS SOLVER SPARSE_LIBRARY
// Prints the seconds from arrays in memory until the cost is below GOAL, or "inf". In a BAL file
// whose name ends in .one-term, cameras have no k2. With "window" for FILE, prints what
// window_bench does.
#include <ceres/ceres.h>
#include <ceres/rotation.h>

#include <Eigen/Eigenvalues>
#include <chrono>
#include <deque>
#include <fstream>
#include <iostream>
#include <map>

#include "window_scene.h"

namespace {

using Clock = std::chrono::steady_clock;

template <int CameraSize>
struct Sighting {
  int camera, point;
  double x, y;

  template <class T>
  bool operator()(const T* c, const T* position, T* error) const {
    T p[3];
    ceres::AngleAxisRotatePoint(c, position, p);
    const T u = -(p[0] + c[3]) / (p[2] + c[5]), v = -(p[1] + c[4]) / (p[2] + c[5]);
    const T r2 = u * u + v * v;
    T bend = c[7];
    if constexpr (CameraSize == 9) bend += c[8] * r2;
    const T scale = c[6] * (1.0 + r2 * bend);
    error[0] = scale * u - x;
    error[1] = scale * v - y;
    return true;
  }
};

/// A pose has Size numbers, and an error Dimension.
template <int Size, int Dimension>
struct Edge {
  using Pose = Eigen::Vector<double, Size>;
  int a, b;
  Pose measured;
  Eigen::Matrix<double, Dimension, Dimension> root;

  template <class T>
  bool operator()(const T* from, const T* to, T* residual) const {
    Eigen::Vector<T, Dimension> error;
    if constexpr (Size == 3) {
      const Eigen::Vector2<T> offset(to[0] - from[0], to[1] - from[1]);
      const T angle = to[2] - from[2] - measured[2];
      error << Eigen::Rotation2D(-measured[2]).matrix() *
                   (Eigen::Rotation2D<T>(-from[2]) * offset - measured.template head<2>()),
          angle - 2 * M_PI * floor(angle / (2 * M_PI) + 0.5);
    } else {
      using Turn = Eigen::Quaternion<T>;
      using Shift = Eigen::Vector3<T>;
      const Turn back = Turn(from + 3).conjugate();
      const Turn undo = Eigen::Quaterniond(measured.data() + 3).conjugate().cast<T>();
      const Turn turn = undo * back * Turn(to + 3);
      error << undo * (back * (Shift(to) - Shift(from)) - measured.template head<3>()),
          turn.vec() * (turn.w() < 0.0 ? -1.0 : 1.0);
    }
    Eigen::Map<Eigen::Vector<T, Dimension>>{residual} = root * error;
    return true;
  }
};

class Race : public ceres::IterationCallback {
 public:
  explicit Race(char** arguments) : goal_(std::stod(arguments[2])) {
    options_.num_threads = std::stoi(arguments[3]);
    CHECK(StringToLinearSolverType(arguments[4], &options_.linear_solver_type));
    CHECK(StringToSparseLinearAlgebraLibraryType(arguments[5],
                                                 &options_.sparse_linear_algebra_library_type));
    options_.max_num_iterations = 200;
    options_.logging_type = ceres::SILENT;
    options_.callbacks = {this};
  }

  [[nodiscard]] const ceres::Solver::Options& options() const { return options_; }

  template <class Build>
  double time(Build build) {
    const auto start = Clock::now();
    ceres::Problem problem;
    build(problem);
    ceres::Solver::Summary summary;
    ceres::Solve(options_, &problem, &summary);
    if (summary.termination_type != ceres::USER_SUCCESS) return HUGE_VAL;
    return std::chrono::duration<double>(end_ - start).count();
  }

  ceres::CallbackReturnType operator()(const ceres::IterationSummary& step) override {
    end_ = Clock::now();
    return step.cost < goal_ ? ceres::SOLVER_TERMINATE_SUCCESSFULLY : ceres::SOLVER_CONTINUE;
  }

 private:
  double goal_;
  ceres::Solver::Options options_;
  Clock::time_point end_;
};

template <int CameraSize>
double race_on_bundle(std::istream& file, Race& race) {
  using Sighting = Sighting<CameraSize>;
  int cameras = 0, points = 0, count = 0;
  file >> cameras >> points >> count;
  std::vector<Sighting> sightings(count);
  for (auto& [camera, point, x, y] : sightings) file >> camera >> point >> x >> y;
  std::vector<double> state(9 * cameras + 3 * points);
  for (double& number : state) file >> number;
  return race.time([&](ceres::Problem& problem) {
    for (const Sighting& seen : sightings) {
      problem.AddResidualBlock(
          new ceres::AutoDiffCostFunction<Sighting, 2, CameraSize, 3>(new Sighting(seen)), nullptr,
          &state[9 * seen.camera], &state[9 * cameras + 3 * seen.point]);
    }
  });
}

template <int Size, int Dimension>
double race_on_pose_graph(std::istream& file, Race& race) {
  using E = Edge<Size, Dimension>;
  std::map<int, typename E::Pose> poses;
  std::vector<E> edges;
  const auto read_pose = [&](typename E::Pose& pose) {
    for (double& number : pose) file >> number;
    if constexpr (Size == 7) pose.template tail<4>().normalize();
  };
  for (std::string tag; file >> tag;) {
    int id = 0;
    file >> id;
    if (tag.starts_with("VERTEX")) {
      read_pose(poses[id]);
      continue;
    }
    E& edge = edges.emplace_back(id);
    file >> edge.b;
    read_pose(edge.measured);
    for (int i = 0; i < Dimension; ++i) {
      for (int j = i; j < Dimension; ++j) file >> edge.root(j, i);
    }
    const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> eigen(edge.root);
    edge.root =
        eigen.eigenvalues().cwiseMax(0).cwiseSqrt().asDiagonal() * eigen.eigenvectors().transpose();
  }
  return race.time([&](ceres::Problem& problem) {
    for (const E& edge : edges) {
      problem.AddResidualBlock(
          new ceres::AutoDiffCostFunction<E, Dimension, Size, Size>(new E(edge)), nullptr,
          poses.at(edge.a).data(), poses.at(edge.b).data());
    }
    if constexpr (Size == 7) {
      auto* manifold =
          new ceres::ProductManifold<ceres::EuclideanManifold<3>, ceres::EigenQuaternionManifold>;
      for (auto& [id, pose] : poses) problem.SetManifold(pose.data(), manifold);
    }
    problem.SetParameterBlockConstant(poses.begin()->second.data());
  });
}

struct PinholeSighting {
  std::array<double, 2> pixel;

  template <class T>
  bool operator()(const T* pose, const T* position, T* error) const {
    T p[3];
    ceres::AngleAxisRotatePoint(pose, position, p);
    const T scale = window::kFocal / (p[2] + pose[5]);
    error[0] = (p[0] + pose[3]) * scale - pixel[0];
    error[1] = (p[1] + pose[4]) * scale - pixel[1];
    return true;
  }
};

class Window {
 public:
  explicit Window(ceres::Solver::Options options) : options_(std::move(options)) {
    options_.callbacks.clear();
    options_.max_num_iterations = window::kIterations;
    options_.function_tolerance = options_.gradient_tolerance = options_.parameter_tolerance = 0;
  }

  void add_pose(const window::Point& centre) {
    poses_.push_back({0, 0, 0, -centre[0], -centre[1], -centre[2]});
    problem_.AddParameterBlock(poses_.back().data(), 6);
  }
  void add_point(const window::Point& position) { points_.push_back(position); }
  void add_sighting(int pose, int point, const std::array<double, 2>& pixel) {
    problem_.AddResidualBlock(
        new ceres::AutoDiffCostFunction<PinholeSighting, 2, 6, 3>(new PinholeSighting{pixel}),
        nullptr, poses_[pose].data(), points_[point].data());
  }
  void remove_pose(int pose) { problem_.RemoveParameterBlock(poses_[pose].data()); }
  void remove_point(int point) { problem_.RemoveParameterBlock(points_[point].data()); }
  void fix_pose(int pose) { problem_.SetParameterBlockConstant(poses_[pose].data()); }
  double solve() {
    ceres::Solver::Summary summary;
    ceres::Solve(options_, &problem_, &summary);
    return summary.final_cost;
  }

 private:
  ceres::Solver::Options options_;
  ceres::Problem problem_{ceres::Problem::Options{.enable_fast_removal = true}};
  std::deque<std::array<double, 6>> poses_;
  std::deque<window::Point> points_;
};

}  // namespace

int main(int /*count*/, char** arguments) {
  Race race(arguments);
  const std::string name = arguments[1];
  if (name == "window") {
    Window window(race.options());
    window::slide(window, "ceres");
    return 0;
  }
  std::ifstream file(arguments[1]);
  std::string tag;
  file >> tag;
  file.seekg(0);
  std::cout << (tag == "VERTEX_SE2"           ? race_on_pose_graph<3, 3>(file, race)
                : tag == "VERTEX_SE3:QUAT"    ? race_on_pose_graph<7, 6>(file, race)
                : name.ends_with(".one-term") ? race_on_bundle<8>(file, race)
                                              : race_on_bundle<9>(file, race));
}
