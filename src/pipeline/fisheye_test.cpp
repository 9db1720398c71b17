#include <fmt/format.h>

#include "io/jpeg_codec.h"
#include "synthetic/courtyard.h"
#include "testing/pose_errors.h"
#include "testing/support.h"
#include "tiepoint/lens.h"
#include "tiepoint/reconstruct.h"

namespace tiepoint {
namespace {

using Fisheye = DeviceTest;
TIEPOINT_ON_EACH_DEVICE(Fisheye);

TEST_P(Fisheye, IsFoundInPhotosThatDoNotSaySo) {
  constexpr int kPhotos = 7;
  const Camera camera = centred_camera(CameraModel::kOpenCvFisheye, 720, 540, 260);  // 198° across.
  RayGrid lens{camera.width, camera.height, {}};
  for (int y = 0; y < camera.height; ++y) {
    for (int x = 0; x < camera.width; ++x) {
      lens.rays.push_back(bearing(camera, {x + 0.5, y + 0.5}).cast<float>());
    }
  }
  const ScratchFolder folder;
  const Stage stage = build_courtyard(0);
  Model truth;
  for (int i = 0; i < kPhotos; ++i) {
    const Pose pose = viewpoint(0, i, kPhotos);
    truth.images.push_back({fmt::format("{}.jpg", i), 0, pose, {}});
    write_file(folder.path() / truth.images.back().name,
               encode_jpeg(trace_photo(stage, lens, pose), 94, {}));
  }
  ReconstructOptions options;
  options.device = GetParam();
  options.max_features = 2048;
  for (const char* asked : {"auto", "fisheye"}) {
    SCOPED_TRACE(asked);
    options.camera = asked;
    const Model model = reconstruct(folder.path(), folder.path() / "out", options).models.at(0);
    EXPECT_EQ(model.images.size(), kPhotos);
    EXPECT_EQ(model.cameras.at(0).model, camera.model);
    EXPECT_NEAR(model.cameras[0].focal_length(), 260, 3);
    EXPECT_LT(worst_pair_error(model, truth), 0.7);
  }
}

}  // namespace
}  // namespace tiepoint
