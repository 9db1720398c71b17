"""Times `tiepoint reconstruct` as a whole process, and scores its models against the targets.

A set is a folder under $TIEPOINT_DATA/photos with `images/` and, if it was surveyed, `truth.txt`.
On the CPU, fountain is also given to pycolmap's incremental and global pipelines. Exits with 1 if
a target is missed.
"""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from colmap_model import Score, score
from timed_process import run

MOST_ERROR_PX = 0.6
LEAST_SHARE_OF_OBSERVATIONS = 0.7
LEAST_CPU_SPEED_UP = 5
MOST_CPU_MEGABYTES = 1000


@dataclass(frozen=True)
class Target:
    colmap_observations: int = 0
    auc1: float | None = None
    auc3: float | None = None
    h100_seconds: float | None = None
    races_pycolmap: bool = False


TARGETS = {
    "fountain": Target(59_328, auc1=93, races_pycolmap=True),
    "castle": Target(106_825, auc1=80),
    "sacre-coeur": Target(5_098),
    "south-building": Target(480_848, h100_seconds=17),
    "temple": Target(336_761, auc1=76),
    "kitti": Target(auc3=65),
    "caliterra": Target(298_458),
    "bonsai": Target(),
    "lund": Target(),
}


def describe(tool: str, seconds: float, megabytes: float, result: Score) -> None:
    auc = "" if result.auc1 is None else f", auc1 {result.auc1:.1f}"
    print(
        f"  {tool}: {seconds:.2f} s, {megabytes:.0f} MB, {result.placed} placed, "
        f"{result.observations3} observations3, {result.error_px:.3f} px{auc}"
    )


def fastest_pycolmap(folder: Path, scratch: Path, photo_count: int) -> float:
    """Seconds of the faster pipeline that places every photo. The two share their matches."""
    peer = Path(__file__).with_name("pycolmap_stage.py")
    matching = run(sys.executable, peer, "match", folder / "images", scratch)
    times = []
    for mapper in ("incremental", "global"):
        mapping = run(sys.executable, peer, mapper, folder / "images", scratch)
        result = score(scratch / mapper / "0", folder / "truth.txt")
        seconds = matching.seconds + mapping.seconds
        describe(f"pycolmap {mapper}", seconds, max(matching.megabytes, mapping.megabytes), result)
        if result.placed == photo_count:
            times.append(seconds)
    return min(times)


def benchmark(
    program: Path, folder: Path, device: str, scratch: Path
) -> Iterator[tuple[str, bool]]:
    """Prints what it measures, and yields each target with whether it was met."""
    out = scratch / "tiepoint"
    ours = run(program, "reconstruct", folder / "images", out, "--device", device)
    summary = json.loads((out / "summary.json").read_text())
    result = score(out / "sparse" / "0", folder / "truth.txt")
    describe(f"tiepoint on {summary['device']}", ours.seconds, ours.megabytes, result)
    print("    " + ", ".join(f"{name} {s:.2f}" for name, s in summary["stage_seconds"].items()))

    target = TARGETS.get(folder.name)
    if target is None:
        return
    photo_count = len(list((folder / "images").iterdir()))
    observations = round(LEAST_SHARE_OF_OBSERVATIONS * target.colmap_observations)
    yield f"all {photo_count} placed", result.placed == photo_count
    yield f"error at most {MOST_ERROR_PX} px", result.error_px <= MOST_ERROR_PX
    if observations:
        yield f"observations3 at least {observations}", result.observations3 >= observations
    if target.auc1 is not None:
        yield f"auc1 at least {target.auc1}", (result.auc1 or 0) >= target.auc1
    if target.auc3 is not None:
        yield f"auc3 at least {target.auc3}", (result.auc3 or 0) >= target.auc3
    if target.h100_seconds is not None and "H100" in summary["device_reason"]:
        yield f"at most {target.h100_seconds} s", ours.seconds <= target.h100_seconds
    if target.races_pycolmap and summary["device"] == "cpu":
        ratio = fastest_pycolmap(folder, scratch, photo_count) / ours.seconds
        yield f"{LEAST_CPU_SPEED_UP}x pycolmap (is {ratio:.1f}x)", ratio >= LEAST_CPU_SPEED_UP
        yield f"under {MOST_CPU_MEGABYTES} MB", ours.megabytes < MOST_CPU_MEGABYTES


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=list(TARGETS))
    parser.add_argument("--device", default="auto")
    parser.add_argument(
        "--program", type=Path, default=Path(__file__).parents[1] / "build" / "bin" / "tiepoint"
    )
    arguments = parser.parse_args()
    if "TIEPOINT_DATA" not in os.environ:
        parser.error("set TIEPOINT_DATA to the folder that holds photos/")

    all_met = True
    for name in arguments.sets:
        print(name, flush=True)
        folder = Path(os.environ["TIEPOINT_DATA"], "photos", name)
        with tempfile.TemporaryDirectory() as scratch:
            for target, met in benchmark(
                arguments.program, folder, arguments.device, Path(scratch)
            ):
                print(f"  {'met' if met else 'MISSED'}: {target}", flush=True)
                all_met &= met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
