"""The baseline instruction set gives what the machine's best one does.

The choice is made as the library loads, so this file runs itself in a process for each.
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tiepoint as tp


def run_kernels(photos, out):
    image = tp.read_image(min(Path(photos).glob("*.jpg")))
    random = np.random.default_rng(0)
    results = {}
    for name, features in ("sift", tp.sift(image, 2000)), ("latch", tp.latch(image)):
        results[f"{name}_keypoints"] = features.keypoints
        results[f"{name}_descriptors"] = features.descriptors

    for dtype, metric in ("uint8", "l2"), ("uint8", "hamming"), ("float32", "cosine"):
        first, second = random.integers(0, 256, (2, 600, 64)).astype(dtype)
        found = tp.nearest(first, second, metric=metric)
        results[f"nearest_{metric}"] = np.hstack([found.indices, found.distances])

    boxes = random.uniform(0, [20, 20, 5, 5, 7], (300, 5))
    results["iou"] = tp.box_iou(boxes, boxes, "cxcywhr")
    results["nms"] = tp.nms(boxes, random.random(300), 0.2, "cxcywhr")

    model = tp.reconstruct(photos, Path(out) / "model", device="cpu", max_features=2000)
    results["poses"] = [image.cam_from_world for image in model.images]
    results["errors"] = model.errors
    np.savez(Path(out) / "results.npz", **results)


@pytest.fixture(scope="module")
def both(scene, tmp_path_factory):
    if "avx2" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("needs AVX2")

    def run(simd):
        out = tmp_path_factory.mktemp(simd)
        command = [sys.executable, __file__, scene[0], out]
        subprocess.run(command, env=os.environ | {"TIEPOINT_SIMD": simd}, check=True)
        return np.load(out / "results.npz")

    baseline, best = run("baseline"), run("best")
    return {name: (baseline[name], best[name]) for name in best}


@pytest.mark.parametrize(
    "name",
    [
        *("latch_keypoints", "latch_descriptors"),
        *("nearest_l2", "nearest_hamming", "nearest_cosine"),
        *("iou", "nms"),
    ],
)
def test_exact_kernels_give_the_same_bits(both, name):
    baseline, best = both[name]
    assert baseline.any()
    np.testing.assert_array_equal(baseline, best)


def test_sift_agrees_to_rounding(both):
    baseline, best = both["sift_keypoints"]
    assert not np.array_equal(baseline, best), "only AVX2 fuses products: did both paths run?"
    gaps = np.abs(baseline[:, None] - best).max(axis=2)
    is_found = gaps.min(axis=1) < 0.02
    assert is_found.mean() > 0.98
    first, second = both["sift_descriptors"]
    differences = first.astype(float) - second[gaps.argmin(axis=1)]
    assert np.median(np.linalg.norm(differences[is_found], axis=1)) < 3  # Of a length of 512.


def test_reconstructions_agree(both):
    baseline, best = (poses[:, :, :3] @ poses[0, :, :3].T for poses in both["poses"])
    assert len(baseline) == len(best) == 5
    assert np.degrees(np.abs(baseline - best).max()) < 0.05
    baseline, best = both["errors"]
    assert len(baseline) == pytest.approx(len(best), rel=0.02)
    assert baseline.mean() == pytest.approx(best.mean(), rel=0.05)


if __name__ == "__main__":
    run_kernels(*sys.argv[1:])
