"""report.html, opened from its file in headless Chromium."""

import base64
import io
import json
import os
import re
import select
import shutil
import subprocess

import numpy as np
import pycolmap
import pytest
from PIL import Image

HOSTILE = "<!--<script>&amp;\"'<img src=x onerror=window.attacked=1> 写真.jpg"
POINT = np.dtype([("position", "<f4", 3), ("color", "u1", 3), ("error", "u1")])


class Browser:
    """One tab, driven over a pair of pipes. It can resolve no host."""

    def __init__(self, profile):
        flags = ["--headless", "--no-sandbox", "--remote-debugging-pipe", "--hide-scrollbars"]
        flags += [f"--user-data-dir={profile}", "--no-first-run", "--disable-dev-shm-usage"]
        flags += ["--disable-background-networking", "--disable-component-update"]
        flags += ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"]
        flags += ["--disable-gpu", "--enable-unsafe-swiftshader"]
        no_bus = {f"DBUS_{bus}_BUS_ADDRESS": "disabled:" for bus in ("SESSION", "SYSTEM")}
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | no_bus,
            bufsize=0,
        )
        self.unread, self.events, self.session = b"", [], {}
        tab = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", flatten=True, **tab)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.send(f"{domain}.enable")
        self.resize(1000, 900)

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], 120)[0], "Chromium hangs"
            more = self.process.stdout.read(1 << 20)
            assert more, "Chromium has ended"
            self.unread += more
        text, _, self.unread = self.unread.partition(b"\0")
        self.events.append(json.loads(text))
        return self.events[-1]

    def send(self, method, **params):
        message = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        while "id" not in (reply := self.receive()):
            pass
        assert "result" in reply, reply
        return reply["result"]

    def heard(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def resize(self, width, height, scale=1):
        size = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
        self.send("Emulation.setDeviceMetricsOverride", **size)

    def open(self, path):
        self.events.clear()
        self.send("Page.navigate", url=path.as_uri())
        while not self.heard("Page.loadEventFired"):
            self.receive()
        self.settle()

    def value(self, script):
        reply = self.send(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def settle(self):
        self.value(
            "(async () => { do for (const _ of [0, 1]) await new Promise(requestAnimationFrame);"
            "  while (find('[aria-busy=true]')); })()"
        )

    def texts(self, selector):
        return self.value(f"[...document.querySelectorAll('{selector}')].map(e => e.textContent)")

    def picture(self, selector):
        self.settle()
        data = base64.b64decode(self.value(f"find('{selector}').toDataURL()").partition(",")[2])
        return np.array(Image.open(io.BytesIO(data)).convert("RGB"), int)

    def mouse(self, selector, x, y, *kinds, **more):
        """Events at a share of the element's width and height."""
        self.value(f"find('{selector}').scrollIntoView({{block: 'nearest'}})")
        box = self.value(f"find('{selector}').getBoundingClientRect().toJSON()")
        place = {"x": box["x"] + x * box["width"], "y": box["y"] + y * box["height"]}
        for kind in kinds:
            self.send("Input.dispatchMouseEvent", type=f"mouse{kind}", **place, **more)

    def click(self, selector, x=0.5, y=0.5):
        self.mouse(selector, x, y, "Pressed", "Released", button="left", clickCount=1)


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")
    browser = Browser(tmp_path_factory.mktemp("profile"))
    with browser.process:  # It ends when its input does.
        yield browser


@pytest.fixture
def browser(chromium):
    yield chromium
    assert chromium.heard("Runtime.exceptionThrown") == []
    assert [e for e in chromium.heard("Log.entryAdded") if e["entry"]["level"] == "error"] == []
    for each in chromium.heard("Network.requestWillBeSent"):
        assert each["type"] == "Document" or each["request"]["url"].startswith("data:")


def reconstruct(photos, out):
    words = ["tiepoint", "reconstruct", photos, out, "--max-features=1500"]
    return subprocess.run(words, capture_output=True, check=True).stdout.decode(errors="replace")


@pytest.fixture(scope="module")
def whole(scene, tmp_path_factory):
    out = tmp_path_factory.mktemp("whole")
    assert "PARTIAL" not in reconstruct(scene[0], out)
    return out


@pytest.fixture(scope="module")
def partial(scene, tmp_path_factory):
    """Two scenes, a blank photo, and twelve empty files: the output, and what was printed."""
    photos = tmp_path_factory.mktemp("mixed")
    shutil.copytree(scene[0], photos, dirs_exist_ok=True)
    subprocess.run(["tiepoint", "render", photos / "other", "--images=4", "--seed=5"], check=True)
    (photos / "0001.jpg").rename(photos / f"0001{HOSTILE}")
    Image.new("L", (64, 64)).save(photos / "blank.png")
    (photos / "<").mkdir()
    for name in [
        f"</script>{HOSTILE}",
        os.fsdecode(b"caf\xe9.jpg"),
        *map("{}.jpg".format, range(10)),
    ]:
        (photos / name).touch()
    return photos / "out", reconstruct(photos, photos / "out")


def block(page, name):
    return re.search(f'<script type="[^"]+" id="{name}">([^<]*)</script>', page)


def lit(picture):
    return (picture != picture[0, 0]).any(axis=2)


def test_the_data_is_the_models(whole):
    page = (whole / "report.html").read_text()
    model = pycolmap.Reconstruction(whole / "sparse/0")
    points = np.frombuffer(base64.b64decode(block(page, "points-0")[1]), POINT)
    wanted = {tuple(point.xyz.astype("f4")): point for point in model.points3D.values()}
    assert len(points) == model.num_points3D()
    assert {tuple(point["position"]) for point in points} == wanted.keys()
    agree = [(wanted[tuple(p["position"])].color == p["color"]).all() for p in points]
    assert sum(agree) >= len(wanted)  # Two points may lie in one place.
    for photo in json.loads(block(page, "index")[1])["photos"]:
        image = model.find_image_with_name(photo["name"])
        errors = [
            np.linalg.norm(image.project_point(model.points3D[seen.point3D_id].xyz) - seen.xy)
            for seen in image.get_observation_points2D()
        ]
        assert (photo["points"], photo["error"]) == pytest.approx((len(errors), np.mean(errors)))
        np.testing.assert_allclose(photo["centre"], image.projection_center(), atol=1e-5)
        np.testing.assert_allclose(photo["axes"], image.cam_from_world().matrix()[:, :3], atol=1e-6)


def test_the_terminal_says_what_is_missing_and_what_to_do(partial):
    out, printed = partial
    lines = printed.splitlines()
    assert lines[-3] == "PARTIAL RESULT: 13 of 22 photos are left out"
    assert lines[-2].startswith("PARTIAL RESULT: 2 separate models")
    assert lines[-1].endswith(str(out / "report.html"))
    assert "  and 2 more\n  what to do: mend" in printed
    assert re.search("left out blank.png: .*no features.*\n  what to do: take", printed)


def test_a_whole_result_is_told_and_can_be_orbited(browser, whole):
    browser.open(whole / "report.html")
    summary = json.loads((whole / "summary.json").read_text())
    assert browser.texts("h1") == ["All 5 photos are in one model"]
    assert f"{summary['models'][0]['points']:,}" in browser.texts("#figures dd")
    assert len(browser.texts("#times tr")) == len(summary["stage_seconds"])
    errors = [float(text) for text in browser.texts("#photos td:last-child")]
    assert len(errors) == 5
    assert errors == sorted(errors, reverse=True)

    view = "#scene canvas"
    home = browser.picture(view)
    assert lit(home).sum() > 3 * summary["models"][0]["points"]
    browser.mouse(view, 0.5, 0.5, "Pressed", button="left")
    browser.mouse(view, 0.7, 0.5, "Moved", "Released", button="left")
    turned = browser.picture(view)
    assert (lit(turned) != lit(home)).sum() > lit(home).sum()
    browser.mouse(view, 0.5, 0.5, "Wheel", deltaX=0, deltaY=150)
    assert lit(browser.picture(view)).sum() < lit(turned).sum()
    browser.click("#reset")
    np.testing.assert_array_equal(browser.picture(view), home)

    browser.click("#photos tbody tr")
    assert browser.texts("#chosen .name") == browser.texts("#photos td.name")[:1]
    assert (browser.picture(view) != home).any()


def test_a_partial_result_is_explained_and_names_stay_text(browser, partial):
    browser.open(partial[0] / "report.html")
    assert browser.texts("h1") == ["Partial result: the largest model has 5 of 22 photos"]
    browser.click("#left-out button:not([hidden])")
    left_out = json.loads((partial[0] / "summary.json").read_text())["left_out"]
    cells = browser.texts("#left-out td")
    assert dict(zip(cells[::2], cells[1::2], strict=True)) == {
        each["name"]: each["reason"] for each in left_out
    }
    assert {f"</script>{HOSTILE}", "caf\ufffd.jpg"} < set(cells)
    assert all(each["advice"] in "".join(browser.texts("h3")) for each in left_out)
    browser.mouse("#graph canvas", 0.01, 0.13, "Moved")
    assert browser.texts("#tip div")[0] == f"0001{HOSTILE}"
    assert browser.value("[window.attacked, document.images.length]") == [None, 0]

    first = browser.picture("#scene canvas")
    browser.click("#photos input")
    browser.send("Input.insertText", text="OTHER/0002")
    assert browser.texts("#photos td.name") == ["other/0002.jpg"]
    browser.click("#photos tbody tr")
    assert browser.value("find('#model').value") == "sparse/1: 4 photos"
    assert (lit(browser.picture("#scene canvas")) != lit(first)).sum() > lit(first).sum()


def enlarged(whole, photo_count=10_000, point_count=1_000_000):
    """The report, grown. Each photo matches the next 30, and two far ones match."""
    page = (whole / "report.html").read_text()
    index, summary = (json.loads(block(page, name)[1]) for name in ("index", "summary"))
    random = np.random.default_rng(0)
    points = random.choice(
        np.frombuffer(base64.b64decode(block(page, "points-0")[1]), POINT), point_count
    )
    points["position"] += random.normal(0, 0.1, (point_count, 3))
    index["photos"] = [
        photo | {"name": f"{i}.jpg", "centre": list(random.normal(photo["centre"], 0.5))}
        for i, photo in enumerate(random.choice(index["photos"], photo_count))
    ]
    pairs = [(i - step, i, 3000 // step) for i in range(30, photo_count) for step in range(1, 31)]
    pairs.append((photo_count // 5, 4 * photo_count // 5, 777))
    index["pairCount"] = len(pairs)
    summary["models"][0] |= {"images": photo_count, "points": point_count}
    for name, text in {
        "index": json.dumps(index),
        "summary": json.dumps(summary),
        "pairs": base64.b64encode(np.array(pairs, "<u4").tobytes()).decode(),
        "points-0": base64.b64encode(points.tobytes()).decode(),
    }.items():
        start, end = block(page, name).span(1)
        page = page[:start] + text + page[end:]
    return page


def test_a_million_points_and_ten_thousand_photos(browser, whole, tmp_path):
    (tmp_path / "large.html").write_text(enlarged(whole))
    record = (
        "window.batches = []; const gl = WebGLRenderingContext.prototype, draw = gl.drawArrays;"
        "gl.drawArrays = function (mode, first, count) {"
        "  if (mode === gl.POINTS) batches.push([first, count]);"
        "  draw.call(this, mode, first, count); }"
    )
    browser.send("Page.addScriptToEvaluateOnNewDocument", source=f"{{ {record} }}")
    browser.open(tmp_path / "large.html")
    firsts, counts = np.array(browser.value("batches")).T
    assert len(counts) > 1
    assert [*firsts, 1_000_000] == [0, *np.cumsum(counts)]
    assert browser.value("document.querySelectorAll('*').length") < 500

    graph = browser.picture("#graph canvas")
    side = len(graph)
    lone = np.argwhere(lit(graph[side * 2 // 3 : -5, 20 : side // 3]))
    assert 1 <= len(lone) <= 16
    y, x = np.add(lone.mean(axis=0), (side * 2 // 3 + 0.5, 20.5)) / side
    browser.mouse("#graph canvas", x, y, "Moved")
    assert browser.texts("#tip div") == ["8000.jpg", "2000.jpg", "777 matches"]
