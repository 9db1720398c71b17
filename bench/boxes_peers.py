"""NMS and IoU from Python, beside torchvision on a GPU and OpenCV on the CPU.

Times are medians of whole calls, with the boxes on the device and the result waited for. On a GPU
it needs PyTorch and torchvision. The exit status tells whether every target was met.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np

import tiepoint as tp

THRESHOLD = 0.3
SIZES = (1000, 4096, 20_000, 100_000, 1_000_000)
Times = dict[Literal["cxcywhr", "xyxy"], tuple[float, ...]]
# Milliseconds on an H100. Other layouts may take as long as Open3D and torchvision on "objects".
TARGETS: Times = {"cxcywhr": (0.08, 0.15, 0.4, 1.2, 15), "xyxy": (0.07, 0.12, 0.3, 1, 15)}
LIMITS: Times = {"cxcywhr": (0.67, 2.8, 35, 799, np.inf), "xyxy": (0.22, 0.43, 3.3, 89, np.inf)}
MOST_MIB_FOR_A_MILLION = 256
LEAST_GAIN_OVER_OPENCV = 10
# The layout, the threshold and the number of labels.
CASES = {
    "objects": ("objects", THRESHOLD, 0),
    "one pile": ("pile", THRESHOLD, 0),
    "one chain": ("chain", THRESHOLD, 0),
    "a few huge": ("huge", THRESHOLD, 0),
    "a few huge, threshold 0": ("huge", 0, 0),
    "one pile, 1000 labels": ("pile", THRESHOLD, 1000),
    "one pile, threshold 0.9": ("pile", 0.9, 0),
    "proposals, threshold 0.7": ("proposals", 0.7, 0),
}


def draw(layout: str, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Boxes as cxcywhr, and scores."""
    random = np.random.default_rng(count)
    objects = 1 if layout == "pile" else count // 20
    side = 10 * objects**0.5
    cars = random.uniform([0, 0, 4.5, 1.9, -np.pi], [side, side, 4.5, 1.9, np.pi], (objects, 5))
    boxes = cars[random.integers(objects, size=count)]
    boxes += random.normal(size=(count, 5)) * [0.4, 0.4, 0.45, 0.19, 0.1]
    scores = random.random(count)
    if layout == "chain":  # Each overlaps the next, which scores less.
        boxes[:] = 0, 0, 4.5, 1.9, 0.05
        boxes[:, 0] = 1.5 * np.arange(count)
        scores = np.linspace(1, 0.01, count)
    elif layout == "huge":
        boxes[:20, 2:4] = side * random.uniform(0.1, 1, (20, 2))
    elif layout == "proposals":  # Of all sizes, all over one photo.
        size, aspect = 2 ** random.uniform([4, -0.5], [9, 0.5], (count, 2)).T
        boxes[:, :4] = np.c_[random.random((count, 2)) * [1333, 800], size * aspect, size / aspect]
    return boxes.astype(np.float32), scores.astype(np.float32)


def in_format(boxes: np.ndarray, name: str) -> np.ndarray:
    if name == "xyxy":
        return np.hstack([boxes[:, :2] - boxes[:, 2:4] / 2, boxes[:, :2] + boxes[:, 2:4] / 2])
    return boxes


def milliseconds(call: Callable[[], object], wait: Callable[[], object] = lambda: None) -> float:
    times: list[float] = []
    while len(times) < 3 or (sum(times[1:]) < 0.05 and len(times) < 300):
        start = time.perf_counter()
        call()
        wait()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[1:])


