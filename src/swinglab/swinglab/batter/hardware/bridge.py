"""The hardware contract, kept by an Uno at the far end of a serial port."""

import math
import time
from collections.abc import Callable
from dataclasses import replace

from swinglab.batter.contract import COMMAND_TIMEOUT, Drive, Reading, RigStatus, Swing, SwingPhase
from swinglab.batter.hardware.dialects import RESTARTED, Checked, Legacy, Sample
from swinglab.batter.hardware.listener import Listener
from swinglab.batter.hardware.settings import BridgeSettings
from swinglab.batter.hardware.stamps import Stamps
from swinglab.batter.hardware.wiring import Wiring, commissioned_wiring, is_rehearsal, overridden
from swinglab.errors import InfeasibleError, SwinglabError
from swinglab.links.virtual_port import is_virtual

LEGACY_WARNING = (
    "the legacy format has no checksum and no watchdog: firmware other than ours may hold its last "
    "command, full torque included, if this computer stops. Keep the emergency stop at hand"
)

_ARMING_TIME = 0.2
_SLACK = 5
"""How many frames may await their drives, so that a brief stall of the computer loses none."""


class Bridge:
    """Call `poll` often, and answer each reading that it returns with a `drive`.

    It starts disarmed, and disarms whenever the link or the Uno fails, or a real rig stands idle.
    A frame gets at most one command, made of the newest drive, so nothing ever queues. `now` is the
    clock of the stamps, and `steady` the one by which it notices a stall of its own.
    """

    def __init__(
        self,
        settings: BridgeSettings,
        now: Callable[[], float] = time.time,
        find_wiring: Callable[[BridgeSettings], Wiring] = commissioned_wiring,
        steady: Callable[[], float] = time.monotonic,
    ) -> None:
        self.listener = Listener(settings)
        self.dropped = 0
        """Commands that were stale or malformed."""
        self._settings, self._now, self._find_wiring = settings, now, find_wiring
        self._stamps = Stamps(steered=not (settings.emulated or settings.lockstep))
        try:
            self._wiring = find_wiring(settings)
        except SwinglabError:  # `arm` will say why; until then the angles are only shown
            self._wiring = overridden(Wiring(), settings)
        self._uno: Checked | Legacy | None = None
        self._owed = 0  # frames that have had no command
        self._armed = self._gate_allowed = False
        self._turn = 0
        self._arms_itself = settings.emulated
        self._arming_until: float | None = None
        self._fault = ""
        self._drive = Drive()
        self._swing: Swing | None = None
        self._steady, self._ran = steady, math.inf
        self._deaf_until = self._stalled_at = -math.inf
        self._rehearsal = self._loads_itself = False
        self._idle_for = 0.0
        """The seconds, by the Uno's clock, for which the armed rig has had nothing to do."""

    @property
    def status(self) -> RigStatus:
        uno = self._uno
        times_swings = uno.times_swings if uno else self._settings.format == "checked"
        return RigStatus(
            self._armed and uno is not None,
            self._fault,
            times_swings,
            *(uno.last_swing if uno else (0, SwingPhase.NONE)),
            rehearsal=self._rehearsal,
            scales_swings=times_swings,
            has_beam=uno is not None and uno.beam != "none" and self._wiring.beam,
            loads_itself=self._loads_itself,
            corrects_swings=uno is not None and uno.corrects_swings,
        )

    @property
    def beam_problem(self) -> str:
        """Why the beam that is stated, or the one that is fitted, is not used; or empty text."""
        uno, is_stated = self._uno, self._settings.rig.beam_drop > 0
        if uno is None or (uno.beam == "none" and not is_stated):
            return ""
        if not is_stated:
            cause = "the firmware has a beam, but rig.beam_drop is 0: set it"
        elif uno.beam == "none":
            cause = (
                "rig.beam_drop is set, but the firmware has no beam: flash it with `make BEAM=1 "
                "flash`, which needs the checked format"
            )
        elif not self._wiring.beam:
            cause = "the beam is not commissioned: run `swinglab batter commission`"
        else:
            return ""
        return f"{cause}. Until then, swings are timed from the gate"

    @property
    def scale_checked(self) -> bool:
        """Whether commissioning has checked the encoders' scale."""
        return self._wiring.scale_checked

    @property
    def awaits_drive(self) -> bool:
        """Whether the newest frame is yet to get its command."""
        return self._owed > 0

    def poll(self, wait: float = 0.0) -> list[Reading]:
        """The newest few readings, oldest first. Waits up to `wait` seconds for a byte."""
        samples = self.listener.poll(wait)
        self._check_for_stall(wait)
        if self.listener.uno is not self._uno:
            self._fail(f"the link to the Uno was lost: {self.listener.link.status().message}")
            self._uno, self._owed = self.listener.uno, 1
            if self._uno is not None:
                self._rehearsal = is_rehearsal(self._settings)
                self._loads_itself = self._settings.emulated and is_virtual(self._settings.port)
        if not samples or (uno := self._uno) is None:
            return []
        is_driving = self._armed and self._arming_until is None and not self._settings.lockstep
        slack = _SLACK if is_driving else 1
        good = [sample for sample in samples if sample]
        merged = max(1, len(good) - slack + 1)
        groups = [good[:merged], *([sample] for sample in good[merged:])]
        self._owed += len(groups)
        readings = [self._read(group, uno) for group in groups if group]
        if self._owed > slack or not readings:  # no drives are coming, so answer with the last
            self._answer()
            self._owed = min(self._owed, len(readings))
        return readings

    def drive(self, drive: Drive) -> None:
        """A stamp of zero stands for the newest reading's."""
        self._check_for_stall()
        newest = self._stamps.newest
        stamp = drive.stamp or newest
        is_fresh = (
            stamp >= self._drive.stamp - 1e-6
            and stamp > self._stalled_at + 1e-6
            and (drive.stamp or self._ran > self._deaf_until)
            and abs(newest - stamp) <= self._settings.max_drive_age
        )
        if is_fresh and drive.is_valid:
            self._gate_allowed |= not drive.gate  # a gate left open before arming drops no ball
            gate = drive.gate and self._gate_allowed
            self._drive = Drive(min(stamp, newest), drive.currents, gate, drive.shot)
        else:
            self.dropped += 1
        if not self._settings.lockstep or stamp > newest - 1e-6:
            self._answer()

    def swing(self, swing: Swing) -> None:
        status = self.status
        is_possible = (
            status.times_swings
            and (status.has_beam or not swing.from_beam)
            and (status.corrects_swings or not swing.correction)
        )
        if swing.is_valid and is_possible:
            self._swing = swing
        else:
            self.dropped += 1

    def arm(self, on: bool) -> None:
        """Arming raises a SwinglabError if it cannot be done, and says why."""
        self._arms_itself = False
        if not on:
            self._disarm()
        elif not self._armed:
            self._wiring = self.wiring_if_ready()
            self._armed, self._fault, self._gate_allowed = True, "", False
            self._arming_until = self._stamps.newest + _ARMING_TIME
            self._drive, self._swing = Drive(), None
        self._idle_for = 0.0

    def wiring_if_ready(self) -> Wiring:
        """The wiring to arm with. Raises a SwinglabError if anything stands in the way."""
        settings, uno = self._settings, self._uno
        wiring = self._find_wiring(settings)
        wiring.check_wrap(settings.rig)
        if uno is None:
            raise InfeasibleError(f"no Uno is heard: {self.listener.link.status().message}")
        if not self._may_send(uno):
            raise InfeasibleError(
                f"{settings.port} speaks the legacy format. Flash firmware/batter_uno, or set "
                f"`format: legacy` knowing that {LEGACY_WARNING}"
            )
        if uno.blocked:
            raise InfeasibleError(uno.fault)
        if uno.limit_problem:
            raise InfeasibleError(uno.limit_problem)
        if settings.emulated and not is_virtual(settings.port):
            raise InfeasibleError(f"`emulated` is set, but {settings.port} is a real port")
        return wiring

    def close(self) -> None:
        """Switch the motors off and release the port."""
        self._disarm()
        self.listener.link.drain()
        self.listener.link.close()

    def _check_for_stall(self, waited: float = 0.0) -> bool:
        """After one, the newest drive and all that waited answer readings of long ago."""
        before, self._ran = self._ran, self._steady()
        longest = self._settings.max_drive_age
        if stalled := self._ran - before - waited > longest and not self._settings.lockstep:
            self._drive, self._stalled_at = Drive(), self._stamps.newest
            self._deaf_until = self._ran + longest  # to drives without a stamp
        return stalled

    def _read(self, samples: list[Sample], uno: Checked | Legacy) -> Reading:
        steps = [sample.elapsed for sample in samples if sample.elapsed is not None]
        restarted = len(steps) < len(samples)
        elapsed, before = None if restarted else math.fsum(steps), self._stamps.newest
        is_idle = not (self._armed and (any(self._drive.currents) or self._drive.gate))
        stamp = self._stamps.advance(elapsed, self._now(), may_go_back=is_idle)
        if stamp < before:
            self._drive, self._stalled_at = Drive(), -math.inf
            if self._arming_until is not None:
                self._arming_until = stamp + _ARMING_TIME
        angles = self._wiring.joint_angles(samples[-1].angles)
        if restarted:
            self._fail(RESTARTED)
        elif self._armed:
            self._watch(uno, Reading(stamp, angles))
            self._count_idle_time(math.fsum(steps))
        elif self._arms_itself:
            self._arm_at_start_up()
        return Reading(stamp, angles, self._wiring.signed(samples[-1].currents))

    def _arm_at_start_up(self) -> None:
        try:
            self.arm(True)
        except SwinglabError as error:
            self._fault = str(error)

    def _watch(self, uno: Checked | Legacy, reading: Reading) -> None:
        if uno.armed:
            self._arming_until = None
        elif self._arming_until is None or reading.stamp > self._arming_until:
            self._fail(uno.fault or "the Uno does not take commands: check the cable and pin 0")
        if self._arming_until is not None and uno.limit_problem:
            self._fail(uno.limit_problem)  # An Uno that was still armed has only now reported it.
        past_travel = self._settings.rig.travel_violation(reading.angles)
        if past_travel and any(self._present_drive().currents):
            self._fail(past_travel)

    def _count_idle_time(self, elapsed: float) -> None:
        drive, limit = self._present_drive(), self._settings.timeouts.idle
        self._idle_for = 0.0 if any(drive.currents) or drive.gate else self._idle_for + elapsed
        if self._idle_for > limit and not self._loads_itself:
            self._fail(f"it stood idle for {limit:g} s: clear the zone, and arm it again")

    def _fail(self, cause: str) -> None:
        if self._armed:
            self._fault = cause
            self._disarm()

    def _disarm(self) -> None:
        self._armed = False
        self._owed = 1  # at once, even if this frame has had its command
        self._answer(urgent=True)

    def _may_send(self, uno: Checked | Legacy) -> bool:
        is_named = isinstance(uno, Checked) or self._settings.format == "legacy"
        return is_named and self.listener.may_write

    def _present_drive(self) -> Drive:
        is_recent = self._stamps.newest - self._drive.stamp < COMMAND_TIMEOUT
        return self._drive if is_recent else Drive(self._stamps.newest)

    def _answer(self, urgent: bool = False) -> None:
        if self._owed and self._uno and self._may_send(self._uno):
            command = self._command(self._uno)
            if self._check_for_stall():  # at the last moment, since one can come anywhere
                command = self._command(self._uno)
            self.listener.link.write(command, urgent)
            if self._check_for_stall():  # even between that check and the write
                self.listener.link.write(self._command(self._uno), urgent=True)
        self._owed = max(self._owed - 1, 0)

    def _command(self, uno: Checked | Legacy) -> bytes:
        if not self._armed:
            return uno.disarm()
        if self._arming_until is not None:
            return uno.arm(self._wiring)
        drive, swing = self._present_drive(), self._swing
        # A swing takes turns with the drives until the Uno has started it.
        is_awaited = swing and drive.shot == swing.shot != uno.last_swing[0]
        self._turn = self._turn + 1 if is_awaited else 0
        if self._turn % 2 and swing and isinstance(uno, Checked):
            return uno.swing(swing, self._wiring, self._turn // 2)
        currents = self._wiring.signed(self._settings.rig.clamp(drive.currents))
        return uno.drive(replace(drive, currents=currents), self._stamps.newest - drive.stamp)
