"""The planners of a move to a pose, behind one interface."""

import dataclasses
import math

import numpy as np
from numpy.typing import ArrayLike

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError, InputError, unknown_name
from swinglab.parameters import checked
from swinglab.snakeboard.maps.occupancy import Map
from swinglab.snakeboard.maps.routes import EXACT_SQUEEZE, SQUEEZE
from swinglab.snakeboard.model.board import Board, Ground, Limits, State
from swinglab.snakeboard.planning.fastest import plan_fastest
from swinglab.snakeboard.planning.plan import (
    MAX_GOAL_DISTANCE,
    Plan,
    Planner,
    Request,
    centred,
    checked_goal,
)
from swinglab.snakeboard.planning.shaping import between_knots
from swinglab.snakeboard.planning.strokes import plan_strokes, played
from swinglab.snakeboard.planning.waypoints import checked_via
from swinglab.snakeboard.plugins.planner import own_planner
from swinglab.snakeboard.settings import Feedback, PlannerParameters, Plugins
from swinglab.trajectory import Trajectory


def plan_move(
    goal: State,
    *,
    start: State = State(),
    board: Board = Board(),
    limits: Limits = Limits(),
    grip: float = Ground.grip,
    floor: Map | None = None,
    method: str | Planner = "fastest",
    via: ArrayLike = (),
    via_tolerance: float = Feedback.waypoint_tolerance,
) -> Plan:
    """Plan a move to a pose, on a level floor without rolling friction.

    Args:
        goal: Where to come to rest with the joints centred. Its speed must be 0.
        start: Where the board is, with its joints centred. It may be rolling.
        board: The board's mass and size.
        limits: What its motors can do, and its top speed.
        grip: The floor's coefficient of sideways friction.
        floor: The obstacles to keep `board.radius` away from.
        method: "fastest" for nearly minimum time, or "strokes" for a row of strokes, each from
            rest to rest. If the optimiser fails, the plan is of strokes and its `notice` says so.
            A planner of your own is named as "MODULE:NAME" or "FILE.py:NAME".
        via: Waypoints to pass on the way, in their order, as rows of x and y (m).
        via_tolerance: How near the board must come to each of them (m).

    Returns:
        The plan, whose ride begins at `start`.

    Raises:
        InputError: If the goal is too far away, or a value is out of range.
        InfeasibleError: If the start, a waypoint, the goal or the way is blocked, or the limits
            allow no plan.
    """
    goal, start = checked_goal(goal), State(*start).checked("start")
    planner = method if isinstance(method, Planner) else _named(method)
    via = checked_via(via)
    checked("via_tolerance", via_tolerance, "m", at_least=0.001)
    require_way(start, goal, board, floor, via, EXACT_SQUEEZE)
    known = board, limits, Ground(grip=grip), floor
    request = Request(
        centred(start), goal, *known, via=via, via_tolerance=via_tolerance, squeeze=EXACT_SQUEEZE
    )
    plan = planner.plan(request)
    request.require_passed(plan)
    return plan if planner.keeps_all_limits else _slowed(plan, request)


def require_way(
    start: State,
    goal: State,
    board: Board,
    floor: Map | None,
    via: ArrayLike = (),
    squeeze: float = SQUEEZE,
) -> Array:
    """The route, unless a goal or a waypoint is blocked, or too far from the place before it."""
    via = checked_via(via)
    names = [*(f"waypoint {number + 1}" for number in range(len(via))), "the goal"]
    steps = np.diff(np.vstack((start[:2], via, goal[:2])), axis=0)
    for name, step in zip(names, steps, strict=True):
        checked(f"{name}'s distance", math.hypot(*step), "m", at_most=MAX_GOAL_DISTANCE)
    return Request(centred(start), goal, board, floor=floor, via=via, squeeze=squeeze).route()


def chosen_planner(parameters: PlannerParameters) -> Planner:
    """The one that `plugins.planner` names, or else `method`."""
    if name := parameters.plugins.planner:
        return own_planner(name, parameters.plugins.planner_timeout)
    return PLANNERS[parameters.method]


def _named(method: str) -> Planner:
    if ":" in method:
        return own_planner(method, Plugins.planner_timeout)
    if method not in PLANNERS:
        raise InputError(unknown_name("method", method, PLANNERS))
    return PLANNERS[method]


def _fastest_or_strokes(request: Request) -> Plan:
    try:
        return plan_fastest(request)
    except InfeasibleError as error:
        if request.cancelled() or not request.at_rest:
            raise
        notice = f"{error}, so the plan is of strokes, which are slower"
    return dataclasses.replace(_slowed(plan_strokes(request), request), notice=notice)


def _slowed(plan: Plan, request: Request) -> Plan:
    """The same track, within the limits that the stroke planner does not know."""
    joints, limits = plan.trajectory, request.limits
    platforms = np.abs(joints.sample(between_knots(joints), 2)[:, :2]).max()
    squares = (platforms / limits.platform_acceleration, plan.ride.peak_grip / request.ground.grip)
    slower = 1.01 * max(math.sqrt(max(squares)), plan.ride.speed.max() / limits.speed)
    if slower <= 1:
        return plan
    return played(
        Trajectory(joints.times * slower, joints.positions, joints.velocities / slower), request
    )


FASTEST = Planner(
    _fastest_or_strokes, starts_in_motion=True, keeps_all_limits=True, takes_reserve=True
)
STROKES = Planner(plan_strokes)
PLANNERS = {"fastest": FASTEST, "strokes": STROKES}
