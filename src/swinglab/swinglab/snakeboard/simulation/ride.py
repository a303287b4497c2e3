"""The record of a simulation."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from swinglab.arrays import Array
from swinglab.files import FilePath
from swinglab.snakeboard.model.board import JOINTS, RATE_COLUMNS, Board, Limits, State
from swinglab.tables import write_table


class FinalState(State):
    """A `State` that remembers the joints' rates, without which its speed gives no momentum."""

    rates: Array | None = None

    def with_rates(self, rates: Array | None) -> "FinalState":
        self.rates = rates
        return self

    def _replace(self, **changes: float) -> "FinalState":  # type: ignore[misc, override]
        return FinalState(*State(*self)._replace(**changes)).with_rates(self.rates)

    def __repr__(self) -> str:
        return repr(State(*self))


@dataclass(frozen=True, eq=False)
class Ride:
    """The record of a simulated ride. Each array has one row for each time.

    Args:
        board: The board that was ridden.
        times: The time of each row (s).
        x: Position along the floor's x axis (m).
        y: Position along its y axis (m).
        theta: Heading, not wrapped (rad).
        v: Speed along the board's axis (m/s).
        angles: The front, back and rotor joints' angles (rad).
        rates: Their rates (rad/s).
        torque: The rotor motor's torque (N m).
        grip: The coefficient of sideways friction that the more loaded axle needs.
    """

    board: Board
    times: Array
    x: Array
    y: Array
    theta: Array
    v: Array
    angles: Array
    rates: Array
    torque: Array
    grip: Array

    @classmethod
    def joined(cls, rides: Sequence["Ride"]) -> "Ride":
        """Join rides end to end.

        Args:
            rides: Rides that each start when the one before ends.

        Returns:
            The whole ride.
        """
        first, *later = rides
        names = [field.name for field in dataclasses.fields(cls) if field.name != "board"]
        columns = (
            np.concatenate([getattr(first, name), *(getattr(ride, name)[1:] for ride in later)])
            for name in names
        )
        return cls(first.board, *columns)

    @property
    def final(self) -> State:
        """The state in the last row, from which `simulate` can carry on."""
        last = (float(column[-1]) for column in (self.x, self.y, self.theta, self.v))
        return FinalState(*last).with_rates(self.rates[-1].copy())

    @property
    def duration(self) -> float:
        """The time from the first row to the last (s)."""
        return float(self.times[-1] - self.times[0])

    @property
    def speed(self) -> Array:
        """The speed of the board's centre over the floor, in whichever direction (m/s)."""
        sideways = (np.tan(self.angles[:, 0]) + np.tan(self.angles[:, 1])) / 2
        speed: Array = np.abs(self.v) * np.hypot(1, sideways)
        return speed

    @property
    def peak_torque(self) -> float:
        """The largest torque of the rotor's motor, in either direction (N m)."""
        return float(np.abs(self.torque).max())

    @property
    def peak_grip(self) -> float:
        """The largest coefficient of sideways friction that the wheels need."""
        return float(self.grip.max())

    def excess(self, limits: Limits) -> str | None:
        """Check the ride against the motors' limits.

        Args:
            limits: What the motors can do.

        Returns:
            The first limit that is passed, in words, or None.
        """
        return limits.excess(self.angles, self.rates, self.peak_torque)

    def skid(self, grip: float) -> str | None:
        """Check whether the wheels would skid.

        Args:
            grip: The floor's coefficient of sideways friction.

        Returns:
            A warning that says when they would, or None.
        """
        if math.isclose(self.peak_grip, grip, rel_tol=1e-6):  # Only a skid stops just there.
            return f"the wheels skid at {self.times[np.argmax(self.grip > 0.9999 * grip)]:.1f} s"
        if self.peak_grip <= grip:
            return None
        return (
            f"the wheels would skid at {self.times[np.argmax(self.grip > grip)]:.1f} s: the ride "
            f"needs a grip of {self.peak_grip:.3g}, and ground.grip is {grip:g}"
        )

    def columns(self) -> dict[str, Array]:
        """Lay the ride out as a table, as for `pandas.DataFrame`.

        Returns:
            The time `t`, each joint's angle and rate, the state, `torque` and `grip`, by name.
        """
        columns = {"t": self.times}
        columns |= dict(zip(JOINTS, self.angles.T, strict=True))
        columns |= dict(zip(RATE_COLUMNS, self.rates.T, strict=True))
        return columns | {name: getattr(self, name) for name in (*State._fields, "torque", "grip")}

    def save(self, path: FilePath) -> None:
        """Write the ride as a CSV file, which `read_controls` can play again.

        Args:
            path: The file to write.

        Raises:
            InputError: If it cannot be written.
        """
        write_table(path, self.columns())
