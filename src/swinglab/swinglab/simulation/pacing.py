"""A simulated clock waits for its controller, so that a fast run behaves as one in real time."""

import math
from collections.abc import Callable

_CREEP_PERIOD, _CREEP = 0.05, 0.005
"""A clock that creeps goes on by `_CREEP` seconds in each `_CREEP_PERIOD` that it is held."""
_COMMAND_TIMEOUT = 1.5
"""The seconds after which a command that has not come is taken to have been refused."""
_SAME_TIME = 1e-4


class ClockHold:
    """How far a simulator may run. Times are the simulator's, in seconds.

    Args:
        clock: Gives a steady time (s).
        lockstep: Whether to wait for ever, and exactly. Otherwise a held clock creeps, so that no
            topic falls silent, and a command is awaited only for a while.
    """

    def __init__(self, clock: Callable[[], float], lockstep: bool = False) -> None:
        self._clock, self._lockstep = clock, lockstep
        self._until, self._commanded, self._moved_at = math.inf, 0.0, 0.0
        self._waiting: list[tuple[float, float, float]] = []

    def allow(self, until: float, after: float = 0.0) -> None:
        """Let the clock run to `until`, once a command stamped `after` or later has come."""
        if self._until == math.inf:
            self._until = 0.0
        self._waiting.append((until, after, self._clock() + _COMMAND_TIMEOUT))

    @property
    def is_held(self) -> bool:
        """Whether a clock in lockstep still waits for its command."""
        return self.limit(0.0, math.inf) < math.inf

    def release(self) -> None:
        self._until, self._waiting = math.inf, []

    def note_command(self, stamp: float) -> None:
        self._commanded = stamp or self._commanded

    def limit(self, present: float, wanted: float) -> float:
        """The time that the clock may go to now, on its way from `present` to `wanted`."""
        now = self._clock()
        for entry in list(self._waiting):
            until, after, deadline = entry
            if after <= self._commanded + _SAME_TIME or (now > deadline and not self._lockstep):
                self._until = until
                self._waiting.remove(entry)
        allowed = self._until if self._until > present + _SAME_TIME else present
        if not self._lockstep and allowed == present and now > self._moved_at + _CREEP_PERIOD:
            allowed += _CREEP
        if allowed > present:
            self._moved_at = now
        return min(wanted, allowed)
