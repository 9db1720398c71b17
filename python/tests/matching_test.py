import itertools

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
    with pytest.raises(tp.InputError, match="descriptor 3 holds NaN"):
        tp.match(first.astype(float), np.where(np.arange(150)[:, None] == 3, np.nan, second))
    with pytest.raises(tp.InputError, match="metric: expected 'hamming', as the set has"):
        tp.match(tp.DescriptorSet(first, metric="hamming"), second, metric="l2")
    with pytest.raises(tp.InputError, match="32 bytes under L2, which cannot be matched"):
        tp.match_pairs([(first, second[:, :32])], metric="l2")


def test_best_two_of_bits_in_both_directions(place):
    first, second = (rows[:, :61] for rows in noisy_copies(np.uint8))
    distances = np.unpackbits(first[:, None] ^ second, axis=2).sum(axis=2)
    a, b = place.put(first), place.put(second)
    both = tp.nearest_pairs([(a, b), (b, a)], metric="hamming")
    for found, table in zip(both, (distances, distances.T), strict=True):
        order = table.argsort(axis=1, kind="stable")[:, :2]
        np.testing.assert_array_equal(place.get(found.indices), order)
        np.testing.assert_array_equal(place.get(found.distances), np.sort(table, axis=1)[:, :2])
    lone = tp.nearest(a, b[:1], metric="hamming")
    assert place.get(lone.indices)[0].tolist() == [0, -1]
    assert place.get(lone.distances)[0].tolist() == [distances[0, 0], np.inf]


def test_cosine_is_one_minus_the_cosine(place):
    first, second = noisy_copies(np.float32)
    a, b = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (first, second))
    found = tp.nearest(place.put(first), place.put(second), metric="cosine")
    np.testing.assert_allclose(place.get(found.distances), np.sort(1 - a @ b.T)[:, :2], atol=1e-6)


def test_filters_combine(place):
    first, second = place.put([[0.0], [1], [4], [30]]), place.put([[1.5], [10]])

    def pairs(**filters):
        return place.get(tp.match(first, second, **filters).indices).tolist()

    assert pairs(mutual=False, ratio=None) == [[0, 0], [1, 0], [2, 0], [3, 1]]
    assert pairs(mutual=False, ratio=0.4) == [[0, 0], [1, 0]]
    assert pairs(mutual=False, one_to_one=True) == [[1, 0], [3, 1]]
    assert pairs(mutual=False, max_distance=1.5) == [[0, 0], [1, 0]]
    assert pairs() == [[1, 0]]


def test_a_guide_tells_equal_descriptors_apart(place):
    rows = place.put(np.ones((50, 8), np.float32))
    points = np.column_stack([np.arange(50) * 20, np.arange(50) * 10])
    moved = place.put(points[::-1] + np.array([7, 0]))
    shift = [[1, 0, 7], [0, 1, 0], [0, 0, 1]]
    same_row = place.put([[0, 0, 0], [0, 0, -1], [0, 1, 0]])
    for kind, matrix in (("homography", shift), ("epipolar", same_row)):
        guide = tp.Guide(kind, matrix, place.put(points), moved)
        found = tp.match(rows, rows, ratio=None, guide=guide)
        assert place.get(found.indices).tolist() == [[i, 49 - i] for i in range(50)]
    with pytest.raises(tp.InputError, match="1 guides for 2 pairs"):
        tp.match_pairs([(rows, rows)] * 2, guides=[guide])


@pytest.fixture
def features(place, scene):
    photos = sorted(scene[0].glob("*.jpg"))
    return [tp.sift(place.put(tp.read_image(path)), 600 + 50 * i) for i, path in enumerate(photos)]


def test_one_against_many_equals_one_by_one(place, features):
    query = tp.DescriptorSet(features[0])
    assert len(query) == len(features[0])
    assert "l2" in repr(query)
    together = tp.match_pairs((query, other) for other in features[1:])
    for found, other in zip(together, features[1:], strict=True):
        alone = tp.match(features[0], other)
        np.testing.assert_array_equal(place.get(found.indices), place.get(alone.indices))
        np.testing.assert_array_equal(place.get(found.distances), place.get(alone.distances))
    assert tp.match_pairs([]) == []


def test_four_bits_and_hashing_keep_most_matches(place, features):
    def pairs(first, **options):
        return set(map(tuple, place.get(tp.match(first, features[1], **options).indices).tolist()))

    exact = pairs(features[0])
    small = tp.DescriptorSet(features[0], four_bit=True)
    assert small.nbytes < tp.DescriptorSet(features[0]).nbytes - 48 * len(small)
    assert len(exact & pairs(small)) > 0.95 * len(exact)
    assert len(exact & pairs(features[0], approximate=True)) > 0.9 * len(exact)
    assert pairs(tp.DescriptorSet(features[0], hashed=True)) == exact


def test_a_small_budget_changes_no_match(place, features, tmp_path):
    budget = 2 * max(tp.DescriptorSet(each).nbytes for each in features)
    store = tp.DescriptorStore(gpu_budget=budget, host_budget=budget, folder=tmp_path)
    pairs = list(itertools.permutations([store.add(each) for each in features], 2))
    for (i, j), found in zip(pairs, store.match(pairs), strict=True):
        expected = tp.match(features[i], features[j])
        np.testing.assert_array_equal(found.indices, place.get(expected.indices))
    assert len(store) == len(features)
    assert max(store.usage["gpu"], store.usage["host"]) <= budget
    assert store.usage["disk"] > 0
    with pytest.raises(tp.InputError, match="names image 9"):
        store.match([(0, 9)])


@pytest.mark.parametrize("place", ["torch-cuda"], indirect=True)
def test_a_set_may_come_from_a_busy_stream(place):
    torch = place.module
    first, second = map(place.put, noisy_copies(np.uint8))
    expected = place.get(tp.match(first, second, metric="l2").indices)
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(50_000_000)
        late = tp.DescriptorSet(second, metric="l2")
    np.testing.assert_array_equal(place.get(tp.match(first, late).indices), expected)
