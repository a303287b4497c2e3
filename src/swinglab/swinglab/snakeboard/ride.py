"""The record of a simulation."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from swinglab.arrays import Array
from swinglab.files import FilePath
from swinglab.snakeboard.board import JOINTS, RATE_COLUMNS, Board, Limits, State
from swinglab.tables import write_table


@dataclass(frozen=True, eq=False)
class Ride:
    """One row per time. `angles` and `rates` have the columns front, back and rotor.

    `torque` is the rotor motor's. `grip` is the coefficient of sideways friction that the more
    loaded axle needs.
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
        """Rides that each start when the one before ends, as one."""
        first, *later = rides
        names = [field.name for field in dataclasses.fields(cls) if field.name != "board"]
        columns = (
            np.concatenate([getattr(first, name), *(getattr(ride, name)[1:] for ride in later)])
            for name in names
        )
        return cls(first.board, *columns)

    @property
    def final(self) -> State:
        return State(*(float(column[-1]) for column in (self.x, self.y, self.theta, self.v)))

    @property
    def duration(self) -> float:
        return float(self.times[-1] - self.times[0])

    @property
    def peak_torque(self) -> float:
        return float(np.abs(self.torque).max())

    @property
    def peak_grip(self) -> float:
        return float(self.grip.max())

    def excess(self, limits: Limits) -> str | None:
        """The first limit that this ride passes, in words."""
        return limits.excess(self.angles, self.rates, self.peak_torque)

    def skid(self, grip: float) -> str | None:
        """A warning, if wheels with this coefficient of sideways friction would skid."""
        if self.peak_grip <= grip:
            return None
        return (
            f"the wheels would skid at {self.times[np.argmax(self.grip > grip)]:.1f} s: the ride "
            f"needs a grip of {self.peak_grip:.3g}, and ground.grip is {grip:g}"
        )

    def save(self, path: FilePath) -> None:
        """Write a CSV file, which `read_controls` can play again."""
        columns = {"t": self.times}
        columns |= dict(zip(JOINTS, self.angles.T, strict=True))
        columns |= dict(zip(RATE_COLUMNS, self.rates.T, strict=True))
        columns |= {name: getattr(self, name) for name in (*State._fields, "torque", "grip")}
        write_table(path, columns)
