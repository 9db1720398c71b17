"""Times the calls of gaussian-splatting's convert.py beside `tiepoint reconstruct`, and scores the
models of `vocab_tree_matcher` beside those of all pairs.

Sets are as for reconstruct.py. Exits with 1 if, on an H100, the calls on south-building take over
4 s more than `reconstruct`.
"""

import argparse
import json
import os
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from colmap_model import score
from reconstruct import describe
from timed_process import Run, run

MOST_EXTRA_SECONDS = 4


def step(command: str, *arguments: str, **paths: Path) -> Run:
    named = [f"--{name}_path={path}" for name, path in paths.items()]
    result = run("tiepoint", command, *named, *arguments)
    print(f"    {command}: {result.seconds:.2f} s")
    return result


def pair_count(database: Path) -> int:
    with closing(sqlite3.connect(database)) as connection:
        return int(connection.execute("SELECT COUNT(*) FROM matches").fetchone()[0])


def measure(folder: Path, scratch: Path) -> bool:
    """Whether the target is met."""
    image, truth = folder / "images", folder / "truth.txt"

    def report(label: str, model: str, *runs: Run) -> float:
        seconds = sum(each.seconds for each in runs)
        describe(
            label, seconds, max(each.megabytes for each in runs), score(scratch / model, truth)
        )
        return seconds

    whole = run("tiepoint", "reconstruct", image, scratch / "whole")
    report("reconstruct", "whole/sparse/0", whole)

    database, chosen = scratch / "all.db", scratch / "chosen.db"
    camera = ("--ImageReader.single_camera=1", "--ImageReader.camera_model=OPENCV")
    extraction = step("feature_extractor", *camera, database=database, image=image)
    shutil.copy(database, chosen)
    seconds = report(
        "convert.py's calls",
        "all/0",
        extraction,
        step("exhaustive_matcher", database=database),
        step("mapper", database=database, image=image, output=scratch / "all"),
        step("image_undistorter", image=image, input=scratch / "all/0", output=scratch / "out"),
    )
    report(
        "with vocab_tree_matcher, not undistorted",
        "chosen/0",
        extraction,
        step("vocab_tree_matcher", database=chosen),
        step("mapper", database=chosen, image=image, output=scratch / "chosen"),
    )
    print(f"    {pair_count(chosen)} of {pair_count(database)} pairs")

    device = json.loads((scratch / "whole/summary.json").read_text())["device_reason"]
    if folder.name != "south-building" or "H100" not in device:
        return True
    print(f"  {seconds - whole.seconds:.2f} s more; the target is {MOST_EXTRA_SECONDS} s at most")
    return seconds - whole.seconds <= MOST_EXTRA_SECONDS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["fountain"])
    names = parser.parse_args().sets
    if "TIEPOINT_DATA" not in os.environ:
        sys.exit("set TIEPOINT_DATA to the folder that holds photos/")
    met = []
    for name in names:
        print(name)
        with tempfile.TemporaryDirectory() as scratch:
            met.append(measure(Path(os.environ["TIEPOINT_DATA"], "photos", name), Path(scratch)))
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
