"""The one node that commands the joints: it plays a gait, or passes a plan on."""

import time
from typing import Any

from nav_msgs.msg import Odometry
from trajectory_msgs.msg import JointTrajectory

from swinglab.errors import InputError
from swinglab.snakeboard.config import CONFIG
from swinglab.snakeboard.control.gait_stream import GaitStream
from swinglab.snakeboard.control.lead_in import lead_in, still_to_come, trails, with_past
from swinglab.snakeboard.model.board import OVERSPEED, State
from swinglab.snakeboard.model.gait import Gait
from swinglab.snakeboard.planning.shaping import between_knots, halt
from swinglab.snakeboard.settings import GeneratorParameters, wave_values
from swinglab.snakeboard.simulation.open_loop import warm_up
from swinglab.trajectory import Trajectory
from swinglab_msgs import msg
from swinglab_nodes.base.conversions import floats, to_seconds
from swinglab_nodes.base.joint_feed import JointFeed, Joints
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import LATCHED, RELIABLE, SENSOR
from swinglab_nodes.base.results import UnavailableError
from swinglab_nodes.base.spinning import run_node
from swinglab_nodes.base.stops import MEMORY, Kind, Stop, Stops, Ticket
from swinglab_nodes.health.silence import PublisherWatch, SilenceWatch
from swinglab_nodes.snakeboard.poses import read_pose
from swinglab_nodes.trajectories import read_trajectory, trajectory_message

_HEARTBEAT = 0.25
_STATE_PATIENCE = 0.5


class _NextState:
    """A wait for a joint state that is sent from now on. It is bounded: clocks may differ."""

    def __init__(self) -> None:
        self._since, self._deadline = time.time(), time.monotonic() + _STATE_PATIENCE

    def ends_with(self, sent: float) -> bool:
        return sent > self._since or time.monotonic() > self._deadline


