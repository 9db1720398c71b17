"""A reconstruction as plain data, in which everything refers to everything else by index."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from tiepoint import _core

PathLike: TypeAlias = str | os.PathLike[str]


@dataclass(slots=True)
class Camera:
    """Intrinsics, in COLMAP's terms. The top left pixel has its centre at (0.5, 0.5).

    The parameters of each model:

        SIMPLE_PINHOLE  f, cx, cy
        PINHOLE         fx, fy, cx, cy
        SIMPLE_RADIAL   f, cx, cy, k
        RADIAL          f, cx, cy, k1, k2
        OPENCV          fx, fy, cx, cy, k1, k2, p1, p2
    """

    model: Literal["SIMPLE_PINHOLE", "PINHOLE", "SIMPLE_RADIAL", "RADIAL", "OPENCV"]
    width: int
    height: int
    parameters: Sequence[float]


@dataclass(slots=True, eq=False)
class PosedImage:
    """A photo and where it was taken.

    Attributes:
        name: The path below the photo folder, with forward slashes.
        camera: An index into `Model.cameras`.
        cam_from_world: [R | t], (3, 4). In the camera, x is right, y down and z forward.
        keypoints: (N, 2), in pixels of the image as it is stored.
    """

    name: str
    camera: int
    cam_from_world: NDArray[np.float64]
    keypoints: NDArray[np.float32]

    @property
    def center(self) -> NDArray[np.float64]:
        """The camera's position in the world."""
        return -self.cam_from_world[:, 3] @ self.cam_from_world[:, :3]

    def __repr__(self) -> str:
        return f"<PosedImage {self.name!r}: camera {self.camera}, {len(self.keypoints)} keypoints>"


@dataclass(slots=True, eq=False)
class Model:
    """Cameras, posed images and 3D points. All of it may be changed, and then written.

    Attributes:
        points: (P, 3).
        colors: (P, 3), sRGB.
        errors: (P,): each point's mean reprojection error in pixels.
        observations: (M, 2): an image and one of its keypoints, track after track.
        track_starts: (P + 1,): where each point's observations begin.
    """

    cameras: list[Camera]
    images: list[PosedImage]
    points: NDArray[np.float64]
    colors: NDArray[np.uint8]
    errors: NDArray[np.float32]
    observations: NDArray[np.int32]
    track_starts: NDArray[np.int64]

    def track(self, point: int) -> NDArray[np.int32]:
        """The observations of one point."""
        return self.observations[self.track_starts[:-1][point] : self.track_starts[1:][point]]

    def write(self, folder: PathLike) -> None:
        """Writes COLMAP's binary files, replacing any that are there. Index i gets the id i + 1."""
        _core.write_model(self, folder)

    def write_ply(self, path: PathLike) -> None:
        """Writes the coloured points as binary PLY."""
        _core.write_ply(self, path)

    def __repr__(self) -> str:
        return (
            f"<Model: {len(self.images)} images, {len(self.cameras)} cameras, "
            f"{len(self.points)} points, {len(self.observations)} observations>"
        )


def read_model(folder: PathLike) -> Model:
    """Reads a binary COLMAP model, such as OUT/sparse/0. Things come in the order of their ids."""
    return cast(Model, _core.read_model(folder))
