"""How to hit one target."""

from dataclasses import dataclass

import numpy as np

from swinglab.arrays import Array
from swinglab.batter.model import swinging
from swinglab.batter.model.constants import build_constants
from swinglab.batter.model.rig import Rig
from swinglab.batter.planning.stroke import Stroke
from swinglab.batter.settings import BatterParameters

_EXPLORING = 2.0
"""The spread, over the scatter, from which a shot is mostly a guess."""


@dataclass(frozen=True)
class Plan:
    """How to hit one target.

    Args:
        height: The target's height (m).
        stroke: The start `pose` (rad), the `directions` of the swing, and its `power`.
        drop_time: The time from the ball's release to the swing (s).
        delay: The time from the gate servo's pulse, or from the beam, to the swing (s).
        spread: The miss that is expected, as an RMS (m).
        from_beam: Whether the delay counts from the beam.
        distance: The target's x (m).
        scatter: The part of the spread that changes from shot to shot, and cannot be learned (m).
    """

    height: float
    stroke: Stroke
    drop_time: float
    delay: float
    spread: float
    from_beam: bool = False
    distance: float = Rig.target_distance
    scatter: float = 0.0

    @property
    def shoulder_angle(self) -> float:
        """The shoulder's angle at the start (rad)."""
        return self.stroke.pose[0]

    @property
    def elbow_angle(self) -> float:
        """The elbow's angle at the start (rad)."""
        return self.stroke.pose[1]

    @property
    def shoulder_direction(self) -> int:
        """The way that the shoulder swings: 1 is toward the target, and -1 away."""
        return self.stroke.directions[0]

    @property
    def elbow_direction(self) -> int:
        """The way that the elbow swings: 1 is toward the target, and -1 away."""
        return self.stroke.directions[1]

    def values(self) -> dict[str, float]:
        """List the plan's numbers.

        Returns:
            The height, drop time, start angles, directions, spread and distance, by name.
        """
        names = "shoulder_angle", "elbow_angle", "shoulder_direction", "elbow_direction", "spread"
        return {name: getattr(self, name) for name in ("height", "drop_time", *names, "distance")}


def is_guess(plan: Plan) -> bool:
    """Whether most of a plan's spread comes from what is not yet known of the rig."""
    return plan.spread > _EXPLORING * plan.scatter


def arrivals(parameters: BatterParameters, plan: Plan, errors: Array) -> Array:
    """The height at which a plan's ball arrives on the rig of each row of `errors` (m).

    It is NaN if the bat misses the ball, and negative if that falls short.
    """
    models = build_constants(parameters.rig, np.atleast_2d(errors))
    launches = plan.stroke.launches(parameters, models, plan.delay, plan.from_beam)
    return swinging.arrivals(models.drag[0], launches, plan.distance)[:, 0]
