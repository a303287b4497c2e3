"""The parameters of a tail's tendons and of the winches that pull them."""

from dataclasses import dataclass

from swinglab.errors import InputError, brief
from swinglab.parameters import Parameters, parameter

MAX_TENDONS = 64


@dataclass(frozen=True)
class Tendons(Parameters):
    """Cables that winches at the base pull, through a guide at the middle of each link.

    The lists have one item for each tendon. A tail has no tendons if they are empty.
    """

    ends: tuple[int, ...] = parameter(
        (), "", "The link at whose middle each tendon is tied, counted from 1", at_least=1
    )
    y: tuple[float, ...] = parameter(
        (),
        "",
        "Each tendon's offset along a link's y, in that link's radii",
        at_least=-100,
        at_most=100,
    )
    z: tuple[float, ...] = parameter(
        (), "", "Its offset along the link's z, likewise; 0 if empty", at_least=-100, at_most=100
    )
    tension_limits: tuple[float, ...] = parameter(
        (), "N", "Each winch's largest pull", above=0, at_most=1e7
    )
    friction: float = parameter(
        0.0, "", "Coefficient of friction of a cable in its guides", at_least=0, at_most=1
    )
    spool_radius: float = parameter(
        0.01, "m", "Radius of a winch's spool", at_least=1e-4, at_most=1
    )
    cable_stiffness: float = parameter(
        5000.0, "N/m", "Stiffness of a whole cable", at_least=1e-3, at_most=1e9
    )
    servo_stiffness: float = parameter(
        0.1, "N m/rad", "Stiffness of a winch's position servo", at_least=1e-6, at_most=1e9
    )

    def check(self) -> None:
        if self.count > MAX_TENDONS:
            raise InputError(
                f"tendons.ends has {self.count} tendons, but the limit is {MAX_TENDONS}"
            )
        for name in ("y", "z", "tension_limits"):
            values = getattr(self, name)
            if len(values) != self.count and (values or name != "z"):
                raise InputError(
                    f"tendons.{name} is {brief(values)}, but must be {self.count} numbers, "
                    "one for each of tendons.ends"
                )

    @property
    def count(self) -> int:
        """The number of tendons."""
        return len(self.ends)

    @property
    def winch_stiffness(self) -> float:
        """The stiffness of a winch's servo, as its cable feels it (N/m)."""
        return self.servo_stiffness / self.spool_radius**2

    @property
    def stiffness(self) -> float:
        """The stiffness of a cable and its winch's servo in series (N/m)."""
        return 1 / (1 / self.cable_stiffness + 1 / self.winch_stiffness)
