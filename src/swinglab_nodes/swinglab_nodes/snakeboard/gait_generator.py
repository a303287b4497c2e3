"""The one node that commands the joints: it plays a gait, or passes a trajectory on."""

import time
from typing import Any

from nav_msgs.msg import Odometry
from std_msgs.msg import Bool
from trajectory_msgs.msg import JointTrajectory

from swinglab.arbitration.arbiter import Event
from swinglab.arbitration.results import Code, Result
from swinglab.snakeboard import contract
from swinglab.snakeboard.config import CONFIG
from swinglab.snakeboard.control.joint_commander import JointCommander
from swinglab.snakeboard.model.board import OVERSPEED
from swinglab.snakeboard.model.gait import Gait
from swinglab.snakeboard.settings import GeneratorParameters, wave_values
from swinglab.snakeboard.simulation.open_loop import warm_up
from swinglab_msgs import msg
from swinglab_nodes.base.arbitration import NodeArbiter, on_reset
from swinglab_nodes.base.conversions import floats, to_seconds
from swinglab_nodes.base.joint_feed import JointFeed, Joints
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import LATCHED, RELIABLE, SENSOR
from swinglab_nodes.base.spinning import run_node
from swinglab_nodes.health.silence import SilenceWatch
from swinglab_nodes.own_model import with_cargo
from swinglab_nodes.snakeboard.identifying.sharing import followed_fit
from swinglab_nodes.snakeboard.poses import read_pose
from swinglab_nodes.trajectories import read_trajectory, trajectory_message

_TICK = 0.1
_STATUS_PERIOD = 0.25
_PLANNER = "motion_planner"


