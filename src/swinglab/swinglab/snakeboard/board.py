"""The board, the ground under it, what its motors can do, and its state.

Triples are always (front, back, rotor). The board's x axis points at the front platform, and all
angles are anticlockwise seen from above.
"""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike

from swinglab.parameters import Parameters, checked, parameter

Model = Literal["exact", "jamieson2012"]

MODELS: tuple[Model, ...] = get_args(Model)
JOINTS = ("front", "back", "rotor")
RATE_COLUMNS = tuple(f"{joint}_rate" for joint in JOINTS)
GRAVITY = 9.81
MAX_COORDINATE = 1e6
MAX_SPEED = 100.0


@dataclass(frozen=True)
class Board(Parameters):
    """The thesis's board and rider, whose symbols are m, l, J, Jr and Jp."""

    mass: float = parameter(75.0, "kg", "Mass of board and rider", at_least=1e-3, at_most=1e4)
    half_length: float = parameter(
        0.285, "m", "From the centre to each platform's pivot", at_least=1e-3, at_most=10
    )
    body_inertia: float = parameter(
        0.22, "kg m^2", "Inertia of the crossbar about the centre", above=0, at_most=1e4
    )
    rotor_inertia: float = parameter(
        14.0, "kg m^2", "Inertia of the rotor, which stands for the rider", above=0, at_most=1e4
    )
    platform_inertia: float = parameter(
        0.013, "kg m^2", "Inertia of each platform about its pivot", at_least=0, at_most=1e4
    )

    @property
    def inertia(self) -> float:
        """I: the inertia of the whole, with the joints locked."""
        return self.body_inertia + self.rotor_inertia + 2 * self.platform_inertia


@dataclass(frozen=True)
class Ground(Parameters):
    """The floor: by default level, with no rolling friction."""

    friction: float = parameter(0.0, "", "Coefficient of rolling friction", at_least=0, at_most=1)
    slope: float = parameter(0.0, "rad", "Tilt of the floor", at_least=-0.5, at_most=0.5)
    uphill: float = parameter(0.0, "rad", "Heading in which a positive slope rises")
    grip: float = parameter(
        0.7, "", "Coefficient of sideways friction; a ride that needs more gets a warning", above=0
    )


@dataclass(frozen=True)
class Noise(Parameters):
    """Standard deviations of the errors that a simulation adds."""

    joint: float = parameter(
        0.0, "rad", "How far each joint wanders from its command", at_least=0, at_most=0.1
    )
    position: float = parameter(0.0, "m", "Error of odometry's x and y", at_least=0, at_most=10)
    heading: float = parameter(0.0, "rad", "Error of odometry's heading", at_least=0, at_most=1)
    seed: int = parameter(0, "", "The same seed gives the same noise", at_least=0, below=2**32)


@dataclass(frozen=True)
class Limits(Parameters):
    """What the motors can do. Plans stay inside these."""

    platform_angle: float = parameter(
        math.radians(80), "rad", "Largest angle of a platform", at_least=0.05, at_most=1.55
    )
    rotor_angle: float = parameter(
        math.pi / 2, "rad", "Largest angle of the rotor", at_least=0.05, at_most=100
    )
    rate: float = parameter(3.0, "rad/s", "Fastest turn of a joint", at_least=0.01, at_most=1000)
    torque: float = parameter(60.0, "N m", "Largest torque of the rotor's motor", at_least=1e-6)

    @property
    def angles(self) -> tuple[float, float, float]:
        return self.platform_angle, self.platform_angle, self.rotor_angle

    def excess(
        self,
        angles: ArrayLike,
        rates: ArrayLike,
        torque: float = 0.0,
        slack: tuple[float, float] = (1.0, 1.0),
    ) -> str | None:
        """The first limit that these rows of angles and rates, or this torque, pass, in words.

        `slack` multiplies the limits on angles and on rates.
        """
        swings, speeds = (np.abs(np.atleast_2d(each)).max(axis=0) for each in (angles, rates))
        names = ("front platform", "back platform", "rotor")
        checks = []
        for name, swing, bound, speed in zip(names, swings, self.angles, speeds, strict=True):
            checks.append((f"{name}'s angle", swing, bound, slack[0], "rad"))
            checks.append((f"{name}'s rate", speed, self.rate, slack[1], "rad/s"))
        checks.append(("rotor's torque", torque, self.torque, 1.0, "N m"))
        for what, value, limit, factor, unit in checks:
            if not value <= limit * factor + 1e-9:
                return f"the {what} reaches {value:.4g} {unit}, past the limit of {limit:.4g}"
        return None


class State(NamedTuple):
    """Where the board is (m), its unwrapped heading (rad), and its speed along its axis (m/s)."""

    x: float = 0.0
    y: float = 0.0
    theta: float = 0.0
    v: float = 0.0

    def checked(self, name: str) -> "State":
        """This state, or an InputError that calls it `name`."""
        units = ("m", "m", "rad", "m/s")
        bounds = (MAX_COORDINATE, MAX_COORDINATE, MAX_COORDINATE, MAX_SPEED)
        return State(
            *(
                checked(f"{name} {field}", value, unit, at_least=-bound, at_most=bound)
                for field, value, unit, bound in zip(self._fields, self, units, bounds, strict=True)
            )
        )

    def then(self, step: "State") -> "State":
        """`step`, given in this state's frame, in the world's."""
        cos, sin = math.cos(self.theta), math.sin(self.theta)
        x, y = self.x + cos * step.x - sin * step.y, self.y + sin * step.x + cos * step.y
        return State(x, y, self.theta + step.theta, step.v)

    def seen_from(self, origin: "State") -> "State":
        """This state in the frame of `origin`, with the heading wrapped to ±pi."""
        shift = State(self.x - origin.x, self.y - origin.y)
        x, y, *_ = State(theta=-origin.theta).then(shift)
        return State(x, y, math.remainder(self.theta - origin.theta, math.tau), self.v)
