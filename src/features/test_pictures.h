// Made-up images for the extractors' tests, and their features on the host.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <random>
#include <vector>

#include "tiepoint/features.h"
#include "tiepoint/image.h"

namespace tiepoint {

inline constexpr double kPi = std::numbers::pi;

struct Picture {
  int width, height;
  std::vector<std::uint8_t> pixels;

  /// `shade` is called with the centre of each pixel.
  template <class Shade>
  Picture(int columns, int rows, Shade shade) : width(columns), height(rows) {
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) {
        pixels.push_back(std::lround(std::clamp<double>(shade(x + 0.5, y + 0.5), 0, 255)));
      }
    }
  }

  [[nodiscard]] std::uint8_t at(double x, double y) const {
    return pixels[static_cast<std::size_t>(y) * width + static_cast<std::size_t>(x)];
  }

  /// By a quarter, from +x toward +y.
  [[nodiscard]] Picture turned() const {
    return {height, width, [&](double x, double y) { return at(y, height - x); }};
  }
  /// Where that takes a keypoint.
  [[nodiscard]] Keypoint turned(Keypoint k) const {
    return {static_cast<float>(height) - k.y, k.x, k.scale, k.angle + static_cast<float>(kPi / 2)};
  }
};

/// An endless pattern of waves from 7 to 70 pixels long, within about 100 of zero.
class Texture {
 public:
  Texture() {
    std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed)
    std::uniform_real_distribution<double> unit;
    for (Wave& wave : waves_) {
      const double frequency = 0.9 * std::pow(0.1, unit(random));
      const double angle = 2 * kPi * unit(random);
      wave = {frequency * std::cos(angle), frequency * std::sin(angle), 2 * kPi * unit(random)};
    }
  }

  double operator()(double x, double y) const {
    float sum = 0;
    for (const Wave& wave : waves_) {
      sum += std::sin(static_cast<float>(wave.x * x + wave.y * y + wave.phase));
    }
    return 7 * sum;
  }

 private:
  struct Wave {
    double x, y, phase;
  };
  Wave waves_[40]{};
};

inline Picture textured(int width, int height) {
  return {width, height, [texture = Texture()](double x, double y) { return 128 + texture(x, y); }};
}

/// A picture in a stream's memory.
struct Uploaded {
  Buffer<std::uint8_t> pixels;
  GreyView view;

  Uploaded(const Picture& picture, const Stream& stream)
      : pixels(to_device(picture.pixels, stream)),
        view{pixels.data(), picture.width, picture.height, picture.width} {}
};

/// The middle of textured(200, 200), turned, enlarged and with less contrast.
struct SecondView {
  static constexpr float kAngle = 0.6F;
  static constexpr float kZoom = 1.4F;

  static Picture picture() {
    return {420, 420, [texture = Texture()](double x, double y) {
              const double u = (x - 210) / kZoom;
              const double v = (y - 210) / kZoom;
              return 60 + 0.3 * texture(100 + u * std::cos(kAngle) + v * std::sin(kAngle),
                                        100 - u * std::sin(kAngle) + v * std::cos(kAngle));
            }};
  }
  static Keypoint move(Keypoint k) {
    const float u = kZoom * (k.x - 100);
    const float v = kZoom * (k.y - 100);
    return {210 + u * std::cos(kAngle) - v * std::sin(kAngle),
            210 + u * std::sin(kAngle) + v * std::cos(kAngle), kZoom * k.scale, k.angle + kAngle};
  }
};

struct Found {
  std::vector<Keypoint> keypoints;
  std::vector<std::uint8_t> descriptors;

  explicit Found(const Features& features)
      : keypoints(to_host(features.keypoints)), descriptors(to_host(features.descriptors)) {}
  [[nodiscard]] std::size_t size() const { return keypoints.size(); }
  [[nodiscard]] const std::uint8_t* row(std::size_t i) const {
    return &descriptors[i * (descriptors.size() / size())];
  }
  friend bool operator==(const Found&, const Found&) = default;
};

}  // namespace tiepoint
