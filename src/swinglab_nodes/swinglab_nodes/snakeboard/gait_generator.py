"""The one node that commands the joints: it plays a gait, or passes a plan on."""

from typing import Any

from nav_msgs.msg import Odometry
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from swinglab.arrays import Array
from swinglab.errors import InputError
from swinglab.snakeboard.board import State
from swinglab.snakeboard.config import CONFIG
from swinglab.snakeboard.gait import Gait
from swinglab.snakeboard.player import GaitPlayer
from swinglab.snakeboard.settings import GeneratorParameters, wave_values
from swinglab.snakeboard.shaping import between_knots, halt
from swinglab.snakeboard.simulation import warm_up
from swinglab.trajectory import Trajectory
from swinglab_msgs import msg
from swinglab_nodes.conversions import floats, read_joint_state, to_seconds
from swinglab_nodes.node import RobotNode
from swinglab_nodes.qos import LATCHED, RELIABLE, SENSOR
from swinglab_nodes.results import UnavailableError
from swinglab_nodes.silence import PublisherWatch, SilenceWatch
from swinglab_nodes.snakeboard.poses import read_pose
from swinglab_nodes.spinning import run_node
from swinglab_nodes.trajectories import read_trajectory, trajectory_message

_HEARTBEAT = 0.25


class GaitGenerator(RobotNode[GeneratorParameters]):
    def __init__(self) -> None:
        super().__init__(CONFIG, GeneratorParameters)
        warm_up()
        self._commands = self.create_publisher(JointTrajectory, "joint_trajectory", RELIABLE)
        self._status = self.create_publisher(msg.Gait, "active_gait", LATCHED)
        self._player: GaitPlayer | None = None
        self._playing = self.settings
        self._planned = self._mirroring = False
        self._time = self._origin = self._located_at = 0.0
        self._board = State()
        self._joints: tuple[Array, Array] | None = None
        self._sent: Trajectory | None = None

        self._joint_watch = SilenceWatch(
            self, "joint_states", self.settings.peer_timeout, self._on_silence
        )
        PublisherWatch(self, "planned_trajectory")
        self.subscribe(JointState, "joint_states", self._on_joint_state, SENSOR)
        self.subscribe(Odometry, "odom", self._on_odometry, SENSOR)
        self.subscribe(msg.Gait, "gait", self._on_gait)
        self.subscribe(JointTrajectory, "planned_trajectory", self._on_plan)
        self.add_post_set_parameters_callback(self._mirror)
        self.every(_HEARTBEAT, self._publish_status)
        self._play(self.settings)
        self._mirror()

    def apply_settings(self, settings: GeneratorParameters, changed: set[str]) -> None:
        if self._mirroring or ("mode" not in changed and settings == self.settings):
            return
        if "mode" not in changed:
            settings = settings.updated({"mode": "custom"})
        if settings.mode != "stop" and self._joint_watch.silent:
            raise UnavailableError(self._joint_watch.reason)
        self._play(settings)

    def stop(self) -> None:
        self._halt()

    def _play(self, settings: GeneratorParameters) -> None:
        self._playing, self._planned = settings.updated(wave_values(settings.gait)), False
        if settings.mode == "stop":
            self._player = None
            self._halt()
        elif self._player:
            self._player.change(settings)
        else:
            self._player = GaitPlayer(settings)
        self._publish_status()

    def _mirror(self, *_: Any) -> None:
        """Make the parameters tell what is playing: a preset's nine values, or `custom`."""
        if not self._mirroring and self._playing != self.settings:
            self._mirroring = True
            try:
                self.change_settings(
                    {"mode": self._playing.mode, **wave_values(self._playing.gait)}
                )
            finally:
                self._mirroring = False

    def _on_gait(self, message: msg.Gait) -> None:
        values: dict[str, Any] = {"mode": message.mode or "custom"}
        if values["mode"].lower() == "custom":
            values |= wave_values(Gait(message.amplitude, message.frequency, message.phase))
        self.change_settings(values)

    def _on_plan(self, message: JointTrajectory) -> None:
        """Pass a plan on untouched. One without points only stops the plan before it."""
        if not message.points:
            if self._planned:
                self.change_settings({"mode": "stop"})
            return
        self._joint_watch.require_fresh()
        trajectory = read_trajectory(message, self.settings.joints, self._time, self._origin)
        times = between_knots(trajectory)
        angles, rates = trajectory.sample(times), trajectory.sample(times, 1)
        if excess := self.settings.limits.excess(angles, rates):
            raise InputError(excess)
        self._commands.publish(message)
        self._sent, self._player, self._planned = trajectory, None, True
        self._playing = self._playing.updated({"mode": "stop"})
        self._mirror()
        self._publish_status()

    def _on_odometry(self, message: Odometry) -> None:
        self._board = read_pose(message.pose.pose, "odometry", message.twist.twist.linear.x)
        self._located_at = to_seconds(message.header.stamp) or self.now()

    def _on_joint_state(self, message: JointState) -> None:
        if (joints := read_joint_state(message, self.settings.joints)) is None:
            return
        time = to_seconds(message.header.stamp) or self.now()
        if time < self._time - 1:
            self._on_silence("time has run backwards")
        self._time, self._origin, self._joints = time, self._origin or time, joints
        self._joint_watch.heard()
        odometry = self._located_at - self._origin, self._board
        if self._player and (command := self._player.step(time - self._origin, *joints, odometry)):
            self._sent = trajectory = command.trajectory
            first = float(trajectory.times[0])
            self._send(trajectory.shifted(-first), self._origin + first)

    def _on_silence(self, reason: str) -> None:
        if self._player or self._planned:
            self.get_logger().warning(f"stopping the joints: {reason}")
            self.change_settings({"mode": "stop"})

    def _halt(self) -> None:
        """Stop the joints where they are, or where they should be if they are not heard from."""
        if self._joints and self._joint_watch.fresh:
            angles, rates = self._joints
        elif self._sent:
            angles, rates = (self._sent.sample(self.now() - self._origin, n) for n in (0, 1))
        else:
            return
        self._sent = None
        self._send(halt(angles, rates, self.settings.board, self.settings.limits))

    def _send(self, trajectory: Trajectory, start: float = 0.0) -> None:
        self._commands.publish(trajectory_message(trajectory, self.settings.joints, start))

    def _publish_status(self) -> None:
        if not self._joint_watch.ever_heard:
            return  # the planner takes this topic for a sign that its plans will be played
        triples = {name: floats(triple) for name, triple in self._playing.gait.flat().items()}
        mode = "plan" if self._planned else self._playing.mode
        self._status.publish(msg.Gait(mode=mode, **triples))


def main() -> None:
    run_node(GaitGenerator)
