"""Files that are past a limit, or promise more than they hold, are refused in little memory."""

import io
import os
import sqlite3
import struct
import subprocess
import sys
import zlib
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import tiepoint as tp

MIB = 1 << 20
# A child of pytest itself would start with pytest's peak.
MEASURE = """
import os, sys
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(os.waitstatus_to_exitcode(status), usage.ru_maxrss >> 10, usage.ru_utime + usage.ru_stime)
"""


def run_small(*words):
    """The exit status and the messages of a program that stays under 256 MiB."""
    done = subprocess.run(
        [sys.executable, "-S", "-c", MEASURE, *map(str, words)],
        capture_output=True,
        text=True,
        timeout=120,
        check=True,
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""},
    )
    status, mebibytes, seconds = done.stdout.split()[-3:]
    print(f"{words[1]}: {mebibytes} MiB, {float(seconds):.2f} CPU seconds")
    assert int(mebibytes) < 256
    return int(status), done.stderr


def refusal(*words, call=None):
    """The command's message, which a call from Python must give too."""
    status, message = run_small("tiepoint", *words)
    assert status == 1, message
    if call:
        raised = run_small(sys.executable, "-c", f"import tiepoint as tp; tp.{call}")[1]
        kind, text = raised.splitlines()[-1].split(": ", 1)
        assert kind.endswith(("InputError", "FileError"))
        assert text in message
    return message


def write(path, start=b"", repeated=b"", times=0, zeros_to=0):
    """Zeros take no room on disk."""
    with Path(path).open("wb") as file:
        file.write(start)
        for done in range(0, times, MIB):
            file.write(repeated * min(MIB, times - done))
        file.truncate(max(zeros_to, file.tell()))


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    for path in tmp_path.rglob("*"):  # pytest would keep them.
        if path.is_file():
            path.unlink()


def count(number):
    return struct.pack("<Q", number)


CAMERA = count(1) + struct.pack("<IiQQ3d", 1, 0, 64, 48, 50, 32, 24)
IMAGE = count(1) + struct.pack("<I7dI", 1, 1, 0, 0, 0, 0, 0, 0, 1)
HUGE = 8 << 30


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("cameras.bin", (count(1 << 60),), "announces 1152921504606846976 entries"),
        ("cameras.bin", (count(1 << 21), b"", 0, HUGE), "cameras are over the limit"),
        ("cameras.txt", (b"1 SIMPLE_PINHOLE 2000000000 48 50 32 24",), "line 1: a side of"),
        ("images.bin", (count(1 << 21), b"", 0, HUGE), "images are over the limit"),
        ("images.bin", (IMAGE, b"a", MIB), "record 1: a name is over the limit"),
        ("images.bin", (IMAGE + b"a\0" + count(1 << 28), b"", 0, HUGE), "keypoints are over"),
        ("images.txt", (b"", b"1 1 0 0 0 0 0 0 1 a.jpg\n\n", MIB + 1), "limit of 1048576 images"),
        ("points3D.bin", (count(1 << 27), b"", 0, HUGE), "record 2: two records have the id 0"),
        ("points3D.bin", (count(1) + bytes(43) + count(1 << 29), b"", 0, HUGE), "are over"),
        ("points3D.txt", (b"# Points\n", b"", 0, HUGE), "line 2: it is not UTF-8 text"),
    ],
)
def test_models(name, content, cause):
    if name.endswith(".bin"):
        sound = {"cameras.bin": CAMERA, "images.bin": count(0), "points3D.bin": count(0)}
    else:
        camera = b"1 SIMPLE_PINHOLE 64 48 50 32 24"
        sound = {"cameras.txt": camera, "images.txt": b"", "points3D.txt": b""}
    for each, start in sound.items():
        write(each, start)
    write(name, *content)
    message = refusal("model_analyzer", "--path", ".", call="read_model('.')")
    assert name in message
    assert cause in message


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ((b"1000 1000000000 1000000000\n",), "line 1: it announces"),
        ((b"2000000 1 1\n",), "the count of cameras is 2000000: expected 0 to the limit"),
        ((b"1 1 900000000\n", b"0 0 1 1\n", 100_000, HUGE), "it is not UTF-8 text"),
        ((b"FIX 1\n", b"1", 256 * MIB + 1), "line 2: the line is over the limit of 256 MiB"),
        ((b"", b"FIX 1\n", 8 * MIB + 1), "over the limit of 8388608 vertices and edges"),
    ],
)
def test_bal_and_g2o(content, cause):
    write("problem", *content)
    assert cause in refusal("optimize", "problem", "out")


