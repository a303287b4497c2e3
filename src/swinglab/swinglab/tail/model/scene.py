"""What stands around the tail, and the body that it carries."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError, InputError, brief, require_known
from swinglab.parameters import Parameters, checked, parameter
from swinglab.tail.model.tail import Tail

MAX_OBSTACLES = 32
_BODY_DENSITY = 1000.0
_SUNK = 0.005
"""How far a thing may start inside the box that it stands on (m)."""


def in_space(values: tuple[float, ...]) -> Array:
    """x, y, z, of a place that may leave z out."""
    return np.array((*values, 0.0)[:3])


def require_place(name: str, values: tuple[float, ...]) -> None:
    if len(values) not in (2, 3):
        raise InputError(f"{name} is {brief(values)}, but must be x, y or x, y, z")


def _weightless() -> bool:
    return parameter(False, "", "Whether it floats once it is free, and does not fall")


@dataclass(frozen=True)
class Obstacle(Parameters):
    """Base of the solid things. One that is free moves without turning."""

    kind: ClassVar[str]
    weightless = False

    position: tuple[float, ...] = parameter(
        (0.8, 0.3), "m", "Its centre: x, y and, in space, z", at_least=-1e6, at_most=1e6
    )
    mass: float = parameter(0.0, "kg", "Its mass once it is free; 0 if it stays fixed", at_least=0)
    drag: float = parameter(
        2.0, "N s/m", "What slows it if it is free and does not fall", at_least=0
    )
    freed_at: float = parameter(0.0, "s", "When it is freed", at_least=0, at_most=1e6)
    load: float = parameter(0.0, "N", "The pull on it from then on, away from the base", at_least=0)
    load_ramp: float = parameter(0.5, "s", "How long that pull takes to grow", above=0)
    loaded_until: float = parameter(1e6, "s", "When that pull ends", at_least=0, at_most=1e6)
    hardness: float = parameter(
        1.0, "", "Its contacts' stiffness and damping, over the tail's values", above=0
    )

    def check(self) -> None:
        require_place("position", self.position)

    @property
    def point(self) -> Array:
        """Its centre while it is fixed, as x, y, z (m)."""
        return in_space(self.position)

    @property
    def centre(self) -> complex:
        """The same, as x + iy (m)."""
        return complex(*self.point[:2])

    def falls(self, tail: Tail) -> bool:
        """Tell whether its weight acts on it, once it is free.

        Args:
            tail: The tail beside it, whose gravity counts.

        Returns:
            False if it is fixed or weightless, or if the tail is planar and horizontal.
        """
        return bool(self.mass and not self.weightless and tail.lift.any())

    def pull(self, times: ArrayLike) -> Array:
        """Compute the load.

        Args:
            times: Times from the start (s).

        Returns:
            A row for each time, with as many coordinates as `position` (N).
        """
        t = np.asarray(times)
        size = np.clip((t - self.freed_at) / self.load_ramp, 0, 1) * (t < self.loaded_until)
        return np.outer(size, self.full_pull[: len(self.position)])

    @property
    def full_pull(self) -> Array:
        """The load at its largest, as x, y, z (N)."""
        return self.load * self.point / (np.linalg.norm(self.point) or 1.0)

    def nearest(self, places: Array) -> tuple[Array, Array]:
        """Find where each link's axis comes nearest.

        Args:
            places: The joints and tip, from its centre, by sample, point, x y z and rollout (m).

        Returns:
            How far along each link that is, from 0 to 1, and the distance to the surface (m).
        """
        raise NotImplementedError


@dataclass(frozen=True)
class Branch(Obstacle):
    """A cylinder whose ends are out of the tail's reach."""

    kind = "branch"

    radius: float = parameter(0.05, "m", "Its radius", above=0, at_most=100)
    axis: tuple[float, float, float] = parameter(
        (0.0, 0.0, 1.0), "", "Its direction", at_least=-1e6, at_most=1e6
    )
    rim: float = parameter(
        0.0,
        "m",
        "Radius of a disc at each end, on which it stands like a dumbbell; 0 for none",
        at_least=0,
        at_most=100,
    )
    weightless: bool = _weightless()

    def check(self) -> None:
        super().check()
        if max(map(abs, self.axis)) < 1e-9:
            raise InputError("axis is zero, but must be a direction")
        if 0 < self.rim < self.radius:
            raise InputError(f"rim is {self.rim:g} m, but must be 0, or the radius or more")

    @property
    def direction(self) -> Array:
        """The unit vector along its axis."""
        return np.array(self.axis) / math.hypot(*self.axis)

    def section(self, places: Array) -> NDArray[np.complex128]:
        """Look along the branch.

        Args:
            places: Places with x, y, z along their third axis (m).

        Returns:
            Their projections, as complex numbers (m).
        """
        x, y, z = np.moveaxis(places, 2, 0)
        if self.axis[:2] == (0, 0):
            return np.asarray(x + 1j * y)
        across = np.cross((0, 0, 1), self.direction) / math.hypot(*self.direction[:2])
        a, b, c = across + 1j * np.cross(self.direction, across)
        return np.asarray(a * x + b * y + c * z)

    def nearest(self, places: Array) -> tuple[Array, Array]:
        points = self.section(places)
        a, r = points[:, :-1], np.diff(points, axis=1)
        share = np.clip(-(a * r.conj()).real / (r.real**2 + r.imag**2 + 1e-30), 0, 1)
        return share, np.asarray(abs(a + share * r) - self.radius, float)


