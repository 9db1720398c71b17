"""--max-memory and --max-gpu-memory. bench/scale.py measures that they are held."""

import json
import subprocess

import pytest


def run(photos, out, *options):
    """The exit status and the messages."""
    command = ["tiepoint", "reconstruct", photos, out, "--max-features=1000", *options]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done.returncode, done.stderr


def points(out):
    return (out / "sparse/0/points3D.bin").read_bytes()


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    size = ["--images=12", "--width=640", "--height=480", "--capture=loop"]
    subprocess.run(["tiepoint", "render", folder, *size], check=True)
    return folder


def test_a_limit_that_is_enough_changes_nothing(photos, tmp_path):
    assert run(photos, tmp_path / "free", "--device=cpu")[0] == 0
    status, errors = run(photos, tmp_path / "held", "--device=cpu", "--max-memory=0.75GiB")
    assert status == 0, errors
    assert points(tmp_path / "held") == points(tmp_path / "free")


def test_a_limit_that_is_too_low_stops_the_work_and_says_so(photos, tmp_path):
    status, errors = run(photos, tmp_path, "--device=cpu", "--max-memory=16m")
    assert status == 1
    assert "needs more than the 16 MiB of max_memory" in errors
    assert not (tmp_path / "sparse").exists()


@pytest.mark.parametrize("option", ["--max-memory", "--max-gpu-memory"])
@pytest.mark.parametrize(
    ("size", "status", "message"),
    [("16", 1, "is its unit missing"), ("-1G", 2, "such as 16G"), ("1,5G", 2, "such as 16G")],
)
def test_a_size_that_cannot_be_meant(photos, tmp_path, option, size, status, message):
    done = run(photos, tmp_path, f"{option}={size}")
    assert done[0] == status
    assert message in done[1]


def test_a_gpu_without_any_room_still_gives_a_model(photos, tmp_path):
    status, errors = run(photos, tmp_path, "--max-gpu-memory=16M")
    assert status == 0, errors
    summary = json.loads((tmp_path / "summary.json").read_text())
    if summary["device"] == "cpu":
        pytest.skip("needs a GPU")
    assert "short of memory" in errors
    assert summary["models"][0]["images"] == 12
