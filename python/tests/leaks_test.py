"""A thousand calls of each public function leak nothing, whether they succeed or fail.

Those that write files or adjust a model take their thousand only with --thousand-calls.
"""

import ctypes
import gc
import logging
import os
import re
import shutil
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import tiepoint as tp

ROUNDS = 5  # Of equal length. A leak shows in each, whereas caches soon stop growing.
MOST_ROUNDS = 20  # For those that have not stopped yet.
LIBC = ctypes.CDLL(None)


class MallocInfo(ctypes.Structure):
    NAMES = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
    _fields_ = tuple((name, ctypes.c_size_t) for name in NAMES.split())


def host_figures():
    LIBC.mallinfo2.restype = MallocInfo
    heap = LIBC.mallinfo2()
    return {
        "malloc bytes": heap.uordblks + heap.hblkhd,
        # oneTBB, Python and CUDA also take pages of their own.
        "mapped bytes": int(Path("/proc/self/statm").read_text().split()[0]) * 4096,
        "Python objects": sys.getallocatedblocks(),
        "descriptors": len(list(Path("/proc/self/fd").iterdir())),
        "threads": len(list(Path("/proc/self/task").iterdir())),
    }


def gpu_figures(place):
    """Asks the driver, about the pool that Tiepoint's results lie in and about the whole card."""

    def ask(name, *arguments, first=()):
        answer = ctypes.c_uint64()
        function = getattr(ctypes.CDLL("libcuda.so.1"), name)
        assert function(*first, ctypes.byref(answer), *arguments) == 0
        return answer

    pool_of_pointer, used_bytes = 17, 7
    result = tp.box_iou(*[place.put(np.ones((1, 4)))] * 2)
    address = ctypes.c_uint64(result.data.ptr if place.name == "cupy" else result.data_ptr())
    pool = ask("cuPointerGetAttribute", pool_of_pointer, address)
    ask("cuCtxSynchronize")
    return {
        "pool bytes": ask("cuMemPoolGetAttribute", first=(pool, used_bytes)).value,
        "driver bytes": -ask("cuMemGetInfo_v2", ctypes.byref(ctypes.c_uint64())).value,
    }


def leaks_of(call, count, place):
    """The figures that rise in all rounds but one at most, with their rise for each call."""
    calls, seen = count // ROUNDS, {}
    for done in range(1, MOST_ROUNDS):
        for _ in range(calls):
            call()
        gc.collect()
        sys._clear_type_cache()  # It keeps up to 4096 names of attributes.
        for name, value in (host_figures() | (gpu_figures(place) if place.on_gpu else {})).items():
            seen.setdefault(name, np.zeros(MOST_ROUNDS))[done] = value  # Takes no more memory.
        if done < ROUNDS:
            continue
        rises = {
            name: np.sort(np.diff(each[1 : done + 1]))[1] / calls for name, each in seen.items()
        }
        # Nothing is allocated in less than 16 bytes.
        leaks = {
            name: rise for name, rise in rises.items() if rise > (8 if "bytes" in name else 0.5)
        }
        if not leaks:
            break
    return leaks


