"""Free things against the boxes that they rest on: impulses without a bounce, and dry friction.

They do not turn, so each is a point against a box that has grown by its footprint.
"""

from typing import Any

from swinglab.tail.model.kernel.lanes import clip, sqrt, where_positive
from swinglab.tail.model.kernel.layout import PLACE, VELOCITY, inlined
from swinglab.tail.model.kernel.vectors import along, dot, from_box, minus, read, times

_SKIN = 0.01
"""The radius that rounds a box's edges, so that a point just inside it still has a normal (m)."""
_PUSH_OUT = 0.02
"""The share of an overlap that each step undoes."""


@inlined
def _impulse(thing: Any, box: Any, offset: Any, u: Any, mu: Any, step: float) -> Any:
    """The change in the velocity `u` of a thing against a box's, which keeps the two apart."""
    x, y, z = thing.half[0] + box.half[0], thing.half[1] + box.half[1], thing.half[2] + box.half[2]
    skin = min(_SKIN, x, y, z)
    gap = from_box((x - skin, y - skin, z - skin), offset)
    distance = sqrt(dot(gap, gap) + 1e-30)
    n, room = times(1.0 / distance, gap), distance - (thing.rim + skin)
    room -= where_positive(-room, (1.0 - _PUSH_OUT) * room)
    closing = dot(u, n)
    stopped = -closing - room / step
    stopped, slide = where_positive(stopped, stopped), along(u, -closing, n)
    held = clip(mu * stopped / sqrt(dot(slide, slide) + 1e-30), 0.0, 1.0)
    return along(times(stopped, n), -held, slide)


@inlined
def supported(
    o: int, obstacles: Any, bodies: Any, velocity: Any, mu: Any, step: float, b: int
) -> Any:
    """The velocity of obstacle `o`, once the boxes have stopped it. They take no notice of it."""
    thing, place = obstacles[o], read(bodies, 6 * o + PLACE, b)
    for p in range(len(obstacles)):
        if obstacles[p].box and p != o:
            offset = minus(place, read(bodies, 6 * p + PLACE, b))
            u = minus(velocity, read(bodies, 6 * p + VELOCITY, b))
            velocity = along(velocity, 1.0, _impulse(thing, obstacles[p], offset, u, mu, step))
    return velocity
