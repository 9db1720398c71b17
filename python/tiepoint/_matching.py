"""Nearest-neighbour matching of descriptors. It is exact unless asked to be otherwise."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from tiepoint import _core
from tiepoint._descriptors import Descriptors, Metric, unwrap, unwrap_pairs
from tiepoint._frameworks import Array, describe
from tiepoint._options import real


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


@dataclass(slots=True, eq=False)
class Neighbours:
    """The nearest and the second nearest of each descriptor.

    Attributes:
        indices: int32 (N, 2): rows of the second set, or -1 where it has too few.
        distances: float32 (N, 2), not squared; infinite where the index is -1.
    """

    indices: Array
    distances: Array

    def __repr__(self) -> str:
        return f"<Neighbours: {len(self.indices)}, {describe(self.indices)}>"


@dataclass(slots=True, eq=False, repr=False)
class Guide:
    """A known geometry, which limits the descriptors that can match at all.

    Attributes:
        kind: Under "epipolar", each point must lie near the other's epipolar line. Under
            "homography", the second point must lie near the image of the first.
        second_from_first: (3, 3): the fundamental or essential matrix, or the homography.
        first_points: (N, 2): one for each descriptor, on the descriptors' device.
        second_points: The same for the second set.
        max_error: How near, in the unit of the points.
    """

    kind: Literal["epipolar", "homography"]
    second_from_first: Array
    first_points: Array
    second_points: Array
    max_error: float = 4

    def __repr__(self) -> str:
        return f"<Guide: {self.kind}, within {self.max_error}>"


def to_filters(
    ratio: float | None,
    mutual: bool,
    one_to_one: bool,
    max_distance: float | None,
    approximate: bool,
) -> tuple[float | None, bool, bool, float | None, bool]:
    """As the extension takes them."""
    return (
        None if ratio is None else real("ratio", ratio),
        bool(mutual),
        bool(one_to_one),
        None if max_distance is None else real("max_distance", max_distance),
        bool(approximate),
    )


def split(indices: Array, distances: Array, offsets: list[int]) -> list[tuple[Array, Array]]:
    """Each pair's part of a result, without a copy."""
    return [(indices[begin:end], distances[begin:end]) for begin, end in pairwise(offsets)]


def match(
    first: Descriptors,
    second: Descriptors,
    *,
    metric: Metric | None = None,
    ratio: float | None = 0.8,
    mutual: bool = True,
    one_to_one: bool = False,
    max_distance: float | None = None,
    approximate: bool = False,
    guide: Guide | None = None,
) -> Matches:
    """Matches each descriptor of `first` to its nearest in `second`; ties go to the lower index.

    It waits for the stream, as the size of the result is not known before.

    Args:
        first: Features, a DescriptorSet, or descriptors of shape (N, D): uint8 or floats.
        second: The same, on the same device.
        metric: By default that of the Features or set, or "l2" for floats. Bare bytes must say.
        ratio: The distance must be below this share of the second nearest's, and there must be a
            second. None keeps all.
        mutual: The chosen one must choose this one too, and pass the ratio test as well.
        one_to_one: Of those that chose the same, only the closest stays. `mutual` implies it.
        max_distance: The distance must be at most this.
        approximate: Searches SIFT by cascade hashing, which may miss a nearest or a second nearest.
        guide: Seeks both only among the descriptors that a known geometry allows.
    """
    items, kind = unwrap((first, second), metric, approximate)
    filters = to_filters(ratio, mutual, one_to_one, max_distance, approximate)
    indices, distances, _ = _core.match(items, kind, filters, None if guide is None else [guide])
    return Matches(indices, distances)


def match_pairs(
    pairs: Iterable[tuple[Descriptors, Descriptors]],
    *,
    metric: Metric | None = None,
    ratio: float | None = 0.8,
    mutual: bool = True,
    one_to_one: bool = False,
    max_distance: float | None = None,
    approximate: bool = False,
    guides: Iterable[Guide] | None = None,
) -> list[Matches]:
    """Like `match`, for pairs of any sizes at once. One against many is a list of pairs too."""
    items, kind = unwrap_pairs(pairs, metric, approximate)
    filters = to_filters(ratio, mutual, one_to_one, max_distance, approximate)
    found = _core.match(items, kind, filters, None if guides is None else list(guides))
    return [Matches(*part) for part in split(*found)]


def nearest(first: Descriptors, second: Descriptors, *, metric: Metric | None = None) -> Neighbours:
    """Finds the best two in `second` for each descriptor of `first`. Arguments are as for `match`.

    It does not wait for the GPU, except to check an array of floats.
    """
    indices, distances, _ = _core.nearest(*unwrap((first, second), metric, False))
    return Neighbours(indices, distances)


def nearest_pairs(
    pairs: Iterable[tuple[Descriptors, Descriptors]], *, metric: Metric | None = None
) -> list[Neighbours]:
    """Like `nearest`, for pairs of any sizes at once. Both directions are `[(a, b), (b, a)]`."""
    found = _core.nearest(*unwrap_pairs(pairs, metric, False))
    return [Neighbours(*part) for part in split(*found)]
