"""On a GPU, work runs on the caller's current stream."""

import numpy as np
import pytest

import tiepoint as tp

pytestmark = pytest.mark.parametrize("place", ["torch-cuda", "cupy"], indirect=True)

STALL_CYCLES = 400_000_000
STALL = """extern "C" __global__ void stall(long long cycles) {
  for (long long start = clock64(); clock64() - start < cycles;) {}
}"""


class SideStream:
    """A stream that does not wait for the default one, nor the default one for it."""

    def __init__(self, place):
        self.module = module = place.module
        self.is_torch = place.name == "torch-cuda"
        self.stream = module.cuda.Stream(**({} if self.is_torch else {"non_blocking": True}))

    def current(self):
        return self.module.cuda.stream(self.stream) if self.is_torch else self.stream

    def write_slowly(self, source):
        """Returns an array that is zero now, and equals `source` once this stream gets there."""
        with self.current():
            target = self.module.zeros_like(source)
            self.stream.synchronize()
            if self.is_torch:
                self.module.cuda._sleep(STALL_CYCLES)
            else:
                self.module.RawKernel(STALL, "stall")((1,), (1,), (np.int64(STALL_CYCLES),))
            target[...] = source
        assert not (self.stream.query() if self.is_torch else self.stream.done)
        return target


def run_all(place, image, other):
    features = tp.sift(image)
    indices = tp.match(features, other).indices
    first, second = features.keypoints[indices[:, 0], :2], other.keypoints[indices[:, 1], :2]
    return place.get(tp.estimate_fundamental(first, second).matrix)


@pytest.fixture
def pair(place, scene):
    return [place.put(tp.read_image(scene[0] / f"000{i}.jpg")) for i in (0, 1)]


def test_an_image_that_is_still_being_written(place, pair):
    image, other = pair[0], tp.sift(pair[1])
    expected = run_all(place, image, other)
    side = SideStream(place)
    for _ in range(2):  # The first round loads kernels, which waits for the whole GPU.
        late = side.write_slowly(image)
        with side.current():
            np.testing.assert_array_equal(run_all(place, late, other), expected)

    # The race is real: from another stream, the image is still blank.
    late = side.write_slowly(image)
    assert len(tp.sift(late)) == 0
    side.stream.synchronize()


def test_descriptors_that_are_still_being_written(place, pair):
    first, second = (tp.sift(image).descriptors for image in pair)
    expected = place.get(tp.match(first[::2], second, metric="l2").indices)
    side = SideStream(place)
    for _ in range(2):
        late = side.write_slowly(first)
        with side.current():
            found = tp.match(late[::2], second, metric="l2")
            np.testing.assert_array_equal(place.get(found.indices), expected)


def test_a_result_outlives_the_stream_it_was_made_on(place, pair):
    with SideStream(place).current():
        features = tp.sift(pair[0])
        count = len(place.get(features.keypoints))
    del features
    assert len(tp.sift(pair[0])) == count


def test_later_calls_take_no_memory_from_the_driver(place, pair):
    cuda = place.module.cuda
    free_memory = cuda.mem_get_info if place.name == "torch-cuda" else cuda.runtime.memGetInfo
    other = tp.sift(pair[1])
    run_all(place, pair[0], other)
    before = free_memory()
    for _ in range(200):
        run_all(place, pair[0], other)
        assert free_memory() == before


def test_a_mix_of_devices_is_named(place):
    rows = np.ones((9, 8), np.float32)
    with pytest.raises(tp.InputError, match=r"second: .* on cuda:0, where first is, .* on cpu"):
        tp.match(place.put(rows), rows)
