"""Robust estimation of two-view geometry and of a camera's pose, from matches with outliers."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, TypedDict

from tiepoint import _core
from tiepoint._frameworks import Array, describe
from tiepoint._model import Camera
from tiepoint._options import real, whole

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(slots=True, eq=False)
class Estimate:
    """What an estimator found. It is true if it succeeded.

    Every estimator takes arrays of real numbers in which row i of one matches row i of the other,
    and these keywords:

        max_error=4: The largest error of an inlier, in pixels.
        confidence=0.9999: Sampling stops when a better model is this unlikely to be left.
        max_samples=100_000
        seed=0: The same input, seed and device give the same bits.

    Attributes:
        success: Whether a model has more inliers than chance would give it.
        matrix: float64: (3, 3), or [R | t] of shape (3, 4) for a pose.
        inliers: bool (N,); all false without success.
        inlier_count: How many are true.
    """

    success: bool
    matrix: Array
    inliers: Array
    inlier_count: int

    def __bool__(self) -> bool:
        return self.success

    def __repr__(self) -> str:
        outcome = f"{self.inlier_count} inliers" if self else "no model"
        return f"<Estimate: {outcome} among {len(self.inliers)} matches, {describe(self.inliers)}>"


class Options(TypedDict, total=False):
    max_error: float
    confidence: float
    max_samples: int
    seed: int


def _settings(
    *, max_error: float = 4, confidence: float = 0.9999, max_samples: int = 100_000, seed: int = 0
) -> tuple[float, float, int, int]:
    return (
        real("max_error", max_error),
        real("confidence", confidence),
        whole("max_samples", max_samples),
        whole("seed", seed, 64),
    )


def estimate_relative_pose(
    first: Array,
    second: Array,
    first_camera: Camera,
    second_camera: Camera,
    **options: "Unpack[Options]",
) -> Estimate:
    """Finds second_from_first, with a baseline of length 1, from two arrays of pixels (N, 2).

    The error is Sampson's, and inliers lie in front of both cameras. See `Estimate` for options.
    """
    cameras = first_camera, second_camera
    return Estimate(*_core.estimate_relative_pose(first, second, *cameras, _settings(**options)))


def estimate_fundamental(first: Array, second: Array, **options: "Unpack[Options]") -> Estimate:
    """Finds F with (second, 1) @ F @ (first, 1) = 0, from two arrays of pixels (N, 2).

    F has rank 2 and norm 1, and the error is Sampson's. See `Estimate` for options.
    """
    return Estimate(*_core.estimate_fundamental(first, second, _settings(**options)))


def estimate_homography(first: Array, second: Array, **options: "Unpack[Options]") -> Estimate:
    """Finds H with H @ (first, 1) a multiple of (second, 1), from two arrays of pixels (N, 2).

    H has norm 1, and the error is the distance in the second image. See `Estimate` for options.
    """
    return Estimate(*_core.estimate_homography(first, second, _settings(**options)))


def estimate_absolute_pose(
    pixels: Array, points: Array, camera: Camera, **options: "Unpack[Options]"
) -> Estimate:
    """Finds cam_from_world from the pixels (N, 2) at which a camera sees known points (N, 3).

    See `Estimate` for options.
    """
    return Estimate(*_core.estimate_absolute_pose(pixels, points, camera, _settings(**options)))
