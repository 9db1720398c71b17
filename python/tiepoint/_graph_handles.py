"""Names for the variables and factors of a graph, and the arrays that go with them.

Graphs are also built one factor at a time, so microseconds count here.
"""

from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tiepoint import _core
from tiepoint._errors import InputError

Floats = NDArray[np.float64]
Words = NDArray[np.uint32]
Self = TypeVar("Self", bound="Handles[Any]")
OfKind = TypeVar("OfKind")

MATRICES = {"so3": (3, 3), "se3": (3, 4), "sim3": (3, 4)}
LAST_ROW = np.array([0.0, 0, 0, 1])


def rows_of(name: str, values: ArrayLike, shape: tuple[int, ...], count: int | None) -> Floats:
    """The same as checked_rows(), packed as float64."""
    return np.ascontiguousarray(checked_rows(name, values, shape, count), np.float64)


def checked_rows(
    name: str, values: ArrayLike, shape: tuple[int, ...], count: int | None
) -> NDArray[Any]:
    """`count` rows of this shape, or any number for None. One alone stands for all."""
    array = np.asarray(values)
    if array.dtype.kind not in "fiu":
        raise InputError(f"{name}: expected real numbers, got {array.dtype}")
    if shape == (3, 4) and array.shape[-2:] == (4, 4):
        last = array[..., 3, :]
        if (last != LAST_ROW).any() and not np.allclose(last, LAST_ROW):
            raise InputError(f"{name}: the last row of a 4 x 4 matrix must be 0 0 0 1")
        array = array[..., :3, :]
    if array.shape == shape:
        array = array[None]
    if (
        array.shape[1:] != shape
        or not array.ndim
        or (count not in (None, len(array)) and len(array) != 1)
    ):
        expected = ("N" if count is None else count, *shape)
        raise InputError(f"{name}: expected shape {expected}, got {np.shape(values)}")
    return array if count in (None, len(array)) else np.broadcast_to(array, (count or 0, *shape))


@dataclass(frozen=True, slots=True)
class Kind:
    name: str
    shape: tuple[int, ...]
    core: _core.VariableKind = field(compare=False)

    @staticmethod
    def of(name: str, states: ArrayLike) -> "Kind":
        core = _core.find_kind(name, (1, *np.shape(states))[-1])
        shape = () if name == "so2" else MATRICES.get(name, (core.dimension,))
        return Kind(name, shape, core)


def _choose(count: int, key: Any) -> Any:
    """np.arange(count)[key], in a time that goes by the result."""
    if isinstance(key, slice):
        return np.arange(*key.indices(count))
    if isinstance(key, int | np.integer):
        if -count <= key < count:
            return int(key) % count
    elif isinstance(key, list | np.ndarray):
        indices = np.asarray(key)
        if indices.dtype.kind in "iu" and indices.size > 0 and indices.max() < count:
            if (least := indices.min()) >= 0:
                return indices
            if least >= -count:
                return indices.astype(np.int64) % count
    return np.arange(count)[key]  # Masks, and what NumPy refuses.


class Handles(Generic[OfKind]):
    __slots__ = ("_all", "_chosen", "_kind")

    def __init__(self, words: Words, kind: OfKind, chosen: Words | None = None) -> None:
        self._all = words  # (N, 3)
        self._kind = kind
        self._chosen = chosen  # None for all, in their order.

    def __len__(self) -> int:
        return len(self._all if self._chosen is None else self._chosen)

    def __getitem__(self: Self, key: Any) -> Self:
        """Those that an integer, a slice, indices or a mask choose."""
        chosen = _choose(len(self._all), key) if self._chosen is None else self._chosen[key]
        return type(self)(self._all, self._kind, np.array(chosen, np.uint32).reshape(-1))

    @property
    def _indices(self) -> Words:
        return np.arange(len(self), dtype=np.uint32) if self._chosen is None else self._chosen

    @property
    def _handles(self) -> Words:
        return self._all if self._chosen is None else self._all.take(self._chosen, axis=0)


class Variables(Handles[Kind]):
    """Some variables of one kind, which are indexed as an array is."""

    __slots__ = ()

    def __repr__(self) -> str:
        return f"<Variables: {len(self)} of kind {self._kind.name}>"


class Factors(Handles[tuple[int, int]]):
    """Some factors of one type, which are indexed as an array is."""

    __slots__ = ()  # Their kind is the shape of one's Jacobian.

    def __repr__(self) -> str:
        return f"<Factors: {len(self)}, with {self._kind[0]} residuals each>"


def expect(name: str, handles: object, of_type: type[Self]) -> Self:
    if not isinstance(handles, of_type):
        raise TypeError(f"{name}: expected {of_type.__name__}, got {type(handles).__name__}")
    return handles
