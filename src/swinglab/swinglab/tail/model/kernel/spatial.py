"""The tail with two-axis joints. `spatial_equations.py` has it in plain form.

To give all beyond a pivot the angular acceleration alpha, and the acceleration a there, takes the
torque J alpha + H a + p and the force Hᵀ alpha + K a + f. All are in the axes of the world.
"""

from typing import Any

from swinglab.tail.model.kernel.lanes import sqrt
from swinglab.tail.model.kernel.layout import (
    BETA,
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
    S,
    U,
    W,
    inlined,
)
from swinglab.tail.model.kernel.vectors import (
    along,
    apply,
    cross,
    dot,
    load,
    minus,
    plus,
    plus_cross,
    plus_diagonal,
    plus_outer,
    plus_transposed,
    polar,
    read,
    store,
    symmetric,
    times,
    transposed,
    write,
)


@inlined
def _turned(a: Any, c: Any, angle: Any) -> Any:
    """Two axes of a frame, after a turn from the first towards the second."""
    cos, sin = polar(1.0, angle)
    return along(times(cos, a), sin, c), along(times(cos, c), -sin, a)


@inlined
def place_links(links: Any, s: Any, arrays: Any, b: int) -> None:
    """Note where each link and each joint's axis points, and how the link turns."""
    work, _, base, q, v = arrays
    t, (i, j, k) = base[TURN, b], read(base, TURN + 1, b)
    x = 1.0 - 2.0 * (j * j + k * k), 2.0 * (i * j + t * k), 2.0 * (i * k - t * j)
    y = 2.0 * (i * j - t * k), 1.0 - 2.0 * (i * i + k * k), 2.0 * (j * k + t * i)
    z, w, mount = cross(x, y), read(base, SPIN, b), s.mount_angle
    for n in range(len(links)):
        first, second = 2 * n, 2 * n + 1
        x, y = _turned(x, y, q[first, b] + mount)
        store(work, first, S, z)
        store(work, second, S, y)
        about_z, about_y = times(v[first, b], z), times(v[second, b], y)
        w = plus(w, about_z)
        store(work, n, BETA, cross(w, plus(about_z, about_y)))
        w, mount = plus(w, about_y), 0.0
        z, x = _turned(z, x, q[second, b])
        r = times(links[n].length, x)
        store(work, n, R, r)
        store(work, n, W, w)
        store(work, n, C, cross(w, cross(w, r)))


@inlined
def _give_way(beyond: Any, axis: Any, rotor: Any, torque: Any) -> Any:
    """What is left of the inertia when a joint may turn, and that joint's response."""
    J, H, K, p, f = beyond
    turn = apply(J, axis)
    push = along(along(times(axis[0], H[0]), axis[1], H[1]), axis[2], H[2])
    inverse = -1.0 / (dot(axis, turn) + rotor)
    u, a, b = (dot(axis, p) - torque) * inverse, times(inverse, turn), times(inverse, push)
    J, K = symmetric(plus_outer(J, a, turn)), symmetric(plus_outer(K, b, push))
    return (J, plus_outer(H, a, push), K, along(p, u, turn), along(f, u, push)), (u, a, b)


@inlined
def _carry(beyond: Any, link: Any, r: Any, w: Any, c: Any) -> Any:
    """Carry the inertia from a link's far end to its pivot, and add the link."""
    J, H, K, p, f = beyond
    f = plus_transposed(f, K, c)
    p = plus_cross(plus_transposed(p, transposed(H), c), r, f)
    old = transposed(H)
    G = transposed(
        (plus_cross(old[0], r, K[0]), plus_cross(old[1], r, K[1]), plus_cross(old[2], r, K[2]))
    )  # H + [r]K
    J = plus_cross(J[0], r, H[0]), plus_cross(J[1], r, H[1]), plus_cross(J[2], r, H[2])
    J = transposed(J)
    J = plus_cross(J[0], r, G[0]), plus_cross(J[1], r, G[1]), plus_cross(J[2], r, G[2])
    slender = times((link.axial - link.inertia) * link.inverse_square, r)
    J = symmetric(plus_diagonal(plus_outer(J, slender, r), link.inertia))
    x, y, z = times(link.lever, r)
    H = (
        (G[0][0], G[0][1] - z, G[0][2] + y),
        (G[1][0] + z, G[1][1], G[1][2] - x),
        (G[2][0] - y, G[2][1] + x, G[2][2]),
    )
    p = along(p, dot(slender, w), cross(w, r))
    return J, H, plus_diagonal(K, link.mass), p, along(f, link.lever, c)


