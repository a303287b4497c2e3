"""The parameters of the tail's nodes."""

from dataclasses import dataclass, replace
from typing import Literal

from swinglab.errors import InputError, brief
from swinglab.parameters import Parameters, parameter
from swinglab.robots import EngineName
from swinglab.tail.model.tail import ModelName, Tail
from swinglab.tail.simulation.camera import Camera


@dataclass(frozen=True)
class TailParameters(Parameters):
    """What both nodes and the xacro model have to agree on."""

    tail: Tail = Tail()
    joints: tuple[str, ...] = parameter(
        (),
        "",
        "Joint names from the base; if empty, joint_1 and so on, or joint_1_z, joint_1_y and so on",
    )
    prefix: str = parameter(
        "", "", "The xacro macro's prefix, which goes before each joint and link"
    )

    def check(self) -> None:
        if self.joints and not len(set(self.joints)) == len(self.joints) == self.tail.dof:
            raise InputError(
                f"joints is {brief(self.joints)}, but must be {self.tail.dof} different names, "
                "one for each axis of each joint"
            )
        if taken := set(self.joints) & set(self.tail.input_names[self.tail.dof :]):
            raise InputError(f"joints has {min(taken)}, but that is the name of a winch")

    @property
    def joint_names(self) -> list[str]:
        """Each joint's name in messages, with the prefix."""
        return [self.prefix + name for name in self.joints or self.tail.joint_names]

    @property
    def input_names(self) -> list[str]:
        """The `joint_names`, and then each winch's name with the prefix."""
        winches = self.tail.input_names[self.tail.dof :]
        return self.joint_names + [self.prefix + name for name in winches]


@dataclass(frozen=True)
class Errors(Parameters):
    """How the simulated tail differs from `tail`, which is all that its controller knows."""

    mass: float = parameter(0.0, "", "Extra mass, as a share", above=-1, at_most=10)
    damping: float = parameter(
        0.0, "", "Extra damping and back-EMF, as a share", at_least=-1, at_most=10
    )
    torque: float = parameter(
        0.0,
        "",
        "Extra torque of the motors, as from a higher supply, as a share",
        above=-1,
        at_most=10,
    )
    payload: float = parameter(0.0, "kg", "Extra mass at the tip", at_least=0, at_most=1e3)
    delay: float = parameter(
        0.0, "s", "How late the servos play each command", at_least=0, at_most=1
    )
    angle_noise: float = parameter(
        0.0, "rad", "Standard deviation of a measured angle", at_least=0, at_most=1
    )
    rate_noise: float = parameter(
        0.0, "rad/s", "Standard deviation of a measured rate", at_least=0, at_most=10
    )
    gain: float = parameter(0.0, "", "Extra gain of the servos, as a share", above=-1, at_most=100)
    back_emf: float = parameter(
        0.0, "", "Extra back-EMF alone, as a share", at_least=-1, at_most=10
    )
    dry_friction: float = parameter(
        0.0, "", "Extra dry friction, over the torque limit", at_least=0, at_most=1
    )
    load_friction: float = parameter(
        0.0, "", "Extra friction, over the motor's torque", at_least=0, at_most=0.5
    )
    backlash: float = parameter(0.0, "rad", "Extra play of the gears", at_least=0, at_most=0.1)
    counts: int = parameter(0, "", "The encoders' true steps in a turn; 0 as stated", at_least=0)
    stamp_offset: float = parameter(
        0.0, "s", "How much older than its stamp a joint state is", at_least=0, at_most=1
    )
    springs: float = parameter(
        0.0, "", "Extra stiffness of the joints' springs, as a share", at_least=-1, at_most=10
    )
    tendon_friction: float = parameter(
        0.0, "", "Extra coefficient of friction in the tendons' guides", at_least=0, at_most=1
    )

    def applied_to(self, tail: Tail) -> Tail:
        """Make the true tail.

        Args:
            tail: The tail as the controller knows it.

        Returns:
            The same with all the errors but the delay, the noise and the stamps' offset.
        """
        of_signals = dict.fromkeys(("delay", "angle_noise", "rate_noise", "stamp_offset"), 0.0)
        if self.updated(of_signals) == Errors():
            return tail
        links, mass, torque = tail.links, 1 + self.mass, 1 + self.torque
        tendons = tail.tendons
        if tendons.count:
            tendons = replace(
                tendons,
                tension_limits=tuple(torque * each for each in tendons.tension_limits),
                servo_stiffness=torque * (1 + self.gain) * tendons.servo_stiffness,
                friction=tendons.friction + self.tendon_friction,
            )
        return replace(
            tail,
            density=mass * tail.density,
            masses=tuple(mass * each for each in tail.masses),
            payload=mass * tail.payload + self.payload,
            torque_limits=tuple(torque * links.torque),
            stiffnesses=tuple(torque * (1 + self.gain) * links.kp),
            armatures=tuple(links.armature),
            dampings=tuple((1 + self.damping) * links.damping),
            back_emfs=tuple((1 + self.damping) * (1 + self.back_emf) * links.back_emf),
            dry_frictions=tuple(links.dry + self.dry_friction * links.torque),
            load_frictions=tuple(links.load + self.load_friction),
            backlashes=tuple(links.backlash + self.backlash),
            counts=self.counts or tail.counts,
            springs=tuple((1 + self.springs) * each for each in tail.springs),
            tendons=tendons,
        )


@dataclass(frozen=True)
class SimulatorParameters(TailParameters):
    """A simulated tail and its hidden errors, as the `simulator` node has them."""

    model: ModelName = parameter("full", "", "The dynamics that are simulated")
    rate: float = parameter(100.0, "Hz", "Rate of joint_states", at_least=1, at_most=1000)
    plant: EngineName = parameter("builtin", "", "The engine that simulates it")
    errors: Errors = Errors()
    seed: int = parameter(0, "", "Seed of the noise", at_least=0)
    free_base: bool = parameter(
        False, "", "Make the model's base a floating joint, and publish its transform"
    )
    positions_only: bool = parameter(
        False, "", "Whether joint_states has NaN for rates and torques, as from simple servos"
    )
    camera: Camera = Camera()

    @property
    def rest_angles(self) -> dict[str, float]:
        """The angle at the start (rad) of each joint and winch that is `driven`, by its name."""
        tail, pose = self.tail, self.tail.hanging
        angles = (*pose.tolist(), *tail.cables.winch_angles(pose, 0.0).tolist())
        names = self.input_names
        return {names[column]: angles[column] for column in tail.driven}


@dataclass(frozen=True)
class ControllerSearchParameters(TailParameters):
    """The controller's model and tuning, as the `controller_search` node has them."""

    search_model: ModelName = parameter("full", "", "The dynamics that are searched on", live=True)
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
        0.02,
        "rad",
        "How far from a controller's start pose a joint need not be led in",
        above=0,
        live=True,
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
    angle_noise: float = parameter(
        0.001,
        "rad",
        "The least noise in measured angles that feedback allows for",
        at_least=1e-5,
        at_most=1,
        live=True,
    )
    target_timeout: float = parameter(
        1.0,
        "s",
        "Silence after which `track` gives its target up",
        at_least=0.01,
        at_most=3600,
        live=True,
    )
