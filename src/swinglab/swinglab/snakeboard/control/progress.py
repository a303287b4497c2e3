"""How much is left of a ride to a goal."""

import math
from typing import NamedTuple

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.control.goal_controller import GoalController
from swinglab.snakeboard.planning.path import arc_lengths

_SEARCH_STEPS = 50


class RouteProgress:
    """How far along a route the board is. The route may cross or retrace itself.

    Args:
        route: Rows of x and y (m).
        reach: How far ahead of its last place on the route the board is looked for (m).
    """

    def __init__(self, route: Array, reach: float) -> None:
        self._marks, self._places = arc_lengths(route), route @ (1, 1j)
        self._reach, self._along = reach, 0.0

    def remaining(self, place: tuple[float, ...]) -> float:
        """The way from the board's next place, back onto the route and along it to its end (m)."""
        here, length = complex(*place[:2]), float(self._marks[-1])
        nearest = _SEARCH_STEPS
        while nearest == _SEARCH_STEPS and self._along < length:
            ahead = self._along + np.linspace(0, self._reach, _SEARCH_STEPS + 1)
            nearest = int(np.argmin(np.abs(np.interp(ahead, self._marks, self._places) - here)))
            self._along = min(float(ahead[nearest]), length)
        rejoins = min(self._along + self._reach / 2, length)
        return float(abs(np.interp(rejoins, self._marks, self._places) - here)) + length - rejoins


class Outlook(NamedTuple):
    """What is left of a ride.

    Attributes:
        distance: The way along the route (m).
        seconds: How long that should take, without waits. It is 0 until there is a plan.
        poses: The waypoints that have not been passed, and the goal.
        waits: How often the board has had to stand and wait so far.
    """

    distance: float
    seconds: float
    poses: int
    waits: int


class Journey:
    """Follows a controller's ride. `route` is the way that was found before it had a plan."""

    def __init__(self, controller: GoalController, route: Array) -> None:
        self._controller, self._leg = controller, controller.leg
        self._progress = RouteProgress(route, controller.pilot.scale.length)
        self._speed, self._waits, self._was_waiting = math.inf, 0, False
        self._is_last = False
        """Whether the board is on a plan that ends at the goal."""

    def outlook(self) -> Outlook:
        """Call this several times a second, as a wait is counted only if it is seen."""
        controller, pilot = self._controller, self._controller.pilot
        if (leg := controller.leg) and leg is not self._leg:
            self._leg, self._progress = leg, RouteProgress(leg.route, pilot.scale.length)
            ride = leg.plan.ride
            covered = leg.remaining if leg.last else arc_lengths(np.c_[ride.x, ride.y])[-1]
            self._speed = covered / ride.duration if covered and ride.duration else math.inf
            self._is_last = leg.last
        if (way := controller.way) is not None:
            self._progress, self._is_last = RouteProgress(way, pilot.scale.length), False
        is_waiting = controller.phase == "waiting"
        self._waits += is_waiting and not self._was_waiting
        self._was_waiting, estimate = is_waiting, pilot.estimator.estimate
        distance = self._progress.remaining(estimate.pose)
        seconds = distance / self._speed
        if self._is_last and controller.plan:
            seconds = max(controller.plan.end - estimate.time, 0.0)
        return Outlook(distance, float(seconds), controller.via_remaining + 1, self._waits)
