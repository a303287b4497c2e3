"""Riding by the local planner, until the goal is near and the way to it is clear."""

import math

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.snakeboard.control.checks import GoalChecker
from swinglab.snakeboard.control.passing import rollouts
from swinglab.snakeboard.control.passing.corridor import WIDEST
from swinglab.snakeboard.control.passing.local_planner import LocalPlanner
from swinglab.snakeboard.control.passing.patience import Patience
from swinglab.snakeboard.control.passing.router import Router
from swinglab.snakeboard.control.passing.tuning import TUNING
from swinglab.snakeboard.control.pilot import Pilot
from swinglab.snakeboard.control.references import Brake
from swinglab.snakeboard.control.states.base import ControlState, Outcome, Step

_SHORTEST = 1.0
"""It lasts at least this long, so that it does not take turns with the optimiser (s)."""
_STUCK = 4.0
"""After this long without headway the route is searched for again (s)."""
_STRAY = 2.0
"""The board may stray from its route by so many of its lengths more than any manoeuvre does."""


class Passing(ControlState):
    """Passes people, slows at blind corners, or stands and waits."""

    def __init__(self, pilot: Pilot, router: Router, goal: GoalChecker, patience: Patience) -> None:
        self._pilot, self._router, self._goal, self._patience = pilot, router, goal, patience
        self._began = pilot.tracker.time
        self._planner: LocalPlanner | None = None
        self._brake: Brake | None = None

    @property
    def is_waiting(self) -> bool:
        return self._brake is not None

    @property
    def course(self) -> Array | None:
        """Rows of x and y that the board means to ride next."""
        return self._planner.rows[:, :2] if self._planner else None

    @property
    def way(self) -> Array | None:
        """Rows of x and y of the route from the board to the goal, once there is one."""
        return self._router.corridor.ahead if self._router.corridor else None

    @property
    def hindrance(self) -> str:
        if self._router.blockage:
            return f"something that is not on the map ({self._router.blockage})"
        return self._planner.hindrance if self._planner else ""

    def step(self) -> Step:
        pilot, router, patience = self._pilot, self._router, self._patience
        router.update(is_stuck=patience.waited > _STUCK)
        if (corridor := router.corridor) is None:
            return pilot.track(pilot.reference) if pilot.reference else self._wait()
        planner = self._planner = self._planner or LocalPlanner(pilot, corridor, self._waypoints)
        before, planner.corridor, planner.waited = planner.corridor, corridor, patience.waited
        planner.choose()
        patience.rerouted(corridor.remaining - before.remaining)
        patience.require(corridor.remaining, self.hindrance)
        stray = math.dist(pilot.tracker.state[:2], corridor.ahead[0])
        if stray > WIDEST + _STRAY * pilot.scale.length:
            raise InfeasibleError(f"the board is {stray:.1f} m off its route: {pilot.cause}")
        if self._may_dock(planner):
            return Outcome.FINISHED
        if planner.halts:
            return self._wait()
        self._brake = None
        return pilot.track(planner)

    def _waypoints(self) -> int:
        return len(self._goal.via)

    def _may_dock(self, planner: LocalPlanner) -> bool:
        """The optimiser needs the way in which the board can stop, and the time to plan."""
        pilot, (first, last) = self._pilot, planner.rows[[0, -1]]
        speed, length = first[rollouts.SPEED], pilot.scale.length
        needed = speed**2 / pilot.thrust + 0.6 * speed * pilot.scale.time + TUNING.docking * length
        is_near = first[rollouts.REMAINING] < needed and last[rollouts.REMAINING] < length
        is_clear = planner.danger < TUNING.tolerated / 2 and not self._router.blockage
        is_due = pilot.tracker.time > self._began + _SHORTEST
        return bool(is_near and is_clear and is_due and not self._waypoints())

    def _wait(self) -> Step:
        """Brake, and then leave the joints alone for as long as the board stands."""
        pilot = self._pilot
        if self._brake is None or (pilot.reference is None and pilot.rolling):
            self._brake = pilot.brake()
        elif pilot.reference is None:
            return None
        elif pilot.settled(self._brake.end):
            pilot.reference = None
            return pilot.tracker.ease_off()
        return pilot.track(self._brake)
