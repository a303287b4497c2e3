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
class StateMachineSettings(JointNames, BatterParameters):
    """The `state_machine` node."""

    needs_operator: bool = parameter(
        False, "", "Whether to disarm the rig while there is no heartbeat; side:=rig sets it"
    )
    operator_timeout: float = parameter(
        1.0, "s", "How long the heartbeat may be silent", at_least=0.3, at_most=10
    )


@dataclass(frozen=True)
class SimulatorSettings(JointNames, SimulationParameters):
    """The `simulator` node."""

    lockstep: bool = parameter(False, "", "Whether each step waits for its drive")
