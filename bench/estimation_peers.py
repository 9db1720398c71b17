"""Times and scores the robust estimators beside pycolmap's, OpenCV's and PoseLib's, on the CPU.

All get the same random scenes, the same threshold and the same confidence. Time is CPU time, and
the error is taken against the noiseless truth.
"""

import argparse
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import poselib
import pycolmap

import tiepoint as tp

SIZE = 1000
PARAMETERS = [1000.0, 500.0, 500.0]
K = np.array([[1000.0, 0, 500], [0, 1000, 500], [0, 0, 1]])
MAX_ERROR = 4.0
CONFIDENCE = 0.9999
MAX_SAMPLES = 100_000


@dataclass
class Scene:
    """Two views. The first camera's frame is the world's."""

    pose: np.ndarray  # second_from_first, as [R | t]
    points: np.ndarray
    first: np.ndarray
    second: np.ndarray


Estimator = Callable[[Scene], np.ndarray]


def homogeneous(pixels: np.ndarray) -> np.ndarray:
    return np.column_stack([pixels, np.ones(len(pixels))])


def flatten(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors[:, :2] / vectors[:, 2:])


def exact_pixels(pose: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return flatten(points @ K.T), flatten(homogeneous(points) @ (K @ pose).T)


def make_scene(seed: int, count: int, inlier_share: float, is_flat: bool) -> Scene:
    """The noise of a match is normal, with 0.25 to 1 pixel, as for keypoints of several scales."""
    rng = np.random.default_rng(seed)
    heading = rng.normal(size=3)
    pose = np.column_stack(
        [cv2.Rodrigues(rng.normal(0, 0.1, 3))[0], heading / np.linalg.norm(heading)]
    )
    rays = homogeneous(rng.uniform(-0.5, 0.5, (count, 2)))
    depths = 6 / (rays @ [0.3, -0.2, 1]) if is_flat else rng.uniform(3, 9, count)
    points = rays * depths[:, None]
    noise = 2 ** rng.uniform(-2, 0, (count, 1))
    first, second = (
        each + rng.normal(size=(count, 2)) * noise for each in exact_pixels(pose, points)
    )
    is_wrong = rng.random(count) > inlier_share
    second[is_wrong] = rng.uniform(0, SIZE, (is_wrong.sum(), 2))
    return Scene(pose, points, first, second)


def rotation_degrees(scene: Scene, pose: np.ndarray) -> float:
    return math.degrees(np.linalg.norm(cv2.Rodrigues(pose[:, :3] @ scene.pose[:, :3].T)[0]))


def pose_degrees(scene: Scene, pose: np.ndarray) -> float:
    """The larger of the errors of the rotation and of the baseline's direction."""
    found, true = pose[:, 3], scene.pose[:, 3]
    heading = np.arctan2(np.linalg.norm(np.cross(found, true)), found @ true)
    return max(rotation_degrees(scene, pose), math.degrees(heading))


def sampson_pixels(scene: Scene, matrix: np.ndarray) -> float:
    first, second = map(homogeneous, exact_pixels(scene.pose, scene.points))
    lines, others = first @ matrix.T, second @ matrix
    weights = (lines[:, :2] ** 2 + others[:, :2] ** 2).sum(axis=1)
    return math.sqrt(np.mean((second * lines).sum(axis=1) ** 2 / weights))


def transfer_pixels(scene: Scene, matrix: np.ndarray) -> float:
    first, second = exact_pixels(scene.pose, scene.points)
    return math.sqrt(np.mean(((flatten(homogeneous(first) @ matrix.T) - second) ** 2).sum(axis=1)))


def tiepoint_estimators() -> list[Estimator]:
    camera = tp.Camera("SIMPLE_PINHOLE", SIZE, SIZE, PARAMETERS)
    options: Any = {"max_error": MAX_ERROR, "confidence": CONFIDENCE, "max_samples": MAX_SAMPLES}
    return [
        lambda s: tp.estimate_relative_pose(s.first, s.second, camera, camera, **options).matrix,
        lambda s: tp.estimate_fundamental(s.first, s.second, **options).matrix,
        lambda s: tp.estimate_homography(s.first, s.second, **options).matrix,
        lambda s: tp.estimate_absolute_pose(s.second, s.points, camera, **options).matrix,
    ]


def poselib_estimators() -> list[Estimator]:
    camera = {"model": "SIMPLE_PINHOLE", "width": SIZE, "height": SIZE, "params": PARAMETERS}
    options = {
        "max_epipolar_error": MAX_ERROR,
        "max_reproj_error": MAX_ERROR,
        "success_prob": CONFIDENCE,
        "min_iterations": 32,  # As Tiepoint's. Its default of 1000 is much slower.
        "dyn_num_trials_mult": 1.0,
        "max_iterations": MAX_SAMPLES,
    }
    return [
        lambda s: poselib.estimate_relative_pose(s.first, s.second, camera, camera, options)[0].Rt,
        lambda s: poselib.estimate_fundamental(s.first, s.second, options)[0],
        lambda s: poselib.estimate_homography(s.first, s.second, options)[0],
        lambda s: poselib.estimate_absolute_pose(s.second, s.points, camera, options)[0].Rt,
    ]


def pycolmap_estimators() -> list[Estimator]:
    camera = pycolmap.Camera(model="SIMPLE_PINHOLE", width=SIZE, height=SIZE, params=PARAMETERS)
    options = pycolmap.RANSACOptions(
        max_error=MAX_ERROR,
        confidence=CONFIDENCE,
        min_num_trials=32,
        max_num_trials=MAX_SAMPLES,
        dyn_num_trials_multiplier=1.0,
        random_seed=0,
    )
    absolute = pycolmap.AbsolutePoseEstimationOptions(ransac=options)
    return [
        lambda s: pycolmap.estimate_essential_matrix(s.first, s.second, camera, camera, options)[
            "cam2_from_cam1"
        ].matrix(),
        lambda s: pycolmap.estimate_fundamental_matrix(s.first, s.second, options)["F"],
        lambda s: pycolmap.estimate_homography_matrix(s.first, s.second, options)["H"],
        lambda s: pycolmap.estimate_and_refine_absolute_pose(s.second, s.points, camera, absolute)[
            "cam_from_world"
        ].matrix(),
    ]


def opencv_estimators() -> list[Estimator]:
    method = cv2.USAC_DEFAULT

    def relative(s: Scene) -> np.ndarray:
        essential, mask = cv2.findEssentialMat(
            s.first, s.second, K, method, CONFIDENCE, MAX_ERROR, MAX_SAMPLES
        )
        few = np.flatnonzero(mask)[:20]  # Enough to choose among the four poses.
        return np.column_stack(cv2.recoverPose(essential, s.first[few], s.second[few], K)[1:3])

    def absolute(s: Scene) -> np.ndarray:
        _, turn, shift, _ = cv2.solvePnPRansac(
            s.points, s.second, K, None, None, None, False, MAX_SAMPLES, MAX_ERROR, CONFIDENCE,
            None, method,
        )  # fmt: skip
        return np.column_stack([cv2.Rodrigues(turn)[0], shift])

    return [
        relative,
        lambda s: cv2.findFundamentalMat(
            s.first, s.second, method, MAX_ERROR, CONFIDENCE, MAX_SAMPLES
        )[0],
        lambda s: cv2.findHomography(
            s.first, s.second, method, MAX_ERROR, None, MAX_SAMPLES, CONFIDENCE
        )[0],
        absolute,
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=40, help="for each row of the table")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    libraries = {
        "Tiepoint": tiepoint_estimators(),
        "PoseLib": poselib_estimators(),
        "OpenCV": opencv_estimators(),
        "pycolmap": pycolmap_estimators(),
    }
    tasks = [
        ("relative pose", pose_degrees, "°"),
        ("fundamental", sampson_pixels, " px"),
        ("homography", transfer_pixels, " px"),
        ("absolute pose", rotation_degrees, "°"),
    ]
    print("| model | matches | inliers |", " | ".join(libraries), "|")
    print("|---" * (3 + len(libraries)) + "|")
    for index, (task, error_of, unit) in enumerate(tasks):
        for count, share in (200, 0.8), (2000, 0.8), (200, 0.4), (2000, 0.4):
            is_flat = task == "homography"
            scenes = [make_scene(seed, count, share, is_flat) for seed in range(arguments.scenes)]
            cells = []
            for estimators in libraries.values():
                estimators[index](scenes[0])
                start = time.process_time()
                models = [estimators[index](scene) for scene in scenes]
                milliseconds = (time.process_time() - start) / len(scenes) * 1e3
                error = np.mean(
                    [error_of(s, model) for s, model in zip(scenes, models, strict=True)]
                )
                cells.append(f"{milliseconds:.2f} ms, {error:.3f}{unit}")
            print(f"| {task} | {count} | {share:.0%} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
