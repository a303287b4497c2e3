"""The two formats behind one interface, in the encoders' angles and the drivers' currents."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from swinglab.batter.contract import CORRECTION_PERIOD, PATH_TERMS, Drive, Swing, SwingPhase
from swinglab.batter.hardware.jumps import JumpFilter
from swinglab.batter.hardware.settings import BridgeSettings
from swinglab.batter.hardware.wiring import Wiring
from swinglab.batter.model.rig import JOINTS, Pair, Rig
from swinglab.links import uno_checked, uno_legacy
from swinglab.links.uno_checked import (
    FRAME_PERIOD,
    SEQUENCE_NUMBERS,
    BeamFrame,
    CheckedFrame,
    Counts,
    Mode,
)
from swinglab.links.uno_legacy import LegacyFrame

Beam = Literal["none", "clear", "broken"]
"""What the firmware says of its beam."""

RESTARTED = "the Uno restarted: it was reset, lost its power, or its watchdog found it hung"

_COUNT = math.tau / uno_checked.COUNTS_PER_TURN
_MOST_MILLIAMPS = 2**15 - 1
_CLOCK_TICKS = 2**32
_NO_FRAME = CheckedFrame(0, 0, (0, 0), (0, 0), Mode.RESTARTED)
_JOINT_FAULTS = {
    "PAST_TRAVEL": "the {} was driven past its travel: check its motor's and encoder's wiring",
    "OVER_CURRENT": "the {} motor drew too much current: check its driver and current monitor",
    "ENCODER_SILENT": "the {} encoder gives no valid pulses: check its cable and its magnet",
}
_FAULTS = {Mode.EMERGENCY_STOP: "the emergency stop was pressed, or its wire is loose"} | {
    Mode[f"{joint.upper()}_{kind}"]: text.format(joint)
    for kind, text in _JOINT_FAULTS.items()
    for joint in JOINTS
}


class Sample(NamedTuple):
    """One frame. `elapsed` is the Uno's time since the last, and None if its clock restarted."""

    elapsed: float | None
    angles: Pair
    currents: Pair


class Checked:
    """Our own format, in which the firmware says how it is."""

    name = "checked"
    times_swings = True
    jumps = 0

    def __init__(self, settings: BridgeSettings) -> None:
        self._rig, self._stated_scale = settings.rig, settings.full_scale
        self._frame = _NO_FRAME
        self._asked_to_arm = False

    @property
    def armed(self) -> bool:
        return self._asked_to_arm and self._frame.mode is Mode.ARMED

    @property
    def corrects_swings(self) -> bool:
        return self._frame.version >= 2

    @property
    def fault(self) -> str:
        return _FAULTS.get(self._frame.mode, "")

    @property
    def blocked(self) -> bool:
        return self._frame.blocked

    @property
    def limit_problem(self) -> str:
        """Which current limit the firmware would clamp, or empty text."""
        if reported := self._frame.full_scale:
            remedy = "flash it with the drivers' FULL_SCALE_MA"
            return _limit_problem(self._rig, (reported[0] / 1000, reported[1] / 1000), remedy)
        remedy = "set `full_scale` to its FULL_SCALE_MA, which this firmware is too old to report"
        return _limit_problem(self._rig, self._stated_scale, remedy)

    @property
    def beam(self) -> Beam:
        if not isinstance(self._frame, BeamFrame):
            return "none"
        return "broken" if self._frame.beam_broken else "clear"

    @property
    def last_swing(self) -> tuple[int, SwingPhase]:
        return self._frame.shot, SwingPhase(self._frame.phase)

    def take(self, frame: CheckedFrame) -> Sample | None:
        before, self._frame = self._frame, frame
        ticks = (frame.microseconds - before.microseconds) % _CLOCK_TICKS
        rebooted = frame.mode is Mode.RESTARTED and before.mode is not Mode.RESTARTED
        restarted = before is _NO_FRAME or rebooted or ticks > _CLOCK_TICKS // 2
        angles = frame.angles[0] * _COUNT, frame.angles[1] * _COUNT
        # An angle is about a frame old when it is sent, and so belongs with the last currents.
        milliamps = (frame if restarted else before).milliamps
        currents = milliamps[0] / 1000, milliamps[1] / 1000
        return Sample(None if restarted else ticks * 1e-6, angles, currents)

    def arm(self, wiring: Wiring) -> bytes:
        """An Uno that is still armed from before, perhaps with other limits, is disarmed first."""
        if self._frame.mode is Mode.ARMED:
            return self.disarm()
        self._asked_to_arm = True
        travel, stops = wiring.travel(self._rig), wiring.stops(self._rig)
        return uno_checked.encode_arm(
            self._frame.sequence,
            (_counts(travel[0]), _counts(travel[1])),
            (_counts(stops[0]), _counts(stops[1])),
        )

    def disarm(self) -> bytes:
        self._asked_to_arm = False
        return uno_checked.encode_disarm(self._frame.sequence)

    def drive(self, drive: Drive, age: float) -> bytes:
        """It names the frame that it answers, `age` seconds before the newest."""
        answers = (self._frame.sequence - round(age / FRAME_PERIOD)) % SEQUENCE_NUMBERS
        return uno_checked.encode_drive(answers, _milliamps(drive.currents), drive.gate, drive.shot)

    def swing(self, swing: Swing, wiring: Wiring, turn: int) -> bytes:
        """A corrected swing takes several commands, which are sent in turn."""
        part = turn % (uno_checked.CORRECTION_PARTS + 1)
        if swing.correction and part < uno_checked.CORRECTION_PARTS:
            return self._correction(swing, wiring, part)
        shoulder, elbow = (
            a * b > 0 for a, b in zip(swing.directions, wiring.encoder_signs, strict=True)
        )
        return uno_checked.encode_swing(
            self._frame.sequence,
            swing.shot,
            swing.delay,
            _milliamps(wiring.signed(self._rig.full_currents(swing.directions, swing.power))),
            _counts([wiring.encoder_angle(*each) for each in enumerate(swing.stop_angles)]),
            (shoulder, elbow),
            swing.timeout,
            swing.from_beam,
            swing.correction is not None,
        )

    def _correction(self, swing: Swing, wiring: Wiring, part: int) -> bytes:
        correction, signs = swing.correction, wiring.encoder_signs
        assert correction is not None
        path = np.reshape(correction.path, (2, PATH_TERMS)) * np.vstack(signs)
        path[:, -1] += wiring.zeros
        inertia = np.reshape(correction.inertia, (2, 2)) * np.outer(wiring.motor_signs, signs)
        return uno_checked.encode_correction(
            self._frame.sequence,
            swing.shot,
            part,
            (correction.duration / CORRECTION_PERIOD, correction.quiet / CORRECTION_PERIOD),
            _milliamps(self._rig.full_currents((1, 1), correction.room)),
            *path.ravel() / _COUNT,
            *inertia.ravel() * 1000 * _COUNT,
            *correction.gains,
        )


