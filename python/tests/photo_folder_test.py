"""Folders as people bring them: any formats, orientations, names and masks."""

import logging
import shutil
import subprocess

import numpy as np
import pillow_heif
import pycolmap
import pytest
from PIL import Image, ImageOps
from PIL.ExifTags import Base

import tiepoint as tp

pillow_heif.register_heif_opener()

QUICK = {"max_features": 1200}
TURN = Image.Transpose
# What a camera stores, for a viewer to undo by each orientation.
STORING = {
    2: TURN.FLIP_LEFT_RIGHT,
    3: TURN.ROTATE_180,
    4: TURN.FLIP_TOP_BOTTOM,
    5: TURN.TRANSPOSE,
    6: TURN.ROTATE_90,
    7: TURN.TRANSVERSE,
    8: TURN.ROTATE_270,
}


@pytest.fixture(scope="module")
def views(scene):
    return [Image.open(path).copy() for path in sorted(scene[0].glob("*.jpg"))]


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    return tmp_path / "photos"


def save(view, path, orientation=1, turns=True):
    exif = Image.Exif()
    exif[Base.Orientation] = orientation
    exif[Base.ExifOffset] = {Base.FocalLengthIn35mmFilm: 30}
    path.parent.mkdir(parents=True, exist_ok=True)
    stored = view.transpose(STORING[orientation]) if turns and orientation > 1 else view
    quality = {} if path.suffix.lower() == ".tif" else {"quality": 90}
    stored.save(path, exif=exif.tobytes(), **quality)


def assert_poses_agree_with_pixels(sparse, images):
    """As COLMAP projects them, points land on their keypoints and on pixels of their colour."""
    model = pycolmap.Reconstruction(sparse)
    for image in model.images.values():
        seen = image.get_observation_points2D()
        points = [model.points3D[each.point3D_id] for each in seen]
        pixels = np.array([image.project_point(point.xyz) for point in points])
        assert np.median(np.linalg.norm(pixels - [each.xy for each in seen], axis=1)) < 0.5
        picture = tp.read_image(images / image.name, color=True).astype(int)
        assert picture.shape[:2] == (image.camera.height, image.camera.width)
        x, y = np.clip(pixels, 0, np.array(picture.shape[1::-1]) - 1).astype(int).T
        assert np.median(abs(picture[y, x] - [point.color for point in points])) < 8, image.name


def assert_same_picture(found, expected):
    small = [
        np.array(each.convert("RGB").resize((6, 4), Image.BOX), int) for each in (found, expected)
    ]
    assert found.width > found.height
    assert abs(small[0] - small[1]).mean() < 6


def test_a_folder_of_everything(views, photos, caplog):
    names = ["a b/ФОТО.TIF", "a b/c/写真.webp", "IMG.HEIC", "x.Bmp", "y.ppm"]
    for view, name in zip(views, names, strict=True):
        save(view.resize((560, 420)) if name == "x.Bmp" else view, photos / name)
    (photos / "cut.tiff").write_bytes((photos / names[0]).read_bytes()[:9000])
    (photos / "empty.HEIC").touch()
    clutter = {"BMW.txt": "BMW in the way", "P1.txt": "P1 is the door", "IMG.AAE": "<?xml"}
    for name, text in (clutter | {"._IMG.HEIC": "x", "IMG.MOV": "\0\0\0\x14ftypqt  "}).items():
        (photos / name).write_text(text)
    out = photos / "out"
    for _ in range(2):  # The second finds the images that the first exported.
        caplog.clear()
        model = tp.reconstruct(photos, out, export="3dgs", **QUICK)
        assert sorted(image.name for image in model.images) == sorted(names)
        warned = [each.getMessage() for each in caplog.records if each.levelno >= logging.WARNING]
        assert len(warned) == 2
        assert "cut.tiff: the file is cut off" in warned[0]
        assert "empty.HEIC: the file is empty" in warned[1]

    tp.undistort(model, photos, photos.parent / "dense")
    for sparse, images in [
        (out / "3dgs/sparse/0", out / "3dgs/images"),
        (photos.parent / "dense/sparse", photos.parent / "dense/images"),
    ]:
        assert_poses_agree_with_pixels(sparse, images)
        kinds = sorted((path.suffix, Image.open(path).format) for path in images.rglob("*.*"))
        assert kinds == [(".jpg", "JPEG")] + [(".png", "PNG")] * 4

    with pytest.raises(tp.FileError, match="which this run would replace"):
        tp.reconstruct(out / "3dgs/images", out)


