"""The plan of a carry: into the hook, up, across, down, and out again."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.tail.model.scene import Branch
from swinglab.tail.planning.handling.feedforward import Load, joint_torques, targets_along
from swinglab.tail.planning.handling.hooks import Hook, Laden, best_poses, freed_poses, unwinding
from swinglab.tail.planning.handling.routes import find_route, timed
from swinglab.tail.planning.handling.space import Space, fitted
from swinglab.tail.planning.handling.tasks import Carry, smoothstep
from swinglab.tail.planning.scoring import Problem

CAUTION = 4.0
"""How many times more slowly the tail moves where it has no room."""
_HEIGHT = 2.5
"""How high the object is lifted, over the least that the task asks for."""


class NoWayError(InfeasibleError):
    """One attempt at a plan has failed. Another may not."""


class TooWeakError(NoWayError):
    """The poses that were found take more torque than there is."""


class _Spot(NamedTuple):
    """The poses with the hook loose around the handle, just touching it, and lifting it."""

    loose: Array
    touching: Array
    lifted: Array


def route_to(
    space: Space, lead: Array, goals: Array, random: np.random.Generator, aim: str
) -> Array:
    if not len(goals):
        raise NoWayError(f"no pose was found that is clear of the obstacles, for the tail {aim}")
    if (route := find_route(space, np.atleast_2d(lead), goals, random)) is None:
        raise NoWayError(f"no route was found round the obstacles, for the tail {aim}")
    return route


def way_out(
    space: Space, thing: Branch, gap: float, start: Array, random: np.random.Generator
) -> Array:
    """A route from a hook around a thing to a pose that is `gap` or more from it."""
    lead = unwinding(space, thing, start)
    return route_to(
        space, lead, freed_poses(space, thing, gap, lead[-1], random), random, "to let go"
    )


def _spot(laden: Laden, shape: Hook, task: Carry, loose: Array) -> _Spot:
    (centre,), (tilt,) = shape.placed(laden.tail.places(loose[None], axis=1))
    poses = [loose]
    for height in (shape.slack, shape.slack + _HEIGHT * task.lift):
        aim = shape.aim(laden.tail, centre + 1j * height, tilt)
        poses.append(fitted(aim, poses[-1][None], laden.low, laden.high)[0][0])
    return _Spot(*poses)


def _bearable(laden: Laden, poses: Array, name: str) -> Array:
    """Those of some poses in which the motors can hold the object."""
    if not len(poses):
        raise NoWayError(f"no pose was found in which the tail hooks {name} and touches nothing")
    needed, most = (
        abs(joint_torques(laden.tail, poses, laden.load(poses))),
        laden.tail.joints.torque,
    )
    efforts = (needed / most).max(axis=1)
    if efforts.min() > 1:
        joint = int(((least := needed[efforts.argmin()]) / most).argmax())
        raise TooWeakError(
            f"the motors are too weak: holding {name} takes {least[joint]:.3g} N m at joint "
            f"{joint + 1}, whose limit is {most[joint]:g} N m"
        )
    return np.asarray(poses[efforts <= 1])


def carry_targets(
    problem: Problem, task: Carry, times: Array, side: int, random: np.random.Generator
) -> Array:
    """The servo targets at evenly spaced times, with the hook curled to one side.

    Raises NoWayError if a part of the plan is not found.
    """
    tail, start, thing = problem.tail, problem.start, task.branch
    set_down: Branch = replace(thing, position=task.destination)
    before, after = (Space(tail, (each, *problem.obstacles)) for each in (thing, set_down))
    shape = Hook.bearing_now(tail, start, task) if task.in_hand else Hook.around(tail, task, side)
    laden = Laden(tail, problem.obstacles, shape, thing)
    pick = _Spot(start, start, start)
    if not task.in_hand:
        goals = best_poses(before, shape.aim(tail, thing.centre), start, random, shape)
        goals = _bearable(laden, goals, "the object")
        best_mostly = min(random.geometric(0.7), len(goals)) - 1
        pick = _spot(laden, shape, task, goals[best_mostly])
    tilt = shape.placed(tail.places(pick.loose[None], axis=1))[1][0]
    goals = best_poses(
        after, shape.aim(tail, set_down.centre, tilt), pick.loose, random, shape, 0.6
    )
    spots = [
        _spot(laden, shape, task, goal) for goal in _bearable(laden, goals, "it at its destination")
    ]
    goals = np.array([spot.lifted for spot in spots])
    across = route_to(laden, pick.lifted, goals, random, "to bring it to its destination")
    put = spots[int(abs(goals - across[-1]).max(axis=1).argmin())]
    approach = np.array([start, start])
    if not task.in_hand:
        lead = unwinding(before, thing, pick.loose)
        approach = route_to(before, lead, start[None], random, "to wrap the object")[::-1]
    leave = way_out(after, set_down, task.clearance, put.loose, random)

    def along(space: Space, route: Array, shares: Array) -> Array:
        return np.asarray(timed(space, route, shares, CAUTION) - route[0])

    def move(first: Array, last: Array, shares: Array) -> Array:
        return np.outer(smoothstep(shares), last - first)

    approaching, lifting, carrying, setting, leaving = task.phases
    poses = start + along(before, approach, approaching.shares(times, 0, 0.94))
    poses += move(pick.loose, pick.touching, lifting.shares(times, 0, 0.25))
    poses += move(pick.touching, pick.lifted, lifting.shares(times, 0.5, 0.9))
    poses += along(laden, across, carrying.shares(times, 0, 1))
    poses += move(put.lifted, put.touching, setting.shares(times, 0.05, 0.4))
    poses += move(put.touching, put.loose, setting.shares(times, 0.6, 0.8))
    poses += along(after, leave, leaving.shares(times, 0, 0.75))
    link, masses, places = laden.load(poses)
    return targets_along(tail, poses, times[1], Load(link, task.borne(times) * masses, places))
