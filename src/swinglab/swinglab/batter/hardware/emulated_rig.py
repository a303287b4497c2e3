"""The compiled firmware, wired to the simulated arm and ball."""

import math

from swinglab.batter.hardware.build import build
from swinglab.batter.hardware.chip import RESOLUTION, Chip, Pins, Trouble
from swinglab.batter.hardware.settings import EmulatorSettings
from swinglab.batter.model.rig import Pair
from swinglab.batter.simulation.plant import Plant

STEP = 0.001

_BITS_PER_BYTE = 10
_MOST_UNREAD = 4096
_PULSE_LAG = 0.004
"""A servo pulse is known only once it has ended. The plant hears of each this long after it began,
and lets the ball go that much sooner."""


class EmulatedRig:
    """An Uno with its arm. Set `trouble` to do something to it; `pins` is what it last put out."""

    def __init__(self, settings: EmulatorSettings) -> None:
        programs = build(settings.format, settings.firmware, settings.rig.beam_drop > 0)
        sooner = {"errors.release_delay": settings.errors.release_delay - _PULSE_LAG}
        self.plant = Plant(settings.updated(sooner))
        self.trouble = Trouble.NONE
        self.pins = Pins()
        self._mounting = settings.mounting
        self._chip = Chip(programs)
        self._unread = bytearray()
        self._line_room = 0.0
        self._gate_opens = math.inf

    def step(self, received: bytes = b"") -> bytes:
        """Run for one STEP and return what the Uno sent. `received` reaches it at the baud rate."""
        plant = self.plant
        self.pins = pins = self._run_chip(self._carry(received))
        self.trouble &= ~Trouble.HANG  # a hang lasts by itself, until the next reset
        if pins.pulse:
            heard = plant.time + pins.pulse.start + _PULSE_LAG
            self._gate_opens = min(self._gate_opens, heard) if pins.pulse.opens else math.inf
        currents = _flipped(pins.currents, self._mounting.reversed_motors)
        closed = min(max(self._gate_opens - plant.time, 0.0), STEP)
        for seconds, gate in ((closed, False), (STEP - closed, True)):
            if seconds > 0:
                plant.command(currents, gate)
                plant.advance(seconds)
        return pins.sent

    def close(self) -> None:
        self._chip.close()

    def _run_chip(self, line: bytes) -> Pins:
        """A step in which the ball reaches the beam is cut in two at that moment."""
        angles = self._encoders()
        monitors = _flipped(self.plant.currents, self._mounting.reversed_motors)
        enters, leaves = (moment - self.plant.time for moment in self.plant.beam_broken)
        shaded = self.trouble | Trouble.BEAM_BLOCKED
        if not RESOLUTION / 2 < enters < STEP - RESOLUTION / 2:
            trouble = shaded if enters < STEP / 2 < leaves else self.trouble
            return self._chip.step(STEP, angles, monitors, line, trouble)
        clear = round(enters / RESOLUTION) * RESOLUTION
        before = self._chip.step(clear, angles, monitors, line, self.trouble)
        after = self._chip.step(STEP - clear, angles, monitors, b"", shaded)
        return before.then(after, clear, STEP - clear)

    def _encoders(self) -> Pair:
        mounting = self._mounting
        angles = _flipped(self.plant.read().angles, mounting.reversed_encoders)
        shoulder, elbow = angles[0] + mounting.zeros[0], angles[1] + mounting.zeros[1]
        return (elbow, shoulder) if mounting.swapped_encoders else (shoulder, elbow)

    def _carry(self, received: bytes) -> bytes:
        self._unread += received[: _MOST_UNREAD - len(self._unread)]
        self._line_room = self._line_room % 1 + STEP * self.pins.baud / _BITS_PER_BYTE
        carried = bytes(self._unread[: int(self._line_room)])
        del self._unread[: len(carried)]
        return carried


def _flipped(values: Pair, which: tuple[bool, bool]) -> Pair:
    return -values[0] if which[0] else values[0], -values[1] if which[1] else values[1]
