"""Every camera model, and the adjustment of models, with COLMAP as the judge."""

import typing

import numpy as np
import pytest

import tiepoint as tp
from tiepoint._model import CameraModel

pycolmap = pytest.importorskip("pycolmap")


@pytest.mark.parametrize("name", typing.get_args(CameraModel))
def test_projects_and_unprojects_as_colmap_does(name):
    random = np.random.default_rng(1)
    for _ in range(5):
        theirs = pycolmap.Camera.create_from_model_name(1, name, 900, 1024, 768)
        extra = theirs.extra_params_idxs()
        parameters = theirs.params + random.uniform(-20, 20, len(theirs.params))
        parameters[extra] = random.uniform(-0.03, 0.03, len(extra)) + (name == "FOV")
        theirs.params = parameters
        ours = tp.Camera(name, 1024, 768, tuple(parameters))
        points = random.uniform([-1, -1, 1.5], [1, 1, 3], (200, 3))
        points[:3] = [0, 0, 1], [1e-9, 0, 1], [0.0101, 0, 1]
        pixels = theirs.img_from_cam(points)
        np.testing.assert_allclose(ours.project(points), pixels, rtol=0, atol=1e-7)
        rays = points / np.linalg.norm(points, axis=1, keepdims=True)
        np.testing.assert_allclose(ours.bearings(pixels), rays, rtol=0, atol=1e-9)


@pytest.fixture
def noisy(tmp_path):
    pycolmap.set_random_seed(1)
    options = pycolmap.SyntheticDatasetOptions(num_rigs=2, num_frames_per_rig=4, num_points3D=80)
    model = pycolmap.synthesize_dataset(options)
    pycolmap.synthesize_noise(pycolmap.SyntheticNoiseOptions(point2D_stddev=0.5), model)
    model.write(tmp_path)
    return tp.read_model(tmp_path)


@pytest.mark.parametrize("part", ["focal_length", "principal_point", "distortion", "poses"])
def test_adjustment_moves_only_what_is_freed(noisy, tmp_path, part):
    def parts(model):
        f, cx, cy, k = model.cameras[0].parameters
        pose = model.images[3].cam_from_world.round(12).tolist()
        return {"focal_length": f, "principal_point": (cx, cy), "distortion": k, "poses": pose}

    before = parts(noisy)
    adjusted = tp.adjust_model(noisy, **{f"refine_{each}": each == part for each in before})
    assert [each for each, value in parts(adjusted).items() if value != before[each]] == [part]
    adjusted.write(tmp_path)
    judged = pycolmap.Reconstruction(tmp_path)
    judged.update_point_3d_errors()
    errors = [judged.points3D[int(i)].error for i in adjusted.point_ids]
    np.testing.assert_allclose(adjusted.errors, errors, atol=1e-3)
