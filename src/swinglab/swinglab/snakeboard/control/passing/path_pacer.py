"""Slowing down on a user's path, which the board may not leave to pass anybody."""

import math

import numpy as np

from swinglab.snakeboard.control.passing import view
from swinglab.snakeboard.control.passing.corridor import Corridor
from swinglab.snakeboard.control.passing.local_planner import LocalPlanner
from swinglab.snakeboard.control.passing.patience import Patience
from swinglab.snakeboard.control.passing.rollouts import REMAINING, SPEED
from swinglab.snakeboard.control.path_follower import PathFollower
from swinglab.snakeboard.control.pilot import Pilot
from swinglab.snakeboard.control.tuning import TUNING
from swinglab.snakeboard.model.board import placed

_POINTS = 60
_ENDING = 0.3
"""Rollouts stop short of a route's end, so its last so many lengths are left to the follower."""


class PathPacer:
    """Sets the follower's `allowed_speed` to that of the local planner's best manoeuvre."""

    def __init__(self, pilot: Pilot, follower: PathFollower) -> None:
        self._pilot, self._follower, self._patience = pilot, follower, Patience(pilot)
        self._planner: LocalPlanner | None = None

    @property
    def hindrance(self) -> str:
        return self._planner.hindrance if self._planner else ""

    def step(self) -> None:
        """Raise InfeasibleError if the board has waited for too long."""
        pilot, follower, times = self._pilot, self._follower, view.rollout_times(self._pilot)
        along, length = follower.fix.along, follower.path.length
        reach = follower.speed * np.ptp(times) + 3 * pilot.scale.length
        self._patience.require(length - along, self.hindrance)
        if length - along < _ENDING * pilot.scale.length:
            follower.allowed_speed = math.inf
            return
        marks = np.linspace(along, min(along + reach, length), _POINTS)
        route = placed(follower.path.poses(marks), follower.frame())[:, :2]
        corridor = Corridor(route, np.zeros((0, 2)), view.scene(pilot))
        planner = self._planner = self._planner or LocalPlanner(
            pilot, corridor, int, follower.speed
        )
        planner.corridor, planner.waited = corridor, self._patience.waited
        planner.choose()
        speed, remaining = planner.rows[TUNING.most_steps, [SPEED, REMAINING]]
        is_ending = remaining < 2 * _ENDING * pilot.scale.length + speed**2 / pilot.thrust
        follower.allowed_speed = math.inf if is_ending and not planner.slows else speed
