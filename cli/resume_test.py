"""Stopped runs go on where they were, and end with the bytes of an unbroken one."""

import json
import os
import resource
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

import pytest
from PIL import Image

PHOTOS = 5
PAIRS = 10
FILES = PHOTOS + PHOTOS - 1  # Each photo's features, and its pairs with those before it.


def command(photos, out, *options):
    return ["tiepoint", "reconstruct", photos, out, "--max-features=700", *options]


def run(photos, out, *options, status=0, **settings):
    done = subprocess.run(
        command(photos, out, *options), capture_output=True, text=True, check=False, **settings
    )
    assert done.returncode == status, done.stderr
    return done.stderr


def result(out):
    return {
        path.relative_to(out): path.read_bytes()
        for path in [out / "points.ply", *out.glob("sparse/*/*")]
    }


def names(out):
    return {path.name for path in out.iterdir()}


def reused(out):
    counts = json.loads((out / "summary.json").read_text())["reused"]
    return counts["photos"], counts["pairs"]


def saved(out):
    """The files of pairs, which are smaller, and then those of features."""
    return sorted(out.glob(".tiepoint-resume/????????????????.saved"), key=os.path.getsize)


def fresh(photos, out, *options):
    run(photos, out.with_name("fresh"), "--no-resume", *options)
    return result(out.with_name("fresh"))


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """A folder with photos/ and out/."""
    folder = tmp_path_factory.mktemp("unbroken")
    size = ["--images", str(PHOTOS), "--width=400", "--height=300"]
    subprocess.run(["tiepoint", "render", folder / "photos", *size], check=True)
    run(folder / "photos", folder / "out")
    assert reused(folder / "out") == (0, 0)
    assert len(saved(folder / "out")) == FILES
    return folder


@pytest.fixture
def photos(unbroken, tmp_path):
    return Path(shutil.copytree(unbroken / "photos", tmp_path / "photos"))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def finished(unbroken, out):
    return Path(shutil.copytree(unbroken / "out", out))


