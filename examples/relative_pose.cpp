// How far a camera turned between two photos: features, matches and a robust pose, on a GPU if
// there is one. It takes no CUDA compiler to build this.
#include <tiepoint/estimation.h>
#include <tiepoint/match.h>
#include <tiepoint/photo.h>
#include <tiepoint/sift.h>

#include <exception>
#include <iostream>
#include <numbers>
#include <string>
#include <vector>

namespace tp = tiepoint;

namespace {

struct View {
  tp::Camera camera;
  std::vector<tp::Keypoint> keypoints;
  tp::DescriptorSet descriptors;
};

View describe(const char* path, double focal, const tp::Stream& stream) {
  const tp::Photo photo = tp::read_grey_image(path);
  const tp::Buffer<std::uint8_t> pixels = tp::to_device(photo.pixels, stream);
  const tp::Features features =
      tp::sift({pixels.data(), photo.width, photo.height, photo.width}, {}, stream);
  const tp::Camera camera{tp::CameraModel::kSimplePinhole,
                          photo.width,
                          photo.height,
                          {focal, photo.width / 2.0, photo.height / 2.0}};
  return {camera, tp::to_host(features.keypoints),
          tp::DescriptorSet({features.descriptors.data(), features.size()}, stream)};
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::cerr << "usage: relative_pose FIRST SECOND FOCAL_PIXELS\n";
    return 2;
  }
  const tp::Stream stream(tp::choose_device().device);
  const View first = describe(argv[1], std::stod(argv[3]), stream);
  const View second = describe(argv[2], std::stod(argv[3]), stream);

  tp::Matches matches = tp::match(first.descriptors, second.descriptors, {}, stream);
  matches.trim();
  std::vector<tp::Vec2d> in_first, in_second;
  for (const tp::Match match : tp::to_host(matches.indices)) {
    in_first.push_back({first.keypoints[match.first].x, first.keypoints[match.first].y});
    in_second.push_back({second.keypoints[match.second].x, second.keypoints[match.second].y});
  }

  const tp::Estimate<tp::Pose> pose =
      tp::estimate_relative_pose(tp::to_device(in_first, stream), tp::to_device(in_second, stream),
                                 first.camera, second.camera, {}, stream);
  if (!pose.success) {
    std::cerr << "The photos do not show the same scene.\n";
    return 1;
  }
  std::cout << norm(pose.model.rotation.log()) * 180 / std::numbers::pi << " degrees, from "
            << pose.inlier_count << " of " << in_first.size() << " matches\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
