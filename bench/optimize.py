"""Races `tiepoint optimize` and Ceres on the CPU, to within 0.1% of each problem's best cost.

Both are timed from arrays in memory, set-up included, and Ceres with the fastest of its solvers. So
is a step of a sliding window: its edits and five iterations.
Needs $TIEPOINT_DATA and Debian's libceres-dev. Exits with 1 if a target is missed.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from plaza import arrays_of, make_plaza

BEST_COSTS = {
    "bal/problem-49-7776-pre.txt": 13_344.24,
    "bal/problem-21-11315-pre.txt": 30_378.64,
    "g2o/intel.g2o": 22.50235,
    "g2o/manhattan.g2o": 1_774.518,
    "g2o/city10000.g2o": 255.9926,
    "g2o/MIT.g2o": 20.58163,
    "g2o/sphere2500.g2o": 363.5748,
    "g2o/parking-garage.g2o": 0.619345,
    "g2o/cubicle.g2o": 1_189.957,
}
SOLVERS = {
    "bal": [(f"{kind}_SCHUR", "SUITE_SPARSE") for kind in ("DENSE", "SPARSE", "ITERATIVE")],
    "g2o": [("SPARSE_NORMAL_CHOLESKY", library) for library in ("SUITE_SPARSE", "EIGEN_SPARSE")],
}
LEAST_ON_BUNDLES = 4
LEAST_ON_WINDOW = 3
LEAST_MEAN_ON_POSE_GRAPHS = 2
PEER = Path(__file__).with_name("ceres_peer.cpp")


def output_of(*command: object) -> str:
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, check=True
    ).stdout


def build_peer() -> Path:
    program = PEER.parent.parent / "build" / "bin" / PEER.stem
    if not program.exists() or program.stat().st_mtime < PEER.stat().st_mtime:
        flags = "-std=c++23 -O3 -DNDEBUG -I/usr/include/eigen3 -lceres -lglog"
        output_of("c++", PEER, "-o", program, *flags.split())
    return program


def optimize(file: Path, out: Path, iterations: int, threads: int) -> dict[str, float]:
    options = f"--json --device cpu --threads {threads} --max-iterations {iterations}"
    summary: dict[str, float] = json.loads(
        output_of("tiepoint", "optimize", file, out, *options.split())
    )
    return summary


def time_tiepoint(file: Path, out: Path, goal: float, threads: int, repeats: int) -> float:
    for count in range(1, 50):
        if optimize(file, out, count, threads)["final_cost"] < goal:
            return min(optimize(file, out, count, threads)["solve_seconds"] for _ in range(repeats))
    return math.inf


def time_ceres(file: Path, kind: str, goal: float, threads: int, repeats: int) -> float:
    def once(solver: tuple[str, str]) -> float:
        return float(output_of(build_peer(), file, goal, threads, *solver))

    seconds, fastest = min((once(solver), solver) for solver in SOLVERS[kind])
    return min([seconds, *(once(fastest) for _ in range(repeats - 1))])


def report(name: str, ours: float, theirs: float) -> None:
    print(f"{name:30} {ours:7.3f} s, Ceres {theirs:7.3f} s: {theirs / ours:5.1f} times", flush=True)


def write_as_bal(folder: Path, file: Path) -> None:
    """BAL's cameras look along -z, with y up."""
    cam_from_world, cameras, points, view, point, pixels = arrays_of(folder)
    poses = cam_from_world * np.array([1, -1, -1])[:, None]
    values, vectors = np.linalg.eig(poses[:, :, :3])
    axes = np.take_along_axis(vectors, values.real.argmax(1)[:, None, None], 2)[:, :, 0].real
    twice_sines = np.einsum(
        "ni,ni->n", axes, poses[:, [2, 0, 1], [1, 2, 0]] - poses[:, [1, 2, 0], [2, 0, 1]]
    )
    angles = np.arctan2(twice_sines, np.trace(poses, axis1=1, axis2=2) - 1)
    with file.open("w") as text:
        print(len(poses), len(points), len(view), file=text)
        np.savetxt(
            text, np.c_[view, point, (pixels - cameras[view, 1:3]) * [1, -1]], "%d %d %.9g %.9g"
        )
        np.savetxt(
            text, np.c_[axes * angles[:, None], poses[:, :, 3], cameras[:, [0, 3]], 0 * angles]
        )
        np.savetxt(text, points)


def race_on_plaza(scratch: Path, threads: int, repeats: int) -> float:
    folder, file = scratch / "plaza", scratch / "plaza.one-term"
    make_plaza(folder, 200, 100_000)
    write_as_bal(folder, file)
    race = (
        1.001 * optimize(folder, scratch / "best", 100, threads)["final_cost"],
        threads,
        repeats,
    )
    ours, theirs = time_tiepoint(folder, scratch / "best", *race), time_ceres(file, "bal", *race)
    report("plaza of 200 cameras", ours, theirs)
    return theirs / ours


def race_on_window(threads: int) -> float:
    lines = output_of("window_bench", threads)
    lines += output_of(build_peer(), "window", 0, threads, *SOLVERS["bal"][0])
    print(lines, end="")
    ours, *_, theirs = (float(line.split()[1]) for line in lines.splitlines())
    return theirs / ours


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--repeats", type=int, default=3, help="the fastest run counts")
    options = parser.parse_args()
    if "TIEPOINT_DATA" not in os.environ or not Path("/usr/include/ceres").is_dir():
        print("skipped: needs TIEPOINT_DATA and libceres-dev")
        return 0

    ratios: dict[str, list[float]] = {kind: [] for kind in SOLVERS}
    with tempfile.TemporaryDirectory() as scratch:
        for name, best in BEST_COSTS.items():
            file, kind = Path(os.environ["TIEPOINT_DATA"], name), name[:3]
            out = Path(scratch, file.name)
            race = (1.001 * best, options.threads, options.repeats)
            ours = time_tiepoint(file, out, *race)
            optimize(file, out, 0, options.threads)  # Gives Ceres vertices where the file has none.
            theirs = time_ceres(out, kind, *race)
            report(name, ours, theirs)
            if math.isfinite(theirs):
                ratios[kind].append(theirs / ours)
        ratios["bal"].append(race_on_plaza(Path(scratch), options.threads, options.repeats))
    mean = statistics.geometric_mean(ratios["g2o"]) if all(ratios["g2o"]) else 0
    targets = {
        "the slowest bundle": (min(ratios["bal"]), LEAST_ON_BUNDLES),
        "the sliding window": (race_on_window(options.threads), LEAST_ON_WINDOW),
        "the slowest pose graph": (min(ratios["g2o"]), 1),
        "the pose graphs that Ceres solves, in geometric mean": (mean, LEAST_MEAN_ON_POSE_GRAPHS),
    }
    for what, (ratio, least) in targets.items():
        print(f"{'met' if ratio >= least else 'MISSED'}: {ratio:.1f} for {least} times on {what}")
    return int(any(ratio < least for ratio, least in targets.values()))


if __name__ == "__main__":
    sys.exit(main())
