"""Calls release the GIL, may overlap, and hear Ctrl-C."""

import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tiepoint as tp


def test_threads_get_the_results_that_one_gets(place, scene):
    images = [place.put(tp.read_image(path)[:200, :300]) for path in sorted(scene[0].iterdir())]

    def work(i):
        return place.get(tp.match(tp.sift(images[i % 4]), tp.sift(images[i % 4 + 1])).indices)

    expected = [work(i) for i in range(4)]
    with ThreadPoolExecutor(4) as pool:
        for i, found in enumerate(pool.map(work, range(24))):
            np.testing.assert_array_equal(found, expected[i % 4])


def test_python_runs_while_a_call_does(scene):
    image = np.tile(tp.read_image(scene[0] / "0000.jpg"), (4, 4))
    with ThreadPoolExecutor(1) as pool:
        call, turns = pool.submit(tp.sift, image, doubling=True), 0
        while not call.done():
            time.sleep(0.0005)
            turns += 1
    assert len(call.result()) > 0
    assert turns > 10  # Were the GIL held, there would be one or two.


INTERRUPTED = """
import signal, numpy as np, tiepoint as tp
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits "ignore".
rows = np.random.default_rng(0).integers(0, 256, (2, 100_000, 128), np.uint8)
try:
    print("started", flush=True)
    {call}
except KeyboardInterrupt:
    print("interrupted", flush=True)
assert len(tp.match(rows[0, :9], rows[0, :9], metric="l2")) == 9
"""


@pytest.mark.parametrize(
    "call",
    [
        "tp.match(*rows, metric='l2', ratio=None)",
        "tp.nearest(*[np.tile(rows[0, :, :64], (12, 1))] * 2, metric='hamming')",
        "tp.estimate_fundamental(*rows[:, :20_000, :2], max_error=0.001, max_samples=10**8)",
        "tp.render_scene('rendered', images=500)",
        "tp.reconstruct('photos', 'out', device='cpu')",
    ],
)
def test_ctrl_c_stops_long_work(call, scene, tmp_path):
    (tmp_path / "photos").mkdir()
    for i in range(300):
        (tmp_path / "photos" / f"{i}.jpg").symlink_to(scene[0] / f"000{i % 5}.jpg")
    command = [sys.executable, "-c", INTERRUPTED.format(call=call)]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "started\n"
            time.sleep(0.5)
            child.send_signal(signal.SIGINT)
            # Generous, for a busy machine. Left alone, each call takes several times as long.
            assert child.communicate(timeout=4)[0] == "interrupted\n"
        finally:
            child.kill()
    assert child.returncode == 0
    assert not (tmp_path / "out/sparse").exists()


def test_python_can_exit_while_a_daemon_thread_is_in_a_call():
    script = """
import threading, time, numpy as np, tiepoint as tp
rows = np.random.default_rng(0).random((500, 128), np.float32)
def work():
    while True:
        tp.match(rows, rows)
threading.Thread(target=work, daemon=True).start()
time.sleep(0.2)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
