"""What a call costs from Python beyond the same call in C++, for each framework that is installed.

Each figure is the best of many short rounds, with the results made and freed inside the timing.
On a GPU, it also counts the memory that the driver hands out after the first call.
Exits with 1 if a target is missed.
"""

import contextlib
import functools
import json
import os
import subprocess
import sys
import timeit
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import tiepoint as tp

MOST_MICROSECONDS = {"cpu": 15, "cuda": 25}
TURNS = 8  # C++ and Python alternate, so that both meet the machine at its quietest.
ROUNDS = 15
ROUND_SECONDS = 0.003


def cpp_microseconds() -> dict[tuple[str, str], float]:
    options = [f"repetitions={ROUNDS}", f"min_time={ROUND_SECONDS}", "format=json"]
    report = subprocess.check_output(["small_call_bench", *(f"--benchmark_{o}" for o in options)])
    best: dict[tuple[str, str], float] = {}
    for run in json.loads(report)["benchmarks"]:
        if run["run_type"] == "iteration" and not run.get("error_occurred"):
            name, device, _ = run["name"].removeprefix("small_").split("/")
            best[name, device] = min(run["real_time"] / 1000, best.get((name, device), np.inf))
    return best


def python_microseconds(call: Callable[[], object]) -> float:
    number = max(1, int(ROUND_SECONDS * 10 / timeit.timeit(call, number=10)))
    return min(timeit.repeat(call, number=number, repeat=ROUNDS)) / number * 1e6


def free_gpu_bytes(framework: str, device: str) -> int:
    if device == "cpu":
        return 0
    cuda = sys.modules[framework].cuda
    return int((cuda.mem_get_info if framework == "torch" else cuda.runtime.memGetInfo)()[0])


def arrays(has_gpu: bool) -> Iterator[tuple[str, str, Any]]:
    host = (np.arange(1024) ** 2 % 251).astype(np.uint8)
    yield "numpy", "cpu", host
    with contextlib.suppress(ImportError):
        import torch

        yield "torch", "cpu", torch.tensor(host)
        if has_gpu:
            yield "torch", "cuda", torch.tensor(host, device="cuda")
    with contextlib.suppress(ImportError):
        import cupy

        if has_gpu:
            yield "cupy", "cuda", cupy.array(host)


def cases(has_gpu: bool) -> Iterator[tuple[tuple[str, str, str], Callable[[], object]]]:
    for framework, device, values in arrays(has_gpu):
        image, rows = values.reshape(32, 32), values.reshape(8, 128)
        yield ("sift", framework, device), functools.partial(tp.sift, image, doubling=False)
        yield ("match", framework, device), functools.partial(tp.match, rows, rows, metric="l2")


def main() -> int:
    # On one core, as the time that threads take to wake varies by more than is to be measured.
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    cpp = [cpp_microseconds()]
    calls = dict(cases(has_gpu=("sift", "cuda") in cpp[0]))
    ours, taken = dict.fromkeys(calls, np.inf), dict.fromkeys(calls, 0)
    for call in calls.values():
        call()
    for _ in range(TURNS):
        for case, call in calls.items():
            free = free_gpu_bytes(*case[1:])
            ours[case] = min(ours[case], python_microseconds(call))
            taken[case] += max(0, free - free_gpu_bytes(*case[1:]))
        cpp.append(cpp_microseconds())

    missed = False
    print("call   framework  device    C++ µs  Python µs  extra µs  driver bytes  target")
    for case, time in ours.items():
        name, framework, device = case
        base = min(turn[name, device] for turn in cpp)
        met = time - base <= MOST_MICROSECONDS[device] and taken[case] == 0
        missed |= not met
        print(
            f"{name:7}{framework:11}{device:6}{base:10.1f}{time:11.1f}{time - base:10.1f}"
            f"{taken[case]:14}  {MOST_MICROSECONDS[device]} {'met' if met else 'MISSED'}"
        )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
