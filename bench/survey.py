"""Times each operation of the package and the command on tiny inputs and on large, odd ones.

A line gives the time for a tiny input, that for a large one and for each of its items, and the
growth: what an item costs there, over its cost in an input of an eighth the size. survey_bench has
the calls in C++. Exits with 1 if a cost grows faster than its input.
"""

import argparse
import functools
import logging
import os
import re
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import tiepoint as tp
from survey_inputs import command, lens, noise, same_photos, uniform, wall_database, wall_model

MOST_GROWTH = 3  # Leaving the cache can double a cost; a quadratic one grows by 8.
LEAST_SECONDS = 0.02  # Shorter times vary too much to tell.
TINY = 8

Calls = Iterator[tuple[str, Callable[[], object]]]
GROUPS: list[tuple[Callable[[int], Calls], int, str]] = []


def group(size: int, unit: str) -> Callable[[Callable[[int], Calls]], None]:
    """Lists a function that yields calls on inputs of so many items, in an empty folder."""
    return lambda calls: GROUPS.append((calls, size, unit))


def run(line: str) -> tuple[str, Callable[[], object]]:
    return line.split()[0], functools.partial(command, line)


@group(4_000_000, "pixel")
def images(n: int) -> Calls:
    side = int(n**0.5) + 1
    square, color = noise(side, side), noise(side, side, 3)
    forms: dict[str, Any] = {
        "square": square,
        "4 high": noise(4, n // 4),
        "4 wide": noise(n // 4, 4),
        "40 high": noise(40, n // 40 + 1),
        "40 wide": noise(n // 40 + 1, 40),
        "transposed": square.T,
        "BGR": color[..., ::-1],
        "float planes": color.transpose(2, 0, 1).astype(np.float32) / 255,
    }
    for name, image in forms.items():
        yield f"sift {name}", functools.partial(tp.sift, image, doubling=False)
        yield f"latch {name}", functools.partial(tp.latch, image)
    Path("wide.pgm").write_bytes(b"P5 %d 4 255\n" % (n // 4) + forms["4 high"].tobytes())
    yield "read_image 4 high", lambda: tp.read_image("wide.pgm")


@group(4000, "image")
def thumbnails(n: int) -> Calls:
    stack = noise(n, 48, 48)
    yield "sift_batch", lambda: tp.sift_batch(stack)
    yield "latch_batch", lambda: tp.latch_batch(stack)
    rows = list(noise(n, 8, 128))
    pairs = [(i, (i + 1) % n) for i in range(n)]
    yield "match_pairs", lambda: tp.match_pairs([(rows[a], rows[b]) for a, b in pairs], metric="l2")
    store = tp.DescriptorStore(metric="l2", host_budget=100_000)
    yield "DescriptorStore.add", lambda: [store.add(each) for each in rows]
    yield "DescriptorStore.match", lambda: store.match(pairs)


@group(1_000_000, "row")
def rows(n: int) -> Calls:
    kinds: dict[Any, Any] = {
        "l2": noise(n, 128),
        "hamming": noise(n, 32),
        "cosine": noise(n, 32).astype(np.float32) + 1,
    }
    for metric, many in kinds.items():
        yield f"match 1 x N {metric}", functools.partial(tp.match, many[:1], many, metric=metric)
        yield f"match N x 2 {metric}", functools.partial(tp.match, many, many[:2], metric=metric)
        yield (
            f"nearest 1 x N {metric}",
            functools.partial(tp.nearest, many[:1], many, metric=metric),
        )
    yield "DescriptorSet strided", lambda: tp.DescriptorSet(kinds["l2"][::-1], metric="l2")
    boxes, scores = uniform(n, 5) * (n**0.5, n**0.5, 2, 2, 3), uniform(n)
    yield "box_iou 1 x N", lambda: tp.box_iou(boxes[:1], boxes, "cxcywhr")
    yield "box_iou N x 1", lambda: tp.box_iou(boxes, boxes[:1], "cxcywhr")
    yield "box_iou aligned", lambda: tp.box_iou(boxes, boxes, "cxcywhr", aligned=True)
    yield "nms", lambda: tp.nms(boxes, scores, 0.5, "cxcywhr")
    yield "nms best 10", lambda: tp.nms(boxes, scores, 0.5, "cxcywhr", max_output=10)
    same = np.broadcast_to(boxes[0], boxes.shape)
    yield "nms one heap", lambda: tp.nms(same, scores, 0.5, "cxcywhr")
    yield "nms own labels", lambda: tp.nms(same, scores, 0.5, "cxcywhr", labels=np.arange(n))
    each = boxes.reshape(-1, 4, 5), scores.reshape(-1, 4)
    yield "nms_fixed 4 an image", lambda: tp.nms_fixed(*each, 0.5, "cxcywhr")
    yield "nms 4 an image", lambda: tp.nms(*each, 0.5, "cxcywhr")
    points, camera = uniform(n, 3) - (0.5, 0.5, -2), lens()
    first, second = camera.project(points), camera.project(points - (0.5, 0, 0))
    yield "Camera.project", lambda: camera.project(points)
    yield "Camera.bearings", lambda: camera.bearings(first)
    keypoints = np.column_stack([first, scores + 1, scores])[: n // 8]
    yield "latch given", lambda: tp.latch(noise(64, 64), keypoints)
    yield "estimate_relative_pose", lambda: tp.estimate_relative_pose(first, second, camera, camera)
    yield "estimate_absolute_pose", lambda: tp.estimate_absolute_pose(first, points, camera)
    yield "estimate_fundamental", lambda: tp.estimate_fundamental(first, second)
    yield "estimate_homography", lambda: tp.estimate_homography(first, second)


@group(16_000, "pose")
def graph_in_a_loop(n: int) -> Calls:
    graph = tp.Graph()
    poses = graph.add_variables("se2", np.zeros((n, 3)))
    ones: list[tp.Factors] = []
    yield "index", lambda: [poses[i] for i in range(n)]
    step = 1, 0, 0
    yield (
        "add_relative",
        lambda: ones.extend(graph.add_relative(poses[i - 1], poses[i], step) for i in range(1, n)),
    )
    yield "add_variables", lambda: [graph.add_variables("se3", np.eye(4)) for _ in range(n)]
    yield "states", lambda: [graph.states(poses[i]) for i in range(n)]
    yield "chi2", lambda: [graph.chi2(one) for one in ones]
    yield "remove", lambda: list(map(graph.remove, (poses[i] for i in range(n))))


@group(200_000, "pose")
def graph_from_arrays(n: int) -> Calls:
    graph, step = tp.Graph(), np.eye(3, 4) + np.eye(3, 4, 3)
    states = np.tile(step, (n, 1, 1))
    states[:, :, 3] = uniform(n, 3) + np.arange(n)[:, None] * (1, 0, 0)
    yield "add_variables", lambda: tp.Graph().add_variables("se3", states)
    poses = graph.add_variables("se3", states)
    weights = np.tile(np.eye(6), (n - 1, 1, 1))
    factors = graph.add_relative(poses[:-1], poses[1:], step)
    yield (
        "add_relative and remove",
        lambda: graph.remove(graph.add_relative(poses[:-1], poses[1:], step, information=weights)),
    )
    graph.add_priors(poses[::100], states[::100])
    yield "index 1 in 100", lambda: [poses[i] for i in range(0, n, 100)]
    yield "states", lambda: graph.states(poses)
    yield "set_states", lambda: graph.set_states(poses, states)
    yield "cost", graph.cost
    yield "chi2", lambda: graph.chi2(factors)
    yield "linearizations", lambda: graph.linearizations(factors)
    yield "linearize", graph.linearize
    yield "hessian", graph.linearize().hessian
    yield "initialize_chordal", graph.initialize_chordal
    yield "solve one step", lambda: graph.solve(max_iterations=1)
    yield "covariances of 8", lambda: graph.covariances(poses[:8])


def on_a_model(model: tp.Model) -> Calls:
    yield "Model.write", lambda: model.write("model")
    yield "read_model", lambda: tp.read_model("model")
    yield "Model.write text", lambda: model.write("text", text=True)
    yield "read_model text", lambda: tp.read_model("text")
    yield "Model.write_ply", lambda: model.write_ply("points.ply")
    yield "adjust_model one step", lambda: tp.adjust_model(model, max_iterations=1)
    yield run("model_analyzer --path model")
    yield run("model_converter --input_path model --output_path copy --output_type BIN")
    yield run("optimize model copy --max-iterations 1")
    once = "--BundleAdjustment.max_num_iterations 1"
    yield run(f"bundle_adjuster --input_path model --output_path copy {once}")


def on_photos(model: tp.Model) -> Calls:
    same_photos(len(model.images))
    yield "undistort", lambda: tp.undistort(model, "photos", "dense")
    yield "export_model 3dgs", lambda: tp.export_model(model, "photos", "splats", "3dgs")
    yield "export_model nerfstudio", lambda: tp.export_model(model, "photos", "nerf", "nerfstudio")
    yield run("image_undistorter --image_path photos --input_path model --output_path dense")


@group(3_000_000, "observation")
def large_model(n: int) -> Calls:
    model = wall_model(max(n // 3000, 4), n // 4, 4)
    yield from on_a_model(model)
    yield from on_photos(model)


@group(100_000, "camera")
def many_cameras(n: int) -> Calls:
    yield from on_a_model(wall_model(n, 2 * n, 3, own_cameras=True))


@group(8000, "image")
def huge_tracks(n: int) -> Calls:
    yield from on_a_model(wall_model(n, 8, n))


@group(4000, "photo")
def many_photos(n: int) -> Calls:
    model = wall_model(n, n, 2, own_cameras=True)
    model.write("model")
    yield from on_photos(model)
    yield run("feature_extractor --database_path database.db --image_path photos")


@group(4000, "image")
def database(n: int) -> Calls:
    wall_database(n)
    yield run("spatial_matcher --database_path database.db")
    yield run("sequential_matcher --database_path database.db --SequentialMatching.overlap 4")
    yield run(
        "transitive_matcher --database_path database.db --TransitiveMatching.num_iterations 1"
    )
    yield run(
        "point_triangulator --database_path database.db --input_path model --output_path more"
    )
    yield run("image_registrator --database_path database.db --input_path more --output_path same")


def cpu_seconds() -> float:
    commands = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + commands.ru_utime + commands.ru_stime


def time_calls(
    calls: Callable[[int], Calls], size: int, clock: Callable[[], float]
) -> dict[str, float]:
    """Each call is made once, as it may build on those before it."""
    seconds, here = {}, Path.cwd()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name, call in calls(size):
            start = clock()
            call()
            seconds[name] = clock() - start
        os.chdir(here)
    return seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="?", default="", help="a pattern for their names")
    parser.add_argument("--scale", type=float, default=1, help="of the large inputs")
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is not idle")
    options = parser.parse_args()
    clock = cpu_seconds if options.cpu_time else time.perf_counter
    logging.disable()  # Single steps do not converge.
    missed = False
    for calls, full, unit in GROUPS:
        if not re.search(options.groups, calls.__name__):
            continue
        size = int(options.scale * full) // 64 * 64
        tiny, small, large = (time_calls(calls, each, clock) for each in (TINY, size // 8, size))
        print(f"\n{f'{calls.__name__}: {size} {unit}s':40}tiny ms   large s   µs each  growth")
        for name, seconds in large.items():
            growth = seconds / small[name] / 8
            misses = growth > MOST_GROWTH and seconds > LEAST_SECONDS
            missed |= misses
            print(
                f"  {name:35}{tiny[name] * 1e3:10.2f}{seconds:10.3f}{seconds / size * 1e6:10.3f}"
                f"{growth:8.1f}{'  MISSED' * misses}",
                flush=True,
            )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
