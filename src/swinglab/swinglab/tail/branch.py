"""The branch that the tail holds on to, and the pull that tests its grip."""

from dataclasses import dataclass

import numpy as np

from swinglab.arrays import Array

MASS = 0.2
DRAG = 2.0
PULL = 3.0
PULL_RAMP = 0.5
FREED_AT = 2.0
PULLED_UNTIL = 4.0


@dataclass(frozen=True)
class Branch:
    """A disc that is fixed until it is freed, and then slides without turning or falling."""

    centre: complex
    radius: float
    freed_at: float = FREED_AT

    def pull(self, times: Array) -> Array:
        """The force (x, y) at each time, directed from the base to where the branch was fixed."""
        since = times - self.freed_at
        size = PULL * np.clip(since / PULL_RAMP, 0, 1) * (since < PULLED_UNTIL - FREED_AT)
        away = self.centre / abs(self.centre)
        return np.outer(size, (away.real, away.imag))
