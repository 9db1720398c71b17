"""Models, photos and databases of any size, for survey.py."""

import os
import sqlite3
import subprocess
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import tiepoint as tp

SIDE = 64  # Of every photo here, which is also its focal length.


def noise(*shape: int) -> NDArray[np.uint8]:
    return np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)


def uniform(*shape: int) -> NDArray[np.float64]:
    return np.random.default_rng(shape).random(shape)


def lens() -> tp.Camera:
    return tp.Camera("SIMPLE_RADIAL", SIDE, SIDE, (SIDE, SIDE / 2, SIDE / 2, 0.01))


def wall_model(images: int, points: int, track: int, own_cameras: bool = False) -> tp.Model:
    """A walk along a wall. Each point is seen by `track` images in a row, to a tenth of a pixel."""
    random, step = np.random.default_rng(0), 1 / track
    seen_by = random.integers(images - track + 1, size=(points, 1)) + np.arange(track)
    places = random.random((points, 3)) * (1, 2, 1) + (0, -1, 4)
    places[:, 0] += step * seen_by[:, 0]
    local = np.repeat(places, track, axis=0)
    local[:, 0] -= step * seen_by.ravel()
    pixels = (lens().project(local) + random.normal(0, 0.1, (len(local), 2))).astype(np.float32)
    order = np.argsort(seen_by.ravel(), kind="stable")
    starts = np.concatenate([[0], np.bincount(seen_by.ravel(), minlength=images).cumsum()])
    keypoint = np.empty_like(order)
    keypoint[order] = np.arange(len(order)) - starts[seen_by.ravel()[order]]
    poses = np.tile(np.eye(3, 4), (images, 1, 1))
    poses[:, 0, 3] = -step * np.arange(images)
    return tp.Model(
        [lens() for _ in range(images if own_cameras else 1)],
        [
            tp.PosedImage(f"{i:06}.jpg", i * own_cameras, poses[i], own)
            for i, own in enumerate(np.split(pixels[order], starts[1:-1]))
        ],
        places,
        noise(points, 3),
        np.zeros(points, np.float32),
        np.stack([seen_by.ravel(), keypoint], axis=1).astype(np.int32),
        np.arange(points + 1) * track,
    )


def same_photos(count: int) -> None:
    """photos/000000.jpg and so on."""
    tp.render_scene("one", images=1, width=SIDE, height=SIDE)
    Path("photos").mkdir()
    for i in range(count):
        os.link("one/0000.jpg", f"photos/{i:06}.jpg")


def command(line: str) -> None:
    done = subprocess.run(["tiepoint", *line.split()], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(done.stderr)


def wall_database(images: int) -> None:
    """database.db with 200 features an image, and a position for each, and no pair."""
    model = wall_model(images, 50 * images, min(images, 4))
    same_photos(1)
    command("feature_extractor --database_path database.db --image_path photos")
    rows = noise(len(model.points), 128)
    order = np.lexsort(model.observations.T[::-1])
    point_of = np.repeat(np.arange(len(model.points)), np.diff(model.track_starts))[order]
    sizes = np.cumsum([len(image.keypoints) for image in model.images])[:-1]
    with sqlite3.connect("database.db") as file:
        for table in ("images", "keypoints", "descriptors", "frames", "frame_data"):
            file.execute(f"DELETE FROM {table}")
        parameters = np.array(lens().parameters).tobytes()
        file.execute("UPDATE cameras SET params = ?, prior_focal_length = 1", [parameters])
        for i, (image, seen) in enumerate(
            zip(model.images, np.split(point_of, sizes), strict=True)
        ):
            file.execute(
                "INSERT INTO images (image_id, name, camera_id, prior_tx, prior_ty, prior_tz) "
                "VALUES (?, ?, 1, ?, 8, 0)",
                [i + 1, image.name, 47 + 3e-4 * i],
            )
            for table, array in ("keypoints", image.keypoints), ("descriptors", rows[seen]):
                file.execute(
                    f"INSERT INTO {table} VALUES (?, ?, ?, ?)",
                    [i + 1, *array.shape, array.tobytes()],
                )
    file.close()
    model.write("model")
