"""The batter's dimensions, motors and ball, and the ways in which a real rig differs from them.

The arm moves in a vertical plane: x points at the target and y up from the floor. Angles are zero
hanging straight down and positive toward the target, and the elbow's is relative to the upper arm.
Every pair is (shoulder, elbow), or (x, y).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from swinglab.arrays import Array
from swinglab.errors import InputError, brief
from swinglab.parameters import Parameters, checked, parameter

Pair = tuple[float, float]

JOINTS = ("shoulder", "elbow")
MAX_DISTANCE = 20.0


@dataclass(frozen=True)
class Link(Parameters):
    """One link of the arm, with the joint and the motor that turn it.

    The defaults are the upper arm's.
    """

    length: float = parameter(0.30, "m", "Length from the joint", at_least=0.05, at_most=2)
    thickness: float = parameter(0.012, "m", "Thickness, as the ball meets it", above=0, below=0.2)
    mass: float = parameter(0.45, "kg", "Mass", at_least=0.01, at_most=50)
    centre_of_mass: float = parameter(
        0.0, "m", "Distance from the joint; 0 stands for the link's middle", at_least=0
    )
    inertia: float = parameter(
        0.0, "kg m²", "Inertia about the centre of mass; 0 stands for a uniform rod's", at_least=0
    )
    torque_constant: float = parameter(0.060, "N m/A", "Motor torque constant", above=0, at_most=10)
    belt_ratio: float = parameter(12.0, "", "Motor turns for each joint turn", above=0, at_most=500)
    current_limit: float = parameter(4.0, "A", "Current of a swing", above=0, at_most=100)
    rotor_inertia: float = parameter(1.4e-5, "kg m²", "Inertia of the motor's rotor", at_least=0)
    viscous_friction: float = parameter(0.10, "N m s", "Viscous friction at the joint", at_least=0)
    dry_friction: float = parameter(0.05, "N m", "Dry friction at the joint", at_least=0)
    stop_angle: float = parameter(
        0.7854, "rad", "A swing ends this far from zero, in its direction", above=0, below=3
    )
    travel: tuple[float, float] = parameter(
        (-1.2217, 2.1817), "rad", "Lowest and highest angle allowed", above=-3.1, below=3.1
    )

    def check(self) -> None:
        if self.centre_of_mass > self.length:
            raise InputError(
                f"centre_of_mass is {self.centre_of_mass:g} m, but must lie within the link's "
                f"length of {self.length:g} m"
            )
        if self.inertia > (most := self.mass * self.length**2):
            raise InputError(
                f"inertia is {self.inertia:g} kg m², but a link of {self.mass:g} kg and "
                f"{self.length:g} m has at most {most:.3g} kg m²"
            )
        if not self.travel[0] < 0 < self.stop_angle < self.travel[1]:
            raise InputError(
                f"travel is {brief(self.travel)}, but must hold 0 and the stop_angle of "
                f"{self.stop_angle:g} rad"
            )

    @property
    def mass_distance(self) -> float:
        """From the joint to the centre of mass, in m."""
        return self.centre_of_mass or self.length / 2

    @property
    def central_inertia(self) -> float:
        """About the centre of mass, in kg m²."""
        return self.inertia or self.mass * self.length**2 / 12

    @property
    def torque_per_amp(self) -> float:
        """At the joint, in N m/A."""
        return self.torque_constant * self.belt_ratio


@dataclass(frozen=True)
class Ball(Parameters):
    """The ball. The defaults are a tennis ball's."""

    mass: float = parameter(0.058, "kg", "Mass", at_least=0.001, at_most=5)
    radius: float = parameter(0.0335, "m", "Radius", at_least=0.01, at_most=0.2)
    inertia_ratio: float = parameter(0.55, "", "Inertia over m r²", above=0, at_most=1)
    restitution: float = parameter(0.75, "", "Restitution on the bat", at_least=0.1, below=1)
    friction: float = parameter(0.5, "", "Friction on the bat", at_least=0, at_most=2)
    contact_time: float = parameter(
        0.005, "s", "How long a hit lasts", at_least=0.001, at_most=0.01
    )
    drag_coefficient: float = parameter(0.55, "", "Drag coefficient", at_least=0, at_most=2)