class Inputs:
    """Tiny ones. Arrays are new each time, so that a reference that is kept costs memory."""

    def __init__(self, shoot, place):
        self.photos, self.model = shoot
        self.put, self.device = place.put, "cuda" if place.on_gpu else "cpu"
        self.pixels = tp.read_image(self.photos / "0000.jpg")[40:80, 60:100].copy()
        self.numbers = np.random.default_rng(0).random((16, 128))
        self.camera = tp.Camera("SIMPLE_RADIAL", 640, 480, (500, 320, 240, 0.01))
        self.points = self.numbers[:, :3] * 2 + (-1, -1, 3)
        self.views = [self.camera.project(self.points + shift) for shift in (0, (0.3, 0, 0))]

        self.graph = graph = tp.Graph()
        self.poses = graph.add_variables("se2", self.numbers[:3, :3])
        self.edges = graph.add_relative(self.poses[:2], self.poses[1:], (1, 0, 0))
        graph.add_priors(self.poses, self.numbers[:3, :3])
        self.gone = graph.add_variables("se2", (0, 0, 0))
        self.lost = graph.add_priors(self.gone, (0, 0, 0))
        graph.remove(self.gone)
        self.linear = graph.linearize(device=self.device)

    def image(self):
        return self.put(self.pixels)

    def nans(self, *shape):
        return self.put(np.full(shape, np.nan))

    def rows(self):
        return self.put((255 * self.numbers).astype(np.uint8))

    def floats(self, columns=128):
        return self.put(self.numbers[:, :columns] + 0.5)

    def detections(self):
        return self.floats(5), self.put(self.numbers[:, 0]), 0.5, "cxcywhr"

    def matches(self):
        return [self.put(view) for view in self.views]

    def guide(self, count=16):
        return tp.Guide("homography", np.eye(3), self.floats(2), self.floats(2)[:count])

    def store(self):
        """One that has spilled."""
        budget = 3 * tp.DescriptorSet(self.rows(), metric="l2").nbytes
        store = tp.DescriptorStore(metric="l2", gpu_budget=budget, host_budget=budget)
        while store.usage["disk"] == 0:
            store.add(self.rows())
        return store

    def bundle(self):
        graph = tp.Graph()
        kinds = {"se3": np.eye(4), "SIMPLE_RADIAL": self.camera.parameters, "vector": self.points}
        return graph, [graph.add_variables(*each) for each in kinds.items()]

    def reprojections(self, pixels):
        graph, variables = self.bundle()
        return graph.add_reprojections(*variables, pixels)

    def own_factors(self, residual):
        factors = self.graph.add_factors(residual, [self.poses], np.ones((3, 3)))
        try:
            return self.graph.cost()
        finally:
            self.graph.remove(factors)

    def solve(self, **options):
        self.graph.set_states(self.poses, self.numbers[:3, :3])
        return self.graph.solve(device=self.device, max_iterations=2, **options)

    def reconstruct(self, photos, **options):
        shutil.rmtree("out", ignore_errors=True)
        return tp.reconstruct(photos, "out", device=self.device, max_features=300, **options)

    def render(self, folder, capture):
        size = {"images": 1, "width": 32, "height": 32}
        return tp.render_scene(folder, capture=capture, device=self.device, **size)

    def changed(self, **fields):
        return tp.Model(
            **{name: getattr(self.model, name) for name in self.model.__slots__} | fields
        )

    def overflowing(self):
        return self.changed(cameras=[tp.Camera("SIMPLE_PINHOLE", 160, 120, (1e300, 80, 60))])

    def lacking_a_photo(self):
        absent = tp.PosedImage("absent.jpg", 0, np.eye(3, 4), np.empty((0, 2), np.float32))
        return self.changed(images=[*self.model.images, absent])


class OneWorker:
    """A cluster that cuts so many bytes off each shard."""

    def __init__(self, device, cut=0):
        self.device, self.cut, self.waiting = device, cut, []

    def submit(self, number, shard):
        self.waiting.append((number, shard[: len(shard) - self.cut]))

    def collect(self):
        number, shard = self.waiting.pop()
        return number, tp.run_shard(shard, device=self.device)

    def cancel(self):
        self.waiting.clear()


def stop(*_):
    raise tp.Error("stop")


def fails_on_many(data, states):
    return data - states if len(data) == 1 else stop()


