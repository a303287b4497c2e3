"""What the planners return."""

from dataclasses import dataclass

from swinglab.parameters import checked
from swinglab.snakeboard.ride import Ride
from swinglab.trajectory import Trajectory

MAX_DISTANCE = 1000.0
MAX_DURATION = 3600.0


@dataclass(frozen=True, eq=False)
class Plan:
    """Joint motion from rest to rest, and the ride that it gives from the origin.

    The floor is taken as level and frictionless. `frequency` is the gait's, if there is one.
    """

    trajectory: Trajectory
    ride: Ride
    frequency: float | None = None


def checked_request(distance: float, duration: float) -> tuple[float, float]:
    """A request for a distance in a duration, or an InputError that names the limit."""
    return (
        checked("distance", distance, "m", at_least=-MAX_DISTANCE, at_most=MAX_DISTANCE),
        checked("duration", duration, "s", at_least=0.1, at_most=MAX_DURATION),
    )
