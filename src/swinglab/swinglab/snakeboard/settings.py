"""The parameters of the snakeboard's nodes."""

from dataclasses import astuple, dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from swinglab.errors import InputError, brief
from swinglab.parameters import Parameters, parameter
from swinglab.robots import EngineName
from swinglab.snakeboard.model.board import JOINTS, Board, Ground, Limits, Noise, Offsets
from swinglab.snakeboard.model.gait import MAX_AMPLITUDE, MAX_FREQUENCY, MAX_PHASE, RATIOS, Gait
from swinglab.snakeboard.model.servo import Servo, usable_limits
from swinglab.snakeboard.simulation.world.settings import BOX, Lidar, People, require_rows

Mode = Literal["stop", "custom", "resonance", "rotation", "parking", "stable"]
Method = Literal["fastest", "strokes"]
_MAP = "A map_server YAML file of the obstacles, which the simulated lidar and people also meet"


@dataclass(frozen=True)
class JointParameters(Parameters):
    """What every snakeboard node knows."""

    joints: tuple[str, str, str] = parameter(JOINTS, "", "Names of front, back and rotor joints")
    limits: Limits = Limits()

    def check(self) -> None:
        if len(set(self.joints) - {""}) != len(JOINTS):
            raise InputError(f"joints is {brief(self.joints)}, but must be three different names")


@dataclass(frozen=True)
class SimulatorParameters(JointParameters):
    """A simulated board and its world, as the `simulator` node has them."""

    board: Board = Board()
    ground: Ground = Ground()
    noise: Noise = Noise()
    initial: tuple[float, float, float, float] = parameter(
        (0.0, 0.0, 0.0, 0.0), "m, m, rad, m/s", "x, y, heading and speed at the start and on reset"
    )
    rate: float = parameter(50.0, "Hz", "How often the state is given", at_least=5, at_most=1000)
    trail_points: int = parameter(1000, "", "Most poses in the trail", at_least=2, at_most=20_000)
    trail_spacing: float = parameter(0.05, "m", "Distance between the trail's poses", above=0)
    plant: EngineName = parameter(
        "builtin", "", "Our equations, or a board in MuJoCo whose four wheels can skid"
    )
    servo: Servo = Servo()
    locator: Literal["odom", "pose"] = parameter(
        "odom", "", "Whether it gives odometry, or poses alone as motion capture does"
    )
    imu: bool = parameter(False, "", "Whether it also gives an IMU's turning rate")
    positions_only: bool = parameter(
        False, "", "Whether joint_states has NaN for rates and torques, as from simple servos"
    )
    offsets: Offsets = Offsets()
    pose_rate: float = parameter(
        0.0, "Hz", "How often odometry or a pose is given; 0 is with every state", at_least=0
    )
    map: str = parameter("", "", _MAP)
    lidar: Lidar = Lidar()
    people: People = People()
    boxes: tuple[float, ...] = parameter(
        (),
        "m, m, m, m, rad",
        "Boxes that are on no map: x, y, length, width and heading of each",
        at_least=-1e6,
        at_most=1e6,
    )

    def check(self) -> None:
        """Check the joints' names and the boxes.

        Raises:
            InputError: If two names are the same, or a box is incomplete or has no size.
        """
        super().check()
        require_rows("boxes", self.boxes, BOX, ("length", "width"))

    @property
    def rest_angles(self) -> dict[str, float]:
        """Each joint's angle at the start (rad), by its name."""
        return dict.fromkeys(self.joints, 0.0)


