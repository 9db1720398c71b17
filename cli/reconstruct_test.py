"""The `tiepoint` command, run as users run it."""

import json
import os
import pty
import re
import shutil
import signal
import struct
import subprocess
import time
import zlib
from pathlib import Path

import numpy as np
import pycolmap
import pytest

PROGRAM = "tiepoint"  # `./dev test` puts it on the path.
QUICK = ("--max-features", "1500")


def tiepoint(*arguments, **options):
    return subprocess.run(
        [PROGRAM, *arguments],
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
        **options,
    )


def render(folder, *options):
    assert tiepoint("render", folder, *options).returncode == 0
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def summary_of(out):
    return json.loads((out / "summary.json").read_text())


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    return render(tmp_path_factory.mktemp("rendered"), "--images", "5")


@pytest.fixture(scope="module")
def stranger(tmp_path_factory):
    """A photo of another scene."""
    return render(tmp_path_factory.mktemp("other"), "--images", "1", "--seed", "5") / "0000.jpg"


@pytest.fixture
def photos(rendered, tmp_path):
    return Path(shutil.copytree(rendered, tmp_path / "photos"))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_pycolmap_opens_the_model_and_agrees_with_the_summary(photos, out):
    run = tiepoint("reconstruct", photos, out, *QUICK)
    assert run.returncode == 0, run.stderr
    assert "5 of 5 photos" in run.stdout
    assert "device: " in run.stderr
    assert not re.search("[\r\x1b]", run.stderr)

    model = pycolmap.Reconstruction(out / "sparse/0")
    summary = summary_of(out)
    (ours,) = summary["models"]
    assert (model.num_reg_images(), model.num_cameras()) == (5, 1)
    assert model.num_points3D() == ours["points"] > 500
    model.update_point_3d_errors()
    errors, lengths = np.array([(p.error, p.track.length()) for p in model.points3D.values()]).T
    assert np.average(errors, weights=lengths) == pytest.approx(ours["mean_error_px"], abs=1e-4)
    assert f"element vertex {ours['points']}\n".encode() in (out / "points.ply").read_bytes()
    for stage in ("decoding", "features", "matching", "verification", "mapping", "writing"):
        assert 0 < summary["stage_seconds"][stage] < summary["seconds"]


def test_a_terminal_gets_a_bar_with_the_time_left(photos, out):
    screen, terminal = pty.openpty()
    subprocess.run([PROGRAM, "reconstruct", photos, out, *QUICK], stderr=terminal, check=True)
    shown = os.read(screen, 1 << 16).decode()
    os.close(screen)
    os.close(terminal)
    assert re.search(r"\r\[[#-]+\] +\d+% \w+ \d+/\d+, about \d+:\d\d left", shown)


def test_files_that_cannot_be_used_are_named_and_the_rest_are_placed(photos, stranger, out):
    whole = (photos / "0000.jpg").read_bytes()
    (photos / "0002 cut.jpg").write_bytes(whole[: len(whole) // 2])
    (photos / "empty.png").write_bytes(b"")
    (photos / "\x1b[31mtext.jpg").write_text("not a picture")
    shutil.copy(stranger, photos / "stranger.jpg")
    run = tiepoint("reconstruct", photos, out, *QUICK)
    assert run.returncode == 0, run.stderr
    for name in ("0002 cut.jpg", "empty.png", "text.jpg"):
        assert re.search(f"skipped.*{name}", run.stderr)
    assert "\x1b" not in run.stdout + run.stderr
    assert "5 of 9 photos" in run.stdout
    reasons = {each["name"]: each["reason"] for each in summary_of(out)["left_out"]}
    assert len(reasons) == 4
    assert "shares nothing" in reasons["stranger.jpg"]


def test_a_photo_too_large_for_features_is_skipped(photos, out):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    side = 12_000
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0))
    rows = chunk(b"IDAT", bytes(20_000))  # Which no decoder would take.
    (photos / "huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + rows + chunk(b"IEND", b""))
    run = tiepoint("reconstruct", photos, out, *QUICK)
    assert re.search("skipped.*huge.png.*134 megapixels", run.stderr)
    assert "5 of 6 photos" in run.stdout


def test_photos_in_the_output_folder_are_passed_over_aloud(photos):
    (photos / "out").mkdir()
    (photos / "0004.jpg").rename(photos / "out/0004.jpg")
    run = tiepoint("reconstruct", photos, photos / "out", *QUICK)
    assert "passed over: the photos in" in run.stderr
    assert "4 of 4 photos" in run.stdout


def assert_refused(run, cause, out):
    assert run.returncode == 1
    assert cause in run.stderr.splitlines()[-1]
    assert_no_output(out)


def assert_no_output(out):
    assert {path.name for path in out.glob("*")} <= {".tiepoint-resume"}


def test_a_missing_folder_is_refused(tmp_path, out):
    assert_refused(tiepoint("reconstruct", tmp_path / "absent", out), "absent", out)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ([], "no photos"),
        (["own"], "only one photo"),
        (["own", "cut"], "only one photo"),
        (["own", "stranger"], "share nothing"),
        (["own", "own"], "parallax"),
    ],
)
def test_photos_that_cannot_make_a_model_are_refused(
    rendered, stranger, tmp_path, out, files, cause
):
    own = (rendered / "0000.jpg").read_bytes()
    data = {"own": own, "cut": own[:5000], "stranger": stranger.read_bytes()}
    folder = tmp_path / "few"
    folder.mkdir()
    for i, kind in enumerate(files):
        (folder / f"{i}.jpg").write_bytes(data[kind])
    assert_refused(tiepoint("reconstruct", folder, out, *QUICK), cause, out)


def test_cuda_without_a_gpu_says_why(photos, out):
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    run = tiepoint("reconstruct", photos, out, "--device", "cuda", env=hidden)
    assert_refused(run, "cannot use device 'cuda': ", out)
    assert re.search("driver|nvcc|no CUDA-capable device", run.stderr)


def test_a_second_run_replaces_only_its_own_files(photos, out):
    out.mkdir()
    (out / "notes.txt").write_text("mine")
    for _ in range(2):
        assert tiepoint("reconstruct", photos, out, *QUICK).returncode == 0
    assert (out / "notes.txt").read_text() == "mine"

    (out / "points.ply").write_text("cleaned by hand")
    before = contents(out)
    run = tiepoint("reconstruct", photos, out, *QUICK)
    assert run.returncode == 1
    assert "points.ply" in run.stderr
    assert contents(out) == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_run_and_leaves_no_output(photos, out, number):
    for i in range(60):
        shutil.copy(photos / "0000.jpg", photos / f"copy{i}.jpg")
    command = [PROGRAM, "reconstruct", photos, out, "--device", "cpu"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert "device: cpu" in process.stderr.readline()
        time.sleep(0.1)
        process.send_signal(number)
        assert "stopped" in process.stderr.read()
    assert process.returncode == -number
    assert_no_output(out)


def test_wrong_usage_exits_with_2():
    assert tiepoint("reconstruct").returncode == 2
    assert tiepoint("--help").returncode == 0
