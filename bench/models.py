"""Races pycolmap at loading and saving a model of five million observations, and at undistorting.

Undistortion needs $TIEPOINT_DATA. Exits with 1 if a target is missed.
"""

import argparse
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pycolmap

import tiepoint as tp

LEAST_RATIO = 2
TRACK = 5


def large_model(observations: int) -> tp.Model:
    """Each point is seen by five of 1,000 images, and half of the keypoints see none."""
    random, images, count = np.random.default_rng(0), 1000, observations // TRACK
    seen_by = ((random.integers(images, size=(count, 1)) + np.arange(TRACK)) % images).ravel()
    keypoint = np.empty_like(seen_by)
    order, sizes = np.argsort(seen_by, kind="stable"), np.bincount(seen_by, minlength=images)
    keypoint[order] = np.concatenate([random.permutation(2 * size)[:size] for size in sizes])
    return tp.Model(
        [tp.Camera("SIMPLE_RADIAL", 3000, 2000, (2500, 1500, 1000, 0.01))],
        [
            tp.PosedImage(f"{i}.jpg", 0, np.eye(3, 4), 2000 * random.random((2 * size, 2), "f4"))
            for i, size in enumerate(sizes)
        ],
        random.normal(size=(count, 3)),
        random.integers(256, size=(count, 3), dtype=np.uint8),
        random.random(count, np.float32),
        np.stack([seen_by, keypoint], axis=1).astype(np.int32),
        np.arange(count + 1) * TRACK,
    )


def race(name: str, out: Path, rounds: int, *rivals: Callable[[], object]) -> float:
    """Ours, then theirs, in turn, into an empty folder on a quiet disk. The best times count."""
    best = [float("inf")] * len(rivals)
    for _ in range(rounds):
        for i, rival in enumerate(rivals):
            shutil.rmtree(out, ignore_errors=True)
            out.mkdir()
            os.sync()
            start = time.perf_counter()
            result = rival()
            best[i] = min(best[i], time.perf_counter() - start)
            del result
    ours, theirs = best
    print(f"{name:12} {ours:6.2f} s  pycolmap {theirs:6.2f} s  {theirs / ours:5.1f}x", flush=True)
    return theirs / ours


def race_files(folder: Path, observations: int, rounds: int, text: bool) -> list[float]:
    saved, out, form = folder / "saved", folder / "out", "text" if text else "binary"
    large_model(observations).write(out)
    theirs = pycolmap.Reconstruction(out)
    write = theirs.write_text if text else theirs.write
    shutil.rmtree(saved, ignore_errors=True)
    saved.mkdir()
    write(saved)
    ours = tp.read_model(saved)
    loaders = (lambda: tp.read_model(saved)), (lambda: pycolmap.Reconstruction(saved))
    return [
        race(f"load {form}", out, rounds, *loaders),
        race(f"save {form}", out, rounds, lambda: ours.write(out, text=text), lambda: write(out)),
    ]


def race_undistortion(folder: Path, photos: Path, count: int, rounds: int) -> float:
    model = large_model(0)
    names = sorted(path.relative_to(photos) for path in photos.rglob("*.jpg"))[:count]
    height, width = tp.read_image(photos / names[0]).shape
    lens = 2560, 2560, width / 2, height / 2, -0.05, 0.02, 0.001, 0.001
    model.cameras = [tp.Camera("OPENCV", width, height, lens)]
    model.images = model.images[: len(names)]
    for image, name in zip(model.images, names, strict=True):
        image.name = name.as_posix()
    model.write(sparse := folder / "sparse")
    out = folder / "out"
    return race(
        f"undistort {len(names)}",
        out,
        rounds,
        lambda: tp.undistort(tp.read_model(sparse), photos, out),
        lambda: pycolmap.undistort_images(out, sparse, photos, jpeg_quality=95),
    )


def main() -> int:
    parts = ["binary", "text", "undistort"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--observations", type=int, default=5_000_000)
    parser.add_argument("--photos", type=int, default=16, help="of south-building")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    pycolmap.logging.minloglevel = 1
    ratios = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for part in options.parts:
            if part != "undistort":
                ratios += race_files(folder, options.observations, options.rounds, part == "text")
            elif data := os.environ.get("TIEPOINT_DATA"):
                photos = Path(data) / "photos/south-building"
                ratios.append(race_undistortion(folder, photos, options.photos, options.rounds))
            else:
                print("undistort    skipped: needs TIEPOINT_DATA")
    return int(any(ratio < LEAST_RATIO for ratio in ratios))


if __name__ == "__main__":
    sys.exit(main())
