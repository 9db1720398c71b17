"""Features and matches on a Ray cluster. It needs the extra `ray`: `pip install '.[ray]'`."""

from collections import deque
from dataclasses import dataclass
from typing import Any

import ray

from tiepoint import Error, InputError, run_shard

_MOST_DEATHS = 3  # Of workers on one shard, which is then taken to be their cause.


class _Worker:
    """An actor, so that a process keeps the one GPU on which it has started CUDA."""

    def ready(self) -> None:
        pass

    def run_shard(self, shard: bytes, device: str) -> bytes:
        return run_shard(shard, device=device, threads=0 if device == "cuda" else 1)


@dataclass
class _Shard:
    number: int
    content: bytes
    deaths: int = 0


class RayCluster:
    """The Ray cluster that this process is connected to, for `reconstruct(cluster=...)`.

    A worker gets a shard only once it runs, so none waits for a GPU that another job holds. The
    shard of a worker that dies goes to another.

    Args:
        device: "cuda" for one worker a GPU, or "cpu" for one a core. "auto" takes GPUs if the
            cluster has any.
        workers: How many to ask for; 0 is as many as the cluster has room for now.
    """

    def __init__(self, device: str = "auto", workers: int = 0) -> None:
        if device not in ("auto", "cpu", "cuda"):
            raise InputError(f"device is {device!r}: expected auto, cpu or cuda")
        if not ray.is_initialized():
            raise InputError("Ray is not connected: call ray.init() first")
        resources = ray.cluster_resources()
        if device == "auto":
            device = "cuda" if resources.get("GPU") else "cpu"
        self._device = device
        self._size = workers or int(resources.get("GPU" if device == "cuda" else "CPU", 0))
        if self._size < 1:
            raise InputError(f"the cluster has no worker for {device}: say how many in `workers`")
        self._waiting: deque[_Shard] = deque()
        self._idle: list[Any] = []
        self._busy: dict[Any, tuple[Any, _Shard | None]] = {}  # By result; None while it starts.

    def submit(self, number: int, shard: bytes) -> None:
        self._waiting.append(_Shard(number, shard))

    def collect(self) -> tuple[int, bytes] | None:
        self._hand_out()
        ready, _ = ray.wait(list(self._busy), timeout=0.1)
        if not ready:
            return None
        worker, shard = self._busy.pop(ready[0])
        try:
            result = ray.get(ready[0])
        except ray.exceptions.RayTaskError as error:
            raise error.cause if isinstance(error.cause, Error) else error from None
        except (ray.exceptions.RayActorError, ray.exceptions.OutOfMemoryError):
            if shard is not None:
                self._waiting.appendleft(shard)
            # A worker that dies as it starts counts against the shard that is next.
            if self._waiting:
                self._waiting[0].deaths += 1
                if self._waiting[0].deaths > _MOST_DEATHS:
                    raise
            return None
        self._idle.append(worker)
        self._hand_out()
        return None if shard is None else (shard.number, result)

    def cancel(self) -> None:
        for worker in self._idle + [worker for worker, _ in self._busy.values()]:
            ray.kill(worker)
        self._waiting.clear()
        self._idle.clear()
        self._busy.clear()

    def _hand_out(self) -> None:
        while len(self._idle) + len(self._busy) < self._size:
            kind: Any = ray.remote(_Worker)
            worker = kind.options(num_cpus=1, num_gpus=int(self._device == "cuda")).remote()
            self._busy[worker.ready.remote()] = worker, None
        while self._idle and self._waiting:
            worker, shard = self._idle.pop(), self._waiting.popleft()
            self._busy[worker.run_shard.remote(shard.content, self._device)] = worker, shard