# For each callable, a good call and then bad ones, which fail as late as they can.
ON_ARRAYS = {
    "sift": (
        lambda x: tp.sift(x.image(), mask=x.image() > 9, doubling=False),
        lambda x: tp.sift(x.nans(8, 8)),
        lambda x: tp.sift("no array"),
    ),
    "sift_batch": (
        lambda x: tp.sift_batch([x.image(), x.floats() / 2], doubling=False),
        lambda x: tp.sift_batch([x.image()], masks=[x.rows()]),
    ),
    "latch": (
        lambda x: (tp.latch(x.image()), tp.latch(x.image(), x.floats(4))),
        lambda x: tp.latch(x.image(), x.nans(2, 4)),
    ),
    "latch_batch": (
        lambda x: tp.latch_batch([x.image(), x.image()]),
        lambda x: tp.latch_batch([x.image(), x.nans(8, 8)]),
    ),
    "match": (
        lambda x: (
            tp.match(x.rows(), x.rows(), metric="l2"),
            tp.match(x.rows(), x.rows(), metric="l2", approximate=True),
            tp.match(x.floats(), x.floats(), guide=x.guide()),
        ),
        lambda x: tp.match(x.floats(), x.nans(2, 128)),
        lambda x: tp.match(x.floats(), x.floats(), guide=x.guide(3)),
    ),
    "match_pairs": (
        lambda x: tp.match_pairs([(x.rows(), x.rows())] * 2, metric="hamming"),
        lambda x: tp.match_pairs([(x.floats(), x.floats(64))]),
    ),
    "nearest": (
        lambda x: tp.nearest(x.floats(), x.floats(), metric="cosine"),
        lambda x: tp.nearest(x.floats(), x.rows(), metric="l2"),
    ),
    "nearest_pairs": (
        lambda x: tp.nearest_pairs([(x.floats(), x.floats())] * 2),
        lambda x: tp.nearest_pairs([(x.floats(), x.nans(2, 128))]),
    ),
    "DescriptorSet DescriptorSet.nbytes": (
        lambda x: tp.DescriptorSet(x.rows(), metric="l2", four_bit=True).nbytes,
        lambda x: tp.DescriptorSet(x.nans(2, 8)),
    ),
    "DescriptorStore DescriptorStore.add DescriptorStore.usage DescriptorStore.match": (
        lambda x: x.store().match([(0, 1), (1, 2)]),
        lambda x: x.store().match([(0, 1), (0, 9999)]),
        lambda x: tp.DescriptorStore(metric="l2", gpu_budget=1, host_budget=1, folder="absent").add(
            x.rows()
        ),
    ),
    "box_iou": (
        lambda x: tp.box_iou(x.floats(7), x.floats(7), "3d"),
        lambda x: tp.box_iou(x.floats(4), x.nans(1, 4), "xywh"),
    ),
    "nms": (
        lambda x: tp.nms(*x.detections(), labels=x.rows()[:, 0]),
        lambda x: tp.nms(x.floats(4), x.nans(16), 0.5, "xywh"),
    ),
    "nms_fixed": (
        lambda x: tp.nms_fixed(*x.detections()),
        lambda x: tp.nms_fixed(*x.detections()[:2], 2, "cxcywhr"),
    ),
    "estimate_fundamental": (
        lambda x: tp.estimate_fundamental(*x.matches()),
        lambda x: tp.estimate_fundamental(x.floats(2), x.nans(16, 2)),
    ),
    "estimate_homography": (
        lambda x: tp.estimate_homography(*x.matches(), max_samples=32),
        lambda x: tp.estimate_homography(x.floats(2), x.nans(16, 2)),
    ),
    "estimate_relative_pose": (
        lambda x: tp.estimate_relative_pose(*x.matches(), x.camera, x.camera),
        lambda x: tp.estimate_relative_pose(x.floats(2), x.nans(16, 2), x.camera, x.camera),
    ),
    "estimate_absolute_pose": (
        lambda x: tp.estimate_absolute_pose(x.matches()[0], x.put(x.points), x.camera),
        lambda x: tp.estimate_absolute_pose(x.floats(2), x.nans(16, 3), x.camera),
    ),
}

ON_A_DEVICE = {
    "Graph.solve": (
        lambda x: x.solve(threads=1, on_iteration=lambda _: True),
        lambda x: x.solve(on_iteration=stop),
    ),
    "Graph.covariances": (
        lambda x: x.graph.covariances(x.poses, device=x.device),
        lambda x: x.graph.covariances(x.gone, device=x.device),
    ),
    "Graph.linearize LinearModel.shape LinearModel.residuals LinearModel.hessian": (
        lambda x: (
            (own := x.graph.linearize(device=x.device)).shape,
            own.residuals(),
            own.hessian(),
        ),
        lambda x: x.graph.linearize(device="abacus"),
    ),
    "LinearModel.multiply LinearModel.multiply_transposed": (
        lambda x: x.linear.multiply_transposed(x.linear.multiply(np.ones(x.linear.shape[1]))),
        lambda x: x.linear.multiply([1]),
        lambda x: x.linear.multiply_transposed([1]),
    ),
    "adjust_model": (
        lambda x: tp.adjust_model(x.model, device=x.device, max_iterations=1),
        lambda x: tp.adjust_model(x.overflowing(), device=x.device),
    ),
    "reconstruct": (
        lambda x: x.reconstruct(x.photos, progress=lambda _: None),
        lambda x: x.reconstruct(x.photos.parent / "blank"),
        lambda x: x.reconstruct(x.photos.parent / "blank", progress=stop),
    ),
    "run_shard": (
        lambda x: x.reconstruct(x.photos, cluster=OneWorker(x.device)),
        lambda x: x.reconstruct(x.photos, cluster=OneWorker(x.device, cut=3)),
    ),
    "render_scene": (
        lambda x: [x.render(name, name) for name in ("courtyard", "grid")],
        lambda x: x.render(x.photos / "0000.jpg", "grid"),
    ),
}

