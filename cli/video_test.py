"""`tiepoint reconstruct` on videos that ffmpeg makes of a rendered scene."""

import json
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest

import tiepoint as tp

pytestmark = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")

PROGRAM = shutil.which("tiepoint")
QUICK = ("--max-features", "800")
HOLD = 4  # Frames for each view, of which one is sharp.


def reconstruct(*arguments, **options):
    words = [PROGRAM, "reconstruct", *QUICK, *arguments]
    return subprocess.run(words, capture_output=True, text=True, check=False, **options)


def ffmpeg(*arguments, **options):
    subprocess.run(["ffmpeg", "-v", "error", *arguments], check=True, **options)


def film(path, frames, *options):
    height, width = frames[0].shape[:2]
    source = ("-f", "rawvideo", "-pix_fmt", "bgr24", "-s", f"{width}x{height}", "-i", "-")
    codec = ("-c:v", "libx264", "-preset", "ultrafast", "-crf", "15", "-pix_fmt", "yuv420p")
    ffmpeg(*source, *codec, *options, path, input=np.array(frames).tobytes())
    return path


def numbers_in(out):
    return sorted(int(path.stem) for path in (out / "frames").iterdir())


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    """The views of a walk once round the courtyard, and their true model."""
    folder = tmp_path_factory.mktemp("walk")
    truth = tp.render_scene(folder, images=36, width=400, height=300)
    return [cv2.imread(folder / image.name) for image in truth.images], truth


@pytest.fixture(scope="module")
def clip(walk, tmp_path_factory):
    return film(tmp_path_factory.mktemp("clip") / "clip.mp4", walk[0][:4])


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_a_walk_gives_its_sharp_frames_and_a_closed_loop(walk, tmp_path, out):
    views, truth = walk
    frames = [
        view if k == i % HOLD else cv2.blur(view, (5, 1) if k % 2 else (1, 5))
        for i, view in enumerate(views)
        for k in range(HOLD)
    ]
    run = reconstruct(film(tmp_path / "walk.mkv", frames), out)
    assert run.returncode == 0, run.stderr
    assert numbers_in(out) == [i * HOLD + i % HOLD for i in range(len(views))]
    assert json.loads((out / "summary.json").read_text())["stage_seconds"]["frames"] > 0
    model = tp.read_model(out / "sparse/0")
    assert [image.name for image in model.images] == [f"{n:06}.jpg" for n in numbers_in(out)]
    seen_by = [set(model.track(i)[:, 0]) for i in range(len(model.points))]
    assert sum({0, len(views) - 1} <= images for images in seen_by) > 20
    found, wanted = (np.array([image.center for image in each.images]) for each in (model, truth))
    found, wanted = (np.linalg.norm(each - each[0], axis=1) for each in (found, wanted))
    np.testing.assert_allclose(found / found.max(), wanted / wanted.max(), atol=0.01)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_the_rotation_tag_is_honoured(walk, tmp_path, out, turns):
    path = film(tmp_path / "clip.mp4", [np.rot90(view, turns) for view in walk[0][:3]])
    data = bytearray(path.read_bytes())
    cos, sin = [(0, 1), (-1, 0), (0, -1)][turns - 1]  # Clockwise, in the track's matrix.
    matrix = data.rindex(b"tkhd") + 44
    data[matrix : matrix + 20] = (np.array([cos, sin, 0, -sin, cos]) << 16).astype(">i4").tobytes()
    path.write_bytes(data)
    assert len(tp.reconstruct(path, out, max_features=800).images) == 3
    assert cv2.absdiff(cv2.imread(out / "frames/000001.jpg"), walk[0][1]).mean() < 6


def test_wide_pixels_become_square(walk, tmp_path, out):
    path = film(tmp_path / "clip.ts", walk[0][:3], "-vf", "scale=300:300,setsar=4/3")
    assert reconstruct(path, out).returncode == 0
    assert cv2.imread(out / "frames/000000.jpg").shape == (300, 400, 3)


@pytest.mark.parametrize("key_frame_every", [10, 1000])
def test_a_long_video_gives_few_frames_from_end_to_end(walk, tmp_path, out, key_frame_every):
    # A pan over each of five views.
    frames = [view[20:280, x : x + 320] for view in walk[0][:5] for x in range(0, 80, 2)]
    path = film(tmp_path / "long.mp4", frames, "-g", str(key_frame_every))
    run = reconstruct(path, out, "--max-frames", "6")
    assert run.returncode == 0, run.stderr
    numbers = numbers_in(out)
    assert 4 <= len(numbers) <= 6
    assert np.diff([0, *numbers, len(frames)]).max() < 0.35 * len(frames)
    for number in numbers:
        assert number % (10 if key_frame_every == 10 else 3) == 0
        assert cv2.absdiff(cv2.imread(out / f"frames/{number:06}.jpg"), frames[number]).mean() < 6


def test_a_trembling_camera_does_not_move(walk, tmp_path, out):
    random = np.random.default_rng(0)
    frames = [
        np.uint8(walk[0][0][y : y + 280, x : x + 380] * random.uniform(0.85, 1))
        for y, x in random.integers(0, 4, (60, 2))
    ]
    run = reconstruct(film(tmp_path / "still.mp4", frames), out)
    assert run.returncode == 1
    assert "still.mp4 does not move" in run.stderr
    assert not out.exists()


