"""A servo's gears: their play, and friction that sticks. Neither adds to the tail's state."""

import math
from typing import Any

from swinglab.tail.model.kernel.lanes import clip, where_positive
from swinglab.tail.model.kernel.layout import LIGHTNESS, SLIDE, WEIGHT, R, S, inlined
from swinglab.tail.model.kernel.vectors import along, cross, dot, load
from swinglab.tail.model.tail import PLAY_SHARPNESS

CREEP = 1e-4
"""The rate below which a joint is stuck, and its friction is a very heavy damping (rad/s)."""


@inlined
def weigh(links: Any, axes: int, s: Any, work: Any, traits: Any, b: int) -> None:
    """Note the torque of the weight that each joint bears, once the links have been placed."""
    zero, mass = 0.0 * traits[LIGHTNESS, b], 1.0 / traits[LIGHTNESS, b]
    moment = zero, zero, zero
    for i in range(len(links) - 1, -1, -1):
        moment = along(moment, links[i].carried / links[i].length, load(work, i, R))
        torque = cross(moment, s.lift)
        for j in range(axes * i, axes * (i + 1)):
            work[j, WEIGHT] = mass * (torque[2] if axes == 1 else dot(torque, load(work, j, S)))


@inlined
def play(joint: Any, error: Any, weight: Any) -> Any:
    """How far the motor is ahead of its link. The weight decides, or else the servo's pull."""
    half = 0.5 * joint.backlash
    return clip(
        clip(error, -half, half) + PLAY_SHARPNESS * weight / (joint.kp + 1e-30), -half, half
    )


@inlined
def friction(joint: Any, motor: Any, rate: Any, extra: Any, work: Any, j: int) -> Any:
    """The friction of a joint that slides, and the damping that holds one that is stuck."""
    most = clip(joint.dry + extra * joint.torque, 0.0, math.inf)
    most += joint.load * clip(motor, -motor, math.inf)
    stuck = where_positive(CREEP - clip(rate, -rate, math.inf), most)
    work[j, SLIDE] = sliding = (most - stuck) * clip(rate / CREEP, -1.0, 1.0)
    return sliding, stuck / CREEP


@inlined
def stop_reversals(count: int, s: Any, arrays: Any, b: int) -> None:
    """Friction stops a joint, and never turns it back."""
    work, _, _, q, v = arrays
    for j in range(count):
        back = where_positive(-work[j, SLIDE] * v[j, b], v[j, b])
        q[j, b], v[j, b] = q[j, b] - s.step * back, v[j, b] - back
