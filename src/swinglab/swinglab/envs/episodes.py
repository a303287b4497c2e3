"""What a task gives the two forms of an environment."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from swinglab.arrays import Array
from swinglab.errors import InputError, brief
from swinglab.stepping import BaseStepper

Mask = NDArray[np.bool_]


class Progress(NamedTuple):
    """What one step brought. Each array has a row for each robot."""

    observations: Array
    rewards: Array
    ended: Mask
    info: dict[str, NDArray[Any]]


class Episodes:
    """One task on a batch of robots, each of which has its own goal and may start again alone.

    `goals` has a row for each. `spreads` has the range of each parameter that is randomised.
    """

    def __init__(
        self, stepper: BaseStepper, goal_size: int, spreads: Mapping[str, tuple[float, float]]
    ) -> None:
        self.stepper, self._spreads, self._start = stepper, spreads, stepper.state
        self.goals = np.ones((len(self._start), goal_size))

    def begin(self, random: np.random.Generator, rows: Mask, goal: Any = None) -> None:
        """Start new episodes in these rows, for random goals or for the one that is given."""
        count = int(rows.sum())
        self.goals[rows] = self._draw_goals(random, count) if goal is None else self._checked(goal)
        if self._spreads:
            values = self.stepper.parameters
            for name, (low, high) in self._spreads.items():
                values[name][rows] = random.uniform(low, high, count)
            self.stepper.vary(values)
        states = self.stepper.state
        states[rows] = self._starts(self._start[rows], self.goals[rows])
        self.stepper.state = states

    def observe(self) -> Array:
        raise NotImplementedError

    def advance(self, actions: Array) -> Progress:
        """Take a step, with actions between -1 and 1."""
        raise NotImplementedError

    def draw(self, axes: Axes, row: int) -> None:
        raise NotImplementedError

    def _draw_goals(self, random: np.random.Generator, count: int) -> Array:
        raise NotImplementedError

    def _starts(self, states: Array, goals: Array) -> Array:
        """The usual start states, changed to suit their goals."""
        return states

    def _checked(self, goal: Any) -> Array:
        size = self.goals.shape[1]
        try:
            values = np.array(goal, dtype=np.float64).reshape(size)
        except (TypeError, ValueError):
            values = np.array(np.nan)
        if not np.isfinite(values).all():
            raise InputError(
                f"goal is {brief(goal)}, but must be {size} finite number{'s' * (size > 1)}"
            )
        return values
