"""Random scenes: an object to carry between tables, and a target behind a wall or a shelf.

Lengths are for the default tail, and are scaled to any other.
"""

import math
from dataclasses import replace
from typing import Literal, get_args

import numpy as np

from swinglab.errors import InfeasibleError, require_known
from swinglab.tail.model.scene import Box, Obstacle, link_gaps, standing_gap
from swinglab.tail.model.tail import Tail
from swinglab.tail.planning.catalogue import Scale, scaled
from swinglab.tail.planning.handling.hooks import Hook
from swinglab.tail.planning.handling.tasks import Carry
from swinglab.tail.planning.tasks import Reach

Barrier = Literal["wall", "shelf"]
_DRAWS = 1000
_NO_ROOM = "there is no room for such a scene beside this tail"


def random_carry(tail: Tail, random: np.random.Generator) -> tuple[Carry, tuple[Obstacle, ...]]:
    """Two places 0.5 to 0.85 m from the base, from 60° below it to 20° above it, on either side.

    Each is on a table of its own that is 0.2 to 0.5 m wide, and 0.25 m or more from the other.
    """
    scale, task = Scale.of(tail).length, scaled(Carry(), tail)
    task.require_build(tail)
    arm = _arm(tail, task) / _arm(Tail(), Carry())
    for _ in range(_DRAWS):
        bearings = np.radians(random.uniform(-60, 20, 2))
        sides = np.cumprod(np.where(random.random(2) < (0.5, 0.25), -1, 1))
        x, y = arm * random.uniform(0.5, 0.85, 2) * (sides * np.cos(bearings), np.sin(bearings))
        widths, thickness = scale * random.uniform(0.2, 0.5, 2), scale * 0.05
        middles = x + widths * random.uniform(-0.25, 0.25, 2)
        tables = tuple(
            Box(
                (middle, height - task.rim - thickness / 2),
                size=(width, thickness),
                hardness=task.hardness,
            )
            for middle, height, width in zip(middles, y, widths, strict=True)
        )
        things = [replace(task.branch, position=place, rim=0.0) for place in zip(x, y, strict=True)]
        apart = min(standing_gap(*pair) for pair in zip(things, tables[::-1], strict=True))
        if apart + task.radius > 0.25 * scale and _leave_room(tail, tables):
            return replace(task, target=things[0].position, destination=things[1].position), tables
    raise InfeasibleError(_NO_ROOM)


def _arm(tail: Tail, task: Carry) -> float:
    """The length that is left to reach out with, once the end of the tail is a hook."""
    return sum(tail.lengths[: Hook.around(tail, task, 1).first])


def _leave_room(tail: Tail, things: tuple[Obstacle, ...]) -> bool:
    """Whether they keep a tenth of its length from the hanging tail."""
    return all(link_gaps(each, tail, tail.hanging).min() > 0.1 * tail.length for each in things)


def random_barrier(
    kind: str, tail: Tail, random: np.random.Generator
) -> tuple[Reach, tuple[Obstacle, ...]]:
    """A reach that a string of 85% of the tail's length could do, round the barrier's edge.

    A wall rises from far below, and the target is behind it and lower than its top. A shelf goes
    on for far outwards, and the target is on top of it, while the tail hangs beside its edge.
    """
    require_known("barrier", kind, get_args(Barrier))
    scale = Scale.of(tail).length
    for _ in range(_DRAWS):
        if kind == "wall":
            edge, offset = random.uniform(((0.3, -0.7), (0.15, -0.3)), ((0.6, -0.2), (0.4, -0.05)))
            size = np.array([0.04, 2.0])
        else:
            edge, offset = random.uniform(((0.25, -0.8), (0.2, 0.08)), ((0.5, -0.2), (0.6, 0.25)))
            size = np.array([2.0, 0.04])
        mirror, aside = scale * np.array([random.choice((-1, 1)), 1]), random.uniform(-0.2, 0.2)
        box = Box(tuple(mirror * (edge + size / 2 * (1, -1))), size=tuple(scale * size))
        target = (*(mirror * (edge + offset)), *[scale * aside] * tail.spatial)
        string = scale * (math.hypot(*edge) + math.hypot(*offset))
        if string < 0.85 * tail.length and _leave_room(tail, (box,)):
            return scaled(Reach(target), tail), (box,)
    raise InfeasibleError(_NO_ROOM)