def on_gpu() -> bool:
    import torch
    from torchvision import ops

    timed = partial(milliseconds, wait=torch.cuda.synchronize)
    boxes, scores = (torch.tensor(a).cuda() for a in draw("objects", SIZES[-1]))
    free = torch.cuda.mem_get_info()[0]
    tp.nms(boxes, scores, THRESHOLD, "cxcywhr")  # The pool keeps what it takes.
    taken = (free - torch.cuda.mem_get_info()[0]) / 2**20
    print(f"A million rotated boxes take {taken:.0f} MiB")
    all_met = bool(taken <= MOST_MIB_FOR_A_MILLION)

    print(f"{torch.cuda.get_device_name()}: ms (torchvision's) at {SIZES}; ! misses its target")
    for case, (layout, threshold, classes) in CASES.items():
        drawn = [draw(layout, count) for count in SIZES]
        for name, limits in (TARGETS if case == "objects" else LIMITS).items():
            print(f"{case:25} {name:8}", end="")
            for (rows, values), limit in zip(drawn, limits, strict=True):
                boxes, scores = (torch.tensor(a).cuda() for a in (in_format(rows, name), values))
                labels = torch.arange(len(rows)).cuda() % classes if classes else None
                ours = partial(tp.nms, boxes, scores, threshold, name, labels=labels)
                took, peer = timed(ours), ""
                if name == "xyxy" and not classes and len(rows) <= 100_000:
                    theirs = partial(ops.nms, boxes, scores, threshold)
                    is_same = ours().sort().values.equal(theirs().sort().values)
                    peer = f"({timed(theirs):.3f}{'' if is_same else ', differs'})"
                all_met &= took <= limit
                print(f" {took:8.3f}{' ' if took <= limit else '!'}{peer:9}", end="")
            print(flush=True)

    for count in SIZES:
        boxes, scores = (torch.tensor(a).cuda() for a in draw("objects", count))
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            kept = tp.nms_fixed(boxes, scores, THRESHOLD, "cxcywhr")
        print(f"graph of {count} rotated: {timed(graph.replay):.3f} ms, keeps {int(kept.counts)}")
    for images, count in ((32, 8400), (1000, 1000)):
        boxes, scores = (
            torch.tensor(np.stack([a] * images)).cuda() for a in draw("objects", count)
        )
        took = timed(partial(tp.nms_fixed, boxes, scores, THRESHOLD, "cxcywhr", max_output=300))
        print(f"{images} images of {count} rotated, at most 300 kept: {took:.3f} ms")
    for layout in ("objects", "pile"):
        rotated = torch.tensor(draw(layout, 4096)[0]).cuda()
        upright = torch.tensor(in_format(draw(layout, 4096)[0], "xyxy")).cuda()
        print(
            f"IoU of 4096 × 4096, {layout}:",
            f"rotated {timed(partial(tp.box_iou, rotated, rotated, 'cxcywhr')):.3f} ms,",
            f"upright {timed(partial(tp.box_iou, upright, upright)):.3f} ms",
            f"({timed(partial(ops.box_iou, upright, upright)):.3f})",
        )
    return all_met


def on_cpu(most: int) -> bool:
    import cv2

    all_met = True
    print("CPU, rotated: ms, OpenCV's, and their ratio; ! misses its target")
    for case, (layout, threshold, classes) in CASES.items():
        for count in SIZES[:3]:
            boxes, scores = draw(layout, count)
            boxes[:, 4] = np.degrees(boxes[:, 4])
            labels = np.arange(count) % classes if classes else None
            ours = partial(tp.nms, boxes, scores, threshold, "opencv", labels=labels)
            took, kept = milliseconds(ours), ours()
            print(f"{case:25} {count:6} {took:9.3f}", end="")
            if not classes and count * len(kept) <= most:
                rects = [((x, y), (w, h), angle) for x, y, w, h, angle in boxes.tolist()]
                start = time.perf_counter()
                theirs = cv2.dnn.NMSBoxesRotated(rects, scores, 0, threshold)
                peer = 1e3 * (time.perf_counter() - start)
                is_met = case != "objects" or peer >= LEAST_GAIN_OVER_OPENCV * took
                all_met &= is_met
                print(f" {peer:9.1f} {peer / took:7.1f}{' ' if is_met else '!'}", end="")
                print(f" {len(np.setxor1d(kept, theirs))} of {len(kept)} kept differ", end="")
            print(flush=True)
    return all_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument(
        "--most-pairs",
        type=float,
        default=4e7,
        help="OpenCV is left out where the boxes times those kept are more",
    )
    arguments = parser.parse_args()
    return int(not (on_gpu() if arguments.device == "cuda" else on_cpu(arguments.most_pairs)))


if __name__ == "__main__":
    sys.exit(main())
