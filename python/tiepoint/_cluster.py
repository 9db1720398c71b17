"""Features and matches on other machines. `tiepoint.ray` is the ready-made way."""

from typing import Protocol

from tiepoint import _core
from tiepoint._options import whole


class Cluster(Protocol):
    """Carries shards to workers, and their results back.

    Each worker needs the same build of Tiepoint, and must see the photos, the masks and the output
    folder under the same absolute paths. `reconstruct` calls these from one thread at a time, and
    stops with what they raise.
    """

    def submit(self, number: int, shard: bytes) -> None:
        """Has some worker call `run_shard`, and does not wait for it."""

    def collect(self) -> tuple[int, bytes] | None:
        """Each number and result once, in any order. None if none has come within a moment."""

    def cancel(self) -> None:
        """Forgets the shards that are still out, as the run has ended."""


def run_shard(shard: bytes, *, device: str = "auto", threads: int = 0) -> bytes:
    """A worker's job. A shard may be run any number of times, also at once."""
    return _core.run_shard(shard, str(device), whole("threads", threads))
