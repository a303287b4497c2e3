"""The parameters of the snakeboard's nodes."""

from dataclasses import dataclass
from typing import Literal

from swinglab.config import RobotConfig
from swinglab.errors import InputError
from swinglab.parameters import Parameters, parameter
from swinglab.snakeboard.board import JOINTS, Board, Ground, Limits, Noise
from swinglab.snakeboard.gait import MAX_FREQUENCY, Gait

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
class Wave(Parameters):
    """One joint's part of a gait."""

    amplitude: float = parameter(0.0, "rad", "Amplitude of the joint's sinusoid", live=True)
    frequency: float = parameter(
        1.0, "rad/s", "Its frequency", at_least=0, at_most=MAX_FREQUENCY, live=True
    )
    phase: float = parameter(0.0, "rad", "Its phase", live=True)


@dataclass(frozen=True)
class GeneratorParameters(JointParameters):
    board: Board = Board()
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


@dataclass(frozen=True)
class Feedback(Parameters):
    """When a move has arrived, and how long it tries."""

    position_tolerance: float = parameter(0.03, "m", "How near is arrived", above=0, live=True)
    heading_tolerance: float = parameter(0.03, "rad", "How straight is arrived", above=0, live=True)
    rest_speed: float = parameter(0.005, "m/s", "How slow is at rest", above=0, live=True)
    max_plans: int = parameter(
        20, "", "Most plans for one goal; 1 is open loop", at_least=1, at_most=1000, live=True
    )
    max_path_error: float = parameter(
        2.0, "m", "How far from a path the board may stray before it gives up", above=0, live=True
    )


@dataclass(frozen=True)
class PlannerParameters(JointParameters):
    board: Board = Board()
    feedback: Feedback = Feedback()


CONFIG = RobotConfig(
    "snakeboard",
    {
        "simulator": SimulatorParameters,
        "gait_generator": GeneratorParameters,
        "motion_planner": PlannerParameters,
    },
)
