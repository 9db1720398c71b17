"""LATCH beside OpenCV's LATCH and ORB: right matches at an equal count, and time on one CPU core.

Needs TIEPOINT_DATA with homographies/ (the Oxford sequences of Mikolajczyk et al.) and
photos/fountain (Strecha et al.).
"""

from typing import Any

import cv2
import numpy as np

import tiepoint as tp
from feature_scores import COUNTS, Found, least_cpu_seconds, read_grey, report_quality, set_up

NAMES = ("Tiepoint", "its first 256 bits", "ORB's keypoints with LATCH", "ORB")


def opencv_latch() -> Any:
    return cv2.xfeatures2d.LATCH_create(bytes=64)


def at_equal_count(image: np.ndarray, most: int) -> list[Found]:
    """The features of each of NAMES, as many as OpenCV finds and describes."""
    orb = cv2.ORB_create(most)
    keypoints = orb.detect(image)
    peers = [each.compute(image, keypoints) for each in (opencv_latch(), orb)]
    ours = tp.latch(image, max_features=len(peers[0][0]))
    return [(ours.keypoints[:, :2], ours.descriptors[:, :length]) for length in (64, 32)] + [
        (cv2.KeyPoint_convert(points) + 0.5, rows) for points, rows in peers
    ]


def hamming_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    a, b = (np.unpackbits(rows, axis=1) - np.float32(0.5) for rows in (a, b))
    return np.asarray(a.shape[1] / 2 - 2 * a @ b.T)


def report_speed(image: np.ndarray, most: int) -> None:
    orb, latch = cv2.ORB_create(most), opencv_latch()
    keypoints = latch.compute(image, orb.detect(image))[0]
    # The same keypoints, with windows as wide as ORB's are at their levels.
    same = np.array([(*k.pt, k.size / 24, np.radians(k.angle)) for k in keypoints], np.float32)
    same[:, :2] += 0.5
    their_latch, described, their_orb, whole = least_cpu_seconds(
        lambda: latch.compute(image, keypoints),
        lambda: tp.latch(image, same),
        lambda: orb.detectAndCompute(image, None),
        lambda: tp.latch(image, max_features=len(keypoints)),
    )
    print(
        f"{image.shape[1]} x {image.shape[0]}, {len(keypoints)} keypoints: description takes "
        f"{described * 1e3:.1f} ms, {their_latch / described:.1f}x as fast as OpenCV's LATCH "
        f"(target: 10x); with detection {whole * 1e3:.1f} ms, {their_orb / whole:.2f}x as fast as "
        f"ORB (target: 1x)"
    )


def main() -> None:
    data, plot = set_up(__doc__, "latch_quality.png")
    frame = read_grey(data / "photos/fountain/images/0003.jpg")[484:1564, 576:2496].copy()
    small = cv2.resize(frame[:, :1440], (640, 480), interpolation=cv2.INTER_AREA)
    for image, most in ((frame, 8192), (frame, 2000), (small, 2000), (small, 500)):
        report_speed(image, most)
    scores = report_quality(
        data, plot, NAMES, lambda i: [at_equal_count(i, c) for c in COUNTS], hamming_distances
    )
    leads = ", ".join(f"{lead:.0%}" for lead in scores[:, 0] / scores[:, 2] - 1)
    print(f"lead over {NAMES[2]}: {leads} (target: 10%)")


if __name__ == "__main__":
    main()