class Legacy:
    """The legacy format, which has no status, no arming and no swings."""

    name = "legacy"
    times_swings = corrects_swings = False
    fault = ""
    blocked = False
    beam: Beam = "none"
    last_swing = 0, SwingPhase.NONE

    def __init__(self, settings: BridgeSettings) -> None:
        self.armed = False
        self._assumed = settings.legacy
        self.limit_problem = _limit_problem(
            settings.rig, settings.legacy.full_scale, "set `legacy.full_scale` to the firmware's"
        )
        self._filter = JumpFilter(settings.legacy.tick, settings.max_joint_speed)

    @property
    def jumps(self) -> int:
        return self._filter.rejected

    def take(self, frame: LegacyFrame) -> Sample | None:
        if not self._filter.accepts(frame):
            return None
        zero, scales = self._assumed.current_zero, self._assumed.current_scale
        angles = math.radians(frame.shoulder_deg), math.radians(frame.elbow_deg)
        currents = (
            (frame.shoulder_current - zero) * scales[0],
            (frame.elbow_current - zero) * scales[1],
        )
        return Sample(self._filter.elapsed, angles, currents)

    def arm(self, wiring: Wiring) -> bytes:
        """Our legacy firmware takes "everything off" as leave to go on."""
        self.armed = True
        return self.drive(Drive(), 0.0)

    def disarm(self) -> bytes:
        self.armed = False
        return self.drive(Drive(), 0.0)

    def drive(self, drive: Drive, age: float) -> bytes:
        """A gate that waits for a swing stays closed, since no swing would follow the ball."""
        gate = drive.gate and drive.shot == 0
        return uno_legacy.encode_command(drive.currents, gate, self._assumed)


def _limit_problem(rig: Rig, full_scale: Pair, remedy: str) -> str:
    for joint, link, most in zip(JOINTS, rig.links, full_scale, strict=True):
        if link.current_limit > most:
            return (
                f"rig.{joint}.current_limit is {link.current_limit:g} A, but the firmware would "
                f"clamp that to {most:g} A: lower the limit, or {remedy}"
            )
    return ""


def _counts(angles: Sequence[float]) -> Counts:
    first, second = (round(min(max(angle, 0), math.tau - _COUNT) / _COUNT) for angle in angles)
    return first, second


def _milliamps(currents: Pair) -> Counts:
    first, second = (
        min(max(round(1000 * each), -_MOST_MILLIAMPS), _MOST_MILLIAMPS) for each in currents
    )
    return first, second
