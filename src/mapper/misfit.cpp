#include "mapper/misfit.h"

#include <algorithm>
#include <array>

#include "mapper/points.h"
#include "tiepoint/detail/cholesky.h"
#include "tiepoint/detail/threads.h"
#include "tiepoint/lens.h"

namespace tiepoint {
namespace {

constexpr Node kEnoughKeypoints = 2000;  // Of one image.
constexpr int kCellsAcross = 8;

/// Calls `visit(node, point)` for sightings all over an image, of points that others confirm.
template <class Visit>
void visit_sightings(const PartialModel& model, std::uint32_t image, const Visit& visit) {
  const MatchGraph& graph = model.graph();
  const Node stride = (graph.end(image) - graph.begin(image)) / kEnoughKeypoints + 1;
  for (Node node = graph.begin(image); node < graph.end(image); node += stride) {
    const PointId point = model.point_of(node);
    if (point != kNoPoint && model.track(point).size() > 2) visit(node, model.position(point));
  }
}

/// What turns a residual in pixels into standard deviations under the loss.
double robust_weight(const PartialModel& model, Node node, double squared_pixels) {
  return 1 / sqrt(model.variance(node) + squared_pixels / square(kLossScale));
}

struct Cell {
  Vec2d sum{};
  double squares = 0;
  double count = 0;
};
using Grid = std::array<Cell, square(kCellsAcross)>;

Grid residuals_by_cell(const PartialModel& model, std::uint32_t image) {
  const Camera& camera = model.camera_of(image);
  const auto index = [](double pixel, int size) {
    return std::clamp(static_cast<int>(pixel * kCellsAcross / size), 0, kCellsAcross - 1);
  };
  Grid grid{};
  visit_sightings(model, image, [&](Node node, const Vec3d& point) {
    const Vec2d pixel = model.pixel(node);
    Vec2d miss = project(camera, model.cam_from_world[image] * point) - pixel;
    miss *= robust_weight(model, node, squared_norm(miss));
    Cell& cell =
        grid[index(pixel[1], camera.height) * kCellsAcross + index(pixel[0], camera.width)];
    cell = {cell.sum + miss, cell.squares + squared_norm(miss), cell.count + 1};
  });
  return grid;
}

}  // namespace

std::vector<double> lens_misfits(const PartialModel& model) {
  const std::vector<std::uint32_t>& images = model.placed();
  std::vector<Grid> of_image(images.size());
  parallel_for(images.size(),
               [&](std::size_t i) { of_image[i] = residuals_by_cell(model, images[i]); });
  std::vector<Grid> of_camera(model.cameras.size());
  for (std::size_t i = 0; i < images.size(); ++i) {
    Grid& grid = of_camera[model.capture().images[images[i]].camera];
    for (std::size_t k = 0; k < grid.size(); ++k) {
      const auto& [sum, squares, count] = of_image[i][k];
      grid[k] = {grid[k].sum + sum, grid[k].squares + squares, grid[k].count + count};
    }
  }
  std::vector<double> misfits;
  for (const Grid& grid : of_camera) {
    double explained = 0;
    double all = 0;
    for (const auto& [sum, squares, count] : grid) {
      if (count > 1) explained += (squared_norm(sum) - squares) / (count - 1);
      all += squares;
    }
    misfits.push_back(all > 0 ? explained / all : 0);
  }
  return misfits;
}

double zoom_misfit(const PartialModel& model, std::uint32_t image) {
  // The normal equations of the turn, the shift and, last, the zoom.
  Matrix<double, 7, 7> normal{};
  Vector<double, 7> gradient{};
  double squares = 0;
  double count = 0;
  const Pose& pose = model.cam_from_world[image];
  const double focal = model.camera_of(image).focal_length();
  visit_sightings(model, image, [&](Node node, const Vec3d& point) {
    const Vec3d local = pose * point;
    const Vec3d ray = normalized(local);
    const Vec3d miss = ray - pose.rotation * model.direction(node);
    const double weight = square(focal * robust_weight(model, node, squared_norm(miss * focal)));
    const Mat3d across = Mat3d::identity() - ray * ray.transposed();
    Matrix<double, 3, 7> jacobian;
    jacobian.set_block(0, 0, cross_matrix(ray));
    jacobian.set_block(0, 3, across / norm(local));
    jacobian.set_block(0, 6, across.col(2) * ray[2]);
    normal += jacobian.transposed() * jacobian * weight;
    gradient += jacobian.transposed() * miss * weight;
    squares += squared_norm(miss) * weight;
    ++count;
  });
  const Cholesky<double, 7> factors(normal);
  if (count < 20 || !factors.succeeded()) return 0;
  return square(factors.solve_lower(gradient)[6]) / squares - 1 / count;
}

}  // namespace tiepoint