def test_huge_ids_size_no_table():
    edge = f"EDGE_SE2 {-(2**63)} {2**63 - 1} 1 0 0 1 0 0 1 0 1"
    write("graph.g2o", edge.encode())
    assert run_small("tiepoint", "optimize", "graph.g2o", "out.g2o")[0] == 0
    write("cameras.txt", b"4294967294 SIMPLE_PINHOLE 64 48 50 32 24")
    write("images.txt", b"4294967294 1 0 0 0 0 0 0 4294967294 a.jpg\n1 2 -1")
    write("points3D.txt", b"18446744073709551614 0 0 1 0 0 0 0 4294967294 0")
    convert = ("model_converter", "--input_path=.", "--output_path=out", "--output_type=TXT")
    assert run_small("tiepoint", *convert)[0] == 0
    assert "\n18446744073709551614 0 0 1" in Path("out/points3D.txt").read_text()


@pytest.mark.parametrize("special", ["/dev/zero", "pipe"])
def test_devices_and_pipes(special, scene):
    os.mkfifo("pipe")
    for part in ("cameras", "images", "points3D"):
        Path(f"{part}.txt").symlink_to(special)
    photos = f"--image_path={scene[0]}"
    for words in (
        ("optimize", special, "out"),
        ("reconstruct", special, "out"),
        ("reconstruct", scene[0], "out", "--masks", special),
        ("feature_extractor", f"--database_path={special}", photos),
        ("feature_extractor", "--database_path=new.db", photos, f"--image_list_path={special}"),
        ("mapper", f"--project_path={special}"),
    ):
        assert special in refusal(*words)
    assert "cameras.txt: it is a pipe or a device" in refusal("model_analyzer", "--path=.")


def test_lists():
    write("list.txt", b"", b"a\n", MIB + 1)
    assert "list.txt: it is over the limit" in refusal("mapper", "--image_list_path=list.txt")
    write("list.txt", b"a\n", b"a", 5000)
    assert "list.txt, line 2: the entry is" in refusal("mapper", "--image_list_path=list.txt")
    message = run_small("bash", "-c", "tiepoint mapper --image_list_path <(yes)")[1]
    assert "over the limit of 16 MiB for a pipe" in message


ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 10 UNION ALL SELECT i + 1 FROM n {})"


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("UPDATE keypoints SET rows = 1 << 40", "are over the limit of 4194304"),
        ("UPDATE keypoints SET rows = 4000000, cols = 1 << 40", "expected 2, 4 or 6 columns"),
        ("UPDATE two_view_geometries SET rows = 1 << 40", "are over the limit of 4194304"),
        ("UPDATE cameras SET width = 2000000000", "camera 1: its size is 2000000000 x"),
        ("UPDATE cameras SET camera_id = 1 << 32", "camera 4294967296: expected an id"),
        ("UPDATE images SET name = name || zeroblob(1)", "image 1: an image's name"),
        ("UPDATE images SET name = name || hex(zeroblob(3000))", "over the limit of 4096 bytes"),
        (
            f"DROP TABLE images; CREATE TABLE images AS {ENDLESS.format('LIMIT 1048577')} "
            "SELECT i AS image_id, 'a' AS name, 1 AS camera_id FROM n",
            "over the limit of 1048576 images",
        ),
        (
            f"DROP TABLE keypoints; CREATE VIEW keypoints AS {ENDLESS.format('')} "
            "SELECT -i AS image_id, 0 AS rows, 2 AS cols, NULL AS data FROM n",
            "not a sound COLMAP database",
        ),
        (
            "ALTER TABLE cameras DROP params; ALTER TABLE cameras ADD params AS (zeroblob(9e8))",
            "cameras.params is computed",
        ),
    ],
)
def test_databases(stages, damage, cause):
    write("matches.db", (stages / "matches.db").read_bytes())
    with closing(sqlite3.connect("matches.db")) as database:
        database.executescript(damage)
    message = refusal("mapper", "--database_path=matches.db", "--output_path=out")
    assert "matches.db" in message
    assert cause in message