def stop_when(is_time, number, photos, out):
    with subprocess.Popen(command(photos, out), stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not is_time():
            time.sleep(0.0005)
        process.send_signal(number)


@pytest.mark.parametrize(
    ("files", "number"),
    [*((files, signal.SIGKILL) for files in range(FILES + 1)), (2, signal.SIGINT)],
)
def test_what_was_saved_before_a_signal_is_not_redone(unbroken, photos, out, files, number):
    stop_when(lambda: out.exists() and len(saved(out)) >= files, number, photos, out)
    stamps = {path: path.stat().st_mtime_ns for path in saved(out)}
    assert len(stamps) >= files
    assert "redone" not in run(photos, out)
    assert result(out) == result(unbroken / "out")
    assert stamps == {path: path.stat().st_mtime_ns for path in stamps}
    assert reused(out)[0] == len(stamps.keys() & saved(out)[-PHOTOS:])
    assert names(out) == names(unbroken / "out")


@pytest.mark.parametrize("name", ["staging/sparse", "staging/report.html", "pending", "earlier"])
def test_a_kill_while_the_output_is_written_or_replaced(unbroken, photos, finished, name):
    stop_when((finished / ".tiepoint-work" / name).exists, signal.SIGKILL, photos, finished)
    run(photos, finished)
    assert result(finished) == result(unbroken / "out")
    assert reused(finished) == (PHOTOS, PAIRS)


def test_a_run_that_is_killed_again_and_again_gets_there(unbroken, photos, out):
    for _ in range(FILES // 2):
        goal = len(saved(out)) + 1
        stop_when(lambda goal=goal: len(saved(out)) >= goal, signal.SIGKILL, photos, out)
    run(photos, out)
    assert result(out) == result(unbroken / "out")


@pytest.mark.parametrize("features_fit", [False, True])
def test_after_a_full_disk(photos, out, features_fit):
    limit = 60_000 if features_fit else 20_000  # LATCH's take 56 kB, and images.bin takes more.
    errors = run(
        photos,
        out,
        "--features=latch",
        status=1,
        restore_signals=False,  # So that the write fails, as on a full disk, and does not kill.
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert "cannot write" in errors.splitlines()[-1]
    assert ("not saved for resuming" in errors) != features_fit
    assert names(out) == {".tiepoint-resume"}
    assert "redone" not in run(photos, out, "--features=latch")
    assert reused(out) == ((PHOTOS, PAIRS) if features_fit else (0, 0))
    assert result(out) == fresh(photos, out, "--features=latch")


def test_a_run_that_cannot_save_still_succeeds(unbroken, photos, out):
    out.mkdir()
    (out / ".tiepoint-resume").write_text("mine")
    assert run(photos, out).count("not saved for resuming") == 1
    assert result(out) == result(unbroken / "out")
    assert (out / ".tiepoint-resume").read_text() == "mine"


def test_damaged_files_are_named_and_redone(unbroken, photos, finished):
    def flipped(data, at):
        return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]

    files = saved(finished)
    other = files[-5].read_bytes()
    damage = {
        files[0]: lambda data: b"",
        files[1]: lambda data: flipped(data, len(data) - 8),
        files[2]: lambda data: data + b"\0",
        files[-1]: lambda data: data[:-128],
        files[-2]: lambda data: flipped(data, len(data) // 2),
        files[-3]: lambda data: bytes(len(data)),
        files[-4]: lambda data: other,
    }
    for path, spoil in damage.items():
        path.write_bytes(spoil(path.read_bytes()))
    errors = run(photos, finished)
    assert all(f"{path} held, as it is damaged" in errors for path in damage)
    assert result(finished) == result(unbroken / "out")
    assert reused(finished)[0] == 1
    run(photos, finished)
    assert reused(finished) == (PHOTOS, PAIRS)


def test_a_file_of_another_version_is_redone(photos, finished):
    path = saved(finished)[-1]
    data = path.read_bytes()
    assert struct.unpack_from("<8sQ", data) == (b"TPRESUME", 2)
    path.write_bytes(struct.pack("<8sQ", b"TPRESUME", 1) + data[16:])
    run(photos, finished)
    assert reused(finished) == (PHOTOS - 1, PAIRS)


@pytest.mark.parametrize("name", ["0000.jpg", "0002.jpg", "0004.jpg"])
def test_an_added_photo_reuses_the_work_on_the_others(unbroken, photos, out, name):
    (photos / name).unlink()
    run(photos, out)
    shutil.copy(unbroken / "photos" / name, photos)
    assert "resumed: the features of 4 of 5 photos and 6 pairs" in run(photos, out)
    assert result(out) == result(unbroken / "out")


def test_moved_and_copied_photos_are_known_by_their_content(photos, finished):
    shutil.copy(photos / "0001.jpg", photos / "0003 copy.jpg")
    (photos / "0004.jpg").rename(photos / "last.jpg")
    run(photos, finished)
    assert reused(finished) == (PHOTOS + 1, PAIRS)
    run(photos, finished)
    assert reused(finished) == (PHOTOS + 1, PAIRS + PHOTOS)
    assert result(finished) == fresh(photos, finished)


def test_a_photo_that_changes_under_the_same_size_and_time_is_noticed(photos, finished):
    path = photos / "0002.jpg"
    before, data = path.stat(), bytearray(path.read_bytes())
    data[data.index(b"\xff\xdb") + 6] += 3  # A quantiser.
    path.write_bytes(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    earlier = result(finished)
    run(photos, finished)
    assert reused(finished) == (PHOTOS - 1, PAIRS - 4)
    assert earlier != result(finished) == fresh(photos, finished)
    assert len(saved(finished)) == FILES


def test_a_mask_that_comes_or_changes_is_noticed(photos, finished, tmp_path):
    masks = tmp_path / "masks"
    masks.mkdir()
    for width in (100, 150):
        mask = Image.new("L", (400, 300), 255)
        mask.paste(0, (0, 0, width, 300))
        mask.save(masks / "0002.png")
        run(photos, finished, f"--masks={masks}")
        assert reused(finished) == (PHOTOS - 1, PAIRS - 4)
    assert result(finished) == fresh(photos, finished, f"--masks={masks}")


def test_another_camera_keeps_the_features_alone(photos, finished):
    camera = "--camera=SIMPLE_PINHOLE:360,200,150"
    run(photos, finished, camera)
    assert reused(finished) == (PHOTOS, 0)
    assert result(finished) == fresh(photos, finished, camera)


def test_other_features_are_noticed_and_replace_the_saved_ones(photos, finished):
    run(photos, finished, "--features=latch")
    assert reused(finished) == (0, 0)
    assert len(saved(finished)) == FILES
    run(photos, finished, "--features=latch", "--threads=1")
    assert reused(finished) == (PHOTOS, PAIRS)
    assert result(finished) == fresh(photos, finished, "--features=latch")


def test_another_number_of_features_is_noticed(photos, finished):
    subprocess.run(["tiepoint", "reconstruct", photos, finished, "--max-features=701"], check=True)
    assert reused(finished) == (0, 0)


def test_another_device_is_noticed(photos, finished):
    if "avx2" not in Path("/proc/cpuinfo").read_text() or "TIEPOINT_SIMD" in os.environ:
        pytest.skip("needs two instruction sets")
    was_on_gpu = "cuda" in json.loads((finished / "summary.json").read_text())["device"]
    environment = os.environ if was_on_gpu else os.environ | {"TIEPOINT_SIMD": "baseline"}
    run(photos, finished, "--device=cpu", env=environment)
    assert reused(finished) == (0, 0)


def test_another_build_is_noticed(photos, finished, tmp_path):
    needs = subprocess.check_output(["ldd", shutil.which("tiepoint")], text=True)
    library = next(Path(word) for word in needs.split() if "/libtiepoint" in word)
    data = bytearray(library.read_bytes())
    data[data.index(struct.pack("<II4s", 20, 3, b"GNU")) + 12] ^= 1  # The linker's hash.
    (tmp_path / library.name).write_bytes(data)
    run(photos, finished, env=os.environ | {"LD_PRELOAD": str(tmp_path / library.name)})
    assert reused(finished) == (0, 0)


def test_no_resume_neither_reads_nor_writes(unbroken, photos, finished):
    before = saved(finished)
    assert fresh(photos, finished) == result(unbroken / "out")
    assert not (finished.with_name("fresh") / ".tiepoint-resume").exists()
    run(photos, finished, "--no-resume")
    assert reused(finished) == (0, 0)
    assert saved(finished) == before


def test_a_rival_run_is_refused_and_spoils_nothing(unbroken, photos, out):
    with subprocess.Popen(command(photos, out), stderr=subprocess.DEVNULL) as first:
        while first.poll() is None and not saved(out):
            time.sleep(0.0005)
        first.send_signal(signal.SIGSTOP)
        try:
            assert "another run" in run(photos, out, "--features=latch", status=1)
        finally:
            first.send_signal(signal.SIGCONT)
    assert first.returncode == 0
    run(photos, out)
    assert result(out) == result(unbroken / "out")
    assert reused(out) == (PHOTOS, PAIRS)


def test_an_output_from_before_reports_and_resuming_is_replaced(unbroken, photos, finished):
    shutil.rmtree(finished / ".tiepoint-resume")
    manifest = finished / ".tiepoint-manifest"
    lines = manifest.read_text().splitlines(keepends=True)
    manifest.write_text("".join(line for line in lines if "report.html" not in line))
    assert "report.html was not written by Tiepoint" in run(photos, finished, status=1)
    (finished / "report.html").unlink()
    run(photos, finished)
    assert result(finished) == result(unbroken / "out")
    assert (finished / "report.html").exists()
