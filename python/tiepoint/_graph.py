"""A factor graph that is built from arrays."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tiepoint import _core
from tiepoint._errors import InputError
from tiepoint._graph_handles import Factors, Floats, Kind, Variables, checked_rows, expect, rows_of
from tiepoint._graph_results import Iteration, LinearModel, Summary
from tiepoint._options import real, whole

if TYPE_CHECKING:
    from typing_extensions import Unpack

Loss = tuple[str, float] | None
Function = Callable[..., ArrayLike]

# In the order of the library's enumerations.
LOSSES = ("squared", "huber", "cauchy", "tukey")
METHODS = ("levenberg_marquardt", "gauss_newton")
SOLVERS = ("auto", "dense", "sparse", "conjugate_gradients")
ELIMINATIONS = ("auto", "none", "landmarks")
STORAGES = ("auto", "float64", "float32", "bfloat16", "recomputed")
OUTCOMES = ("converged", "out_of_iterations", "stopped", "stalled", "failed")


class FactorOptions(TypedDict, total=False):
    information: ArrayLike | None
    loss: Loss
    level: int


def _choice(name: str, value: str, choices: tuple[str, ...]) -> int:
    if value not in choices:
        raise InputError(f"{name}: expected one of {', '.join(choices)}, got {value!r}")
    return choices.index(value)


def _loss(loss: Loss) -> tuple[int, float]:
    if loss is None:
        return 0, 1.0
    if not isinstance(loss, tuple | list) or len(loss) != 2:
        raise TypeError(f'loss: expected None, or a pair such as ("huber", 1.0), got {loss!r}')
    return _choice("loss", loss[0], LOSSES), real("loss", loss[1])


def _count(variables: Sequence[Variables], *others: int) -> int:
    """How many factors there are: a length of one stands for all."""
    lengths = {len(expect("variables", each, Variables)) for each in variables} | set(others)
    if len(lengths - {1}) > 1:
        raise InputError(
            f"variables and data must be as many, or one for all, not {sorted(lengths)}"
        )
    return min(lengths - {1}, default=1)


class Graph:
    """Variables and factors, whose cost, half the sum of loss(e @ information @ e), is minimised.

    Arrays are on the host, whatever the device that solves. Wherever variables or arrays come with
    a row for each factor, a single one stands for all. Each call that adds factors takes:

        information=None: (R, R) or (N, R, R), symmetric and semi-definite; None is the identity.
        loss=None: Or ("huber", scale), ("cauchy", scale) or ("tukey", scale).
        level=0: From 0 to 255; see `set_active`.

    Handles stay good until what they name is removed; then their use is an InputError.
    """

    def __init__(self) -> None:
        self._core = _core.Graph()
        self._lock = threading.RLock()
        self._is_busy = False
        # The library borrows the types and their functions.
        self._types: dict[object, tuple[_core.FactorType, object]] = {}
        self._most_types = 8

    def __repr__(self) -> str:
        with self._use() as core:
            return "<Graph: {} variables, {} factors>".format(*core.counts())

    @contextmanager
    def _use(self) -> Iterator[_core.Graph]:
        with self._lock:
            if self._is_busy:
                raise InputError("a graph cannot be used from within one of its callbacks")
            self._is_busy = True
            try:
                yield self._core
            finally:
                self._is_busy = False

    def add_variables(self, kind: str, states: ArrayLike) -> Variables:
        """Adds a variable for each row of `states`.

        Args:
            kind: "vector" (N, D) with D up to 32; "so2" (N,), angles; "se2" (N, 3), x, y and the
                angle; "so3" (N, 3, 3); "se3" (N, 3, 4) or (N, 4, 4), [R | t]; "sim3", [sR | t];
                or a camera model's name, such as "SIMPLE_RADIAL", with its parameters.
            states: Transforms are world_from_body.
        """
        own = Kind.of(kind, states)
        with self._use() as core:
            added = core.add_variables(own.core, rows_of("states", states, own.shape, None))
        return Variables(np.asarray(added).reshape(-1, 3), own)

    def states(self, variables: Variables) -> Floats:
        """A copy of their current states."""
        kind = expect("variables", variables, Variables)._kind
        with self._use() as core:
            return np.asarray(core.states(kind.core, variables._handles)).reshape(-1, *kind.shape)

    def set_states(self, variables: Variables, states: ArrayLike) -> None:
        """Replaces their states."""
        kind = expect("variables", variables, Variables)._kind
        rows = rows_of("states", states, kind.shape, len(variables))
        with self._use() as core:
            core.set_states(kind.core, variables._handles, rows)

    def fix(self, variables: Variables, coordinates: Sequence[int] | None = None) -> None:
        """Holds all their coordinates, or some. Those of a pose are a shift, and then a turn."""
        every = range(expect("variables", variables, Variables)._kind.core.dimension)
        chosen = [whole("coordinates", i) for i in (every if coordinates is None else coordinates)]
        with self._use() as core:
            core.fix(variables._handles, chosen)

    def release(self, variables: Variables) -> None:
        """Lets all their coordinates move again."""
        with self._use() as core:
            core.release(expect("variables", variables, Variables)._handles)

    def add_priors(
        self, variables: Variables, measured: ArrayLike, **options: "Unpack[FactorOptions]"
    ) -> Factors:
        """Pulls each variable toward a state. A transform's error is that of measured⁻¹ @ state."""
        kind = expect("variables", variables, Variables)._kind
        return self._add_measured(kind.core.prior, [variables], measured, options)

    def add_relative(
        self, a: Variables, b: Variables, a_from_b: ArrayLike, **options: "Unpack[FactorOptions]"
    ) -> Factors:
        """Adds measurements of where b stands in the frame of a, for rotations and poses.

        The error is that of a_from_b⁻¹ @ world_from_a⁻¹ @ world_from_b: its translation, its turn
        in radians, and the logarithm of its scale.
        """
        kind = expect("a", a, Variables)._kind
        if kind.core.relative is None:
            raise InputError(f"a: expected so2, se2, so3, se3 or sim3 variables, got {kind.name}")
        return self._add_measured(kind.core.relative, [a, b], a_from_b, options)

    def add_reprojections(
        self,
        world_from_cam: Variables,
        cameras: Variables,
        points: Variables,
        pixels: ArrayLike,
        **options: "Unpack[FactorOptions]",
    ) -> Factors:
        """Adds the pixels (N, 2) at which se3 views with these cameras see vectors of three.

        Pixels are kept as float32.
        """
        kind = expect("cameras", cameras, Variables)._kind
        if kind.core.reprojection is None:
            raise InputError(f"cameras: expected variables of a camera model, got {kind.name}")
        seen = checked_rows("pixels", pixels, (2,), None)
        variables = [world_from_cam, cameras, points]
        data = np.empty((_count(variables, len(seen)), 3), np.float32)
        data[:, 0], data[:, 1], data[:, 2] = seen[:, 0], seen[:, 1], 1
        return self._add(kind.core.reprojection, variables, data, **options)

    def add_factors(
        self,
        residual: Function,
        variables: Sequence[Variables],
        data: ArrayLike | None = None,
        *,
        jacobian: Function | None = None,
        **options: "Unpack[FactorOptions]",
    ) -> Factors:
        """Adds factors of your own, which keep the graph on the CPU.

        Args:
            residual: Called as residual(data, *states) with the rows of many factors, in any
                order; returns (N, R), or (N,) for one residual each.
            variables: For each argument after the data.
            data: Numbers, with a row of any shape for each factor.
            jacobian: Called likewise; returns (N, R, C), by the steps of the variables in their
                order. Without it, derivatives are central differences.
        """
        if isinstance(variables, Variables):
            variables = [variables]
        shape = np.shape(data)[1:] if data is not None else (0,)
        rows = rows_of("data", np.empty((1, 0)) if data is None else data, shape, None)
        rows = rows_of("data", rows, shape, _count(variables, len(rows)))
        kinds = tuple(each._kind for each in variables)
        key = (residual, jacobian, kinds, shape)
        with self._lock:
            if key not in self._types:
                if not len(rows):
                    raise InputError("a new residual needs one factor or more, to show its length")
                first = residual(rows[:1].copy(), *(self.states(each[:1]) for each in variables))
                size = math.prod(np.shape(first)[1:])
                evaluate = _evaluator(residual, jacobian, kinds, shape, size)
                made = _core.Graph.make_type(
                    [kind.core for kind in kinds], size, math.prod(shape), bool(jacobian), evaluate
                )
                if len(self._types) >= self._most_types:
                    self._forget_unused_types()
                self._types[key] = made, evaluate
            return self._add(self._types[key][0], variables, rows, **options)

    def _forget_unused_types(self) -> None:
        """A loop may well make a new function each time."""
        with self._use() as core:
            self._types = {key: own for key, own in self._types.items() if not core.forget(own[0])}
            self._most_types = 2 * len(self._types) + 8

    def _add_measured(
        self,
        of_type: _core.FactorType,
        variables: list[Variables],
        measured: ArrayLike,
        options: FactorOptions,
    ) -> Factors:
        kind = variables[0]._kind
        rows = checked_rows("measured", measured, kind.shape, None)
        rows = rows_of("measured", rows, kind.shape, _count(variables, len(rows)))
        states = np.asarray(kind.core.to_states(rows)).reshape(len(rows), -1) if len(rows) else rows
        return self._add(of_type, variables, states, **options)

    def _add(
        self,
        of_type: _core.FactorType,
        variables: Sequence[Variables],
        data: NDArray[Any],
        *,
        information: ArrayLike | None = None,
        loss: Loss = None,
        level: int = 0,
    ) -> Factors:
        count, size = len(data), of_type.residuals
        among = [
            (v._all, v._indices if len(v) == count else v._indices.repeat(count)) for v in variables
        ]
        weights = np.empty(0)
        if information is not None:
            each = count if np.ndim(information) > 2 else 1
            weights = rows_of("information", information, (size, size), each)
        raw = data.reshape(-1).view(np.uint8)
        with self._use() as core:
            added = core.add_factors(
                of_type, among, count, raw, _loss(loss), weights, whole("level", level)
            )
        return Factors(np.asarray(added).reshape(-1, 3), (size, of_type.columns))

    def remove(self, handles: Variables | Factors) -> None:
        """Removes factors, or variables with their factors."""
        with self._use() as core:
            if isinstance(handles, Variables):
                core.remove_variables(handles._handles)
            else:
                core.remove_factors(expect("handles", handles, Factors)._handles)

    def clear(self) -> None:
        """Removes everything."""
        with self._use() as core:
            core.clear()
            self._types.clear()

    def set_loss(self, factors: Factors, loss: Loss) -> None:
        """Replaces their loss."""
        with self._use() as core:
            core.set_loss(expect("factors", factors, Factors)._handles, _loss(loss))

    def set_level(self, factors: Factors, level: int) -> None:
        """Moves them to another level."""
        with self._use() as core:
            core.set_level(expect("factors", factors, Factors)._handles, whole("level", level))

    def set_active(self, level: int, active: bool) -> None:
        """Switches all the factors of a level off, or on again."""
        with self._use() as core:
            core.set_active(whole("level", level), bool(active))

    def initialize_chordal(self) -> bool:
        """Moves the se2 and se3 poses that `add_relative` joins to their chordal estimate.

        Poses with a fixed coordinate stay, and so does the first of each part that has none.
        Returns False, and moves nothing, if the graph is too tangled or not finite.
        """
        with self._use() as core:
            return core.initialize_chordal()

    def solve(
        self,
        *,
        device: str = "auto",
        threads: int = 0,
        max_iterations: int = 100,
        cost_tolerance: float = 1e-6,
        method: str = "levenberg_marquardt",
        solver: str = "auto",
        elimination: str = "auto",
        jacobians: str = "auto",
        jacobi_scaling: bool = True,
        first_damping: float = 1e-3,
        on_iteration: Callable[[Iteration], bool | None] | None = None,
    ) -> Summary:
        """Minimises the cost. If `on_iteration` returns False, the search stops.

        Args:
            device: "auto", "cpu", "cuda" or "cuda:N".
            threads: On the CPU; 0 is one for each core.
            max_iterations: Steps that are tried, whether or not they are taken.
            cost_tolerance: Stop when a step lowers the cost by less than this share.
            method: Or "gauss_newton".
            solver: Or "dense", "sparse" or "conjugate_gradients".
            elimination: Or "none" or "landmarks".
            jacobians: Or "float64", "float32", "bfloat16" or "recomputed".
            jacobi_scaling: Damp each coordinate by a share of its own curvature.
            first_damping: That share, at first.
            on_iteration: Called after each iteration.
        """
        options = (
            device,
            whole("threads", threads),
            whole("max_iterations", max_iterations),
            real("cost_tolerance", cost_tolerance),
            _choice("method", method, METHODS),
            _choice("solver", solver, SOLVERS),
            _choice("elimination", elimination, ELIMINATIONS),
            _choice("jacobians", jacobians, STORAGES),
            bool(jacobi_scaling),
            real("first_damping", first_damping),
        )

        def goes_on(*fields: Any) -> bool:
            answer = on_iteration(Iteration(*fields)) if on_iteration else None
            return answer is None or bool(answer)

        with self._use() as core:
            found = core.solve(options, goes_on if on_iteration else None)
        chosen = SOLVERS[found[5]], ELIMINATIONS[found[6]], STORAGES[found[7]]
        return Summary(OUTCOMES[found[0]], *found[1:5], *chosen)

    def cost(self) -> float:
        """Of the active factors, at the current state."""
        with self._use() as core:
            return core.cost()

    def chi2(self, factors: Factors) -> Floats:
        """The e @ information @ e of each, before its loss."""
        with self._use() as core:
            return np.asarray(core.chi2(expect("factors", factors, Factors)._handles))

    def linearizations(self, factors: Factors) -> tuple[Floats, Floats]:
        """Their residuals (N, R) and Jacobians (N, R, C), without information and loss."""
        shape = expect("factors", factors, Factors)._kind
        with self._use() as core:
            residuals, jacobians = core.linearizations(factors._handles, *shape)
        return residuals.reshape(-1, shape[0]), jacobians.reshape(-1, *shape)

    def check_jacobian(
        self,
        residual: Function,
        variables: Sequence[Variables],
        data: ArrayLike | None = None,
        *,
        jacobian: Function,
    ) -> Floats:
        """How far a Jacobian for `add_factors` is from central differences now: (N, R, C)."""
        found = []
        for function in (jacobian, None):
            factors = self.add_factors(residual, variables, data, jacobian=function)
            try:
                found.append(self.linearizations(factors)[1])
            finally:
                self.remove(factors)
        return np.subtract(*found)

    def covariances(self, variables: Variables, *, device: str = "auto") -> Floats:
        """The marginal covariance (N, D, D) of each one's step.

        It is zero where that is fixed, and huge or infinite along what the factors leave open.
        """
        size = expect("variables", variables, Variables)._kind.core.dimension
        with self._use() as core:
            return np.asarray(core.covariances(variables._handles, device)).reshape(-1, size, size)

    def linearize(self, *, device: str = "auto") -> LinearModel:
        """The residuals and Jacobian of all active factors, for products and the Hessian."""
        with self._use() as core:
            return LinearModel(core.linearize(device), list(self._types.values()))


def _evaluator(
    residual: Function,
    jacobian: Function | None,
    kinds: tuple[Kind, ...],
    data_shape: tuple[int, ...],
    size: int,
) -> Callable[[int, Floats, list[Floats], bool], tuple[Floats, Floats]]:
    """Takes and gives the flat arrays of the library."""
    columns = sum(kind.core.dimension for kind in kinds)

    def checked(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Floats:
        array = np.ascontiguousarray(values, np.float64)
        if array.shape != shape and not (size == 1 and array.shape == shape[:1] + shape[2:]):
            raise InputError(f"{name}: expected it to return shape {shape}, got {array.shape}")
        return array

    def evaluate(
        count: int, data: Floats, states: list[Floats], wants: bool
    ) -> tuple[Floats, Floats]:
        arguments = [data.reshape(count, *data_shape)]
        arguments += [s.reshape(count, *k.shape) for s, k in zip(states, kinds, strict=True)]
        for argument in arguments:
            argument.flags.writeable = False
        residuals = checked("residual", residual(*arguments), (count, size))
        if not (wants and jacobian):
            return residuals, np.empty(0)
        return residuals, checked("jacobian", jacobian(*arguments), (count, size, columns))

    return evaluate
