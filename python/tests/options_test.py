"""Scalar arguments as people pass them."""

import numpy as np
import pytest

import tiepoint as tp

ROWS = np.random.default_rng(0).random((40, 32), np.float32)
POINTS = ROWS[:, :2]


def test_numpy_scalars_and_whole_floats_are_taken():
    assert len(tp.match(ROWS, ROWS, mutual=np.True_, one_to_one=1, ratio=np.float32(0.7))) == 40
    store = tp.DescriptorStore(host_budget=1e9)
    assert len(store.match([(store.add(ROWS), np.int64(0))])[0]) == 40


def features(metric):
    return tp.Features(ROWS[:, :4], (255 * ROWS).astype(np.uint8), metric)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: tp.sift(ROWS, max_features=None), TypeError, "max_features: "),
        (lambda: tp.match(ROWS, ROWS, ratio="0.8"), TypeError, "ratio: "),
        (lambda: tp.match(ROWS, ROWS, guide=np.eye(3)), TypeError, "guide: "),
        (lambda: tp.match(ROWS, ROWS * np.nan), tp.InputError, "second: descriptor 0"),
        (lambda: tp.match(features("l2"), features("hamming")), tp.InputError, "metric: "),
        (lambda: tp.match_pairs([(ROWS, ROWS), (ROWS[0], ROWS)]), tp.InputError, r"pairs.1..0."),
        (lambda: tp.DescriptorStore().match([(0, 1.9)]), TypeError, "pairs: "),
        (lambda: tp.estimate_homography(POINTS, POINTS, seed=-1), tp.InputError, "seed: "),
    ],
)
def test_an_error_names_the_argument(call, error, message):
    with pytest.raises(error, match=message):
        call()
