"""A simulator's time: the wall's, or its own, which it then publishes on `/clock`."""

import time
from collections.abc import Callable
from typing import Any

from rosgraph_msgs.msg import Clock

from swinglab.errors import InputError
from swinglab.lifetime import parent_start
from swinglab.simulation.pacing import ClockHold
from swinglab_nodes.base.conversions import to_stamp
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import RELIABLE

_MAX_TICK_RATE = 250.0
_MOST_STEPS_MADE_UP = 100


class SimulatorClock:
    """`time` is the simulator's present, in ROS time, and `origin` is the ROS time of its start.

    The time between them never runs backwards: when the wall clock is set back, both go with it.
    """

    def __init__(self, node: RobotNode[Any]) -> None:
        self._node = node
        self._speed = node.launch_settings.speed
        self._publisher = None
        if node.sim_time:
            self._publisher = node.create_publisher(Clock, "/clock", RELIABLE)
            # No earlier simulator of this launch can have got further, so a respawn is safe.
            launch_age = time.clock_gettime(time.CLOCK_BOOTTIME) - parent_start()
            self.time = 1.0 + round(self._speed * launch_age, 1)
        elif self._speed != 1:
            raise InputError(f"speed is {self._speed:g}, but must be 1 without use_sim_time:=true")
        else:
            self.time = node.now()
        self.origin = self._stepped = self.time
        self._step: Callable[[float], object] = lambda moment: None
        self._period = 0.0

    def advance_to(self, moment: float) -> None:
        """For a simulator that paces itself, as in lockstep."""
        self.time = max(self.time, moment)
        if self._publisher is not None:
            self._publisher.publish(Clock(clock=to_stamp(self.time)))

    def run(self, rate: float, step: Callable[[float], object], hold: ClockHold) -> None:
        """Call `step(time)` about `rate` times in a second of `time`.

        On a busy machine a simulated clock slows down, and its steps get no longer, so that the
        sensors keep their rate. A wall clock cannot, so `step` must go by the time it is given.
        """
        period = max(1 / (rate * self._speed), 1 / max(rate, _MAX_TICK_RATE))
        self._step, self._period = step, period

        def simulated_tick() -> None:
            wanted = self.time + self._speed * period
            if (moment := hold.limit(self.time, wanted)) > self.time:
                self.advance_to(moment)
                step(self.time)

        def wall_tick() -> None:
            self.catch_up()
            self._take_step()

        self._node.every(period, wall_tick if self._publisher is None else simulated_tick)

    def catch_up(self) -> None:
        """Bring a wall clock to the present, by the steps that a stall has left out.

        Without those, whoever records the joints would have to guess at what they did meanwhile.
        They count from the last step, as a queue of commands can keep the timer waiting too.
        """
        if self._publisher is None:
            now = self._node.now()
            set_back = min(now - self.time, 0.0)
            self.origin, self._stepped = self.origin + set_back, self._stepped + set_back
            missed = min(round((now - self._stepped) / self._period) - 1, _MOST_STEPS_MADE_UP)
            for _ in range(missed):
                self.time = min(max(self.time, self._stepped + self._period), now)
                self._take_step()
            self.time = now

    def _take_step(self) -> None:
        self._stepped = self.time
        self._step(self.time)