@dataclass(frozen=True)
class Box(Obstacle):
    """A box whose edges lie along x, y and z."""

    kind = "box"

    size: tuple[float, ...] = parameter(
        (0.1, 0.1), "m", "Its edges along x, y and z; without z, 100 m", above=0, at_most=100
    )
    weightless: bool = _weightless()

    def check(self) -> None:
        super().check()
        require_place("size", self.size)

    @property
    def half(self) -> Array:
        """Half of each of its three edges (m)."""
        return np.array((*self.size, 100.0)[:3]) / 2

    def nearest(self, places: Array) -> tuple[Array, Array]:
        from swinglab.tail.model.boxes import nearest_to_box  # which is slow to load

        joints = np.moveaxis(places, 2, -1)
        ends = (
            np.array(each, order="C").reshape(-1, 3) for each in (joints[:, :-1], joints[:, 1:])
        )
        shares, distances = nearest_to_box(*ends, self.half).reshape(2, *joints[:, 1:].shape[:-1])
        return shares, distances


@dataclass(frozen=True)
class Floor(Box):
    """A fixed, level slab whose top passes through `position`."""

    kind = "floor"

    position: tuple[float, ...] = parameter(
        (0.0, -1.5), "m", "The middle of its top", at_least=-1e6, at_most=1e6
    )
    size: tuple[float, ...] = parameter(
        (100.0, 1.0), "m", "Its width, its thickness and, in space, its depth", above=0, at_most=100
    )

    def check(self) -> None:
        super().check()
        if self.mass:
            raise InputError("a floor is fixed, so it takes no mass")

    @property
    def point(self) -> Array:
        """The slab's centre, as x, y, z (m)."""
        return np.asarray(super().point - self.half * (0, 1, 0))


def footprint(obstacle: Obstacle) -> tuple[Array, float]:
    """What a thing stands on, as a box's half edges and a radius that rounds it off (m)."""
    if isinstance(obstacle, Box):
        return obstacle.half, 0.0
    assert isinstance(obstacle, Branch)
    return np.zeros(3), obstacle.rim or obstacle.radius


def standing_gap(thing: Obstacle, box: Box) -> float:
    """The gap between what a thing stands on and a box; negative where they overlap (m)."""
    half, radius = footprint(thing)
    beyond = abs(thing.point - box.point) - half - box.half
    return float(np.linalg.norm(np.maximum(beyond, 0)) + min(beyond.max(), 0) - radius)


def obstacle_class(kind: str) -> type[Obstacle]:
    classes: dict[str, type[Obstacle]] = {each.kind: each for each in (Branch, Box, Floor)}
    require_known("obstacle", kind, classes)
    return classes[kind]


