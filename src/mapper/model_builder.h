// The order of the steps that build one model.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "factors/bundle_adjustment.h"
#include "mapper/joining.h"
#include "mapper/loops.h"
#include "mapper/mapper.h"
#include "mapper/partial_model.h"
#include "mapper/registration.h"
#include "mapper/seed.h"

namespace tiepoint {

class ModelBuilder {
 public:
  /// Only the available images will be placed.
  ModelBuilder(PartialModel start, const std::vector<bool>& is_available,
               MapperProgress on_progress, Stream stream,
               Registrar::Order order = Registrar::Order::kBySupport);

  /// Goes in rounds, from the seed until no more images can be placed: place all that are ready,
  /// grow their tracks, and adjust on a sample of those. The whole model is adjusted only each time
  /// it has grown by a fixed share, so all those adjustments cost a few times the last one.
  void grow(const Seed& seed);
  /// The same, from the images that are placed.
  void grow();
  /// The same, for an empty model, from the pieces that all parts give at once; see join_pieces().
  Joints grow(const Groundwork& ground, std::span<const ImageGroup> parts, bool trusts_parts);

  /// Places what images it can among the points that there are, and leaves those as they are.
  void register_images();

  /// These placed images will neither move nor be removed.
  void pin(std::span<const std::uint32_t> images);

  /// Joins the ends of loops that have drifted apart, and goes on growing from there.
  void close_loops();

  /// If the GPS fixes fit the model, moves it to their frame, where they pull on it from now on.
  void anchor();

  /// Adjusts on all tracks, with every parameter that the data constrain, and drops the outliers.
  void finish();

  /// Moves the model to the frame of its GPS fixes, and returns that; or else makes it upright.
  std::optional<Georeference> orient();

  [[nodiscard]] const PartialModel& model() const { return model_; }

 private:
  [[nodiscard]] bool is_sound(std::uint32_t image) const;
  void settle_new(std::span<const std::uint32_t> images);
  void settle_all();
  void clean_up(std::span<const std::uint32_t> images);
  /// Adjusts all images, so that tracks which were joined across a gap fit.
  void even_out(std::vector<PointId> joined);
  bool try_closing(const Seam& seam);
  /// Adjusts on a sample, with every parameter and lens model that the data call for. Returns
  /// free_centres().
  std::vector<bool> calibrate();
  /// Puts each camera in use whose model is open through `choose`.
  void choose_lenses(Camera (*choose)(const Camera&));
  /// Tries richer models: those that were asked for, and where one is open, what its residuals call
  /// for.
  void complete_cameras(std::span<const PointId> sampled, const std::vector<bool>& frees_centre);
  void keep_if_they_pay(std::vector<Camera> cameras, std::span<const PointId> sampled,
                        const std::vector<bool>& frees_centre);
  /// For each camera, whether its principal point is to be refined.
  std::vector<bool> free_centres(std::span<const PointId> points);
  [[nodiscard]] std::vector<CameraFreedom> full_freedom(
      const std::vector<bool>& frees_centre) const;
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
