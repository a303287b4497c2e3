"""What the controller asks a planner for: the next leg of a ride, with a reserve for feedback."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.model.board import GRAVITY
from swinglab.snakeboard.model.scale import Scale, thrust
from swinglab.snakeboard.planning.path import arc_lengths
from swinglab.snakeboard.planning.plan import Plan, Planner, Request

SPEED_SHARE = 0.88
"""The share of the top speed that a plan may use. The tracker has the rest to catch up with."""

_LENGTH = 11.0
"""A leg's length, in the board's own unit. A shorter plan is quicker to make and to make again."""
_MARGIN = 0.2
_CREEP, _CREEP_GAIN = 0.06, 3.0
"""A correction's top speed is the first, plus the second times its size squared, in own units."""
_EFFORTS = (1.0, 4.0, 0.3)
"""How much a miss ahead, a miss sideways and a turn each add to that size."""


class Leg(NamedTuple):
    """A plan for the first part of the way, or for all of it if it is the `last`.

    `route` has rows of x and y from the leg's start, through the waypoints, to the goal, and
    `remaining` is its length (m).
    """

    plan: Plan
    last: bool
    remaining: float
    route: Array = np.empty((0, 2))


def plan_leg(request: Request, planner: Planner) -> Leg:
    """Every leg ends at rest, so it is safe to ride if no other follows."""
    route = request.route(points=200)
    part = request.first_part(_LENGTH * request.board.size) if planner.starts_in_motion else None
    request = part or request
    plan = planner.plan(_with_reserve(request) if planner.takes_reserve else request)
    request.require_passed(plan)
    return Leg(plan, part is None, float(arc_lengths(route)[-1]), route)


def _correcting_speed(request: Request) -> float:
    """A short move against friction is over before feedback can act, unless it is slow (m/s)."""
    if not (request.at_rest and request.ground.friction):
        return math.inf
    scale = Scale.of(request.board, request.limits)
    miss = np.abs(request.goal.seen_from(request.pose)[:3]) / scale.state[:3]
    return float(scale.speed * (_CREEP + _CREEP_GAIN * (miss @ _EFFORTS) ** 2))


def _with_reserve(request: Request) -> Request:
    """The more of the board's thrust the floor takes, the less is held back."""
    limits, ground = request.limits, request.ground
    taken = GRAVITY * (ground.friction + abs(ground.slope)) / thrust(request.board, limits)
    bold = min(max(2 * taken - 0.4, 0.0), 1.0)

    def share(careful: float, most: float) -> float:
        return careful + bold * (most - careful)

    limits = dataclasses.replace(
        limits,
        platform_angle=max(share(0.88, 0.94) * limits.platform_angle, 0.05),
        rotor_angle=max(share(0.85, 0.94) * limits.rotor_angle, 0.05),
        rate=max(share(0.8, 0.93) * limits.rate, 0.01),
        torque=max(share(0.62, 0.76) * limits.torque, 1e-6),
        speed=max(min(SPEED_SHARE * limits.speed, _correcting_speed(request)), 0.01),
        platform_acceleration=max(share(0.75, 0.92) * limits.platform_acceleration, 0.01),
    )
    ground = dataclasses.replace(ground, grip=0.58 * ground.grip)
    margin = _MARGIN * request.board.size
    return dataclasses.replace(request, limits=limits, ground=ground, margin=margin, strict=False)
