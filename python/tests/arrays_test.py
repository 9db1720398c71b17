"""Arrays of every framework, layout and dtype give the same answer, in their own framework."""

import gc
import pickle

import numpy as np
import pytest

import tiepoint as tp

with_torch = pytest.mark.parametrize("place", ["torch-cpu", "torch-cuda"], indirect=True)


@pytest.fixture(scope="module")
def rgb(scene):
    return tp.read_image(scene[0] / "0000.jpg", color=True)[100:260, 200:420].copy()


@pytest.fixture(scope="module")
def grey(rgb):
    return ((rgb.astype(int) @ [19595, 38470, 7471] + 32768) >> 16).astype(np.uint8)


def assert_same_features(place, image, grey):
    found, expected = tp.sift(image), tp.sift(place.put(grey))
    assert len(expected) > 100
    np.testing.assert_array_equal(place.get(found.keypoints), place.get(expected.keypoints))
    np.testing.assert_array_equal(place.get(found.descriptors), place.get(expected.descriptors))


def test_keypoints_are_x_y_scale_in_pixels(place):
    y, x = np.mgrid[:96, :128] + 0.5
    blob = np.exp(-((x - 80.25) ** 2 + (y - 40.5) ** 2) / (2 * 4.0**2))
    features = tp.sift(place.put(blob))
    keypoints, descriptors = place.get(features.keypoints), place.get(features.descriptors)
    assert (keypoints.dtype, descriptors.dtype) == (np.float32, np.uint8)
    assert descriptors.shape == (len(keypoints), 128)
    nearest = keypoints[np.hypot(*(keypoints[:, :2] - [80.25, 40.5]).T).argmin()]
    np.testing.assert_allclose(nearest[:2], [80.25, 40.5], atol=0.2)
    assert 3 < nearest[2] < 5


def test_colour_and_depth_follow_one_rule(place, rgb, grey):
    alpha = np.dstack([rgb, 255 - grey])
    floats = [(rgb / 255).astype(dtype) for dtype in (np.float16, np.float32, np.float64)]
    wide = grey.astype(np.uint16) * 257
    for image in [rgb, alpha, rgb.transpose(2, 0, 1), grey[None], grey[..., None], wide, *floats]:
        assert_same_features(place, place.put(image), grey)


def test_strided_views(place, rgb, grey):
    assert_same_features(place, place.put(grey)[3:-2, 5:-9], grey[3:-2, 5:-9])
    assert_same_features(place, place.put(grey).T, grey.T)
    assert_same_features(place, place.put(rgb)[:, ::2], grey[:, ::2])
    if not place.name.startswith("torch"):  # It has no negative strides.
        assert_same_features(place, place.put(grey)[::-1, ::-1], grey[::-1, ::-1])
        assert_same_features(place, place.put(rgb[..., ::-1])[..., ::-1], grey)


@pytest.mark.parametrize("place", ["numpy"], indirect=True)
def test_read_only_swapped_and_unaligned_arrays(place, grey):
    assert_same_features(place, np.broadcast_to(grey[..., None], (*grey.shape, 3)), grey)
    assert_same_features(place, np.frombuffer(grey.tobytes(), np.uint8).reshape(grey.shape), grey)
    assert_same_features(place, (grey / 255).astype(">f4"), grey)
    records = np.zeros(grey.shape, [("padding", "u1"), ("value", "f8")])
    records["value"] = grey / 255
    assert_same_features(place, records["value"], grey)


@with_torch
def test_tensors_with_gradients(place, grey):
    leaf = place.put(grey / 255).requires_grad_()
    assert_same_features(place, leaf * 1, grey)
    assert_same_features(place, leaf.half(), grey)
    assert not tp.sift(leaf).keypoints.requires_grad


@pytest.mark.parametrize("place", ["numpy", "torch-cpu"], indirect=True)
def test_packed_inputs_are_not_copied(place, grey, monkeypatch):
    image = place.put(grey)
    framework = tp._frameworks.framework_of(type(image))
    monkeypatch.delattr(type(framework), "pack")
    lent = framework.lend(image)
    shared = np.asarray(lent) if place.name == "numpy" else place.module.from_dlpack(lent).numpy()
    assert np.shares_memory(shared, place.get(image))
    features = tp.sift(image)
    assert len(tp.match(features, features)) > 100


def test_results_outlive_their_holder_and_can_be_changed(place, grey):
    expected = place.get(tp.sift(place.put(grey)).keypoints).copy()
    keypoints = tp.sift(place.put(grey)).keypoints
    gc.collect()
    tp.sift(place.put(255 - grey))
    keypoints += 1
    np.testing.assert_array_equal(place.get(keypoints), expected + 1)


def test_a_blank_image_gives_empty_arrays(place):
    features = tp.sift(place.put(np.zeros((40, 40), np.uint8)))
    assert place.get(features.keypoints).shape == (0, 4)
    assert place.get(tp.match(features, features).indices).shape == (0, 2)


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.zeros(9, np.uint8), r"image: expected shape \(H, W\).* got uint8 of shape \(9,\)"),
        (np.zeros((9, 9, 2), np.uint8), "image: expected shape"),
        (np.zeros((9, 9), np.int64), "image: expected uint8, uint16, or floats.* got int64"),
        (np.full((9, 9), 200.0), "image: floats must run from 0 to 1.* divide by 255"),
        (np.full((9, 9), np.nan), "image: .*NaN"),
    ],
)
def test_wrong_images_are_named(place, image, message):
    with pytest.raises(tp.InputError, match=message):
        tp.sift(place.put(image))


@pytest.mark.parametrize("thing", [None, "photo.jpg", [[1], [2, 3]], object()])
def test_what_is_no_array_is_named(thing):
    with pytest.raises(TypeError, match="image: expected a NumPy, PyTorch or CuPy array"):
        tp.sift(thing)


def test_features_describe_themselves_and_can_be_pickled(place, grey):
    features = tp.sift(place.put(grey), max_features=50)
    where = f"{place.module.__name__} on {'cuda:0' if place.on_gpu else 'cpu'}"
    assert repr(features) == f"<Features: 50 keypoints, l2, {where}>"
    copy = pickle.loads(pickle.dumps(features))
    np.testing.assert_array_equal(place.get(copy.descriptors), place.get(features.descriptors))
