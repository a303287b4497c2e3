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
    """The commands to a tail's motors over time. The last holds for ever.

    Args:
        times: When each command is due, increasing from 0 (s).
        values: Servo targets, joined by cubics (rad); or, without `rates`, torques that each last
            until the next (N m). They are indexed by time, joint and, in a batch, rollout. Winches
            follow the joints, and a winch's torque is given as its cable's tension (N).
        rates: The servo targets' rates, in the same shape (rad/s).
        torque_share: How much of each motor's torque limit may be used, up to 1.

    Raises:
        InputError: If a value is not finite, the shapes differ, or the times do not increase.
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
        """Make a drive of fixed torques.

        Args:
            torques: One for each joint (N m), and then each tendon's tension (N).

        Returns:
            The drive.
        """
        return cls(np.zeros(1), np.array([torques]))

    @classmethod
    def following(cls, trajectory: Trajectory) -> "Drive":
        """Make a drive of servo targets.

        Args:
            trajectory: The targets, from time 0.

        Returns:
            The drive.
        """
        return cls(trajectory.times, trajectory.positions, trajectory.velocities)

    @property
    def trajectory(self) -> Trajectory | None:
        """The servo targets of a single drive, if it has any."""
        return None if self.rates is None else Trajectory(self.times, self.values, self.rates)

    def pick(self, rollouts: int | ArrayLike) -> "Drive":
        """Take drives out of a batch.

        Args:
            rollouts: One index, or a list of them.

        Returns:
            A single drive, or a new batch.
        """
        index = np.asarray(rollouts)
        rates = None if self.rates is None else self.rates[..., index]
        return Drive(self.times, self.values[..., index], rates, self.torque_share)
