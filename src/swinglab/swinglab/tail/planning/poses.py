"""Three kinds of pose that a prehensile tail is known for."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InputError, require_known
from swinglab.tail.model.tail import Tail
from swinglab.tail.planning.catalogue import make_task
from swinglab.tail.planning.tasks import Task

PRESETS = {
    "rest": (-1.9, 0.5, 0.8, 1.0, 1.1, 1.1),  # wrapped up below the body
    "grip": (-0.7, 0.3, 0.3, 0.6, 1.2, 1.3),  # hooked, away from the body
    "hang": (0.7, 0.2, 0.1, 0.1, 1.0, 1.2),  # hooked overhead
}
"""Joint angles for the default tail."""

_ON_OFF_TOLERANCES = {"angle_tolerance": 0.1, "rate_tolerance": 0.5}
"""Motors that are on or off for 0.1 s at a time cannot stop as finely as a servo."""


def pose_task(
    tail: Tail,
    angles: Sequence[float],
    preset: str | None,
    method: str,
    sized: bool = False,
    **values: Any,
) -> Task:
    """A pose from joint angles or from a preset. Tolerances that are not given suit the method."""
    if bool(angles) == bool(preset):
        raise InputError(f"a pose needs either angles or a preset ({', '.join(PRESETS)})")
    defaults = _ON_OFF_TOLERANCES if method == "on-off" else {}
    values["angles"] = preset_angles(preset, tail) if preset else tuple(angles)
    return make_task("pose", defaults | values, tail if sized else None)


def _midpoints(tail: Tail) -> Array:
    lengths = np.array(tail.lengths)
    return (np.cumsum(lengths) - lengths / 2) / tail.length


def preset_angles(name: str, tail: Tail) -> tuple[float, ...]:
    """The joint angles that give any tail, however it is mounted, the shape of a preset."""
    require_known("preset", name, PRESETS)
    directions = np.interp(_midpoints(tail), _midpoints(Tail()), np.cumsum(PRESETS[name]))
    angles = tail.hanging
    angles[:: tail.axes] += np.diff(directions, prepend=-np.pi / 2)
    return tuple(tail.within_stops(angles).round(12).tolist())
