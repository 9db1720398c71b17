"""Undistorted and exported folders, read as trainers read them."""

import json
import shutil
import struct
import subprocess

import numpy as np
import pytest

import tiepoint as tp

cv2 = pytest.importorskip("cv2")
pycolmap = pytest.importorskip("pycolmap")

AS_STORED = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION


@pytest.fixture(scope="module")
def run(scene, tmp_path_factory):
    """A reconstruction with both exports, and its model."""
    out = tmp_path_factory.mktemp("run")
    model = tp.reconstruct(scene[0], out, max_features=1500, export=["3dgs", "nerfstudio"])
    return out, model


def views_for_splats(folder):
    """Each image's file, camera from world, and K as the trainer makes it: from the size."""
    model = pycolmap.Reconstruction(folder / "sparse/0")
    assert model.is_valid()
    for _, image in sorted(model.images.items()):
        camera = image.camera
        assert camera.model.name == "PINHOLE"
        fx, fy = camera.params[:2]
        k = np.array([[fx, 0, camera.width / 2], [0, fy, camera.height / 2], [0, 0, 1]])
        seen = image.get_observation_points2D()
        points = np.array([model.points3D[each.point3D_id].xyz for each in seen])
        pose = image.cam_from_world().matrix()
        misses = project(k @ pose, points) - [each.xy for each in seen]
        assert np.median(np.linalg.norm(misses, axis=1)) < 0.3
        yield folder / "images" / image.name.rpartition("/")[2], pose, k


def views_for_nerfstudio(folder):
    meta = json.loads((folder / "transforms.json").read_text())
    for frame in meta["frames"]:
        lens = meta | frame
        k = np.array([[lens["fl_x"], 0, lens["cx"]], [0, lens["fl_y"], lens["cy"]], [0, 0, 1]])
        pose = np.linalg.inv(np.array(frame["transform_matrix"]) * [1, -1, -1, 1])[:3]
        yield folder / frame["file_path"], pose, k


FORMATS = {
    "3dgs": (views_for_splats, "sparse/0/points3D.ply"),
    "nerfstudio": (views_for_nerfstudio, "sparse_pc.ply"),
}


def project(matrix, points):
    rays = points @ matrix[:, :3].T + matrix[:, 3]
    return rays[:, :2] / rays[:, 2:]


def colours_at(image, pixels):
    at = (pixels - 0.5).astype(np.float32)[None]
    return cv2.remap(image.astype(np.float32), at, None, cv2.INTER_CUBIC)[0]


def assert_points_land_on_their_colours(model, photos, folder, name):
    """Around each point, an exported image shows what its photo does, and not if it is shifted."""
    read_views, cloud_file = FORMATS[name]
    cloud = pycolmap.Reconstruction()
    cloud.import_PLY(folder / cloud_file)
    points = np.array([cloud.points3D[i].xyz for i in sorted(cloud.points3D)])
    np.testing.assert_allclose(points, model.points, atol=1e-4)
    for image, (path, pose, k) in zip(model.images, read_views(folder), strict=True):
        exported = cv2.imread(path)
        np.testing.assert_array_equal(exported, cv2.imread(path, AS_STORED))
        assert exported.shape[:2] == (2 * k[1, 2], 2 * k[0, 2])
        assert np.linalg.det(pose[:, :3]) == pytest.approx(1)
        local = points @ image.cam_from_world[:, :3].T + image.cam_from_world[:, 3]
        pixels = project(k @ pose, points)
        inside = (local[:, 2] > 0) & np.all(abs(pixels - k[:2, 2]) < k[:2, 2] - 4, axis=1)
        assert inside.sum() > 200
        camera = model.cameras[image.camera]
        lens = pycolmap.Camera(model=camera.model, params=camera.parameters)
        photo = cv2.imread(photos / image.name, AS_STORED)
        expected = colours_at(photo, lens.img_from_cam(local[inside]))
        exact, *shifted = (
            abs(colours_at(exported, pixels[inside] + shift) - expected).mean()
            for shift in ([0, 0], [0.3, 0], [-0.3, 0], [0, 0.3], [0, -0.3])
        )
        assert exact < min(4, *shifted)


@pytest.mark.parametrize("name", FORMATS)
def test_exported_poses_reproject_the_points_onto_the_images(scene, run, name):
    out, model = run
    assert_points_land_on_their_colours(model, scene[0], out / name, name)


