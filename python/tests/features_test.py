"""LATCH, and the batches and masks of both extractors."""

import numpy as np
import pytest

import tiepoint as tp

EXTRACTORS = pytest.mark.parametrize(
    ("one", "batch"), [(tp.sift, tp.sift_batch), (tp.latch, tp.latch_batch)], ids=["sift", "latch"]
)


@pytest.fixture(scope="module")
def photos(scene):
    return [tp.read_image(scene[0] / f"000{i}.jpg") for i in range(2)]


def assert_same(place, a, b):
    assert a.metric == b.metric
    np.testing.assert_array_equal(place.get(a.keypoints), place.get(b.keypoints))
    np.testing.assert_array_equal(place.get(a.descriptors), place.get(b.descriptors))


@pytest.mark.parametrize("bits", [256, 512])
def test_latch_matches_two_views(place, photos, bits):
    a, b = (tp.latch(place.put(photo), max_features=2000, bits=bits) for photo in photos)
    assert place.get(a.descriptors).shape == (2000, bits // 8)
    i, j = place.get(tp.match(a, b).indices).T
    found = tp.estimate_fundamental(place.get(a.keypoints)[i, :2], place.get(b.keypoints)[j, :2])
    assert found.inlier_count > max(200, 0.9 * len(i))


def test_latch_keeps_the_rows_of_given_keypoints(place, photos):
    image = place.put(photos[0])
    own = tp.latch(image, max_features=300)
    assert_same(place, tp.latch(image, own), own)
    given = np.vstack([[0, 0, 2, 0], place.get(own.keypoints)[::-1], [-900, 9e9, 50, 1]])
    described = tp.latch(image, place.put(given), max_features=5)
    np.testing.assert_array_equal(place.get(described.keypoints), given.astype(np.float32))
    rows = place.get(described.descriptors)
    np.testing.assert_array_equal(rows[1:-1], place.get(own.descriptors)[::-1])
    assert rows[0].any()
    for none in (given[:0], np.array([])):
        assert place.get(tp.latch(image, place.put(none)).descriptors).shape == (0, 64)
    assert tp.latch(photos[0], []).keypoints.shape == (0, 4)


@EXTRACTORS
@pytest.mark.parametrize("dtype", ["bool", "uint8", "float32", "int32"])
def test_a_mask_is_any_array_of_zeros_and_others(place, photos, one, batch, dtype):
    wanted = np.tri(640, 480, dtype=bool).T
    mask = place.put((wanted * {"float32": 0.5, "int32": 256}.get(dtype, 1)).astype(dtype))
    image = place.put(photos[0])
    found = one(image, max_features=300, mask=mask)
    x, y = place.get(found.keypoints)[:, :2].astype(int).T
    assert len(found) == 300
    assert wanted[y, x].all()
    assert_same(place, batch([image, image], 300, masks=mask)[1], found)


@EXTRACTORS
def test_a_batch_gives_what_single_calls_do(place, photos, one, batch):
    colour = np.dstack([photos[1][:200, :300]] * 3)
    images = [place.put(each) for each in (photos[0], colour, photos[0][:1, :1])]
    masks = [None, place.put(np.tri(200, 300)), None]
    for found, image, mask in zip(batch(images, 400, masks=masks), images, masks, strict=True):
        assert_same(place, found, one(image, max_features=400, mask=mask))
    stacked = place.put(np.stack(photos))
    assert_same(place, batch(stacked, 400)[1], one(stacked[1], max_features=400))
    assert batch([]) == []


@EXTRACTORS
@pytest.mark.parametrize("place", ["numpy", "cupy"], indirect=True)
def test_100_megapixels(place, photos, one, batch):
    image = np.full((8000, 12500), 128, np.uint8)
    image[-480:, -640:] = photos[0]
    found = one(place.put(image), max_features=1000)
    assert len(found) == 1000
    alone = one(place.put(photos[0]), max_features=2000)
    i, j = place.get(tp.match(found, alone).indices).T
    shifts = place.get(found.keypoints)[i, :2] - place.get(alone.keypoints)[j, :2]
    assert (np.abs(shifts - (11860, 7520)).max(1) < 0.5).sum() > 500


IMAGE = np.zeros((20, 30), np.uint8)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: tp.latch(IMAGE, bits=128), tp.InputError, "256 or 512"),
        (lambda: tp.latch(IMAGE, 500), TypeError, "max_features=500"),
        (lambda: tp.latch(IMAGE, np.ones((3, 2))), tp.InputError, r"keypoints: .*\(N, 4\)"),
        (lambda: tp.latch(IMAGE, [[1, 1, 1, 0], [1, 1, 0, 0]]), tp.InputError, "keypoint 1 "),
        (lambda: tp.latch(IMAGE, np.ones((3, 4)), mask=IMAGE), tp.InputError, "mask: "),
        (lambda: tp.sift(IMAGE, mask=IMAGE.T), tp.InputError, "mask is 20 x 30"),
        (lambda: tp.sift(IMAGE, mask=IMAGE[:0]), tp.InputError, "mask: "),
        (lambda: tp.sift_batch(np.dstack([IMAGE] * 3)), tp.InputError, "one image"),
        (lambda: tp.sift_batch([IMAGE, IMAGE[0]]), tp.InputError, r"images\[1\]: "),
        (lambda: tp.sift_batch([IMAGE, IMAGE + 255.0]), tp.InputError, r"^images\[1\]: floats"),
        (lambda: tp.latch(IMAGE + 255.0), tp.InputError, "^image: floats"),
        (lambda: tp.latch_batch([IMAGE, IMAGE[:0]]), tp.InputError, "image 1 of the batch"),
        (lambda: tp.latch_batch([IMAGE, IMAGE], masks=[]), tp.InputError, "masks: "),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
