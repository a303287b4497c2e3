"""The limits of a simulated scene."""

from swinglab.batter.outcome import MAX_HEIGHT
from swinglab.parameters import checked
from swinglab_msgs.msg import BatterScene

_MAX_DIAMETER = 2.0


def check_scene(scene: BatterScene) -> None:
    checked("target_height", scene.target_height, "m", at_least=0, at_most=MAX_HEIGHT)
    checked("target_diameter", scene.target_diameter, "m", above=0, at_most=_MAX_DIAMETER)
