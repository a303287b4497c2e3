"""The stroke planner from any start at rest: in one piece, or in hops along a map's route."""

import math

import numpy as np

from swinglab.errors import InfeasibleError
from swinglab.snakeboard.maps.routes import find_route
from swinglab.snakeboard.model.board import State
from swinglab.snakeboard.model.step import ANGLES
from swinglab.snakeboard.planning.path import arc_lengths
from swinglab.snakeboard.planning.plan import Plan, Request
from swinglab.snakeboard.planning.shaping import TICK, centring, chained
from swinglab.snakeboard.planning.strokes import strokes_to
from swinglab.snakeboard.simulation.open_loop import simulate
from swinglab.trajectory import Trajectory

_SHORTEST_HOP = 0.2
"""In half lengths."""


def plan_strokes(request: Request) -> Plan:
    """A plan that takes no account of friction, slope, grip, speed or the platforms' inertia."""
    if not request.at_rest:
        raise InfeasibleError("strokes start only from rest")
    board, pose = request.board, request.pose
    route = np.array([pose[:2], request.goal[:2]])
    if request.floor:
        route = find_route(request.floor, pose, request.goal, board.footprint)
    marks = arc_lengths(route)
    first = centring(request.start[ANGLES], 0.0, board, request.limits)
    pieces, done = [first] if first else [], 0.0
    while True:
        for length in (marks[-1] - done) / 2 ** np.arange(60):
            arriving = length == marks[-1] - done
            x, y = (float(np.interp(done + length, marks, axis)) for axis in route.T)
            heading = math.atan2(y - pose.y, x - pose.x)
            target = request.goal if arriving else State(x, y, heading)
            if hop := _hop(request, pose, target):
                break
            if length < _SHORTEST_HOP * board.half_length or request.cancelled():
                raise InfeasibleError(
                    f"strokes need more room than there is at ({pose.x:.2f}, {pose.y:.2f})"
                )
        assert hop is not None
        pieces.append(hop)
        pose, done = target, done + length
        if arriving:
            return played(chained(pieces), request)


def played(trajectory: Trajectory, request: Request) -> Plan:
    return Plan(
        trajectory, simulate(trajectory, board=request.board, initial=request.pose, step=TICK)
    )


def _hop(request: Request, start: State, end: State) -> Trajectory | None:
    plan = strokes_to(end.seen_from(start), request.board, request.limits)
    if request.floor:
        track = (plan.ride.x + 1j * plan.ride.y) * np.exp(1j * start.theta) + complex(*start[:2])
        if request.floor.clearance(np.c_[track.real, track.imag]).min() < request.board.footprint:
            return None
    return plan.trajectory
