"""The compiled inner loop: servo, contact, both models and the integrator, for lanes of tails.

`equations.py` holds the models in plain form, with the same symbols. Every array but `links`,
`times` and `pull` has one column per rollout on its last axis, and `b` is a block of columns.
"""

import math
from typing import Any, NamedTuple

from numba import njit
from numpy.polynomial import Chebyshev, Polynomial

from swinglab.tail.lanes import any_positive, clip, in_lanes, nearest_whole, sqrt, where_positive

# What the passes of one step leave for each other, per link: the link as a vector, its spin and
# the square of that, the joint's net torque, the contact's force and torque, and the response.
RX, RY, W, W2, NET, FX, FY, N, U, A, BX, BY = range(12)
SCRATCH = 12


class Settings(NamedTuple):
    """What is the same for all rollouts of a batch."""

    full: bool
    servo: bool
    step: float
    mount_angle: float
    gravity: float
    torque_share: float
    touch_distance: float  # from a link's axis to the branch's centre; 0 if there is no branch
    contact_stiffness: float
    contact_damping: float
    branch_mass: float
    branch_drag: float
    free_from: int  # the step at which the branch is freed


def _series(offset: int, terms: int) -> tuple[float, ...]:
    """cos x (offset 0) or sin x / x (1) for |x| <= pi/2, as a polynomial in x², highest first."""
    taylor = Polynomial([(-1) ** k / math.factorial(2 * k + offset) for k in range(14)])
    short = taylor.convert(kind=Chebyshev, domain=[0, (math.pi / 2) ** 2]).truncate(terms)
    return tuple(float(c) for c in short.convert(kind=Polynomial).coef[::-1])


_COS, _SIN = _series(0, 9), _series(1, 8)
_inlined = njit(forceinline=True, error_model="numpy", no_cpython_wrapper=True)


@_inlined
def _polynomial(coefficients: Any, z: Any) -> Any:
    total = coefficients[0] * z + coefficients[1]
    for k in range(2, len(coefficients)):
        total = total * z + coefficients[k]
    return total


@_inlined
def _link_vector(length: float, phi: Any) -> Any:
    """length (cos phi, sin phi), from the half angle, which needs no test for the quadrant."""
    half = 0.5 * phi - math.pi * nearest_whole(phi * (1 / math.tau))
    z = half * half
    sin = _polynomial(_SIN, z) * half
    twice = (2 * length) * sin
    return length - twice * sin, twice * _polynomial(_COS, z)


@_inlined
def _hermite(times: Any, knot: int, time: float) -> Any:
    """The weights that give a cubic's value and its rate from its rise and its two end rates."""
    if knot + 1 == len(times):
        return 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    span = times[knot + 1] - times[knot]
    s = (time - times[knot]) / span
    r = 1 - s
    value = s * s * (3 - 2 * s), span * s * r * r, -span * s * s * r
    return value[0], value[1], value[2], 6 * s * r / span, r * (1 - 3 * s), s * (3 * s - 2)


