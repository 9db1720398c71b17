import numpy as np
import pytest

import tiepoint as tp

CAMERA = tp.Camera("PINHOLE", 640, 480, (500, 520, 320, 240))
K = np.array([[500, 0, 320], [0, 520, 240], [0, 0, 1.0]])
POSE = np.array([[0.96, 0, 0.28, -0.8], [0, 1, 0, 0], [-0.28, 0, 0.96, 0.6]])
GOOD = np.arange(200) >= 60


def homogeneous(rows):
    return np.column_stack([rows, np.ones(len(rows))])


def project(matrix, rows):
    mapped = homogeneous(rows) @ matrix.T
    return mapped[:, :2] / mapped[:, 2:]


def views(depth=2):
    """Points, and their pixels in two images. Those that are not GOOD are far off in the second."""
    random = np.random.default_rng(1)
    points = random.uniform([-2, -2, 5], [2, 2, 5 + depth], (len(GOOD), 3))
    second = project(K @ POSE, points)
    second[~GOOD, 1] += random.uniform(150, 400, (~GOOD).sum())
    return points, project(K @ np.eye(3, 4), points), second


def check_inliers(place, estimate):
    assert estimate
    assert estimate.inlier_count == GOOD.sum()
    np.testing.assert_array_equal(place.get(estimate.inliers), GOOD, strict=True)


def test_relative_pose(place):
    _, first, second = views()
    estimate = tp.estimate_relative_pose(place.put(first), place.put(second), CAMERA, CAMERA)
    check_inliers(place, estimate)
    np.testing.assert_allclose(place.get(estimate.matrix), POSE, atol=1e-4)


def test_absolute_pose_from_strided_floats(place):
    points, _, pixels = views()
    keypoints = place.put(np.column_stack([pixels, pixels]).astype(np.float32))
    estimate = tp.estimate_absolute_pose(keypoints[:, :2], place.put(points), CAMERA, max_error=1)
    check_inliers(place, estimate)
    np.testing.assert_allclose(place.get(estimate.matrix), POSE, atol=1e-4)


def test_fundamental(place):
    _, first, second = views()
    estimate = tp.estimate_fundamental(place.put(first), place.put(second), max_error=0.5)
    check_inliers(place, estimate)
    lines = homogeneous(first) @ place.get(estimate.matrix).T
    distances = (homogeneous(second) * lines).sum(axis=1) / np.hypot(*lines[:, :2].T)
    np.testing.assert_allclose(distances[GOOD], 0, atol=0.01)


def test_homography(place):
    _, first, second = views(depth=0)
    estimate = tp.estimate_homography(place.put(first), place.put(second), seed=3)
    check_inliers(place, estimate)
    mapped = project(place.get(estimate.matrix), first)
    np.testing.assert_allclose(mapped[GOOD], second[GOOD], atol=0.01)


@pytest.mark.parametrize("count", [0, 3])
def test_too_few_matches_are_a_result(place, count):
    _, first, second = views()
    estimate = tp.estimate_homography(place.put(first[:count]), place.put(second[:count]))
    assert not estimate
    assert f"no model among {count} matches" in repr(estimate)


def test_wrong_arguments_are_named():
    points, first, second = views()
    with pytest.raises(tp.InputError, match=r"second: expected shape \(200, 2\), got .*\(5, 2\)"):
        tp.estimate_homography(first, second[:5])
    with pytest.raises(tp.InputError, match="first: expected real numbers, got complex128"):
        tp.estimate_homography(first * 1j, second)
    with pytest.raises(tp.InputError, match=r"points: expected shape \(200, 3\)"):
        tp.estimate_absolute_pose(first, second, CAMERA)
    with pytest.raises(TypeError, match=r"camera: expected a tiepoint\.Camera"):
        tp.estimate_absolute_pose(first, points, K)
    with pytest.raises(tp.InputError, match=r"second_camera: .* 5 parameters"):
        tp.estimate_relative_pose(first, second, CAMERA, tp.Camera("RADIAL", 640, 480, (500,)))
