"""Between the joints' angles and currents, and the encoders' and the drivers' own."""

import math
from dataclasses import asdict, dataclass
from pathlib import Path

from swinglab.batter.contract import rehearsal_path
from swinglab.batter.hardware.settings import BridgeSettings, Mounting
from swinglab.batter.model.rig import JOINTS, Pair, Rig
from swinglab.errors import InfeasibleError, InputError
from swinglab.files import FilePath, read_document, write_document
from swinglab.links.virtual_port import is_virtual
from swinglab.parameters import Parameters, parameter

WRAP_MARGIN = math.radians(3)
"""Nearer than this to an encoder's wrap, a pulse is too short to time and may read 180° off."""

_KIND, _VERSION = "batter commission", 1


@dataclass(frozen=True)
class Wiring(Parameters):
    """Where the encoders stand when the arm hangs, and which way encoders and motors turn."""

    zeros: Pair = parameter(Mounting().zeros, "rad", "Angles at rest", at_least=0, below=6.2832)
    encoder_signs: tuple[int, int] = parameter((1, 1), "", "Signs", at_least=-1, at_most=1)
    motor_signs: tuple[int, int] = parameter((1, 1), "", "Signs", at_least=-1, at_most=1)
    beam: bool = parameter(False, "", "Whether a ball was seen to fall through the beam")
    scale_checked: bool = parameter(False, "", "Whether the encoders read true in a known pose")

    def check(self) -> None:
        if 0 in (*self.encoder_signs, *self.motor_signs):
            raise InputError("a sign is 0, but must be 1 or -1")

    def joint_angles(self, encoder_angles: Pair) -> Pair:
        shoulder, elbow = (
            math.remainder(sign * (angle - zero), math.tau)
            for angle, zero, sign in zip(
                encoder_angles, self.zeros, self.encoder_signs, strict=True
            )
        )
        return shoulder, elbow

    def encoder_angle(self, joint: int, angle: float) -> float:
        return self.zeros[joint] + self.encoder_signs[joint] * angle

    def signed(self, currents: Pair) -> Pair:
        """The drivers' currents from the joints', or the reverse."""
        return self.motor_signs[0] * currents[0], self.motor_signs[1] * currents[1]

    def travel(self, rig: Rig) -> tuple[Pair, Pair]:
        """Each encoder's lowest and highest angle allowed."""
        return self._ranges(rig.shoulder.travel, rig.elbow.travel)

    def stops(self, rig: Rig) -> tuple[Pair, Pair]:
        """Each encoder's angles at which a swing ends, one way or the other."""
        return self._ranges(*((-link.stop_angle, link.stop_angle) for link in rig.links))

    def check_wrap(self, rig: Rig) -> None:
        for joint, zero, (low, high) in zip(JOINTS, self.zeros, self.travel(rig), strict=True):
            if low < WRAP_MARGIN or high > math.tau - WRAP_MARGIN:
                best = zero + math.pi - (low + high) / 2
                raise InfeasibleError(
                    f"the {joint} encoder wraps from 360° to 0° within the joint's travel: it "
                    f"reads {math.degrees(zero):.0f}° at rest. Turn it to read about "
                    f"{math.degrees(best):.0f}°, and commission again"
                )

    def save(self, path: FilePath) -> None:
        write_document(path, _KIND, _VERSION, asdict(self))

    @classmethod
    def load(cls, path: FilePath) -> "Wiring":
        with read_document(path, _KIND, _VERSION) as document:
            document.setdefault("beam", False)
            document.setdefault("scale_checked", False)
            return cls(**{name: document[name] for name in cls.specs()})

    def _ranges(self, *ranges: Pair) -> tuple[Pair, Pair]:
        shoulder, elbow = (
            [self.encoder_angle(joint, end) for end in ends] for joint, ends in enumerate(ranges)
        )
        return (min(shoulder), max(shoulder)), (min(elbow), max(elbow))


def is_rehearsal(settings: BridgeSettings) -> bool:
    """Whether `batter emulate`, or its like, is on the port where a real rig is expected."""
    return not settings.emulated and is_virtual(settings.port)


def commissioned_wiring(settings: BridgeSettings) -> Wiring:
    """What `batter commission` saved, with the parameters that override it."""
    if settings.emulated:
        return overridden(Wiring(beam=True), settings)
    rehearsed = rehearsal_path(settings.commission_file)
    if is_rehearsal(settings) and Path(rehearsed).expanduser().exists():
        return overridden(Wiring.load(rehearsed), settings)
    if not Path(settings.commission_file).expanduser().exists():
        raise InfeasibleError(
            f"the rig is not commissioned, as there is no {settings.commission_file}: stop the "
            f"bridge and run `swinglab batter commission --port {settings.port}`"
        )
    return overridden(Wiring.load(settings.commission_file), settings)


def overridden(wiring: Wiring, settings: BridgeSettings) -> Wiring:
    """The wiring, but for those zeros and signs that are set as parameters."""
    changes = {}
    for name in ("zeros", "encoder_signs", "motor_signs"):
        pairs = zip(getattr(settings, name), getattr(wiring, name), strict=True)
        changes[name] = [given or saved for given, saved in pairs]
    return wiring.updated(changes)
