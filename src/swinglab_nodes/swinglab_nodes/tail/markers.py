"""What rviz and the dashboard draw around the simulated tail, in the frame `plane`."""

from collections.abc import Iterable, Iterator

import numpy as np
from geometry_msgs.msg import Point, PointStamped, Quaternion, Vector3
from scipy.spatial.transform import Rotation
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from swinglab.arrays import Array
from swinglab.tail.model.scene import Box, Branch, Obstacle
from swinglab.tail.planning.grips import Grip
from swinglab.tail.planning.tasks import Pose, TargetTask, obstacle_gaps
from swinglab.tail.simulation.plant import Plant
from swinglab_nodes.base.conversions import floats

_RED = ColorRGBA(r=0.85, g=0.15, b=0.15, a=0.85)
_BARK = ColorRGBA(r=0.37, g=0.49, b=0.23, a=1.0)
_GREY = ColorRGBA(r=0.55, g=0.57, b=0.6, a=1.0)
_FUR = ColorRGBA(r=0.78, g=0.45, b=0.17, a=1.0)
_YELLOW = ColorRGBA(r=1.0, g=0.85, b=0.1, a=1.0)
_ALWAYS = {(name, 0) for name in ("target", "branch", "contacts", "pull", "pose")}
# As shares of the tail's length.
_TARGET_SIZE, _ARROW_LENGTH, _DEPTH = 0.036, 0.2, 0.36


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
    if isinstance(task, Pose):
        yield "pose", _through(Marker.LINE_STRIP, _RED, tail.places(task.angles), 0.006, 0.0, 0.0)
    elif isinstance(task, TargetTask) and not isinstance(task, Grip):
        yield "target", _target(plant, task.point)
    if plant.scene.body_mass:
        yield (
            "body",
            _solid(Marker.SPHERE, _FUR, now.places[-1, 0], [2 * plant.scene.body_radius] * 3),
        )
    contacts = []
    for index, obstacle in enumerate(now.scene.obstacles):
        assert now.obstacles is not None
        centre, places = now.obstacles[-1, index, :3], now.places[-1]
        yield obstacle.kind, _obstacle(obstacle, centre, tail.length * _DEPTH * tail.axes)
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


def _obstacle(obstacle: Obstacle, centre: Array, depth: float) -> Marker:
    if isinstance(obstacle, Box):
        return _solid(Marker.CUBE, _GREY, centre, (*obstacle.size, depth)[:3])
    assert isinstance(obstacle, Branch)
    marker = _solid(
        Marker.CYLINDER, _BARK, centre, (2 * obstacle.radius, 2 * obstacle.radius, depth)
    )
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