def test_long_names_export_and_a_resumed_run_still_names_twins_and_missing_masks(
    views, photos, tmp_path, caplog
):
    deep = photos / ("Ж" * 50) / ("写" * 50)
    for number, view in enumerate(views):
        save(view, deep / f"{number}.jpg")
    save(views[0], deep / "1.bmp")
    tp.reconstruct(photos, tmp_path / "out", export="3dgs", **QUICK)
    assert_poses_agree_with_pixels(tmp_path / "out/3dgs/sparse/0", tmp_path / "out/3dgs/images")
    (tmp_path / "masks").mkdir()
    with caplog.at_level(logging.INFO):
        tp.reconstruct(photos, tmp_path / "out", masks=tmp_path / "masks", **QUICK)
    assert "resumed" in caplog.text
    assert caplog.text.count("not masked") == len(views)
    assert "passed over: 1 file with a JPEG of the same name" in caplog.text


@pytest.mark.parametrize(
    "names",
    [
        ["1.jpg", "2.jpg", "3.tif", "5.png", "6.heic"],
        ["4.webp", "6.jpg", "7.tif", "8.png", "1.jpg"],
    ],
)
def test_photos_of_all_orientations_make_one_model(views, photos, tmp_path, names):
    for view, name in zip(views, names, strict=True):
        save(view, photos / name, int(name[0]))
        assert_same_picture(ImageOps.exif_transpose(Image.open(photos / name)), view)
    model = tp.reconstruct(photos, out := tmp_path / "out", export="3dgs", **QUICK)
    assert len(model.images) == 5
    assert_poses_agree_with_pixels(out / "sparse/0", photos)
    assert_poses_agree_with_pixels(out / "3dgs/sparse/0", out / "3dgs/images")
    for view, name in zip(views, names, strict=True):
        assert_same_picture(Image.open(*(out / "3dgs/images").glob(f"{name}*")), view)
    fit = [out / "sparse/0", tmp_path / "adjusted"]
    subprocess.run(["tiepoint", "optimize", *fit], check=True)
    assert_poses_agree_with_pixels(tmp_path / "adjusted", photos)
    tp.undistort(tp.read_model(out / "sparse/0"), photos, tmp_path / "dense")
    assert_poses_agree_with_pixels(tmp_path / "dense/sparse", tmp_path / "dense/images")


def test_a_tag_that_only_shows_a_photo_mirrored_is_not_followed(views, photos, tmp_path):
    for i, view in enumerate(views[:4]):
        save(view, photos / f"{i}.jpg", 1 + i % 2, turns=False)
    model = tp.reconstruct(photos, tmp_path / "out", **QUICK)
    assert len(model.images) == 4
    assert all(camera.parameters[0] > 0 for camera in model.cameras)


HIDDEN = 150  # Columns at the left of each view.
MASK = Image.fromarray(np.uint8(np.tile(np.arange(640) >= HIDDEN, (480, 1)) * 255))


def leftmost(model):
    return {image.name: image.keypoints[:, 0].min() for image in model.images}


def test_masks_come_from_a_folder_or_from_alpha(views, photos, tmp_path):
    masks = photos / "masks"
    for view, name in zip(views[:2], ["a.jpg", "sub/b.jpg"], strict=True):
        save(view, photos / name)
    save(MASK, masks / "a.jpg.png")
    save(MASK.convert("1"), masks / "sub/b.png")
    save(Image.merge("RGBA", (*views[2].split(), MASK)), photos / "c.png")
    save(views[3], photos / "sideways.jpg", 8)
    save(MASK, masks / "sideways.png")  # As the photo is shown.
    save(views[4], photos / "whole.jpg")
    model = tp.reconstruct(photos, out := tmp_path / "out", masks=masks, export="3dgs", **QUICK)
    found = leftmost(model)
    assert sorted(found) == ["a.jpg", "c.png", "sideways.jpg", "sub/b.jpg", "whole.jpg"]
    assert found["whole.jpg"] < 30
    assert all(HIDDEN <= found[name] < HIDDEN + 20 for name in ("a.jpg", "sub/b.jpg", "c.png"))
    assert HIDDEN <= model.images[2].keypoints[:, 1].min() < HIDDEN + 20
    alpha = np.array(Image.open(out / "3dgs/images/c.png"))[..., 3]
    assert alpha[:, : HIDDEN - 15].max() == 0
    assert alpha[:, HIDDEN + 15 :].min() == 255

    save(MASK, masks / "whole.png")  # A run that resumes notices it.
    assert leftmost(tp.reconstruct(photos, out, masks=masks, **QUICK))["whole.jpg"] >= HIDDEN


def test_masks_may_lie_beside_their_photos(scene, photos, tmp_path, caplog):
    for i in range(3):
        shutil.copy(scene[0] / f"000{i}.jpg", photos)
        Image.merge("LA", (Image.new("L", MASK.size), MASK)).save(photos / f"000{i}.jpg.png")
    model = tp.reconstruct(photos, tmp_path / "out", masks=photos, **QUICK)
    assert len(model.images) == 3
    assert min(leftmost(model).values()) >= HIDDEN
    assert "left out" not in caplog.text
    with pytest.raises(tp.FileError, match=r"masks .*absent does not exist"):
        tp.reconstruct(photos, tmp_path / "out", masks=tmp_path / "absent")
