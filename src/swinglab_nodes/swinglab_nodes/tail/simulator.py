"""The simulated tail: it follows `joint_trajectory`, and judges it against the scene."""

import copy
import time
from typing import Any

import numpy as np
from geometry_msgs.msg import PointStamped, PoseStamped, Quaternion
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import MarkerArray

from swinglab.errors import InputError, SwinglabError
from swinglab.tail.config import CONFIG
from swinglab.tail.control.sensing import driven_names
from swinglab.tail.model.tail import Tail
from swinglab.tail.planning.handling.naming import aimed, lacking, objects_in_hook
from swinglab.tail.planning.handling.staging import same_thing
from swinglab.tail.settings import SimulatorParameters
from swinglab.tail.simulation.motion import DivergedError
from swinglab.tail.simulation.plant import Plant, Torques
from swinglab.trajectory import Trajectory
from swinglab_msgs.msg import TailOutcome, TailTask
from swinglab_msgs.srv import PushTail, SetTailScene
from swinglab_nodes.base.arbitration import ResetAnnouncer
from swinglab_nodes.base.clock import SimulatorClock
from swinglab_nodes.base.conversions import (
    floats,
    header,
    joint_state_message,
    to_seconds,
    to_stamp,
    transform_of,
    without_rates,
)
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.pacing import paced_hold
from swinglab_nodes.base.qos import LATCHED, RELIABLE, SENSOR
from swinglab_nodes.base.spinning import run_node
from swinglab_nodes.tail.markers import MARKER_PERIOD, SceneMarkers, point
from swinglab_nodes.tail.messages import (
    has_only_efforts,
    obstacle_message,
    read_efforts,
    read_obstacles,
    read_request,
    read_task,
    xyz,
)
from swinglab_nodes.trajectories import read_waypoints
from swinglab_nodes.trajectory_action import TrajectoryAction

_SIGHTING_LIFETIME = 1.0
_LONGEST_GAP = 10.0
"""Of a longer stretch, as after the computer has slept, only this many seconds are simulated."""


