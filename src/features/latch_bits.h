// From windows to LATCH's bits (Levi and Hassner): the loops that have a version for each device.
//
// A patch is 2 x 2 blocks, or 8 x 8 samples. Bit i % 8 of byte i / 8 is set if the first patch of
// triplet i is nearer to its anchor than the second, by the sum of squared differences.
#pragma once

#include <cstdint>
#include <span>

#include "features/latch_triplets.h"
#include "features/latch_window.h"

namespace tiepoint {

/// Where the patches of one byte's triplets start among a window's samples. They share the anchor.
struct ByteTriplets {
  struct alignas(4) Pair {
    std::uint16_t first, second;
  };
  alignas(16) Pair pairs[8];
  int anchor;
};

struct TripletOffsets {
  ByteTriplets of[std::size(kLatchTriplets) / 8];
};

inline constexpr TripletOffsets kTripletOffsets = [] {
  TripletOffsets offsets{};
  for (std::size_t i = 0; i < std::size(kLatchTriplets); ++i) {
    const auto start = [&](int patch) {
      const std::uint8_t* place = kLatchTriplets[i] + 2 * patch;
      return static_cast<std::uint16_t>((place[1] * LatchWindow::kPitch + place[0]) *
                                        LatchWindow::kBlockBytes);
    };
    offsets.of[i / 8].anchor = start(0);
    offsets.of[i / 8].pairs[i % 8] = {start(1), start(2)};
  }
  return offsets;
}();

struct LatchRows {
  std::span<const LatchWindow> windows;
  const std::uint32_t* count;  ///< On the device: how many of the windows count. Null for all.
  int bytes;                   ///< In a row: 32 or 64.
  std::uint8_t* rows;
};

void compare_patches(const LatchRows& job, const Stream& stream);

// The versions that it chooses from.
void compare_patches_plainly(const LatchWindow& window, int bytes, std::uint8_t* row);
void compare_patches_avx2(const LatchWindow& window, int bytes, std::uint8_t* row);
void compare_patches_cuda(const LatchRows& job, const Stream& stream);

}  // namespace tiepoint
