"""What a state of the controller is, and the simplest of them."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from swinglab.snakeboard.contract import Command
from swinglab.snakeboard.control.pilot import Pilot


class Outcome(Enum):
    """How a state ends. One that fails raises InfeasibleError."""

    FINISHED = auto()
    REPLAN = auto()
    STOP_AND_REPLAN = auto()
    BLOCKED = auto()
    """A new map blocks the plan, so the next may be longer."""
    GIVE_WAY = auto()
    """What the lidar shows does not suit the plan, so the local planner takes over."""


Step = Command | Outcome | None
"""What a state makes of a knot: it sends a command, ends, or waits for the next knot."""


class ControlState:
    @property
    def has_given_up(self) -> bool:
        """Whether it has sent a braking that must stand, and will fail at the next knot."""
        return False

    @property
    def hindrance(self) -> str:
        """What holds the board back, or empty text."""
        return ""

    def observe(self) -> None:
        """Called with every joint state, before any `step`."""

    def step(self) -> Step:
        """Called at the knot at which the state is entered, and at each one after it."""
        raise NotImplementedError


class Starting(ControlState):
    """Finishes at a job's first knot, when the board's state is known."""

    def step(self) -> Step:
        return Outcome.FINISHED


@dataclass
class Waiting(ControlState):
    """Sends a command, if it has one, and finishes at a later knot that is not before `until`."""

    pilot: Pilot
    command: Command | None = None
    until: float = 0.0
    _sent: bool = False

    def step(self) -> Step:
        if not self._sent:
            self._sent = True
            return self.command
        return None if self.pilot.tracker.time < self.until else Outcome.FINISHED


@dataclass
class Obeying(ControlState):
    """Follows a stream for ever, with whatever `command` gives at each knot."""

    command: Callable[[], Command]

    def step(self) -> Step:
        return self.command()
