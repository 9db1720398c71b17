#include "synthetic/courtyard.h"

#include <numbers>

#include "core/random.h"

namespace tiepoint {
namespace {

using Pattern = Material::Pattern;

constexpr double kTurn = 2 * std::numbers::pi;

constexpr Material kFlagstones{
    Pattern::kPaving, 0.55F, {0.36F, 0.30F, 0.23F}, {0.22F, 0.23F, 0.23F}};
constexpr Material kSandstone{
    Pattern::kMasonry, 0.85F, {0.55F, 0.40F, 0.22F}, {0.42F, 0.33F, 0.24F}};
constexpr Material kLimestone{
    Pattern::kMasonry, 0.6F, {0.60F, 0.55F, 0.45F}, {0.42F, 0.40F, 0.36F}};
constexpr Material kBrick{Pattern::kMasonry, 0.45F, {0.42F, 0.13F, 0.07F}, {0.45F, 0.26F, 0.14F}};
constexpr Material kMosaics[] = {
    {Pattern::kPaving, 0.17F, {0.01F, 0.08F, 0.35F}, {0.30F, 0.60F, 0.62F}},
    {Pattern::kPaving, 0.15F, {0.45F, 0.03F, 0.02F}, {0.75F, 0.52F, 0.12F}},
    {Pattern::kPaving, 0.16F, {0.02F, 0.16F, 0.06F}, {0.45F, 0.55F, 0.22F}}};

class Mason {
 public:
  explicit Mason(std::uint64_t seed) : random_(seed) {}

  Stage build() {
    box({0, 0, -1}, {40, 40, 1}, 0, kFlagstones);
    const int sides = 5 + static_cast<int>(random_.below(2));
    const double first = random_.uniform(0, kTurn);
    for (int side = 0; side < sides; ++side) wall(first + side * kTurn / sides);
    monument();
    const double sun = random_.uniform(0, kTurn);
    return {std::move(solids_), normalized(Vec3d{cos(sun), sin(sun), 1.2}).cast<float>(),
            random_.bits()};
  }

 private:
  /// `foot` is the middle of its underside, in a frame that is turned by `angle` about the origin.
  void box(const Vec3d& foot, const Vec3d& size, double angle, const Material& material,
           Solid::Shape shape = Solid::Shape::kBox) {
    const Vec3d centre = Rotation::exp({0, 0, angle}) * (foot + Vec3d{0, 0, size[2] / 2});
    solids_.push_back({shape, centre.cast<float>(), (size / 2).cast<float>(),
                       Vec2d{cos(angle), sin(angle)}.cast<float>(), material});
  }

  void ball(const Vec3d& foot, double diameter, double angle, const Material& material) {
    box(foot, {diameter, diameter, diameter}, angle, material, Solid::Shape::kBall);
  }

  const Material& any_mosaic() { return kMosaics[random_.below(std::size(kMosaics))]; }

  /// With a portico in front of it, and mosaic panels between the pillars.
  void wall(double angle) {
    const double distance = random_.uniform(9, 10);
    const double height = random_.uniform(4.6, 6);
    const double clearance = random_.uniform(2.9, 3.5);
    const double spacing = random_.uniform(2.2, 2.8);
    box({distance + 0.5, 0, 0}, {1, 18, height}, angle,
        random_.below(3) == 0 ? kBrick : kSandstone);
    box({distance + 0.4, 0, height}, {1.3, 18, 0.3}, angle, kLimestone);
    box({distance - 0.7, 0, clearance}, {1.4, 3 * spacing + 1, 0.6}, angle, kLimestone);
    for (int i = 0; i < 4; ++i) {
      box({distance - 1, (i - 1.5) * spacing, 0}, {0.55, 0.55, clearance}, angle, kLimestone);
    }
    for (int i = -1; i <= 1; ++i) {
      const Vec3d size{0.16, random_.uniform(0.9, 1.4), random_.uniform(1.1, 1.8)};
      box({distance, i * spacing, 0.8}, size, angle, any_mosaic());
    }
  }

  /// A globe on steps, ringed by smaller ones on pedestals.
  void monument() {
    const double angle = random_.uniform(0, kTurn);
    box({0, 0, 0}, {2.8, 2.8, 0.3}, angle, kLimestone);
    box({0, 0, 0.3}, {2, 2, 0.3}, angle, kSandstone);
    const double height = random_.uniform(0.7, 1.1);
    box({0, 0, 0.6}, {1.1, 1.1, height}, angle + random_.uniform(0, 1), kBrick);
    ball({0, 0, 0.55 + height}, random_.uniform(1.3, 1.6), 0, any_mosaic());
    constexpr int kPedestals = 7;
    for (int i = 0; i < kPedestals; ++i) {
      const double around = angle + (i + random_.uniform(0, 0.5)) * kTurn / kPedestals;
      const double out = random_.uniform(2.4, 3.2);
      const double tall = random_.uniform(0.3, 1);
      box({out, 0, 0}, {0.65, 0.65, tall}, around, i % 2 == 0 ? kLimestone : kBrick);
      const double diameter = random_.uniform(0.5, 0.75);
      ball({out, 0, tall - 0.03}, diameter, around, any_mosaic());
    }
  }

  Random random_;
  std::vector<Solid> solids_;
};

}  // namespace

Stage build_courtyard(std::uint64_t seed) { return Mason(seed).build(); }

Pose viewpoint(std::uint64_t seed, int index, int count) {
  // As a hand would hold it: axes that all met in one point would leave the focal length open.
  Random random(seed, index);
  const double angle = index * kTurn / max(count, 36);
  const double radius = 6.6 + 0.5 * sin(5 * angle) + random.uniform(-0.15, 0.15);
  const Vec3d eye{radius * cos(angle), radius * sin(angle), 2.3 + 0.6 * sin(7 * angle)};
  const Vec3d target{random.uniform(-0.7, 0.7), random.uniform(-0.7, 0.7), random.uniform(1, 1.6)};
  const Vec3d forward = normalized(target - eye);
  const Vec3d right = normalized(cross(forward, Vec3d{0, 0, 1}));
  Mat3d axes;
  axes.set_block(0, 0, right);
  axes.set_block(0, 1, cross(forward, right));
  axes.set_block(0, 2, forward);
  const Rotation rotation =
      Rotation::exp({0, 0, random.uniform(-0.05, 0.05)}) * Rotation::from_matrix(axes).inverse();
  return {rotation, -(rotation * eye)};
}

}  // namespace tiepoint
