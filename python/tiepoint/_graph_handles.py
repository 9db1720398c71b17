"""Names for the variables and factors of a graph, and the arrays that go with them."""

from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tiepoint import _core
from tiepoint._errors import InputError

Floats = NDArray[np.float64]
Words = NDArray[np.uint32]
Self = TypeVar("Self", bound="Handles")

MATRICES = {"so3": (3, 3), "se3": (3, 4), "sim3": (3, 4)}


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
        if not np.allclose(array[..., 3, :], (0, 0, 0, 1)):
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
    rows = len(array) if count is None else count
    return np.broadcast_to(array, (rows, *shape))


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


@dataclass(frozen=True, slots=True, eq=False)
class Handles:
    _all: Words  # (N, 3)
    _chosen: Words | None  # None for all, in their order.

    def __len__(self) -> int:
        return len(self._all if self._chosen is None else self._chosen)

    def __getitem__(self: Self, key: Any) -> Self:
        """Those that an integer, a slice, indices or a mask choose."""
        are_indices = isinstance(key, np.ndarray) and key.dtype.kind in "iu" and key.size > 0
        if self._chosen is None and are_indices and key.min() >= 0 and key.max() < len(self):
            return replace(self, _chosen=key.astype(np.uint32).reshape(-1))  # Thrice as fast.
        return replace(self, _chosen=np.ascontiguousarray(self._indices[key]).reshape(-1))

    @property
    def _indices(self) -> Words:
        return np.arange(len(self), dtype=np.uint32) if self._chosen is None else self._chosen

    @property
    def _handles(self) -> Words:
        return self._all if self._chosen is None else self._all.take(self._chosen, axis=0)


@dataclass(frozen=True, slots=True, eq=False)
class Variables(Handles):
    """Some variables of one kind, which are indexed as an array is."""

    _kind: Kind

    def __repr__(self) -> str:
        return f"<Variables: {len(self)} of kind {self._kind.name}>"


@dataclass(frozen=True, slots=True, eq=False)
class Factors(Handles):
    """Some factors of one type, which are indexed as an array is."""

    _residuals: int
    _columns: int

    def __repr__(self) -> str:
        return f"<Factors: {len(self)}, with {self._residuals} residuals each>"


def expect(name: str, handles: object, of_type: type[Self]) -> Self:
    if not isinstance(handles, of_type):
        raise TypeError(f"{name}: expected {of_type.__name__}, got {type(handles).__name__}")
    return handles