def saved(kind, mode="RGB", **options):
    file = io.BytesIO()
    noise = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
    Image.fromarray(noise).convert(mode).save(file, kind, **options)
    return file.getvalue()


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png_with(chunks):
    return saved("PNG")[:33] + chunks + saved("PNG")[33:]


def lying(kind, side, **options):
    """A small picture whose header says `side` pixels each way."""
    data = bytearray(saved(kind, **options))
    if kind == "PNG":
        data[8:33] = chunk(b"IHDR", struct.pack(">II", side, side) + data[24:29])
    elif kind == "JPEG":
        struct.pack_into(">HH", data, data.index(b"\x08\x00\x30\x00\x40") + 1, side, side)
    elif kind == "WEBP":
        struct.pack_into("<HH", data, 26, side, side)
    elif kind == "BMP":  # Run lengths, of which the first ends the picture.
        struct.pack_into("<iiHHI", data, 18, side, side, 1, 8, 1)
        data[54:56] = b"\0\1"
    else:
        for tag, value in ((256, 64), (257, 48), (278, 48)):
            at = data.rindex(struct.pack("<HHII", tag, 3, 1, value))
            struct.pack_into("<H", data, at + 8, side)
    return bytes(data)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: (lying("PNG", 100_000),), "over the limit of 268 megapixels"),
        (lambda: (lying("PNG", 11_000),), "cut off"),
        (lambda: (lying("JPEG", 11_000, progressive=True),), "cut off"),
        (lambda: (lying("BMP", 11_000),), "too few for 11000 x 11000 pixels"),
        (lambda: (lying("WEBP", 11_000),), "too few for 11000 x 11000 pixels"),
        (lambda: (lying("WEBP", 11_000), b"", 0, MIB), "cannot read"),
        (lambda: (lying("TIFF", 11_000, compression="tiff_lzw"),), "too few for 11000 x 11000"),
        (lambda: (lying("WEBP", 8192),), "cannot read"),
        (lambda: (lying("TIFF", 8192, mode="L", compression="tiff_lzw"),), "cannot read"),
        (lambda: (b"P6 11000 11000 255\n",), "cut off"),
        (lambda: (png_with(struct.pack(">I4s", 1 << 30, b"pCAL")),), "cut off"),
        (lambda: (png_with(struct.pack(">I4s", 1 << 30, b"eXIf")), b"", 0, HUGE), "64 MiB"),
    ],
)
def test_photos(content, cause):
    Path("photos").mkdir()
    for name in ("a.png", "b.png"):
        write(f"photos/{name}", *content())
    assert cause in refusal("reconstruct", "photos", "out", call="read_image('photos/a.png')")


@pytest.mark.parametrize(("mode", "compression"), [("1", "group4"), ("L", "tiff_lzw")])
def test_a_large_mask_may_be_nearly_blank(mode, compression):
    mask = Image.new(mode, (6000, 4000), "white")
    mask.paste("black", (0, 3400, 6000, 4000))
    mask.save("mask.tif", compression=compression, strip_size=1 << 30)
    assert np.array_equal(tp.read_image("mask.tif"), mask.convert("L"))


def test_what_a_photo_carries_beside_its_pixels_costs_nothing():
    Path("photos").mkdir()
    text = chunk(b"zTXt", b"Comment\0\0" + zlib.compress(b"a" * 7_000_000))
    write("photos/text.png", png_with(text * 100))
    write("photos/tail.bmp", saved("BMP"), zeros_to=HUGE)
    write("photos/tail.webp", saved("WEBP"), zeros_to=HUGE)
    write("photos/tail.pgm", b"P2 2 2 255 1 2 3 4 ", zeros_to=HUGE)
    Path("list.txt").write_text("\n".join(path.name for path in Path("photos").iterdir()))
    options = ("--database_path=new.db", "--image_path=photos", "--image_list_path=list.txt")
    status, messages = run_small("tiepoint", "feature_extractor", *options)
    assert status == 0
    assert "skipped" not in messages
