"""The parameters of the snakeboard's nodes."""

from dataclasses import astuple, dataclass
from typing import Literal

import numpy as np

from swinglab.errors import InputError
from swinglab.parameters import Parameters, parameter
from swinglab.snakeboard.board import JOINTS, Board, Ground, Limits, Noise
from swinglab.snakeboard.gait import MAX_AMPLITUDE, MAX_FREQUENCY, MAX_PHASE, RATIOS, Gait

Mode = Literal["stop", "custom", "resonance", "rotation", "parking", "stable"]


@dataclass(frozen=True)
class JointParameters(Parameters):
    """What every snakeboard node knows."""

    joints: tuple[str, str, str] = parameter(JOINTS, "", "Names of front, back and rotor joints")
    limits: Limits = Limits()

    def check(self) -> None:
        if len(set(self.joints) - {""}) != len(JOINTS):
            raise InputError(f"joints is {list(self.joints)}, but must be three different names")


@dataclass(frozen=True)
class SimulatorParameters(JointParameters):
    board: Board = Board()
    ground: Ground = Ground()
    noise: Noise = Noise()
    initial: tuple[float, float, float, float] = parameter(
        (0.0, 0.0, 0.0, 0.0), "m, m, rad, m/s", "x, y, heading and speed at the start and on reset"
    )
    rate: float = parameter(50.0, "Hz", "How often the state is given", at_least=5, at_most=1000)
    trail_points: int = parameter(1000, "", "Most poses in the trail", at_least=2, at_most=20_000)
    trail_spacing: float = parameter(0.05, "m", "Distance between the trail's poses", above=0)


@dataclass(frozen=True)
class ControlParameters(JointParameters):
    """What the nodes that steer the board know."""

    board: Board = Board()
    peer_timeout: float = parameter(
        3.0, "s", "How long another node may be silent before it counts as lost", at_least=1
    )


@dataclass(frozen=True)
class Wave(Parameters):
    """One joint's part of a gait."""

    amplitude: float = parameter(
        0.0,
        "rad",
        "Amplitude of the joint's sinusoid",
        at_least=-MAX_AMPLITUDE,
        at_most=MAX_AMPLITUDE,
        live=True,
    )
    frequency: float = parameter(
        1.0, "rad/s", "Its frequency", at_least=-MAX_FREQUENCY, at_most=MAX_FREQUENCY, live=True
    )
    phase: float = parameter(
        0.0, "rad", "Its phase", at_least=-MAX_PHASE, at_most=MAX_PHASE, live=True
    )


@dataclass(frozen=True)
class GeneratorParameters(ControlParameters):
    mode: Mode = parameter(
        "stop", "", "What to play; custom is the sinusoids front, back and rotor", live=True
    )
    front: Wave = Wave(Gait.amplitude[0])
    back: Wave = Wave(Gait.amplitude[1])
    rotor: Wave = Wave(Gait.amplitude[2])
    horizon: float = parameter(
        10.0,
        "s",
        "How far ahead a gait is sent, and so how long it outlives this node",
        at_least=2,
        at_most=120,
    )

    @property
    def gait(self) -> Gait:
        """The gait that `mode` names, or else the sinusoids front, back and rotor."""
        if self.mode in RATIOS:
            return Gait.named(self.mode)
        return Gait(*zip(*map(astuple, (self.front, self.back, self.rotor)), strict=True))

    def check(self) -> None:
        super().check()
        if self.mode not in ("stop", "stable"):
            gait = self.gait
            rates = np.multiply(gait.amplitude, gait.frequency)
            if excess := self.limits.excess(gait.amplitude, rates):
                raise InputError(f"cannot play this gait: {excess}")


def wave_values(gait: Gait) -> dict[str, float]:
    """A gait as the generator's nine parameters."""
    return {
        f"{joint}.{name}": value
        for name, triple in gait.flat().items()
        for joint, value in zip(JOINTS, triple, strict=True)
    }


@dataclass(frozen=True)
class Feedback(Parameters):
    """When a move has arrived, and how long it tries."""

    position_tolerance: float = parameter(0.03, "m", "How near is arrived", above=0, live=True)
    heading_tolerance: float = parameter(0.03, "rad", "How straight is arrived", above=0, live=True)
    rest_speed: float = parameter(0.002, "m/s", "How slow is at rest", above=0, live=True)
    max_plans: int = parameter(
        20, "", "Most plans for one goal; 1 is open loop", at_least=1, at_most=1000, live=True
    )
    max_path_error: float = parameter(
        2.0, "m", "How far from a path the board may stray before it gives up", above=0, live=True
    )


@dataclass(frozen=True)
class PlannerParameters(ControlParameters):
    feedback: Feedback = Feedback()
