#include "io/bal.h"

#include <iterator>
#include <limits>

namespace tiepoint {
namespace {

/// Half a turn about x, between the file's camera frame and Tiepoint's, either way.
Pose flipped(const Pose& cam_from_world) { return Pose{{0, {1, 0, 0}}, {}} * cam_from_world; }

/// Numbers may be spread over lines in any way.
template <int N>
Vector<double, N> take_spread(TextReader& text, std::string_view what) {
  Vector<double, N> numbers;
  for (double& number : numbers.entries) {
    text.find_field();
    number = text.take_number(what);
  }
  return numbers;
}

std::uint32_t take_below(TextReader& text, std::string_view what, std::size_t end) {
  const std::int64_t value = text.take_integer(what);
  if (value < 0 || std::cmp_greater_equal(value, end)) {
    text.refuse(fmt::format("{} is {}: expected 0 or more, and less than {}", what, value, end));
  }
  return static_cast<std::uint32_t>(value);
}

}  // namespace

BalProblem read_bal(TextReader& text) {
  constexpr std::size_t kMost = std::numeric_limits<std::uint32_t>::max();
  text.find_field();
  const std::size_t cameras = take_below(text, "the count of cameras", kMost);
  const std::size_t points = take_below(text, "the count of points", kMost);
  const std::size_t sightings = take_below(text, "the count of observations", kMost);
  text.end_line();
  if (2 * (9 * cameras + 3 * points + 4 * sightings) > text.bytes_left()) {
    text.refuse(fmt::format(
        "it announces {} cameras, {} points and {} observations where {} bytes are left; the file "
        "is cut off or corrupt",
        cameras, points, sightings, text.bytes_left()));
  }

  BalProblem problem;
  problem.sightings.resize(sightings);
  for (auto& [camera, point, pixel] : problem.sightings) {
    text.find_field();
    camera = take_below(text, "an observation's camera", cameras);
    point = take_below(text, "an observation's point", points);
    pixel = text.take_numbers<2>("an observation");
    pixel[1] = -pixel[1];
    text.end_line();
  }
  for (std::size_t i = 0; i < cameras; ++i) {
    const auto v = take_spread<9>(text, "a camera");
    problem.cam_from_world.push_back(
        flipped({Rotation::exp(v.block<3, 1>(0, 0)), v.block<3, 1>(3, 0)}));
    problem.cameras.push_back({CameraModel::kRadial, 0, 0, {v[6], 0, 0, v[7], v[8]}});
  }
  problem.points.resize(points);
  for (Vec3d& point : problem.points) point = take_spread<3>(text, "a point");
  if (text.find_field()) text.refuse("more follows the last point; check the counts at the top");
  return problem;
}

std::string format_bal(const BalProblem& problem) {
  std::string text = fmt::format("{} {} {}\n", problem.cameras.size(), problem.points.size(),
                                 problem.sightings.size());
  const auto out = std::back_inserter(text);
  const auto append = [&](const Vec3d& v) {
    fmt::format_to(out, "{}\n{}\n{}\n", v[0], v[1], v[2]);
  };
  for (const auto& [camera, point, pixel] : problem.sightings) {
    fmt::format_to(out, "{} {} {} {}\n", camera, point, pixel[0], -pixel[1]);
  }
  for (std::size_t i = 0; i < problem.cameras.size(); ++i) {
    const Pose pose = flipped(problem.cam_from_world[i]);
    const auto& lens = problem.cameras[i].parameters;
    append(pose.rotation.log());
    append(pose.translation);
    append({lens[0], lens[3], lens[4]});
  }
  for (const Vec3d& point : problem.points) append(point);
  return text;
}

}  // namespace tiepoint