@_inlined
def _touch(links: Any, s: Any, work: Any, shear: Any, branch: Any, friction: Any, b: int) -> Any:
    """Each link's contact force and its torque about the link's pivot; returns their sum.

    Friction is a spring, stretched by `shear`, that slips at Coulomb's limit.
    """
    # The branch's centre and its velocity, seen from the pivot of link i.
    x, y, vx, vy = branch[0, b], branch[1, b], branch[2, b], branch[3, b]
    sum_x = sum_y = 0.0
    for i in range(len(links)):
        rx, ry, w = work[i, RX], work[i, RY], work[i, W]
        along = clip((x * rx + y * ry) * (1 / links[i].length ** 2), 0.0, 1.0)
        dx, dy = along * rx - x, along * ry - y
        squared = dx * dx + dy * dy
        if any_positive(s.touch_distance**2 - squared):
            distance = sqrt(squared + 1e-30)
            depth, inverse = s.touch_distance - distance, 1.0 / distance
            nx, ny = dx * inverse, dy * inverse
            ux, uy = -vx - w * along * ry, w * along * rx - vy
            normal = s.contact_stiffness * depth - s.contact_damping * (ux * nx + uy * ny)
            normal = where_positive(depth, where_positive(normal, normal))
            slide, most = uy * nx - ux * ny, friction[b] * normal
            spring = clip(shear[i, b] - (0.5 * s.contact_stiffness * s.step) * slide, -most, most)
            shear[i, b] = spring
            tangent = clip(spring - (0.5 * s.contact_damping) * slide, -most, most)
            fx, fy = normal * nx - tangent * ny, normal * ny + tangent * nx
            work[i, FX], work[i, FY], work[i, N] = fx, fy, along * (rx * fy - ry * fx)
            sum_x, sum_y = sum_x + fx, sum_y + fy
        else:
            work[i, FX] = work[i, FY] = work[i, N] = shear[i, b] = 0.0
        x, y, vx, vy = x - rx, y - ry, vx + w * ry, vy - w * rx
    return sum_x, sum_y


@_inlined
def _step_full(links: Any, s: Any, work: Any, q: Any, v: Any, b: int) -> None:
    J = hx = hy = Kxx = Kxy = Kyy = p = fx = fy = 0.0
    for i in range(len(links) - 1, -1, -1):
        link, rx, ry, w2 = links[i], work[i, RX], work[i, RY], work[i, W2]
        E = link.armature + s.step * link.damping
        lever = link.moment / link.length
        ax, ay = w2 * rx, w2 * ry
        fx, fy = fx - Kxx * ax - Kxy * ay, fy - Kxy * ax - Kyy * ay
        p = p - hx * ax - hy * ay + rx * fy - ry * fx
        fx, fy = fx - lever * ax, fy - lever * ay
        if s.touch_distance > 0:
            p, fx, fy = p - work[i, N], fx - work[i, FX], fy - work[i, FY]
        gx, gy = hx + Kxy * rx - Kxx * ry, hy + Kyy * rx - Kxy * ry  # h + t
        J = J + link.inertia + rx * (hy + gy) - ry * (hx + gx)
        hx, hy = gx - lever * ry, gy + lever * rx
        inverse = 1.0 / (J + E)
        u, a, bx, by = (work[i, NET] - p) * inverse, J * inverse, hx * inverse, hy * inverse
        work[i, U], work[i, A], work[i, BX], work[i, BY] = u, a, bx, by
        p, fx, fy = p + J * u, fx + hx * u, fy + hy * u
        Kxx, Kxy, Kyy = Kxx + link.mass - hx * bx, Kxy - hx * by, Kyy + link.mass - hy * by
        J, hx, hy = E * a, E * bx, E * by
    alpha, ax, ay = 0.0, 0.0, s.gravity
    for i in range(len(links)):
        rx, ry, w2 = work[i, RX], work[i, RY], work[i, W2]
        qdd = work[i, U] - work[i, A] * alpha - work[i, BX] * ax - work[i, BY] * ay
        alpha += qdd
        ax, ay = ax - w2 * rx - alpha * ry, ay - w2 * ry + alpha * rx
        rate = v[i, b] + s.step * qdd
        q[i, b], v[i, b] = q[i, b] + s.step * rate, rate


@_inlined
def _step_diagonal(links: Any, s: Any, work: Any, q: Any, v: Any, b: int) -> None:
    inertia = hx = hy = pushed = fx = fy = mass = 0.0
    for i in range(len(links) - 1, -1, -1):
        link, rx, ry = links[i], work[i, RX], work[i, RY]
        inertia += link.inertia + mass * link.length**2 + 2.0 * (rx * hx + ry * hy)
        lever = link.moment / link.length + mass
        hx, hy, mass = hx + lever * rx, hy + lever * ry, mass + link.mass
        if s.touch_distance > 0:
            pushed += work[i, N] + rx * fy - ry * fx
            fx, fy = fx + work[i, FX], fy + work[i, FY]
        E = link.armature + s.step * link.damping
        rate = v[i, b] + s.step * (work[i, NET] + pushed - s.gravity * hx) / (inertia + E)
        q[i, b], v[i, b] = q[i, b] + s.step * rate, rate


