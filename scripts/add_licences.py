"""Adds to a repaired wheel the licences of the code of others that it holds.

The texts are those of the packages that the wheel was built from. One that is missing is an error.
"""

import importlib.metadata
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

COMPILED_IN = ["libcli11-dev", "libeigen3-dev", "libfmt-dev", "nlohmann-json3-dev"]
COMMON_LICENCE = re.compile(r"/usr/share/common-licenses/([\w.-]*\w)")
NOTICE = """\
The libraries in tiepoint.libs are those of these packages, changed only in the names and paths by
which they are loaded. Each may be replaced by a build of your own. `apt-get source` gives its
source, as it does for those without a library, whose headers are compiled in.

"""


def output(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def package_of(library: Path) -> str:
    name = re.sub(r"-[0-9a-f]{8}(?=\.so)", "", library.name)  # auditwheel adds a hash.
    return output("dpkg-query", "--search", f"*/{name}").partition(":")[0]


def add_debian_package(package: str, folder: Path) -> str:
    """Returns its source package and version."""
    text = Path("/usr/share/doc", package, "copyright").read_text()
    (folder / f"{package}.txt").write_text(text)
    for name in COMMON_LICENCE.findall(text):
        shutil.copy(Path("/usr/share/common-licenses", name), folder / f"{name}.txt")
    return output("dpkg-query", "-Wf", "${source:Package}=${source:Version}", package)


def add_cuda(nvcc: Path, folder: Path) -> None:
    """The runtime is linked statically, and CUB's kernels are compiled in."""
    toolkit = nvcc.resolve().parent.parent
    places = ["EULA.txt", "LICENSE", "**/nvidia_cuda_runtime*/licenses/*"]
    texts = [path for place in places for path in toolkit.glob(place)]
    if not texts:
        sys.exit(f"{toolkit} has no licence text")
    shutil.copy(texts[0], folder / "cuda.txt")


def main(wheel: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        output(sys.executable, "-m", "wheel", "unpack", "--dest", scratch, wheel)
        (tree,) = Path(scratch).iterdir()
        (folder,) = (info / "licenses" / "bundled" for info in tree.glob("*.dist-info"))
        folder.mkdir(parents=True)

        packages = sorted([*COMPILED_IN, *map(package_of, (tree / "tiepoint.libs").iterdir())])
        sources = [f"{name}: {add_debian_package(name, folder)}\n" for name in packages]
        system = output("sh", "-c", '. /etc/os-release && echo "$PRETTY_NAME"')
        (folder / "README.txt").write_text(f"Built on {system}\n{NOTICE}{''.join(sources)}")

        nanobind = importlib.metadata.distribution("nanobind")
        (folder / "nanobind.txt").write_text(nanobind.read_text("licenses/LICENSE") or sys.exit(1))
        hash_table = Path(
            str(nanobind.locate_file("nanobind/ext/robin_map/include/tsl/robin_map.h"))
        )
        (folder / "robin-map.txt").write_text(hash_table.read_text().partition("*/")[0])
        if nvcc := shutil.which("nvcc"):
            add_cuda(Path(nvcc), folder)

        output(sys.executable, "-m", "wheel", "pack", "--dest-dir", wheel.parent, tree)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
