"""What the three robots' steppers share: a state, a batch, its parameters and the linearisation."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError, InputError, brief, require_known
from swinglab.parameters import Spec, checked
from swinglab.robots import ENGINES

MAX_COUNT = 100_000
MAX_PERIOD = 10.0
_DIFFERENCE_STEP = 1e-5
"""The step of the central differences, in each value's own SI unit."""


class BaseStepper:
    """A robot, or a batch of them, whose next state depends only on its state and its inputs."""

    state_names: tuple[str, ...]
    action_names: tuple[str, ...]
    push_names: tuple[str, ...]
    _start: Array
    _specs: Mapping[str, Spec]

    def __init__(self, *robot: Any, period: float, count: int | None, engine: str) -> None:
        """`robot` is the subclass's own arguments."""
        self._make = partial(type(self), *robot, period=period, count=count, engine=engine)
        require_known("engine", engine, ENGINES)
        self.period = checked("period", period, "s", at_least=1e-5, at_most=MAX_PERIOD)
        self._rows = 1
        if count is not None:
            self._rows = int(checked("count", count, above=0, at_most=MAX_COUNT))
        if count not in (None, self._rows):
            raise InputError(f"count is {count}, but must be a whole number")
        self.count, self._engine = count and self._rows, engine

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is built afresh, since an engine's arrays are views of each other."""
        return self._make, (), (self.parameters, self.state)

    def __setstate__(self, saved: tuple[dict[str, Array], Array]) -> None:
        self.vary(saved[0])
        self.state = saved[1]

    def _begin(self, parameters: Mapping[str, float]) -> None:
        """Call this last in `__init__`, with the values of all that `_specs` lets vary."""
        self._values = {name: np.full(self._rows, value) for name, value in parameters.items()}
        self._tune(range(self._rows))
        self.reset()

    def _tune(self, rows: Sequence[int]) -> None:
        """Take on `_values`, which have changed for these robots."""
        raise NotImplementedError

    def _advance(self, states: Array, actions: Array, pushes: Array) -> Array:
        """The next states. Each array has a row for each robot."""
        raise NotImplementedError

    def _check(self, states: Array) -> None:
        """Refuse states that the robot cannot be in."""

    @property
    def state(self) -> Array:
        """A copy of the whole state, in the order of `state_names`, with a row for each robot of a
        batch. Assign it back to return to that moment."""
        return self._shown(self._states).copy()

    @state.setter
    def state(self, state: ArrayLike) -> None:
        states = self._numbers("state", state, self.state_names)
        self._check(states)
        self._states = states

    @property
    def parameters(self) -> dict[str, Array]:
        """The values of all that `vary` can change, by name."""
        return {name: self._shown(values).copy() for name, values in self._values.items()}

    def reset(self, start: Mapping[str, ArrayLike] | None = None) -> Array:
        """Go back to the start. The parameters stay as they are.

        Args:
            start: Parts of the state that are to differ from the usual start, by name. Each is one
                number, or one for each robot.

        Returns:
            The state.

        Raises:
            InputError: If a name is unknown, or a value is not finite.
        """
        states = np.tile(self._start, (self._rows, 1))
        for name, values in (start or {}).items():
            require_known("part of the state", name, self.state_names)
            states[:, self.state_names.index(name)] = self._numbers(name, values)
        self.state = self._shown(states)
        return self.state

    def vary(self, parameters: Mapping[str, ArrayLike]) -> None:
        """Change parameters from now on.

        Args:
            parameters: By the names in `parameters`, one number or one for each robot.

        Raises:
            InputError: If a name is unknown or a value is out of range. Nothing changes then.
        """
        columns, changed = {}, np.zeros(self._rows, bool)
        for name, values in parameters.items():
            require_known("parameter to vary", name, self._specs)
            columns[name] = column = self._numbers(name, values)
            for extreme in (column.min(), column.max()):
                self._specs[name].convert(name, extreme)
            changed |= column != self._values[name]
        self._values |= columns
        self._tune(np.flatnonzero(changed).tolist())

    def step(self, action: ArrayLike, push: ArrayLike | None = None) -> Array:
        """Let one period pass.

        Args:
            action: The values of `action_names`, once or in a row for each robot. The motors give
                no more than their limits.
            push: Likewise those of `push_names`, which last for this period; None for no push.

        Returns:
            The new state.

        Raises:
            InputError: If a shape is wrong, or a value is not finite.
            InfeasibleError: If the simulation diverges. The state is then as it was.
        """
        self._states = self._next(self._states, *self._inputs(action, push))
        return self.state

    def linearise(self, action: ArrayLike, push: ArrayLike | None = None) -> tuple[Array, Array]:
        """Differentiate one step from the present state, by central differences.

        At a kink, such as a limit or the edge of a contact, this is the mean of the two slopes.

        Args:
            action: The action to linearise about, as for `step`.
            push: Likewise the push.

        Returns:
            The matrices A and B, for which small changes dx of the state and du of the action
            change the next state by `A @ dx + B @ du`. A batch has a pair for each robot.
        """
        actions, pushes = self._inputs(action, push)
        point, size = np.hstack((self._states, actions)), len(self.state_names)

        def after(inputs: Array) -> Array:
            return self._next(inputs[:, :size], inputs[:, size:], pushes)

        steps = _DIFFERENCE_STEP * np.eye(point.shape[1])
        differences = [after(point + each) - after(point - each) for each in steps]
        jacobian = self._shown(np.stack(differences, axis=-1) / (2 * _DIFFERENCE_STEP))
        return jacobian[..., :size], jacobian[..., size:]

    def columns(self, states: ArrayLike) -> dict[str, Array]:
        """Name the parts of states, as for `pandas.DataFrame`.

        Args:
            states: One state, a batch's, or a list of either.

        Returns:
            Each part, by its name.

        Raises:
            InputError: If they are not this robot's.
        """
        array = np.asarray(states, dtype=np.float64)
        if array.shape[-1:] != (len(self.state_names),):
            raise InputError(
                f"states is {brief(array)}, but each has {len(self.state_names)} parts"
            )
        return dict(zip(self.state_names, np.moveaxis(array, -1, 0), strict=True))

    def _next(self, states: Array, actions: Array, pushes: Array) -> Array:
        after = self._advance(states, actions, pushes)
        if not np.isfinite(after).all():
            row = np.isfinite(after).all(axis=1).argmin()
            raise InfeasibleError(f"the simulation diverged{f' in row {row}' * bool(self.count)}")
        return after

    def _inputs(self, action: ArrayLike, push: ArrayLike | None) -> tuple[Array, Array]:
        actions = self._numbers("action", action, self.action_names)
        if push is None:
            return actions, np.zeros((self._rows, len(self.push_names)))
        return actions, self._numbers("push", push, self.push_names)

    def _shown(self, rows: Array) -> Array:
        return rows if self.count else rows[0, ...]

    def _numbers(self, what: str, values: ArrayLike, names: Sequence[str] = ()) -> Array:
        """A new array with a number for each robot or, given `names`, a row of them."""
        shape = (len(names),) if names else ()
        try:
            array = np.asarray(values, dtype=np.float64)
        except (TypeError, ValueError):
            array = np.array(np.nan)
        if array.shape not in (shape, (self.count, *shape)) or not np.isfinite(array).all():
            wanted = f"the finite numbers {brief(names)}" if names else "a finite number"
            each = f", once or for each of the {self.count} robots" * bool(self.count)
            raise InputError(f"{what} is {brief(values)}, but must be {wanted}{each}")
        rows = np.empty((self._rows, *shape))
        rows[...] = array
        return rows