ON_THE_HOST = {
    "read_image": (
        lambda x: tp.read_image(x.photos.parent / "tiny/0000.jpg", color=True),
        lambda x: tp.read_image(x.photos.parent / "cut.jpg"),
    ),
    "Camera.project Camera.bearings": (
        lambda x: x.camera.bearings(x.camera.project(x.points.copy())),
        lambda x: x.camera.project(x.floats(2)),
        lambda x: x.camera.bearings(x.floats(3)),
    ),
    "read_model Model.track PosedImage.center": (
        lambda x: (
            (own := tp.read_model(x.photos.parent / "model")).track(0),
            own.images[0].center,
        ),
        lambda x: tp.read_model(x.photos.parent / "cut"),
    ),
    "Model.write": (
        lambda x: (x.model.write("model"), x.model.write("model", text=True)),
        lambda x: x.model.write(x.photos / "0000.jpg"),
    ),
    "Model.write_ply": (
        lambda x: x.changed(points=x.model.points.copy()).write_ply("points.ply"),
        lambda x: x.changed(points=x.model.points * np.nan).write_ply("points.ply"),
    ),
    "undistort": (
        lambda x: tp.undistort(x.model, x.photos, "dense"),
        lambda x: tp.undistort(x.lacking_a_photo(), x.photos, "dense"),
    ),
    "export_model": (
        lambda x: [tp.export_model(x.model, x.photos, f, f) for f in ("3dgs", "nerfstudio")],
        lambda x: tp.export_model(x.lacking_a_photo(), x.photos, "3dgs", "3dgs"),
    ),
    "Graph Graph.add_variables Graph.clear": (
        lambda x: x.bundle()[0].clear(),
        lambda x: x.graph.add_variables("so3", np.ones((3, 3))),
    ),
    "Graph.add_reprojections": (
        lambda x: x.reprojections(x.views[0].copy()),
        lambda x: x.reprojections(x.views[0][:2]),
    ),
    "Graph.add_priors Graph.add_relative Graph.remove": (
        lambda x: (
            x.graph.remove(x.graph.add_priors(x.poses, np.zeros(3), loss=("huber", 1))),
            x.graph.add_relative(
                x.poses, new := x.graph.add_variables("se2", np.ones(3)), [1, 0, 0]
            ),
            x.graph.remove(new),
        ),
        lambda x: x.graph.add_priors(x.poses, np.zeros(3), information=np.full((3, 3, 3), np.nan)),
        lambda x: x.graph.add_relative(x.poses, x.gone, np.zeros(3)),
        lambda x: x.graph.remove(x.gone),
    ),
    "Graph.add_factors": (
        lambda x: x.own_factors(lambda data, states: data - states),
        lambda x: x.own_factors(fails_on_many),
    ),
    "Graph.check_jacobian": (
        lambda x: x.graph.check_jacobian(
            lambda _, states: states, x.poses[0], jacobian=lambda *_: np.eye(3)[None]
        ),
        lambda x: x.graph.check_jacobian(lambda _, states: states, x.poses, jacobian=stop),
    ),
    "Graph.states Graph.set_states": (
        lambda x: x.graph.set_states(x.poses[::-1], x.graph.states(x.poses)),
        lambda x: x.graph.states(x.gone),
        lambda x: x.graph.set_states(x.gone, np.zeros(3)),
    ),
    "Graph.fix Graph.release": (
        lambda x: (x.graph.fix(x.poses[0]), x.graph.release(x.poses[0])),
        lambda x: x.graph.fix(x.poses, [7]),
        lambda x: x.graph.release(x.gone),
    ),
    "Graph.set_loss Graph.set_level Graph.set_active": (
        lambda x: (
            x.graph.set_loss(x.edges[0], ("cauchy", 2)),
            x.graph.set_level(x.edges[0], 1),
            x.graph.set_active(1, True),
        ),
        lambda x: x.graph.set_loss(x.edges, ("cauchy", -1)),
        lambda x: x.graph.set_level(x.edges, 999),
        lambda x: x.graph.set_active(999, True),
    ),
    "Graph.cost Graph.chi2 Graph.linearizations Graph.initialize_chordal": (
        lambda x: (
            (x.graph.cost(), x.graph.chi2(x.edges[:]), x.graph.linearizations(x.edges[:])),
            x.graph.initialize_chordal(),
        ),
        lambda x: x.graph.chi2(x.lost),
        lambda x: x.graph.linearizations(x.lost),
    ),
    "LinearModel.columns_of LinearModel.rows_of": (
        lambda x: (x.linear.columns_of(x.poses[:]), x.linear.rows_of(x.edges[:])),
        lambda x: x.linear.columns_of(x.gone),
        lambda x: x.linear.rows_of(x.lost),
    ),
}

