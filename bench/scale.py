"""Reconstructs rendered drone captures of growing length, and scores them against their truth.

Runs the `tiepoint` on the path. Options that are not listed here go to `tiepoint reconstruct`,
in place of the budgets of the targets.
Exits with 1 if a target is missed.
"""

import argparse
import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from colmap_model import Image, Transform, read_images
from timed_process import run, watching_gpu_memory

TWO_MEGAPIXELS = "1632x1224"
LEAST_SHARE_PLACED = 0.99
LEAST_OBSERVATIONS_AN_IMAGE = 3000
MOST_GROWTH = 1.3  # Of the time an image, for ten times the images.
MOST_H100_SECONDS = 180  # For 10,000 images.
MOST_GIB = 16
MOST_GPU_GIB = 8
# Between the last image of a loop and its first.
LEAST_SHARED_POINTS = 50
MOST_SEAM_DEGREES = 0.5
MOST_SEAM_STEPS = 0.05

Verdicts = Iterator[tuple[str, bool]]


def render(folder: Path, capture: str, count: int, pixels: str) -> None:
    """The truth is written last, so a folder that has it is whole."""
    if (folder / "truth" / "images.bin").exists():
        return
    width, height = pixels.split("x")
    options = f"--capture {capture} --images {count} --width {width} --height {height}".split()
    made = run("tiepoint", "render", folder / "images", *options, "--truth", folder / "truth")
    size = sum(path.stat().st_size for path in (folder / "images").iterdir()) / count
    print(f"  rendered in {made.seconds:.1f} s, {size / 1e6:.2f} MB a photo", flush=True)


def degrees_of(rotations: NDArray[np.float64]) -> NDArray[np.float64]:
    chords = np.linalg.norm(rotations - np.eye(3), axis=(-2, -1))
    return np.asarray(np.degrees(2 * np.arcsin(np.minimum(chords / np.sqrt(8), 1))))


def describe_poses(images: dict[str, Image], truth: dict[str, Image]) -> None:
    """Errors after the similarity that fits the cameras' places best."""
    names = sorted(images)
    found, wanted = (np.linalg.inv([each[n].pose for n in names]) for each in (images, truth))
    ours, true = (poses[:, :3, 3] - poses[:, :3, 3].mean(axis=0) for poses in (found, wanted))
    left, singular, right = np.linalg.svd(true.T @ ours)
    signs = np.array([1, 1, np.linalg.det(left @ right)])
    rotation = left * signs @ right
    scale = singular @ signs / np.sum(ours**2)
    misses = np.linalg.norm(scale * ours @ rotation.T - true, axis=1)
    turns = degrees_of(wanted[:, :3, :3].transpose(0, 2, 1) @ rotation @ found[:, :3, :3])
    step = np.median(np.linalg.norm(np.diff(true, axis=0), axis=1))
    extent = np.linalg.norm(np.ptp(true, axis=0))
    for name, pick in (("median", np.median), ("worst", np.max)):
        miss = pick(misses)
        print(
            f"  {name} pose error: {miss:.3f} m, {miss / step:.2%} of a step, "
            f"{miss / extent:.4%} of the extent; {pick(turns):.3f} degrees"
        )


def judge_seam(images: dict[str, Image], truth: dict[str, Image]) -> Verdicts:
    first, second, *_, last = sorted(truth)
    if not {first, second, last} <= images.keys():
        yield "loop closed (its ends are not placed)", False
        return

    def seam_of(model: dict[str, Image]) -> Transform:
        """In units of the step that follows it, since the scale may drift along the way."""
        seam, step = (model[n].pose @ np.linalg.inv(model[first].pose) for n in (last, second))
        seam[:3, 3] /= np.linalg.norm(step[:3, 3])
        return np.asarray(seam)

    found, wanted = seam_of(images), seam_of(truth)
    turn = float(degrees_of(found[:3, :3] @ wanted[:3, :3].T))
    gap = float(np.linalg.norm(found[:3, 3] - wanted[:3, 3]))
    shared = int(np.sum(np.intersect1d(images[first].point_ids, images[last].point_ids) >= 0))
    yield (
        f"loop closed (its ends share {shared} points, "
        f"and are off by {turn:.3f} degrees and {gap:.2%} of a step)",
        shared >= LEAST_SHARED_POINTS and turn <= MOST_SEAM_DEGREES and gap <= MOST_SEAM_STEPS,
    )


