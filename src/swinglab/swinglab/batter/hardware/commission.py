"""Finding a rig's zeros and signs, and checking its gate, beam and scale, with a person's help."""

import contextlib
import dataclasses
import math
import statistics
import time
from collections.abc import Callable

from swinglab.batter.contract import BEAM_LONGEST, BEAM_TIMEOUT, Drive, Reading
from swinglab.batter.hardware.bridge import Bridge
from swinglab.batter.hardware.dialects import Beam
from swinglab.batter.hardware.settings import BridgeSettings
from swinglab.batter.hardware.wiring import Wiring, is_rehearsal
from swinglab.batter.model.rig import JOINTS, Link, Pair
from swinglab.errors import InfeasibleError

PULSE_SHARES = (0.08, 0.12, 0.18, 0.25)
"""Of the current limit. The first that turns the joint far enough is the last one tried."""
PULSE_TIME = 0.4
PULSE_ANGLE = math.radians(7)
PULSE_TRAVEL = math.radians(30)
POSE_TOLERANCE = 3.0
"""In degrees. An AS5600 that is read as an AS5048 is 4.8° short of a right angle."""

_SHOULDER, _ELBOW = range(2)
_LINKS = ("upper arm", "bat")
_KNOWN_ANGLES = (90, -90, 60, -60, 45, -45, 30, -30)
"""The angles that a person can set with a level and a set square, the best first (degrees)."""
_REST_TIME = 0.6
_REST_RANGE = math.radians(1.0)
_REST_PATIENCE = 20.0
_GATE_TIME = 0.7
_CATCH_UP_TIME = 0.05
_CONNECT_PATIENCE = 12.0
_SMOOTHING = 15

Ask = Callable[[str], bool]
"""Puts a yes-or-no question to the person at the rig."""


def commission(settings: BridgeSettings, ask: Ask, tell: Callable[[str], None]) -> Wiring:
    """Lead the person through it. The motors are armed only during a pulse, never a question."""
    rig = _Probe(settings)
    with contextlib.closing(rig.bridge):
        tell(f"Listening on {settings.port} ...")
        rig.connect()
        _confirm(ask, "Does the arm hang straight down, with no ball loaded and nobody in reach?")
        zeros = rig.take_zeros()
        tell("At rest the encoders read {:.1f}° and {:.1f}°.".format(*map(math.degrees, zeros)))
        elbow = _find_signs(rig, _ELBOW, ask)  # first, as only its pulse shows swapped pins
        shoulder = _find_signs(rig, _SHOULDER, ask)
        encoders, motors = zip(shoulder, elbow, strict=True)
        tell(f"The encoders' signs are {list(encoders)}, and the motors' {list(motors)}.")
        wiring = Wiring(zeros, encoders, motors)
        wiring.check_wrap(settings.rig)
        _check_gate(rig, ask)
        if settings.rig.beam_drop and rig.beam != "none":
            _check_beam(rig, ask, tell)
            wiring = dataclasses.replace(wiring, beam=True)
        elif rig.bridge.beam_problem:
            tell(f"warning: {rig.bridge.beam_problem}.")
        is_checked = _check_scale(rig, wiring, settings, ask, tell)
    return dataclasses.replace(wiring, scale_checked=is_checked)


def _confirm(ask: Ask, question: str) -> None:
    if not ask(question):
        raise InfeasibleError("commissioning was called off, and nothing was saved")


def _find_signs(rig: "_Probe", joint: int, ask: Ask) -> tuple[int, int]:
    """The encoder's and the motor's. Only the person can tell on which side the target is."""
    name, link = JOINTS[joint], _LINKS[joint]
    while True:
        _confirm(ask, f"Watch the {link}: it will twitch once or more. Ready?")
        turn = rig.pulse(joint)
        if ask(f"Did the {link} first move toward the target?"):
            return turn, 1
        if ask(f"Did the {link} first move away from the target? (No repeats the {name}'s test.)"):
            return -turn, -1


def _check_gate(rig: "_Probe", ask: Ask) -> None:
    _confirm(ask, "Watch the gate: it will open and close. Ready?")
    rig.cycle_gate()
    if not ask("Did the gate open far enough to drop a ball, and close again?"):
        raise InfeasibleError(
            "the gate does not work: check the servo's power and pin, and GATE_OPEN_DEG and "
            "GATE_CLOSED_DEG in firmware/batter_uno/config.h"
        )


