"""One press of Stop, which goes every way that there is, and says what answered."""

import abc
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

from swinglab.arrays import Array
from swinglab.errors import SwinglabError
from swinglab_nodes.base.conversions import floats, read_joint_state, to_stamp
from swinglab_nodes.base.qos import RELIABLE, SENSOR
from swinglab_nodes.base.stops import Announcer, Kind, Stop
from swinglab_nodes.health.presence import Peers
from swinglab_nodes.operating.remote import Remote

PATIENCE = 0.5
"""Seconds in which a node must answer, before the way around it is taken."""
_HOLD_TIME = to_stamp(0.3, Duration)
_STILL = 0.01
_FRESH = 0.4
"""Seconds for which a joint state counts: to hold at an older one would send the joints back."""


class Stopper(abc.ABC):
    """Each press goes to every node on `stops`, and to the one in charge as a request.

    `answers` has what each node said, in words. `stopped` is whether any took the stop.
    """

    kind: ClassVar[Kind] = Kind.STOP
    request: ClassVar[str]
    """The service or action that is asked first."""

    def __init__(self, node: Node, peers: Peers, joints: Sequence[str] = ()) -> None:
        self.answers: dict[str, str] = {}
        self.stopped = False
        self.remote, self.peers = Remote(node, peers), peers
        self._node, self._joints = node, joints
        self._stops = Announcer(node)
        self._awaited: dict[str, tuple[float, Callable[[], object]]] = {}
        self._holder: Any = None
        self._states: deque[tuple[float, bytes]] = deque(maxlen=50)
        if joints:
            node.create_subscription(JointState, "joint_states", self._keep, SENSOR, raw=True)

    @abc.abstractmethod
    def ask(self) -> None:
        """Send the robot's own requests, through `expect`."""

    @property
    def waiting(self) -> bool:
        return bool(self._awaited)

    def press(self) -> None:
        self.answers, self.stopped, self._awaited = {}, False, {}
        self._stops.publish(Stop(self.kind, time.time(), "the operator pressed Stop"))
        self.ask()

    def tick(self) -> None:
        """Call this often."""
        self._stops.tell_newcomers()
        try:
            self.remote.deliver()
        except SwinglabError as error:
            self._node.get_logger().warning(str(error))
        if self._holder and "servos" in self._awaited and self._holder.get_subscription_count():
            self._send_hold()
        for name, (deadline, otherwise) in list(self._awaited.items()):
            if time.monotonic() > deadline:
                del self._awaited[name]
                self.answers[name] = "no answer"
                otherwise()

    def expect(
        self, name: str, send: Callable[[], object], otherwise: Callable[[], object] = lambda: None
    ) -> None:
        """Send a request to the node `name`. Do `otherwise` if it is gone, or does not answer."""
        try:
            send()
        except SwinglabError:
            self.answers[name] = "not running"
            otherwise()
        else:
            self.answers[name] = "asked"
            self._awaited[name] = time.monotonic() + PATIENCE, otherwise

    def answered(self, name: str, words: str, stopped: bool = True) -> None:
        if stopped:
            self._awaited.pop(name, None)
        self.answers[name], self.stopped = words, self.stopped or stopped

    def noting(self, name: str) -> Callable[[Any], None]:
        """A handler for the response of the node `name`."""
        return lambda answer: self.answered(name, answer.message, answer.success)

    def hold(self) -> None:
        """Command the servos in place of a node that is gone, whose last trajectory plays on."""
        # Only now, since a second publisher would hide that the usual one is missing.
        self._holder = self._holder or self._node.create_publisher(
            JointTrajectory, "joint_trajectory", RELIABLE
        )
        self.answers["servos"] = "asked"
        self._awaited["servos"] = time.monotonic() + 4 * PATIENCE, lambda: None

    @property
    def joints_are_still(self) -> bool:
        return len(angles := self._angles()) > 1 and np.ptp(angles, axis=0).max() < _STILL

    def _keep(self, data: bytes) -> None:
        self._states.append((time.monotonic(), data))

    def _angles(self) -> list[Array]:
        fresh = (data for heard, data in self._states if time.monotonic() < heard + _FRESH)
        messages = (deserialize_message(data, JointState) for data in fresh)
        return [state[0] for m in messages if (state := read_joint_state(m, self._joints))]

    def _send_hold(self) -> None:
        if angles := self._angles():
            still = JointTrajectoryPoint(positions=floats(angles[-1]))
            still.velocities, still.time_from_start = [0.0] * len(self._joints), _HOLD_TIME
            self._holder.publish(JointTrajectory(joint_names=list(self._joints), points=[still]))
            self.answered("servos", "told to hold still")
