"""For how long a job may be kept waiting."""

import math

from swinglab.errors import InfeasibleError
from swinglab.snakeboard.control.pilot import Pilot

_HEADWAY = 0.5
"""Coming so many of its lengths nearer to the goal counts as headway."""


class Patience:
    """Counts the time since the board last made headway, against `feedback.patience`."""

    def __init__(self, pilot: Pilot) -> None:
        self._pilot, self._nearest = pilot, math.inf
        self._since: float | None = None

    @property
    def waited(self) -> float:
        """That time (s)."""
        return 0.0 if self._since is None else self._pilot.tracker.time - self._since

    def rerouted(self, longer: float) -> None:
        """A new route is neither headway nor a loss of it."""
        self._nearest += longer

    def require(self, remaining: float, hindrance: str) -> None:
        """Take the way that remains (m), and raise InfeasibleError once the time is up."""
        pilot = self._pilot
        if remaining < self._nearest - _HEADWAY * pilot.scale.length:
            self._nearest, self._since = remaining, pilot.tracker.time
        elif self.waited > (most := pilot.parameters.feedback.patience):
            cause = f"it is held back by {hindrance}" if hindrance else pilot.cause
            raise InfeasibleError(
                f"the board has made no headway for {most:g} s, which is feedback.patience: {cause}"
            )
