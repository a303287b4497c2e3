"""The board, the ground under it, what its motors can do, and its state.

Triples are always (front, back, rotor). The board's x axis points at the front platform, and all
angles are anticlockwise seen from above.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike

from swinglab.arrays import Array
from swinglab.errors import InputError
from swinglab.parameters import Parameters, checked, parameter

ModelName = Literal["exact", "jamieson2012"]

MODELS: tuple[ModelName, ...] = get_args(ModelName)
JOINTS = ("front", "back", "rotor")
RATE_COLUMNS = tuple(f"{joint}_rate" for joint in JOINTS)
PHYSICAL = ("mass", "half_length", "body_inertia", "rotor_inertia", "platform_inertia")
"""The fields of a `Board` that its motion depends on."""
GRAVITY = 9.81
MAX_COORDINATE = 1e6
MAX_SPEED = 100.0
_HALF_LENGTH = 0.285
_GYRATION = (1 / 6, 3.0)
"""The range of a board's radius of gyration, in half lengths. The thesis's board has 1.5."""
MAX_ZERO, STAMP_OFFSETS = 0.15, (-0.1, 0.5)
"""The largest error of a steering zero (rad), and the range of a stamp's (s)."""
OVERSPEED = 10.0
"""No joint can turn faster than this multiple of its rate limit."""


