"""A simulated scene, and its limits."""

from swinglab.batter.model.outcome import MAX_HEIGHT
from swinglab.batter.model.rig import MAX_DISTANCE, Pair
from swinglab.parameters import checked
from swinglab_msgs.msg import BatterMotion, BatterScene

_MAX_DIAMETER = 2.0
_MAX_MOTION = 1000.0


def check_scene(scene: BatterScene) -> None:
    checked("target_height", scene.target_height, "m", at_least=0, at_most=MAX_HEIGHT)
    checked("target_diameter", scene.target_diameter, "m", above=0, at_most=_MAX_DIAMETER)
    checked("target_distance", scene.target_distance, "m", at_least=0, at_most=MAX_DISTANCE)


def motion_from(message: BatterMotion) -> tuple[Pair, tuple[float, float, float, float] | None]:
    """The joints' angles, and the ball's place and velocity if there is one."""
    shoulder, elbow, x, height, forward, upward = (
        checked("motion", float(value), "", at_least=-_MAX_MOTION, at_most=_MAX_MOTION)
        for value in (*message.angles, *message.ball, *message.ball_velocity)
    )
    return (shoulder, elbow), (x, height, forward, upward) if message.has_ball else None