def with_orientation(jpeg, orientation):
    """The first EXIF segment is the one that counts."""
    exif = b"Exif\0\0MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x112, 3, 1, orientation, 0, 0)
    return jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + jpeg[2:]


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("orientations", [(1, 2, 3, 4, 5), (6, 7, 8, 6, 1)])
def test_every_orientation_comes_out_upright_and_posed(scene, run, tmp_path, name, orientations):
    model, photos = tp.read_model(run[0] / "sparse/0"), tmp_path / "photos"
    names = ["a/b.jpg", "a_b.jpg", "c/b.jpg", "é.jpg", "b.jpg"]
    for image, new_name, orientation in zip(model.images, names, orientations, strict=True):
        (photos / new_name).parent.mkdir(parents=True, exist_ok=True)
        jpeg = (scene[0] / image.name).read_bytes()
        (photos / new_name).write_bytes(with_orientation(jpeg, orientation))
        image.name = new_name
    tp.export_model(model, photos, tmp_path / "out", name)
    assert_points_land_on_their_colours(model, photos, tmp_path / "out", name)
    views = FORMATS[name][0](tmp_path / "out")
    for old, orientation, (path, *_) in zip(names, orientations, views, strict=True):
        assert path.name.isascii()
        shown, found = (
            cv2.resize(cv2.imread(each), (4, 4), interpolation=cv2.INTER_AREA).astype(int)
            for each in (photos / old, path)
        )
        assert abs(found - (shown[:, ::-1] if orientation in (2, 4, 5, 7) else shown)).mean() < 5


def test_undistortion_agrees_with_colmap(scene, run, tmp_path):
    model = tp.read_model(run[0] / "sparse/0")
    parameters = (500, 510, 320, 240, -0.2, 0.03, 0, 0)
    model.cameras[0] = tp.Camera("OPENCV", 640, 480, parameters)
    found = tp.undistort(model, scene[0], tmp_path).cameras[0]
    lens = pycolmap.Camera(model="OPENCV", width=640, height=480, params=parameters)
    theirs = pycolmap.undistort_camera(pycolmap.UndistortCameraOptions(), lens)
    assert (found.width, found.height) == pytest.approx((theirs.width, theirs.height), abs=2)
    assert found.parameters == (500, 510, found.width / 2, found.height / 2)
    written = pycolmap.Reconstruction(tmp_path / "sparse").images[1]
    np.testing.assert_allclose(
        [each.xy for each in written.points2D],
        lens.cam_from_img(model.images[0].keypoints) * [500, 510] + found.parameters[2:],
        atol=1e-3,
    )
    assert (tmp_path / "stereo/depth_maps").is_dir()
    assert (tmp_path / "stereo/patch-match.cfg").read_text().startswith("0000.jpg\n__auto__, 20\n")


def test_large_images_come_with_the_halving_that_nerfstudio_looks_for(tmp_path):
    photo = np.random.default_rng(1).integers(0, 256, (21, 3301, 3), np.uint8)
    cv2.imwrite(tmp_path / "wide.png", photo)
    none = np.zeros((0, 3), int)
    model = tp.Model(
        [tp.Camera("SIMPLE_PINHOLE", 3301, 21, (900, 1650.5, 10.5))],
        [tp.PosedImage("wide.png", 0, np.eye(3, 4), none[:, :2])],
        *(none, none, none[:, 0], none[:, :2], np.zeros(1, int)),
    )
    tp.export_model(model, tmp_path, out := tmp_path / "out", "nerfstudio")
    assert (out / "images/wide.png").read_bytes() == (tmp_path / "wide.png").read_bytes()
    quarter = photo[:20, :3300].reshape(5, 4, 825, 4, 3).mean((1, 3))
    np.testing.assert_allclose(cv2.imread(out / "images_4/wide.png"), quarter, atol=1)
    assert not (out / "images_8").exists()


def test_the_command_never_takes_its_export_for_photos(scene, tmp_path):
    photos = shutil.copytree(scene[0], tmp_path / "photos")
    command = ["tiepoint", "reconstruct", "--export", "3dgs", photos, photos, "--max-features=700"]
    for _ in range(2):
        assert b"5 of 5 photos" in subprocess.run(command, capture_output=True, check=True).stdout
        assert len(list((photos / "3dgs/images").iterdir())) == 5


def test_a_foreign_export_is_refused_before_any_work(scene, tmp_path):
    (tmp_path / "nerfstudio").mkdir()
    (tmp_path / "nerfstudio/transforms.json").write_text("mine")
    with pytest.raises(tp.FileError, match=r"transforms\.json was not written by Tiepoint"):
        tp.reconstruct(scene[0], tmp_path, export="nerfstudio", progress=lambda _: 1 / 0)


def test_real_photos_reproject(data, tmp_path):
    (photos := tmp_path / "photos").mkdir()
    for path in sorted((data / "photos/south-building").rglob("*.jpg"))[:3]:
        small = cv2.resize(cv2.imread(path), (768, 576), interpolation=cv2.INTER_AREA)
        cv2.imwrite(photos / path.name, cv2.GaussianBlur(small, (0, 0), 0.7))
    model = tp.reconstruct(photos, tmp_path / "out", max_features=2000, export=list(FORMATS))
    for name in FORMATS:
        assert_points_land_on_their_colours(model, photos, tmp_path / "out" / name, name)
