"""The parameters of the batter's controller, of its simulated rig and of their nodes."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from swinglab.batter.model.rig import JOINTS, Belts, Noise, Rig, RigErrors, Tolerances
from swinglab.errors import InputError, brief
from swinglab.parameters import Parameters, parameter
from swinglab.robots import EngineName

Timing = Literal["rig", "computer"]
Trigger = Literal["rig", "computer", "beam"]
"""What a swing is timed by: as `Timing` has it, or by the rig from its beam."""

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
    """How long the state machine waits before it latches a fault, and a rig before it disarms."""

    reading: float = parameter(0.1, "s", "For the next joint reading", above=0, at_most=5)
    pose: float = parameter(10.0, "s", "To reach the pose, or to settle", above=0, at_most=120)
    stall: float = parameter(1.0, "s", "For a joint that does not follow", above=0, at_most=10)
    swing: float = parameter(0.6, "s", "For a swing to reach a stop angle", above=0, at_most=2)
    idle: float = parameter(
        30.0, "s", "For `fire`, or for any motion, on a rig that a person loads; it then disarms",
        at_least=1, at_most=600,
    )  # fmt: skip


@dataclass(frozen=True)
class TargetRules(Parameters):
    """Which sightings count as a target."""

    steady_time: float = parameter(0.3, "s", "How long it must be still", at_least=0, at_most=10)
    steady_range: float = parameter(0.02, "m", "How far a still target may wander", above=0)
    max_age: float = parameter(1.0, "s", "How long a sighting counts", above=0, at_most=60)
    size: tuple[float, float] = parameter((0.03, 0.6), "m", "Least and greatest size", at_least=0)

    def check(self) -> None:
        if self.size[0] >= self.size[1]:
            raise InputError(f"target.size is {brief(self.size)}, but the least must come first")


@dataclass(frozen=True)
class BatterParameters(Parameters):
    """The controller's model of its rig, and its tuning. It never sees the true errors."""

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
    swing_power: float = parameter(
        0.0, "", "Share of the current limits in a swing; 0 takes the most that is safe",
        at_least=0, at_most=1,
    )  # fmt: skip
    hit_tolerance: float = parameter(
        0.1, "m", "A ball that arrives this near its aim is a hit", above=0, at_most=10
    )
    swing_method: Literal["corrected", "full_torque"] = parameter(
        "corrected", "", "Whether a rig that is able to keeps each swing on its path by feedback"
    )
    max_spread: float = parameter(
        0.12, "m", "A calibrated rig refuses a shot that it expects to miss by more", above=0
    )

    def check(self) -> None:
        if self.heights[0] >= self.heights[1]:
            raise InputError(f"heights is {brief(self.heights)}, but the lowest must come first")
        if len(self.start_poses) % 2 or len(self.start_poses) > 2 * MAX_START_POSES:
            raise InputError(
                f"start_poses has {len(self.start_poses)} angles, but must have two for each of "
                f"at most {MAX_START_POSES} poses"
            )


class Ability(NamedTuple):
    """What times a rig's swings, and whether it corrects them."""

    timing: Trigger
    corrects: bool = False

    @classmethod
    def best(cls, parameters: BatterParameters) -> "Ability":
        """That of a rig which can do all that its parameters say."""
        if parameters.timing == "computer":
            return cls("computer")
        corrects = parameters.swing_method == "corrected" and not parameters.swing_logs
        return cls("beam" if parameters.rig.beam_drop else "rig", corrects)


@dataclass(frozen=True)
class SimulationParameters(Parameters):
    """A simulated rig, with the errors and the noise that its controller must cope with."""

    rig: Rig = Rig()
    noise: Noise = Noise()
    errors: RigErrors = RigErrors()
    plant: EngineName = parameter("builtin", "", "Physics engine")
    noisy: bool = parameter(True, "", "Whether to add the noise and the wait for a servo pulse")
    seed: int = parameter(0, "", "Seed of the noise", at_least=0)
    rate: float = parameter(500.0, "Hz", "Joint readings a second", at_least=100, at_most=2000)
    belts: Belts = Belts()

    def check(self) -> None:
        super().check()
        if self.belts != Belts() and self.plant != "mujoco":
            raise InputError(f"belts that give way need the plant mujoco, not {self.plant}")


@dataclass(frozen=True)
class JointNames(Parameters):
    """Base of the nodes that give or take `joint_states`."""

    joint_names: tuple[str, str] = parameter(
        (JOINTS[0], JOINTS[1]), "", "Names of the shoulder and the elbow in joint_states"
    )

    def check(self) -> None:
        super().check()
        if len(set(filter(None, self.joint_names))) != len(JOINTS):
            raise InputError(
                f"joint_names is {brief(self.joint_names)}, but must be two different names"
            )


@dataclass(frozen=True)
class Lockstep(Parameters):
    """Base of the nodes that take part in lockstep."""

    lockstep: bool = parameter(False, "", "Whether each step waits for its drive")


@dataclass(frozen=True)
class StateMachineSettings(JointNames, Lockstep, BatterParameters):
    """The `state_machine` node."""

    log_folder: str = parameter(
        "", "", "Folder for the logs of shots, swings and sweeps; empty uses ROS's log folder"
    )
    rehearsal_lockstep: bool = parameter(
        False, "", "As lockstep, but only while the rig says that it is a rehearsal"
    )
    keep_calibration: bool = parameter(
        False,
        "",
        "Whether an empty calibration_file stands for one in ~/.config/swinglab, named after the "
        "namespace; hardware:=real sets it",
    )
    needs_operator: bool = parameter(
        False, "", "Whether to disarm the rig while there is no heartbeat; side:=rig sets it"
    )
    operator_timeout: float = parameter(
        1.0, "s", "How long the heartbeat may be silent", at_least=0.3, at_most=10
    )


@dataclass(frozen=True)
class SimulatorSettings(JointNames, Lockstep, SimulationParameters):
    """The `simulator` node."""

    error_seed: int = parameter(
        0,
        "",
        "Seed of random errors, within the default tolerances, to add; 0 adds none",
        at_least=0,
    )


@dataclass(frozen=True)
class OperatorLinkSettings(Parameters):
    """The `operator_link` node."""

    heartbeat_rate: float = parameter(10.0, "Hz", "Heartbeats a second", at_least=5, at_most=100)
