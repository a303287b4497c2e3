"""Catching corrupt legacy frames by their physics, since the format has no checksum."""

import itertools
import math
from collections import deque
from dataclasses import dataclass

from swinglab.links.uno_legacy import LegacyFrame

_CLOCK_TICKS = 2**32


@dataclass(frozen=True)
class JumpFilterTuning:
    """Which frames can follow each other."""

    noise: float = math.radians(4)  # An angle may jump by this, beyond its joint's speed (rad).
    most_periods: float = 2.5  # A frame comes at most so many frame periods after the last.
    frames_to_restart: int = 3  # So many frames in a row that agree make a new start.
    longest_period: float = 0.5  # Those may be this far apart (s).


TUNING = JumpFilterTuning()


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
        self._outliers: deque[LegacyFrame] = deque(maxlen=TUNING.frames_to_restart)

    def accepts(self, frame: LegacyFrame) -> bool:
        last = self._last
        if not (last and self._follows(last, frame, self._longest_step)):
            self._outliers.append(frame)
            steps = list(itertools.pairwise(self._outliers))
            agreeing = sum(self._follows(*step, TUNING.longest_period) for step in steps)
            if agreeing < TUNING.frames_to_restart - 1:
                self.rejected += last is not None
                return False
            self._longest_step = TUNING.most_periods * min(self._seconds(*step) for step in steps)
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
        return 0 < seconds <= longest and jump <= self._max_speed * seconds + TUNING.noise