@dataclass(frozen=True)
class Board(Parameters):
    """The masses and size of a snakeboard with its rider.

    The defaults are from Jamieson's thesis, which calls the five values m, l, J, Jr and Jp.
    """

    mass: float = parameter(75.0, "kg", "Mass of board and rider", at_least=1e-3, at_most=1e4)
    half_length: float = parameter(
        _HALF_LENGTH, "m", "From the centre to each platform's pivot", at_least=1e-3, at_most=10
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
    radius: float = parameter(
        0.0,
        "m",
        "The circle that must stay clear of obstacles; 0 is 0.5 m, scaled with half_length",
        at_least=0,
        at_most=50,
    )

    def check(self) -> None:
        """Check that a body of this mass and size can have these inertias.

        Raises:
            InputError: If it cannot.
        """
        near, far = (share * self.half_length for share in _GYRATION)
        far = max(far, self.radius)
        least, most = self.mass * near**2, self.mass * far**2
        if not least <= self.inertia <= most:
            raise InputError(
                f"board.body_inertia + board.rotor_inertia + 2 × board.platform_inertia is "
                f"{self.inertia:.4g} kg m^2, but with a board.mass of {self.mass:g} kg and a "
                f"board.half_length of {self.half_length:g} m it must be from {least:.3g} to "
                f"{most:.3g}, as if all the mass were {near:.2g} to {far:.2g} m from the centre: "
                "give all five values of your board"
                + ", and board.radius if it reaches further"
                * (self.inertia > most)
            )

    @property
    def size(self) -> float:
        """Its length as a multiple of the default board's."""
        return self.half_length / _HALF_LENGTH

    @property
    def footprint(self) -> float:
        """The radius of the circle that must stay clear of obstacles (m)."""
        return self.radius or 0.5 * self.size

    @property
    def inertia(self) -> float:
        """The inertia of the whole about its centre, with the joints locked (kg m²)."""
        return float(locked_inertia(self.body_inertia, self.rotor_inertia, self.platform_inertia))


class _PerturbedBoard(Board):
    def check(self) -> None:
        """Errors that are drawn or estimated one by one need not fit together."""


def perturbed(board: Board, values: Mapping[str, float]) -> Board:
    """A board with some values changed by a random or estimated error, which is never refused."""
    return _PerturbedBoard(**{**board.flat(), **values})


def locked_inertia(body: Any, rotor: Any, platform: Any) -> Any:
    """Of one board, or of arrays for many."""
    return body + rotor + 2 * platform


@dataclass(frozen=True)
class Ground(Parameters):
    """The floor: by default level, with no rolling friction."""

    friction: float = parameter(0.0, "", "Coefficient of rolling friction", at_least=0, at_most=1)
    slope: float = parameter(0.0, "rad", "Tilt of the floor", at_least=-0.5, at_most=0.5)
    uphill: float = parameter(0.0, "rad", "Heading in which a positive slope rises")
    grip: float = parameter(
        0.7, "", "Coefficient of sideways friction; a ride that needs more skids", above=0
    )


@dataclass(frozen=True)
class Noise(Parameters):
    """The errors that a simulation adds. Random ones are given as standard deviations."""

    joint: float = parameter(
        0.0, "rad", "How far each joint wanders from its command", at_least=0, at_most=0.1
    )
    position: float = parameter(0.0, "m", "Error of odometry's x and y", at_least=0, at_most=10)
    heading: float = parameter(0.0, "rad", "Error of odometry's heading", at_least=0, at_most=1)
    seed: int = parameter(0, "", "The same seed gives the same noise", at_least=0, below=2**32)
    speed: float = parameter(0.0, "m/s", "Error of odometry's speeds", at_least=0, at_most=10)
    turn_rate: float = parameter(
        0.0, "rad/s", "Error of odometry's and the IMU's turning rate", at_least=0, at_most=10
    )
    delay: float = parameter(0.0, "s", "How old odometry is when it comes", at_least=0, at_most=1)
    drift: float = parameter(
        0.0,
        "",
        "Odometry's error grows by this share of the way, and this many radians a metre",
        at_least=-0.5,
        at_most=0.5,
    )


@dataclass(frozen=True)
class Offsets(Parameters):
    """Where the steering's zeros and the odometry's stamps are off."""

    front: float = parameter(
        0.0,
        "rad",
        "The front platform's true angle when its servo reads 0",
        at_least=-MAX_ZERO,
        at_most=MAX_ZERO,
    )
    back: float = parameter(
        0.0, "rad", "The same for the back platform", at_least=-MAX_ZERO, at_most=MAX_ZERO
    )
    stamp: float = parameter(
        0.0,
        "s",
        "How much older a pose is than its stamp says",
        at_least=STAMP_OFFSETS[0],
        at_most=STAMP_OFFSETS[1],
    )

    @property
    def zeros(self) -> Array:
        """What to add to the three servos' angles to get the joints' true ones (rad)."""
        return np.array([self.front, self.back, 0.0])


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
    speed: float = parameter(
        2.0, "m/s", "Top speed; a faster board or gait is braked", at_least=0.01, at_most=1000
    )
    platform_acceleration: float = parameter(
        15.0, "rad/s^2", "Largest acceleration of a platform", at_least=0.01, at_most=1e5
    )

    @property
    def angles(self) -> tuple[float, float, float]:
        """The largest angles of the front platform, the back platform and the rotor (rad)."""
        return self.platform_angle, self.platform_angle, self.rotor_angle

    def excess(
        self,
        angles: ArrayLike,
        rates: ArrayLike,
        torque: float = 0.0,
        slack: tuple[float, float] = (1.0, 1.0),
    ) -> str | None:
        """Check a motion against the limits.

        Args:
            angles: One or more rows of the three joints' angles (rad).
            rates: One or more rows of their rates (rad/s).
            torque: The rotor motor's peak torque (N m).
            slack: Factors on the limits of the angles and of the rates.

        Returns:
            The first limit that is passed, in words, or None.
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
    """The board's pose on the floor, and its speed.

    Args:
        x: Position of its centre along the floor's x axis (m).
        y: Position along the y axis (m).
        theta: Heading, anticlockwise from x and not wrapped (rad).
        v: Speed along the board's own axis (m/s).
    """

    x: float = 0.0
    y: float = 0.0
    theta: float = 0.0
    v: float = 0.0

    def checked(self, name: str) -> "State":
        """Check that the state is finite and plausible.

        Args:
            name: What an error message calls it.

        Returns:
            The same state, in floats.

        Raises:
            InputError: If a value is not finite, or is out of range.
        """
        units = ("m", "m", "rad", "m/s")
        bounds = (MAX_COORDINATE, MAX_COORDINATE, MAX_COORDINATE, MAX_SPEED)
        return State(
            *(
                checked(f"{name} {field}", value, unit, at_least=-bound, at_most=bound)
                for field, value, unit, bound in zip(self._fields, self, units, bounds, strict=True)
            )
        )

    def then(self, step: "State") -> "State":
        """Compose two poses.

        Args:
            step: A state in this one's frame.

        Returns:
            That state in the world's frame.
        """
        cos, sin = math.cos(self.theta), math.sin(self.theta)
        x, y = self.x + cos * step.x - sin * step.y, self.y + sin * step.x + cos * step.y
        return State(x, y, self.theta + step.theta, step.v)

    def seen_from(self, origin: "State") -> "State":
        """Express this state in another frame.

        Args:
            origin: That frame's pose in the world.

        Returns:
            The relative state, with its heading wrapped to ±pi.
        """
        shift = State(self.x - origin.x, self.y - origin.y)
        x, y, *_ = State(theta=-origin.theta).then(shift)
        return State(x, y, math.remainder(self.theta - origin.theta, math.tau), self.v)


def placed(rows: Array, frame: State) -> Array:
    """Rows of x, y and perhaps theta, from a frame into the one in which its pose is given."""
    places = rows[:, :2] @ (1, 1j) * np.exp(1j * frame.theta) + complex(*frame[:2])
    return np.c_[places.real, places.imag, rows[:, 2:3] + frame.theta]
