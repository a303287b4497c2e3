"""The tracker's reference among people: at each knot, the cheapest of a few hundred manoeuvres."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.control.ilqr import WIDTH
from swinglab.snakeboard.control.legs import SPEED_SHARE
from swinglab.snakeboard.control.passing import rollouts, view
from swinglab.snakeboard.control.passing.corridor import WIDEST, Corridor
from swinglab.snakeboard.control.passing.rollouts import DIRECTION, SPEED
from swinglab.snakeboard.control.passing.tuning import TUNING
from swinglab.snakeboard.control.pilot import Pilot
from swinglab.snakeboard.control.references import Table, unwound, weight_row
from swinglab.snakeboard.control.tuning import TUNING as TRACKER
from swinglab.snakeboard.model.scale import STROKE

_ASIDE = [(0.0, 0.0)] + [
    (side * share * WIDEST, seconds)
    for side in (1, -1)
    for share in (0.12, 0.25, 0.45, 0.7, 1.0)
    for seconds in (2.0, math.inf)
]
"""Offsets to the left of the route (m), and for how long they are kept (s)."""
_SLOWED = [
    (1.0, 0.0, 0.0),
    *itertools.product((0.65, 0.4, 0.2, 0.0), [0.0], (1.5, math.inf)),
    (0.0, 0.0, 3.0),
    *itertools.product((0.35, 0.0), (1.0, 2.2), [math.inf]),
]
"""Shares of the top speed, and from when until when they are kept (s)."""
_MANOEUVRES = np.array(
    [(*aside, *slowed, way) for aside, slowed, way in itertools.product(_ASIDE, _SLOWED, (1, -1))]
)
_STAYING = np.array([(0.0, 0.0, 0.0, 0.0, math.inf, 1.0)])
_OFFSET, _SHARE, _SLOWS_AT, _WAY = 0, 2, 3, 5
_LOOKED_AT = slice(5, 100, 2)
"""The route's points that must be in sight. The first are under the board."""
_WEIGHTS = weight_row(TRACKER.passing_weights)


