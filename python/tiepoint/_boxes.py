"""IoU and non-maximum suppression of upright, rotated and 3D boxes."""

from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias, TypedDict, cast

from tiepoint import _core
from tiepoint._frameworks import Array
from tiepoint._options import real, whole

if TYPE_CHECKING:
    from typing_extensions import Unpack

BoxFormat: TypeAlias = Literal[
    "xyxy", "xywh", "cxcywh", "cxcywhr", "opencv", "detectron2", "open3d", "3d", "bev"
]


class Kept(NamedTuple):
    """What `nms_fixed` keeps, as int64 arrays on the boxes' device.

    Attributes:
        indices: (max_output,) or (images, max_output): the kept boxes by falling score, then -1s.
        counts: () or (images,): how many are kept.
        bad_row: (): -1, or the first row that `nms` would refuse, counted through all images.
            Such rows are left out.
    """

    indices: Array
    counts: Array
    bad_row: Array


def box_iou(
    first: Array, second: Array, format: BoxFormat = "xyxy", *, aligned: bool = False
) -> Array:
    """The intersection over union of N boxes with M boxes: float32 (N, M), in [0, 1].

    NaN, infinity or a negative size is an `InputError` that names the row.

    Args:
        first, second: A row for each box, of any real dtype. float64 keeps its precision.
        format: What a row holds.
            "xyxy": x1, y1, x2, y2. "xywh": x1, y1, width, height. "cxcywh": centre, width, height.
            "cxcywhr": centre, width, height, and radians from +x toward +y, as in mmcv.
            "opencv": the same in degrees. "detectron2": the same in degrees toward -y.
            "open3d": x1, y1, x2, y2, and radians toward -y about the centre.
            "3d": centre x, y, z, sizes dx, dy, dz, and radians from +x toward +y.
            "bev": the same seven values, compared in bird's-eye view.
        aligned: Compares only row i with row i, and returns (N,).
    """
    return _core.box_iou(first, second, format, bool(aligned))


class Options(TypedDict, total=False):
    labels: Array | None
    score_threshold: float | None
    max_output: int | None


def _settings(
    format: BoxFormat,
    iou_threshold: float,
    *,
    labels: Array | None = None,
    score_threshold: float | None = None,
    max_output: int | None = None,
) -> tuple[Array | None, str, float, float | None, int | None]:
    return (
        labels,
        format,
        real("iou_threshold", iou_threshold),
        None if score_threshold is None else real("score_threshold", score_threshold),
        None if max_output is None else whole("max_output", max_output, bits=63),
    )


def nms(
    boxes: Array,
    scores: Array,
    iou_threshold: float,
    format: BoxFormat = "xyxy",
    **options: "Unpack[Options]",
) -> Array:
    """Greedy non-maximum suppression: the int64 indices of the kept boxes, by falling score.

    Boxes are visited by falling score, ties by rising index. A box is kept unless its `box_iou`
    with one kept before is above the threshold. NaN, infinity or a negative size is an
    `InputError` that names the row.

    Args:
        boxes: (N, C), as for `box_iou`. Or (images, N, C): the result is then a list, with the
            indices within each image.
        scores: (N,) or (images, N).
        iou_threshold: From 0 to 1.
        format: See `box_iou`.
        labels: Integers, shaped like the scores. Boxes with different ones leave each other alone.
        score_threshold: Only boxes that score above it take part.
        max_output: The most boxes to keep in each image.
    """
    kept = _core.nms(boxes, scores, *_settings(format, iou_threshold, **options))
    if isinstance(kept, tuple):
        return [row[:count] for row, count in zip(*kept, strict=True)]
    return kept


def nms_fixed(
    boxes: Array,
    scores: Array,
    iou_threshold: float,
    format: BoxFormat = "xyxy",
    **options: "Unpack[Options]",
) -> Kept:
    """`nms` with results of a fixed size: `max_output` for each image, or else N.

    It never waits for the GPU, so a CUDA graph can capture it. For the same reason it raises no
    error about values, and returns `bad_row` instead.
    """
    arrays = _core.nms_fixed(boxes, scores, *_settings(format, iou_threshold, **options))
    return Kept(*cast(tuple[Array, Array, Array], arrays))
