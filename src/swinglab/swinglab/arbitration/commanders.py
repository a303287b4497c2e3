"""What the arbiter chooses between: goals, and streams such as `cmd_vel`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from swinglab.arbitration.results import Result

_SLOWEST_PERIOD = 1.5
"""Messages that are more seconds apart than this are separate commands, and not one stream."""
_QUICK_PRESSES = 3
"""This many commands in quick succession are still key presses."""


class Commander(Protocol):
    """A goal, or one spell of a stream. It commands the robot only between `start` and `end`."""

    name: str

    def start(self) -> None:
        """Take over the robot, or raise a SwinglabError and change nothing."""

    def brake(self, cause: Result) -> Result | None:
        """Bring the robot to rest. Return how that went, or None to tell `Arbiter.finish` later."""

    def end(self, result: Result) -> None:
        """Report the result. This is called once, and also for a goal that never started."""


@dataclass(eq=False)
class Stream:
    """A source of commands that come again and again.

    Attributes:
        name: Its topic.
        timeout: The silence that counts as a pause (s).
        new_commander: Makes what commands the robot, each time the stream takes over.
        priority: It cannot take over from a stream of higher priority.
        brakes_on_silence: False if each command ends at rest, and is to be played to that end.
        must_pause: Whether it is refused until it has paused.
        key_timeout: How long a command holds if it is a key press (s). Commands that follow one
            another within `timeout`, as those of a key that is held down do, are not.
    """

    name: str
    timeout: float
    new_commander: Callable[[], Commander]
    priority: int = 0
    brakes_on_silence: bool = True
    must_pause: bool = False
    key_timeout: float = 0.0
    heard_at: float = -math.inf
    _period: float = 0.0
    _in_a_row: int = 0

    def has_fallen_silent(self, now: float) -> bool:
        """Whether its last command has run out."""
        is_key_press = self._in_a_row <= _QUICK_PRESSES
        return now - self.heard_at > max(self.timeout, self.key_timeout * is_key_press)

    def is_flowing(self, now: float) -> bool:
        """A slow stream has not paused merely because its next message is not yet due."""
        return now - self.heard_at <= max(self.timeout, 2 * self._period)

    def hear(self, now: float) -> None:
        self.must_pause &= self.is_flowing(now)
        gap, self.heard_at = now - self.heard_at, now
        self._period = gap if gap <= _SLOWEST_PERIOD else 0.0
        self._in_a_row = self._in_a_row + 1 if gap <= self.timeout else 1

    def pause(self) -> None:
        self.heard_at = -math.inf
