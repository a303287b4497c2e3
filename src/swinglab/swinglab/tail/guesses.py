"""Where a search starts: servo targets from geometry alone, and how far around them to look."""

import cmath
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from swinglab.arrays import Array
from swinglab.tail.model import Tail
from swinglab.tail.motion import Points
from swinglab.tail.tasks import Pose, Reach, Strike, Task, Wrap

_HOOK = math.radians(240)
_SQUEEZE = 0.35


class Guess(NamedTuple):
    targets: Array  # by knot and joint
    spread: float  # rad


def guess(task: Task, tail: Tail, start: Array, attempt: int) -> Guess:
    """Successive attempts curl the other way, and look ever further afield."""
    side, boldness = (-1) ** attempt, 1 + attempt // 2
    if isinstance(task, Wrap):
        return Guess(_aim_then_curl(task, tail, start, attempt), 0.1 * boldness)
    if isinstance(task, Reach):
        side *= _nearer_side(tail, start, task.place)
        pose = _arc(tail, start, np.zeros(tail.size), tail.size, side, task.place, lambda p: p[-1])
    elif isinstance(task, Pose):
        pose = np.array(task.angles)
    else:
        spread = 0.7 if isinstance(task, Strike) else 0.4
        return Guess(np.tile(start, (len(task.knot_times), 1)), spread)
    targets = [tail.holding_targets(each) for each in ((start + pose) / 2, pose)]
    return Guess(np.array(targets), min(0.01 * boldness**2, 0.7))


def _turn(tail: Tail, start: Array, place: complex) -> float:
    """The shortest turn of the first link towards `place`."""
    return math.remainder(cmath.phase(place) - tail.mount_angle - start[0], math.tau)


def _nearer_side(tail: Tail, start: Array, place: complex) -> int:
    return 1 if _turn(tail, start, place) >= 0 else -1


def _arc(
    tail: Tail,
    start: Array,
    angles: Array,
    joints: int,
    side: int,
    place: complex,
    mark: Callable[[Points], complex],
) -> Array:
    """Bend the first `joints` of `angles` evenly and turn the base, until `mark` is at `place`."""
    angles = angles.copy()
    angles[0] = start[0]
    low, high = 0.0, min(tail.joint_limit, math.tau / max(joints, 2))
    for _ in range(30):
        bend = (low + high) / 2
        angles[1:joints] = side * bend
        reached = mark(tail.points(angles))
        low, high = (bend, high) if abs(reached) > abs(place) else (low, bend)
    angles[0] += _turn(tail, start, place) - _turn(tail, start, reached)
    return angles


def _aim_then_curl(task: Wrap, tail: Tail, start: Array, attempt: int) -> Array:
    """Lay a link against the branch, then close the links beyond it into a hook."""
    side = _nearer_side(tail, start, task.place) * (-1 if attempt % 3 == 2 else 1)
    radius = task.radius + tail.link_radius
    # A link that touches the branch at its middle spans twice this angle.
    half_spans = np.arctan(np.array(tail.lengths) / 2 / radius)
    hook, resting = np.zeros(tail.size), tail.size - 1
    while resting > 0 and hook.sum() + half_spans[-1] < _HOOK:
        hook[resting] = min(half_spans[resting] + half_spans[resting - 1], tail.joint_limit)
        resting -= 1

    def centre(points: Points) -> complex:
        a, b = points[resting : resting + 2]
        return complex((a + b) / 2 + side * 1j * radius * (b - a) / abs(b - a))

    bow = side * (-1 if attempt % 3 == 1 else 1)
    laid = _arc(tail, start, np.zeros(tail.size), resting + 1, bow, task.place, centre)
    closed = laid + side * hook * (1 + _SQUEEZE / 2)
    knots = (0.4 * start + 0.6 * laid, laid + 0.15 * side * hook, closed)
    return np.array([tail.holding_targets(knot) for knot in knots])
