"""A simulator's time: the wall's, or its own, which it then publishes on `/clock`."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rosgraph_msgs.msg import Clock

from swinglab.errors import InputError
from swinglab_nodes.conversions import to_stamp
from swinglab_nodes.node import RobotNode
from swinglab_nodes.qos import RELIABLE

_MAX_TICK_RATE = 250.0


class SimulatorClock:
    """`time` is the simulator's present, in seconds. It never runs backwards."""

    def __init__(self, node: RobotNode[Any]) -> None:
        self._node = node
        self._speed = node.wiring.speed
        self._publisher = None
        if node.sim_time:
            self._publisher = node.create_publisher(Clock, "/clock", RELIABLE)
            # No earlier simulator of this launch can have got further, so a respawn is safe.
            self.time = 1.0 + round(self._speed * _parent_age(), 1)
        elif self._speed != 1:
            raise InputError(f"speed is {self._speed:g}, but must be 1 without use_sim_time:=true")
        else:
            self.time = node.now()

    def advance_to(self, moment: float) -> None:
        """For a simulator that paces itself, as in lockstep."""
        self.time = max(self.time, moment)
        if self._publisher is not None:
            self._publisher.publish(Clock(clock=to_stamp(self.time)))

    def run(self, rate: float, step: Callable[[float], object]) -> None:
        """Call `step(time)` about `rate` times in a second of `time`.

        On a busy machine a simulated clock slows down, and its steps stay short. A wall clock
        cannot, so `step` must go by the time that it is given.
        """
        period = max(1 / (rate * self._speed), 1 / max(rate, _MAX_TICK_RATE))
        last = time.monotonic()

        def tick() -> None:
            nonlocal last
            now = time.monotonic()
            simulated = self.time + self._speed * min(now - last, 2 * period)
            moment = simulated if self._publisher is not None else self._node.now()
            last = now
            if moment > self.time:
                self.advance_to(moment)
                step(moment)

        self._node.every(period, tick)


def _parent_age() -> float:
    """Seconds since the process that started this one did, where Linux tells."""
    try:
        fields = Path(f"/proc/{os.getppid()}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return 0.0
    return time.clock_gettime(time.CLOCK_BOOTTIME) - int(fields[19]) / os.sysconf("SC_CLK_TCK")
