"""What can be made of a model: a better one, an undistorted one, a folder to train on."""

import logging
from typing import Literal, TypeAlias, cast

from tiepoint import _core
from tiepoint._model import Model, PathLike
from tiepoint._options import real, whole

ExportFormat: TypeAlias = Literal["3dgs", "nerfstudio"]


def adjust_model(
    model: Model,
    *,
    refine_focal_length: bool = True,
    refine_principal_point: bool = False,
    refine_distortion: bool = True,
    refine_poses: bool = True,
    refine_points: bool = True,
    loss_scale: float = 0,
    max_iterations: int = 100,
    device: str = "auto",
    threads: int = 0,
) -> Model:
    """Returns a copy of a model after bundle adjustment, with its errors measured again.

    `loss_scale` is that of a Cauchy loss, in pixels; 0 is least squares.
    The "tiepoint" logger hears if the iterations run out (WARNING).
    """
    refines = (
        refine_focal_length,
        refine_principal_point,
        refine_distortion,
        refine_poses,
        refine_points,
    )
    adjusted, converged = _core.adjust_model(
        model,
        str(device),
        whole("threads", threads),
        whole("max_iterations", max_iterations),
        real("loss_scale", loss_scale),
        [bool(each) for each in refines],
    )
    if not converged and max_iterations > 0:
        logging.getLogger("tiepoint").warning("not converged after %d iterations", max_iterations)
    return cast(Model, adjusted)


def _settings(
    blank_pixels: float, max_image_size: int | None, jpeg_quality: int, threads: int
) -> tuple[float, int, int, int]:
    return (
        real("blank_pixels", blank_pixels),
        whole("max_image_size", max_image_size or 0),
        whole("jpeg_quality", jpeg_quality),
        whole("threads", threads),
    )


def undistort(
    model: Model,
    photos: PathLike,
    out: PathLike,
    *,
    blank_pixels: float = 0,
    max_image_size: int | None = None,
    jpeg_quality: int = 95,
    threads: int = 0,
) -> Model:
    """Writes `out`/images, sparse and stereo as COLMAP's image_undistorter does.

    Returns the new model, whose cameras are PINHOLE with the principal point in the centre.

    Args:
        model: Of the photos.
        photos: The folder that the images' names start from. Nothing in it is replaced.
        out: No file in it is replaced before all are written.
        blank_pixels: From 0, the largest frame that a photo fills, to 1, one that holds all of it.
        max_image_size: A longer side is scaled down to this.
        jpeg_quality: From 1 to 100.
        threads: At most so many CPU threads work; 0 is one for each core.
    """
    settings = _settings(blank_pixels, max_image_size, jpeg_quality, threads)
    return cast(Model, _core.undistort(model, photos, out, *settings))


def export_model(
    model: Model,
    photos: PathLike,
    out: PathLike,
    format: ExportFormat,
    *,
    blank_pixels: float = 0,
    max_image_size: int | None = None,
    jpeg_quality: int = 95,
    threads: int = 0,
) -> None:
    """Writes a folder that gaussian-splatting or nerfstudio trains on. See `undistort`.

    Each image is turned upright by its EXIF orientation, with its camera, and carries no tag.
    """
    settings = _settings(blank_pixels, max_image_size, jpeg_quality, threads)
    _core.export_model(model, photos, out, str(format), *settings)
