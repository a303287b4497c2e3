"""Which of the maps that keep coming to prepare next, and how long a goal waits for one."""

import math
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")

PATIENCE = 2.0
"""For so many seconds of a burst of maps, a goal waits for the newest of them."""
_PAUSE = 0.5
"""A map that comes this many seconds after the last was ready begins a new burst."""


class MapQueue(Generic[T]):
    """Holds the one map that is next. The map that is being prepared is never given up.

    Args:
        clock: Gives a steady time (s).
    """

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock, self._busy = clock, False
        self._next: T | None = None
        self._burst_began = self._finished = -math.inf

    @property
    def worth_waiting(self) -> bool:
        """Whether the first map of a burst is being prepared, or a later one of a short burst."""
        is_first = self._finished < self._burst_began
        return self._busy and (is_first or self._clock() < self._burst_began + PATIENCE)

    def put(self, floor: T) -> bool:
        """Take a new map, and say whether it displaces one that was waiting."""
        if not self._busy and (now := self._clock()) > self._finished + _PAUSE:
            self._burst_began = now
        displaced, self._next = self._next, floor
        return displaced is not None

    def begin(self) -> T | None:
        """The map to prepare now, if one is waiting and none is being prepared."""
        if self._busy:
            return None
        floor, self._next = self._next, None
        self._busy = floor is not None
        return floor

    def finish(self) -> None:
        """The map that `begin` gave is ready, or has been refused."""
        self._busy, self._finished = False, self._clock()
