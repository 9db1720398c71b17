#include "io/photo_info.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "io/codec.h"
#include "io/exif.h"

namespace tiepoint {
namespace {

std::string camera_key(const Exif& exif) {
  std::string key;
  const auto add = [&key](const std::string& part) {
    if (!part.empty()) key += (key.empty() ? "" : " | ") + part;
  };
  for (const ExifTag tag :
       {EXIF_TAG_MAKE, EXIF_TAG_MODEL, EXIF_TAG_BODY_SERIAL_NUMBER, EXIF_TAG_LENS_MODEL}) {
    add(exif.text(tag));
  }
  // Phones zoom by cropping, which only the last two show.
  if (const auto mm = exif.positive(EXIF_TAG_FOCAL_LENGTH)) add(fmt::format("{:.4g} mm", *mm));
  if (const auto mm = exif.positive(EXIF_TAG_FOCAL_LENGTH_IN_35MM_FILM)) {
    add(fmt::format("as {} mm", *mm));
  }
  if (const auto zoom = exif.positive(EXIF_TAG_DIGITAL_ZOOM_RATIO); zoom > 1) {
    add(fmt::format("zoom {:.4g}", *zoom));
  }
  return key;
}

std::optional<double> focal_from_equivalent(const Exif& exif, double width, double height) {
  const auto mm = exif.positive(EXIF_TAG_FOCAL_LENGTH_IN_35MM_FILM);
  if (!mm) return std::nullopt;
  return focal_pixels_of_equivalent(*mm, width, height);
}

std::optional<double> focal_from_sensor(const Exif& exif, double width, double height) {
  const auto mm = exif.positive(EXIF_TAG_FOCAL_LENGTH);
  const auto resolution = exif.positive(EXIF_TAG_FOCAL_PLANE_X_RESOLUTION);
  const double unit = exif.positive(EXIF_TAG_FOCAL_PLANE_RESOLUTION_UNIT).value_or(2);
  if (!mm || !resolution || unit < 2 || unit > 4) return std::nullopt;
  const double unit_mm[] = {25.4, 10, 1};
  const double pixels_per_mm = *resolution / unit_mm[static_cast<int>(unit) - 2];

  // The resolution counts pixels of the image as it was taken, which may since have been scaled,
  // turned, or cropped along one side.
  const double taken_width = exif.positive(EXIF_TAG_PIXEL_X_DIMENSION).value_or(width);
  const double taken_height = exif.positive(EXIF_TAG_PIXEL_Y_DIMENSION).value_or(height);
  const auto [taken_short, taken_long] = std::minmax(taken_width, taken_height);
  // An editor that rewrites the size but not the resolution describes a sensor that nobody makes.
  const double sensor_mm = taken_long / pixels_per_mm;
  if (sensor_mm < 3 || sensor_mm > 60) return std::nullopt;
  return *mm * pixels_per_mm *
         std::max(std::max(width, height) / taken_long, std::min(width, height) / taken_short);
}

}  // namespace

double focal_pixels_of_equivalent(double millimetres, double width, double height) {
  return millimetres * std::hypot(width, height) / std::hypot(36.0, 24.0);
}

PhotoInfo read_photo_info(const std::filesystem::path& path) {
  const PhotoHeader header = read_photo_header(path);
  const Exif exif(header.exif);
  PhotoInfo info{header.width, header.height, camera_key(exif), std::nullopt};
  info.orientation = header.orientation();
  info.gps_position = exif.gps_position();
  info.has_gps_altitude = exif.gps_number(EXIF_TAG_GPS_ALTITUDE).has_value();
  if (const auto metres = exif.gps_number(EXIF_TAG_GPS_H_POSITIONING_ERROR); metres > 0) {
    info.gps_accuracy = metres;
  }
  const double long_side = std::max(info.width, info.height);
  for (const auto method : {focal_from_equivalent, focal_from_sensor}) {
    const std::optional<double> focal = method(exif, info.width, info.height);
    // From 7 mm to 1,440 mm on a full frame.
    if (focal >= 0.2 * long_side && focal <= 40 * long_side) {
      info.focal_pixels = focal;
      break;
    }
  }
  return info;
}

}  // namespace tiepoint