@dataclass(frozen=True)
class ControlParameters(JointParameters):
    """What the nodes that steer the board know."""

    board: Board = Board()
    peer_timeout: float = parameter(
        3.0,
        "s",
        "How long odom, joint_states or a transform may be silent before it counts as lost",
        at_least=1,
    )
    servo: Servo = field(default=Servo(), kw_only=True)
    offsets: Offsets = field(default=Offsets(), kw_only=True)

    @cached_property
    def usable_limits(self) -> Limits:
        """The limits that every plan keeps to: `limits`, lowered to what the servos can do."""
        return usable_limits(self.limits, self.board, self.servo)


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
        2.0,
        "s",
        "How far ahead a gait is sent, and so how long it outlives this node",
        at_least=1,
        at_most=120,
    )
    map: str = parameter("", "", _MAP)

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
            swings = np.abs(gait.amplitude) + np.abs(self.offsets.zeros)
            if excess := self.usable_limits.excess(swings, rates):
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
    """The tolerances and retries of closed-loop control."""

    position_tolerance: float = parameter(0.03, "m", "How near is arrived", above=0, live=True)
    heading_tolerance: float = parameter(0.03, "rad", "How straight is arrived", above=0, live=True)
    rest_speed: float = parameter(0.002, "m/s", "How slow is at rest", above=0, live=True)
    max_plans: int = parameter(
        20, "", "Most plans for one goal; 1 is open loop", at_least=1, at_most=1000, live=True
    )
    max_path_error: float = parameter(
        2.0, "m", "How far from a path the board may stray before it gives up", above=0, live=True
    )
    patience: float = parameter(
        60.0, "s", "How long it waits for a way that the lidar shows blocked", above=0, live=True
    )
    waypoint_tolerance: float = parameter(
        0.25, "m", "How near to a waypoint is passed", at_least=0.001, live=True
    )


@dataclass(frozen=True)
class Floor(Parameters):
    """What the controller is told of the ground. It learns friction and slope by itself."""

    grip: float = parameter(
        Ground.grip, "", "Coefficient of sideways friction; a ride that needs more skids", above=0
    )


@dataclass(frozen=True)
class Joystick(Parameters):
    """Which of a joystick's controls work the joints."""

    axes: tuple[int, int, int] = parameter(
        (0, 3, 1), "", "The axes for the front, back and rotor joints", at_least=0, at_most=63
    )
    dead_man: int = parameter(4, "", "The button that must be held", at_least=0, at_most=63)


@dataclass(frozen=True)
class Plugins(Parameters):
    """A planner and a controller of your own. These run code, so a running node never takes one."""

    planner: str = parameter(
        "", "", "Your own planner, in place of method, as MODULE:NAME or FILE.py:NAME"
    )
    controller: str = parameter("", "", "Your own controller, as MODULE:NAME or FILE.py:NAME")
    planner_timeout: float = parameter(
        30.0, "s", "How long that planner may take for one plan", above=0, at_most=3600
    )
    controller_timeout: float = parameter(
        0.5, "s", "How long that controller may take for one step", above=0, at_most=10
    )


@dataclass(frozen=True)
class PlannerParameters(ControlParameters):
    """The controller's model and tuning, as the `motion_planner` node has them."""

    feedback: Feedback = Feedback()
    ground: Floor = Floor()
    method: Method = parameter("fastest", "", "How to plan a move to a pose", live=True)
    map: str = parameter("", "", _MAP)
    stamped_cmd_vel: bool = parameter(
        False, "", "Whether the dashboard sends cmd_vel as a TwistStamped; the planner takes both"
    )
    cmd_vel_timeout: float = parameter(
        0.5,
        "s",
        "How long cmd_vel or joy may be silent before the board brakes",
        above=0,
        at_most=10,
    )
    joy: Joystick = Joystick()
    plugins: Plugins = Plugins()
    use_scan: Literal["auto", "always", "never"] = parameter(
        "auto", "", "Whether riding needs scans; auto is once the topic scan has a publisher"
    )
    key_timeout: float = parameter(
        5.0,
        "s",
        "How long one key press of teleop_twist_keyboard drives, unless another comes",
        at_least=0,
        at_most=600,
        live=True,
    )

    def check(self) -> None:
        """Check the joints' names, and that only one planner is chosen.

        Raises:
            InputError: If two names are the same, or both `method` and `plugins.planner` are set.
        """
        super().check()
        if self.plugins.planner and self.method != PlannerParameters.method:
            raise InputError(f"method is {self.method}, but plugins.planner takes its place")
