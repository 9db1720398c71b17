"""What the benchmarks of the extractors share: right matches, their plot, and CPU time."""

import argparse
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from matplotlib.figure import Figure

COUNTS = (500, 1000, 2000, 4000, 8000)
RIGHT_PIXELS = 3.0
RATIO = 0.8

# Positions, with the first pixel's centre at (0.5, 0.5), and descriptors.
Found = tuple[np.ndarray, np.ndarray]
# For an image: by COUNTS, the features of each contestant.
Contest = Callable[[np.ndarray], list[list[Found]]]
Distances = Callable[[np.ndarray, np.ndarray], np.ndarray]


def set_up(description: str | None, plot: str) -> tuple[Path, Path]:
    """Keeps the process to one core. Returns the folder of data, and where the plot goes."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--plot", type=Path, default=Path("build") / plot)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    cv2.setNumThreads(1)
    return Path(os.environ["TIEPOINT_DATA"]), parser.parse_args().plot


def read_grey(path: Path) -> Any:
    return cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)


def right_matches(a: Found, b: Found, b_from_a: np.ndarray, measure: Distances) -> int:
    """Mutual nearest neighbours that pass the ratio test and agree with the homography."""
    distances = measure(a[1], b[1])
    rows, nearest = np.arange(len(distances)), distances.argmin(1)
    best = distances[rows, nearest]
    mutual = best == distances.min(0)[nearest]
    distances[rows, nearest] = np.inf
    distinct = best < RATIO * distances.min(1)
    moved = cv2.perspectiveTransform(a[0][None].astype(float) - 0.5, b_from_a)[0] + 0.5
    near = np.linalg.norm(moved - b[0][nearest], axis=1) < RIGHT_PIXELS
    return int((mutual & distinct & near).sum())


def score_sequence(folder: Path, contest: Contest, measure: Distances) -> np.ndarray:
    """Right matches of image 1 with the other five, by count and contestant."""
    first, *others = (contest(read_grey(folder / f"img{i}.png")) for i in range(1, 7))
    scores = np.zeros((len(COUNTS), len(first[0])), int)
    for number, other in enumerate(others, 2):
        homography = np.loadtxt(folder / f"H1to{number}p.txt")
        for row, ones, twos in zip(scores, first, other, strict=True):
            row += [
                right_matches(a, b, homography, measure) for a, b in zip(ones, twos, strict=True)
            ]
    return scores


def report_quality(
    data: Path, plot: Path, names: Sequence[str], contest: Contest, measure: Distances
) -> np.ndarray:
    """Prints and plots each sequence, and returns their sum."""
    folders = sorted((data / "homographies").iterdir())
    scores = {folder.name: score_sequence(folder, contest, measure) for folder in folders}
    scores["all"] = np.sum(list(scores.values()), axis=0)
    print(f"right matches ({' / '.join(names)}) at {COUNTS} features")
    figure = Figure(figsize=(3.2 * len(scores), 3.2), layout="constrained")
    for axes, (name, table) in zip(figure.subplots(1, len(scores)), scores.items(), strict=True):
        print(f"{name:8}", *(f"{'/'.join(map(str, row)):>{6 * len(row) + 1}}" for row in table))
        axes.plot(COUNTS, table, marker="o", label=names)
        axes.set(title=name, xlabel="most features an image", ylabel="right matches")
    figure.axes[0].legend()
    figure.savefig(plot)
    return scores["all"]


def least_cpu_seconds(*calls: Callable[[], object]) -> list[float]:
    """The calls take turns, so that a busy machine slows them alike."""

    def seconds(call: Callable[[], object]) -> float:
        start = time.process_time()
        call()
        return time.process_time() - start

    rounds = [[seconds(call) for call in calls] for _ in range(5)]
    return [min(each) for each in zip(*rounds, strict=True)]
