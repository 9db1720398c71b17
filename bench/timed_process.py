"""Runs a command as a process of its own, and measures it."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    megabytes: float  # Peak resident memory.


def run(*command: str | Path) -> Run:
    """Exits with the end of the command's output if it fails."""
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            log.seek(0)
            sys.exit(f"{log.read()[-2000:]}\nexit status {process.returncode}")
        return Run(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


@contextlib.contextmanager
def watching_gpu_memory() -> Iterator[list[int]]:
    """Afterwards the list has the MiB in use on the first GPU, above what was in use before.

    They are sampled every 50 ms, for the whole GPU: a container hides which process holds what.
    Without a GPU the list stays empty.
    """
    samples: list[int] = []
    query = ["nvidia-smi", "--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    try:
        before = int(subprocess.check_output(query))
    except (OSError, subprocess.CalledProcessError):
        before = None
    if before is None:
        yield samples
        return
    with tempfile.TemporaryFile("w+") as log:
        with subprocess.Popen([*query, "--loop-ms=50"], stdout=log) as watcher:
            try:
                yield samples
            finally:
                watcher.terminate()
        log.seek(0)
        samples.extend(int(word) - before for word in log.read().split())
