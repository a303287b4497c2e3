"""Where the board was a moment ago."""

import cmath
from collections import deque

from swinglab.arrays import Array

_DURATION = 2.5
"""For so many seconds the steps are kept."""


class Trail:
    """The filter's predicted steps, joined without its corrections.

    Laid back from the newest pose, they give earlier ones that are smooth and that share in all
    that the filter has learned since.
    """

    def __init__(self) -> None:
        self._poses: deque[tuple[float, complex, float]] = deque()

    def extend(self, start: float, end: float, before: list[float], after: list[float]) -> None:
        """Add the step from one x, y and heading to another, between these times."""
        poses = self._poses
        if not poses:
            poses.append((start, 0j, 0.0))
        _, place, heading = poses[-1]
        step = complex(after[0] - before[0], after[1] - before[1])
        place += step * cmath.rect(1, heading - before[2])
        poses.append((end, place, heading + after[2] - before[2]))
        while poses[0][0] < end - _DURATION:
            poses.popleft()

    def leading_to(self, pose: Array, since: float) -> list[tuple[float, float, float, float]]:
        """Rows of time, x, y and heading from `since` on, up to but without the newest `pose`."""
        rows, (x, y, theta) = [], pose.tolist()
        earlier = reversed(self._poses)
        time, end, end_heading = next(earlier, (since, 0j, 0.0))
        turn = cmath.rect(1, theta - end_heading)
        while time > since and (entry := next(earlier, None)):
            time, place, heading = entry
            place = (place - end) * turn
            rows.append((time, x + place.real, y + place.imag, theta + heading - end_heading))
        return rows[::-1]
