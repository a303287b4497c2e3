"""The parameters of the simulated lidar and people."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InputError
from swinglab.parameters import Parameters, parameter

DISC = ("x", "y", "radius")
BOX = ("x", "y", "length", "width", "heading")
WALKER = ("x1", "y1", "x2", "y2", "speed", "pause")
"""The columns of the lists that hold several things."""
REACHES, MAX_PEOPLE, _TOP_SPEED = (3.0, 100.0), 200, 10.0


def rows(values: tuple[float, ...], columns: tuple[str, ...]) -> Array:
    """A flat list as a table. A ROS parameter cannot hold a list of lists."""
    return np.array(values, dtype=float).reshape(-1, len(columns))


def require_rows(
    name: str, values: tuple[float, ...], columns: tuple[str, ...], positive: tuple[str, ...]
) -> None:
    """Refuse a list that does not fill its last row, or has a size or speed that is not above 0."""
    if len(values) % len(columns):
        raise InputError(
            f"{name} has {len(values)} numbers, but needs {len(columns)} for each entry: "
            + ", ".join(columns)
        )
    for column in positive:
        if (least := min(values[columns.index(column) :: len(columns)], default=1)) <= 0:
            raise InputError(f"{name} has a {column} of {least:g}, but it must be above 0")


@dataclass(frozen=True)
class Lidar(Parameters):
    """A simulated planar lidar on the board."""

    enabled: bool = parameter(False, "", "Whether the simulated board has a lidar")
    rate: float = parameter(10.0, "Hz", "How often it gives a scan", at_least=0.5, at_most=100)
    beams: int = parameter(720, "", "How many ranges a scan has", at_least=2, at_most=10_000)
    field_of_view: float = parameter(
        math.tau, "rad", "The angle that they cover, about its x axis", above=0, at_most=6.2832
    )
    range_min: float = parameter(0.1, "m", "Anything nearer reads -inf", at_least=0)
    range_max: float = parameter(12.0, "m", "Anything further reads inf", above=0, at_most=1000)
    noise: float = parameter(0.01, "m", "Standard deviation of a range", at_least=0, at_most=1)
    mount: tuple[float, float, float, float] = parameter(
        (0.0, 0.0, 0.2, 0.0),
        "m, m, m, rad",
        "Its x, y, z and yaw on the board",
        at_least=-50,
        at_most=50,
    )
    upside_down: bool = parameter(False, "", "Whether it is rolled over, and so turns clockwise")
    latency: float = parameter(
        0.0, "s", "How long after its last beam a scan comes", at_least=0, at_most=5
    )
    sweep_time: float = parameter(
        0.0, "s", "How long a scan takes, while the board and the people move on", at_least=0
    )
    dropouts: float = parameter(0.0, "", "The share of beams that are lost", at_least=0, at_most=1)
    dropped_as: Literal["infinite", "invalid", "zero"] = parameter(
        "infinite", "", "Whether a lost beam reads inf, NaN or 0"
    )
    body: tuple[float, ...] = parameter(
        (),
        "m",
        "Parts of the board that it sees: x, y and radius of each, in the board's frame",
        at_least=-50,
        at_most=50,
    )

    def check(self) -> None:
        """Check that the ranges and the times fit together.

        Raises:
            InputError: If they do not.
        """
        require_rows("lidar.body", self.body, DISC, ("radius",))
        if self.range_min >= self.range_max:
            raise InputError(
                f"lidar.range_min is {self.range_min:g} m, but must be below lidar.range_max, "
                f"which is {self.range_max:g} m"
            )
        if self.sweep_time * self.rate > 1 + 1e-9:
            raise InputError(
                f"lidar.sweep_time is {self.sweep_time:g} s, but at a lidar.rate of "
                f"{self.rate:g} Hz it can be at most {1 / self.rate:.3g} s"
            )


@dataclass(frozen=True)
class People(Parameters):
    """Simulated people, whom the controller can know of only through the lidar."""

    count: int = parameter(
        0, "", "How many walk between random places", at_least=0, at_most=MAX_PEOPLE
    )
    seed: int = parameter(0, "", "The same seed gives the same walks", at_least=0, below=2**32)
    reach: float = parameter(
        10.0,
        "m",
        "Without a map, how far from the board's start they go",
        at_least=REACHES[0],
        at_most=REACHES[1],
    )
    walkers: tuple[float, ...] = parameter(
        (),
        "m, m, m, m, m/s, s",
        "More, who walk straight to and fro: x1, y1, x2, y2, speed and pause at the ends, for each",
        at_least=-1e6,
        at_most=1e6,
    )

    def check(self) -> None:
        """Check the walkers.

        Raises:
            InputError: If one is incomplete, or has an impossible speed or pause.
        """
        require_rows("people.walkers", self.walkers, WALKER, ("speed",))
        for *_, speed, pause in rows(self.walkers, WALKER):
            if speed > _TOP_SPEED or pause < 0:
                raise InputError(
                    f"people.walkers has a speed of {speed:g} m/s and a pause of {pause:g} s, but "
                    f"a speed is at most {_TOP_SPEED:g} and a pause at least 0"
                )
