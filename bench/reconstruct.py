"""Times `tiepoint reconstruct` as a whole process, and scores its models against the targets.

A set is a folder under $TIEPOINT_DATA/photos with `images/` and, if it was surveyed, `truth.txt`.
On the CPU, fountain, castle and lund are also given to pycolmap's incremental and global pipelines.
Exits with 1 if a target is missed.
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
from timed_process import Run, run

MOST_ERROR_PX = 0.6
LEAST_SHARE_OF_OBSERVATIONS = 0.7
LEAST_CPU_SPEED_UP = 15
MOST_CPU_MEGABYTES = 1000


@dataclass(frozen=True)
class Target:
    colmap_observations: int = 0
    auc1: float | None = None
    auc3: float | None = None
    h100_seconds: float | None = None
    races_pycolmap: bool = False


TARGETS = {
    "fountain": Target(59_328, auc1=93, h100_seconds=0.9, races_pycolmap=True),
    "castle": Target(106_825, auc1=80, h100_seconds=1.3, races_pycolmap=True),
    "sacre-coeur": Target(5_098),
    "south-building": Target(480_848, h100_seconds=3.1),
    "temple": Target(336_761, auc1=76, h100_seconds=3.9),
    "kitti": Target(auc3=65),
    "caliterra": Target(298_458, h100_seconds=2),
    "bonsai": Target(h100_seconds=4),
    "lund": Target(races_pycolmap=True),
}


def describe(tool: str, seconds: float, megabytes: float, result: Score) -> None:
    auc = "" if result.auc1 is None else f", auc1 {result.auc1:.1f}"
    print(
        f"  {tool}: {seconds:.2f} s, {megabytes:.0f} MB, {result.placed} placed, "
        f"{result.observations3} observations3, {result.error_px:.3f} px{auc}"
    )


def fastest_pycolmap(folder: Path, scratch: Path, photo_count: int, threads: int) -> Run | None:
    """The faster pipeline that places every photo in one model. The two share their matches."""

    def stage(name: str) -> Run:
        peer = Path(__file__).with_name("pycolmap_stage.py")
        done = run(sys.executable, peer, name, folder / "images", scratch, str(threads))
        print(f"    {name} {done.seconds:.2f} s, {done.cpu_seconds:.2f} s of CPU time", flush=True)
        return done

    matching = stage("match")
    complete = []
    for mapper in ("incremental", "global"):
        mapping = stage(mapper)
        both = Run(
            matching.seconds + mapping.seconds,
            matching.cpu_seconds + mapping.cpu_seconds,
            max(matching.megabytes, mapping.megabytes),
        )
        scores = [score(model, folder / "truth.txt") for model in (scratch / mapper).glob("*/")]
        if not scores:
            print(f"  pycolmap {mapper}: no model")
            continue
        result = max(scores, key=lambda each: each.placed)
        describe(f"pycolmap {mapper}", both.seconds, both.megabytes, result)
        if result.placed == photo_count:
            complete.append(both)
    return min(complete, key=lambda each: each.seconds, default=None)


def benchmark(
    program: Path, folder: Path, device: str, threads: int, scratch: Path
) -> Iterator[tuple[str, bool]]:
    """Prints what it measures, and yields each target with whether it was met."""
    out = scratch / "tiepoint"
    options = "--device", device, "--threads", str(threads)
    ours = run(program, "reconstruct", folder / "images", out, *options)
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
        yield f"under {MOST_CPU_MEGABYTES} MB", ours.megabytes < MOST_CPU_MEGABYTES
        print(f"    {ours.cpu_seconds:.2f} s of CPU time", flush=True)
        peer = fastest_pycolmap(folder, scratch, photo_count, threads)
        if peer is None:
            print("  no race: neither of pycolmap's pipelines places every photo")
            return
        ratio, by_cpu = peer.seconds / ours.seconds, peer.cpu_seconds / ours.cpu_seconds
        yield (
            f"{LEAST_CPU_SPEED_UP}x pycolmap (is {ratio:.1f}x; {by_cpu:.1f}x in CPU time)",
            ratio >= LEAST_CPU_SPEED_UP,
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=list(TARGETS))
    parser.add_argument("--device", default="auto")
    parser.add_argument("--threads", type=int, default=0, help="of each tool; 0 is one a core")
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
                arguments.program, folder, arguments.device, arguments.threads, Path(scratch)
            ):
                print(f"  {'met' if met else 'MISSED'}: {target}", flush=True)
                all_met &= met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
