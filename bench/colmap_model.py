"""Reads and scores COLMAP's binary models with NumPy alone, so one judge scores every tool."""

import itertools
import mmap
import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Transform = NDArray[np.float64]  # 4 x 4, camera from world


@dataclass(frozen=True)
class Image:
    pose: Transform
    point_ids: NDArray[np.int64]  # Of each keypoint; -1 where it has no point.


@dataclass(frozen=True)
class Score:
    placed: int
    observations: int
    observations3: int  # Of points that three or more images see.
    error_px: float
    auc1: float | None
    auc3: float | None


def _transform(rotation: NDArray[np.float64], translation: NDArray[np.float64]) -> Transform:
    transform = np.eye(4)
    transform[:3, :3], transform[:3, 3] = rotation, translation
    return transform


def read_images(model: Path) -> dict[str, Image]:
    """Keypoints stay on disk until they are looked at."""
    with (model / "images.bin").open("rb") as file:
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    data.madvise(mmap.MADV_RANDOM)
    images, at = {}, 8
    while at < len(data):
        w, x, y, z, *translation = struct.unpack_from("<7d", data, at + 4)
        turn = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
        pose = _transform(np.eye(3) + 2 * (w * turn + turn @ turn), np.array(translation))
        end = data.find(b"\0", at + 64)
        (count,) = struct.unpack_from("<Q", data, end + 1)
        point_ids = np.frombuffer(data, "<i8", 3 * count, end + 9)[2::3]
        images[data[at + 64 : end].decode()] = Image(pose, point_ids)
        at = end + 9 + 24 * count
    return images


def _read_tracks(path: Path) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each point's mean error, and the length of its track."""
    data, rows, at = path.read_bytes(), [], 8
    while at < len(data):
        rows.append(struct.unpack_from("<dQ", data, at + 35))
        at += 51 + 8 * rows[-1][1]
    errors, lengths = np.array(rows).T
    return errors, lengths


def _read_truth(path: Path) -> dict[str, Transform]:
    """A line holds a name, a row-major rotation and a translation."""
    truth = {}
    for line in path.read_text().splitlines():
        if not line.startswith("#"):
            name, *fields = line.split()
            numbers = np.array(fields, float)
            truth[name] = _transform(numbers[:9].reshape(3, 3), numbers[9:])
    return truth


def _auc(poses: dict[str, Transform], truth: dict[str, Transform], degrees: float) -> float:
    """The area, in percent, under the recall of image pairs up to an error of so many degrees."""
    recalls = []
    for a, b in itertools.combinations(truth, 2):
        if a not in poses or b not in poses:
            recalls.append(0.0)
            continue
        found, wanted = (each[b] @ np.linalg.inv(each[a]) for each in (poses, truth))
        turn = (np.trace(found[:3, :3] @ wanted[:3, :3].T) - 1) / 2
        shifts = found[:3, 3], wanted[:3, 3]
        heading = np.dot(*shifts) / np.prod(np.linalg.norm(shifts, axis=1))
        recalls.append(max(0.0, 1 - np.degrees(np.arccos(min(turn, heading, 1))) / degrees))
    return 100 * float(np.mean(recalls))


def score(model: Path, truth_file: Path) -> Score:
    poses = {name: image.pose for name, image in read_images(model).items()}
    errors, lengths = _read_tracks(model / "points3D.bin")
    truth = _read_truth(truth_file) if truth_file.exists() else None
    return Score(
        placed=len(poses),
        observations=int(lengths.sum()),
        observations3=int(lengths[lengths >= 3].sum()),
        error_px=float(np.average(errors, weights=lengths)),
        auc1=_auc(poses, truth, 1) if truth else None,
        auc3=_auc(poses, truth, 3) if truth else None,
    )