@dataclass(frozen=True)
class Rig(Parameters):
    """The batter's arm, motors, ball and delays, as its builder states them."""

    shoulder: Link = Link()
    elbow: Link = Link(
        length=0.35,
        mass=0.25,
        belt_ratio=4.0,
        current_limit=5.0,
        viscous_friction=0.04,
        dry_friction=0.02,
        stop_angle=1.0472,
    )
    ball: Ball = Ball()
    shoulder_height: float = parameter(1.0, "m", "Height of the shoulder, at x = 0", above=0)
    drop_point: tuple[float, float] = parameter(
        (0.35, 1.30), "m", "x and height of the waiting ball's centre", above=-5, below=10
    )
    target_distance: float = parameter(
        2.0, "m", "x of a target whose distance is not given or seen", above=0, at_most=MAX_DISTANCE
    )
    air_density: float = parameter(1.2, "kg/m³", "Density of the air", at_least=0, at_most=2)
    current_lag: float = parameter(
        0.002, "s", "Time constant of the motor drivers", at_least=0, at_most=0.05
    )
    release_delay: float = parameter(
        0.04, "s", "From the opening servo pulse until the ball falls", at_least=0, at_most=0.5
    )
    servo_frame: float = parameter(
        0.02, "s", "The longest wait for the gate servo's next pulse", at_least=0, at_most=0.05
    )
    usb_delay: float = parameter(
        0.002, "s", "From a reading until its answer reaches the motors", at_least=0, at_most=0.05
    )
    beam_drop: float = parameter(
        0.0, "m", "How far the ball falls until it breaks the beam; 0 for no beam", at_least=0,
        at_most=0.5,
    )  # fmt: skip
    target_range: tuple[float, float] = parameter(
        (0.75, 1.5), "", "Nearest and furthest target, as shares of target_distance", above=0,
        at_most=10,
    )  # fmt: skip

    def check(self) -> None:
        if (reach := self.shoulder.length + self.elbow.length) >= self.shoulder_height:
            raise InputError(
                f"rig.shoulder_height is {self.shoulder_height:g} m, but must exceed the arm's "
                f"length of {reach:g} m"
            )
        self.checked_distance(self.target_distance, "rig.target_distance")
        if not self.target_range[0] <= 1 <= self.target_range[1]:
            raise InputError(f"rig.target_range is {brief(self.target_range)}, but must hold 1")

    def checked_distance(self, distance: float | None, name: str = "distance") -> float:
        """Check how far away a target is.

        Args:
            distance: Its x (m), or None for `target_distance`.
            name: What an error calls it.

        Returns:
            That x (m).

        Raises:
            InputError: If it is within the arm's reach, or before the drop point.
        """
        if distance is None:
            return self.target_distance
        distance = checked(name, distance, "m", above=0, at_most=MAX_DISTANCE)
        if distance <= self._nearest:
            raise InputError(
                f"{name} is {distance:g} m, but must lie beyond the arm's reach and the drop point"
            )
        return distance

    @property
    def _nearest(self) -> float:
        return max(self.shoulder.length + self.elbow.length, self.drop_point[0])

    @property
    def distances(self) -> Pair:
        """The x of the nearest and the furthest target that is looked and planned for, in m."""
        near, far = (share * self.target_distance for share in self.target_range)
        return max(near, (self._nearest + self.target_distance) / 2), min(far, MAX_DISTANCE)

    @property
    def links(self) -> tuple[Link, Link]:
        """The upper arm and the forearm."""
        return self.shoulder, self.elbow

    def places(self, angles: ArrayLike) -> Array:
        """Compute the forward kinematics.

        Args:
            angles: The joints' angles, for one pose or in a row for each of several (rad).

        Returns:
            For each pose, rows of x and y for the shoulder, the elbow and the bat's tip (m).
        """
        turns, lengths = np.cumsum(angles, axis=-1), [link.length for link in self.links]
        steps = np.stack((lengths * np.sin(turns), -(lengths * np.cos(turns))), axis=-1)
        shoulder = np.broadcast_to((0.0, self.shoulder_height), (*turns.shape[:-1], 1, 2))
        return np.concatenate((shoulder, steps), axis=-2).cumsum(axis=-2)

    def full_currents(self, directions: tuple[int, int], power: float = 1.0) -> Pair:
        """Compute the currents of a swing.

        Args:
            directions: Each joint's direction, 1 or -1.
            power: The share of the motors' limits to use.

        Returns:
            That share of each motor's limit, with that sign (A).
        """
        first, second = self.shoulder.current_limit, self.elbow.current_limit
        return power * directions[0] * first, power * directions[1] * second

    def clamp(self, currents: Pair) -> Pair:
        """Limit currents to what the motors may take.

        Args:
            currents: The currents that are wanted (A).

        Returns:
            The nearest that are allowed (A).
        """
        first, second = self.shoulder.current_limit, self.elbow.current_limit
        return min(max(currents[0], -first), first), min(max(currents[1], -second), second)

    def stop_angles(self, directions: tuple[int, int]) -> Pair:
        """Compute where a swing ends.

        Args:
            directions: Each joint's direction, 1 or -1.

        Returns:
            Each joint's stop angle, with that sign (rad).
        """
        return directions[0] * self.shoulder.stop_angle, directions[1] * self.elbow.stop_angle

    def travel_violation(self, angles: Pair) -> str:
        """Check a pose against the joints' travel.

        Args:
            angles: The joints' angles (rad).

        Returns:
            Which joint is outside, in words, or empty text.
        """
        for name, link, angle in zip(JOINTS, self.links, angles, strict=True):
            low, high = link.travel
            if not low <= angle <= high:
                return f"the {name} is at {angle:.2f} rad, outside its travel of {low} to {high}"
        return ""


