"""Every image format, with Pillow and tifffile as writers and judges."""

import io
import os
import sqlite3
import struct
import subprocess
import zlib
from contextlib import closing

import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, PngImagePlugin
from PIL.ExifTags import GPS, IFD, Base

import tiepoint as tp

pillow_heif.register_heif_opener()

Y, X = np.mgrid[:70, :91]
RGB = np.uint8(128 + 100 * np.sin(np.dstack([X / 9 + Y / 14 + c for c in range(3)])))
RGBA = np.dstack([RGB, np.uint8(X * 2 + 70)])


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


@pytest.fixture
def read(tmp_path):
    """Decodes bytes, from a file whose name says nothing."""

    def read(data, color=True):
        (tmp_path / "photo").write_bytes(data)
        return tp.read_image(tmp_path / "photo", color=color).astype(int)

    return read


KINDS = [
    *[("JPEG", mode, {}) for mode in ("L", "RGB", "CMYK")],
    ("JPEG", "RGB", {"progressive": True}),
    ("MPO", "RGB", {"save_all": True, "append_images": [Image.new("RGB", (20, 20))]}),
    *[("PNG", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")],
    *[("TIFF", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "CMYK")],
    *[("TIFF", "RGB", {"compression": name}) for name in ("tiff_lzw", "packbits", "jpeg")],
    ("TIFF", "YCbCr", {"compression": "jpeg"}),
    ("TIFF", "1", {"compression": "group4"}),
    ("TIFF", "RGB", {"big_tiff": True}),
    ("TIFF", "RGB", {"save_all": True, "append_images": [Image.new("RGB", (20, 20))]}),
    ("WEBP", "RGB", {}),
    ("WEBP", "RGBA", {"lossless": True}),
    ("HEIF", "RGB", {}),
    ("HEIF", "RGBA", {}),
    ("AVIF", "RGB", {}),
    *[("BMP", mode, {}) for mode in ("1", "L", "P", "RGB", "RGBA")],
    *[("PPM", mode, {}) for mode in ("1", "L", "RGB")],
]


@pytest.mark.parametrize(("kind", "mode", "options"), KINDS)
def test_a_file_shows_what_pillow_sees_or_is_cut_off(read, capfd, kind, mode, options):
    data = saved(Image.fromarray(RGBA if "A" in mode else RGB).convert(mode), kind, **options)
    expected = Image.open(io.BytesIO(data)).convert("RGB")
    # Their decoders are free in how they enlarge the colour planes.
    tolerance = 12 if kind in ("HEIF", "AVIF") else 2
    np.testing.assert_allclose(read(data), np.array(expected), atol=tolerance)
    np.testing.assert_allclose(read(data, False), np.array(expected.convert("L")), atol=3)
    with pytest.raises(tp.InputError, match="photo: the file is cut off"):
        read(data[: len(data) // 2])
    assert capfd.readouterr().err == ""


def test_real_files_show_what_pillow_sees(data):
    paths = list((data / "image-formats").iterdir())
    assert len(paths) > 30
    for path in paths:
        found, image = tp.read_image(path, color=True).astype(float), Image.open(path)
        if image.mode.startswith("I"):  # Which Pillow would clip.
            assert np.corrcoef(found[..., 1].ravel(), np.ravel(image))[0, 1] > 0.999, path.name
            assert np.ptp(found) > 200, path.name
        else:
            assert abs(found - np.array(image.convert("RGB"))).mean() < 1, path.name


def tiff(samples, **options):
    tifffile.imwrite(file := io.BytesIO(), samples, **options)
    return file.getvalue()


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257), np.float32(1 / 255)])
@pytest.mark.parametrize("layout", [{}, {"tile": (32, 48)}, {"rowsperstrip": 9, "byteorder": ">"}])
@pytest.mark.parametrize("planes", ["contig", "separate"])
def test_tiff_in_any_layout_and_depth(read, scale, layout, planes):
    samples = (RGBA if planes == "contig" else RGBA.transpose(2, 0, 1)) * scale
    data = tiff(samples, photometric="rgb", planarconfig=planes, compression="zlib", **layout)
    np.testing.assert_array_equal(read(data), RGB)


def test_tiff_in_which_zero_is_white(read):
    data = tiff(RGB[..., 0], photometric="miniswhite")
    np.testing.assert_array_equal(read(data, False), 255 - RGB[..., 0])


def test_ten_bit_heic(read):
    deep = pillow_heif.from_bytes("RGB;16", (91, 70), (RGB * np.uint16(257)).tobytes())
    deep.save(file := io.BytesIO(), quality=95)
    assert abs(read(file.getvalue()) - RGB).mean() < 3


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "PPM", "signed", "float"])
def test_a_narrow_range_keeps_its_contrast_despite_a_hot_pixel(read, kind):
    ramp = np.tile(np.arange(256), (100, 1))
    samples = np.uint16(7000 + 4 * ramp)
    samples[0, 0] = 65535
    if kind in ("signed", "float"):
        data = tiff(np.int16(samples // 2 - 4000.0) if kind == "signed" else np.float32(samples))
    else:
        data = saved(Image.fromarray(samples), kind)
    np.testing.assert_allclose(read(data, False)[1:], ramp[1:], atol=1)


def bmp(width, height, bits, packing, table, pixels):
    header = struct.pack("<IiiHHI20x", 40, width, height, 1, bits, packing) + table
    start = 14 + len(header)
    return b"BM" + struct.pack("<I4xI", start + len(pixels), start) + header + pixels


GREYS = b"".join(bytes([10 * i] * 4) for i in range(16))


@pytest.mark.parametrize(
    ("data", "rows"),
    [
        (b"P1 # a note\n3 2\n01\n1 100", [[255, 0, 0], [0, 255, 255]]),
        (b"P2\r\n2 1\r\n#\r\n15\r\n3 15", [[51, 255]]),
        (b"P3 1 1 1000 200 200 200", [[51]]),
        (b"P5 2 1 255\n\n ", [[10, 32]]),
        (bmp(2, -2, 4, 0, GREYS, b"\x12...\x34..."), [[10, 20], [30, 40]]),
        (bmp(2, 1, 16, 3, struct.pack("<3I", 0xF800, 0x7E0, 0x1F), b"\xff\xff\0\0"), [[255, 0]]),
        (bmp(3, 2, 8, 1, GREYS, b"\3\5\0\0\0\3\1\2\3\0\0\1"), [[10, 20, 30], [50, 50, 50]]),
        (bmp(3, 2, 4, 2, GREYS, b"\2\x12\0\2\0\1\1\x70\0\1"), [[0, 0, 70], [10, 20, 0]]),
    ],
)
def test_kinds_that_pillow_does_not_write(read, data, rows):
    assert read(data, False).tolist() == rows


def test_too_many_pixels_are_refused_by_the_header(read):
    side = 20_000
    sides = bytearray(tiff(RGB))
    with tifffile.TiffFile(io.BytesIO(sides)) as file:
        for name in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            struct.pack_into("<I", sides, file.pages[0].tags[name].valueoffset, side)
    for data in (sides, b"P5 20000 20000 255 ", bmp(side, side, 8, 1, GREYS, b"\0\1")):
        with pytest.raises(tp.InputError, match="20000 x 20000 is over the limit"):
            read(data)


def test_the_thumbnail_of_a_raw_file_is_not_taken_for_the_photo(read):
    with pytest.raises(tp.InputError, match="camera RAW"):
        read(tiff(RGB, extratags=[(50706, "B", 4, (1, 4, 0, 0))]))


def test_a_library_that_is_not_there_is_named(tmp_path):
    for name in ("libtiff.so.6", "libheif.so.1"):  # Loadable, but without the functions.
        (tmp_path / name).symlink_to(tp._core.__file__)
    for kind in ("TIFF", "HEIF"):
        Image.fromarray(RGB).save(tmp_path / kind, kind)
    words = ["tiepoint", "reconstruct", tmp_path, tmp_path / "out"]
    run = subprocess.run(
        words,
        env=os.environ | {"LD_LIBRARY_PATH": str(tmp_path)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert "TIFF needs libtiff" in run.stderr
    assert "HEIC and AVIF need libheif" in run.stderr


def test_exif_is_read_from_every_container(tmp_path):
    exif = Image.Exif()
    exif[Base.Make] = "Maker"
    exif[IFD.Exif] = {Base.FocalLengthIn35mmFilm: 52}
    exif[IFD.GPSInfo] = {
        GPS.GPSLatitudeRef: "S",
        GPS.GPSLatitude: (33.0, 30.0, 0.0),
        GPS.GPSLongitudeRef: "E",
        GPS.GPSLongitude: (151.0, 15.0, 36.0),
        GPS.GPSAltitude: 12.5,
    }
    block, image = exif.tobytes(), Image.fromarray(RGB)
    files = {
        k: saved(image, k, exif=block) for k in ("JPEG", "PNG", "TIFF", "WEBP", "HEIF", "AVIF")
    }
    files["BigTIFF"] = saved(image, "TIFF", exif=block, big_tiff=True)
    files["far TIFF"] = files["TIFF"][:4] + struct.pack("<I", 99_000) + files["TIFF"][8:]
    files["far TIFF"] = files["far TIFF"].ljust(99_000) + files["TIFF"][8:1000]
    plain, chunk = saved(image, "PNG"), b"eXIf" + block[6:]
    chunk = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    files["late PNG"] = plain[:-12] + chunk + plain[-12:]
    text = PngImagePlugin.PngInfo()
    digits = block.hex("\n", -36)
    text.add_text("Raw profile type exif", f"\nexif\n{len(block):8}\n{digits}\n", zip=True)
    files["old PNG"] = saved(image, "PNG", pnginfo=text)
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)

    database = tmp_path / ".db"
    options = ["--image_path", tmp_path, "--ImageReader.single_camera_per_image=1"]
    subprocess.run(
        ["tiepoint", "feature_extractor", "--database_path", database, *options], check=True
    )
    with closing(sqlite3.connect(database)) as rows:
        cameras = rows.execute("SELECT name, params FROM images JOIN cameras USING (camera_id)")
        focals = {name: np.frombuffer(parameters)[0] for name, parameters in cameras}
        places = [
            np.frombuffer(each) for (each,) in rows.execute("SELECT position FROM pose_priors")
        ]
    assert focals == pytest.approx(dict.fromkeys(files, 52 * np.hypot(91, 70) / np.hypot(36, 24)))
    np.testing.assert_allclose(places, [(-33.5, 151.26, 12.5)] * len(files))
