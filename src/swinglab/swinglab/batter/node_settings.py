"""What the batter's nodes need beyond the library's own parameters."""

from dataclasses import dataclass

from swinglab.batter.rig import JOINTS
from swinglab.batter.settings import BatterParameters, SimulationParameters
from swinglab.errors import InputError
from swinglab.parameters import Parameters, parameter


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
                f"joint_names is {list(self.joint_names)}, but must be two different names"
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


@dataclass(frozen=True)
class OperatorLinkSettings(Parameters):
    """The `operator_link` node."""

    heartbeat_rate: float = parameter(10.0, "Hz", "Heartbeats a second", at_least=5, at_most=100)
