"""A reconstruction as plain data, in which everything refers to everything else by index."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tiepoint import _core

PathLike: TypeAlias = str | os.PathLike[str]
CameraModel: TypeAlias = Literal[
    "SIMPLE_PINHOLE",
    "PINHOLE",
    "SIMPLE_RADIAL",
    "RADIAL",
    "OPENCV",
    "OPENCV_FISHEYE",
    "FULL_OPENCV",
    "FOV",
    "SIMPLE_RADIAL_FISHEYE",
    "RADIAL_FISHEYE",
    "THIN_PRISM_FISHEYE",
]


@dataclass(slots=True)
class Camera:
    """Intrinsics, in COLMAP's terms. The top left pixel has its centre at (0.5, 0.5).

    The parameters of each model:

        SIMPLE_PINHOLE         f, cx, cy
        PINHOLE                fx, fy, cx, cy
        SIMPLE_RADIAL          f, cx, cy, k
        RADIAL                 f, cx, cy, k1, k2
        OPENCV                 fx, fy, cx, cy, k1, k2, p1, p2
        OPENCV_FISHEYE         fx, fy, cx, cy, k1, k2, k3, k4
        FULL_OPENCV            fx, fy, cx, cy, k1, k2, p1, p2, k3, k4, k5, k6
        FOV                    fx, fy, cx, cy, omega
        SIMPLE_RADIAL_FISHEYE  f, cx, cy, k
        RADIAL_FISHEYE         f, cx, cy, k1, k2
        THIN_PRISM_FISHEYE     fx, fy, cx, cy, k1, k2, p1, p2, k3, k4, sx1, sy1

    `id` is its id in COLMAP's files, if it has one. Comparisons ignore it.
    """

    model: CameraModel
    width: int
    height: int
    parameters: Sequence[float]
    id: int | None = field(default=None, compare=False)

    def project(self, points: ArrayLike) -> NDArray[np.float64]:
        """The pixels, (N, 2), of points in the camera's frame, (N, 3)."""
        return cast(NDArray[np.float64], _core.project(self, np.asarray(points)))

    def bearings(self, pixels: ArrayLike) -> NDArray[np.float64]:
        """The unit rays, (N, 3), that project to pixels, (N, 2)."""
        return cast(NDArray[np.float64], _core.bearings(self, np.asarray(pixels)))


@dataclass(slots=True, eq=False)
class PosedImage:
    """A photo and where it was taken.

    Attributes:
        name: The path below the photo folder, with forward slashes.
        camera: An index into `Model.cameras`.
        cam_from_world: [R | t], (3, 4). In the camera, x is right, y down and z forward.
        keypoints: (N, 2), in pixels of the image as it is stored.
        id: In COLMAP's files, if it has one.
        exact_keypoints: The keypoints as they were read, if float32 cannot hold them. One is
            written back for as long as it rounds to its entry in `keypoints`.
    """

    name: str
    camera: int
    cam_from_world: NDArray[np.float64]
    keypoints: NDArray[np.float32]
    id: int | None = None
    exact_keypoints: NDArray[np.float64] | None = None

    @property
    def center(self) -> NDArray[np.float64]:
        """The camera's position in the world."""
        return -self.cam_from_world[:, 3] @ self.cam_from_world[:, :3]

    def __repr__(self) -> str:
        return f"<PosedImage {self.name!r}: camera {self.camera}, {len(self.keypoints)} keypoints>"


@dataclass(frozen=True, slots=True)
class Georeference:
    """The place on Earth from which a model's x, y and z are metres east, north and up.

    Attributes:
        latitude: Degrees north, in WGS 84.
        longitude: Degrees east.
        altitude: Metres, from where the photos' GPS fixes count theirs; 0 if they have none.
        fixes: How many of those agree with the model.
        median_miss: Metres along the ground, from those to their cameras.
    """

    latitude: float
    longitude: float
    altitude: float
    fixes: int
    median_miss: float


@dataclass(slots=True, eq=False)
class Model:
    """Cameras, posed images and 3D points. All of it may be changed, and then written.

    Attributes:
        points: (P, 3).
        colors: (P, 3), sRGB.
        errors: (P,): each point's mean reprojection error in pixels.
        observations: (M, 2): an image and one of its keypoints, track after track.
        track_starts: (P + 1,): where each point's observations begin.
        point_ids: (P,). If there is not one for each point, they are written numbered from 1.
        rig_ids: The id of each camera's rig by the camera's own, where the two differ.
        frame_ids: The same for the frames of images.
        georeference: From `reconstruct`, if GPS has placed it. COLMAP's files have no room for it.
    """

    cameras: list[Camera]
    images: list[PosedImage]
    points: NDArray[np.float64]
    colors: NDArray[np.uint8]
    errors: NDArray[np.float32]
    observations: NDArray[np.int32]
    track_starts: NDArray[np.int64]
    point_ids: NDArray[np.int64] | None = None
    rig_ids: dict[int, int] = field(default_factory=dict)
    frame_ids: dict[int, int] = field(default_factory=dict)
    georeference: Georeference | None = None

    def track(self, point: int) -> NDArray[np.int32]:
        """The observations of one point."""
        return self.observations[self.track_starts[:-1][point] : self.track_starts[1:][point]]

    def write(self, folder: PathLike, *, text: bool = False) -> None:
        """Writes COLMAP's binary or text files, replacing any that are there.

        Ids are kept. What has none, or that of something before it, gets the next above the
        highest, so in a model without ids index i gets i + 1.
        """
        _core.write_model(self, folder, bool(text))

    def write_ply(self, path: PathLike) -> None:
        """Writes the coloured points as binary PLY."""
        _core.write_ply(self, path)

    def __repr__(self) -> str:
        return (
            f"<Model: {len(self.images)} images, {len(self.cameras)} cameras, "
            f"{len(self.points)} points, {len(self.observations)} observations>"
        )


def read_model(folder: PathLike) -> Model:
    """Reads a binary or text COLMAP model, such as OUT/sparse/0, in the order of its ids."""
    return cast(Model, _core.read_model(folder))