class LocalPlanner:
    """A virtual board rides the chosen manoeuvre, on a leash from the real one, which weaves.

    Args:
        waypoints: Gives how many of the corridor's waypoints are still to be passed.
        speed: If given, the board keeps to the route itself and goes forwards, no faster than this.

    Attributes:
        rows: The rollout of the chosen manoeuvre.
        danger: What its nearness to the movers costs (s).
        waited: For how long the board has made no headway (s), which the owner keeps.
    """

    def __init__(
        self, pilot: Pilot, corridor: Corridor, waypoints: Callable[[], int], speed: float = 0.0
    ) -> None:
        self._pilot, self.corridor, self._waypoints, self._speed = pilot, corridor, waypoints, speed
        on_route = (_MANOEUVRES[:, _OFFSET] == 0) & (_MANOEUVRES[:, _WAY] > 0)
        self._manoeuvres = _MANOEUVRES[on_route] if speed else _MANOEUVRES
        self._chosen, self._chosen_at = _MANOEUVRES[0], -math.inf
        self._way = -1 if pilot.tracker.state[SPEED] < 0 and not speed else 1
        self._turned_back_at = -math.inf
        self.rows = np.zeros((len(view.rollout_times(pilot)), 5))
        self.danger, self.waited, self._moved_at = 0.0, 0.0, pilot.tracker.time

    @property
    def halts(self) -> bool:
        """Whether the board is slow, and is to stand still for now."""
        speeds, scale = self.rows[:, SPEED], self._pilot.scale
        return bool(speeds[0] < TUNING.slow * scale.speed and not speeds[TRACKER.most_steps])

    @property
    def slows(self) -> bool:
        """Whether the manoeuvre holds back at once, and not only later."""
        return bool(self._chosen[_SHARE] < 1 and not self._chosen[_SLOWS_AT])

    @property
    def hindrance(self) -> str:
        """What keeps the board from riding straight on along the route, or empty text."""
        if not self._chosen[_OFFSET] and self._chosen[_SHARE] == 1:
            return self._pilot.hindrance
        times = view.rollout_times(self._pilot)
        steps = np.minimum(np.arange(len(times)), len(self.corridor.ahead) - 1)
        return self._pilot.obstacle_on(times, self.corridor.ahead[steps])

    def choose(self) -> None:
        """Choose the manoeuvre for the knot that is due, unless that has been done."""
        pilot, tracker, scale = self._pilot, self._pilot.tracker, self._pilot.scale
        if self._chosen_at == tracker.time:
            return
        if (
            tracker.centre_speed(tracker.state) > TRACKER.standing_speed * scale.speed
            or not self.halts
        ):
            self._moved_at = tracker.time
        scene = view.scene(pilot, self.waited, tracker.time - self._moved_at)
        start = self._start()
        top = self._speed or SPEED_SHARE * pilot.top_speed
        lane = self.corridor.lane(start[:2], self._waypoints(), top)
        in_sight = view.sighted_speed(pilot, self.corridor.ahead[_LOOKED_AT])
        lane = lane._replace(top_speed=min(top, max(in_sight, TUNING.slow * scale.speed)))
        manoeuvres = self._manoeuvres[np.isin(self._manoeuvres[:, _WAY], self._ways(start))]
        if start[SPEED] < TUNING.slow * scale.speed and self._is_crowded():
            manoeuvres = _STAYING
        offsets, turns_back = manoeuvres[:, _OFFSET], manoeuvres[:, _WAY] < 0
        changes = np.abs(offsets - self._chosen[_OFFSET]) + TUNING.homing * np.abs(offsets)
        extras = TUNING.switching_price * (changes + TUNING.turning_back * turns_back)
        if self.halts:
            stays = (manoeuvres == _STAYING).all(axis=1)
            eagerness = max(self.waited / TUNING.impatience, 1.0)
            extras += ~stays * TUNING.worth_starting * scale.length / top / eagerness
        best, self.danger = rollouts.best(scene, lane, start, manoeuvres, extras, self.rows)
        self._chosen, self._chosen_at = manoeuvres[best], tracker.time
        if self._chosen[_WAY] < 0:
            self._way, self._turned_back_at = -self._way, tracker.time

    def table(self, times: Array, state: Array) -> Table:
        self.choose()
        rows, targets = self.rows[1 : len(times)], np.zeros((len(times) - 1, WIDTH))
        targets[:, :3] = unwound(rows[:, :3] + (0, 0, math.pi * (self._way < 0)), state[2])
        targets[:, SPEED] = self._way * rows[:, SPEED]
        return Table(targets, np.tile(_WEIGHTS, (len(targets), 1)))

    def _start(self) -> Array:
        """Where the virtual board is now, once the leash has pulled it."""
        tracker, scale = self._pilot.tracker, self._pilot.scale
        x, y, theta, w = tracker.state[:4]
        real = np.array([x, y, theta + math.pi * (self._way < 0), max(self._way * w, 0.0)])
        knots = (tracker.time - self._chosen_at) / tracker.dt
        if knots > TRACKER.most_steps or self.halts or self._speed:
            return real
        gaps = self.rows[round(knots), :4] - real
        gaps[:2] *= min(1.0, TUNING.leash * scale.length / (math.hypot(*gaps[:2]) + 1e-9))
        gaps[DIRECTION] = math.remainder(gaps[DIRECTION], math.tau)
        most = np.array([TUNING.leash_angle, TUNING.leash_speed * scale.speed])
        gaps[DIRECTION:] = np.clip(gaps[DIRECTION:], -most, most)
        start: Array = real + gaps
        return start

    def _is_crowded(self) -> bool:
        """Whether somebody is so near that any step of theirs would touch the board."""
        tracker = self._pilot.tracker
        gaps = tracker.traffic.gaps(np.array([tracker.time]), tracker.state[:2])[:, 0]
        return bool((gaps[tracker.traffic.movers.has_moved] < TUNING.crowding).any())

    def _ways(self, start: Array) -> list[int]:
        """A slow board may go on or turn back, but not to a side on which its lidar is blind."""
        pilot = self._pilot
        speed = max(start[SPEED], abs(pilot.tracker.state[SPEED]))
        has_just_turned = pilot.tracker.time < self._turned_back_at + STROKE * pilot.scale.time
        if self._speed or has_just_turned or speed > TUNING.slow * pilot.scale.speed:
            return [1]
        step = pilot.tracker.traffic.radius * np.array([math.cos(start[2]), math.sin(start[2])])
        tracks = {way: np.array([start[:2], start[:2] + way * step]) for way in (1, -1)}
        seen = [way for way, track in tracks.items() if not pilot.tracker.traffic.hidden(track)[0]]
        return seen or [1, -1]


def prepare(pilot: Pilot) -> None:
    """Load or compile the kernels now, with a pilot that has had a knot."""
    scene, route = view.scene(pilot), np.array([(0.0, 0.0), (1.0, 0.0)])
    planner = LocalPlanner(pilot, Corridor(route, route[:0], scene), int)
    planner.choose()
    rollouts.danger(scene, planner.rows, True)
    rollouts.corner_speed(scene, 0.0, 0.0, 0.0)
