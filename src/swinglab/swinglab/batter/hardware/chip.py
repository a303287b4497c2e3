"""The compiled firmware in simavr: firmware/emulator as a child process, stepped from here."""

import contextlib
import enum
import math
import struct
import subprocess
from typing import NamedTuple

from swinglab.batter.hardware.build import Programs
from swinglab.batter.model.rig import Pair
from swinglab.errors import InfeasibleError
from swinglab.links.uno_checked import COUNTS_PER_TURN

RESOLUTION = 50e-6
"""A step lasts a whole number of these."""

_REQUEST = struct.Struct("<HB2H2fB")
_REPLY = struct.Struct("<2f?bhIB")


class Trouble(enum.IntFlag):
    """What can be done to the board. The values are those of emulator.c."""

    NONE = 0
    EMERGENCY_STOP = 1
    RESET = 2
    HANG = 4
    SHOULDER_ENCODER_SILENT = 8
    ELBOW_ENCODER_SILENT = 16
    BEAM_BLOCKED = 32
    BEAM_UNPLUGGED = 64


class ServoPulse(NamedTuple):
    opens: bool
    start: float
    """In seconds from the start of the step in which the pulse ended."""


class Pins(NamedTuple):
    """What the board put out during one step."""

    currents: Pair = (0.0, 0.0)
    """Asked of the drivers, in A, on average."""
    driven: bool = False
    """Whether any of the six motor pins was high."""
    pulse: ServoPulse | None = None
    baud: int = 0
    sent: bytes = b""

    def then(self, later: "Pins", seconds: float, later_seconds: float) -> "Pins":
        """This step, of `seconds`, and the next as one."""
        share = later_seconds / (seconds + later_seconds)
        first, second = (
            a + share * (b - a) for a, b in zip(self.currents, later.currents, strict=True)
        )
        pulse = later.pulse and later.pulse._replace(start=later.pulse.start + seconds)
        driven, sent = self.driven or later.driven, self.sent + later.sent
        return Pins((first, second), driven, pulse or self.pulse, later.baud, sent)


class Chip:
    """The child exits when its input closes, so it cannot outlive this process."""

    def __init__(self, programs: Programs) -> None:
        pipe = subprocess.PIPE
        # In its own session, Ctrl-C does not end it in the middle of a step.
        self._process = subprocess.Popen(programs, stdin=pipe, stdout=pipe, start_new_session=True)

    def step(
        self, seconds: float, angles: Pair, currents: Pair, received: bytes, trouble: Trouble
    ) -> Pins:
        """Run with the encoders at `angles` and the monitors sensing `currents`."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests
        assert replies
        counts = (round(angle / math.tau * COUNTS_PER_TURN) % COUNTS_PER_TURN for angle in angles)
        request = _REQUEST.pack(round(seconds * 1e6), trouble, *counts, *currents, len(received))
        try:
            requests.write(request + received)
            requests.flush()
            *asked, driven, gate, start, baud, count = _REPLY.unpack(replies.read(_REPLY.size))
        except (OSError, struct.error):
            raise InfeasibleError(
                f"the emulator ended with status {self._process.wait()}"
            ) from None
        pulse = ServoPulse(bool(gate), start * 1e-6) if gate >= 0 else None
        return Pins((asked[0], asked[1]), driven, pulse, baud, replies.read(count))

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._process.communicate()
