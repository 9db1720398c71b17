"""The CPU's matcher beside faiss-cpu and OpenCV, on one thread and the same job.

The job is ratio test and cross-check on two neighbouring photos, from bare arrays. The peers search
backward only from the rows that were chosen, as Tiepoint does. It needs TIEPOINT_DATA.
"""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import numpy as np

import tiepoint as tp

RATIO = np.float32(0.8)
ROUNDS = 3

Array = Any
BestTwo = Callable[[Array, Array, bool], tuple[Array, Array]]
"""From queries, targets and whether they are bits, to indices and distances of shape (N, 2)."""


def faiss_best_two(queries: Array, targets: Array, is_bits: bool) -> tuple[Array, Array]:
    import faiss

    faiss.omp_set_num_threads(1)
    if is_bits:
        distances, indices = faiss.knn_hamming(queries, targets, 2)
        return indices, distances.astype(np.float32)
    squares, indices = faiss.knn(queries.astype(np.float32), targets.astype(np.float32), 2)
    return indices, np.sqrt(squares)


def opencv_best_two(queries: Array, targets: Array, is_bits: bool) -> tuple[Array, Array]:
    """What BFMatcher calls, without its lists of objects."""
    import cv2

    cv2.setNumThreads(1)
    if is_bits:
        distances, indices = cv2.batchDistance(queries, targets, -1, normType=cv2.NORM_HAMMING, K=2)
    else:  # Faster in floats than in bytes.
        queries, targets = queries.astype(np.float32), targets.astype(np.float32)
        distances, indices = cv2.batchDistance(queries, targets, -1, normType=cv2.NORM_L2, K=2)
    return indices, distances.astype(np.float32)


def count_matches(best_two: BestTwo, first: Array, second: Array, is_bits: bool) -> int:
    def choices(queries: Array, targets: Array) -> Array:
        indices, distances = best_two(queries, targets, is_bits)
        return np.where(distances[:, 0] < RATIO * distances[:, 1], indices[:, 0], -1)

    forward = choices(first, second)
    chosen = np.unique(forward[forward >= 0])
    backward = choices(second[chosen], first)
    return int(((backward >= 0) & (forward[backward] == chosen)).sum())


def compare(name: str, target: float, first: Array, second: Array, is_bits: bool) -> None:
    metric: Literal["l2", "hamming"] = "hamming" if is_bits else "l2"
    calls: dict[str, Callable[[], int]] = {
        "tiepoint": lambda: len(tp.match(first, second, metric=metric)),
        "faiss": lambda: count_matches(faiss_best_two, first, second, is_bits),
        "opencv": lambda: count_matches(opencv_best_two, first, second, is_bits),
    }
    seconds = dict.fromkeys(calls, np.inf)
    counts = {}
    for _ in range(ROUNDS):
        for who, call in calls.items():
            start = time.process_time()
            counts[who] = call()
            seconds[who] = min(seconds[who], time.process_time() - start)
    each = "  ".join(f"{who} {1e3 * seconds[who]:.0f} ms ({counts[who]})" for who in calls)
    speedup = min(seconds["faiss"], seconds["opencv"]) / seconds["tiepoint"]
    print(f"{name:34} {speedup:5.1f}× (target {target}×)  {each}", flush=True)


def main() -> None:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    for scene in ("fountain", "south-building"):
        photos = sorted(Path(os.environ.get("TIEPOINT_DATA", ""), "photos", scene).glob("*/*"))
        if len(photos) < 2:
            sys.exit(f"set TIEPOINT_DATA to a folder that has photos/{scene}/images")
        a, b = (tp.sift(tp.read_image(path)).descriptors for path in photos[:2])
        compare(f"{scene}, SIFT", 3, a, b, False)

        # Bits and floats are made by comparing and subtracting random pairs of SIFT's bytes.
        i, j = np.random.default_rng(0).integers(0, 128, (2, 512))
        x, y = (np.ascontiguousarray(rows[:, i].astype(np.float32) - rows[:, j]) for rows in (a, b))
        for bits in (256, 512):
            packed = (np.packbits(rows[:, :bits] > 0, axis=1) for rows in (x, y))
            compare(f"{scene}, {bits} bits", 3, next(packed), next(packed), True)
        compare(f"{scene}, 256 floats", 1.5, x[:, :256] / 640, y[:, :256] / 640, False)

    # The worst case for the sketches: no direction varies more than another.
    noise = np.random.default_rng(0).normal(size=(3, 8192, 256)).astype(np.float32)
    noise[1, :2048] = noise[0, :2048] + 0.5 * noise[2, :2048]
    compare("white noise, 256 floats", 1.5, noise[0], noise[1], False)


if __name__ == "__main__":
    main()