def _check_beam(rig: "_Probe", ask: Ask, tell: Callable[[str], None]) -> None:
    _confirm(ask, "Load a ball and stand clear: it will drop through the beam, unhit. Ready?")
    if rig.watch_beam(_GATE_TIME, gate=False):
        raise InfeasibleError(
            "the beam is broken with nothing in it: check that the waiting ball is above it, the "
            "emitter's power and aim, stray light, and BEAM_BROKEN_LEVEL in "
            "firmware/batter_uno/config.h"
        )
    broken = rig.watch_beam(BEAM_TIMEOUT + 2 * BEAM_LONGEST, gate=True)
    if not broken or broken[0] > BEAM_TIMEOUT:
        raise InfeasibleError(
            f"no ball broke the beam within {BEAM_TIMEOUT:g} s: check that one fell through it, "
            "and the receiver's power and its wire to BEAM_PIN"
        )
    seconds = broken[-1] - broken[0]
    if seconds > BEAM_LONGEST:
        raise InfeasibleError(
            f"the beam was broken for longer than the {BEAM_LONGEST:g} s that a ball may take: "
            "mount it lower, where the ball is faster and falls freely"
        )
    tell(
        f"The ball broke the beam {broken[0] * 1e3:.0f} ms after the gate was told to open, "
        f"for {seconds * 1e3:.0f} ms."
    )


def _check_scale(
    rig: "_Probe", wiring: Wiring, settings: BridgeSettings, ask: Ask, tell: Callable[[str], None]
) -> bool:
    """Compare the encoders with a pose that the person sets. Only a rehearsal may go without."""
    pose = [_known_angle(link) for link in settings.rig.links]
    words = "the upper arm level and pointing at the target, and the bat straight up"
    if pose != [90, 90]:
        words = "the shoulder at {}° and the elbow at {}°, positive toward the target".format(*pose)
    _confirm(ask, f"The motors are off. Hold or prop the arm with {words}. Is it there?")
    while True:
        angles = rig.held_angles(wiring)
        if is_rehearsal(settings) and max(map(abs, angles)) < PULSE_ANGLE:
            tell("Nobody can lift an emulated arm, so the encoders' scale is not checked.")
            return False
        degrees = [math.degrees(angle) for angle in angles]
        problem = " and ".join(
            f"the {joint} reads {read:.1f}° at {known}°"
            for joint, read, known in zip(JOINTS, degrees, pose, strict=True)
            if abs(read - known) > POSE_TOLERANCE
        )
        if not problem:
            tell("There the encoders read {:.1f}° and {:.1f}°. Lower the arm.".format(*degrees))
            return True
        if not ask(f"In that pose {problem}. Was the pose off, and is it right now?"):
            raise InfeasibleError(
                f"{problem}: check ENCODER_AS5600 in firmware/batter_uno/config.h, that each "
                "encoder is on its joint and not on the motor, and that its magnet is centred"
            )


def _known_angle(link: Link) -> int:
    low, high = map(math.degrees, link.travel)
    return next((angle for angle in _KNOWN_ANGLES if low <= angle <= high), math.floor(high))


