"""What the joints do during a simulation, and the board's answer to it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError, InputError
from swinglab.snakeboard.model.board import Noise
from swinglab.snakeboard.model.equations import Constants, direction, momentum
from swinglab.snakeboard.model.gait import Gait
from swinglab.snakeboard.model.integrator import MAX_STEPS, integrate
from swinglab.trajectory import Trajectory

TOLERANCE = 1e-11
_NOISE_WAVES = 8
_NOISE_BAND = (1.0, 10.0)


@dataclass(frozen=True, eq=False)
class JointSignal:
    """A trajectory plus any number of sinusoids: a gait, or noise."""

    trajectory: Trajectory
    waves: tuple[Gait, ...] = ()

    @classmethod
    def of(cls, controls: Gait | Trajectory, noise: Noise = Noise()) -> "JointSignal":
        if isinstance(controls, Gait):
            return cls(Trajectory.holding(np.zeros(3)), (controls, *_wander(noise)))
        if (joints := controls.positions.shape[1]) != 3:
            raise InputError(f"the snakeboard has 3 joints, but the trajectory has {joints}")
        return cls(controls, _wander(noise))

    def sample(self, time: ArrayLike, derivative: int = 0) -> Array:
        """Angles, rates (1) or accelerations (2)."""
        base = self.trajectory.sample(time, derivative)
        return sum((wave.sample(time, derivative) for wave in self.waves), base)

    @cached_property
    def table(self) -> Array:
        """For each wave, the rows amplitude, frequency and phase."""
        rows = [(wave.amplitude, wave.frequency, wave.phase) for wave in self.waves]
        return np.array(rows, dtype=np.float64).reshape(-1, 3, 3)

    def reach(self) -> Array:
        """How far each joint swings at most, at the knots."""
        swing: Array = np.abs(self.table[:, 0]).sum(axis=0)
        return swing + np.abs(self.trajectory.positions).max(axis=0)

    def momentum(self, c: Constants, time: float, v: float, rates: Array | None = None) -> float:
        """The momentum p at `time`, of a board that has the speed `v` at these or its own rates."""
        angles, rates = self.sample(time), self.sample(time, 1) if rates is None else rates
        if v and abs(direction(c, angles, rates)[0][0]) < 1e-6:
            raise InputError("a board with a platform at ±90° cannot have a forward speed")
        return float(momentum(c, angles, rates, v))

    def play(self, c: Constants, times: Array, first: ArrayLike, jamieson: bool = False) -> Array:
        """The integrator's state at each of `times`, given it at the first."""
        states = np.empty((len(times), 4))
        states[0] = first
        spline = (self.trajectory.times, self.trajectory.positions, self.trajectory.velocities)
        rows = integrate(c, jamieson, (*spline, self.table), times, states, TOLERANCE)
        if rows < len(times):
            raise InfeasibleError(
                f"after {times[rows - 1]:g} s the motion is too violent to integrate "
                f"within the limit of {MAX_STEPS:,} steps"
            )
        return states


def _wander(noise: Noise) -> tuple[Gait, ...]:
    """Sinusoids whose sum is smooth noise with the wanted standard deviation."""
    if not noise.joint:
        return ()
    random = np.random.default_rng(noise.seed)
    size = noise.joint * np.sqrt(2 / _NOISE_WAVES)
    frequencies = random.uniform(*_NOISE_BAND, (_NOISE_WAVES, 3)).tolist()
    phases = random.uniform(0, 2 * np.pi, (_NOISE_WAVES, 3)).tolist()
    return tuple(Gait((size, size, size), *each) for each in zip(frequencies, phases, strict=True))