CASES = ON_ARRAYS | ON_A_DEVICE | ON_THE_HOST
SLOW = r"reconstruct|run_shard|render_scene|undistort|export_model|adjust_model|Model.write"
# Data and a protocol, which run no code of the extension.
PLAIN = """Camera Estimate Factors Features Georeference Guide Iteration Kept LinearModel Matches
    Model Neighbours PosedImage Progress Summary Variables
    Cluster Cluster.submit Cluster.collect Cluster.cancel"""


@pytest.fixture(scope="module")
def shoot(tmp_path_factory):
    """The smallest photos that give a model, that model, and beside them files that give none."""
    folder = tmp_path_factory.mktemp("leaks")
    tp.render_scene(folder / "photos", images=3, width=160, height=120)
    tp.render_scene(folder / "tiny", images=1, width=32, height=32)
    model = tp.reconstruct(folder / "photos", folder / "out", device="cpu")
    assert len(model.observations) > 500  # With fewer, no GPU adjusts it.
    for name in "model", "cut":
        model.write(folder / name)
    shutil.copy(folder / "photos/0000.jpg", folder / "cut.jpg")
    for name in "cut/points3D.bin", "cut.jpg":
        os.truncate(folder / name, 1000)
    (folder / "blank").mkdir()
    for name in "ab":
        (folder / "blank" / f"{name}.pgm").write_bytes(b"P5 32 32 255\n" + bytes(1024))
    logging.disable()  # pytest keeps every record.
    gc.freeze()  # So that a collection takes no time.
    yield folder / "photos", model
    gc.unfreeze()
    logging.disable(logging.NOTSET)


def test_every_public_callable_has_a_case():
    public = set()
    for name in tp.__all__:
        thing = getattr(tp, name)
        if not (isinstance(thing, type) and issubclass(thing, Exception)):
            public.add(name)
        for owner in getattr(thing, "__mro__", ()):
            public |= {
                f"{name}.{member}"
                for member, value in vars(owner).items()
                if owner.__module__.startswith("tiepoint") and not member.startswith("_")
                if callable(value) or isinstance(value, property | classmethod)
            }
    assert public == {*" ".join(CASES).split(), *PLAIN.split()}


@pytest.mark.parametrize(
    ("names", "place"),
    [
        pytest.param(names, place, id=f"{names.split()[0]}-{place}")
        for cases, places in (
            (ON_ARRAYS, ["numpy", "torch-cpu", "torch-cuda", "cupy"]),
            (ON_A_DEVICE, ["numpy", "cupy"]),
            (ON_THE_HOST, ["numpy"]),
        )
        for names in cases
        for place in places
    ],
    indirect=["place"],
)
@pytest.mark.parametrize("fails", [False, True], ids=["good", "bad"])
def test_calls_leak_nothing(names, fails, place, shoot, tmp_path, monkeypatch, pytestconfig):
    def make_mistakes():
        for mistake in mistakes:
            with pytest.raises((tp.Error, TypeError), match=r"^(?!.*argument)"):
                mistake(inputs)

    monkeypatch.chdir(tmp_path)
    inputs, (good, *mistakes) = Inputs(shoot, place), CASES[names]
    count = 10 if re.match(SLOW, names) and not pytestconfig.option.thousand_calls else 1000
    assert leaks_of(make_mistakes if fails else lambda: good(inputs), count, place) == {}


@pytest.mark.usefixtures("shoot")
def test_planted_leaks_are_found(place):
    def found(call):
        return set(leaks_of(call, 5, place))

    kept, boxes, over = [], place.put(np.ones((200, 4))), threading.Event()
    assert "malloc bytes" in leaks_of(lambda: LIBC.malloc(1), 1000, place)
    assert "Python objects" in found(lambda: kept.append(object()))
    assert "descriptors" in found(lambda: kept.append(Path(__file__).open()))  # noqa: SIM115
    try:
        waiting = found(lambda: threading.Thread(target=over.wait).start())
    finally:
        over.set()
    assert {"threads", "mapped bytes"} <= waiting
    results = found(lambda: kept.append(tp.box_iou(boxes, boxes)))
    assert ("pool bytes" if place.on_gpu else "malloc bytes") in results
    if place.on_gpu:
        allocate = ctypes.CDLL("libcuda.so.1").cuMemAlloc_v2
        address, size = ctypes.c_uint64(), ctypes.c_size_t(2 << 20)
        assert "driver bytes" in found(lambda: allocate(ctypes.byref(address), size))
