"""The planners of a move to a pose, behind one interface."""

import dataclasses
import math
from typing import get_args

import numpy as np

from swinglab.errors import InfeasibleError, InputError, unknown_name
from swinglab.parameters import checked
from swinglab.snakeboard.maps.occupancy import Map
from swinglab.snakeboard.maps.routes import find_route
from swinglab.snakeboard.model.board import Board, Ground, Limits, State
from swinglab.snakeboard.planning.fastest import plan_fastest
from swinglab.snakeboard.planning.hops import plan_strokes, played
from swinglab.snakeboard.planning.plan import (
    MAX_GOAL_DISTANCE,
    Plan,
    Planner,
    Request,
    centred,
    checked_goal,
)
from swinglab.snakeboard.planning.shaping import between_knots
from swinglab.snakeboard.settings import Method
from swinglab.trajectory import Trajectory


def plan_move(
    goal: State,
    *,
    start: State = State(),
    board: Board = Board(),
    limits: Limits = Limits(),
    grip: float = Ground.grip,
    floor: Map | None = None,
    method: Method = "fastest",
) -> Plan:
    """Plan a move to a pose, on a level floor without rolling friction.

    Args:
        goal: Where to come to rest with the joints centred. Its speed must be 0.
        start: Where the board is, with its joints centred. It may be rolling.
        board: The board's mass and size.
        limits: What its motors can do, and its top speed.
        grip: The floor's coefficient of sideways friction.
        floor: The obstacles to keep `board.radius` away from.
        method: "fastest" for nearly minimum time, or "strokes" as in `plan_pose`. If the
            optimiser fails, the plan is of strokes and its `notice` says so.

    Returns:
        The plan, whose ride begins at `start`.

    Raises:
        InputError: If the goal is too far away, or a value is out of range.
        InfeasibleError: If the start, the goal or the way is blocked, or the limits allow no plan.
    """
    goal, start = checked_goal(goal), State(*start).checked("start")
    if method not in PLANNERS:
        raise InputError(unknown_name("method", method, get_args(Method)))
    require_way(start, goal, board, floor)
    request = Request(centred(start), goal, board, limits, Ground(grip=grip), floor)
    plan = PLANNERS[method](request)
    return _slowed(plan, request) if method == "strokes" else plan


def require_way(start: State, goal: State, board: Board, floor: Map | None) -> None:
    """Refuse a goal that is too far away or blocked."""
    checked("the goal's distance", math.dist(start[:2], goal[:2]), "m", at_most=MAX_GOAL_DISTANCE)
    if floor:
        find_route(floor, start, goal, board.footprint)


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


PLANNERS: dict[str, Planner] = {"fastest": _fastest_or_strokes, "strokes": plan_strokes}