class GaitGenerator(RobotNode[GeneratorParameters]):
    """The times of its `JointCommander` count from the first joint state's stamp."""

    def __init__(self) -> None:
        super().__init__(CONFIG, GeneratorParameters, with_cargo)
        keeper = followed_fit(self)
        warm_up()
        settings = self.settings
        self._commands = self.create_publisher(JointTrajectory, "joint_trajectory", RELIABLE)
        self._gaits = self.create_publisher(msg.Gait, "active_gait", LATCHED)
        self._handovers = self.create_publisher(msg.Handover, "handover", LATCHED)
        self._origin, self._mirroring, self._setting = 0.0, False, False
        self._arbiter = arbiter = NodeArbiter(self, lambda: self._watch.problem, self._on_event)
        self._joints = joints = JointCommander(
            settings, arbiter, time.monotonic, self._present, self._send
        )
        self._watch = SilenceWatch(self, "joint_states", settings.peer_timeout, joints.lose_joints)
        keeper.listeners.append(lambda: joints.use_model(self.settings))
        arbiter.serve_stop(self._describe_stop)
        on_reset(self, lambda cause, _: joints.reset(cause))
        self.peers.on_restart.append(
            lambda node: joints.lose_planner() if node == _PLANNER else None
        )
        self.peers.on_death.append(
            lambda peer: joints.lose_lookout(peer.fate) if peer.sign.node == _PLANNER else None
        )
        self.diagnostics.warnings.append(lambda: self.peers.absence(_PLANNER))
        JointFeed(self, settings.joints, OVERSPEED * settings.limits.rate, self._on_joints)
        self.subscribe(Odometry, "estimate", self._on_estimate, SENSOR)
        self.subscribe(Odometry, "odom", self._on_odometry, SENSOR)
        self.subscribe(msg.Gait, "gait", self._on_gait)
        self.subscribe(msg.MoveCommand, "move_command", self._on_move)
        self.subscribe(Bool, "guarded", lambda message: joints.hear_guard(message.data), LATCHED)
        self.subscribe(JointTrajectory, "planned_trajectory", self._on_trajectory)
        self.add_post_set_parameters_callback(lambda _: self._announce())
        self.every(_TICK, self._tick)
        self.every(_STATUS_PERIOD, self._announce)
        if settings.mode != "stop":
            self.at_start(lambda: self.apply_settings(settings, {"mode"}))
        self.at_start(self._announce)

    def apply_settings(self, settings: GeneratorParameters, changed: set[str]) -> None:
        if self._mirroring or ("mode" not in changed and settings == self.settings):
            return
        self._setting = True
        try:
            self._joints.play(
                settings if "mode" in changed else settings.updated({"mode": "custom"})
            )
        finally:
            self._setting = False

    def stop(self) -> None:
        self._joints.shut_down()

    def _describe_stop(self) -> str:
        if self.peers.sign(_PLANNER):
            return "motion_planner brakes the board"
        if self._arbiter.commander:
            return "the planner's last command brakes the board"
        return "the joints are halted, but without motion_planner a board that rolls coasts on"

    def _on_gait(self, message: msg.Gait) -> None:
        values: dict[str, Any] = {"mode": message.mode or "custom"}
        if values["mode"].lower() == "custom":
            values |= wave_values(Gait(message.amplitude, message.frequency, message.phase))
        self.change_settings(values)

    def _on_move(self, move: msg.MoveCommand) -> None:
        self._joints.hear_move(move.turn, move.commander, move.braking, self._read(move.trajectory))

    def _on_trajectory(self, message: JointTrajectory) -> None:
        if self._joints.takes_trajectories(has_planner=bool(self.peers.sign(_PLANNER))):
            self._joints.hear_trajectory(self._read(message))

    def _read(self, message: JointTrajectory) -> contract.Command | None:
        if not message.points:
            return None
        self._watch.require_fresh()
        assert self._joints.joints is not None
        now = self._origin + self._joints.joints.time
        trajectory = read_trajectory(message, self.settings.joints, now, self._origin)
        return contract.Command(trajectory, stamped=bool(to_seconds(message.header.stamp)))

    def _on_odometry(self, message: Odometry) -> None:
        """Raw odometry is used only without the planner, which checks its frame and its twist."""
        if not self.peers.sign(_PLANNER):
            self._on_estimate(message)

    def _on_estimate(self, message: Odometry) -> None:
        state = read_pose(message.pose.pose, "odometry", message.twist.twist.linear.x)
        stamp = to_seconds(message.header.stamp) or self.now()
        self._joints.odometry = stamp - self._origin, state

    def _on_joints(self, joints: Joints) -> None:
        is_first, self._origin = not self._watch.ever_heard, self._origin or joints.stamp
        self._watch.heard()
        self._joints.hear_joints(contract.Joints(joints.stamp - self._origin, *joints[1:]))
        if is_first:
            self._announce()

    def _on_event(self, event: Event, cause: Result) -> None:
        self._joints.on_event(event, cause)
        if event in (Event.FAULT, Event.LOSS) and cause.code is Code.UNAVAILABLE:
            self.get_logger().warning(f"stopping the joints: {cause.message}")
        if not self._setting:  # Parameters cannot be set while a change to them is being checked.
            self._announce()

    def _tick(self) -> None:
        self._joints.tick()
        if self.peers.absence(_PLANNER):
            self._joints.lose_planner()

    def _present(self, seen_at: float, age: float) -> float:
        return self.now() - self._origin if self.sim_time else seen_at + age

    def _send(self, command: contract.Command) -> None:
        start = float(command.trajectory.times[0]) if command.stamped else 0.0
        stamp = self._origin + start if command.stamped else 0.0
        trajectory = command.trajectory.shifted(-start)
        self._commands.publish(trajectory_message(trajectory, self.settings.joints, stamp))

    def _announce(self) -> None:
        """Make the parameters and `active_gait` tell what plays, and tell the planner its turn."""
        playing = self._joints.playing
        if self._mirroring:
            return
        if playing != self.settings:
            self._mirroring = True
            try:
                self.change_settings({"mode": playing.mode, **wave_values(playing.gait)})
            finally:
                self._mirroring = False
        if not self._watch.ever_heard:
            return
        triples = {name: floats(triple) for name, triple in playing.gait.flat().items()}
        self._gaits.publish(msg.Gait(mode=self._joints.mode, **triples))
        turn, (code, message), brake = self._joints.handover
        self._handovers.publish(
            msg.Handover(turn=turn, error_code=int(code), message=message, brake=brake)
        )


def main() -> None:
    run_node(GaitGenerator)
