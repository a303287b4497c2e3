"""What became of a ball."""

from dataclasses import dataclass

from swinglab.errors import InputError
from swinglab.parameters import checked

MAX_HEIGHT = 20.0


@dataclass(frozen=True)
class Outcome:
    """What became of a ball.

    `Outcome(height=0.9)` arrived, `Outcome(contact=True)` was hit but fell short, and
    `Outcome(contact=False)` was missed by the bat.

    Args:
        contact: Whether the bat touched it.
        height: Where its centre met the target's plane (m), or None if it never did.
        uncertainty: That height's standard deviation (m); 0 for one measured by hand.

    Raises:
        InputError: If the height is out of range, or is given without contact.
    """

    contact: bool = True
    height: float | None = None
    uncertainty: float = 0.0

    def __post_init__(self) -> None:
        checked("uncertainty", self.uncertainty, "m", at_least=0, at_most=MAX_HEIGHT)
        if self.height is not None:
            checked("height", self.height, "m", at_least=0, at_most=MAX_HEIGHT)
            if not self.contact:
                raise InputError("a ball that the bat missed cannot have arrived at a height")

    def __str__(self) -> str:
        if self.height is not None:
            within = f" ± {self.uncertainty:.3f}" if self.uncertainty else ""
            return f"arrived at {self.height:.3f}{within} m"
        return "fell short" if self.contact else "no contact"
