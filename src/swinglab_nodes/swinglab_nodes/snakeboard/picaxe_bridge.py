"""The hand controller's knobs, as the snakeboard's `joint_trajectory`."""

import math

from trajectory_msgs.msg import JointTrajectory

from swinglab.links.picaxe import PicaxeDecoder
from swinglab.links.port import SerialLink
from swinglab.snakeboard.config import CONFIG
from swinglab.snakeboard.handheld.knobs import Knobs
from swinglab.snakeboard.handheld.recording import Recording
from swinglab.snakeboard.handheld.settings import VIRTUAL_PORT, PicaxeBridgeParameters
from swinglab.snakeboard.model.board import OVERSPEED
from swinglab_nodes.base.arbitration import NodeArbiter, on_reset
from swinglab_nodes.base.joint_feed import JointFeed, Joints
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import EVERY, RELIABLE
from swinglab_nodes.base.spinning import run_node
from swinglab_nodes.health.link_diagnostics import LinkDiagnostics
from swinglab_nodes.health.silence import SilenceWatch
from swinglab_nodes.trajectories import trajectory_message

PERIOD = 0.02
JOINT_TIMEOUT = 1.0
_FRESH = 0.1
"""A joint state that is older than this many seconds is no place to start from."""
_CLOCK_CREEP = 0.001
"""Seconds by which the joints' clock may fall behind ours from one state to the next."""


class PicaxeBridge(RobotNode[PicaxeBridgeParameters]):
    """Commands only while it hears both knobs and joints. Each command ends at rest."""

    def __init__(self) -> None:
        super().__init__(CONFIG, PicaxeBridgeParameters)
        settings = self.settings
        self._recording = Recording(settings.record) if settings.record else None
        self._link = SerialLink(settings.port, settings.baud, PicaxeDecoder)
        self._state: Joints | None = None
        self._spacing, self._clock_offset, self._complete = 0.0, math.inf, False
        self._stepped_at = self.now()
        self._publisher = self.create_publisher(JointTrajectory, "joint_trajectory", RELIABLE)
        self._joints = SilenceWatch(self, "joint_states", JOINT_TIMEOUT)
        max_rate = OVERSPEED * settings.limits.rate
        JointFeed(self, settings.joints, max_rate, self._on_joints)
        if settings.record:
            JointFeed(self, settings.joints, max_rate, self._on_every_state, EVERY)
        self._arbiter = NodeArbiter(self)
        self._arbiter.serve_stop(lambda: "the knobs are ignored, but a board that rolls coasts on")
        self._knobs = Knobs(settings, self._arbiter)
        on_reset(self, lambda cause, _: self._arbiter.lose(cause))
        self.every(PERIOD, self._step)
        LinkDiagnostics(self, self._link)
        if settings.port == VIRTUAL_PORT:
            self.get_logger().info(
                "no port was named: `swinglab snakeboard handheld virtual` starts a virtual device"
            )

    def stop(self) -> None:
        self._link.close()
        if self._recording is not None:
            self._save(self._recording)

    def _step(self) -> None:
        frames = self._link.poll()
        now = self.now()
        elapsed, self._stepped_at = now - self._stepped_at, now
        if self._link.state != "receiving" or self._state is None or not self._joints.fresh:
            self._knobs.disconnect()
            return
        self._knobs.hear(frames)
        age = now - self._clock_offset - self._state.stamp
        if age > max(_FRESH * self.launch_settings.speed, 2 * self._spacing):
            return
        angles = self._state.angles + age * self._state.rates
        if (trajectory := self._knobs.step(elapsed, angles, self._state.rates)) is None:
            return
        # Stamped, so that one which has waited out a stall does not send the joints back.
        start = 0.0 if self.launch_settings.speed > 1 else now - self._clock_offset
        self._publisher.publish(trajectory_message(trajectory, self.settings.joints, start))

    def _on_joints(self, state: Joints) -> None:
        """A state's age goes by its stamp, since those that a stall held up all come at once."""
        if self._state is None or not self._joints.fresh or state.stamp < self._state.stamp:
            self._clock_offset = math.inf
        else:
            self._spacing = min(state.stamp - self._state.stamp, JOINT_TIMEOUT / 4)
        self._joints.heard()
        self._clock_offset = min(self.now() - state.stamp, self._clock_offset + _CLOCK_CREEP)
        self._state = state
        if not self._complete:  # a best-effort publisher does not serve the other subscription
            self._record(state)

    def _on_every_state(self, state: Joints) -> None:
        self._complete = True
        self._record(state)

    def _record(self, state: Joints) -> None:
        if self._recording is not None and (self._arbiter.commander or self._recording.duration):
            self._recording.add(*state)
            if self._recording.full:
                self.get_logger().warning("the recording has reached its limit, and ends here")
                recording, self._recording = self._recording, None
                self._save(recording)

    def _save(self, recording: Recording) -> None:
        if recording.save():
            self.get_logger().info(
                f"saved {recording.duration:.1f} s of riding to {recording.path}"
            )
        else:
            self.get_logger().warning(f"there was no ride, so {recording.path} was not written")


def main() -> None:
    run_node(PicaxeBridge)
