"""A simulated robot behind a Dynamixel bus on a pseudo-terminal."""

import time
from collections import deque
from collections.abc import Callable
from typing import Protocol

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InputError
from swinglab.links.virtual_port import VirtualPort
from swinglab.servos.dynamixel.bus import Bus
from swinglab.servos.dynamixel.control_table import Model
from swinglab.servos.dynamixel.servo import Dynamixel
from swinglab.servos.presets import GearedServo

_TICK = 0.01
"""The longest that the robot waits for its next step while the bus is silent (s)."""
_LONGEST_GAP = 0.1
"""Of a longer stretch, as on a busy machine, only this many seconds are simulated."""
_MOST_SERVOS = 252


class DrivenJoints(Protocol):
    """A simulated robot whose joints each have a geared servo.

    `motor` is that servo as the parameters state it. It acts on a target after `delay` seconds.
    """

    model: Model
    motor: GearedServo
    delay: float

    def read(self) -> tuple[Array, Array]:
        """The joints' angles (rad) and rates (rad/s)."""

    def advance(self, seconds: float, targets: Array, gains: Array, powered: Array) -> None:
        """Let time pass. `gains` are multiples of `motor`'s. A joint without power is limp."""


class Emulator:
    """Servos with the IDs 1, 2 and so on, one for each joint. It has no clock of its own."""

    def __init__(self, joints: DrivenJoints, complain: Callable[[str], None]) -> None:
        self.joints, self._time = joints, 0.0
        angles = joints.read()[0].tolist()
        if len(angles) > _MOST_SERVOS:
            raise InputError(f"a bus takes up to {_MOST_SERVOS} servos, not {len(angles)}")
        servos = [Dynamixel(joints.model, joints.motor, *each) for each in enumerate(angles, 1)]
        self.bus = Bus(servos, complain)
        self._acting = self._orders()
        self._coming: deque[tuple[float, tuple[Array, Array, Array]]] = deque()
        self.advance(_TICK)  # which loads or compiles the engine before anybody waits for it

    def exchange(self, data: bytes, baud: int) -> bytes:
        """Return the servos' answers to these bytes. No time passes."""
        answer, orders = self.bus.exchange(data, baud), self._orders()
        latest = self._coming[-1][1] if self._coming else self._acting
        if not np.array_equal(orders, latest):
            self._coming.append((self._time + self.joints.delay, orders))
        return answer

    def _orders(self) -> tuple[Array, Array, Array]:
        servos, motor = self.bus.servos, self.joints.motor
        slopes = [servo.duty_per_radian for servo in servos]
        gains = np.array([slope or 0.0 for slope in slopes]) / (motor.gain * motor.duty_scale)
        powered = np.array([slope is not None for slope in slopes])
        return np.array([servo.target for servo in servos]), gains, powered

    def advance(self, seconds: float) -> None:
        """Let this long pass."""
        end = self._time + seconds
        while self._coming and self._coming[0][0] <= end:
            due, orders = self._coming.popleft()
            self.joints.advance(due - self._time, *self._acting)
            self._time, self._acting = due, orders
        self.joints.advance(end - self._time, *self._acting)
        self._time = end
        for servo, angle, rate in zip(self.bus.servos, *self.joints.read(), strict=True):
            servo.sense(end, float(angle), float(rate))

    def serve(self, port: VirtualPort) -> None:
        """Run in real time behind a port, for ever."""
        then = time.monotonic()
        while True:
            received, now = port.read(_TICK), time.monotonic()
            self.advance(min(now - then, _LONGEST_GAP))
            then = now
            while received:
                answer = self.exchange(received, port.baud)
                # A real servo is never late. If the computer has given up and gone on, so do we.
                if not (received := port.read()):
                    port.write(answer)
