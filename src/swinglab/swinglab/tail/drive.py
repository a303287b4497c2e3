"""What the motors are told to do over time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from swinglab.arrays import Array
from swinglab.errors import InputError
from swinglab.parameters import checked
from swinglab.trajectory import Trajectory


@dataclass(frozen=True, eq=False)
class Drive:
    """Servo targets joined by cubics or, without `rates`, torques that each last until the next.

    `values` and `rates` are indexed by time and joint, and in a batch also by rollout. The last
    value holds for ever. `torque_share` is how much of each motor's torque limit may be used.
    """

    times: Array
    values: Array
    rates: Array | None = None
    torque_share: float = 1.0

    def __post_init__(self) -> None:
        for name in ("times", "values") if self.rates is None else ("times", "values", "rates"):
            array = np.array(getattr(self, name), dtype=np.float64, order="C")
            if not np.isfinite(array).all():
                raise InputError(f"the drive's {name} must be finite")
            object.__setattr__(self, name, array)
        if self.values.ndim not in (2, 3) or self.times.shape != self.values.shape[:1]:
            raise InputError("a drive needs one row of values for each of its times")
        if self.rates is not None and self.rates.shape != self.values.shape:
            raise InputError("a drive needs one rate for each of its values")
        if not self.values.size or self.times[0] != 0 or (np.diff(self.times) <= 0).any():
            raise InputError("a drive's times must start at 0 and increase")
        share = checked("torque_share", self.torque_share, above=0, at_most=1)
        object.__setattr__(self, "torque_share", share)

    @classmethod
    def constant(cls, torques: ArrayLike) -> "Drive":
        """The same torques for ever."""
        return cls(np.zeros(1), np.array([torques]))

    @classmethod
    def following(cls, trajectory: Trajectory) -> "Drive":
        return cls(trajectory.times, trajectory.positions, trajectory.velocities)

    @property
    def trajectory(self) -> Trajectory | None:
        """The servo targets of a single drive, if it has any."""
        return None if self.rates is None else Trajectory(self.times, self.values, self.rates)

    def pick(self, rollouts: int | ArrayLike) -> "Drive":
        """One drive of a batch, or a new batch of the listed ones."""
        index = np.asarray(rollouts)
        rates = None if self.rates is None else self.rates[..., index]
        return Drive(self.times, self.values[..., index], rates, self.torque_share)
