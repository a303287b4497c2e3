"""An emulated rig on a pseudo-terminal, where it behaves as an Uno does on USB."""

import time

from swinglab.batter.hardware.chip import Trouble
from swinglab.batter.hardware.emulated_rig import STEP, EmulatedRig
from swinglab.batter.hardware.settings import EmulatorSettings
from swinglab.links.uno import UnoDecoder
from swinglab.links.virtual_port import VirtualPort

BOOT_TIME = 0.3
"""How long the bootloader keeps the firmware from running, once the port is opened."""

_BAUD_TOLERANCE = 0.05
_LONGEST_TURN = 0.01


class Emulator:
    """Opening the port resets the Uno, and at a wrong baud rate only noise passes.

    In lockstep, once the Uno has had a command, each frame waits for the next one. After
    `patience` seconds of waiting it runs on by itself, until a command comes again.
    """

    def __init__(self, settings: EmulatorSettings, patience: float = 5.0) -> None:
        self.rig = EmulatedRig(settings)
        self.port = VirtualPort(settings.emulated_port)
        self.unanswered = 0
        """How often it has given up waiting."""
        self._patience = patience if settings.lockstep else 0.0
        self._frames = UnoDecoder()
        self._host_baud = 0
        self._boots_at = 0.0
        self._is_answered = False
        self._waits_until = 0.0
        self._paced, self._owed = time.monotonic(), 0.0
        self.port.plug()

    def unplug(self) -> None:
        """Pull the cable, until `port.plug()`. The Uno runs on, as if it had its own supply."""
        self.port.unplug()
        self._is_answered, self._waits_until = False, 0.0

    def close(self) -> None:
        self.unplug()
        self.rig.close()

    def keep_pace(self, speed: float = 1.0) -> None:
        """Run for as long as has passed since the last call, times `speed`, and return soon.

        Time that a busy machine has lost is not made up for.
        """
        start = time.monotonic()
        self._owed = min(self._owed + speed * (start - self._paced), max(speed, 1) * _LONGEST_TURN)
        self._paced = start
        while self._owed >= STEP and (left := start + _LONGEST_TURN - time.monotonic()) > 0:
            self._owed -= STEP * self.step(left)

    def step(self, wait: float = 0.0) -> bool:
        """Run for a millisecond, unless a command is awaited and `wait` seconds bring none."""
        received = self.port.read(wait if self._waits_until else 0.0)
        self._notice_opening()
        if received:
            self._is_answered = True
        elif time.monotonic() < self._waits_until:
            return False
        elif self._waits_until:
            self._is_answered = False
            self.unanswered += 1
        self._waits_until = 0.0
        sent = self._run(self._as_heard(received))
        self.port.write(self._as_heard(sent))
        if self._patience and self._frames.feed(sent) and self._is_answered:
            self._waits_until = time.monotonic() + self._patience
        return True

    def _notice_opening(self) -> None:
        if (baud := self.port.opened_at()) is not None:
            self._host_baud, self._boots_at = baud, self.rig.plant.time + BOOT_TIME
            self._is_answered, self._waits_until = False, 0.0

    def _run(self, received: bytes) -> bytes:
        if self.rig.plant.time >= self._boots_at:
            return self.rig.step(received)
        trouble = self.rig.trouble
        self.rig.trouble |= Trouble.RESET
        self.rig.step()
        self.rig.trouble = trouble
        return b""

    def _as_heard(self, data: bytes) -> bytes:
        mismatch = abs(self.rig.pins.baud / self._host_baud - 1) if self._host_baud else 0.0
        return bytes(byte | 0x55 for byte in data) if mismatch > _BAUD_TOLERANCE else data
