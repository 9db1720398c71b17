"""Learns LATCH's triplets from warped photos, and writes src/features/latch_triplets.h.

Each photo is seen twice, through random changes of viewpoint, light, focus and noise. Corners that
the detector finds in both views make matching windows, with its true errors of place, scale and
angle. Triplets are then chosen one at a time, so that the first of them are a descriptor too.

Needs TIEPOINT_DATA with photos/. The sequences that measure the result are never read.
"""

import argparse
import os
from pathlib import Path

import cv2
import numpy as np

import tiepoint as tp

BITS = 512
PAIRS = 16384
PAIRS_PER_PHOTO = 64
CANDIDATES = 400_000
FINALISTS = 90_000
VIEW_SIDE = 384

# As in src/image/ladder.h and src/features/latch_window.h.
LEVEL_BLUR = 0.9
CORNER_SCALE = 1.5
SIDE, BLOCK, PATCH = 64, 4, 8
SPACING = 24 / SIDE

# The first block of each patch, as column and row.
PLACES = np.array([(x, y) for y in range(15) for x in range(15)])

HEADER = """\
// LATCH's triplets: the column and row of the first block of the anchor, and of the other two.
// scripts/train_latch.py writes this file. Stored descriptors depend on every number in it.
#pragma once

#include <cstdint>

namespace tiepoint {

// clang-format off
inline constexpr std::uint8_t kLatchTriplets[%d][6] = {
%s
};
// clang-format on

}  // namespace tiepoint
"""