def benchmark(
    folder: Path, capture: str, pixels: str, options: list[str], seconds: dict[int, float]
) -> Verdicts:
    """Prints what it measures, notes the time by image count, and yields each target's verdict."""
    out = folder / "out"
    if out.exists():
        shutil.rmtree(out)  # Or the run would resume.
    budgets = [] if options else [f"--max-memory={MOST_GIB}G", f"--max-gpu-memory={MOST_GPU_GIB}G"]
    with watching_gpu_memory() as gpu_mib:
        ours = run("tiepoint", "reconstruct", folder / "images", out, *budgets, *options)
    summary = json.loads((out / "summary.json").read_text())
    images, truth = read_images(out / "sparse" / "0"), read_images(folder / "truth")
    shutil.rmtree(out)
    model, count = summary["models"][0], len(truth)
    seconds[count] = ours.seconds
    gib, gpu_gib = ours.megabytes * 1e6 / 2**30, max(gpu_mib, default=0) / 1024
    observations = model["observations"] / len(images)
    print(
        f"  {ours.seconds:.2f} s on {summary['device']}, {ours.cpu_seconds:.1f} s of CPU time, "
        f"{gib:.2f} GiB, {gpu_gib:.2f} GiB on the GPU"
    )
    print("    " + ", ".join(f"{name} {s:.2f}" for name, s in summary["stage_seconds"].items()))
    print(
        f"  {len(images)} placed in the first of {len(summary['models'])} models, "
        f"{observations:.0f} observations an image, {model['mean_error_px']:.3f} px"
    )
    for name, value in summary.items():
        if "pairs" in name:
            print(f"  {name}: {value}")
    describe_poses(images, truth)

    yield f"{LEAST_SHARE_PLACED:.0%} placed", len(images) >= LEAST_SHARE_PLACED * count
    if capture == "loop":
        yield from judge_seam(images, truth)
    if pixels != TWO_MEGAPIXELS:
        return
    least = LEAST_OBSERVATIONS_AN_IMAGE
    yield f"at least {least} observations an image", observations >= least
    if count % 10 == 0 and count // 10 in seconds:
        ratio, most = ours.seconds / seconds[count // 10], 10 * MOST_GROWTH
        yield f"at most {most:.0f}x the time of {count // 10} (is {ratio:.1f}x)", ratio <= most
    if count == 10_000:
        yield f"at most {MOST_GIB} GiB", gib <= MOST_GIB
        if summary["device"] != "cpu":
            yield f"at most {MOST_GPU_GIB} GiB on the GPU", 0 < gpu_gib <= MOST_GPU_GIB
        if "H100" in summary["device_reason"]:
            yield f"at most {MOST_H100_SECONDS} s", ours.seconds <= MOST_H100_SECONDS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--captures", nargs="+", choices=["grid", "loop"], default=["grid", "loop"])
    parser.add_argument("--images", nargs="+", type=int, default=[1000, 10_000])
    parser.add_argument("--pixels", default=TWO_MEGAPIXELS, help="WIDTHxHEIGHT")
    parser.add_argument(
        "--scratch",
        type=Path,
        default=Path(tempfile.gettempdir(), "tiepoint-scale"),
        help="keeps the photos for the next run; 10,000 take 7 GB, and their output more",
    )
    arguments, options = parser.parse_known_args()

    all_met = True
    for capture in arguments.captures:
        seconds: dict[int, float] = {}
        for count in sorted(arguments.images):
            print(f"{capture} of {count} at {arguments.pixels}", flush=True)
            folder = arguments.scratch / f"{capture}-{count}-{arguments.pixels}"
            render(folder, capture, count, arguments.pixels)
            for target, met in benchmark(folder, capture, arguments.pixels, options, seconds):
                print(f"  {'met' if met else 'MISSED'}: {target}", flush=True)
                all_met &= met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
