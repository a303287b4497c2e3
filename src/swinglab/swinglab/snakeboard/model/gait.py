"""Sinusoidal gaits."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from swinglab.arrays import Array
from swinglab.errors import InputError, unknown_name
from swinglab.parameters import Parameters, parameter

Triple = tuple[float, float, float]

MAX_AMPLITUDE = 100.0
MAX_FREQUENCY = 100.0
MAX_PHASE = 1e6
RATIOS: dict[str, Triple] = {"resonance": (1, 1, 1), "rotation": (1, 1, 2), "parking": (2, 2, 3)}
"""The named gaits' frequencies. They drive the board along x, about z, and along y."""


@dataclass(frozen=True)
class Gait(Parameters):
    """A periodic motion: each joint's angle is `amplitude * sin(frequency * t + phase)`."""

    amplitude: Triple = parameter(
        (0.3, -0.3, 0.7), "rad", "Amplitudes", at_least=-MAX_AMPLITUDE, at_most=MAX_AMPLITUDE
    )
    frequency: Triple = parameter(
        (1.0, 1.0, 1.0), "rad/s", "Frequencies", at_least=-MAX_FREQUENCY, at_most=MAX_FREQUENCY
    )
    phase: Triple = parameter(
        (0.0, 0.0, 0.0), "rad", "Phases at t = 0", at_least=-MAX_PHASE, at_most=MAX_PHASE
    )

    @classmethod
    def named(cls, name: str) -> "Gait":
        """Look up one of the gaits of Jamieson's thesis.

        Args:
            name: One of resonance (forwards), rotation (on the spot) and parking (sideways).

        Returns:
            The gait.

        Raises:
            InputError: If the name is unknown.
        """
        if name not in RATIOS:
            raise InputError(unknown_name("gait", name, RATIOS))
        return cls(frequency=RATIOS[name])

    def sample(self, time: ArrayLike, derivative: int = 0) -> Array:
        """Evaluate the gait.

        Args:
            time: One time, or an array of times (s).
            derivative: 0 for angles (rad), 1 for rates (rad/s), 2 for accelerations (rad/s²).

        Returns:
            One value for each joint, in a row for each time if there are several.
        """
        angle = np.multiply.outer(time, self.frequency) + self.phase
        size = np.multiply(self.amplitude, np.power(self.frequency, derivative))
        wave = np.cos(angle) if derivative == 1 else np.sin(angle)
        values: Array = size * (-wave if derivative == 2 else wave)
        return values
