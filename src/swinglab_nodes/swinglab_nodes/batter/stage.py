"""What a simulated or emulated rig shows beyond the hardware contract. Controllers never use it."""

from typing import Any

from swinglab.batter.plant import Plant
from swinglab.batter.rig import Pair, Rig
from swinglab_msgs.msg import BatterScene, ShotOutcome
from swinglab_msgs.srv import SetBatterScene
from swinglab_nodes.batter.markers import MarkerPublisher, ball_marker, scene_markers
from swinglab_nodes.batter.scene import check_scene
from swinglab_nodes.batter.shot_messages import outcome_message
from swinglab_nodes.node import RobotNode
from swinglab_nodes.qos import LATCHED, RELIABLE

_FILM_PERIOD = 0.02
_REDRAW_PERIOD = 1.0


class Stage:
    """Serves `set_scene`, and publishes `scene`, `outcome` and the ball's and target's markers."""

    def __init__(self, node: RobotNode[Any]) -> None:
        self._rig: Rig = node.settings.rig
        self._scene = BatterScene()
        self._ball: Pair = self._rig.drop_point
        self._outcomes = 0
        self._next_frame = 0.0
        self._markers = MarkerPublisher(node)
        self._scene_publisher = node.create_publisher(BatterScene, "scene", LATCHED)
        self._outcome_publisher = node.create_publisher(ShotOutcome, "outcome", RELIABLE)
        self._scene_publisher.publish(self._scene)
        node.serve(SetBatterScene, "set_scene", self._set_scene)
        node.every(_REDRAW_PERIOD, self._draw)

    def show(self, plant: Plant) -> None:
        """Call this after each step."""
        if plant.outcomes != self._outcomes and plant.outcome is not None:
            self._outcomes = plant.outcomes
            self._outcome_publisher.publish(outcome_message(plant.outcome))
        if plant.time >= self._next_frame and plant.ball != self._ball:
            self._ball, self._next_frame = plant.ball, plant.time + _FILM_PERIOD
            if self._markers.wanted:
                self._markers.publish([ball_marker(self._rig, self._ball)])

    def _set_scene(self, request: Any, _: Any) -> str:
        check_scene(request.scene)
        self._scene = scene = request.scene
        self._scene_publisher.publish(scene)
        self._draw()
        return f"the target is at {scene.target_height:g} m" if scene.has_target else "no target"

    def _draw(self) -> None:
        if self._markers.wanted:
            ball = ball_marker(self._rig, self._ball)
            self._markers.publish([ball, *scene_markers(self._rig, self._scene)])
