"""What a tail is made of, and where its joints lie.

The base is at the origin, x is forward, y is up, and z is out of a planar tail's plane. Joint
angles are relative, and a tail with all of them at zero points along `mount_angle`. A link lies
along its own x. A joint turns about its z and then, if it has two axes, about its new y.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import scipy  # whose slow parts load on first use
from numpy.typing import ArrayLike, NDArray

from swinglab.arrays import Array
from swinglab.errors import InputError, brief
from swinglab.parameters import Parameters, parameter
from swinglab.servos.presets import GearedServo, ServoName, geared_servo
from swinglab.tail.model.cables import Cables
from swinglab.tail.model.tendons import Tendons

ModelName = Literal["full", "diagonal"]

MAX_LINKS = 1000
PLAY_SHARPNESS = 30.0
"""How much stiffer a servo is than the play of its gears, which any small load takes up."""
_MOTOR = np.dtype(
    [(name, np.float64) for name in ("torque", "kp", "kd", "least_target", "most_target")]
)
_SET_BY_A_SERVO = ("kp", "kd", "damping", "armature", "speed_limit")


@dataclass(frozen=True)
class Tail(Parameters):
    """A chain of thin uniform rods with a motor at each joint, or tendons, or both.

    The motors are either a `servo` that can be bought, or ideal ones. For those, damping, armature
    and gains are given per N m of a joint's torque limit, so that they follow the size of its motor
    however many links there are. A list that is not empty replaces either, joint by joint. A
    passive joint's damping and end stops follow the torque that would hold the tail level there.
    """

    lengths: tuple[float, ...] = parameter(
        (0.3, 0.3, 0.3, 0.2, 0.2, 0.1), "m", "Link lengths, from the base", above=0, at_most=100
    )
    torque_limits: tuple[float, ...] = parameter(
        (2.0, 1.5, 1.0, 0.6, 0.4, 0.2),
        "N m",
        "Each motor's largest torque; 0 for a passive joint. Left as it is, a servo sets it",
        at_least=0,
        at_most=1e6,
    )
    density: float = parameter(0.1, "kg/m", "Mass per length of link", above=0, at_most=1e4)
    link_radius: float = parameter(0.01, "m", "Radius of a link, for contact", above=0, at_most=1)
    payload: float = parameter(0.0, "kg", "Point mass at the tip", at_least=0, at_most=1e4)
    mount_angle: float = parameter(
        0.0, "rad", "Direction of the first link at a joint angle of zero", at_least=-7, at_most=7
    )
    plane: Literal["vertical", "horizontal"] = parameter(
        "vertical", "", "The plane of motion; in a horizontal one gravity does no work"
    )
    gravity: float = parameter(9.81, "m/s²", "Acceleration of gravity", at_least=0, at_most=1000)
    damping: float = parameter(0.05, "s/rad", "Joint damping over torque limit", at_least=0)
    armature: float = parameter(0.002, "s²/rad", "Motor inertia over torque limit", at_least=0)
    kp: float = parameter(4.0, "1/rad", "The servo's stiffness over torque limit", above=0)
    kd: float = parameter(0.5, "s/rad", "The servo's damping over torque limit", at_least=0)
    joint_limit: float = parameter(
        2.3, "rad", "Travel to either side of each joint but the first", above=0, at_most=3.14
    )
    limit_stiffness: float = parameter(
        50.0, "1/rad", "Stiffness of the end stops over torque limit", at_least=0
    )
    contact_stiffness: float = parameter(
        5000.0, "N/m", "Normal stiffness of a contact; tangentially half of it", above=0
    )
    contact_damping: float = parameter(
        5.0, "N s/m", "Normal damping of a contact; tangentially half of it", at_least=0
    )
    friction: float = parameter(0.8, "", "Coefficient of friction on obstacles", at_least=0)
    step: float = parameter(
        0.002, "s", "Integration step; half of it with obstacles", at_least=1e-6, at_most=0.1
    )
    masses: tuple[float, ...] = parameter(
        (), "kg", "Each link's mass, in place of density", above=0, at_most=1e6
    )
    radii: tuple[float, ...] = parameter(
        (), "m", "Each link's radius, in place of link_radius", above=0, at_most=1
    )
    springs: tuple[float, ...] = parameter(
        (),
        "N m/rad",
        "Each joint's spring, which is at rest at an angle of zero",
        at_least=0,
        at_most=1e7,
    )
    dampings: tuple[float, ...] = parameter(
        (), "N m s/rad", "Each joint's damping, in place of damping", at_least=0, at_most=1e7
    )
    speed_limit: float = parameter(
        0.0, "rad/s", "Rate past which a motor brakes and cannot drive; 0 for none", at_least=0
    )
    axes: int = parameter(
        1, "", "Axes of each joint: 1 for a planar tail, 2 for a spatial one", at_least=1, at_most=2
    )
    servo: ServoName = parameter(
        "none",
        "",
        "The servo at every joint, in place of kp, kd, damping, armature and speed_limit",
    )
    servo_voltage: float = parameter(
        0.0, "V", "That servo's supply; 0 for its usual one", at_least=0, at_most=60
    )
    servo_gain: float = parameter(
        0.0, "", "Its P gain, as in its own register; 0 for the factory's", at_least=0, at_most=2e4
    )
    delay: float = parameter(
        0.0, "s", "How late the servos act; 0 for the servo's own, or none", at_least=0, at_most=0.2
    )
    counts: int = parameter(
        0, "", "The encoders' steps in a turn; 0 for the servo's own, or exact angles", at_least=0
    )
    lower_limits: tuple[float, ...] = parameter(
        (), "rad", "Each joint's least angle, in place of joint_limit", at_least=-1e3, at_most=1e3
    )
    upper_limits: tuple[float, ...] = parameter(
        (), "rad", "Each joint's largest angle, likewise", at_least=-1e3, at_most=1e3
    )
    stiffnesses: tuple[float, ...] = parameter(
        (), "N m/rad", "Each servo's stiffness, in place of kp", at_least=0, at_most=1e9
    )
    armatures: tuple[float, ...] = parameter(
        (), "kg m²", "Each motor's inertia, in place of armature", at_least=0, at_most=1e6
    )
    back_emfs: tuple[float, ...] = parameter(
        (), "N m s/rad", "The torque that each motor loses with speed", at_least=0, at_most=1e7
    )
    dry_frictions: tuple[float, ...] = parameter(
        (), "N m", "Each joint's friction without a load", at_least=0, at_most=1e6
    )
    load_frictions: tuple[float, ...] = parameter(
        (), "", "Each joint's further friction, over its motor's torque", at_least=0, at_most=0.9
    )
    backlashes: tuple[float, ...] = parameter(
        (), "rad", "The whole play of each joint's gears", at_least=0, at_most=0.2
    )
    tendons: Tendons = Tendons()

    def check(self) -> None:
        if not 1 <= self.size <= MAX_LINKS:
            raise InputError(f"lengths has {self.size} links, but the limit is 1 to {MAX_LINKS}")
        for name, values in vars(self).items():
            if not isinstance(values, tuple) or (
                name == "torque_limits" and self._servo_sets_torque
            ):
                continue
            if len(values) != self.size and (values or name == "torque_limits"):
                raise InputError(
                    f"{name} is {brief(values)}, but must be {self.size} numbers, one for each link"
                )
        if 0 < self.speed_limit < 1:
            raise InputError(
                f"speed_limit is {self.speed_limit:g}, but must be 0, or 1 rad/s or more"
            )
        self._check_servo()
        if self.lower_limits or self.upper_limits:
            self._check_ranges()
        if not isinstance(self.tendons, Tendons):
            raise InputError(f"tendons is {brief(self.tendons)}, but must be a Tendons")
        if self.tendons.count:
            self._check_tendons()

    def _check_tendons(self) -> None:
        tendons = self.tendons
        if max(tendons.ends) > self.size:
            raise InputError(
                f"tendons.ends is {brief(tendons.ends)}, but the tail has only {self.size} links"
            )
        if (step := self.cables.longest_step(self.step)) < self.step:
            raise InputError(
                f"the tendons are too stiff for a step of {self.step:g} s, at "
                f"{tendons.stiffness:.4g} N/m with their winches: set step to {step:g}, lower "
                "tendons.servo_stiffness or tendons.cable_stiffness, or raise dampings"
            )

    def _check_servo(self) -> None:
        if self.servo == "none" and (self.servo_voltage or self.servo_gain):
            raise InputError("servo_voltage and servo_gain need a servo, but servo is none")
        for name in _SET_BY_A_SERVO if self.servo != "none" else ():
            if getattr(self, name) != getattr(Tail, name):
                raise InputError(f"the servo {self.servo} sets {name} itself, so leave {name} out")

    def _check_ranges(self) -> None:
        for number, link in enumerate(self.links, 1):
            if link.least_target >= link.most_target:
                raise InputError(
                    f"joint {number} has no room: lower_limits and upper_limits leave it "
                    f"{link.least_target:g} to {link.most_target:g} rad"
                )

    @property
    def geared_servo(self) -> GearedServo | None:
        """The figures of `servo` at its voltage and gain, or None for ideal motors."""
        if self.servo == "none":
            return None
        return geared_servo(self.servo, self.servo_voltage, self.servo_gain)

    @property
    def _servo_sets_torque(self) -> bool:
        return self.servo != "none" and self.torque_limits in (Tail.torque_limits, ())

    @property
    def servo_delay(self) -> float:
        """How long after a target is due the servos act on it (s)."""
        return self.delay or (servo.delay if (servo := self.geared_servo) else 0.0)

    @property
    def encoder_step(self) -> float:
        """The angle of one count (rad), or 0 if the angles are exact."""
        counts = self.counts or (servo.counts if (servo := self.geared_servo) else 0)
        return math.tau / counts if counts else 0.0

    @property
    def size(self) -> int:
        """The number of links."""
        return len(self.lengths)

    @property
    def dof(self) -> int:
        """The number of joint angles. A spatial tail's are z and y of each joint in turn."""
        return self.size * self.axes

    @property
    def spatial(self) -> bool:
        """Whether the joints have two axes."""
        return self.axes == 2

    @property
    def joint_names(self) -> tuple[str, ...]:
        """The usual names of the joint angles: joint_1 and so on, or joint_1_z, joint_1_y."""
        axes = ("_z", "_y") if self.spatial else ("",)
        return tuple(f"joint_{i + 1}{axis}" for i in range(self.size) for axis in axes)

    @property
    def inputs(self) -> int:
        """The number of columns in a drive: the joint angles, and then the winches."""
        return self.dof + self.tendons.count

    @property
    def input_names(self) -> tuple[str, ...]:
        """The `joint_names`, and then winch_1 and so on."""
        return (*self.joint_names, *(f"winch_{t + 1}" for t in range(self.tendons.count)))

    @property
    def driven(self) -> NDArray[np.intp]:
        """The columns of a drive that a real tail commands and measures.

        They are all the joints of a tail without tendons, and otherwise its motors and winches.
        """
        return np.flatnonzero((self.motors.torque > 0) | (not self.tendons.count))

    @cached_property
    def motors(self) -> np.recarray:
        """One record for each column of a drive: `torque`, `kp`, `kd` and the range of targets.

        The range is from `least_target` to `most_target` (rad). A winch's `torque` is its largest
        tension (N), and its `kp` is the tension that it gains by winding on a still tail (N/rad).
        """
        motors, tendons = np.zeros(self.inputs, _MOTOR).view(np.recarray), self.tendons
        for name in _MOTOR.names or ():
            motors[name][: self.dof] = self.joints[name]
        if tendons.count:
            winches = motors[self.dof :]
            winches["torque"] = tendons.tension_limits
            winches["kp"] = tendons.stiffness * tendons.spool_radius
            winches["least_target"], winches["most_target"] = self.cables.travel
        return motors

    @cached_property
    def cables(self) -> Cables:
        """The tendons' lengths, levers and tensions in any pose."""
        return Cables(self)

    @property
    def length(self) -> float:
        """The length from the base to the tip (m)."""
        return math.fsum(self.lengths)

    @property
    def plane_gravity(self) -> float:
        """The part of gravity that acts along -y."""
        return self.gravity if self.plane == "vertical" else 0.0

    @property
    def lift(self) -> Array:
        """The opposite of gravity, as x, y, z (m/s²). A horizontal planar tail does not feel it."""
        sideways = self.gravity - self.plane_gravity if self.spatial else 0.0
        return np.array([0.0, self.plane_gravity, sideways])

    @property
    def hanging(self) -> Array:
        """The joint angles of a tail that points straight along -y, as far as its ranges let it.

        With tendons, the passive joints are where their springs and the weight let them rest.
        """
        return self._sagging.copy() if self.tendons.count else self._straight_down

    @property
    def _straight_down(self) -> Array:
        angles = np.zeros(self.dof)
        angles[0] = self.first_angle(math.remainder(-math.pi / 2 - self.mount_angle, math.tau))
        return self.within_stops(angles)

    @cached_property
    def _sagging(self) -> Array:
        """The pose of least potential energy, with slack cables and the motors straight down."""
        joints, start = self.joints, self._straight_down

        def energy(angles: Array) -> tuple[float, Array]:
            directions = np.array([direction for direction, _ in link_frames(self, angles)])
            potential = self.links.carried @ directions @ self.lift + joints.spring @ angles**2 / 2
            return potential, self.holding_torques(angles)

        bounds = np.where(joints.torque > 0, start, (joints.lower, joints.upper)).T
        exactly = {"ftol": 0.0, "gtol": 1e-12}
        return np.asarray(
            scipy.optimize.minimize(
                energy, start, jac=True, method="L-BFGS-B", bounds=bounds, options=exactly
            ).x
        )

    def first_angle(self, angle: float) -> float:
        """Add whole turns to an angle of the first joint, if that brings it nearer to its range.

        Args:
            angle: The angle (rad).

        Returns:
            An angle with the same direction (rad).
        """
        low, high = self.links.least_target[0], self.links.most_target[0]
        turned = angle + math.tau * np.array([0, -1, 1])
        return float(turned[np.maximum(np.maximum(low - turned, turned - high), 0).argmin()])

    def within_stops(self, angles: ArrayLike) -> Array:
        """Bring each joint's angle into its range.

        Args:
            angles: One angle for each joint, along the last axis (rad).

        Returns:
            The nearest angles that the end stops allow (rad).
        """
        return np.asarray(np.clip(angles, self.joints.lower, self.joints.upper))

    @cached_property
    def links(self) -> np.recarray:
        """One record for each link and its joint, in SI units and with the payload included.

        `moment` and `inertia` are the first and second moments of mass about the link's pivot, and
        `axial` is the inertia about its own length. The end stops are at `lower` and `upper`, and
        servo targets stay from `least_target` to `most_target`.
        """
        length, torque = np.array(self.lengths), np.array(self.torque_limits)
        if (servo := self.geared_servo) and self._servo_sets_torque:
            torque = np.full(self.size, servo.stall_torque)
        rod = np.array(self.masses or self.density * length)
        tip = self.payload * (np.arange(self.size) == self.size - 1)
        radius = np.array(self.radii or [self.link_radius] * self.size)
        mass, moment = rod + tip, (rod / 2 + tip) * length
        carried = moment + (np.cumsum(mass[::-1])[::-1] - mass) * length
        rating = np.where(torque > 0, torque, Tail.gravity * np.cumsum(carried[::-1])[::-1])
        columns = {
            "length": length,
            "radius": radius,
            "mass": mass,
            "moment": moment,
            "carried": carried,  # the moment of the link, and of all beyond as if at its end
            "lever": moment / length,
            "inverse_square": length**-2,
            "inertia": (rod / 3 + tip) * length**2,
            "axial": rod * radius**2 / 2,
            "torque": torque,
            "spring": np.array(self.springs or 0 * length),
            "limit_stiffness": self.limit_stiffness * rating,
            **self._range_columns(),
            **self._motor_columns(torque, rating),
        }
        columns["most_stiffness"] = columns["most_damping"] = np.full(self.size, np.inf)
        if self.tendons.count:
            columns |= self._tendon_columns(columns)
        return np.rec.fromarrays(list(columns.values()), [(name, np.float64) for name in columns])

    def _tendon_columns(self, links: dict[str, Array]) -> dict[str, Array]:
        """End stops and contacts for links that may weigh a few grams, and yet are pulled hard.

        The stops grow with the tendons' torque. Neither is stiffer than the step can follow.
        """
        tendons, step = self.tendons, self.step / 2
        offsets = np.hypot(tendons.y, tendons.z or 0.0)
        crosses = np.arange(self.size) < np.array(tendons.ends)[:, None]
        pulls = (offsets * tendons.tension_limits) @ crosses * links["radius"]
        stops = np.minimum(self.limit_stiffness * pulls, links["damping"] / self.step)
        turning = links["inertia"] - links["moment"] ** 2 / links["mass"]
        turning += links["armature"] + step * links["damping"]
        mass = 1 / (1 / links["mass"] + (links["length"] / 2) ** 2 / turning)  # felt at its end
        return {
            "limit_stiffness": np.maximum(links["limit_stiffness"], stops),
            "most_stiffness": mass / step**2,
            "most_damping": mass / (4 * step),
        }

    def _range_columns(self) -> dict[str, Array]:
        travel = np.where(np.arange(self.size) > 0, self.joint_limit, np.inf)
        lower, upper = np.array(self.lower_limits or -travel), np.array(self.upper_limits or travel)
        # A servo in position mode takes targets within one turn, whose last count is short of π.
        turn = math.pi - self.encoder_step if self.geared_servo else math.inf
        least, most = np.maximum(lower, -turn), np.minimum(upper, turn)
        return {"lower": lower, "upper": upper, "least_target": least, "most_target": most}

    def _motor_columns(self, torque: Array, rating: Array) -> dict[str, Array]:
        driven, servo = torque > 0, self.geared_servo
        kp, kd, armature, none = np.outer((self.kp, self.kd, self.armature, 0.0), torque)
        damping = self.damping * rating
        back_emf = dry = load = backlash = none
        if servo:
            kp, kd, armature = servo.stiffness * driven, 0 * kd, servo.armature * driven
            damping = np.where(driven, servo.viscous_friction, damping)
            back_emf, backlash = servo.back_emf * driven, servo.backlash * driven
            dry, load = servo.dry_friction * driven, servo.load_friction * driven
        return {
            "kp": np.array(self.stiffnesses or kp) * driven,
            "kd": kd,
            "armature": np.array(self.armatures or armature),
            "damping": np.array(self.dampings or damping),
            "back_emf": np.array(self.back_emfs or back_emf),
            "dry": np.array(self.dry_frictions or dry),
            "load": np.array(self.load_frictions or load),
            "backlash": np.array(self.backlashes or backlash) * driven,
        }

    @property
    def widest_bend(self) -> float:
        """The furthest that any joint but the first can bend (rad)."""
        return float(np.maximum(-self.links.lower, self.links.upper)[1:].max(initial=0))

    @cached_property
    def geared(self) -> bool:
        """Whether any joint has back-EMF, friction other than its damping, or backlash."""
        return any(self.links[name].any() for name in ("back_emf", "dry", "load", "backlash"))

    @cached_property
    def joints(self) -> np.recarray:
        """The records of `links`, repeated for each axis of a joint."""
        return np.repeat(self.links, self.axes).view(np.recarray)

    def per_joint(self, name: str, values: ArrayLike) -> Array:
        """Check that there is one finite number for each joint.

        Args:
            name: What an error message calls the numbers.
            values: The numbers.

        Returns:
            The same numbers, as an array.

        Raises:
            InputError: If there is not.
        """
        array = np.array(values, dtype=np.float64)
        if array.shape != (self.dof,) or not np.isfinite(array).all():
            raise InputError(
                f"{name} is {brief(array)}, but must be {self.dof} finite numbers, "
                f"{'two' if self.spatial else 'one'} for each link"
            )
        return array

    def points(self, angles: ArrayLike, axis: int = 0) -> NDArray[Any]:
        """Compute the forward kinematics.

        Args:
            angles: The joints' angles, for one pose or an array of poses (rad).
            axis: The axis along which the joints lie.

        Returns:
            The base, each further joint and the tip along that axis (m). Each is x + iy or, for a
            spatial tail, x, y, z along the next axis.
        """
        places = self.places(angles, axis)
        return places if self.spatial else as_complex(places, axis % (places.ndim - 1) + 1)

    def places(self, angles: ArrayLike, axis: int = 0) -> Array:
        """Compute the forward kinematics in space, whether or not the tail is planar.

        Args:
            angles: The joints' angles, for one pose or an array of poses (rad).
            axis: The axis along which the joints lie.

        Returns:
            The base, each further joint and the tip along that axis, and x, y, z along the next
            (m).
        """
        by_joint = np.moveaxis(np.asarray(angles, dtype=np.float64), axis, 0)
        places = np.zeros((self.size + 1, 3, *by_joint.shape[1:]))
        for i, (direction, _) in enumerate(link_frames(self, by_joint)):
            np.add(places[i], self.lengths[i] * direction, out=places[i + 1])
        axis %= by_joint.ndim
        return np.moveaxis(places, (0, 1), (axis, axis + 1))

    def holding_torques(self, angles: ArrayLike) -> Array:
        """Compute the torques that balance gravity and the springs.

        Args:
            angles: The pose, one angle for each joint (rad).

        Returns:
            Each motor's torque (N m).
        """
        pose = np.asarray(angles, dtype=np.float64)
        directions, axes = map(np.array, zip(*link_frames(self, pose), strict=True))
        moments = np.cross(self.links.carried[:, None] * directions, self.lift)
        beyond = np.cumsum(moments[::-1], axis=0)[::-1]
        return np.asarray((axes @ beyond[..., None]).ravel() + self.joints.spring * pose)

    def holding_targets(self, angles: ArrayLike) -> Array:
        """Compute the servo targets under which the tail sags into a pose and stays.

        Winches pull with the least tensions that come nearest to holding the passive joints.

        Args:
            angles: The pose, one angle for each joint (rad).

        Returns:
            A target for each joint and then each winch, within its range (rad).
        """
        joints, torques = self.joints, self.holding_torques(angles)
        winches = np.zeros(0)
        if self.tendons.count:
            tensions = self.cables.holding_tensions(angles)
            torques = torques - self.cables.torques(angles, tensions)
            winches = self.cables.winch_targets(angles, tensions)
        lead = torques / np.where(joints.kp > 0, joints.kp, np.inf)
        lead += np.clip(PLAY_SHARPNESS * lead, -joints.backlash / 2, joints.backlash / 2)
        targets = np.append(lead + np.asarray(angles), winches)
        return np.asarray(np.clip(targets, self.motors.least_target, self.motors.most_target))


def as_complex(places: Array, axis: int) -> NDArray[np.complex128]:
    """x + iy, of places that have x, y, z along an axis."""
    x, y, _ = np.moveaxis(places, axis, 0)
    return np.asarray(x + 1j * y)


def link_frames(tail: Tail, angles: Array) -> Iterator[tuple[Array, tuple[Array, ...]]]:
    """Each link's direction and its joint's axes, for angles whose first index is the joint."""
    x, y, z = np.eye(3).reshape(3, 3, *[1] * (angles.ndim - 1))
    turn = np.full(angles.shape[1:], tail.mount_angle)
    for i in range(tail.size):
        if tail.spatial:
            x, y = _turned(x, y, angles[2 * i] + turn * (i == 0))
            axes, (z, x) = (z, y), _turned(z, x, angles[2 * i + 1])
            yield x, axes
        else:
            turn = turn + angles[i]
            yield np.array((np.cos(turn), np.sin(turn), np.zeros_like(turn))), (z,)


def _turned(a: Array, b: Array, angle: Array) -> tuple[Array, Array]:
    cos, sin = np.cos(angle), np.sin(angle)
    return cos * a + sin * b, cos * b - sin * a
