"""Descriptors that are prepared once and matched many times."""

from collections.abc import Iterable
from typing import Literal, TypeAlias

from tiepoint import _core
from tiepoint._errors import InputError
from tiepoint._features import Features
from tiepoint._frameworks import Array, describe

Metric: TypeAlias = Literal["l2", "hamming", "cosine"]
Kind: TypeAlias = tuple[Metric | None, bool, bool]
"""metric, four_bit and hashed."""


class DescriptorSet:
    """A copy of one image's descriptors, with all that matching needs of them computed once.

    Args:
        descriptors: Features, or an array of shape (N, D): uint8 or floats.
        metric: By default that of the Features, or "l2" for floats. Bare bytes must say.
        four_bit: Keeps four bits of each of SIFT's 128 bytes.
        hashed: Also sorts SIFT's descriptors into buckets, for `approximate` matching.
    """

    __slots__ = ("_kind", "_prepared")

    def __init__(
        self,
        descriptors: Features | Array,
        *,
        metric: Metric | None = None,
        four_bit: bool = False,
        hashed: bool = False,
    ) -> None:
        if isinstance(descriptors, Features):
            descriptors, metric = descriptors.descriptors, metric or descriptors.metric
        self._prepared = _core.prepare(descriptors, (metric, bool(four_bit), bool(hashed)))
        self._kind: Kind = (metric or "l2", four_bit, hashed)

    @property
    def nbytes(self) -> int:
        """The memory that it holds on its device."""
        return self._prepared.bytes()

    def __len__(self) -> int:
        return self._prepared.size()

    def __repr__(self) -> str:
        return f"<DescriptorSet: {len(self)}, {self._kind[0]}, {describe(self._prepared.anchor)}>"


Descriptors: TypeAlias = DescriptorSet | Features | Array


def unwrap(
    items: Iterable[Descriptors], metric: Metric | None, hashed: bool
) -> tuple[list[object], Kind]:
    """What the extension takes for each item, and how it is to prepare those that are arrays."""
    unwrapped: list[object] = []
    four_bit, is_given = False, metric is not None
    for item in items:
        if isinstance(item, DescriptorSet):
            own, four_bit, _ = item._kind
            if (metric := metric or own) != own:
                raise InputError(f"metric: expected {own!r}, as the set has, got {metric!r}")
            unwrapped.append(item._prepared)
        elif isinstance(item, Features):
            if (metric := metric or item.metric) != item.metric and not is_given:
                raise InputError(f"metric: expected one kind, got {metric!r} and {item.metric!r}")
            unwrapped.append(item.descriptors)
        else:
            unwrapped.append(item)
    return unwrapped, (metric, bool(four_bit), bool(hashed))


def unwrap_pairs(
    pairs: Iterable[tuple[Descriptors, Descriptors]], metric: Metric | None, hashed: bool
) -> tuple[list[object], Kind]:
    """The same for a list of pairs. An array that is in several of them is prepared once."""
    items, kind = unwrap((x for first, second in pairs for x in (first, second)), metric, hashed)
    prepared: dict[int, object] = {}
    for i, item in enumerate(items):
        if id(item) in prepared:
            continue
        try:
            is_ready = isinstance(item, _core.PreparedSet)
            prepared[id(item)] = item if is_ready else _core.prepare(item, kind)
        except InputError as error:
            raise InputError(f"pairs[{i // 2}][{i % 2}]: {error}") from None
    return [prepared[id(item)] for item in items], kind