class GaitGenerator(RobotNode[GeneratorParameters]):
    def __init__(self) -> None:
        super().__init__(CONFIG, GeneratorParameters)
        warm_up()
        self._commands = self.create_publisher(JointTrajectory, "joint_trajectory", RELIABLE)
        self._status = self.create_publisher(msg.Gait, "active_gait", LATCHED)
        self._stream: GaitStream | None = None
        self._playing = self.settings
        self._planned = self._mirroring = False
        self._move = ""
        """The name of the move whose plans were last passed on."""
        self._origin = self._located_at = 0.0
        self._board = State()
        self._joints: Joints | None = None
        self._sent: Trajectory | None = None
        self._ticket = Ticket(0.0)
        self._stopped_at = self._heard_at = 0.0
        self._halt_after: _NextState | None = None
        self._start_after: _NextState | None = None

        self._stops = Stops(self, self._on_stop)
        self._joint_watch = SilenceWatch(
            self, "joint_states", self.settings.peer_timeout, self._on_silence
        )
        PublisherWatch(self, "planned_trajectory")
        JointFeed(
            self, self.settings.joints, OVERSPEED * self.settings.limits.rate, self._on_joints
        )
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
        if settings.mode == "stop":
            self._stopped_at = time.time()
            self._play(settings)
            self._stops.announce(Kind.STOP, "gait_generator's mode became stop")
        elif self._joint_watch.silent:
            raise UnavailableError(self._joint_watch.reason)
        else:
            self._ticket, self._halt_after = self._stops.admit(), None
            self._play(settings)

    def stop(self) -> None:
        self._halt()

    def _play(self, settings: GeneratorParameters) -> None:
        self._playing, self._planned = settings.updated(wave_values(settings.gait)), False
        if settings.mode == "stop":
            self._stream = None
            self._halt()
        elif self._stream:
            self._stream.change(settings)
        else:
            # The news of a reset may lie among the joint states that have queued up.
            self._stream, self._start_after = GaitStream(settings), _NextState()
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
        """Pass a plan on. One without points only stops the plan before it."""
        if not message.points:
            if self._planned:
                self._abandon()
            return
        if self._stops.waited_out_a_stall():
            if self._planned:  # it may have been the planner's own halt
                self._abandon()
            raise UnavailableError("it waited while this node was stalled")
        if self.sent <= self._stopped_at and 0 <= time.time() - self._stopped_at < MEMORY:
            raise InputError("it was sent before the mode became stop")
        move, was_planned = message.header.frame_id.removesuffix("+"), self._planned
        has_begun = move == self._move or message.header.frame_id.endswith("+")
        if move.startswith("move_") and has_begun and not was_planned:
            self._publish_status()
            return  # something took over, or this node is new, and the planner does not know yet
        self._joint_watch.require_fresh()
        assert self._joints is not None
        trajectory = read_trajectory(
            message, self.settings.joints, self._joints.stamp, self._origin
        )
        times = between_knots(trajectory)
        angles, rates = trajectory.sample(times), trajectory.sample(times, 1)
        if excess := self.settings.limits.excess(angles, rates):
            raise InputError(excess)
        self._send(trajectory, self._joints, stamped=bool(to_seconds(message.header.stamp)))
        self._stream, self._planned, self._halt_after = None, True, None
        if not was_planned or move != self._move:
            self._move, self._playing = move, self._playing.updated({"mode": "stop"})
            self._mirror()
            self._publish_status()

    def _on_odometry(self, message: Odometry) -> None:
        self._board = read_pose(message.pose.pose, "odometry", message.twist.twist.linear.x)
        self._located_at = to_seconds(message.header.stamp) or self.now()

    def _on_joints(self, joints: Joints) -> None:
        self._stops.check_for_stall()
        earlier, self._joints = self._joints, joints
        self._origin = self._origin or joints.stamp
        self._joint_watch.heard()
        self._heard_at = time.monotonic()
        if earlier and joints.stamp < earlier.stamp - 1:
            self._on_silence("time has run backwards")
        if self._halt_after and self._halt_after.ends_with(self.sent):
            self._halt()
        if self._start_after:
            if self._start_after.ends_with(self.sent):
                self.executor.create_task(self._let_start, self._start_after)
            return
        odometry = self._located_at - self._origin, self._board
        state = joints.stamp - self._origin, joints.angles, joints.rates
        if self._stream and (command := self._stream.step(*state, odometry)):
            self._send(command.trajectory, joints, stamped=True)

    def _let_start(self, wait: _NextState) -> None:
        """As a task, this runs after every message that has arrived, a stop among them."""
        if self._start_after is wait:
            self._start_after = None

    def _on_stop(self, stop: Stop) -> None:
        """A cancel ends a gait at once, but leaves a plan to the planner, which brakes it."""
        ends_gait = self._stream and self._ticket.stop is stop and stop.kind is not Kind.STALL
        if ends_gait or (self._planned and stop.ends_goals):
            self.get_logger().warning(f"stopping the joints: {stop.reason}")
            self._abandon()

    def _on_silence(self, reason: str) -> None:
        if self._stream or self._planned or self._halt_after:
            self.get_logger().warning(f"stopping the joints: {reason}")
            self._abandon()
            self._halt()

    def _abandon(self) -> None:
        """Halt from the next joint state: after a reset or a stall, the last is no longer true."""
        self._stream, self._planned = None, False
        self._halt_after = _NextState()
        self._playing = self._playing.updated({"mode": "stop"})
        self._mirror()
        self._publish_status()

    def _halt(self) -> None:
        """Stop the joints where they are, or where they should be if they are not heard from."""
        self._halt_after, joints = None, self._joints
        if joints is None or (self._joint_watch.silent and self._sent is None):
            return
        if self._sent and (unheard := time.monotonic() - self._heard_at) > _HEARTBEAT:
            stamp = self.now() if self.sim_time else joints.stamp + unheard
            joints = Joints(stamp, *(self._sent.sample(stamp - self._origin, n) for n in (0, 1)))
        stop = halt(joints.angles, joints.rates, self.settings.board, self.settings.limits)
        self._sent = None
        self._commands.publish(trajectory_message(still_to_come(stop, 0.0), self.settings.joints))

    def _send(self, trajectory: Trajectory, joints: Joints, stamped: bool) -> None:
        """Command what is still to come of a trajectory, with a gentler start if it needs one."""
        settings, now = self.settings, joints.stamp - self._origin
        angles, rates = joints.angles, joints.rates
        if (sent := self._sent) and trails(sent, now, angles):
            angles, rates = sent.sample(now), sent.sample(now, 1)
        played = lead_in(trajectory, now, angles, rates, settings.limits, settings.board)
        self._sent = with_past(sent, played) if sent else played
        played = still_to_come(played, now)
        start = float(played.times[0]) if stamped else now
        stamp = self._origin + start if stamped else 0.0
        self._commands.publish(trajectory_message(played.shifted(-start), settings.joints, stamp))

    def _publish_status(self) -> None:
        if not self._joint_watch.ever_heard:
            return  # the planner takes this topic for a sign that its plans will be played
        triples = {name: floats(triple) for name, triple in self._playing.gait.flat().items()}
        mode = "plan" if self._planned else self._playing.mode
        self._status.publish(msg.Gait(mode=mode, **triples))


def main() -> None:
    run_node(GaitGenerator)
