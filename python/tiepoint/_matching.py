"""Exact nearest-neighbour matching of descriptors."""

from dataclasses import dataclass
from typing import Literal

from tiepoint import _core
from tiepoint._features import Features
from tiepoint._frameworks import Array, describe


@dataclass(slots=True, eq=False)
class Matches:
    """The matches of one pair, by rising first index.

    Attributes:
        indices: int32 (K, 2): a row of the first set and a row of the second.
        distances: float32 (K,), not squared.
    """

    indices: Array
    distances: Array

    def __len__(self) -> int:
        return len(self.indices)

    def __repr__(self) -> str:
        return f"<Matches: {len(self)}, {describe(self.indices)}>"


def match(
    first: Features | Array,
    second: Features | Array,
    *,
    metric: Literal["l2", "hamming", "cosine"] | None = None,
    ratio: float | None = 0.8,
    mutual: bool = True,
) -> Matches:
    """Matches each descriptor of `first` to its nearest in `second`; ties go to the lower index.

    Args:
        first: Features, or descriptors of shape (N, D): uint8 or floats.
        second: The same, on the same device.
        metric: By default that of the Features, or "l2" for floats. Bare bytes must say.
        ratio: The distance must be below this share of the second nearest's. None keeps all.
        mutual: The chosen one must choose this one too, and pass the ratio test as well.
    """
    if isinstance(first, Features):
        first, metric = first.descriptors, metric or first.metric
    if isinstance(second, Features):
        second, metric = second.descriptors, metric or second.metric
    return Matches(*_core.match(first, second, metric, ratio, mutual))
