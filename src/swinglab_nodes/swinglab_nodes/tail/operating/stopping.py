"""The tail's Stop."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.serialization import deserialize_message
from trajectory_msgs.msg import JointTrajectory

from swinglab.errors import InputError
from swinglab.trajectory import Trajectory
from swinglab_nodes.base.conversions import to_seconds
from swinglab_nodes.base.qos import RELIABLE
from swinglab_nodes.health.presence import Peers
from swinglab_nodes.operating.stopping import Stopper
from swinglab_nodes.trajectories import read_trajectory

_STILL = "still already"
_BRIEF = 0.5
"""Seconds within which a command counts as being a hold itself."""


class TailStopper(Stopper):
    """The servos bear a load by targets that lie past the joints, so those are kept if known."""

    in_charge = ("controller_search",)

    def __init__(self, node: Node, peers: Peers, joints: Sequence[str] = ()) -> None:
        super().__init__(node, peers, joints)
        self._command: bytes | None = None
        self._subscription: Any = None

    def overhear(self, is_running: bool) -> None:
        """Listen to the commands while a goal runs.

        At other times a script that waits for a subscriber would take this one for the servos.
        """
        if is_running and self._subscription is None:
            keep = partial(setattr, self, "_command")
            self._subscription = self.node.create_subscription(
                JointTrajectory, "joint_trajectory", keep, RELIABLE, raw=True
            )
        elif self._subscription is not None and not is_running:
            self.node.destroy_subscription(self._subscription)
            self._subscription = self._command = None

    def tick(self) -> None:
        """A carry stands still at times, and then goes on."""
        super().tick()
        if self.waiting and self.answers.get("servos") == _STILL and not self.joints_are_still:
            self.stopped = self.go_around()

    def go_around(self) -> bool:
        """A tail that is still may hang from a branch, and new targets would loosen its grip."""
        playing = self._playing()
        if playing and playing.end > 0:
            return self.hold(playing.sample(0.0))
        if playing:
            self.answers["servos"] = "holding already"
        elif self.joints_are_still:
            self.answers["servos"] = _STILL
        else:
            return self.hold()
        return True

    def _playing(self) -> Trajectory | None:
        """The last command, timed from the newest joint state, if both are known."""
        if self._command is None or not (states := self._angles()):
            return None
        message, now = deserialize_message(self._command, JointTrajectory), states[-1][0]
        try:
            playing = read_trajectory(message, self._joints, now - _BRIEF, now)
        except InputError:
            return None
        # Without a stamp its start is unknown, which does not matter for a hold.
        return playing if to_seconds(message.header.stamp) or playing.end <= 0 else None
