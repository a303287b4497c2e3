"""Catching corrupt legacy frames by their physics, since the format has no checksum."""

import itertools
import math
from collections import deque

from swinglab.links.uno_legacy import LegacyFrame

_CLOCK_TICKS = 2**32
_LONGEST_PERIOD = 0.5
_MOST_PERIODS = 2.5
_NOISE = math.radians(4)
_FRAMES_TO_RESTART = 3


class JumpFilter:
    """Accepts a frame that can follow the last one accepted.

    After a true gap, jump or restart none can. Three in a row that agree then make a new start.
    """

    def __init__(self, tick: float, max_speed: float) -> None:
        self.rejected = 0
        self.elapsed: float | None = None
        """Between the last two frames accepted; None if the clock restarted between them."""
        self._tick, self._max_speed = tick, max_speed
        self._last: LegacyFrame | None = None
        self._longest_step = 0.0
        self._outliers: deque[LegacyFrame] = deque(maxlen=_FRAMES_TO_RESTART)

    def accepts(self, frame: LegacyFrame) -> bool:
        last = self._last
        if not (last and self._follows(last, frame, self._longest_step)):
            self._outliers.append(frame)
            steps = list(itertools.pairwise(self._outliers))
            if (
                sum(self._follows(*step, _LONGEST_PERIOD) for step in steps)
                < _FRAMES_TO_RESTART - 1
            ):
                self.rejected += last is not None
                return False
            self._longest_step = _MOST_PERIODS * min(self._seconds(*step) for step in steps)
        elapsed = self._seconds(last, frame) if last else math.inf
        self.elapsed = elapsed if elapsed < self._tick * _CLOCK_TICKS / 2 else None
        self._last = frame
        self._outliers.clear()
        return True

    def _seconds(self, before: LegacyFrame, after: LegacyFrame) -> float:
        return (after.timestamp - before.timestamp) % _CLOCK_TICKS * self._tick

    def _follows(self, before: LegacyFrame, after: LegacyFrame, longest: float) -> bool:
        seconds = self._seconds(before, after)
        turns = after.shoulder_deg - before.shoulder_deg, after.elbow_deg - before.elbow_deg
        jump = math.radians(max(abs(math.remainder(turn, 360)) for turn in turns))
        return 0 < seconds <= longest and jump <= self._max_speed * seconds + _NOISE
