"""The parameters of the batter's controller and of its simulated rig."""

from dataclasses import dataclass
from typing import Literal

from swinglab.batter.rig import Noise, Rig, RigErrors, Tolerances
from swinglab.errors import InputError
from swinglab.parameters import Parameters, parameter

Timing = Literal["rig", "computer"]
Engine = Literal["builtin", "mujoco"]

MAX_START_POSES = 500


@dataclass(frozen=True)
class Hold(Parameters):
    """How the arm goes to its pose and stays there."""

    speed: float = parameter(0.8, "rad/s", "Top speed toward a pose", at_least=0.05, at_most=3)
    current_share: float = parameter(
        0.4, "", "Share of each current limit allowed outside a swing", above=0, at_most=1
    )
    gate: float = parameter(0.0873, "rad", "A joint this near its pose is there", above=0, below=1)
    settle_angle: float = parameter(
        0.00873, "rad", "Largest mean error of a settled joint", above=0, below=1
    )
    settle_time: float = parameter(
        0.3, "s", "How long the arm must be settled; 0 uses the gate alone", at_least=0, at_most=5
    )


@dataclass(frozen=True)
class Timeouts(Parameters):
    """How long the state machine waits before it latches a fault."""

    reading: float = parameter(0.1, "s", "For the next joint reading", above=0, at_most=5)
    pose: float = parameter(10.0, "s", "To reach the pose, or to settle", above=0, at_most=120)
    stall: float = parameter(1.0, "s", "For a joint that does not follow", above=0, at_most=10)
    swing: float = parameter(0.6, "s", "For a swing to reach a stop angle", above=0, at_most=2)


@dataclass(frozen=True)
class TargetRules(Parameters):
    """Which sightings count as a target."""

    steady_time: float = parameter(0.3, "s", "How long it must be still", at_least=0, at_most=10)
    steady_range: float = parameter(0.02, "m", "How far a still target may wander", above=0)
    max_age: float = parameter(1.0, "s", "How long a sighting counts", above=0, at_most=60)
    size: tuple[float, float] = parameter((0.03, 0.6), "m", "Least and greatest size", at_least=0)

    def check(self) -> None:
        if self.size[0] >= self.size[1]:
            raise InputError(f"target.size is {list(self.size)}, but the least must come first")


@dataclass(frozen=True)
class BatterParameters(Parameters):
    """All that the controller knows. A rig's true errors are no part of it."""

    rig: Rig = Rig()
    tolerances: Tolerances = Tolerances()
    noise: Noise = Noise()
    hold: Hold = Hold()
    timeouts: Timeouts = Timeouts()
    target: TargetRules = TargetRules()
    timing: Timing = parameter("rig", "", "Who times the swing, if the rig is able to")
    heights: tuple[float, float] = parameter(
        (0.5, 1.5), "m", "The target heights that start poses are chosen for", above=0, at_most=10
    )
    start_poses: tuple[float, ...] = parameter(
        (), "rad", "Shoulder and elbow angle of each pose to use; empty searches for the best"
    )
    swing_logs: str = parameter(
        "", "", "Logged swing, or a folder of them, to plan from; empty plans from the model"
    )
    calibration_file: str = parameter(
        "", "", "Calibration to load and to keep up to date; empty keeps it in memory"
    )
    log_folder: str = parameter(
        "", "", "Folder for the logs of shots, swings and sweeps; empty keeps them in memory"
    )

    def check(self) -> None:
        if self.heights[0] >= self.heights[1]:
            raise InputError(f"heights is {list(self.heights)}, but the lowest must come first")
        if len(self.start_poses) % 2 or len(self.start_poses) > 2 * MAX_START_POSES:
            raise InputError(
                f"start_poses has {len(self.start_poses)} angles, but must have two for each of "
                f"at most {MAX_START_POSES} poses"
            )


@dataclass(frozen=True)
class SimulationParameters(Parameters):
    """A simulated rig."""

    rig: Rig = Rig()
    noise: Noise = Noise()
    errors: RigErrors = RigErrors()
    plant: Engine = parameter("builtin", "", "Physics engine")
    noisy: bool = parameter(True, "", "Whether to add the noise and the wait for a servo pulse")
    seed: int = parameter(0, "", "Seed of the noise", at_least=0)
    rate: float = parameter(500.0, "Hz", "Joint readings a second", at_least=100, at_most=2000)