@dataclass(frozen=True)
class Scene:
    """All that acts on a tail besides its motors and gravity.

    Args:
        obstacles: Branches, boxes and floors. They touch the links, but not the body. One that
            falls also rests on boxes and floors.
        body_mass: The mass of a ball of the density of water at the base (kg), or 0 for a base that
            stays fixed.
        released_at: When that body is let go (s).

    Raises:
        InputError: If there are more than 32 obstacles, or a number is negative.
    """

    obstacles: tuple[Obstacle, ...] = ()
    body_mass: float = 0.0
    released_at: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "obstacles", tuple(self.obstacles))
        if len(self.obstacles) > MAX_OBSTACLES:
            raise InputError(
                f"{len(self.obstacles)} obstacles are more than the limit of {MAX_OBSTACLES}"
            )
        for name in ("body_mass", "released_at"):
            checked(name, getattr(self, name), at_least=0, at_most=1e6)

    @property
    def body_radius(self) -> float:
        """The ball's radius (m)."""
        return math.pow(3 * self.body_mass / (4 * math.pi * _BODY_DENSITY), 1 / 3)

    @property
    def body_inertia(self) -> float:
        """The ball's moment of inertia (kg m²)."""
        return 0.4 * self.body_mass * self.body_radius**2

    @property
    def frozen(self) -> "Scene":
        """The same scene, in which nothing is ever let go."""
        return Scene(tuple(replace(each, mass=0.0, load=0.0) for each in self.obstacles))

    @property
    def waiting(self) -> "Scene":
        """The scene before its time starts. A thing that is to be freed or pulled is held."""
        pairs = zip(self.obstacles, self.frozen.obstacles, strict=True)
        return Scene(tuple(held if each.freed_at or each.load else each for each, held in pairs))

    def with_obstacles(self, obstacles: tuple[Obstacle, ...]) -> "Scene":
        """Add to the scene.

        Args:
            obstacles: What to put after its own.

        Returns:
            The fuller scene.
        """
        return replace(self, obstacles=(*self.obstacles, *obstacles))

    def require_fit(self, tail: Tail, angles: Array | None = None) -> None:
        """Check that a tail can be put in this scene.

        Args:
            tail: The tail.
            angles: Its joint angles (rad), or None if they are not to be checked.

        Raises:
            InputError: If the tail is planar, and an obstacle does not lie square in its plane.
            InfeasibleError: If a link has sunk into an obstacle by half its radius, or a thing
                that falls is inside a box.
        """
        for each in self.obstacles:
            if not tail.spatial and (
                each.point[2] or (isinstance(each, Branch) and any(each.axis[:2]))
            ):
                raise InputError(
                    f"a planar tail's {each.kind} must have z = 0 and lie along z; "
                    "tail.axes: 2 makes a spatial tail"
                )
            if angles is not None:
                _require_outside_links(each, tail, angles)
                require_outside_boxes(each, self.obstacles if each.falls(tail) else ())


def _require_outside_links(thing: Obstacle, tail: Tail, angles: Array) -> None:
    gaps = link_gaps(thing, tail, angles) + tail.links.radius / 2
    if gaps.min() <= 0:
        raise InfeasibleError(f"the {thing.kind} overlaps link {gaps.argmin() + 1} of the tail")


def require_outside_boxes(thing: Obstacle, obstacles: tuple[Obstacle, ...]) -> None:
    for box in (each for each in obstacles if isinstance(each, Box) and each is not thing):
        if (depth := -standing_gap(thing, box)) > _SUNK:
            x, y, _ = thing.point
            raise InfeasibleError(
                f"at ({x:.3g}, {y:.3g}) the free {thing.kind} is {depth:.3g} m inside a {box.kind}"
            )


def link_gaps(obstacle: Obstacle, tail: Tail, angles: Array) -> Array:
    """The gap from each link to an obstacle that has not moved; negative where it presses in."""
    _, distances = obstacle.nearest(tail.places(angles)[None] - obstacle.point)
    return np.asarray(distances[0] - tail.links.radius)
