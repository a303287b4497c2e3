"""How a task fits into a scene that is there already, and what a motion leaves behind."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.tail.model.scene import (
    Box,
    Branch,
    Obstacle,
    link_gaps,
    require_outside_boxes,
    standing_gap,
)
from swinglab.tail.model.tail import Tail
from swinglab.tail.planning.grips import MISPLACEMENT, winding
from swinglab.tail.planning.handling.tasks import UNWOUND, Carry, Release, cradling
from swinglab.tail.planning.tasks import Task
from swinglab.tail.simulation.motion import Motion

_STANDING = 0.005
"""The gap within which a thing counts as standing on a box (m)."""


def left_behind(motion: Motion) -> tuple[Obstacle, ...]:
    """The things of a single motion's scene as they are at its end, with their loads over."""
    if motion.obstacles is None:
        return ()
    return tuple(
        replace(
            each,
            position=tuple(state[: motion.tail.axes + 1]),
            mass=each.mass * (motion.times[-1] >= each.freed_at),
            freed_at=0.0,
            load=0.0,
        )
        if each.mass
        else each
        for each, state in zip(motion.scene.obstacles, motion.obstacles[-1], strict=True)
    )


def holds(tail: Tail, angles: Array, thing: Obstacle) -> bool:
    """Whether the tail is wound around a thing, and near it."""
    if not isinstance(thing, Branch) or link_gaps(thing, tail, angles).min() > thing.radius:
        return False
    around = tail.places(angles)[None] - thing.point
    return bool(max(winding(thing, around)[0], cradling(tail, thing, around)[0]) > UNWOUND)


def stands(thing: Obstacle, obstacles: Sequence[Obstacle]) -> bool:
    return any(abs(standing_gap(thing, box)) <= _STANDING for box in _boxes_under(thing, obstacles))


def _boxes_under(thing: Obstacle, obstacles: Sequence[Obstacle]) -> list[Box]:
    boxes = (each for each in obstacles if isinstance(each, Box))
    beneath = ((box, thing.point - box.point) for box in boxes)
    return [box for box, at in beneath if at[1] > 0 and (abs(at) <= box.half)[::2].all()]


def same_thing(own: Branch | None, obstacles: Sequence[Obstacle]) -> Branch | None:
    """The obstacle that a task's own branch stands for: the nearest branch that it overlaps."""
    if own is None:
        return None
    branches = [each for each in obstacles if isinstance(each, Branch)]
    nearest = min(branches, key=lambda each: math.dist(each.point, own.point), default=None)
    if nearest and math.dist(nearest.point, own.point) < max(
        own.radius + nearest.radius, MISPLACEMENT
    ):
        return nearest
    return None


def is_among(thing: Obstacle, obstacles: Sequence[Obstacle]) -> bool:
    """Whether a thing of this kind is at about this place."""
    return any(
        each.kind == thing.kind and math.dist(each.point, thing.point) < MISPLACEMENT
        for each in obstacles
    )


def staged(
    task: Task, tail: Tail, angles: Array, obstacles: Sequence[Obstacle]
) -> tuple[Task, tuple[Obstacle, ...]]:
    """Fit a task to a scene.

    Returns:
        The task, and the obstacles besides its own branch. A carry in a scene without boxes gets a
        stand at each end.

    Raises:
        InfeasibleError: If the task would drop something, or has nothing to let go of.
    """
    held = [each for each in obstacles if isinstance(each, Branch) and holds(tail, angles, each)]
    if isinstance(task, Release):
        named = same_thing(task.branch, obstacles) if task.target else next(iter(held), None)
        task = task.of(named) if named else task
        if not task.target or not holds(tail, angles, task.branch):
            raise InfeasibleError(
                "there is nothing to release: the tail is not wound around it"
                if task.target
                else "there is nothing to release: the tail is wound around nothing"
            )
    own = same_thing(task.branch, obstacles)
    others = tuple(each for each in obstacles if each is not own)
    if isinstance(task, Carry):
        task, others = _staged_carry(task, tail, angles, others)
        held = [each for each in held if each is not own]
    elif isinstance(task, Release):
        held.append(task.branch)
    if any(each.falls(tail) and not stands(each, others) for each in held):
        raise InfeasibleError(
            "the tail bears an object, which would fall; carry that to a box or the floor first"
        )
    return task, others


def _staged_carry(
    task: Carry, tail: Tail, angles: Array, others: tuple[Obstacle, ...]
) -> tuple[Carry, tuple[Obstacle, ...]]:
    in_hand = holds(tail, angles, task.branch) and not stands(task.branch, others)
    spots = {"object": task.branch, "destination": replace(task.branch, position=task.destination)}
    if in_hand:
        del spots["object"]
    if not any(isinstance(each, Box) for each in others):
        others += tuple(map(_stand, spots.values()))
    for name, spot in spots.items():
        if not stands(spot, others):
            tops = [box.point[1] + box.half[1] for box in _boxes_under(spot, others)]
            advice = f"on the box there it is at y = {max(tops, default=0) + task.rim:.3g} m"
            raise InfeasibleError(
                f"the {name} at ({spot.point[0]:.3g}, {spot.point[1]:.3g}) does not stand on "
                f"anything: {advice if tops else 'there is no box or floor beneath it'}"
            )
        require_outside_boxes(spot, others)
    return replace(task, in_hand=in_hand), others


def _stand(thing: Branch) -> Box:
    x, y, _ = thing.point.tolist()
    return Box(
        (x, y - 1.2 * thing.rim), size=(1.5 * thing.rim, 0.4 * thing.rim), hardness=thing.hardness
    )


def seated(tail: Tail, angles: Array, thing: Branch) -> Branch:
    """Move a thing whose place is only roughly known out of the links that it overlaps."""
    return replace(
        thing,
        position=tuple(_pushed_out(tail, angles, thing, thing.point[None])[0, : tail.axes + 1]),
    )


def _pushed_out(tail: Tail, angles: Array, thing: Branch, centres: Array) -> Array:
    places, axis = tail.places(angles), thing.direction
    for _ in range(100):
        shares, distances = thing.nearest(places - centres[:, None])
        away = centres[:, None] - places[:-1] - shares[..., None] * np.diff(places, axis=0)
        away -= (away @ axis)[..., None] * axis
        depths = np.maximum(tail.links.radius - distances, 0) / (
            np.linalg.norm(away, axis=2) + 1e-30
        )
        centres = centres + 0.5 * (depths[..., None] * away).sum(axis=1)
    return centres


def found_in_hook(tail: Tail, angles: Array, thing: Branch) -> Branch:
    """Where a branch that was wrapped has got to: in the hook, where the links press on it.

    The hook may have moved, so the branch is tried beside each link. Of the places that the tail
    winds around, the one with the tightest fit is taken. Without any, the branch stays as it is.
    """
    places = tail.places(angles)
    middles, across = (
        (places[1:] + places[:-1]) / 2,
        np.cross(np.diff(places, axis=0), thing.direction),
    )
    across *= thing.radius / (np.linalg.norm(across, axis=1, keepdims=True) + 1e-30)
    centres = _pushed_out(
        tail, angles, thing, np.vstack((thing.point, middles + across, middles - across))
    )
    around = places - centres[:, None]
    gaps = np.sort(thing.nearest(around)[1] - tail.links.radius, axis=1)
    misfits = np.where(
        winding(thing, around) > 1.3 * UNWOUND, abs(gaps[:, :3]) @ (4, 2, 1)[: tail.size], np.inf
    )
    if not np.isfinite(misfits.min()):
        return thing
    return replace(thing, position=tuple(centres[misfits.argmin(), : tail.axes + 1]))
