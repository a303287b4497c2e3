"""The simulated people: where they truly are, which no controller may see."""

from collections import deque

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError, InputError
from swinglab.snakeboard.simulation.world.person import (
    STEP,
    Person,
    StandingBoard,
    Walker,
    Wanderer,
)
from swinglab.snakeboard.simulation.world.scenery import Scenery
from swinglab.snakeboard.simulation.world.settings import WALKER, People, rows
from swinglab.snakeboard.simulation.world.walkways import RADIUS, Walkways, open_floor

START_GAP = 1.5
"""Nobody who walks at random starts nearer than this to the board's circle (m)."""
_MEMORY = 2.2
"""The crowd remembers its places for as long as the slowest sweep of a lidar takes (s)."""


class Crowd:
    """The walkers and then those who walk at random. People pass through each other.

    Attributes:
        radius: That of each person (m).
        time: The time that `places` and `velocities` are for (s).
    """

    radius = RADIUS

    def __init__(
        self, people: People, scenery: Scenery, board: complex, footprint: float, time: float
    ) -> None:
        self._settings, self._home, self.time = people, board, time
        self._wanderers: list[Wanderer] = []
        if people.count:
            walkways, random = self._walkways(scenery), np.random.default_rng(people.seed)
            far = walkways.places[abs(walkways.places - board) >= START_GAP + footprint + RADIUS]
            if not len(far):
                raise InfeasibleError(
                    f"the map has no room for people {START_GAP} m from the board"
                )
            self._wanderers = [
                Wanderer(complex(own.choice(far)), walkways, own)
                for own in random.spawn(people.count)
            ]
        walkers = [
            Walker(complex(x1, y1), complex(x2, y2), speed, pause)
            for x1, y1, x2, y2, speed, pause in rows(people.walkers, WALKER).tolist()
        ]
        self._people: list[Person] = [*walkers, *self._wanderers]
        self._stepped_to = time
        self._past = deque([self._now()] * 2, maxlen=round(_MEMORY / STEP))

    def __len__(self) -> int:
        return len(self._people)

    @property
    def places(self) -> Array:
        """The centres, as rows of x and y (m)."""
        return self.at(self.time).view(float).reshape(-1, 2)

    @property
    def velocities(self) -> Array:
        """The velocities, likewise (m/s)."""
        velocities: Array = (self._past[-1] - self._past[-2]) / STEP
        return velocities.view(float).reshape(-1, 2)

    def at(self, time: float) -> Array:
        """The centres at a recent time, as complex numbers."""
        steps = min(max(self._stepped_to - time, 0) / STEP, len(self._past) - 1)
        whole = min(int(steps), len(self._past) - 2)
        later, earlier = self._past[-1 - whole], self._past[-2 - whole]
        places: Array = later + (earlier - later) * (steps - whole)
        return places

    def advance(self, time: float, board: StandingBoard | None) -> None:
        """Walk on until then. `board` is None unless it has stood still for long enough."""
        self.time = time
        while self._people and self._stepped_to < time - 1e-9:
            for person in self._people:
                person.step(board)
            self._stepped_to += STEP
            self._past.append(self._now())

    def reroute(self, scenery: Scenery) -> None:
        """Give everybody a route that fits a changed map."""
        if self._wanderers:
            walkways = self._walkways(scenery)
            for each in self._wanderers:
                each.walk_on(walkways)

    def _walkways(self, scenery: Scenery) -> Walkways:
        floor = scenery.floor or open_floor(self._home, self._settings.reach)
        return Walkways(scenery.drawn_on(floor), self._home)

    def _now(self) -> Array:
        return np.array([each.place for each in self._people], dtype=complex)


def require_open_ways(people: People, scenery: Scenery) -> None:
    """Refuse a walker whose straight way leads through an obstacle."""
    for x1, y1, x2, y2, *_ in rows(people.walkers, WALKER):
        start, way = np.array([complex(x1, y1)]), complex(x2 - x1, y2 - y1)
        free = scenery.ranges(start, np.exp([1j * np.angle(way)]), abs(way))[0]
        if free <= abs(way):
            raise InputError(
                f"people.walkers has a way from ({x1:g}, {y1:g}) to ({x2:g}, {y2:g}), which meets "
                f"an obstacle or the map's edge after {free:.1f} m"
            )
