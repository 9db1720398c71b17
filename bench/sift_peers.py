"""SIFT beside OpenCV's and COLMAP's: right matches at an equal count, and time on one CPU core.

Needs TIEPOINT_DATA with homographies/ (the Oxford sequences of Mikolajczyk et al.) and
photos/fountain (Strecha et al.).
"""

import argparse
import os
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import pycolmap
from matplotlib.figure import Figure

import tiepoint as tp

COUNTS = (500, 1000, 2000, 4000, 8000)
NAMES = ("Tiepoint", "OpenCV", "COLMAP")
RIGHT_PIXELS = 3.0
RATIO = 0.8

# Positions, with the first pixel's centre at (0.5, 0.5), and RootSIFT descriptors.
Found = tuple[np.ndarray, np.ndarray]


def ranked_by_opencv(image: np.ndarray) -> Found:
    """Strongest first, as its own cap ranks them. It gets RootSIFT and its unbiased doubling."""
    sift = cv2.SIFT_create(contrastThreshold=0.01, enable_precise_upscale=True)
    keypoints, descriptors = sift.detectAndCompute(image, None)
    order = np.argsort([-k.response for k in keypoints], kind="stable")
    return np.array([k.pt for k in keypoints])[order] + 0.5, np.sqrt(descriptors[order])


def ranked_by_colmap(image: np.ndarray) -> Found:
    """Largest first, as its own cap ranks them."""
    extractor = pycolmap.FeatureExtractor.create(pycolmap.FeatureExtractionOptions())
    keypoints, descriptors = extractor.extract_from_uint8_array(image)
    order = np.argsort([-k.compute_scale() for k in keypoints], kind="stable")
    return np.array([(k.x, k.y) for k in keypoints])[order], np.array(descriptors.data)[order]


def at_equal_count(image: np.ndarray, peers: list[Found], most: int) -> list[Found]:
    """The features of each of NAMES: `most`, or as many as the poorer peer has."""
    count = min(most, *(len(points) for points, _ in peers))
    ours = tp.sift(image, max_features=count)
    return [(ours.keypoints[:, :2], ours.descriptors)] + [(p[:count], d[:count]) for p, d in peers]


def right_matches(a: Found, b: Found, b_from_a: np.ndarray) -> int:
    """Mutual nearest neighbours that pass the ratio test and agree with the homography."""
    unit_a, unit_b = (
        (d / np.linalg.norm(d, axis=1, keepdims=True)).astype(np.float32) for _, d in (a, b)
    )
    cosines = unit_a @ unit_b.T
    rows, nearest = np.arange(len(cosines)), cosines.argmax(1)
    best = cosines[rows, nearest]
    mutual = best == cosines.max(0)[nearest]
    cosines[rows, nearest] = 0
    distinct = 1 - best < RATIO**2 * (1 - cosines.max(1))
    moved = cv2.perspectiveTransform(a[0][None].astype(float) - 0.5, b_from_a)[0] + 0.5
    near = np.linalg.norm(moved - b[0][nearest], axis=1) < RIGHT_PIXELS
    return int((mutual & distinct & near).sum())


def score_sequence(folder: Path) -> np.ndarray:
    """Right matches of image 1 with the other five, by COUNTS and NAMES."""
    images = [cv2.imread(str(folder / f"img{i}.png"), cv2.IMREAD_GRAYSCALE) for i in range(1, 7)]
    peers = [[ranked_by_opencv(image), ranked_by_colmap(image)] for image in images]
    scores = np.zeros((len(COUNTS), len(NAMES)), int)
    for row, count in zip(scores, COUNTS, strict=True):
        first, *others = (at_equal_count(i, p, count) for i, p in zip(images, peers, strict=True))
        for number, other in enumerate(others, 2):
            homography = np.loadtxt(folder / f"H1to{number}p.txt")
            row += [right_matches(a, b, homography) for a, b in zip(first, other, strict=True)]
    return scores


def report_quality(data: Path, plot: Path) -> None:
    scores = {f.name: score_sequence(f) for f in sorted((data / "homographies").iterdir())}
    scores["all"] = np.sum(list(scores.values()), axis=0)
    print(f"right matches ({' / '.join(NAMES)}) at {COUNTS} features")
    figure = Figure(figsize=(3.2 * len(scores), 3.2), layout="constrained")
    for axes, (name, table) in zip(figure.subplots(1, len(scores)), scores.items(), strict=True):
        print(f"{name:8}", *(f"{'/'.join(map(str, row)):>19}" for row in table))
        axes.plot(COUNTS, table, marker="o", label=NAMES)
        axes.set(title=name, xlabel="most features an image", ylabel="right matches")
    figure.axes[0].legend()
    figure.savefig(plot)


def least_cpu_seconds(*calls: Callable[[], object]) -> list[float]:
    """The calls take turns, so that a busy machine slows them alike."""

    def seconds(call: Callable[[], object]) -> float:
        start = time.process_time()
        call()
        return time.process_time() - start

    rounds = [[seconds(call) for call in calls] for _ in range(5)]
    return [min(each) for each in zip(*rounds, strict=True)]


def report_speed(label: str, image: np.ndarray) -> None:
    opencv = cv2.SIFT_create(8192)
    count = len(opencv.detect(image))
    theirs, alike, default = least_cpu_seconds(
        lambda: opencv.detectAndCompute(image, None),
        lambda: tp.sift(image, max_features=count, doubling=True),
        lambda: tp.sift(image),
    )
    print(
        f"{label}: OpenCV finds {count} in {theirs * 1e3:.0f} ms. Tiepoint is "
        f"{theirs / alike:.1f}x as fast at that count and doubling (target: 3x), and "
        f"{theirs / default:.1f}x with its defaults, which find {len(tp.sift(image).keypoints)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, default=Path("build/sift_quality.png"))
    plot = parser.parse_args().plot
    data = Path(os.environ["TIEPOINT_DATA"])
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    cv2.setNumThreads(1)
    pycolmap.logging.minloglevel = 1

    photo = cv2.imread(str(data / "photos/fountain/images/0003.jpg"), cv2.IMREAD_GRAYSCALE)
    for shrink in (1, 2, 4):
        image = cv2.resize(photo, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
        report_speed(f"{image.shape[1]} x {image.shape[0]}", image)
    report_quality(data, plot)


if __name__ == "__main__":
    main()
