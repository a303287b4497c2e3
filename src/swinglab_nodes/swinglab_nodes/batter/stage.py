"""What a simulated or emulated rig shows beyond the hardware contract. Controllers never use it."""

from typing import Any

from swinglab.batter.model.rig import Pair, Rig
from swinglab.batter.simulation.plant import Plant
from swinglab_msgs.msg import BatterMotion, BatterScene, BatterState, ShotOutcome
from swinglab_msgs.srv import SetBatterScene
from swinglab_nodes.base.conversions import to_stamp
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import EVERY, LATCHED, RELIABLE
from swinglab_nodes.batter.messages.markers import MarkerPublisher, ball_marker, scene_markers
from swinglab_nodes.batter.messages.scene import check_scene
from swinglab_nodes.batter.messages.shots import outcome_message

_FILM_PERIOD = 0.02
_REDRAW_PERIOD = 1.0
_MOTION_PERIOD = 0.0075
_MOST_SKEW = 0.05


class Stage:
    """Serves `set_scene`, and publishes `scene`, `motion`, `outcome` and their markers."""

    def __init__(self, node: RobotNode[Any]) -> None:
        self._rig: Rig = node.settings.rig
        self._scene = BatterScene()
        self._ball: Pair = self._rig.drop_point
        self._outcomes = self._drops = self._shot = self._firing = 0
        self._next_frame = self._next_motion = self._origin = 0.0
        self._now, self._distance = node.now, self._rig.target_distance
        self._motions = node.create_publisher(BatterMotion, "motion", EVERY)
        self._markers = MarkerPublisher(node)
        self._scene_publisher = node.create_publisher(BatterScene, "scene", LATCHED)
        self._outcome_publisher = node.create_publisher(ShotOutcome, "outcome", RELIABLE)
        self._scene_publisher.publish(self._scene)
        node.subscribe(BatterState, "state", self._on_state, RELIABLE)
        node.serve(SetBatterScene, "set_scene", self._set_scene)
        node.every(_REDRAW_PERIOD, self._draw)

    def show(self, plant: Plant) -> None:
        """Call this after each step. A ball is caught at the distance that it was aimed at."""
        plant.distance = self._distance
        if plant.outcomes != self._outcomes and plant.landed is not None:
            self._outcomes = plant.outcomes
            self._outcome_publisher.publish(outcome_message(plant.landed, self._shot))
        if plant.drops != self._drops:
            self._drops, self._shot = plant.drops, self._firing
        if plant.outcome is None and not self._shot:  # `state` can lag behind the gate
            self._shot = self._firing
        if plant.time >= self._next_frame and plant.ball != self._ball:
            self._ball, self._next_frame = plant.ball, plant.time + _FILM_PERIOD
            if self._markers.wanted:
                self._markers.publish([ball_marker(self._rig, self._ball)])
        if plant.time >= self._next_motion:
            self._next_motion = plant.time + _MOTION_PERIOD
            if self._motions.get_subscription_count():
                self._motions.publish(self._motion(plant))

    def _motion(self, plant: Plant) -> BatterMotion:
        """A flight keeps the plant's own pace in its stamps, however slowly that is simulated."""
        if not plant.in_flight and abs(self._origin + plant.time - self._now()) > _MOST_SKEW:
            self._origin = self._now() - plant.time
        stamp = to_stamp(max(self._origin + plant.time, 0.0))
        message = BatterMotion(stamp=stamp, angles=plant.angles, rates=plant.rates)
        if ball := plant.visible_ball:
            message.has_ball, message.ball, message.ball_velocity = True, ball[:2], ball[2:]
        return message

    def _on_state(self, state: BatterState) -> None:
        """Note the shot that is being fired, so that its ball's outcome can name it."""
        self._firing = state.shots[-1].number if state.state == state.BATTING and state.shots else 0
        if state.has_plan and state.state in (state.WAITING_FOR_POS, state.BATTING):
            self._distance = state.plan.distance or self._rig.target_distance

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
