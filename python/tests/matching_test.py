import numpy as np
import pytest

import tiepoint as tp


def noisy_copies(dtype):
    random = np.random.default_rng(0)
    first = random.integers(0, 128, (200, 64))
    second = random.permutation(first)[:150] + random.integers(0, 100, (150, 64))
    return first.astype(dtype), second.astype(dtype)


@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float32, np.float64])
def test_nearest_neighbours_agree_with_brute_force(place, dtype):
    first, second = noisy_copies(dtype)
    distances = np.linalg.norm(first[:, None].astype(float) - second, axis=2)
    by_columns = place.put(second.T.copy()).T
    matches = tp.match(place.put(first), by_columns, metric="l2", ratio=None, mutual=False)
    np.testing.assert_array_equal(place.get(matches.indices)[:, 1], distances.argmin(axis=1))
    np.testing.assert_allclose(place.get(matches.distances), distances.min(axis=1), rtol=1e-5)


def test_indices_can_index_keypoints(place, scene):
    a, b = (tp.sift(place.put(tp.read_image(scene[0] / f"000{i}.jpg")), 1000) for i in (0, 1))
    matches = tp.match(a, b)
    assert place.get(a.keypoints[matches.indices[:, 0]]).shape == (len(matches), 4)
    assert 100 < len(matches) < len(tp.match(a, b, mutual=False))


def test_wrong_descriptors_are_named():
    first, second = noisy_copies(np.uint8)
    with pytest.raises(tp.InputError, match=r"first: .*metric='l2' or 'hamming'"):
        tp.match(first, second)
    with pytest.raises(tp.InputError, match=r"second: expected uint8 of shape \(N, 64\)"):
        tp.match(first, second[:, :32], metric="l2")
    with pytest.raises(tp.InputError, match="metric: expected"):
        tp.match(first, second, metric="l1")
