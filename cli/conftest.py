"""What the tests of COLMAP's commands share."""

import itertools
import os
import shutil
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pycolmap
import pytest


class Program:
    """`program.mapper(database_path=...)` runs that command, and checks its exit status."""

    def __init__(self, name):
        self.name = name

    def words(self, command, *arguments, **options):
        named = [word for name, value in options.items() for word in (f"--{name}", value)]
        return [self.name, command, *map(str, [*named, *arguments])]

    def __getattr__(self, command):
        def run(*arguments, status=0, **options):
            words = self.words(command, *arguments, **options)
            result = subprocess.run(words, capture_output=True, text=True, check=False)
            assert result.returncode == status, result.stdout + result.stderr
            return result.stdout + result.stderr

        return run


@pytest.fixture(scope="session")
def ours():
    return Program("tiepoint")


@pytest.fixture(scope="session")
def colmap():
    if not shutil.which("colmap"):
        pytest.skip("needs colmap")
    return Program("colmap")


class Shoot:
    """Five small photos with known poses: real ones if there is TIEPOINT_DATA."""

    def __init__(self, folder, rendered):
        self.folder = folder
        self.truth = {}
        fountain = Path(os.environ.get("TIEPOINT_DATA", "/nowhere")) / "photos" / "fountain"
        if not fountain.is_dir():
            shutil.copytree(rendered[0], folder, dirs_exist_ok=True)
            for image in rendered[1].images:
                self.truth[image.name] = pycolmap.Rigid3d(image.cam_from_world[:3])
            return
        for line in (fountain / "truth.txt").read_text().splitlines()[4:9]:
            name, *fields = line.split()
            numbers = np.array(fields, float)
            pose = np.column_stack([numbers[:9].reshape(3, 3), numbers[9:]])
            self.truth[name] = pycolmap.Rigid3d(pose)
            photo = cv2.imread(str(fountain / "images" / name), cv2.IMREAD_REDUCED_COLOR_4)
            small = cv2.resize(photo, (600, 400), interpolation=cv2.INTER_AREA)
            cv2.imwrite(str(folder / name), small)

    @property
    def names(self):
        return sorted(self.truth)

    def check(self, folder, degrees=1.0):
        """The model there, which must place every photo well and fit its own keypoints."""
        model = pycolmap.Reconstruction(folder)
        poses = {image.name: image.cam_from_world() for image in model.images.values()}
        assert sorted(poses) == self.names
        for a, b in itertools.combinations(poses, 2):
            found, wanted = (each[b] * each[a].inverse() for each in (poses, self.truth))
            assert np.degrees(found.rotation.angle_to(wanted.rotation)) < degrees
            shifts = [
                pose.translation / np.linalg.norm(pose.translation) for pose in (found, wanted)
            ]
            assert np.degrees(np.linalg.norm(shifts[0] - shifts[1])) < degrees
        model.update_point_3d_errors()
        assert model.num_points3D() > 200
        assert model.compute_mean_reprojection_error() < 0.6
        return model


@pytest.fixture(scope="session")
def shoot(tmp_path_factory, scene):
    return Shoot(tmp_path_factory.mktemp("shoot"), scene)


@pytest.fixture(scope="session")
def stages(tmp_path_factory, ours, shoot):
    """A folder with features.db, matches.db and the model 0, of 1500 features a photo."""
    folder = tmp_path_factory.mktemp("stages")
    ours.feature_extractor(
        "--SiftExtraction.max_num_features=1500",
        database_path=folder / "features.db",
        image_path=shoot.folder,
    )
    shutil.copy(folder / "features.db", folder / "matches.db")
    ours.exhaustive_matcher(database_path=folder / "matches.db")
    ours.mapper(database_path=folder / "matches.db", image_path=shoot.folder, output_path=folder)
    return folder


@pytest.fixture
def here(stages, shoot, tmp_path, monkeypatch):
    """The current folder is a copy of `stages`, with the photos in images/."""
    shutil.copytree(stages, tmp_path, dirs_exist_ok=True)
    shutil.copytree(shoot.folder, tmp_path / "images")
    monkeypatch.chdir(tmp_path)
    return tmp_path
