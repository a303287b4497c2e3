"""The topic `pace`, by which a controller holds a simulated clock back."""

import time
from typing import Any

from swinglab.simulation.pacing import ClockHold
from swinglab_msgs.msg import Pace
from swinglab_nodes.base.conversions import to_seconds, to_stamp
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import RELIABLE


class Pacer:
    """The controller's side."""

    def __init__(self, node: RobotNode[Any]) -> None:
        self._publisher = node.create_publisher(Pace, "pace", RELIABLE)
        self._in_use, self._until, self._after = node.sim_time, 0.0, 0.0
        self._peers = node.peers

    @property
    def is_heeded(self) -> bool:
        """Whether the clock waits when it is told to. Neither the wall's nor Gazebo's does."""
        return self._in_use and "simulator" in self._peers.names

    def note_command(self, stamp: float) -> None:
        """Give the stamp of a command that the simulator must have before it goes on."""
        self._after = stamp

    def allow(self, until: float) -> None:
        """Let the clock go to this ROS time, or run free if it is 0."""
        if self._in_use and (until or self._until):
            self._until, self._after = until, self._after if until else 0.0
            self._publisher.publish(Pace(until=to_stamp(until), after=to_stamp(self._after)))


def paced_hold(node: RobotNode[Any]) -> ClockHold:
    """The simulator's side. A node's death or restart frees the clock, until the next message."""
    hold = ClockHold(time.monotonic)

    def hear(pace: Pace) -> None:
        if until := to_seconds(pace.until):
            hold.allow(until, to_seconds(pace.after))
        else:
            hold.release()

    node.subscribe(Pace, "pace", hear)
    node.peers.on_death.append(lambda _: hold.release())
    node.peers.on_restart.append(lambda _: hold.release())
    return hold
