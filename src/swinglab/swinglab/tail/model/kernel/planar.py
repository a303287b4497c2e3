"""Both models of a planar tail. `equations.py` has them in plain form, with the same symbols."""

from typing import Any

from swinglab.tail.model.kernel.layout import (
    LIGHTNESS,
    NET,
    PAYLOAD,
    PLACE,
    PUSH,
    SPIN,
    TURN,
    VELOCITY,
    A,
    B,
    C,
    E,
    F,
    N,
    R,
    U,
    W,
    inlined,
)
from swinglab.tail.model.kernel.vectors import polar


@inlined
def place_link(link: Any, work: Any, i: int, phi: Any, w: Any) -> None:
    """Note where link i points, and how fast it turns."""
    work[i, R], work[i, R + 1] = polar(link.length, phi)
    work[i, W + 2], work[i, C] = w, w * w


@inlined
def _move_body(s: Any, base: Any, lightness: Any, felt: Any, b: int) -> Any:
    """Step the free base under the tail that it feels, and give its accelerations."""
    J, hx, hy, Kxx, Kxy, Kyy, p, fx, fy = felt
    mass, inverse = s.body_mass * lightness, 1.0 / (J + s.body_inertia * lightness)
    bx, by = hx * inverse, hy * inverse
    Kxx, Kxy, Kyy = Kxx + mass - hx * bx, Kxy - hx * by, Kyy + mass - hy * by
    fx, fy, scale = fx - p * bx, fy - p * by, 1.0 / (Kxx * Kyy - Kxy * Kxy)
    ax, ay = (Kxy * fy - Kyy * fx) * scale, (Kxy * fx - Kxx * fy) * scale
    alpha = -p * inverse - bx * ax - by * ay
    base[VELOCITY, b] += s.step * ax
    base[VELOCITY + 1, b] += s.step * (ay - s.lift[1])
    base[SPIN + 2, b] += s.step * alpha
    for j in range(2):
        base[PLACE + j, b] += s.step * base[VELOCITY + j, b]
    base[TURN, b] += s.step * base[SPIN + 2, b]
    return alpha, ax, ay


@inlined
def step_full(links: Any, s: Any, touching: bool, free: bool, arrays: Any, b: int) -> None:
    work, traits, base, q, v = arrays
    J = hx = hy = Kxy = p = 0.0
    Kxx = Kyy = traits[PAYLOAD, b]
    fx, fy = -traits[PUSH, b], -traits[PUSH + 1, b]
    for i in range(len(links) - 1, -1, -1):
        link, rx, ry, w2, rotor = links[i], work[i, R], work[i, R + 1], work[i, C], work[i, E]
        ax, ay = w2 * rx, w2 * ry
        fx, fy = fx - Kxx * ax - Kxy * ay, fy - Kxy * ax - Kyy * ay
        p = p - hx * ax - hy * ay + rx * fy - ry * fx
        fx, fy = fx - link.lever * ax, fy - link.lever * ay
        if touching:
            p, fx, fy = p - work[i, N + 2], fx - work[i, F], fy - work[i, F + 1]
        # Each link waits for K and h of the one beyond, so the sums use those last.
        D = (link.inertia + rotor + J) + (2.0 * rx) * hy - (2.0 * ry) * hx
        D += Kyy * (rx * rx) + Kxx * (ry * ry) - Kxy * (2.0 * rx * ry)
        hx, hy = (
            hx - link.lever * ry + Kxy * rx - Kxx * ry,
            hy + link.lever * rx + Kyy * rx - Kxy * ry,
        )
        J, inverse = D - rotor, 1.0 / D
        u, a = (work[i, NET] - p) * inverse, J * inverse
        work[i, U], work[i, A], work[i, B], work[i, B + 1] = u, a, hx * inverse, hy * inverse
        p, fx, fy = p + J * u, fx + hx * u, fy + hy * u
        Kxx, Kyy = Kxx + link.mass - (hx * hx) * inverse, Kyy + link.mass - (hy * hy) * inverse
        Kxy = Kxy - (hx * hy) * inverse
        J, hx, hy = (rotor * J) * inverse, (rotor * hx) * inverse, (rotor * hy) * inverse
    alpha, ax, ay = 0.0, 0.0, s.lift[1]
    if free:
        felt = J, hx, hy, Kxx, Kxy, Kyy, p, fx, fy
        alpha, ax, ay = _move_body(s, base, traits[LIGHTNESS, b], felt, b)
    for i in range(len(links)):
        rx, ry, w2 = work[i, R], work[i, R + 1], work[i, C]
        before, (bx, by) = alpha, (work[i, B], work[i, B + 1])
        alpha = work[i, U] + (1.0 - work[i, A]) * alpha - bx * ax - by * ay
        qdd = alpha - before
        ax, ay = ax - w2 * rx - alpha * ry, ay - w2 * ry + alpha * rx
        rate = v[i, b] + s.step * qdd
        q[i, b], v[i, b] = q[i, b] + s.step * rate, rate


@inlined
def step_diagonal(links: Any, s: Any, touching: bool, arrays: Any, b: int) -> None:
    work, traits, _, q, v = arrays
    inertia = hx = hy = pushed = 0.0
    mass, fx, fy = traits[PAYLOAD, b], traits[PUSH, b], traits[PUSH + 1, b]
    for i in range(len(links) - 1, -1, -1):
        link, rx, ry = links[i], work[i, R], work[i, R + 1]
        inertia += link.inertia + mass * link.length**2 + 2.0 * (rx * hx + ry * hy)
        lever = link.lever + mass
        hx, hy, mass = hx + lever * rx, hy + lever * ry, mass + link.mass
        pushed += rx * fy - ry * fx
        if touching:
            pushed, fx, fy = pushed + work[i, N + 2], fx + work[i, F], fy + work[i, F + 1]
        rate = v[i, b] + s.step * (work[i, NET] + pushed - s.lift[1] * hx) / (inertia + work[i, E])
        q[i, b], v[i, b] = q[i, b] + s.step * rate, rate
