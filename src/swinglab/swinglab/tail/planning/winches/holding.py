"""The places and poses that a tail with tendons can hold, and the refusal of the others."""

import functools

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.tail.model.tail import Tail
from swinglab.tail.planning.grips import Grip, hook
from swinglab.tail.planning.tasks import Pose, Reach
from swinglab.tail.planning.winches.statics import Rests, statics_of

_NEAR = 0.005
"""The distance from a place that a fit counts as a residual of 1, in tail lengths."""
_UNCHARTED = 0.125
"""A random place that is this far from all of the atlas is not worth a fit, in tail lengths."""
_DRAWS = 2000


def _listed(values: Array, digits: int) -> str:
    """Numbers as an option takes them."""
    return ",".join(f"{round(value, digits) + 0.0:g}" for value in values.tolist())


def _misses(task: Reach | Pose, rests: Rests) -> Array:
    """How far each rest is from doing a task, over its tolerance."""
    if isinstance(task, Reach):
        return np.asarray(np.linalg.norm(rests.tips - task.point, axis=1) / task.tolerance)
    return np.asarray(abs(rests.angles - task.angles).max(axis=1) / task.angle_tolerance)


@functools.lru_cache(maxsize=64)
def nearest_rests(task: Reach | Pose, tail: Tail) -> Rests:
    """The rests that come nearest to a reach's target or to a pose. The best is first."""
    statics = statics_of(tail)
    if isinstance(task, Reach):
        near = min(task.tolerance, _NEAR * tail.length)
        return statics.fit(lambda rests: (rests.tips - task.point).T / near)
    pose = np.array(task.angles)
    direct = statics.efforts.of(tail.holding_targets(pose))
    return statics.fit(lambda rests: (rests.angles - pose).T / task.angle_tolerance, also=direct)


def holding_rests(task: Reach | Pose, tail: Tail) -> Rests:
    """The rests that do a task, or else an InfeasibleError that gives the nearest one."""
    rests = nearest_rests(task, tail)
    misses = _misses(task, rests)
    if misses.min() <= 1:
        return rests.pick(np.flatnonzero(misses <= 1))
    best, motors = (
        misses.argmin(),
        "winches" if len(tail.driven) == tail.tendons.count else "motors",
    )
    if isinstance(task, Reach):
        digits = max(3, 1 - int(np.floor(np.log10(task.tolerance))))
        raise InfeasibleError(
            f"the {motors} cannot hold the tip there: the nearest place where they can is "
            f"{_listed(rests.tips[best, : tail.axes + 1], digits)}, which is "
            f"{misses[best] * task.tolerance:.3g} m away"
        )
    digits = max(3, 1 - int(np.floor(np.log10(task.angle_tolerance))))
    raise InfeasibleError(
        f"the {motors} cannot hold that pose: the nearest that they can differs by up to "
        f"{misses[best] * task.angle_tolerance:.3g} rad, and has the angles "
        f"{_listed(rests.angles[best], digits)}"
    )


def holdable_angles(tail: Tail, angles: Array) -> Array:
    """The pose that a tail can hold whose joints and tip lie nearest to those of another (rad)."""
    wanted = tail.places(angles)[..., None]
    rests = statics_of(tail).fit(
        lambda rests: np.concatenate(rests.places[0] - wanted) / (_NEAR * tail.length * tail.size)
    )
    return np.asarray(rests.angles[0])


def can_meet(task: Grip, tail: Tail) -> bool:
    """Whether a rest touches the branch at its target, with enough of the tail left for a hook."""
    statics, links = statics_of(tail), hook(tail, task.radius)[0] + 1

    def gap(rests: Rests) -> Array:
        middles = (rests.places[0, :links] + rests.places[0, 1 : links + 1]) / 2
        distances = np.linalg.norm(middles - task.point[:, None], axis=1)
        return np.asarray((distances - tail.links.radius[:links, None]).min(axis=0) - task.radius)

    if (nearest := gap(statics.atlas).min()) <= 0 or nearest > _UNCHARTED * tail.length:
        return bool(nearest <= 0)
    near = _NEAR * tail.length
    return bool(
        gap(statics.fit(lambda rests: np.maximum(gap(rests)[None] / near + 1, 0))).min() <= 0
    )


def random_reach(task: Reach, tail: Tail, random: np.random.Generator) -> Reach:
    """Aim a reach at a place that the tail can hold, with all such places equally likely.

    Places are drawn evenly from all around the base, until the tail can hold its tip within half of
    the tolerance of one. The target is where the tip then is.
    """
    tips, sides = statics_of(tail).atlas.tips, tail.axes + 1
    for _ in range(_DRAWS):
        place = np.pad(random.uniform(-1, 1, sides) * tail.length, (0, 3 - sides))
        near = np.linalg.norm(tips - place, axis=1).min() < _UNCHARTED * tail.length
        if near and np.linalg.norm(place) <= tail.length:
            drawn = task.updated({"target": place[:sides]})
            rests = nearest_rests(drawn, tail)
            if (misses := _misses(drawn, rests)).min() <= 0.5:
                return task.updated({"target": rests.tips[misses.argmin(), :sides]})
    raise InfeasibleError("the places that this tail can hold are too few to draw from")
