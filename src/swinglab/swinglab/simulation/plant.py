"""The one interface of the three simulated robots."""

from typing import Any, Protocol, runtime_checkable


@runtime_checkable
class Plant(Protocol):
    """A simulated robot that moves only when time is let pass. It has no clock of its own."""

    @property
    def time(self) -> float:
        """The seconds since the start. They never run backwards, even through a `reset`."""

    def command(self, *command: Any, **options: Any) -> object:
        """Replace the last command. No time passes. Each robot has its own kind of command."""

    def advance(self, seconds: float) -> None:
        """Let this long pass under the last command. With zero or less, nothing happens."""

    def read(self) -> object:
        """What the sensors say now, with their noise. No time passes."""

    def reset(self) -> None:
        """Go back to the initial state, and forget the last command. No time passes."""
