// One call of each estimator, on matches with half a pixel of noise that are already on the device.
// The arguments are the number of matches and the percentage of inliers.
#include <benchmark/benchmark.h>
#include <tiepoint/error.h>
#include <tiepoint/estimation.h>

#include <random>
#include <string>
#include <vector>

namespace tiepoint {
namespace {

constexpr Camera kCamera{CameraModel::kSimplePinhole, 1000, 1000, {1000, 500, 500}};

struct Matches {
  Buffer<Vec2d> first, second;
  Buffer<Vec3d> points;
};

Matches make_matches(std::int64_t count, double inlier_share, bool is_flat, const Stream& stream) {
  std::mt19937_64 engine(count);
  const auto uniform = [&](double low, double high) {
    return std::uniform_real_distribution(low, high)(engine);
  };
  std::normal_distribution noise(0.0, 0.5);
  const auto observe = [&](const Vec3d& point) {
    return Vec2d{500 + 1000 * point[0] / point[2] + noise(engine),
                 500 + 1000 * point[1] / point[2] + noise(engine)};
  };
  const auto any_ray = [&] { return Vec3d{uniform(-0.5, 0.5), uniform(-0.5, 0.5), 1}; };
  const Pose second_from_first{Rotation::exp({0.02, 0.15, -0.05}), {-1, 0.1, 0.2}};
  std::vector<Vec2d> first;
  std::vector<Vec2d> second;
  std::vector<Vec3d> points;
  for (std::int64_t i = 0; i < count; ++i) {
    points.push_back(any_ray() * (is_flat ? 6 : uniform(3, 9)));
    first.push_back(observe(points.back()));
    second.push_back(
        observe(uniform(0, 1) < inlier_share ? second_from_first * points.back() : any_ray()));
  }
  return {to_device(first, stream), to_device(second, stream), to_device(points, stream)};
}

/// `estimate(matches, options, stream)` gives the number of inliers.
template <class Function>
void add(const std::string& name, bool is_flat, Function estimate) {
  for (const char* device : {"cpu", "cuda"}) {
    const auto run = [=](benchmark::State& state) {
      Stream stream;
      try {
        stream = Stream(choose_device(device).device);
      } catch (const DeviceError& error) {
        state.SkipWithError(error.what());
        return;
      }
      const Matches matches =
          make_matches(state.range(0), static_cast<double>(state.range(1)) / 100, is_flat, stream);
      EstimationOptions options;
      double inliers = 0;
      while (state.KeepRunning()) {
        inliers += estimate(matches, options, stream);
        ++options.seed;
      }
      state.counters["inliers"] = {inliers, benchmark::Counter::kAvgIterations};
    };
    benchmark::RegisterBenchmark((name + "/" + device).c_str(), run)
        ->ArgsProduct({{200, 2000}, {80, 40}})
        ->UseRealTime()
        ->Unit(benchmark::kMicrosecond);
  }
}

[[maybe_unused]] const bool is_registered = [] {
  using Options = const EstimationOptions&;
  add("relative_pose", false, [](const Matches& m, Options options, const Stream& stream) {
    return estimate_relative_pose(m.first, m.second, kCamera, kCamera, options, stream)
        .inlier_count;
  });
  add("fundamental", false, [](const Matches& m, Options options, const Stream& stream) {
    return estimate_fundamental(m.first, m.second, options, stream).inlier_count;
  });
  add("homography", true, [](const Matches& m, Options options, const Stream& stream) {
    return estimate_homography(m.first, m.second, options, stream).inlier_count;
  });
  add("absolute_pose", false, [](const Matches& m, Options options, const Stream& stream) {
    return estimate_absolute_pose(m.second, m.points, kCamera, options, stream).inlier_count;
  });
  return true;
}();

}  // namespace
}  // namespace tiepoint
