"""The parameters of the tail's nodes."""

from dataclasses import dataclass
from typing import Literal

from swinglab.config import RobotConfig
from swinglab.errors import InputError
from swinglab.parameters import Parameters, parameter
from swinglab.tail.model import Model, Tail


@dataclass(frozen=True)
class TailParameters(Parameters):
    """What both nodes and the xacro model have to agree on."""

    tail: Tail = Tail()
    joints: tuple[str, ...] = parameter(
        (), "", "Joint names from the base; if empty, joint_1, joint_2 and so on"
    )
    prefix: str = parameter(
        "", "", "The xacro macro's prefix, which goes before each joint and link"
    )

    def check(self) -> None:
        if self.joints and not len(set(self.joints)) == len(self.joints) == self.tail.size:
            raise InputError(
                f"joints is {list(self.joints)}, but must be {self.tail.size} different names, "
                "one for each link"
            )

    @property
    def joint_names(self) -> list[str]:
        names = self.joints or [f"joint_{i + 1}" for i in range(self.tail.size)]
        return [self.prefix + name for name in names]


@dataclass(frozen=True)
class SimulatorParameters(TailParameters):
    model: Model = parameter("full", "", "The dynamics that are simulated")
    rate: float = parameter(100.0, "Hz", "Rate of joint_states", at_least=1, at_most=1000)


@dataclass(frozen=True)
class ControllerSearchParameters(TailParameters):
    search_model: Model = parameter("full", "", "The dynamics that are searched on", live=True)
    workers: int = parameter(
        0, "", "Cores that a search may use; 0 for all", at_least=0, at_most=1024, live=True
    )
    send: Literal["targets", "angles"] = parameter(
        "targets",
        "",
        "What perform sends: servo targets, or simulated angles for position-controlled joints",
        live=True,
    )
    state_timeout: float = parameter(
        1.0, "s", "Silence after which joint_states is stale", at_least=0.01, at_most=60
    )
    start_tolerance: float = parameter(
        0.02, "rad", "How far a joint may be from a controller's start pose", above=0, live=True
    )
    rest_rate: float = parameter(
        0.1, "rad/s", "How fast a joint may turn when a controller starts", above=0, live=True
    )
    tracking_limit: float = parameter(
        0.35, "rad", "Error from the simulated motion at which the tail is held", above=0, live=True
    )
    tracking_delay: float = parameter(
        0.5,
        "s",
        "Offset in time from the simulated motion that is no error",
        at_least=0,
        at_most=10,
        live=True,
    )


CONFIG = RobotConfig(
    "tail", {"simulator": SimulatorParameters, "controller_search": ControllerSearchParameters}
)