class Simulator(RobotNode[SimulatorParameters]):
    def __init__(self) -> None:
        super().__init__(CONFIG, SimulatorParameters)
        self._plant = Plant(self.settings)
        self._joints, tail = driven_names(self.settings), self.settings.tail
        self._passive = np.setdiff1d(np.arange(tail.dof), tail.driven)
        self._names = [*self._joints, *(self.settings.joint_names[at] for at in self._passive)]
        self._tips = None
        if tail.tendons.count:
            self._tips = self.create_publisher(PointStamped, "tip", RELIABLE)
        self._states = self.create_publisher(JointState, "joint_states", RELIABLE)
        self._markers = self.create_publisher(MarkerArray, "markers", RELIABLE)
        self._outcomes = self.create_publisher(TailOutcome, "outcome", RELIABLE)
        self._scenes = self.create_publisher(TailTask, "scene", LATCHED)
        self._poses = self.create_publisher(PoseStamped, "base_pose", RELIABLE)
        floating = self.settings.free_base and self.launch_settings.publish_tf
        self._tf = self.create_publisher(TFMessage, "/tf", RELIABLE) if floating else None
        self._plane = self.frame(f"{self.settings.prefix}plane")
        self._drawing = SceneMarkers(self._plant, self._plane)
        self._sighting: tuple[PointStamped | None, float] = None, 0.0
        self._next_task: TailTask | None = None
        self._has_added = False
        """Whether a task has brought things that `scene` does not show."""
        self._show_scene(TailTask())
        self.subscribe(PointStamped, "target", self._on_target, SENSOR)
        self.serve(PushTail, "push", self._push)
        self.subscribe(JointTrajectory, "joint_trajectory", self._on_trajectory)
        continuous = np.zeros(tail.inputs)
        continuous[: tail.dof] = np.isinf(tail.joints.lower) & np.isinf(tail.joints.upper)
        self._action = TrajectoryAction(self, self, self._joints, continuous[tail.driven])
        self.serve(Trigger, "reset", self._reset)
        self.serve(SetTailScene, "set_scene", self._set_scene)
        self.serve(SetTailScene, "set_task", self._set_task)
        self._resets = ResetAnnouncer(self, "controller_search")
        self.peers.latch.listeners.append(self._follow_stop)
        self._ticker = SimulatorClock(self)
        self._simulated = 0.0
        self._hold = paced_hold(self)
        self._ticker.run(self.settings.rate, self._step, self._hold)
        self.every(MARKER_PERIOD, self._draw)

    def _step(self, now: float) -> None:
        self._advance(now)
        plant = self._plant
        # No sensor has the passive joints. They are given for rviz, and the controller leaves them.
        passive = (each[self._passive] for each in (plant.angles, plant.rates, 0 * plant.angles))
        stamp, state = now - plant.age, map(np.append, (*plant.read(), plant.efforts), passive)
        claimed = stamp + self.settings.errors.stamp_offset
        message = joint_state_message(claimed, self._names, *state)
        self._states.publish(without_rates(message) if self.settings.positions_only else message)
        self._action.watch(now, np.array(message.position[: len(self._joints)]))
        if self._tips:
            for age, place in plant.sightings():
                seen = header(max(now - age, 0.0), self._plane)
                self._tips.publish(PointStamped(header=seen, point=point(place)))
        if self._tf or self._poses.get_subscription_count():
            self._publish_base(stamp)

    def _publish_base(self, stamp: float) -> None:
        pose = PoseStamped(header=header(stamp, self._plane))
        if (base := self._plant.latest.base) is not None:
            w, x, y, z = floats(base[-1, 9:])
            pose.pose.position, pose.pose.orientation = (
                point(base[-1, :3]),
                Quaternion(x=x, y=y, z=z, w=w),
            )
        self._poses.publish(pose)
        if self._tf:
            moved = transform_of(
                pose.header, self.frame(f"{self.settings.prefix}link_0"), pose.pose
            )
            self._tf.publish(TFMessage(transforms=[moved]))

    def _advance(self, now: float) -> None:
        elapsed = max(0.0, now - self._ticker.origin - self._simulated)
        self._simulated += elapsed
        judged = self._plant.verdict
        try:
            self._plant.advance(min(elapsed, _LONGEST_GAP))
        except DivergedError as error:
            self.complain(f"{error}; the tail has been reset")
            self._publish_outcome(False, str(error), {})
            self._reset()
            return
        if not judged and (verdict := self._plant.verdict):
            self._publish_outcome(verdict.success, str(verdict), verdict.values)
        if self._plant.fallen:
            self.complain("the body has fallen; the tail has been reset")
            self._reset()

    def _publish_outcome(self, success: bool, message: str, values: dict[str, float]) -> None:
        outcome = TailOutcome(stamp=to_stamp(self._ticker.time), task=self._judged, success=success)
        outcome.message, outcome.names, outcome.values = message, [*values], [*values.values()]
        self._outcomes.publish(outcome)

    def _on_trajectory(self, message: JointTrajectory) -> None:
        self._hold.note_command(to_seconds(message.header.stamp))
        if self._resets.is_unheard:
            return
        self._catch_up()
        self._action.overridden(message, lambda: self.play(message))

    def _catch_up(self) -> None:
        self._ticker.catch_up()
        self._advance(self._ticker.time)

    def present(self) -> tuple[float, Trajectory]:
        self._catch_up()
        return self._ticker.time, self._plant.playing

    def play(self, message: JointTrajectory, desired: Trajectory | None = None) -> None:
        now = self._ticker.time
        command: Trajectory | Torques
        if has_only_efforts(message):
            command, lead = Torques(*read_efforts(message, self._joints, now)), 0.0
        else:
            points = read_waypoints(message, self._joints, now, now)
            command = points.led_in(0.0, self._plant.playing).trajectory()
            lead = max(to_seconds(message.header.stamp) - now, 0.0)
        if self._next_task and not self._plant.stopped:
            self._take_up(self._next_task)
        self._plant.command(command, lead)

    def _take_up(self, task: TailTask) -> None:
        """The servos play their command even if its task no longer fits the scene."""
        self._next_task, self._judged, before = None, task, len(self._plant.scene.obstacles)
        try:
            _give_task(self._plant, task, self.settings.tail)
        except SwinglabError as error:
            self._publish_outcome(False, f"it cannot be judged: {error}", {})
        self._has_added |= len(self._plant.scene.obstacles) > before

    def _follow_stop(self) -> None:
        """A stop holds the tail with a trajectory, which is no attempt at the task."""
        self._plant.stopped = self.peers.latch.stopped
        if self._plant.stopped:
            self._next_task = None
            self._plant.call_off()

    def _reset(self, *_: Any) -> str:
        had_obstacles = bool(self._plant.scene.obstacles)
        self._action.abandon()
        self._plant.reset()
        self._resets.announce(self._ticker.time)
        if had_obstacles and not self._plant.scene.obstacles:
            self._show_scene(TailTask())
            return "the tail hangs at rest; the scene was in its way, and is gone"
        if self._has_added:
            self._plant.set_scene(None, things := self._plant.scene.waiting.obstacles)
            self._show_scene(TailTask(obstacles=[obstacle_message(each) for each in things]))
        self._judged, self._next_task = self._scene, None
        return "the tail hangs at rest"

    def _set_scene(self, request: Any, _response: Any) -> str:
        scene = request.scene
        task = read_task(scene, self.settings.tail) if scene.kind else None
        self._plant.set_scene(task, read_obstacles(scene.obstacles))
        self._show_scene(scene)
        if task:
            return f"the scene is set for a {task.kind}"
        return "the scene has obstacles, and no task" if scene.obstacles else "the scene is empty"

    def _set_task(self, request: Any, _response: Any) -> str:
        """It is tried on a copy now, and taken up only with the next trajectory."""
        task, self._next_task = request.scene, None
        if not task.kind:
            if task.obstacles:
                raise InputError("set_task needs a task; obstacles alone go to set_scene")
            return "no task waits for the next trajectory"
        _give_task(copy.copy(self._plant), task, self.settings.tail)
        self._next_task = task
        return f"the next trajectory is judged as a {task.kind}"

    def _push(self, request: Any, _response: Any) -> str:
        self._plant.push(np.array(xyz(request.force)), request.duration)
        return f"pushing the tip for {request.duration:g} s"

    def _on_target(self, message: PointStamped) -> None:
        self._sighting = message, time.monotonic() + _SIGHTING_LIFETIME

    def _show_scene(self, scene: TailTask) -> None:
        self._scene = self._judged = scene
        self._next_task, self._has_added = None, False
        self._scenes.publish(scene)

    def _draw(self) -> None:
        if self._markers.get_subscription_count():
            sighting, until = self._sighting
            self._markers.publish(
                self._drawing.draw(sighting if time.monotonic() < until else None)
            )


def _give_task(plant: Plant, message: TailTask, stated: Tail) -> None:
    """A carry whose target names nothing goes on with the object in the hook, if there is one."""
    (task, given, obstacles), things = read_request(message, stated), plant.things
    if objects_in_hook(plant.tail, plant.angles, things) and not same_thing(task.branch, things):
        given -= {"target"}
    task = aimed(task, given, plant.tail, plant.angles, things)
    plant.set_task(task, lacking(obstacles, things))


def main() -> None:
    run_node(Simulator)
