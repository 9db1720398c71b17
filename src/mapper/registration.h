// Placing more images among the points that a model has.
#pragma once

#include <cstdint>
#include <vector>

#include "mapper/partial_model.h"
#include "tiepoint/stream.h"

namespace tiepoint {

/// Remembers failures, so that an image is tried again only when it sees clearly more points.
class Registrar {
 public:
  enum class Order : std::uint8_t {
    kBySupport,
    /// An image also waits for its closest partners, and goes by their points, which takes more
    /// rounds. A look-alike shares less with it than they do, however many points it offers.
    kByPartners
  };

  /// Of the most matches that any partner has, what a close one has.
  static constexpr double kCloseShare = 0.9;

  Registrar(const std::vector<bool>& is_available, Order order);

  /// Places, in one batch, every image that is nearly as well supported as the best one, and joins
  /// its inliers to their tracks. Weaker ones wait: a look-alike facade can also give a pose, but
  /// the true neighbours will give a better one. Returns the images, which are none only if no
  /// image can be placed.
  std::vector<std::uint32_t> place_ready_images(PartialModel& model, const Stream& stream);

 private:
  std::vector<std::uint32_t> points_needed_;  // For each image, to be worth a try.
  Order order_;
};

}  // namespace tiepoint
