"""Images and their local features."""

from dataclasses import dataclass
from typing import Literal, cast

import numpy as np
from numpy.typing import NDArray

from tiepoint import _core
from tiepoint._frameworks import Array, describe
from tiepoint._model import PathLike
from tiepoint._options import whole


@dataclass(slots=True, eq=False)
class Features:
    """The local features of one image, in its framework and on its device.

    Attributes:
        keypoints: float32 (N, 4): x, y, scale and angle. The top left pixel has its centre at
            (0.5, 0.5), the scale is the Gaussian's σ in pixels, and angles are radians from +x
            toward +y.
        descriptors: A row for each keypoint; for SIFT, 128 RootSIFT bytes.
        metric: How `match` compares the descriptors.
    """

    keypoints: Array
    descriptors: Array
    metric: Literal["l2", "hamming", "cosine"] = "l2"

    def __len__(self) -> int:
        return len(self.keypoints)

    def __repr__(self) -> str:
        return f"<Features: {len(self)} keypoints, {self.metric}, {describe(self.keypoints)}>"


def sift(image: Array, max_features: int = 8192, *, doubling: bool | None = None) -> Features:
    """Finds and describes the SIFT keypoints of an image.

    Args:
        image: Of shape (H, W), (H, W, C) or (C, H, W), where C is 1, 3 for RGB or 4 for RGBA.
            White is 255 for uint8, 65535 for uint16 and 1 for floats. It is rounded to bytes, and
            colour becomes 0.299 R + 0.587 G + 0.114 B.
        max_features: Where the image has more, strong and well-spread ones are kept.
        doubling: Whether the search starts on an image of twice the size, which finds finer
            keypoints for four times the work. By default, small images are doubled.
    """
    doubling = None if doubling is None else bool(doubling)
    return Features(*_core.sift(image, whole("max_features", max_features), doubling))


def read_image(path: PathLike, *, color: bool = False) -> NDArray[np.uint8]:
    """Reads a JPEG or PNG as grey (H, W) or RGB (H, W, 3), ignoring its EXIF orientation."""
    return cast(NDArray[np.uint8], _core.read_image(path, bool(color)))
