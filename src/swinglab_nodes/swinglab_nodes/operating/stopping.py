"""One press of Stop, which tells every node, and says whether the robot is stopping."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
from builtin_interfaces.msg import Duration
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from swinglab.arbitration.arbiter import DDS_DELAY
from swinglab.arrays import Array
from swinglab_msgs.msg import Alive, Stop
from swinglab_nodes.base.conversions import floats, read_joint_state, to_stamp
from swinglab_nodes.base.qos import RELIABLE, SENSOR
from swinglab_nodes.health.presence import Peers

PATIENCE = 0.5
"""Seconds in which the node in charge must confirm, before the way around it is taken too."""
FRESH = 0.4
"""Seconds for which a reading counts: to hold at an older one would send the joints back."""
_REPEAT_PERIOD = 0.1
_HOLD_TIME = to_stamp(0.3, Duration)
_STILL = 0.01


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
        """Whether DDS has had its time to find a node, and it is still not there."""
        return time.monotonic() > self._pressed_at + DDS_DELAY and not self.peers.sign(node)

    def conclude(self) -> None:
        """Is called, while `waiting`, once the node in charge has confirmed."""
        self.waiting, self.stopped = False, True

    def go_around(self) -> bool:
        """Try to stop the robot without the node in charge. Is called until it returns True."""
        raise NotImplementedError

    def hold(self) -> bool:
        """Command the servos in place of a node that is gone, whose last trajectory plays on."""
        if self._holder is None:
            self._holder = self.node.create_publisher(JointTrajectory, "joint_trajectory", RELIABLE)
        angles = self._angles()
        if not (angles and self._holder.get_subscription_count()):
            self.answers["servos"] = "no answer"
            return False
        still = JointTrajectoryPoint(positions=floats(angles[-1]))
        still.velocities, still.time_from_start = [0.0] * len(self._joints), _HOLD_TIME
        self._holder.publish(JointTrajectory(joint_names=list(self._joints), points=[still]))
        self.answers["servos"] = "told to hold still"
        return True

    @property
    def joints_are_still(self) -> bool:
        return len(angles := self._angles()) > 1 and np.ptp(angles, axis=0).max() < _STILL

    def _angles(self) -> list[Array]:
        messages = self._states() if self._states else []
        return [state[0] for m in messages if (state := read_joint_state(m, self._joints))]


def fresh_messages(node: Node, kind: type, topic: str) -> Callable[[], list[Any]]:
    """A function that gives a topic's fresh messages. Only those get decoded."""
    kept: deque[tuple[float, bytes]] = deque(maxlen=50)
    node.create_subscription(
        kind, topic, lambda data: kept.append((time.monotonic(), data)), SENSOR, raw=True
    )
    return lambda: [
        deserialize_message(data, kind) for heard, data in kept if time.monotonic() < heard + FRESH
    ]
