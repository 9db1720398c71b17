"""Photos and models on disk, with OpenCV and COLMAP as the judges."""

import gc
import os
import re

import numpy as np
import pytest

import tiepoint as tp

cv2 = pytest.importorskip("cv2")
pycolmap = pytest.importorskip("pycolmap")


def test_progressive_jpeg_decodes_and_is_refused_when_cut_between_scans(scene, tmp_path):
    path = tmp_path / "progressive.jpg"
    cv2.imwrite(path, cv2.imread(scene[0] / "0000.jpg"), [cv2.IMWRITE_JPEG_PROGRESSIVE, 1])
    np.testing.assert_allclose(tp.read_image(path), cv2.imread(path, cv2.IMREAD_GRAYSCALE), atol=1)
    whole = path.read_bytes()
    path.write_bytes(whole[: whole.rindex(b"\xff\xda")])
    with pytest.raises(tp.InputError, match=r"progressive\.jpg: the file is cut off"):
        tp.read_image(path)


def test_errors_carry_names_that_are_not_utf8(tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9.jpg")
    with pytest.raises(tp.FileError, match=re.escape(str(path))):
        tp.read_image(path)


@pytest.fixture
def theirs(tmp_path):
    """A model that COLMAP made and wrote, with gaps among its ids."""
    options = pycolmap.SyntheticDatasetOptions(num_rigs=2, num_frames_per_rig=3, num_points3D=50)
    model = pycolmap.synthesize_dataset(options)
    model.deregister_frame(2)
    model.delete_point3D(min(model.points3D))
    for point_id, point in model.points3D.items():
        point.color, point.error = [point_id, 7, 255], point_id / 8
    model.write(tmp_path)
    return pycolmap.Reconstruction(tmp_path)


def assert_same_model(ours, theirs):
    assert theirs.is_valid()
    image_ids = sorted(theirs.images)
    for image, image_id in zip(ours.images, image_ids, strict=True):
        other, camera = theirs.images[image_id], ours.cameras[image.camera]
        assert (image.name, camera.model) == (other.name, other.camera.model.name)
        assert (camera.width, camera.height) == (other.camera.width, other.camera.height)
        np.testing.assert_array_equal(camera.parameters, other.camera.params)
        np.testing.assert_allclose(
            image.cam_from_world, other.cam_from_world().matrix(), atol=1e-12
        )
        np.testing.assert_allclose(image.center, other.projection_center(), atol=1e-12)
        np.testing.assert_allclose(image.keypoints, [p.xy for p in other.points2D], rtol=1e-6)
    assert len(ours.points) == len(theirs.points3D) > 40
    for i, point_id in enumerate(sorted(theirs.points3D)):
        point = theirs.points3D[point_id]
        np.testing.assert_array_equal(ours.points[i], point.xyz)
        np.testing.assert_array_equal(ours.colors[i], point.color)
        assert ours.errors[i] == point.error
        track = [[image_ids.index(e.image_id), e.point2D_idx] for e in point.track.elements]
        assert ours.track(i).tolist() == track


def test_we_open_what_colmap_writes(theirs, tmp_path):
    assert_same_model(tp.read_model(tmp_path), theirs)


@pytest.mark.parametrize("folder", ["new", "."])  # Over the old one, its rigs and frames matter.
@pytest.mark.usefixtures("theirs")
def test_colmap_opens_what_we_write(tmp_path, folder):
    model = tp.read_model(tmp_path)
    model.points *= 2
    model.cameras[1] = tp.Camera("OPENCV", 64, 48, (50, 51, 32, 24, 0.1, 0.2, 0.3, 0.4))
    for image in model.images:
        image.cam_from_world[:, 3] *= 2
    model.write(tmp_path / folder)
    reread = pycolmap.Reconstruction(tmp_path / folder)
    assert sorted(reread.images) == [1, 3, 4, 5, 6]
    assert_same_model(model, reread)


@pytest.mark.parametrize("text_in", [False, True])
@pytest.mark.parametrize("text_out", [False, True])
def test_conversion_keeps_every_id_and_digit(theirs, tmp_path, text_in, text_out):
    (folder := tmp_path / "in").mkdir()
    (theirs.write_text if text_in else theirs.write)(folder)
    tp.read_model(folder).write(tmp_path / "out", text=text_out)
    found = pycolmap.Reconstruction(tmp_path / "out")
    assert len(list((tmp_path / "out").glob("*.txt" if text_out else "*.bin"))) == 5
    assert dict(found.rigs) == dict(theirs.rigs)
    assert dict(found.cameras) == dict(theirs.cameras)
    assert set(found.frames) == set(theirs.frames)
    assert {i: (p.xyz.tolist(), p.error) for i, p in found.points3D.items()} == {
        i: (p.xyz.tolist(), p.error) for i, p in theirs.points3D.items()
    }
    for image_id, image in theirs.images.items():
        assert found.images[image_id].points2D == image.points2D


@pytest.mark.usefixtures("theirs")
def test_points_can_be_dropped_without_a_thought_for_their_ids(tmp_path):
    model = tp.read_model(tmp_path)
    model.points, model.colors, model.errors = model.points[:9], model.colors[:9], model.errors[:9]
    model.track_starts = model.track_starts[:10]
    model.observations = model.observations[: model.track_starts[-1]]
    model.write(tmp_path)
    assert sorted(pycolmap.Reconstruction(tmp_path).points3D) == list(range(1, 10))


def test_a_rig_of_several_cameras_is_not_written_over(scene, tmp_path):
    options = pycolmap.SyntheticDatasetOptions(num_rigs=2, num_cameras_per_rig=2, num_points3D=9)
    pycolmap.synthesize_dataset(options).write(tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(tp.InputError, match="rig of 2 sensors"):
        tp.read_model(tmp_path)
    with pytest.raises(tp.FileError, match="rig of 2 sensors"):
        scene[1].write(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.usefixtures("theirs")
def test_a_colour_out_of_range_does_not_wrap(tmp_path):
    model = tp.read_model(tmp_path)
    model.colors = np.full(model.colors.shape, 300)
    with pytest.raises(tp.InputError, match=r"colors: .* 255, got 300"):
        model.write(tmp_path / "new")


@pytest.mark.usefixtures("theirs")
def test_colmap_opens_our_point_cloud(tmp_path):
    model, cloud = tp.read_model(tmp_path), pycolmap.Reconstruction()
    model.write_ply(tmp_path / "points.ply")
    cloud.import_PLY(tmp_path / "points.ply")
    points = [cloud.points3D[i] for i in sorted(cloud.points3D)]
    np.testing.assert_allclose([point.xyz for point in points], model.points, rtol=1e-6)
    np.testing.assert_array_equal([point.color for point in points], model.colors)


@pytest.mark.usefixtures("theirs")
def test_a_spoilt_model_is_named_and_not_written(tmp_path):
    model = tp.read_model(tmp_path)
    model.colors = model.colors / 255
    with pytest.raises(tp.InputError, match="colors: expected integers, got float64"):
        model.write(tmp_path / "new")
    model = tp.read_model(tmp_path)
    model.images[0].cam_from_world *= 2
    with pytest.raises(tp.InputError, match=r"cam_from_world of .* a rotation"):
        model.write(tmp_path / "new")
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("collects", [True, False])
def test_reading_a_model_leaves_the_collector_as_it_was(scene, tmp_path, collects):
    scene[1].write(tmp_path)
    (gc.enable if collects else gc.disable)()
    try:
        tp.read_model(tmp_path)
        assert gc.isenabled() == collects
    finally:
        gc.enable()
