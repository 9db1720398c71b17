"""Images and their local features."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, cast

import numpy as np
from numpy.typing import NDArray

from tiepoint import _core
from tiepoint._errors import InputError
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
        descriptors: A row for each keypoint; 128 RootSIFT bytes, or 64 or 32 of LATCH's bits.
        metric: How `match` compares the descriptors.
    """

    keypoints: Array
    descriptors: Array
    metric: Literal["l2", "hamming", "cosine"] = "l2"

    def __len__(self) -> int:
        return len(self.keypoints)

    def __repr__(self) -> str:
        return f"<Features: {len(self)} keypoints, {self.metric}, {describe(self.keypoints)}>"


def _batch(
    images: Iterable[Array], masks: Iterable[Array | None] | None
) -> tuple[list[Array], list[Array | None]]:
    shape = tuple(getattr(images, "shape", (0,)))
    if len(shape) == 2 or (len(shape) == 3 and shape[2] in (1, 3, 4)):
        raise InputError(f"images: shape {shape} is that of one image; put it in a list")
    images = list(images)
    if masks is None:
        return images, []
    each: list[Any] = [masks] * len(images) if getattr(masks, "ndim", 0) == 2 else [*masks]
    if len(each) != len(images):
        raise InputError(f"masks: expected one for each of {len(images)} images, got {len(each)}")
    return images, each


def sift(
    image: Array,
    max_features: int = 8192,
    *,
    doubling: bool | None = None,
    mask: Array | None = None,
) -> Features:
    """Finds and describes the SIFT keypoints of an image.

    Args:
        image: Of shape (H, W), (H, W, C) or (C, H, W), where C is 1, 3 for RGB or 4 for RGBA.
            White is 255 for uint8, 65535 for uint16 and 1 for floats. It is rounded to bytes, and
            colour becomes 0.299 R + 0.587 G + 0.114 B.
        max_features: Where the image has more, strong and well-spread ones are kept.
        doubling: Whether the search starts on an image of twice the size, which finds finer
            keypoints for four times the work. By default, small images are doubled.
        mask: Of shape (H, W). No keypoint lies where it is 0 or False.
    """
    return sift_batch([image], max_features, doubling=doubling, masks=[mask])[0]


def sift_batch(
    images: Iterable[Array],
    max_features: int = 8192,
    *,
    doubling: bool | None = None,
    masks: Iterable[Array | None] | None = None,
) -> list[Features]:
    """What `sift` gives for each image, in less time.

    Args:
        images: Of any sizes, on one device; or an array with the images along its first axis.
        max_features: For each image.
        doubling: As for `sift`.
        masks: One of shape (H, W) for all images, or a mask or None for each.
    """
    doubling = None if doubling is None else bool(doubling)
    found = _core.sift(*_batch(images, masks), whole("max_features", max_features), doubling)
    return [Features(*arrays) for arrays in found]


def latch(
    image: Array,
    keypoints: Array | Features | None = None,
    max_features: int = 8192,
    bits: int = 512,
    *,
    mask: Array | None = None,
) -> Features:
    """Describes an image's FAST corners, or the given keypoints, with LATCH's bits.

    Args:
        image: As for `sift`.
        keypoints: (N, 4): x, y, scale and angle, as in `Features`. Each gets a row, wherever it
            lies. A descriptor covers a square of 24 times the scale; the finest corners have 1.5.
        max_features: Of corners: where the image has more, strong and well-spread ones are kept.
        bits: 512, or 256 for the first half of each descriptor.
        mask: Of shape (H, W). No corner lies where it is 0 or False.
    """
    if keypoints is None:
        return latch_batch([image], max_features, bits, masks=[mask])[0]
    if isinstance(keypoints, int):
        raise TypeError(f"keypoints: expected an array; did you mean max_features={keypoints}?")
    if mask is not None:
        raise InputError("mask: every given keypoint gets a row, so pass keypoints or a mask")
    if isinstance(keypoints, Features):
        keypoints = keypoints.keypoints
    return Features(*_core.describe_latch(image, keypoints, whole("bits", bits)), "hamming")


def latch_batch(
    images: Iterable[Array],
    max_features: int = 8192,
    bits: int = 512,
    *,
    masks: Iterable[Array | None] | None = None,
) -> list[Features]:
    """What `latch` finds in each image, in less time. `images` and `masks` are `sift_batch`'s."""
    options = whole("max_features", max_features), whole("bits", bits)
    return [
        Features(*arrays, "hamming") for arrays in _core.latch(*_batch(images, masks), *options)
    ]


def read_image(path: PathLike, *, color: bool = False) -> NDArray[np.uint8]:
    """Reads a photo as grey (H, W) or RGB (H, W, 3), ignoring its EXIF orientation."""
    return cast(NDArray[np.uint8], _core.read_image(path, bool(color)))
