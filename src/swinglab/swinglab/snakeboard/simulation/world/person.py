"""How one simulated person walks. Places and velocities are complex numbers."""

import cmath
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from swinglab.snakeboard.simulation.world.walkways import Walkways

STEP = 0.05
"""People decide anew this often (s)."""
SPEEDS, ACCELERATIONS = (0.5, 1.4), (1.0, 2.0)
BERTHS = (0.03, 0.4)
"""The gap that somebody likes to keep when they round a corner (m)."""
PAUSES, WHIM_TIME = (0.5, 3.0), 10.0
"""A stop lasts so long. On average so often, somebody stops or turns to another goal (s)."""
_THERE, _AT_NODE, _FORESIGHT, _SIDESTEP = 0.05, 0.3, 6.0, 1.2
"""How near is at a goal and at a route's node, and how far people look along the route and for
something to step round (m)."""
_DEFLECTIONS = np.radians(np.arange(10, 111, 10)).tolist()
_FIRST_PROBE, _PROBE, _PATIENCE, _CLEAR_OF_BOARD = 1e-4, 0.02, 4.0, 0.03

Room = Callable[[complex], float]


class StandingBoard(NamedTuple):
    """A board that nobody walks into. A person touches it if their centre is within `reach`."""

    centre: complex
    reach: float

    def room(self, place: complex) -> float:
        return abs(place - self.centre) - self.reach - _CLEAR_OF_BOARD

    def is_hit(self, start: complex, end: complex) -> bool:
        """Whether that step leads into it. One who already overlaps it may step out."""
        return self.room(end) < min(self.room(start), -_CLEAR_OF_BOARD / 2)


class Person:
    """Somebody who heads along a route, with a bounded acceleration.

    They take a step only if they could still brake in a straight line before an obstacle.
    """

    def __init__(self, place: complex, speed: float, acceleration: float) -> None:
        self.place, self.velocity = place, 0j
        self._speed, self._acceleration = speed, acceleration
        self._route = [place]
        """The places that are still to be passed, with the goal first."""
        self._pause, self._side = 0.0, 1.0

    def _decide(self, board: StandingBoard | None) -> None:
        """Choose the route, the speed and the pause."""
        raise NotImplementedError

    def _wall_room(self, place: complex) -> float:
        return math.inf

    def step(self, board: StandingBoard | None) -> None:
        """Walk on for `STEP` seconds."""

        def room(place: complex) -> float:
            return min(self._wall_room(place), board.room(place) if board else math.inf)

        self._decide(board)
        self._pause -= STEP
        velocity = self._towards(0j if self._pause > 0 else self._wish(room))
        stopping = velocity * (STEP + abs(velocity) / (2 * self._acceleration))
        if not _is_clear(room, self.place, stopping):
            velocity = self._towards(0j)
        if board and board.is_hit(self.place, self.place + velocity * STEP):
            velocity = 0j  # The board has only just counted as standing, too late for braking.
        self.place, self.velocity = self.place + velocity * STEP, velocity

    def _towards(self, wish: complex) -> complex:
        change, most = wish - self.velocity, self._acceleration * STEP
        return wish if abs(change) <= most else self.velocity + change * most / abs(change)

    def _wish(self, room: Room) -> complex:
        """The velocity towards the route's next place, turned aside as far as it must be."""
        way, left = self._route[-1] - self.place, abs(self._route[0] - self.place)
        speed = min(self._speed, math.sqrt(self._acceleration * left))
        if not way:
            return 0j
        ahead = way * min(1, _SIDESTEP / abs(way))
        if _is_clear(room, self.place, ahead):
            return speed * way / abs(way)
        for angle in _DEFLECTIONS:
            for side in (self._side, -self._side):
                if _is_clear(room, self.place, aside := ahead * cmath.rect(1, side * angle)):
                    self._side = side
                    return speed * aside / abs(aside)
        return 0j

    def _has_arrived(self, board: StandingBoard | None) -> bool:
        """Whether they are at the goal, or beside a board that stands on it."""
        goal = self._route[0]
        if board and board.room(goal) < 0:
            return board.room(self.place) < _AT_NODE
        return abs(goal - self.place) < _THERE


class Walker(Person):
    """Somebody who walks straight to and fro, and waits before each crossing."""

    def __init__(self, start: complex, end: complex, speed: float, pause: float) -> None:
        super().__init__(start, speed, sum(ACCELERATIONS) / 2)
        self._route, self._other_end = [end], start
        self._pause = self._wait = pause

    def _decide(self, board: StandingBoard | None) -> None:
        if self._has_arrived(board):
            self._route, self._other_end = [self._other_end], self._route[0]
            self._pause = self._wait


class Wanderer(Person):
    """Somebody who walks between random places, and now and then stops or turns to another."""

    def __init__(self, place: complex, walkways: Walkways, random: np.random.Generator) -> None:
        super().__init__(place, SPEEDS[0], random.uniform(*ACCELERATIONS))
        self._random, self._berth = random, random.uniform(*BERTHS)
        self.walk_on(walkways)

    def walk_on(self, walkways: Walkways) -> None:
        """Choose a new goal and a new speed."""
        self._walkways, self._speed, self._held_up = walkways, self._random.uniform(*SPEEDS), 0.0
        self._route = walkways.route(self.place, int(self._random.integers(len(walkways.places))))

    def _wall_room(self, place: complex) -> float:
        return self._walkways.room(place)

    def _decide(self, board: StandingBoard | None) -> None:
        if self._pause > 0:
            return
        random, arrived = self._random, self._has_arrived(board)
        whim = random.random() < STEP / WHIM_TIME
        stops = (arrived or whim) and random.random() < 0.5
        if stops:
            self._pause = abs(self.velocity) / self._acceleration + random.uniform(*PAUSES)
        self._held_up += STEP
        if arrived or (whim and not stops) or self._held_up > _PATIENCE:
            self.walk_on(self._walkways)
        self._look_ahead(board)

    def _look_ahead(self, board: StandingBoard | None) -> None:
        """Head for the furthest place of the route that is in plain sight, and so cut corners."""
        route, left = self._route, len(self._route)
        while len(route) > 1 and (
            abs(route[-1] - self.place) < _AT_NODE or (board and board.room(route[-1]) < 0)
        ):
            route.pop()
        further = max(len(route) - 3, 0)
        way = route[further] - self.place
        if abs(way) < _FORESIGHT and _is_clear(self._wall_room, self.place, way, self._berth):
            del route[further + 1 :]
        if len(route) < left or (len(route) == 1 and abs(self.velocity) > SPEEDS[0] / 2):
            self._held_up = 0.0


def _is_clear(room: Room, start: complex, way: complex, gap: float = 0.0) -> bool:
    """Whether a straight way keeps that gap, or at least comes no nearer than its start is."""
    here, length, gone = room(start), abs(way), 0.0
    least = min(gap, here)
    # A way that dips inward between two probes would be chosen, and its first step then refused.
    if length and here - least < _PROBE and room(start + way * _FIRST_PROBE / length) < least:
        return False
    while (gone := gone + max(here - least, _PROBE)) < length:
        if (here := room(start + way * gone / length)) < least:
            return False
        least = max(least, min(here, 0))  # The way out of one obstacle must not lead into another.
    return room(start + way) >= least
