"""Includes go one way: a module sees only the modules that CMakeLists.txt links it to."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PUBLIC = ROOT / "include"
LINKS = {
    name: [re.findall(r"tiepoint_(\w+)", part) for part in (*rest.split("TEST_LINKS"), "")]
    for name, rest in re.findall(
        r"^tiepoint_module\((\w+)([^)]*)\)", (ROOT / "CMakeLists.txt").read_text(), re.MULTILINE
    )
}


def sources(folder):
    return sorted(p for p in folder.rglob("*") if p.suffix in (".h", ".cpp", ".cuh", ".cu"))


def includes(path):
    return re.findall(r'^\s*#\s*include [<"](.+)[>"]', path.read_text(), re.MULTILINE)


def module_of(path):
    return path.relative_to(ROOT / "src").parts[0]


# A public header belongs to the module that implements it, mostly in a source of the same name.
# The rest are plain data and maths, and count as whatever they include.
OWNERS = {
    name: module_of(path)
    for path in sources(ROOT / "src")
    for name in includes(path)[:1]
    if re.fullmatch(f"tiepoint/(.+/)?{path.stem}.h", name)
} | {"tiepoint/model_io.h": "io", "tiepoint/buffer.h": "compute"}


def modules_used(path):
    for name in includes(path):
        assert not name.startswith("."), f"{path} includes {name} by a relative path"
        if (ROOT / "src" / name).exists():
            yield name, name.split("/")[0]
        elif (PUBLIC / name).exists():
            if name in OWNERS:
                yield name, OWNERS[name]
            yield from modules_used(PUBLIC / name)


def reach(modules):
    return set(modules).union(*(reach(LINKS[module][0]) for module in modules))


@pytest.mark.parametrize("module", LINKS)
def test_a_module_includes_only_what_it_links(module):
    for path in sources(ROOT / "src" / module):
        allowed = reach([module])
        if re.search(r"_test$|^test_", path.stem):
            allowed |= reach(["compute", *LINKS[module][1]]) | {"testing"}
        for name, used in modules_used(path):
            assert used in allowed, f"{path.relative_to(ROOT)} may not reach {name}"


def test_every_folder_is_a_module_that_links_only_to_those_before_it():
    assert {module_of(path) for path in sources(ROOT / "src")} <= {*LINKS, "testing"}
    for place, (module, (links, *_)) in enumerate(LINKS.items()):
        assert set(links) <= set(list(LINKS)[:place]), module


def test_public_headers_include_only_each_other_and_the_standard_library():
    for path in sources(PUBLIC):
        for name in includes(path):
            is_standard = re.fullmatch("[a-z_]+", name)
            is_cuda = path.suffix == ".cuh" and name.startswith("cuda")
            assert is_standard or is_cuda or (PUBLIC / name).exists(), f"{path} includes {name}"
            assert path.suffix == ".cuh" or not name.endswith(".cuh"), f"{path} includes {name}"


@pytest.mark.parametrize("folder", ["bench", "cli", "examples", "python"])
def test_users_of_the_library_see_only_its_public_headers(folder):
    for path in sources(ROOT / folder):
        for name in includes(path):
            is_private = name.startswith(".") or (ROOT / "src" / name).exists()
            assert not is_private, f"{path} includes {name}"
