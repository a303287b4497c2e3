"""One press of Stop, which tells every node, and says whether the robot is stopping."""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
from builtin_interfaces.msg import Duration
from numpy.typing import ArrayLike
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from swinglab.arbitration.arbiter import DDS_DELAY
from swinglab.arrays import Array
from swinglab_msgs.msg import Alive, Stop
from swinglab_nodes.base.conversions import floats, read_joint_state, to_seconds, to_stamp
from swinglab_nodes.base.qos import RELIABLE, SENSOR
from swinglab_nodes.health.presence import Peers
from swinglab_nodes.trajectories import servos_listen

PATIENCE = 0.5
"""Seconds in which the node in charge must confirm, before the way around it is taken too."""
FRESH = 0.4
"""Seconds for which a reading counts: to hold at an older one would send the joints back."""
_REPEAT_PERIOD = 0.1
_HOLD_TIME = to_stamp(0.3, Duration)
_STILL = 0.025
"""Joints that turn at fewer rad/s are still."""


class Stopper:
    """Each press goes out on `stops`, again and again, until it is confirmed on `alive`.

    Attributes:
        answers: What became of it, in words, by the name of each node.
        waiting: Whether that may still change.
        stopped: Whether the robot is stopping, or at rest.
    """

    in_charge: ClassVar[tuple[str, ...]]
    """The nodes of which one commands the robot."""

    def __init__(self, node: Node, peers: Peers, joints: Sequence[str] = ()) -> None:
        self.answers: dict[str, str] = {}
        self.waiting = self.stopped = False
        self.node, self.peers, self._joints = node, peers, joints
        self._stops = node.create_publisher(Stop, "stops", RELIABLE)
        self._stop, self._pressed_at, self._sent_at = Stop(), 0.0, 0.0
        self._holder: Any = None
        self._states = fresh_messages(node, JointState, "joint_states") if joints else None

    def press(self) -> None:
        latch = self.peers.latch
        latch.stop("the operator pressed Stop")
        stamp = self.node.get_clock().now().to_msg()
        self._stop = Stop(stamp=stamp, reason=latch.reason, count=latch.count)
        self.answers, self.waiting, self.stopped = {}, True, False
        self._pressed_at, self._sent_at = time.monotonic(), 0.0
        self.tick()

    def tick(self) -> None:
        """Call this often."""
        now, latch = time.monotonic(), self.peers.latch
        if not self.waiting:
            return
        if now > self._sent_at + _REPEAT_PERIOD:
            self._sent_at = now
            self._stops.publish(self._stop)
        heard = [name for name in self.in_charge if name in self.peers.names]
        name = next(filter(self.confirmation, heard), (heard or self.in_charge)[0])
        if not latch.stopped:
            self.answers, self.waiting = {name: "it has been resumed"}, False
        elif self.confirmation(name):
            self.answers = {name: "stopped"}
            self.conclude()
        elif now > self._pressed_at + PATIENCE:
            self.answers[name] = "no answer"
            self.stopped = self.stopped or self.go_around()
            self.waiting = not self.gave_up_on(name)

    def confirmation(self, node: str) -> Alive | None:
        """A living node's sign, if that shows it to have taken this press."""
        sign = self.peers.sign(node)
        return sign if sign and sign.stop_count >= self._stop.count else None

    def gave_up_on(self, node: str) -> bool:
        """Whether DDS has had its time to find a node. One that is alive gets longer to confirm."""
        patience = 3 * DDS_DELAY if self.peers.sign(node) else DDS_DELAY
        return time.monotonic() > self._pressed_at + patience

    def conclude(self) -> None:
        """Is called, while `waiting`, once the node in charge has confirmed."""
        self.waiting, self.stopped = False, True

    def go_around(self) -> bool:
        """Try to stop the robot without the node in charge. Is called until it returns True."""
        raise NotImplementedError

    def hold(self, targets: Array | None = None) -> bool:
        """Command the servos in place of a node that is gone, whose last trajectory plays on.

        Without `targets` they are sent the measured angles.
        """
        if self._holder is None:
            self._holder = self.node.create_publisher(JointTrajectory, "joint_trajectory", RELIABLE)
        angles = self._angles()
        if not (angles and servos_listen(self.node, self._holder)):
            self.answers["servos"] = "no answer"
            return False
        still = JointTrajectoryPoint(
            positions=floats(angles[-1][1] if targets is None else targets)
        )
        still.velocities, still.time_from_start = [0.0] * len(self._joints), _HOLD_TIME
        self._holder.publish(JointTrajectory(joint_names=list(self._joints), points=[still]))
        self.answers["servos"] = "told to hold still"
        return True

    @property
    def joints_are_still(self) -> bool:
        return mean_rate(self._angles()) < _STILL

    def _angles(self) -> list[tuple[float, Array]]:
        messages = self._states() if self._states else []
        return [
            (at, state[0]) for at, m in messages if (state := read_joint_state(m, self._joints))
        ]


def mean_rate(readings: Sequence[tuple[float, ArrayLike]]) -> float:
    """The fastest mean change among stamped values, or infinity if they are too few to tell."""
    span = readings[-1][0] - readings[0][0] if readings else 0.0
    if span < FRESH / 4:
        return math.inf
    return float(np.ptp(np.array([values for _, values in readings]), axis=0).max() / span)


def fresh_messages(node: Node, kind: type, topic: str) -> Callable[[], list[tuple[float, Any]]]:
    """A function that gives a topic's fresh messages, each after its stamp or else its arrival."""
    kept: deque[tuple[float, bytes]] = deque(maxlen=200)
    node.create_subscription(
        kind, topic, lambda data: kept.append((time.monotonic(), data)), SENSOR, raw=True
    )

    def take() -> list[tuple[float, Any]]:
        since = time.monotonic() - FRESH
        fresh = ((heard, deserialize_message(data, kind)) for heard, data in kept if heard > since)
        return [(to_seconds(each.header.stamp) or heard, each) for heard, each in fresh]

    return take
