"""Features and matches on a Ray cluster. It needs the extra `ray`: `pip install '.[ray]'`."""

import ray

from tiepoint import Error, InputError, run_shard

_run_shard = ray.remote(max_calls=0)(run_shard)  # A worker lives on, and keeps CUDA started.


class RayCluster:
    """The Ray cluster that this process is connected to, for `reconstruct(cluster=...)`.

    There is one worker for each GPU. A shard whose worker or machine dies is run again elsewhere.

    Args:
        device: "cuda", or "cpu" for one worker a core. "auto" takes GPUs if the cluster has any
            now, so name "cuda" for a cluster that starts them on demand.
    """

    def __init__(self, device: str = "auto") -> None:
        if device not in ("auto", "cpu", "cuda"):
            raise InputError(f"device is {device!r}: expected auto, cpu or cuda")
        if not ray.is_initialized():
            raise InputError("Ray is not connected: call ray.init() first")
        if device == "auto":
            device = "cuda" if ray.cluster_resources().get("GPU") else "cpu"
        self._device = device
        self._ids: dict[ray.ObjectRef[bytes], int] = {}

    def submit(self, number: int, shard: bytes) -> None:
        on_gpu = self._device == "cuda"
        task = _run_shard.options(num_gpus=int(on_gpu), num_cpus=1)
        self._ids[task.remote(shard, device=self._device, threads=0 if on_gpu else 1)] = number

    def collect(self) -> tuple[int, bytes] | None:
        ready, _ = ray.wait(list(self._ids), timeout=0.1)
        if not ready:
            return None
        try:
            return self._ids.pop(ready[0]), ray.get(ready[0])
        except ray.exceptions.RayTaskError as error:
            if isinstance(error.cause, Error):
                raise error.cause from None
            raise

    def cancel(self) -> None:
        while self._ids:
            ray.cancel(self._ids.popitem()[0])