@inlined
def _move_body(s: Any, base: Any, lightness: Any, beyond: Any, b: int) -> Any:
    """Step the free base under the tail that it feels, and give its accelerations."""
    zero, ball = 0.0 * lightness, s.body_inertia * lightness
    one = zero + 1.0
    beyond, about_z = _give_way(beyond, (zero, zero, one), ball, zero)
    beyond, about_y = _give_way(beyond, (zero, one, zero), ball, zero)
    beyond, about_x = _give_way(beyond, (one, zero, zero), ball, zero)
    K = plus_diagonal(beyond[2], s.body_mass * lightness)
    adjugate = cross(K[1], K[2]), cross(K[2], K[0]), cross(K[0], K[1])
    a = times(-1.0 / dot(K[0], adjugate[0]), apply(adjugate, beyond[4]))
    x = about_x[0] + dot(about_x[2], a)
    y = about_y[0] + dot(about_y[2], a) + about_y[1][0] * x
    z = about_z[0] + dot(about_z[2], a) + about_z[1][0] * x + about_z[1][1] * y
    velocity = along(read(base, VELOCITY, b), s.step, minus(a, s.lift))
    spin = along(read(base, SPIN, b), s.step, (x, y, z))
    write(base, VELOCITY, b, velocity)
    write(base, SPIN, b, spin)
    write(base, PLACE, b, along(read(base, PLACE, b), s.step, velocity))
    t, ijk, half = base[TURN, b], read(base, TURN + 1, b), times(0.5 * s.step, spin)
    t, ijk = t - dot(half, ijk), plus_cross(along(ijk, t, half), half, ijk)
    scale = 1.0 / sqrt(t * t + dot(ijk, ijk))
    base[TURN, b] = scale * t
    write(base, TURN + 1, b, times(scale, ijk))
    return (x, y, z), a


@inlined
def step(links: Any, s: Any, touching: bool, free: bool, arrays: Any, b: int) -> None:
    work, traits, base, q, v = arrays
    zero = 0.0 * traits[PAYLOAD, b]
    none = zero, zero, zero
    empty = none, none, none
    tip = plus_diagonal(empty, traits[PAYLOAD, b])
    beyond = empty, empty, tip, none, times(-1.0, read(traits, PUSH, b))
    for i in range(len(links) - 1, -1, -1):
        J, H, K, p, f = _carry(
            beyond, links[i], load(work, i, R), load(work, i, W), load(work, i, C)
        )
        if touching:
            p, f = minus(p, load(work, i, N)), minus(f, load(work, i, F))
        beta = load(work, i, BETA)
        beyond = J, H, K, plus_transposed(p, J, beta), plus_transposed(f, H, beta)
        for back in range(2):
            j = 2 * i + 1 - back
            beyond, response = _give_way(beyond, load(work, j, S), work[j, E], work[j, NET])
            work[j, U] = response[0]
            store(work, j, A, response[1])
            store(work, j, B, response[2])
    alpha, a = none, plus(none, s.lift)
    if free:
        alpha, a = _move_body(s, base, traits[LIGHTNESS, b], beyond, b)
    for i in range(len(links)):
        for j in range(2 * i, 2 * i + 2):
            qdd = work[j, U] + dot(load(work, j, B), a) + dot(load(work, j, A), alpha)
            alpha = along(alpha, qdd, load(work, j, S))
            rate = v[j, b] + s.step * qdd
            q[j, b], v[j, b] = q[j, b] + s.step * rate, rate
        alpha = plus(alpha, load(work, i, BETA))
        a = plus_cross(plus(a, load(work, i, C)), alpha, load(work, i, R))
