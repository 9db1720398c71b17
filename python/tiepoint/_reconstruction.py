"""Photos to a model, and photos to try it on."""

from typing import cast

from tiepoint import _core
from tiepoint._model import Model, PathLike


def render_scene(
    folder: PathLike,
    *,
    images: int = 12,
    width: int = 640,
    height: int = 480,
    seed: int = 0,
    exif: bool = True,
) -> Model:
    """Renders photos of a courtyard into a folder, and returns their true camera and poses.

    Scenes of different seeds have no texture in common. `exif` says whether the photos state their
    focal length. Only photos that were rendered here are ever replaced.
    """
    return cast(Model, _core.render_scene(folder, images, width, height, seed, exif))