@dataclass(frozen=True)
class RigErrors(Parameters):
    """How a rig differs from its stated values. Shares are of 1: 0.05 is 5% more than stated."""

    torque: tuple[float, float] = parameter((0.0, 0.0), "", "Share of extra torque", above=-1)
    damping: tuple[float, float] = parameter((0.0, 0.0), "", "Share of extra viscous friction")
    dry_friction: tuple[float, float] = parameter((0.0, 0.0), "", "Share of extra dry friction")
    zeros: tuple[float, float] = parameter(
        (0.0, 0.0), "rad", "True angle when the encoder reads zero", above=-1, below=1
    )
    drop_point: tuple[float, float] = parameter(
        (0.0, 0.0), "m", "Shift of the drop point", above=-1, below=1
    )
    restitution: float = parameter(0.0, "", "Added to the restitution", above=-1, below=1)
    grip: float = parameter(
        0.0, "", "Share of extra grip; at 0 the ball stops slipping, if friction allows"
    )
    release_delay: float = parameter(0.0, "s", "Added to the release delay", above=-1, below=1)
    current_lag: float = parameter(0.0, "s", "Added to the current lag", above=-0.1, below=0.1)
    beam_drop: float = parameter(0.0, "m", "Added to the fall to the beam", above=-0.5, below=0.5)


@dataclass(frozen=True)
class Tolerances(Parameters):
    """Standard deviations of a new rig's errors."""

    torque: float = parameter(0.05, "", "σ of each motor's torque", at_least=0, at_most=0.25)
    damping: float = parameter(0.20, "", "σ of each viscous friction", at_least=0, at_most=1)
    zeros: float = parameter(0.01745, "rad", "σ of each encoder's zero", at_least=0, at_most=0.1)
    drop_point: float = parameter(0.005, "m", "σ of the drop point", at_least=0, at_most=0.05)
    restitution: float = parameter(0.03, "", "σ of the restitution", at_least=0, at_most=0.15)
    grip: float = parameter(0.4, "", "σ of the ball's grip on the bat", at_least=0, at_most=1)
    release_delay: float = parameter(0.008, "s", "σ of the release delay", at_least=0, at_most=0.1)
    beam_drop: float = parameter(0.005, "m", "σ of the beam's height", at_least=0, at_most=0.05)


@dataclass(frozen=True)
class Noise(Parameters):
    """Standard deviations from shot to shot, or from message to message."""

    torque: float = parameter(0.01, "", "σ of each motor's torque", at_least=0, at_most=0.2)
    drop_point: float = parameter(0.001, "m", "σ of the drop point", at_least=0, at_most=0.05)
    restitution: float = parameter(0.01, "", "σ of the restitution", at_least=0, at_most=0.1)
    release_delay: float = parameter(0.002, "s", "σ of the release", at_least=0, at_most=0.05)
    usb_delay: float = parameter(0.001, "s", "σ of each command's delay", at_least=0, at_most=0.02)
    encoder: float = parameter(0.01309, "rad", "σ of each angle reading", at_least=0, at_most=0.1)


@dataclass(frozen=True)
class Belts(Parameters):
    """How the belts of a simulated rig give way, which no controller knows. They need MuJoCo."""

    stretch: float = parameter(0.0, "rad", "Twist at full torque", at_least=0, at_most=0.2)
    play: float = parameter(0.0, "rad", "Angle from flank to flank", at_least=0, at_most=0.2)


NO_NOISE = Noise(**dict.fromkeys(Noise.specs(), 0.0))
