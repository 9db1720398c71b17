"""Adjusts a plaza of five million observations on a GPU, from NumPy arrays to NumPy arrays.

The problem comes from bin/make_plaza.py beside $TIEPOINT_DATA. Needs CuPy, to measure memory. Exits
with 1 if a target is missed.
"""

import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tiepoint as tp

Arrays = tuple[NDArray[Any], ...]
MOST_SECONDS = {0.01: 0.35, 0.002: 0.8}  # To within this share of the optimum.
MOST_LEAN_MIB = 450
MOST_GROWTH = 12  # Of an iteration's time, for ten times the observations.


def make_plaza(folder: Path, cameras: int, points: int) -> float:
    """Returns the cost that is expected at the optimum."""
    script = Path(os.environ["TIEPOINT_DATA"]).parent / "bin" / "make_plaza.py"
    said = subprocess.check_output([sys.executable, script, folder, str(cameras), str(points)])
    return float(said.split()[-1])


def arrays_of(folder: Path) -> Arrays:
    """cam_from_world, cameras and points; and each observation's view, point and pixel."""
    model = tp.read_model(folder)
    view, keypoint = model.observations.T
    firsts = np.cumsum([0, *(len(image.keypoints) for image in model.images)])
    return (
        np.array([image.cam_from_world for image in model.images]),
        np.array([model.cameras[image.camera].parameters for image in model.images]),
        model.points,
        np.ascontiguousarray(view),
        np.repeat(np.arange(len(model.points)), np.diff(model.track_starts).astype(int)),
        np.concatenate([image.keypoints for image in model.images])[firsts[view] + keypoint],
    )


def adjust(arrays: Arrays, goal: float, **options: Any) -> tuple[float, float, tp.Summary]:
    """Returns the seconds in all and of the mean iteration after the first, and the summary."""
    cam_from_world, parameters, xyz, view, point, pixels = arrays
    ends = []

    def goes_on(iteration: tp.Iteration) -> bool:
        ends.append(time.perf_counter())
        return iteration.cost > goal

    start = time.perf_counter()
    back = cam_from_world[:, :, :3].transpose(0, 2, 1)
    graph = tp.Graph()
    views = graph.add_variables("se3", np.concatenate([back, -back @ cam_from_world[:, :, 3:]], 2))
    cameras = graph.add_variables("SIMPLE_RADIAL", parameters)
    points = graph.add_variables("vector", xyz)
    graph.fix(cameras, [1, 2])
    graph.add_reprojections(views[view], cameras[view], points[point], pixels)
    summary = graph.solve(device="cuda", on_iteration=goes_on, **options)
    for variables in (views, cameras, points):
        graph.states(variables)
    return time.perf_counter() - start, (ends[-1] - ends[0]) / max(len(ends) - 1, 1), summary


def main() -> int:
    if "TIEPOINT_DATA" not in os.environ or not importlib.util.find_spec("cupy"):
        print("skipped: needs TIEPOINT_DATA, CuPy and a GPU")
        return 0
    import cupy

    with tempfile.TemporaryDirectory() as scratch:
        sizes = [(18, 1000), (180, 100_000), (1800, 100_000), (1800, 1_000_000)]
        problems = [(make_plaza(Path(scratch), *size), arrays_of(Path(scratch))) for size in sizes]
    (_, tiny), (_, small), (_, thin), (optimum, large) = problems
    results: dict[str, tuple[float, float]] = {}

    # The pool keeps what it gets, so the leanest mode goes first.
    adjust(tiny, 0, jacobians="recomputed")
    free = cupy.cuda.runtime.memGetInfo()[0]
    for storage in ("recomputed", "bfloat16", "auto", "float64"):
        seconds, each, summary = adjust(large, 0, jacobians=storage)
        mib = (free - cupy.cuda.runtime.memGetInfo()[0]) / 2**20
        print(
            f"{storage:10} {summary.outcome} at {summary.final_cost:.1f} in {seconds:.2f} s: "
            f"{summary.iterations} iterations of {each * 1e3:.1f} ms, {mib:.0f} MiB"
        )
        if storage == "recomputed":
            results["MiB in the leanest mode"] = mib, MOST_LEAN_MIB
    for share, most in MOST_SECONDS.items():
        runs = [adjust(large, (1 + share) * optimum) for _ in range(3)]
        seconds = min(run[0] if run[2].outcome == "stopped" else np.inf for run in runs)
        results[f"seconds to within {share:.1%}"] = seconds, most
    # With a tenth of the cameras too, the default turns to a dense solve, which is quicker still.
    for name, tenth, solver in [
        ("points", thin, "auto"),
        ("points and cameras", small, "conjugate_gradients"),
        ("points and cameras", small, "auto"),
    ]:
        few, many = (adjust(each, 0, max_iterations=5, solver=solver)[1] for each in (tenth, large))
        what = f"times the {few * 1e3:.1f} ms of an iteration with a tenth of the {name} ({solver})"
        results[what] = many / few, MOST_GROWTH

    for what, (value, most) in results.items():
        print(f"{'met' if value <= most else 'MISSED'}: {value:.3g} for {most} {what}")
    return int(any(value > most for value, most in results.values()))


if __name__ == "__main__":
    sys.exit(main())
