"""Links against branches and boxes: a spring and a damper, with friction that sticks."""

from typing import Any

from swinglab.tail.model.kernel.lanes import any_positive, clip, sqrt, where_positive
from swinglab.tail.model.kernel.layout import (
    FRICTION,
    LIGHTNESS,
    PLACE,
    VELOCITY,
    F,
    N,
    R,
    W,
    inlined,
)
from swinglab.tail.model.kernel.resting import supported
from swinglab.tail.model.kernel.vectors import (
    along,
    cross,
    dot,
    from_box,
    load,
    minus,
    plus,
    plus_cross,
    read,
    store,
    times,
    write,
)

_HALVINGS = 12


@inlined
def _nearest_to_box(half: Any, r: Any, d: Any) -> Any:
    """The distance to a box is convex along a link, so bisection on its slope finds the least."""
    share, reach, pivot = 0.5 + 0.0 * r[0], 0.25, times(-1.0, d)
    for _ in range(_HALVINGS):
        slope = dot(from_box(half, along(pivot, share, r)), r)
        share, reach = share - clip(1e30 * slope, -reach, reach), 0.5 * reach
    return share, from_box(half, along(pivot, share, r))


@inlined
def _limited(force: Any, most: Any) -> Any:
    squared = dot(force, force)
    if any_positive(squared - most * most):
        return times(clip(most / sqrt(squared + 1e-30), 0.0, 1.0), force)
    return force


@inlined
def _force(spring: Any, step: float, reach: float, gap: Any, u: Any, shear: Any, mu: Any) -> Any:
    """The force on a link that is at `gap` and moves at `u`, and the new stretch of its friction.

    Friction is a spring, stretched by `shear`, that slips at Coulomb's limit.
    """
    stiffness, damping = spring
    distance = sqrt(dot(gap, gap) + 1e-30)
    depth, n = reach - distance, times(1.0 / distance, gap)
    closing = dot(u, n)
    normal = stiffness * depth - damping * closing
    normal = where_positive(depth, where_positive(normal, normal))
    slide, most = along(u, -closing, n), mu * normal
    shear = along(along(shear, -dot(shear, n), n), -0.5 * stiffness * step, slide)
    shear = _limited(times(clip(1e30 * most, 0.0, 1.0), shear), most)
    drag = along(shear, -where_positive(most, 0.5 * damping + 0.0 * most), slide)
    return along(_limited(drag, most), normal, n), shear


@inlined
def touch(spatial: Any, k: int, links: Any, obstacles: Any, s: Any, arrays: Any, b: int) -> None:
    """Put the contacts' loads on each link in `work`, and move the obstacles that are free."""
    work, traits, base, bodies, shears = arrays
    zero = 0.0 * traits[FRICTION, b]
    none = zero, zero, zero
    for i in range(len(links)):
        store(work, i, F, none)
        store(work, i, N, none)
    for o in range(len(obstacles)):
        obstacle, first = obstacles[o], 6 * o
        axis = obstacle.axis[0], obstacle.axis[1], obstacle.axis[2]
        place, velocity = read(bodies, first + PLACE, b), read(bodies, first + VELOCITY, b)
        # The obstacle from the pivot of link i, and that pivot's velocity against the obstacle's.
        d, u = minus(place, read(base, PLACE, b)), minus(read(base, VELOCITY, b), velocity)
        total = none
        for i in range(len(links)):
            link, r, w, row = links[i], load(work, i, R), load(work, i, W), 3 * (o * len(links) + i)
            if spatial is None:
                share = clip((d[0] * r[0] + d[1] * r[1]) * link.inverse_square, 0.0, 1.0)
                gap = share * r[0] - d[0], share * r[1] - d[1], zero
                swing = -w[2] * r[1], w[2] * r[0], zero
            else:
                flat = along(r, -dot(r, axis), axis)
                share = clip(dot(d, flat) / (dot(flat, flat) + 1e-30), 0.0, 1.0)
                gap = minus(times(share, flat), along(d, -dot(d, axis), axis))
                swing = cross(w, r)
            reach, shear = obstacle.radius + link.radius, none
            if any_positive(reach * reach - dot(gap, gap)):
                if obstacle.box:  # so far it was only the ball around the box
                    reach = link.radius
                    share, gap = _nearest_to_box(obstacle.half, r, d)
                moving, stuck = along(u, share, swing), read(shears, row, b)
                spring = (
                    min(obstacle.stiffness, link.most_stiffness),
                    min(obstacle.damping, link.most_damping),
                )
                force, shear = _force(
                    spring, s.step, reach, gap, moving, stuck, traits[FRICTION, b]
                )
                total, force = plus(total, force), times(traits[LIGHTNESS, b], force)
                store(work, i, F, plus(load(work, i, F), force))
                store(work, i, N, plus_cross(load(work, i, N), times(share, r), force))
            write(shears, row, b, shear)
            d, u = minus(d, r), plus(u, swing)
        if k >= obstacle.free_from:
            since = (k - obstacle.free_from) * s.step
            grown = min(since / obstacle.pull_ramp, 1.0) * (k < obstacle.pulled_until)
            pull = grown * obstacle.pull[0], grown * obstacle.pull[1], grown * obstacle.pull[2]
            net = along(minus(pull, total), -obstacle.drag, velocity)
            velocity = along(velocity, s.step / (obstacle.mass + s.step * obstacle.drag), net)
            if obstacle.falls:
                velocity, mu = along(velocity, -s.step, s.lift), traits[FRICTION, b]
                velocity = supported(o, obstacles, bodies, velocity, mu, s.step, b)
            write(bodies, first + VELOCITY, b, velocity)
            write(bodies, first + PLACE, b, along(place, s.step, velocity))
