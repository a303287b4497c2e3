"""What rviz and the dashboard draw around the simulated tail, in the frame `plane`."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from geometry_msgs.msg import Point, PointStamped, Quaternion, Vector3
from scipy.spatial.transform import Rotation
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from swinglab.arrays import Array
from swinglab.tail.model.scene import Box, Branch, Floor, Obstacle
from swinglab.tail.model.tail import Tail
from swinglab.tail.planning.handling.tasks import Carry
from swinglab.tail.planning.tasks import Pose, TargetTask, obstacle_gaps
from swinglab.tail.simulation.plant import Plant
from swinglab_nodes.base.conversions import floats

MARKER_PERIOD = 0.05

_RED = ColorRGBA(r=0.85, g=0.15, b=0.15, a=0.85)
_BARK = ColorRGBA(r=0.37, g=0.49, b=0.23, a=1.0)
_GREY = ColorRGBA(r=0.55, g=0.57, b=0.6, a=1.0)
_FUR = ColorRGBA(r=0.78, g=0.45, b=0.17, a=1.0)
_YELLOW = ColorRGBA(r=1.0, g=0.85, b=0.1, a=1.0)
_GREEN = ColorRGBA(r=0.17, g=0.65, b=0.3, a=0.35)
_BLUE = ColorRGBA(r=0.2, g=0.42, b=0.75, a=1.0)
_GLASS = ColorRGBA(r=0.2, g=0.42, b=0.75, a=0.3)
"""A disc lets the hook behind it be seen."""
_CABLES = (ColorRGBA(r=0.95, g=0.35, b=0.65, a=1.0), ColorRGBA(r=0.1, g=0.6, b=0.95, a=1.0))
_ALWAYS = {(name, 0) for name in ("target", "branch", "contacts", "pull", "pose")}
# As shares of the tail's length.
_TARGET_SIZE, _ARROW_LENGTH, _DEPTH, _CABLE = 0.036, 0.2, 0.36, 0.006
# As shares of that depth.
_HANDLE, _DISC, _FLOOR = 0.5, 0.03, (8.0, 0.03, 3.0)


class SceneMarkers:
    """Every marker each time: those that the scene lacks by now are deleted."""

    def __init__(self, plant: Plant, frame: str) -> None:
        self._plant, self._frame, self._keys = plant, frame, set(_ALWAYS)

    def draw(self, sighting: PointStamped | None) -> MarkerArray:
        shown: dict[tuple[str, int], Marker] = {}
        for name, marker in _scene(self._plant):
            shown[name, sum(name == key[0] for key in shown)] = marker
        if sighting:
            shown["moving_target", 0] = ball = _target(self._plant, np.zeros(3))
            ball.pose.position, ball.header.frame_id = sighting.point, sighting.header.frame_id
        self._keys |= shown.keys()
        markers = [shown.get(key) or Marker(action=Marker.DELETE) for key in sorted(self._keys)]
        for key, marker in zip(sorted(self._keys), markers, strict=True):
            (marker.ns, marker.id), marker.header.frame_id = (
                key,
                marker.header.frame_id or self._frame,
            )
        return MarkerArray(markers=markers)


def _scene(plant: Plant) -> Iterator[tuple[str, Marker]]:
    task, tail, now = plant.task, plant.tail, plant.latest.thinned(2)
    depth = tail.length * _DEPTH * tail.axes
    if isinstance(task, Pose):
        yield "pose", _through(Marker.LINE_STRIP, _RED, tail.places(task.angles), 0.006, 0.0, 0.0)
    elif isinstance(task, Carry):
        size = (2 * task.radius, 2 * task.radius, _HANDLE * depth)
        yield "destination", _solid(Marker.CYLINDER, _GREEN, task.goal, size)
    elif isinstance(task, TargetTask) and not task.branch:
        yield "target", _target(plant, task.point)
    for cable in cable_markers(tail, [each[-1] for each in now.guides]):
        yield cable.ns, cable
    if plant.scene.body_mass:
        yield (
            "body",
            _solid(Marker.SPHERE, _FUR, now.places[-1, 0], [2 * plant.scene.body_radius] * 3),
        )
    contacts = []
    for index, obstacle in enumerate(now.scene.obstacles):
        assert now.obstacles is not None
        centre, places = now.obstacles[-1, index, :3], now.places[-1]
        yield from _obstacle(obstacle, centre, depth)
        shares, gaps = (each[-1] for each in obstacle_gaps(now.batch, index))
        contacts += list((places[:-1] + shares * np.diff(places, axis=0))[gaps[:, 0] <= 0])
        if obstacle.load and (
            share := np.linalg.norm(obstacle.pull(now.times[-1:])) / obstacle.load
        ):
            tip = centre + tail.length * _ARROW_LENGTH * share * obstacle.full_pull / obstacle.load
            yield "pull", _through(Marker.ARROW, _RED, (centre, tip), 0.012, 0.03, 0.0)
    if contacts:
        dot = 4.5 * float(tail.links.radius[-1])
        yield "contacts", _through(Marker.SPHERE_LIST, _YELLOW, contacts, dot, dot, dot)


def _target(plant: Plant, place: Array) -> Marker:
    return _solid(Marker.SPHERE, _RED, place, [_TARGET_SIZE * plant.tail.length] * 3)


def cable_markers(tail: Tail, guides: Sequence[Array]) -> list[Marker]:
    """A line through each tendon's guides. Those of a planar tail lie in front of its links."""
    markers = []
    for index, places in enumerate(guides):
        # A guide lies inside its link, where the cable would be hidden.
        radii = np.append(tail.links.radius[0], tail.links.radius)[: len(places)]
        shown = places + np.outer(radii * (not tail.spatial), (0, 0, 1.0 - 0.3 * (index // 2 % 2)))
        colour = _CABLES[index // 2 % len(_CABLES)]
        markers.append(_through(Marker.LINE_STRIP, colour, shown, _CABLE * tail.length, 0.0, 0.0))
        markers[-1].ns, markers[-1].id = "cable", index
    return markers


def _obstacle(obstacle: Obstacle, centre: Array, depth: float) -> Iterator[tuple[str, Marker]]:
    if isinstance(obstacle, Floor):  # Only the skin of its middle, so that it hides nothing.
        size = np.minimum(2 * obstacle.half, depth * np.array(_FLOOR))
        top = centre + np.array((0, obstacle.half[1] - size[1] / 2, 0))
        yield "floor", _solid(Marker.CUBE, _GREY, top, size)
    elif isinstance(obstacle, Box):
        colour = _BLUE if obstacle.mass else _GREY
        yield "box", _solid(Marker.CUBE, colour, centre, (*obstacle.size, 0.7 * depth)[:3])
    elif isinstance(obstacle, Branch) and obstacle.rim:
        length = _HANDLE * depth
        yield "object", _cylinder(obstacle, _BLUE, centre, obstacle.radius, length)
        for end in np.outer((-length / 2, length / 2), obstacle.direction):
            yield "disc", _cylinder(obstacle, _GLASS, centre + end, obstacle.rim, _DISC * depth)
    else:
        assert isinstance(obstacle, Branch)
        yield "branch", _cylinder(obstacle, _BARK, centre, obstacle.radius, depth)


def _cylinder(
    obstacle: Branch, colour: ColorRGBA, centre: Array, radius: float, length: float
) -> Marker:
    """A cylinder along a branch's axis."""
    marker = _solid(Marker.CYLINDER, colour, centre, (2 * radius, 2 * radius, length))
    a, b, c = obstacle.direction
    x, y, z, w = floats(
        Rotation.from_euler("ZY", (np.arctan2(b, a), np.arctan2(np.hypot(a, b), c))).as_quat()
    )
    marker.pose.orientation = Quaternion(x=x, y=y, z=z, w=w)
    return marker


def point(place: Iterable[float]) -> Point:
    x, y, z = map(float, place)
    return Point(x=x, y=y, z=z)


def _solid(kind: int, colour: ColorRGBA, place: Array, size: Iterable[float]) -> Marker:
    x, y, z = map(float, size)
    marker = Marker(type=kind, color=colour, scale=Vector3(x=x, y=y, z=z))
    marker.pose.position = point(place)
    return marker


def _through(
    kind: int, colour: ColorRGBA, places: Iterable[Array], x: float, y: float, z: float
) -> Marker:
    points = [point(place) for place in places]
    return Marker(type=kind, color=colour, points=points, scale=Vector3(x=x, y=y, z=z))
