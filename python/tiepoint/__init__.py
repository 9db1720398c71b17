"""Photos to camera poses and 3D points, and the kernels on that path.

Kernels take NumPy, PyTorch or CuPy arrays, run on their device and the current stream, and answer
in the same framework.
"""

from tiepoint import _core
from tiepoint._boxes import Kept, box_iou, nms, nms_fixed
from tiepoint._cluster import Cluster, run_shard
from tiepoint._descriptor_store import DescriptorStore
from tiepoint._descriptors import DescriptorSet
from tiepoint._errors import DeviceError, Error, FileError, InputError, ReconstructionError
from tiepoint._estimation import (
    Estimate,
    estimate_absolute_pose,
    estimate_fundamental,
    estimate_homography,
    estimate_relative_pose,
)
from tiepoint._features import Features, latch, latch_batch, read_image, sift, sift_batch
from tiepoint._graph import Graph
from tiepoint._graph_handles import Factors, Variables
from tiepoint._graph_results import Iteration, LinearModel, Summary
from tiepoint._matching import (
    Guide,
    Matches,
    Neighbours,
    match,
    match_pairs,
    nearest,
    nearest_pairs,
)
from tiepoint._model import Camera, Georeference, Model, PosedImage, read_model
from tiepoint._model_tools import adjust_model, export_model, undistort
from tiepoint._reconstruction import Progress, reconstruct, render_scene

__version__: str = _core.version

__all__ = [
    "Camera",
    "Cluster",
    "DescriptorSet",
    "DescriptorStore",
    "DeviceError",
    "Error",
    "Estimate",
    "Factors",
    "Features",
    "FileError",
    "Georeference",
    "Graph",
    "Guide",
    "InputError",
    "Iteration",
    "Kept",
    "LinearModel",
    "Matches",
    "Model",
    "Neighbours",
    "PosedImage",
    "Progress",
    "ReconstructionError",
    "Summary",
    "Variables",
    "adjust_model",
    "box_iou",
    "estimate_absolute_pose",
    "estimate_fundamental",
    "estimate_homography",
    "estimate_relative_pose",
    "export_model",
    "latch",
    "latch_batch",
    "match",
    "match_pairs",
    "nearest",
    "nearest_pairs",
    "nms",
    "nms_fixed",
    "read_image",
    "read_model",
    "reconstruct",
    "render_scene",
    "run_shard",
    "sift",
    "sift_batch",
    "undistort",
]
