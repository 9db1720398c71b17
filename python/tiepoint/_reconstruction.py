"""Photos to a model, and photos to try it on."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, cast

from tiepoint import _core
from tiepoint._cluster import Cluster
from tiepoint._model import Model, PathLike
from tiepoint._model_tools import ExportFormat
from tiepoint._options import whole


@dataclass(frozen=True, slots=True)
class Progress:
    """How far `reconstruct` has come.

    Attributes:
        stage: "frames" (of a video), "features", "matching", "mapping" or "writing".
        done: Of the stage: photos, or pairs of them while matching.
        total: In the same unit.
        fraction: Of the whole job; an estimate that never falls.
        seconds_left: None until there is a rate to go by.
    """

    stage: str
    done: int
    total: int
    fraction: float
    seconds_left: float | None


def reconstruct(
    photos: PathLike,
    out: PathLike,
    *,
    device: str = "auto",
    threads: int = 0,
    features: str = "sift",
    max_features: int = 8192,
    camera: str = "auto",
    export: ExportFormat | Sequence[ExportFormat] = (),
    resume: bool = True,
    masks: PathLike | None = None,
    max_frames: int = 400,
    pairs: str = "auto",
    max_memory: int = 0,
    max_gpu_memory: int = 0,
    cluster: Cluster | None = None,
    progress: Callable[[Progress], object] | None = None,
) -> Model:
    """Reconstructs the photos below a folder, or a video, and returns the largest model.

    Writes `out`/sparse/0, 1, ... in COLMAP's binary form, `out`/points.ply, `out`/report.html and
    `out`/summary.json: all of them, or none. The "tiepoint" logger hears which device was chosen
    (INFO), and of each photo that is in no model (WARNING).

    Args:
        photos: A folder of photos, or a video, whose chosen frames are saved in `out`/frames.
        out: A folder in which nothing that Tiepoint did not write is ever replaced.
        device: "auto", "cpu", "cuda" or "cuda:N".
        threads: At most so many CPU threads work; 0 is one for each core.
        features: "sift" or "latch".
        max_features: For each photo.
        camera: "auto" follows the distortion that it finds. Or "fisheye", or the name of a COLMAP
            model, after which a colon may list all its parameters: "PINHOLE:800,800,320,240".
        export: "3dgs", "nerfstudio" or both: a folder of that name in `out`, ready to train on.
        resume: Whether features and matches are saved in `out`, and taken from there.
        masks: A folder with a/b.jpg.png or a/b.png for the photo a/b.jpg, or one mask for all.
            What is black is ignored.
        max_frames: The most that are taken from a video.
        pairs: Which pairs of photos are matched: "all"; "likely", which takes time in proportion to
            the number of photos; or "auto", which is all of them where that is cheap.
        max_memory: The most bytes that the call adds to the process; 0 is what is free.
        max_gpu_memory: The same on the GPU. What does not fit at all is done on the CPU.
        cluster: Finds the features and matches, such as a `tiepoint.ray.RayCluster`.
        progress: Called on this thread about ten times a second. What it raises stops the work.

    Raises:
        ReconstructionError: The photos give no model, or none within `max_memory`.
    """

    def report(*fields: Any) -> None:
        if progress is not None:
            progress(Progress(*fields))

    log = logging.getLogger("tiepoint")
    threads, max_features = whole("threads", threads), whole("max_features", max_features)
    exports: list[str] = [export] if isinstance(export, str) else list(export)
    try:
        model, left_out = _core.reconstruct(
            photos,
            out,
            str(device),
            threads,
            str(features),
            max_features,
            str(camera),
            exports,
            bool(resume),
            masks or "",
            whole("max_frames", max_frames),
            str(pairs),
            whole("max_memory", max_memory, 60),
            whole("max_gpu_memory", max_gpu_memory, 60),
            cluster,
            report,
            log.info,
        )
    finally:
        if cluster is not None:
            cluster.cancel()
    for name, reason in left_out:
        log.warning("left out %s: %s", name, reason)
    return cast(Model, model)


def render_scene(
    folder: PathLike,
    *,
    images: int = 12,
    width: int = 640,
    height: int = 480,
    seed: int = 0,
    exif: bool = True,
    capture: str = "courtyard",
    device: str = "auto",
) -> Model:
    """Renders photos of a made-up scene into a folder, and returns their true camera and poses.

    `capture` is "courtyard", or a drone's "grid" or "loop" over open land, which grow with the
    number of images and are rendered on `device`.

    Scenes of different seeds have no texture in common. `exif` says whether the photos state their
    focal length. Only photos that were rendered here are ever replaced.
    """
    model = _core.render_scene(
        folder,
        whole("images", images),
        whole("width", width),
        whole("height", height),
        whole("seed", seed, 64),
        bool(exif),
        str(capture),
        str(device),
    )
    return cast(Model, model)
