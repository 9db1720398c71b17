// What a photo's headers say about it and its camera.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>

namespace tiepoint {

struct PhotoInfo {
  int width = 0;  ///< As stored, whatever the EXIF orientation.
  int height = 0;
  /// Make, model, serial number, lens, focal length and digital zoom as EXIF gives them; empty if
  /// it gives none. Photos of one size and one key share their intrinsics.
  std::string camera_key;
  /// In pixels of the stored image. A first guess: cameras round it, and cropping spoils it.
  std::optional<double> focal_pixels;
  std::optional<std::array<double, 3>> gps_position{};  ///< As Exif gives it.
  bool has_gps_altitude = false;
  std::optional<double> gps_accuracy{};  ///< Metres along the ground, as the receiver states it.
  int orientation = 1;                   ///< As PhotoHeader gives it.
};

/// The focal length that gives an image the diagonal angle of view that `millimetres` give a frame
/// of 36 × 24 mm.
double focal_pixels_of_equivalent(double millimetres, double width, double height);

/// Decodes no pixels. Throws as read_grey_image does, for what the headers show.
PhotoInfo read_photo_info(const std::filesystem::path& path);

}  // namespace tiepoint
