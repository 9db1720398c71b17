"""Shards give the bytes of a single process, however they are run."""

import json
import logging
import os
import shutil
import signal

import pytest
from PIL import Image

import tiepoint as tp

OPTIONS = {"max_features": 600, "device": "cpu"}


class Inline:
    """Runs the last shard first, and each of them twice."""

    def __init__(self, spoil=lambda shard: shard):
        self.waiting, self.spoil = [], spoil

    def submit(self, number, shard):
        self.waiting.append((number, self.spoil(shard)))

    def collect(self):
        number, shard = self.waiting.pop()
        tp.run_shard(shard, device="cpu")
        return number, tp.run_shard(shard, device="cpu", threads=1)

    def cancel(self):
        self.waiting.clear()


def result(out):
    return {path.name: path.read_bytes() for path in [out / "points.ply", *out.glob("sparse/0/*")]}


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    tp.render_scene(folder, images=14, width=320, height=240)
    return folder


@pytest.fixture(scope="module")
def alone(photos, tmp_path_factory):
    out = tmp_path_factory.mktemp("alone")
    assert len(tp.reconstruct(photos, out, pairs="likely", **OPTIONS).images) == 14
    return result(out)


@pytest.mark.parametrize("resume", [True, False])
def test_any_order_and_repeats(photos, alone, tmp_path, resume):
    tp.reconstruct(photos, tmp_path, pairs="likely", cluster=Inline(), resume=resume, **OPTIONS)
    assert result(tmp_path) == alone
    assert (tmp_path / ".tiepoint-resume").exists() == resume


def test_a_single_process_resumes_what_a_cluster_did(scene, tmp_path):
    tp.reconstruct(scene[0], tmp_path, cluster=Inline(), **OPTIONS)
    tp.reconstruct(scene[0], tmp_path, **OPTIONS)
    reused = json.loads((tmp_path / "summary.json").read_text())["reused"]
    assert reused == {"photos": 5, "pairs": 10}


def test_masks_relative_paths_odd_names_and_a_broken_photo(scene, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(scene[0], "photos")
    (tmp_path / "photos/0001.jpg").rename(os.fsdecode(b"photos/0001\xff.jpg"))
    (tmp_path / "photos/cut.jpg").write_bytes((scene[0] / "0000.jpg").read_bytes()[:5000])
    mask = Image.new("L", (640, 480), 255)
    mask.paste(0, (0, 0, 200, 480))
    mask.save("mask.png")
    tp.reconstruct("photos", "alone", masks="mask.png", features="latch", **OPTIONS)
    caplog.clear()
    with caplog.at_level(logging.WARNING):
        tp.reconstruct(
            "photos", "shared", masks="mask.png", features="latch", cluster=Inline(), **OPTIONS
        )
    assert "left out cut.jpg" in caplog.text
    assert result(tmp_path / "shared") == result(tmp_path / "alone")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda shard: b"\xff" + shard[1:], "another build"),
        (lambda shard: shard[:-3], "damaged"),
        (lambda shard: shard.replace(b"/scene", b"/ghost"), "cannot see .*/ghost"),
        (lambda shard: shard.replace(b"-resume", b"-astray"), "every machine must share it"),
    ],
)
def test_a_worker_that_is_set_up_wrongly_is_named(scene, tmp_path, spoil, message):
    cluster = Inline(spoil)
    with pytest.raises(tp.Error, match=message):
        tp.reconstruct(scene[0], tmp_path / "out", cluster=cluster, **OPTIONS)
    assert not cluster.waiting
    assert not (tmp_path / "out/sparse").exists()


@pytest.fixture(scope="module")
def ray(tmp_path_factory):
    """An instance on loopback alone."""
    home = tmp_path_factory.mktemp("home")
    # Without this file, Ray asks the clouds' metadata services where it is.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        module = pytest.importorskip("ray")
        module.init("local", num_cpus=2, include_dashboard=False, object_store_memory=80 << 20)
        yield module
        module.shutdown()


def test_ray_survives_the_death_of_workers(ray, photos, tmp_path):
    from tiepoint.ray import RayCluster

    device = "cuda" if ray.cluster_resources().get("GPU") else "cpu"
    options = OPTIONS | {"pairs": "likely", "device": device}
    new_rounds, killed = [], []

    class Fatal(RayCluster):
        def submit(self, number, shard):
            super().submit(number, shard)
            new_rounds.append(number)

        def collect(self):
            """Kills the workers, which have just got new shards: of features, then of pairs."""
            result = super().collect()
            if result and new_rounds and len(killed) < 2:
                killed.append(workers())
                for process in killed[-1]:
                    os.kill(process, signal.SIGKILL)
                new_rounds.clear()
            return result

    def workers():
        import psutil  # Ray brings it.

        family = psutil.Process().children(recursive=True)
        return [each.pid for each in family if title_of(each).startswith("ray::_Worker")]

    def title_of(process):
        try:
            return "".join(process.cmdline())
        except Exception:  # It has ended.
            return ""

    tp.reconstruct(photos, tmp_path / "ray", cluster=Fatal(), **options)
    tp.reconstruct(photos, tmp_path / "alone", **options)
    assert len(killed) == 2
    assert all(killed)
    assert result(tmp_path / "ray") == result(tmp_path / "alone")


def test_ray_hands_on_a_workers_own_error(ray, scene, tmp_path):
    from tiepoint.ray import RayCluster

    class Garbled(RayCluster):
        def submit(self, number, shard):
            super().submit(number, shard[:-3])

    with pytest.raises(tp.InputError, match=r"^a shard is damaged"):
        tp.reconstruct(scene[0], tmp_path, cluster=Garbled(), **OPTIONS)
