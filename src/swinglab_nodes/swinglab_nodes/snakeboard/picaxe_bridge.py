"""The hand controller's knobs, as the snakeboard's `joint_trajectory`."""

from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from swinglab.arrays import Array
from swinglab.links.picaxe import PicaxeDecoder
from swinglab.links.port import SerialLink
from swinglab.snakeboard.config import CONFIG
from swinglab.snakeboard.handheld.follower import KnobFollower
from swinglab.snakeboard.handheld.parameters import VIRTUAL_PORT, PicaxeBridgeParameters
from swinglab.snakeboard.handheld.recording import Recording
from swinglab_nodes.conversions import read_joint_state, to_seconds
from swinglab_nodes.link_diagnostics import LinkDiagnostics
from swinglab_nodes.node import RobotNode
from swinglab_nodes.qos import RELIABLE, SENSOR
from swinglab_nodes.silence import SilenceWatch
from swinglab_nodes.spinning import run_node
from swinglab_nodes.trajectories import trajectory_message

PERIOD = 0.02
JOINT_TIMEOUT = 1.0


class PicaxeBridge(RobotNode[PicaxeBridgeParameters]):
    """Commands only while it hears both knobs and joints. Each command ends at rest."""

    def __init__(self) -> None:
        super().__init__(CONFIG, PicaxeBridgeParameters)
        settings = self.settings
        self._recording = Recording(settings.record) if settings.record else None
        self._link = SerialLink(settings.port, settings.baud, PicaxeDecoder)
        self._follower: KnobFollower | None = None
        self._angles: Array | None = None
        self._stepped_at = self.now()
        self._publisher = self.create_publisher(JointTrajectory, "joint_trajectory", RELIABLE)
        self._joints = SilenceWatch(self, "joint_states", JOINT_TIMEOUT)
        self.subscribe(JointState, "joint_states", self._on_joint_state, SENSOR)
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
        if self._link.state != "receiving" or self._angles is None or not self._joints.fresh:
            self._follower = None
            return
        self._follower = self._follower or KnobFollower(self.settings, self._angles)
        self._follower.hear(frames)
        trajectory = self._follower.step(elapsed)
        self._publisher.publish(trajectory_message(trajectory, self.settings.joints))

    def _on_joint_state(self, message: JointState) -> None:
        if (state := read_joint_state(message, self.settings.joints)) is None:
            return
        self._joints.heard()
        self._angles, rates = state
        if self._recording is not None and (self._follower or self._recording.duration):
            self._recording.add(to_seconds(message.header.stamp), self._angles, rates)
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
