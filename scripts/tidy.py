"""Runs clang-tidy on the sources that build/ compiles, or on those named, CUDA included.

A source that passed is skipped until it, a header it includes, its flags, the rules or the tool
change. That is recorded under ~/.cache/tiepoint/tidy, which all checkouts share.
Without --all, so is one that is as it was in the commit that .ci/tidied names.
"""

import argparse
import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "tiepoint", "tidy")
TIDY = "clang-tidy-22"
CLANG = "clang++-22"


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)


@functools.cache
def installation_of(gcc: str) -> Path:
    return Path(run(gcc, "-print-libgcc-file-name").stdout.strip()).parent.resolve()


def clang_flags(source: Path, command: str) -> list[str]:
    """What of a g++ or nvcc command bears on the meaning of the source."""
    compiler, *words = shlex.split(command.replace("-isystem ", "-isystem="))
    flags = [
        word.replace("-isystem=", "-isystem")
        for word in words
        if word.startswith(("-D", "-I", "-isystem"))
    ]
    if source.suffix == ".cu":
        toolkit = Path(compiler).resolve().parent.parent
        flags += ["-xcuda", "--cuda-host-only", "-nocudalib", "-Wno-unknown-cuda-version"]
        flags += [f"--cuda-path={toolkit}", f"-isystem{toolkit}/include/cccl"]
        return ["-std=c++20", *flags]
    return ["-std=c++23", f"--gcc-install-dir={installation_of(compiler)}", *flags]


@functools.cache
def digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def inputs_of(source: Path, flags: list[str]) -> list[Path]:
    rule = run(CLANG, "-M", *flags, source).stdout.replace("\\\n", " ")
    return [ROOT / ".clang-tidy", source, *(ROOT / name for name in shlex.split(rule)[1:])]


def fingerprint(source: Path, flags: list[str], version: str, inputs: list[Path]) -> str:
    words = " ".join([version, str(source), *flags]).replace(str(ROOT), "")
    return hashlib.sha256(words.encode() + b"".join(map(digest, inputs))).hexdigest()


def changed_since_tidied() -> set[Path] | None:
    """None if the history lacks that commit."""
    commit = (ROOT / ".ci" / "tidied").read_text().strip()
    changed = run("git", "diff", "--name-only", "--no-renames", commit, "--")
    if changed.returncode != 0:
        return None
    new = run("git", "ls-files", "--others", "--exclude-standard")
    return {ROOT / name for name in (changed.stdout + new.stdout).splitlines()}


def check(source: Path, command: str, version: str, changed: set[Path] | None) -> str:
    flags = clang_flags(source, command)
    inputs = inputs_of(source, flags)
    record = PASSED / fingerprint(source, flags, version, inputs)
    is_read = len(inputs) > 2  # Not so if a header has been removed.
    if changed is not None and is_read and changed.isdisjoint(path.resolve() for path in inputs):
        return "unchanged"
    if record.exists():
        return "unchanged"
    # That check overlooks the explicit instantiations of which most CUDA sources consist.
    exceptions = ["--checks=-misc-unused-using-decls"] if source.suffix == ".cu" else []
    result = run(TIDY, "--quiet", *exceptions, source, "--", *flags)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return "failed"
    record.touch()
    return "passed"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", type=Path)
    parser.add_argument("--all", action="store_true")
    arguments = parser.parse_args()
    changed = None if arguments.all else changed_since_tidied()
    database = json.loads((ROOT / "build" / "compile_commands.json").read_text())
    commands = {Path(entry["file"]): entry["command"] for entry in database}
    ours = run("git", "ls-files", "--cached", "--others", "--exclude-standard").stdout.splitlines()
    named = [path.resolve() for path in arguments.sources]
    sources = named or [ROOT / name for name in ours if ROOT / name in commands]
    version = run(TIDY, "--version").stdout.splitlines()[0]
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(
            pool.map(lambda path: check(path, commands[path], version, changed), sources)
        )
    print("clang-tidy:", ", ".join(f"{results.count(r)} {r}" for r in sorted(set(results))))
    return int("failed" in results or not results)


if __name__ == "__main__":
    sys.exit(main())