@njit(cache=True, nogil=True, error_model="numpy")
def advance(
    width: tuple[int, ...],
    blocks: tuple[int, int],
    steps: tuple[int, int, int],
    links: Any,
    s: Settings,
    times: Any,
    pull: Any,
    inputs: Any,
    state: Any,
    record: Any,
    scratch: Any,
) -> None:
    """Step the rollouts of `range(*blocks)` in place, from `steps[0]` to `steps[1]`.

    Every `steps[2]`-th state is recorded, and the last. The groups of arrays are
    inputs: values and rates of the drive (knot, joint), motor strength, friction;
    state: angles, rates and shear (joint), branch (x, y, vx, vy);
    record: angles, rates and torques (sample, joint), branch (sample, 4).
    """
    values, slopes = in_lanes(inputs[0], width), in_lanes(inputs[1], width)
    strength, friction = in_lanes(inputs[2], width), in_lanes(inputs[3], width)
    q, v = in_lanes(state[0], width), in_lanes(state[1], width)
    shear, branch = in_lanes(state[2], width), in_lanes(state[3], width)
    all_q, all_v = in_lanes(record[0], width), in_lanes(record[1], width)
    all_torques, all_branch = in_lanes(record[2], width), in_lanes(record[3], width)
    work = in_lanes(scratch, width)
    first, last, stride = steps
    knot = 0
    sample, due = 0, first
    for k in range(first, last + 1):
        time = k * s.step
        while knot + 1 < len(times) and times[knot + 1] <= time + 1e-9:
            knot += 1
        ahead = min(knot + 1, len(times) - 1)
        c0, c1, c2, d0, d1, d2 = _hermite(times, knot, time)
        recording = k == min(due, last)
        for b in range(*blocks):
            phi, w = s.mount_angle, 0.0
            for i in range(len(links)):
                link, angle, rate, motor = links[i], q[i, b], v[i, b], values[knot, i, b]
                if s.servo:
                    rise, m0, m1 = (
                        values[ahead, i, b] - motor,
                        slopes[knot, i, b],
                        slopes[ahead, i, b],
                    )
                    error = motor - angle + c0 * rise + c1 * m0 + c2 * m1
                    motor = link.kp * error + link.kd * (d0 * rise - rate + d1 * m0 + d2 * m1)
                most = s.torque_share * link.torque
                motor = strength[b] * clip(motor, -most, most)
                if recording:
                    all_q[sample, i, b], all_v[sample, i, b] = angle, rate
                    all_torques[sample, i, b] = motor
                beyond = angle - clip(angle, -link.limit, link.limit)
                work[i, NET] = motor - link.damping * rate - link.limit_stiffness * beyond
                phi, w = phi + angle, w + rate
                work[i, RX], work[i, RY] = _link_vector(link.length, phi)
                work[i, W], work[i, W2] = w, w * w
            if recording and s.touch_distance > 0:
                for j in range(4):
                    all_branch[sample, j, b] = branch[j, b]
            if k == last:
                continue
            if s.touch_distance > 0:
                force = _touch(links, s, work, shear, branch, friction, b)
                if k >= s.free_from:
                    for j in range(2):
                        net = pull[k - first, j] - force[j] - s.branch_drag * branch[2 + j, b]
                        branch[2 + j, b] += net * (
                            s.step / (s.branch_mass + s.step * s.branch_drag)
                        )
                        branch[j, b] += s.step * branch[2 + j, b]
            if s.full:
                _step_full(links, s, work, q, v, b)
            else:
                _step_diagonal(links, s, work, q, v, b)
        if recording:
            sample, due = sample + 1, due + stride
