"""Winches, cables and their guides' friction. `cables.py` has them in plain form."""

import math
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from swinglab.tail.model.cables import TINY
from swinglab.tail.model.kernel.lanes import clip, sqrt, where_positive
from swinglab.tail.model.kernel.layout import (
    COS,
    GAIN,
    HELD,
    LEVER,
    LIGHTNESS,
    NET,
    RATIO,
    SIN,
    STRENGTH,
    TENDON_FRICTION,
    E,
    inlined,
)
from swinglab.tail.model.kernel.vectors import cross, dot, minus, plus, polar, polynomial, times


def _fitted(function: Any, top: float, terms: int) -> tuple[float, ...]:
    """A polynomial that is close to `function` from 0 to `top`, with its highest power first."""
    series = Chebyshev.interpolate(function, terms - 1, [0, top])
    return tuple(float(c) for c in series.convert(kind=Polynomial).coef[::-1])


_ARCTAN = _fitted(lambda z: np.arctan(np.sqrt(z)) / np.sqrt(z), 1.0, 14)
_EXPM1 = _fitted(lambda x: np.expm1(x) / x, math.pi / 4, 8)


@inlined
def _capstan_ratio(friction: Any, a: Any, b: Any) -> Any:
    """exp(friction × the angle between two unit vectors), for a friction of up to 2."""
    apart, together = minus(a, b), plus(a, b)
    tangent = sqrt(dot(apart, apart)) / (2.0 + sqrt(dot(together, together)))  # of a quarter of it
    eighth = 0.5 * friction * tangent * polynomial(_ARCTAN, tangent * tangent)
    ratio = 1.0 + eighth * polynomial(_EXPM1, eighth)
    for _ in range(3):
        ratio = ratio * ratio
    return ratio


@inlined
def _about_z(cos: Any, sin: Any, p: Any) -> Any:
    return cos * p[0] - sin * p[1], sin * p[0] + cos * p[1], p[2]


@inlined
def _about_y(cos: Any, sin: Any, p: Any) -> Any:
    return cos * p[0] + sin * p[2], p[1], cos * p[2] - sin * p[0]


@inlined
def _trace(in_space: Any, winch: Any, spans: Any, s: Any, work: Any, friction: Any) -> Any:
    """Give a tendon's length, and note its lever on each joint and each guide's capstan ratio."""
    total = zero = 0.0 * friction
    arriving = zero + 1.0, zero, zero
    for i in range(winch.end):
        span = spans[winch.first + i]
        before = span.before[0], span.before[1], span.before[2]
        after = zero + span.after[0], zero + span.after[1], zero + span.after[2]
        j = i if in_space is None else 2 * i
        cos, sin = work[j, COS], work[j, SIN]
        if in_space is not None:
            after = _about_y(work[j + 1, COS], work[j + 1, SIN], after)
        line = minus(_about_z(cos, sin, after), before)
        length = sqrt(dot(line, line) + TINY)
        leaving = times(1.0 / length, line)
        moment = cross(before, leaving)
        total, work[j, LEVER] = total + length, moment[2]
        if in_space is not None:
            work[j + 1, LEVER] = cos * moment[1] - sin * moment[0]
        if s.rubbing:
            work[i, RATIO] = _capstan_ratio(friction, arriving, leaving)
            arriving = _about_z(cos, -sin, leaving)
            if in_space is not None:
                arriving = _about_y(work[j + 1, COS], -work[j + 1, SIN], arriving)
    return total


@inlined
def _hold(axes: int, winch: Any, spans: Any, step: float, arrays: Any, b: int) -> None:
    """Note what each span's tension would be, if the guide at its start held."""
    work, v, previous = arrays
    growth = compliance = 0.0 * v[0, b]
    for i in range(winch.end - 1, -1, -1):
        row, ratio = winch.first + i, work[i, RATIO]
        for j in range(axes * i, axes * (i + 1)):
            growth += step * work[j, LEVER] * v[j, b]
        compliance += spans[row].compliance
        rise = growth / compliance
        work[i, HELD] = held = previous[row, b] + rise
        if i:
            near = previous[row - 1, b]
            excess = held - clip(held, near / ratio, near * ratio)
            slipping = clip(excess * rise / (rise * rise + TINY), 0.0, 1.0)
            growth, compliance = slipping * growth, slipping * compliance


@inlined
def prepare_joints(armatures: Any, s: Any, arrays: Any, b: int) -> None:
    """Note each joint's cosine and sine, and add the inertia that keeps friction stable."""
    work, traits, _, q, _ = arrays
    rubbing = where_positive(traits[TENDON_FRICTION, b], traits[LIGHTNESS, b])
    for j in range(len(armatures)):
        work[j, COS], work[j, SIN] = polar(1.0, q[j, b])
        if s.rubbing:
            work[j, E] += rubbing * armatures[j]


@inlined
def wind(in_space: Any, winch: Any, spans: Any, s: Any, command: Any, arrays: Any, b: int) -> Any:
    """A winch's angle and its tension, under a target or a tension that it is told to give."""
    work, traits, _, _, _ = arrays
    length = _trace(in_space, winch, spans, s, work, traits[TENDON_FRICTION, b])
    taut = (winch.straight - length) * (1.0 / winch.radius)
    strength, most = traits[STRENGTH, b], s.torque_share * winch.limit
    give = 1.0 / (winch.cable_stiffness * winch.radius)
    if not s.servo:
        tension = strength * clip(command, 0.0, most)
        return taut + give * tension, tension
    servo = winch.servo_stiffness * strength * traits[GAIN, b]
    stiffness = servo * winch.cable_stiffness / (servo + winch.cable_stiffness)
    tension = clip(stiffness * winch.radius * (command - taut), 0.0, strength * most)
    return clip(taut + give * tension, -math.inf, command), tension


@inlined
def pull(axes: int, winch: Any, spans: Any, s: Any, tension: Any, arrays: Any, b: int) -> None:
    """Add the torques of the tendon that was last wound, and step its spans' tensions."""
    work, traits, v, previous = arrays
    if s.rubbing:
        _hold(axes, winch, spans, s.step, (work, v, previous), b)
    for i in range(winch.end):
        if s.rubbing:
            tension = clip(work[i, HELD], tension / work[i, RATIO], tension * work[i, RATIO])
        previous[winch.first + i, b] = tension
        for j in range(axes * i, axes * (i + 1)):
            work[j, NET] -= traits[LIGHTNESS, b] * tension * work[j, LEVER]