def turn(angle: float) -> np.ndarray:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def random_view(photo: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The middle of a photo, and the linear map to it, about both centres."""
    tilt = np.exp(random.uniform(0, 0.22))
    linear = turn(random.uniform(0, 7)) @ np.diag([tilt, 1 / tilt]) @ turn(random.uniform(0, 7))
    linear *= random.uniform(0.8, 1.25)
    shift = (VIEW_SIDE - 1) / 2 - linear @ (np.array(photo.shape[::-1]) - 1) / 2
    view = cv2.warpAffine(
        photo / np.float32(255),
        np.column_stack([linear, shift]),
        (VIEW_SIDE, VIEW_SIDE),
        flags=cv2.INTER_CUBIC,
        borderMode=cv2.BORDER_REFLECT,
    )
    view = cv2.GaussianBlur(view, (0, 0), random.uniform(0.2, 1.0))
    light = cv2.resize(random.uniform(0.6, 1.0, (8, 8)), view.shape, interpolation=cv2.INTER_CUBIC)
    view = 255 * light * view.clip(0, 1) ** np.exp(random.uniform(-0.4, 0.4))
    view += random.normal(0, random.uniform(0.5, 4), view.shape)
    return view.round().clip(0, 255).astype(np.uint8), linear


def matching_corners(a: np.ndarray, b: np.ndarray, b_from_a: np.ndarray) -> np.ndarray:
    """Pairs of indices into two views' keypoints."""
    moved = (a[:, :2] - VIEW_SIDE / 2) @ b_from_a.T + VIEW_SIDE / 2
    heading = np.column_stack([np.cos(a[:, 3]), np.sin(a[:, 3])]) @ b_from_a.T
    zoom = np.sqrt(np.linalg.det(b_from_a))
    near = np.hypot(moved[:, :1] - b[:, 0], moved[:, 1:] - b[:, 1]) < b[:, 2]
    i, j = near.nonzero()
    alike = np.abs(np.log2(zoom * a[i, 2] / b[j, 2])) < 0.3
    aligned = np.cos(np.arctan2(heading[i, 1], heading[i, 0]) - b[j, 3]) > np.cos(0.45)
    return np.column_stack([i, j]).compress(alike & aligned, axis=0)


def sample_windows(view: np.ndarray, keypoints: np.ndarray) -> np.ndarray:
    windows = np.empty((len(keypoints), SIDE, SIDE), np.uint8)
    for scale in np.unique(keypoints[:, 2]):
        step = float(scale / CORNER_SCALE)
        level = cv2.GaussianBlur(view, (0, 0), np.sqrt((LEVEL_BLUR * step) ** 2 - 0.25))
        level = cv2.resize(level, None, fx=1 / step, fy=1 / step)
        for i in np.flatnonzero(keypoints[:, 2] == scale):
            linear = SPACING * CORNER_SCALE * turn(keypoints[i, 3])
            shift = keypoints[i, :2] / step - 0.5 - linear.sum(1) * (SIDE - 1) / 2
            windows[i] = cv2.warpAffine(
                level,
                np.column_stack([linear, shift]),
                (SIDE, SIDE),
                flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP,
                borderMode=cv2.BORDER_REPLICATE,
            )
    return windows // 2


def matching_windows(photos: Path, random: np.random.Generator) -> np.ndarray:
    """Of shape (2, PAIRS, SIDE, SIDE), in random order. Each scene counts alike."""
    scenes = [sorted(folder.glob("images/*")) for folder in sorted(photos.iterdir())]
    found: list[np.ndarray] = []
    while sum(each.shape[1] for each in found) < PAIRS:
        scene = scenes[len(found) % len(scenes)]
        photo = tp.read_image(scene[random.integers(len(scene))])
        shrink = min(1, VIEW_SIDE * random.uniform(1.2, 3) / min(photo.shape))
        photo = cv2.resize(photo, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        views, maps = zip(*(random_view(photo, random) for _ in range(2)), strict=True)
        a, b = (tp.latch(view, max_features=700).keypoints for view in views)
        pairs = matching_corners(a, b, maps[1] @ np.linalg.inv(maps[0]))
        i, j = random.permutation(pairs)[:PAIRS_PER_PHOTO].T
        found.append(np.stack([sample_windows(views[0], a[i]), sample_windows(views[1], b[j])]))
    return np.concatenate(found, axis=1)[:, random.permutation(PAIRS)]


def bits_of(triplets: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """A row for each triplet, with a bit for each window, in words."""
    pieces = []
    for some in np.split(windows, len(windows) // 512):
        patches = np.lib.stride_tricks.sliding_window_view(some, (PATCH, PATCH), axis=(1, 2))
        flat = patches[:, ::BLOCK, ::BLOCK].reshape(len(some), len(PLACES), -1).astype(np.float32)
        # Squared distances less the anchor's own square. Floats hold these integers exactly.
        distances = np.square(flat).sum(2)[:, None] + (-2 * flat) @ flat.transpose(0, 2, 1)
        by_pair = cv2.transpose(distances.reshape(len(some), -1)).reshape(
            -1, len(PLACES), len(some)
        )
        pieces.append(
            np.concatenate(
                [
                    np.packbits(by_pair[a, b] < by_pair[a, c], axis=1)
                    for a, b, c in (part.T for part in np.array_split(triplets, CANDIDATES // 256))
                ]
            )
        )
    return np.concatenate(pieces, axis=1).view(np.uint64)


def agreement(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """For each row of bits, from -1 if all differ to 1 if none does."""
    return np.asarray(1 - np.bitwise_count(a ^ b).sum(-1, np.int32) / (32 * a.shape[-1]))


def gains(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """How much more each bit agrees in matching windows than in others."""
    return np.asarray(agreement(first, second) - agreement(first, np.roll(second, 1, axis=1)))


def draw_triplets(random: np.random.Generator) -> np.ndarray:
    """Indices into PLACES, in order of the anchor."""
    triplets = random.integers(len(PLACES), size=(CANDIDATES, 3))
    # Half have their first patch near the anchor, and a quarter both: chance seldom gives those.
    for column, count in ((1, CANDIDATES // 2), (2, CANDIDATES // 4)):
        near = PLACES[triplets[:count, 0]] + random.normal(0, 2.5, (count, 2)).round().astype(int)
        triplets[:count, column] = near.clip(0, 14) @ (1, 15)
    triplets[:, 1:].sort()
    a, b, c = triplets.T
    return np.unique(triplets[(a != b) & (a != c) & (b != c)], axis=0)


def choose(anchors: np.ndarray, gain: np.ndarray, bits: np.ndarray) -> list[int]:
    """Each step most raises the gap between right and wrong Hamming distances, over the deviation
    of wrong ones. Their variance is the sum of the squared correlations of all pairs of bits.
    The bits of a byte share their anchor, which the kernels then load once."""
    rows_of = {each: np.flatnonzero(anchors == each) for each in np.unique(anchors)}
    chosen: list[int] = []
    gap, variance, overlap = 0.0, 0.0, np.zeros(len(gain))
    while len(chosen) < BITS:
        merit = (gap + gain) / np.sqrt(variance + 1 + 2 * overlap)
        merit[chosen] = 0
        if len(chosen) % 8 == 0:
            anchor = max(rows_of, key=lambda each: np.sort(merit[rows_of[each]])[-32:].sum())
        merit[anchors != anchor] = 0
        chosen.append(best := int(merit.argmax()))
        gap, variance = gap + gain[best], variance + 1 + 2 * overlap[best]
        overlap += np.concatenate([agreement(p, bits[best]) for p in np.array_split(bits, 64)]) ** 2
        if len(chosen) % 128 == 0:
            print(f"{len(chosen)} bits: the gap is {gap / np.sqrt(variance):.2f} deviations")
    return chosen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    table = Path(__file__).parent.parent / "src/features/latch_triplets.h"
    parser.add_argument("--out", type=Path, default=table)
    arguments = parser.parse_args()
    random = np.random.default_rng(arguments.seed)
    cv2.setNumThreads(1)

    windows = matching_windows(Path(os.environ["TIEPOINT_DATA"]) / "photos", random)
    triplets = draw_triplets(random)
    trial = gains(*(bits_of(triplets, side[: PAIRS // 8]) for side in windows))
    triplets = triplets[np.sort(np.argsort(-trial, kind="stable")[:FINALISTS])]
    first, second = (bits_of(triplets, side) for side in windows)
    chosen = triplets[choose(triplets[:, 0], gains(first, second), first[:, : PAIRS // 128].copy())]

    entries = ["{" + ",".join(f"{n:2}" for n in PLACES[t].flat) + "}," for t in chosen]
    lines = ("    " + " ".join(entries[i : i + 4]) for i in range(0, BITS, 4))
    arguments.out.write_text(HEADER % (BITS, "\n".join(lines)))


if __name__ == "__main__":
    main()
