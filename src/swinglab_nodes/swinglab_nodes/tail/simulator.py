"""The simulated tail: it follows `joint_trajectory`, and judges it against the scene."""

import math
from typing import Any

from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import MarkerArray

from swinglab.tail.config import CONFIG, SimulatorParameters
from swinglab.tail.motion import DivergedError
from swinglab.tail.plant import Plant
from swinglab_msgs.msg import TailOutcome, TailTask
from swinglab_msgs.srv import SetTailScene
from swinglab_nodes.clock import SimulatorClock
from swinglab_nodes.conversions import joint_state_message, to_stamp
from swinglab_nodes.node import RobotNode
from swinglab_nodes.qos import LATCHED, RELIABLE
from swinglab_nodes.silence import PublisherWatch
from swinglab_nodes.spinning import run_node
from swinglab_nodes.tail.markers import scene_markers
from swinglab_nodes.tail.messages import has_only_efforts, read_efforts, read_task
from swinglab_nodes.trajectories import read_trajectory

_MARKER_PERIOD = 0.05


class Simulator(RobotNode[SimulatorParameters]):
    def __init__(self) -> None:
        super().__init__(CONFIG, SimulatorParameters)
        self._plant = Plant(self.settings.tail, self.settings.model)
        self._joints = self.settings.joint_names
        self._states = self.create_publisher(JointState, "joint_states", RELIABLE)
        self._markers = self.create_publisher(MarkerArray, "markers", RELIABLE)
        self._outcomes = self.create_publisher(TailOutcome, "outcome", RELIABLE)
        self._scenes = self.create_publisher(TailTask, "scene", LATCHED)
        self._show_scene(TailTask())
        self.subscribe(JointTrajectory, "joint_trajectory", self._on_trajectory)
        self.serve(Trigger, "reset", self._reset)
        self.serve(SetTailScene, "set_scene", self._set_scene)
        PublisherWatch(self, "joint_trajectory")
        clock = SimulatorClock(self)
        self._time = clock.time
        clock.run(self.settings.rate, self._step)
        self.every(_MARKER_PERIOD, self._draw)

    def _step(self, time: float) -> None:
        self._advance(time)
        latest = self._plant.latest
        state = latest.angles[-1], latest.rates[-1], latest.torques[-1]
        self._states.publish(joint_state_message(self._time, self._joints, *state))

    def _advance(self, time: float) -> None:
        elapsed, self._time = max(0.0, time - self._time), max(time, self._time)
        try:
            verdict = self._plant.advance(elapsed)
        except DivergedError as error:
            self.complain(f"{error}; the tail has been reset")
            self._publish_outcome(False, str(error), {})
            self._reset()
            return
        if verdict:
            self._publish_outcome(verdict.success, str(verdict), verdict.values)

    def _publish_outcome(self, success: bool, message: str, values: dict[str, float]) -> None:
        outcome = TailOutcome(stamp=to_stamp(self._time), task=self._scene, success=success)
        outcome.message, outcome.names, outcome.values = message, [*values], [*values.values()]
        self._outcomes.publish(outcome)

    def _on_trajectory(self, message: JointTrajectory) -> None:
        self._advance(-math.inf if self.sim_time else self.now())
        if has_only_efforts(message):
            self._plant.push(*read_efforts(message, self._joints, self._time))
        else:
            self._plant.follow(read_trajectory(message, self._joints, self._time, self._time))

    def _reset(self, *_: Any) -> str:
        self._plant.reset()
        if self._scene.kind and self._plant.scene is None:
            self._show_scene(TailTask())
            return "the tail hangs at rest; the branch was in its way, and is gone"
        return "the tail hangs at rest"

    def _set_scene(self, request: Any, _response: Any) -> str:
        scene = request.scene
        self._plant.set_scene(read_task(scene, self.settings.tail) if scene.kind else None)
        self._show_scene(scene)
        return f"the scene is set for a {scene.kind}" if scene.kind else "the scene is empty"

    def _show_scene(self, scene: TailTask) -> None:
        self._scene = scene
        self._scenes.publish(scene)

    def _draw(self) -> None:
        if self._markers.get_subscription_count():
            frame = self.frame(f"{self.settings.prefix}plane")
            self._markers.publish(scene_markers(self._plant, frame))


def main() -> None:
    run_node(Simulator)
