"""Photos to camera poses and 3D points, and the kernels on that path.

Kernels take NumPy, PyTorch or CuPy arrays, run on their device and the current stream, and answer
in the same framework.
"""

from tiepoint import _core
from tiepoint._errors import DeviceError, Error, FileError, InputError, ReconstructionError
from tiepoint._estimation import (
    Estimate,
    estimate_absolute_pose,
    estimate_fundamental,
    estimate_homography,
    estimate_relative_pose,
)
from tiepoint._features import Features, read_image, sift
from tiepoint._matching import Matches, match
from tiepoint._model import Camera, Model, PosedImage, read_model
from tiepoint._reconstruction import render_scene

__version__: str = _core.version

__all__ = [
    "Camera",
    "DeviceError",
    "Error",
    "Estimate",
    "Features",
    "FileError",
    "InputError",
    "Matches",
    "Model",
    "PosedImage",
    "ReconstructionError",
    "estimate_absolute_pose",
    "estimate_fundamental",
    "estimate_homography",
    "estimate_relative_pose",
    "match",
    "read_image",
    "read_model",
    "render_scene",
    "sift",
]