class _Probe:
    """A bridge with no signs yet, whose travel is a small arc around the hanging arm."""

    def __init__(self, settings: BridgeSettings) -> None:
        self._limits = [link.current_limit for link in settings.rig.links]
        self._wiring = Wiring()
        arc = {"travel": (-PULSE_TRAVEL, PULSE_TRAVEL), "stop_angle": PULSE_TRAVEL / 2}
        arcs = {f"rig.{joint}.{name}": value for joint in JOINTS for name, value in arc.items()}
        narrow = settings.updated({**arcs, "emulated": False, "timeouts.idle": 2 * _REST_PATIENCE})
        self.bridge = Bridge(narrow, find_wiring=lambda _: self._wiring)

    @property
    def beam(self) -> Beam:
        uno = self.bridge.listener.uno
        return uno.beam if uno else "none"

    def connect(self) -> None:
        self._run(_CATCH_UP_TIME)
        self.bridge.wiring_if_ready()

    def take_zeros(self) -> Pair:
        angles = (self._wiring.encoder_angle(*each) for each in enumerate(self._rest()))
        self._wiring = Wiring().updated({"zeros": [angle % math.tau for angle in angles]})
        return self._wiring.zeros

    def held_angles(self, wiring: Wiring) -> Pair:
        """The joints' angles by `wiring`, once the unpowered arm is still."""
        self._run(_CATCH_UP_TIME)
        shoulder, elbow = (self._wiring.encoder_angle(*each) for each in enumerate(self._rest()))
        return wiring.joint_angles((shoulder, elbow))

    def pulse(self, joint: int) -> int:
        """Which way the joint's encoder counts when its motor is driven forward."""
        for share in PULSE_SHARES:
            current = share * self._limits[joint]
            turns = self._push(joint, current)
            # The shoulder swings the loose bat as far as itself, but the elbow hardly moves it.
            if joint == _ELBOW and abs(turns[_SHOULDER]) > max(abs(turns[_ELBOW]), PULSE_ANGLE) / 2:
                raise InfeasibleError(
                    "the elbow's pulse turned the shoulder's encoder: the encoders, or the "
                    "motors, are on each other's pins"
                )
            if abs(turns[joint]) >= PULSE_ANGLE:
                return 1 if turns[joint] > 0 else -1
        raise InfeasibleError(
            f"the {JOINTS[joint]} did not turn at {current:.2g} A: check the motors' power, the "
            "driver's enable input, the belt and the encoder's magnet"
        )

    def cycle_gate(self) -> None:
        self._arm()
        for gate in (False, True, False):
            self._run(_GATE_TIME, gate=gate)
        self.bridge.arm(False)

    def watch_beam(self, seconds: float, gate: bool) -> list[float]:
        """The times, from the gate's command, of the readings at which the beam is broken."""
        broken: list[float] = []

        def note(readings: list[Reading]) -> bool:
            if self.beam == "broken":
                broken.append(readings[-1].stamp - readings[0].stamp)
            return False

        self._arm()
        self._run(_CATCH_UP_TIME)  # the gate opens only once it has been told to stay closed
        self._run(seconds, gate=gate, until=note)
        self.bridge.arm(False)
        return broken

    def _push(self, joint: int, current: float) -> Pair:
        """How far the joints have turned when the pulse ends, which is early if they go far."""
        self._arm()
        start = self._rest()

        def turns(readings: list[Reading]) -> Pair:
            angles = _median(readings[-_SMOOTHING:])
            return angles[0] - start[0], angles[1] - start[1]

        def far_enough(readings: list[Reading]) -> bool:
            turned = turns(readings)
            return max(abs(turned[_SHOULDER]), abs(turned[joint])) >= PULSE_ANGLE

        currents = (current, 0.0) if joint == _SHOULDER else (0.0, current)
        readings = self._run(PULSE_TIME, currents, until=far_enough)
        self.bridge.arm(False)
        return turns(readings)

    def _arm(self) -> None:
        self._run(_CATCH_UP_TIME)  # on what piled up during a question
        self.bridge.arm(True)

    def _rest(self) -> Pair:
        """The angles, once they have stopped changing."""
        for _ in range(round(_REST_PATIENCE / _REST_TIME)):
            readings = self._run(_REST_TIME)
            size = -(-len(readings) // 4)
            parts = [_median(readings[at : at + size]) for at in range(0, len(readings), size)]
            if all(max(joint) - min(joint) <= _REST_RANGE for joint in zip(*parts, strict=True)):
                return _median(readings)
        raise InfeasibleError(
            f"the arm did not come to rest in {_REST_PATIENCE:g} s. If it hangs still, an encoder "
            "is noisy, or stands at its wrap from 360° to 0°"
        )

    def _run(
        self,
        seconds: float,
        currents: Pair = (0.0, 0.0),
        gate: bool = False,
        until: Callable[[list[Reading]], bool] = lambda _: False,
    ) -> list[Reading]:
        was_armed = self.bridge.status.armed
        readings = [self._answer(currents, gate)]
        while readings[-1].stamp - readings[0].stamp < seconds and not until(readings):
            readings.append(self._answer(currents, gate))
            if was_armed and not self.bridge.status.armed:
                raise InfeasibleError(self.bridge.status.fault)
        return readings

    def _answer(self, currents: Pair, gate: bool) -> Reading:
        """Wait for the next reading, and answer it."""
        deadline = time.monotonic() + _CONNECT_PATIENCE
        while time.monotonic() < deadline:
            if readings := self.bridge.poll(0.1):
                self.bridge.drive(Drive(readings[-1].stamp, currents, gate))
                return readings[-1]
            if self.bridge.listener.link.connections == 0:
                break
        raise InfeasibleError(self.bridge.listener.link.status().message)


def _median(readings: list[Reading]) -> Pair:
    shoulder, elbow = zip(*(reading.angles for reading in readings), strict=True)
    return statistics.median(shoulder), statistics.median(elbow)
