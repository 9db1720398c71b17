"""What solving or linearising a graph gives."""

from dataclasses import dataclass
from typing import cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tiepoint import _core
from tiepoint._graph_handles import Factors, Floats, Variables, expect, rows_of

Integers = NDArray[np.int64]


@dataclass(frozen=True, slots=True)
class Iteration:
    """One step of a search. If it was not taken, it raised the cost, and nothing moved."""

    number: int
    cost: float
    damping: float
    was_taken: bool


@dataclass(frozen=True, slots=True)
class Summary:
    """What came of `Graph.solve`, and what it chose. It is true if it converged.

    Attributes:
        outcome: "converged"; "out_of_iterations"; "stopped", by the callback; "stalled", where the
            derivatives promise a gain that no step gives; or "failed", where a cost or its
            derivatives are not finite, and the graph is as it was.
    """

    outcome: str
    iterations: int
    initial_cost: float
    final_cost: float
    device: str
    solver: str
    elimination: str
    jacobians: str

    def __bool__(self) -> bool:
        return self.outcome == "converged"


class LinearModel:
    """The residuals r of a graph's active factors and their Jacobian J, at one state.

    Both are weighted by the roots of each factor's information and of its loss's slope. Fixed
    coordinates are columns of zeros.
    """

    def __init__(self, core: _core.LinearModel, borrowed: object) -> None:
        self._core = core
        self._borrowed = borrowed

    @property
    def shape(self) -> tuple[int, int]:
        """Of J."""
        return self._core.shape()

    def columns_of(self, variables: Variables) -> Integers:
        """Where the coordinates of each start."""
        return np.asarray(self._core.columns_of(expect("variables", variables, Variables)._handles))

    def rows_of(self, factors: Factors) -> Integers:
        """Where the residuals of each start."""
        return np.asarray(self._core.rows_of(expect("factors", factors, Factors)._handles))

    def residuals(self) -> Floats:
        """r."""
        return np.asarray(self._core.residuals())

    def multiply(self, v: ArrayLike) -> Floats:
        """J @ v."""
        return np.asarray(self._core.multiply(rows_of("v", v, self.shape[1:], 1)))

    def multiply_transposed(self, v: ArrayLike) -> Floats:
        """J.T @ v."""
        return np.asarray(self._core.multiply_transposed(rows_of("v", v, self.shape[:1], 1)))

    def hessian(self) -> tuple[Floats, tuple[Integers, Integers]]:
        """J.T @ J as (values, (rows, columns)), which is what scipy.sparse.coo_array takes."""
        rows, columns, values = cast(tuple[Integers, Integers, Floats], self._core.hessian())
        return values, (rows, columns)
