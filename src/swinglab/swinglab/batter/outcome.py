"""What became of a ball."""

from dataclasses import dataclass

from swinglab.errors import InputError
from swinglab.parameters import checked

MAX_HEIGHT = 20.0


@dataclass(frozen=True)
class Outcome:
    """`height` is where the ball's centre met the target plane, in m, or None if it never did.

    So `Outcome(height=0.9)` arrived, `Outcome(contact=True)` was hit but fell short, and
    `Outcome(contact=False)` was missed by the bat.
    """

    contact: bool = True
    height: float | None = None

    def __post_init__(self) -> None:
        if self.height is not None:
            checked("height", self.height, "m", at_least=0, at_most=MAX_HEIGHT)
            if not self.contact:
                raise InputError("a ball that the bat missed cannot have arrived at a height")

    def __str__(self) -> str:
        if self.height is not None:
            return f"arrived at {self.height:.3f} m"
        return "fell short" if self.contact else "no contact"