def test_dim_footage_moves_too(walk, tmp_path, out):
    path = film(
        tmp_path / "dim.mp4",
        [cv2.blur(view, (5, 5)) // 12 + 20 for view in walk[0][:4]],
        "-crf",
        "5",
    )
    assert "frames: 4 of 4" in reconstruct(path, out).stderr


def test_one_mask_serves_all_frames(clip, tmp_path, out):
    cv2.imwrite(tmp_path / "bonnet.png", np.uint8(np.mgrid[:300, :400][0] < 250))
    assert reconstruct(clip, out, "--masks", tmp_path / "bonnet.png").returncode == 0
    lowest = [image.keypoints[:, 1].max() for image in tp.read_model(out / "sparse/0").images]
    assert 230 < min(lowest) <= max(lowest) <= 250


@pytest.mark.parametrize("name", ["-version", "-", "pipe:0", "concat:a|b %03d $HOME é.MOV"])
def test_a_name_is_only_a_name(clip, tmp_path, out, name):
    shutil.copy(clip, tmp_path / name)
    run = reconstruct("--", name, out, cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    assert numbers_in(out) == [0, 1, 2, 3]


def test_neither_a_name_nor_a_playlist_is_followed(clip, tmp_path, out):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/clip.mp4"
        (tmp_path / url).parent.mkdir(parents=True)
        shutil.copy(clip, tmp_path / url)
        assert reconstruct(url, out, cwd=tmp_path, timeout=60).returncode == 0
        shutil.copy(clip, tmp_path / "clip.mp4")
        for target in (url, "clip.mp4", clip):
            for name, text in {
                "list.m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{target}\n",
                "list.mp4": f"ffconcat version 1.0\nfile '{target}'\n",
            }.items():
                (tmp_path / name).write_text(text)
                run = reconstruct(name, out, cwd=tmp_path, timeout=60)
                assert f"cannot read {name} as a video" in run.stderr
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_messages_name_the_video_and_not_the_folder_of_its_frames(clip, tmp_path, out):
    cv2.imwrite(tmp_path / "small.png", np.ones((30, 40), np.uint8))
    run = reconstruct(clip, out, "--masks", tmp_path / "small.png")
    assert f"frame 000000.jpg of {clip}: its mask" in run.stderr.splitlines()[-1]
    assert str(out) not in run.stderr


def test_what_is_not_a_whole_video_is_refused(clip, tmp_path, out):
    whole = clip.read_bytes()
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{clip}\n#EXT-X-ENDLIST\n".encode()
    for data in (b"", b"some words", whole[: len(whole) // 2], playlist):
        (tmp_path / "bad.mp4").write_bytes(data)
        run = reconstruct(tmp_path / "bad.mp4", out)
        assert run.returncode == 1
        assert "bad.mp4 as a video" in run.stderr.splitlines()[-1]
        assert not out.exists()


def test_a_stream_that_is_cut_off_is_used_as_far_as_it_goes(walk, tmp_path, out):
    path = film(tmp_path / "cut.mkv", walk[0][:6])
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    run = reconstruct(path, out)
    assert run.returncode == 0, run.stderr
    assert "damaged: " in run.stderr


def test_without_ffmpeg_the_message_says_so(clip, tmp_path, out):
    run = reconstruct(clip, out, env=os.environ | {"PATH": str(tmp_path)})
    assert run.returncode == 1
    assert "needs the ffmpeg program" in run.stderr


def test_frames_are_output_and_never_mixed_or_lost(clip, out):
    (out / "frames").mkdir(parents=True)
    (out / "frames/mine.jpg").touch()
    assert "mine.jpg was not written by Tiepoint" in reconstruct(clip, out).stderr
    (out / "frames/mine.jpg").unlink()
    assert reconstruct(clip, out).returncode == 0
    first = (out / "sparse/0/points3D.bin").read_bytes()
    assert reconstruct(clip, out, "--threads", "1").returncode == 0
    assert (out / "sparse/0/points3D.bin").read_bytes() == first
    assert "would replace" in reconstruct(out / "frames", out).stderr
    links = out.with_name("links")
    links.mkdir()
    for frame in (out / "frames").iterdir():
        (links / frame.name).symlink_to(frame)
    assert "would replace" in reconstruct(links, out).stderr
    assert numbers_in(out) == [0, 1, 2, 3]


def test_a_signal_stops_ffmpeg_too(clip, tmp_path, out):
    ffmpeg("-stream_loop", "100", "-i", clip, "-c", "copy", tmp_path / "long.mp4")
    words = [PROGRAM, "reconstruct", tmp_path / "long.mp4", out]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr.readline().startswith("frames ")
        threads = Path(f"/proc/{process.pid}/task").iterdir()
        (child,) = (
            each for thread in threads for each in (thread / "children").read_text().split()
        )
        process.send_signal(signal.SIGINT)
        assert "stopped" in process.stderr.read()
    assert not out.exists()
    assert not Path("/proc", child).exists()


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--camera=PINHOEL", "PINHOEL is not supported"),
        ("--camera=PINHOLE:1,2", "4 parameters, but 2"),
        ("--device=cdua", "cdua"),
    ],
)
def test_a_mistyped_option_is_refused_before_the_video_is_opened(option, message, tmp_path):
    (tmp_path / "broken.mp4").write_text("no video")
    assert message in reconstruct(option, tmp_path / "broken.mp4", tmp_path / "out").stderr
