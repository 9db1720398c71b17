"""Photos as cameras and editors leave them, through `tiepoint reconstruct`."""

import json
import shutil

import numpy as np
import pycolmap
import pytest
from PIL import ExifTags, Image

import tiepoint as tp


@pytest.fixture
def photos(scene, tmp_path):
    return shutil.copytree(scene[0], tmp_path / "photos")


def reconstruct(ours, photos, *options):
    out = photos.parent / "out"
    ours.reconstruct(photos, out, "--max-features=1500", *options)
    model = pycolmap.Reconstruction(out / "sparse" / "0")
    assert model.num_reg_images() == len(list(photos.iterdir()))
    return model, json.loads((out / "summary.json").read_text())["models"][0]


def true_poses(scene):
    return {image.name: pycolmap.Rigid3d(image.cam_from_world[:3]) for image in scene[1].images}


def rewrite(photos, change):
    """`change` takes a photo's name and picture, and returns the picture and its EXIF."""
    for path in photos.iterdir():
        with Image.open(path) as old:
            picture, exif = change(path.name, old.copy())
        picture.save(path, quality=95, exif=exif)


@pytest.mark.parametrize(
    ("camera", "model"),
    [
        ("auto", "SIMPLE_RADIAL"),
        ("fisheye", "OPENCV_FISHEYE"),
        ("radial:550,320,240,0,0", "RADIAL"),
    ],
)
def test_the_camera_has_the_model_that_is_asked_for(ours, photos, camera, model):
    (found,) = reconstruct(ours, photos, f"--camera={camera}")[0].cameras.values()
    assert found.model.name == model


@pytest.mark.parametrize(
    ("camera", "cause"),
    [("wide", "not supported"), ("PINHOLE:1,2", "4 parameters"), ("PINHOLE:1,x", "no number")],
)
def test_a_bad_camera_is_explained(ours, photos, tmp_path, camera, cause):
    assert cause in ours.reconstruct(photos, tmp_path / "out", f"--camera={camera}", status=1)


def test_zoomed_and_turned_photos_without_exif_join_one_model(ours, photos):
    def edit(name, picture):
        width, height = picture.size
        if name == "0001.jpg":
            middle = (width / 6, height / 6, width * 5 / 6, height * 5 / 6)
            picture = picture.resize(picture.size, Image.Resampling.BICUBIC, middle)
        if name == "0003.jpg":
            picture = picture.transpose(Image.Transpose.ROTATE_90)
        return picture, Image.Exif()

    rewrite(photos, edit)
    model, _ = reconstruct(ours, photos)
    focals = {image.name: image.camera.mean_focal_length() for image in model.images.values()}
    assert focals["0001.jpg"] / focals["0000.jpg"] == pytest.approx(1.5, rel=0.02)
    assert focals["0003.jpg"] / focals["0000.jpg"] == pytest.approx(1, rel=0.01)


def test_photos_on_their_side_give_an_upright_model(ours, scene, photos):
    def turn(_, picture):
        exif = picture.getexif()
        exif[ExifTags.Base.Orientation] = 6
        return picture.transpose(Image.Transpose.ROTATE_90), exif

    rewrite(photos, turn)
    model, summary = reconstruct(ours, photos)
    assert "origin" not in summary
    truth = true_poses(scene)
    for image in model.images.values():
        x, y, z = truth[image.name].rotation.matrix()[:, 2]
        assert image.cam_from_world().rotation.matrix()[:, 2] @ (y, -x, z) > np.cos(np.radians(12))


def test_gps_gives_metres_east_north_and_up(ours, scene, photos):
    metres_per_degree = np.array([78_847, 111_132])  # At 45 degrees.
    size = 20  # So that the walk is long beside a receiver's error.
    centres = {name: size * pose.inverse().translation for name, pose in true_poses(scene).items()}

    def tag(name, picture):
        west, south = np.array([70, 45]) - centres[name][:2] / metres_per_degree
        exif = picture.getexif()
        exif[ExifTags.IFD.GPSInfo] = {
            ExifTags.GPS.GPSLatitudeRef: "S",
            ExifTags.GPS.GPSLatitude: (int(south), 0, south % 1 * 3600),
            ExifTags.GPS.GPSLongitudeRef: "W",
            ExifTags.GPS.GPSLongitude: (int(west), 0, west % 1 * 3600),
            ExifTags.GPS.GPSAltitude: float(centres[name][2]),
        }
        return picture, exif

    rewrite(photos, tag)
    model, summary = reconstruct(ours, photos)
    origin = summary["origin"]
    assert origin["gps_fixes"] == len(centres)
    level = np.array([origin["longitude"] + 70, origin["latitude"] + 45]) * metres_per_degree
    for image in model.images.values():
        found = image.projection_center() + np.array([*level, origin["altitude"]])
        assert found == pytest.approx(centres[image.name], abs=0.3)

    from_python = tp.reconstruct(photos, photos.parent / "again", max_features=1500)
    place = from_python.georeference
    assert (place.latitude, place.longitude, place.altitude) == pytest.approx(
        (origin["latitude"], origin["longitude"], origin["altitude"])
    )
    assert place.fixes == len(centres)
    assert tp.adjust_model(from_python, max_iterations=0).georeference == place
