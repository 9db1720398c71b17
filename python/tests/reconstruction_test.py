import logging
import shutil
import subprocess
import sys
import threading

import numpy as np
import pytest

import tiepoint as tp


def test_reconstruct_reports_and_returns_what_it_wrote(scene, tmp_path, caplog):
    folder, truth = scene
    photos = shutil.copytree(folder, tmp_path / "photos")
    (photos / "empty.jpg").touch()
    reports = []
    with caplog.at_level(logging.WARNING, "tiepoint"):
        model = tp.reconstruct(
            photos,
            tmp_path / "out",
            max_features=2000,
            progress=lambda progress: reports.append((threading.current_thread(), progress)),
        )

    assert [image.name for image in model.images] == [image.name for image in truth.images]
    turns = [
        m.images[4].cam_from_world[:, :3] @ m.images[0].cam_from_world[:, :3].T
        for m in (model, truth)
    ]
    np.testing.assert_allclose(*turns, atol=0.005)
    np.testing.assert_array_equal(tp.read_model(tmp_path / "out/sparse/0").points, model.points)
    assert repr(model).startswith("<Model: 5 images, 1 cameras")

    assert {thread for thread, _ in reports} == {threading.current_thread()}
    fractions = [progress.fraction for _, progress in reports]
    assert fractions == sorted(fractions)
    assert "left out empty.jpg" in caplog.text


def test_the_camera_model_may_be_chosen(scene, tmp_path):
    model = tp.reconstruct(scene[0], tmp_path / "out", camera="RADIAL", max_features=1000)
    assert [camera.model for camera in model.cameras] == ["RADIAL"]


def test_what_the_callback_raises_stops_the_work(scene, tmp_path):
    with pytest.raises(ZeroDivisionError):
        tp.reconstruct(scene[0], tmp_path / "out", resume=False, progress=lambda _: 1 / 0)
    assert not (tmp_path / "out").exists()


def test_failures_have_their_own_types(scene, tmp_path):
    with pytest.raises(tp.FileError, match="absent does not exist"):
        tp.reconstruct(tmp_path / "absent", tmp_path / "out")
    with pytest.raises(tp.DeviceError):
        tp.reconstruct(scene[0], tmp_path / "out", device="cuda:63")


def test_the_package_runs_the_command_and_imports_no_framework():
    version = subprocess.check_output([sys.executable, "-m", "tiepoint", "--version"], text=True)
    assert tp.__version__ in version
    code = "import sys, tiepoint; assert not {'torch', 'cupy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
