"""The route that the local planner rides, which is found again in the background as needed."""

import dataclasses
import math
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.control.checks import GoalChecker, ObstacleChecker
from swinglab.snakeboard.control.passing import view
from swinglab.snakeboard.control.passing.corridor import Corridor
from swinglab.snakeboard.control.pilot import Pilot
from swinglab.snakeboard.control.states.planning import Submit
from swinglab.snakeboard.maps.occupancy import BlockedError, Map
from swinglab.snakeboard.model.board import State
from swinglab.snakeboard.planning.plan import Request, centred

_PERIOD = 1.0
"""The least time between two searches (s)."""
_ROOMY = 0.3
"""A route that a new obstacle leaves less room than this, in lengths, is searched for again."""
_MOVED = 0.1
"""A goal that has moved by so many of the board's lengths needs a new route."""


class Way(NamedTuple):
    """`blockage` is why the route ignores what the lidar has seen, or empty text."""

    route: Array
    via: Array
    blockage: str = ""


class Router:
    """Call `update` at each knot. `corridor` is None until there is a route."""

    def __init__(self, pilot: Pilot, submit: Submit, goal: GoalChecker, known: Way | None) -> None:
        self._pilot, self._submit, self._goal = pilot, submit, goal
        self._maps, self._asked_at = ObstacleChecker(pilot), -math.inf
        self._work: Future[Way] | None = None
        self.corridor = known and Corridor(known.route, known.via, view.scene(pilot))
        self.blockage = ""
        self._has_narrowed = bool(
            self.corridor and self.corridor.room < _ROOMY * pilot.scale.length
        )

    def update(self, is_stuck: bool) -> None:
        """Raise BlockedError if not even the given map has a route."""
        pilot, goal, corridor = self._pilot, self._goal.pose, self.corridor
        assert goal is not None
        if self._maps.new_map() and corridor:
            before = min(corridor.room, _ROOMY * pilot.scale.length)
            corridor.survey(view.scene(pilot))
            self._has_narrowed |= corridor.room < before
        moved = corridor and math.dist(corridor.ahead[-1], goal[:2]) > _MOVED * pilot.scale.length
        is_poor = corridor is None or self._has_narrowed or moved or self.blockage or is_stuck
        if is_poor and not self._work and pilot.tracker.time > self._asked_at + _PERIOD:
            self._asked_at, self._work = pilot.tracker.time, self._search(goal)
            self._has_narrowed = False
        if self._work and self._work.done():
            work, self._work = self._work, None
            route, via, self.blockage = work.result()
            self.corridor = Corridor(route, via, view.scene(pilot))
            self._has_narrowed |= self.corridor.room < 0  # The floor has changed meanwhile.

    def _search(self, goal: State) -> Future[Way]:
        pilot = self._pilot
        request = Request(
            centred(State(*self._start())),
            goal,
            pilot.parameters.board,
            floor=pilot.floor,
            via=self._goal.via,
            passed=self._goal.passed,
        )
        return self._submit(partial(_find_way, request, pilot.map))

    def _start(self) -> Array:
        """The board's place, or one beside it if it has come nearer to something than routes go."""
        pilot, radius = self._pilot, self._pilot.parameters.board.footprint
        ring = 0.3 * radius * np.append(0, np.exp(1j * np.linspace(0, math.tau, 12)))
        places: Array = pilot.tracker.state[:2] + np.c_[ring.real, ring.imag]
        room = pilot.floor.clearance(places) if pilot.floor else np.zeros(1)
        start: Array = places[np.argmax(np.minimum(room, 1.1 * radius))]
        return start


def _find_way(request: Request, given: Map | None) -> Way:
    """What only the lidar has seen may go away, so the board rides up to it and waits."""
    try:
        return Way(request.route(), request.via)
    except BlockedError as error:
        return Way(dataclasses.replace(request, floor=given).route(), request.via, str(error))
