#include "io/bal.h"

#include <iterator>
#include <limits>

#include "core/limits.h"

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

std::size_t take_count(TextReader& text, std::string_view what, std::size_t most) {
  const std::int64_t count = text.take_integer(what);
  if (count < 0 || std::cmp_greater(count, most)) {
    text.refuse(fmt::format("{} is {}: expected 0 to the limit of {}", what, count, most));
  }
  return count;
}

}  // namespace

BalProblem read_bal(TextReader& text) {
  text.find_field();
  const std::size_t cameras = take_count(text, "the count of cameras", kMaxImages);
  const std::size_t points = take_count(text, "the count of points", kMaxBalEntries);
  const std::size_t sightings = take_count(text, "the count of observations", kMaxBalEntries);
  text.end_line();
  if (2 * (9 * cameras + 3 * points + 4 * sightings) > text.bytes_left()) {
    text.refuse(fmt::format(
        "it announces {} cameras, {} points and {} observations where {} bytes are left; the file "
        "is cut off or corrupt",
        cameras, points, sightings, text.bytes_left()));
  }

  BalProblem problem;
  // Memory is touched only as far as the file bears its counts out.
  problem.sightings.reserve(sightings);
  problem.points.reserve(points);
  while (problem.sightings.size() < sightings) {
    auto& [camera, point, pixel] = problem.sightings.emplace_back();
    text.find_field();
    camera = take_below(text, "an observation's camera", cameras);
    point = take_below(text, "an observation's point", points);
    pixel = text.take_numbers<2>("an observation");
    if (max(abs(pixel[0]), abs(pixel[1])) > std::numeric_limits<float>::max()) {
      text.refuse("an observation is too large for single precision");
    }
    pixel[1] = -pixel[1];
    text.end_line();
  }
  for (std::size_t i = 0; i < cameras; ++i) {
    const auto v = take_spread<9>(text, "a camera");
    if (!std::isfinite(squared_norm(v.block<6, 1>(0, 0))))
      text.refuse("a camera's pose is too large");
    problem.cam_from_world.push_back(
        flipped({Rotation::exp(v.block<3, 1>(0, 0)), v.block<3, 1>(3, 0)}));
    problem.cameras.push_back({CameraModel::kRadial, 0, 0, {v[6], 0, 0, v[7], v[8]}});
  }
  while (problem.points.size() < points) problem.points.push_back(take_spread<3>(text, "a point"));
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
