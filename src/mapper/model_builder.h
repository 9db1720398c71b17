// The order of the steps that build one model.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "factors/bundle_adjustment.h"
#include "mapper/mapper.h"
#include "mapper/partial_model.h"
#include "mapper/registration.h"
#include "mapper/seed.h"

namespace tiepoint {

class ModelBuilder {
 public:
  /// Only the available images will be placed.
  ModelBuilder(PartialModel start, const std::vector<bool>& is_available,
               MapperProgress on_progress, Stream stream);

  /// Goes in rounds, from the seed until no more images can be placed: place all that are ready,
  /// grow their tracks, and adjust on a sample of those. The whole model is adjusted only each time
  /// it has grown by a fixed share, so all those adjustments cost a few times the last one.
  void grow(const Seed& seed);
  /// The same, from the images that are placed.
  void grow();

  /// Places what images it can among the points that there are, and leaves those as they are.
  void register_images();

  /// These placed images will neither move nor be removed.
  void pin(std::span<const std::uint32_t> images);

  /// Adjusts on all tracks, with every parameter that the data constrain, and drops the outliers.
  void finish();

  [[nodiscard]] const PartialModel& model() const { return model_; }

 private:
  [[nodiscard]] bool is_sound(std::uint32_t image) const;
  void settle_new(std::span<const std::uint32_t> images);
  void settle_all();
  void clean_up(std::span<const std::uint32_t> images);
  /// Tries the cameras that are in their simplest_form() in full, and keeps that if it pays.
  void complete_cameras(std::span<const CameraFreedom> simple_freedom);
  std::vector<CameraFreedom> final_freedom(std::span<const PointId> points);
  BundleSummary adjust(std::span<const std::uint32_t> images, std::span<const PointId> points,
                       std::span<const CameraFreedom> freedom, BundleOptions options);
  void report() const { on_progress_(model_.placed().size()); }

  PartialModel model_;
  std::vector<Camera> start_cameras_;
  std::vector<bool> is_pinned_;
  Registrar registrar_;
  MapperProgress on_progress_;
  Stream stream_;
};

}  // namespace tiepoint
