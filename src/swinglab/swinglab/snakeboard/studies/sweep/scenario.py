"""One run's inputs, and the names by which a sweep varies them."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InputError, unknown_name
from swinglab.snakeboard.model.board import JOINTS, PHYSICAL, Board, Ground, ModelName, Noise, State
from swinglab.snakeboard.model.gait import Gait
from swinglab.snakeboard.simulation.open_loop import simulate
from swinglab.snakeboard.simulation.ride import Ride

_GROUND = ("friction", "slope", "uphill")
COLUMNS = {
    **{f"{joint}.{name}": spec.unit for name, spec in Gait.specs().items() for joint in JOINTS},
    **{f"board.{name}": Board.specs()[name].unit for name in PHYSICAL},
    **{f"initial.{n}": u for n, u in zip(State._fields, ("m", "m", "rad", "m/s"), strict=True)},
    "duration": "s",
    **{f"ground.{name}": Ground.specs()[name].unit for name in _GROUND},
}
"""The name and unit of each number in a case. The kernel reads them in this order."""

UNITS = {
    **COLUMNS,
    **{f"platforms.{name}": spec.unit for name, spec in Gait.specs().items()},
    "tempo": "",
}
"""Everything that a sweep can vary, with its unit."""


@dataclass(frozen=True)
class Scenario:
    """One run of a gait, which a sweep varies.

    Args:
        gait: What the joints do.
        duration: How long they do it (s).
        board: The board's mass and size.
        initial: Its state at the start, with the joints already moving as the gait has them.
        model: "exact", or "jamieson2012" for the thesis's program with its errata.
        ground: The floor's friction and slope.
        noise: The errors of the joints.
    """

    gait: Gait = Gait()
    duration: float = 30.0
    board: Board = Board()
    initial: State = State()
    model: ModelName = "exact"
    ground: Ground = Ground()
    noise: Noise = Noise()

    def ride(self, step: float = 0.01) -> Ride:
        """Simulate this scenario.

        Args:
            step: The longest time between rows (s).

        Returns:
            The ride.
        """
        world = {f.name: getattr(self, f.name) for f in dataclasses.fields(self)[2:]}
        world["initial"] = State(*self.initial)
        return simulate(self.gait, self.duration, step=step, **world)

    def cases(self, values: Mapping[str, Array]) -> Array:
        """Lay out variations of the scenario for the sweep's kernel.

        Args:
            values: Equally long arrays, by the names that `run_sweep` takes.

        Returns:
            One row of numbers for each place in the arrays.

        Raises:
            InputError: If a name is unknown, or two set the same number.
        """
        row = (
            *np.ravel(dataclasses.astuple(self.gait)),
            *(getattr(self.board, name) for name in PHYSICAL),
            *self.initial,
            self.duration,
            *(getattr(self.ground, name) for name in _GROUND),
        )
        cases = np.tile(row, (max(map(len, values.values()), default=1), 1))
        owners: dict[str, str] = {}
        for name, column_values in values.items():
            for column, factor in self._factors(name).items():
                if owners.setdefault(column, name) != name:
                    raise InputError(f"{owners[column]} and {name} would both set {column}")
                cases[:, list(COLUMNS).index(column)] = factor * column_values
        return cases

    def at(self, values: Mapping[str, float]) -> "Scenario":
        """Pick one point of a sweep.

        Args:
            values: One value for each varied name.

        Returns:
            The scenario with those values.

        Raises:
            InputError: If a name is unknown, or a value is out of range.
        """
        (case,) = self.cases({name: np.array([value]) for name, value in values.items()})
        gait, board, initial, duration, ground = np.split(case, np.cumsum((9, 5, 4, 1)))
        return dataclasses.replace(
            self,
            gait=Gait(*gait.reshape(3, 3)),
            duration=float(duration[0]),
            board=self.board.updated(dict(zip(PHYSICAL, board, strict=True))),
            initial=State(*initial.tolist()),
            ground=self.ground.updated(dict(zip(_GROUND, ground, strict=True))),
        )

    def _factors(self, name: str) -> dict[str, float]:
        """The columns that a varied value goes into, each with a factor on it."""
        if name not in UNITS:
            raise InputError(unknown_name("sweep parameter", name, UNITS))
        if name == "tempo":
            frequencies = zip(JOINTS, self.gait.frequency, strict=True)
            return {f"{joint}.frequency": frequency for joint, frequency in frequencies}
        group, _, quantity = name.partition(".")
        if group == "platforms":
            mirror = -1.0 if quantity == "amplitude" else 1.0
            return {f"front.{quantity}": 1.0, f"back.{quantity}": mirror}
        return {name: 1.0}
