"""Runs examples/ and every example in the README and docs. See docs/development.md."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
RUN = {"python", "cpp", "cmake", "sh"}
SHOWN = {"text", "json"}
EXCERPT = "// From "
NOT_RUN = re.compile(
    r"^(\w+=\S+ +)*(\./dev|\.ci/run|build/bin/\w+_(test|bench)|cd|cmake|git|pip|sudo)\b.*$",
    re.MULTILINE,
)


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


def code_of(page, language):
    return [code for tag, code in blocks(page) if tag == language and not code.startswith(EXCERPT)]


def pages_with(language):
    pages = [page for page in PAGES if code_of(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture
def folder(scene, tmp_path, monkeypatch):
    """The current folder of a reader who has some photos."""
    shutil.copytree(scene[0], tmp_path / "photos")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installed copy, which has since been moved."""
    parent = tmp_path_factory.mktemp("install")
    run("cmake", "--install", ROOT / "build", "--prefix", parent / "first")
    return (parent / "first").rename(parent / "moved")


def build_against(prefix, source):
    run("cmake", "-GNinja", "-S", source, "-B", source / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", source / "build")
    return source / "build"


def test_examples_build_and_run_against_an_installed_copy(prefix, folder, scene):
    build = build_against(prefix, shutil.copytree(ROOT / "examples", folder / "examples"))
    truth = scene[1]
    focal = str(truth.cameras[0].parameters[0])
    said = run(build / "relative_pose", "photos/0000.jpg", "photos/0002.jpg", focal)
    first, second = (truth.images[i].cam_from_world[:, :3] for i in (0, 2))
    angle = np.degrees(np.arccos((np.trace(second @ first.T) - 1) / 2))
    assert float(said.split()[0]) == pytest.approx(angle, abs=1)
    assert len(run(build / "reconstruct_folder", "photos", "out").splitlines()) == 5
    a, _, a_deviation, b, _, b_deviation = run(build / "curve_fit").split()
    assert abs(float(a) - 3) < 4 * float(a_deviation) < 0.1
    assert abs(float(b) + 0.5) < 4 * float(b_deviation) < 0.1
    drifted, closed = map(float, run(build / "pose_graph").split())
    assert closed < 0.01 < 1 < drifted
    assert float(run(build / "beacons").split()[0]) < 0.01
    assert "reconstruct" in run(prefix / "bin" / "tiepoint", "--help")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_blocks_commands_and_links_are_known(page):
    assert {tag for tag, _ in blocks(page)} <= RUN | SHOWN
    assert len(blocks(page)) * 2 == page.read_text().count("```")
    usage = run(ROOT / "dev", "help")
    for command, name in re.findall(r"\./dev ([a-z-]+)(?: ([a-z_]+))?", page.read_text()):
        assert f"\n  {command} " in usage
        assert command != "bench" or any(ROOT.glob(f"bench/{name}*"))
    for link in re.findall(r"\]\((?!https?:)([^)#\s]+\.\w+)[^)]*\)", page.read_text()):
        assert (page.parent / link).exists()


def test_excerpts_stand_in_their_files():
    for _, code in (block for page in PAGES for block in blocks(page)):
        if code.startswith(EXCERPT):
            path, excerpt = code.removeprefix(EXCERPT).split("\n", 1)
            assert "".join(excerpt.split()) in "".join((ROOT / path).read_text().split())


def python_runs():
    """For each page, its blocks that need NumPy alone, and then those with each framework's too."""
    for page in PAGES:
        codes = code_of(page, "python")
        needs = [set(re.findall(r"\b(torch|cupy)\b", code)) for code in codes]
        for framework, place in [(None, "numpy"), ("torch", "torch-cuda"), ("cupy", "cupy")]:
            if ({framework} - {None}) in needs:
                chosen = [c for c, need in zip(codes, needs, strict=True) if need <= {framework}]
                yield pytest.param("\n".join(chosen), place, id=f"{page.name}-{place}")


@pytest.mark.parametrize(("script", "place"), list(python_runs()), indirect=["place"])
@pytest.mark.usefixtures("folder", "place")
def test_python_blocks(script):
    run(sys.executable, "-", input=script)


@pages_with("sh")
def test_shell_blocks(page, folder):
    script = NOT_RUN.sub("", "\n".join(code_of(page, "sh")).replace("\\\n", " "))
    (folder / "build").symlink_to(ROOT / "build")
    run("bash", "-euo", "pipefail", input=script)


def as_program(codes):
    """Joins fragments: their includes go to the top, and the rest in order into main()."""
    lines = "\n".join(codes).splitlines()
    head = [line for line in lines if line.startswith("#include")]
    return "\n".join([*head, "int main() {", *(line for line in lines if line not in head), "}"])


@pages_with("cpp")
def test_cpp_blocks(page, prefix, folder):
    whole = [code for code in code_of(page, "cpp") if "int main(" in code]
    fragments = [code for code in code_of(page, "cpp") if code not in whole]
    (project,) = code_of(ROOT / "docs" / "cpp.md", "cmake")
    for number, program in enumerate(whole + ([as_program(fragments)] if fragments else [])):
        source = folder / f"program{number}"
        source.mkdir()
        (source / "main.cpp").write_text(program)
        (source / "CMakeLists.txt").write_text(project)
        run(build_against(prefix, source) / "app")
