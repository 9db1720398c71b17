"""SIFT beside OpenCV's and COLMAP's: right matches at an equal count, and time on one CPU core.

Needs TIEPOINT_DATA with homographies/ (the Oxford sequences of Mikolajczyk et al.) and
photos/fountain (Strecha et al.).
"""

import cv2
import numpy as np
import pycolmap

import tiepoint as tp
from feature_scores import COUNTS, Found, least_cpu_seconds, read_grey, report_quality, set_up

NAMES = ("Tiepoint", "OpenCV", "COLMAP")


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


def contest(image: np.ndarray) -> list[list[Found]]:
    peers = [ranked_by_opencv(image), ranked_by_colmap(image)]
    return [at_equal_count(image, peers, count) for count in COUNTS]


def unit_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    a, b = ((d / np.linalg.norm(d, axis=1, keepdims=True)).astype(np.float32) for d in (a, b))
    return np.asarray(np.sqrt(np.maximum(2 - 2 * a @ b.T, 0)))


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
    data, plot = set_up(__doc__, "sift_quality.png")
    pycolmap.logging.minloglevel = 1

    photo = read_grey(data / "photos/fountain/images/0003.jpg")
    for shrink in (1, 2, 4):
        image = cv2.resize(photo, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
        report_speed(f"{image.shape[1]} x {image.shape[0]}", image)
    report_quality(data, plot, NAMES, contest, unit_distances)


if __name__ == "__main__":
    main()
