"""What rviz and the dashboard draw around the arm. Its plane is x and z of the base frame."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from swinglab.batter.model.rig import Pair, Rig
from swinglab_msgs.msg import BatterScene, BatterState, Flight
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import RELIABLE

_Colour = tuple[float, float, float, float]
_YELLOW, _RED, _WHITE = (0.8, 0.95, 0.15, 1.0), (0.85, 0.14, 0.14, 1.0), (0.95, 0.95, 0.95, 1.0)
_BLUE, _GREEN, _ORANGE = (0.2, 0.55, 0.95, 0.9), (0.1, 0.75, 0.3, 1.0), (1.0, 0.55, 0.1, 1.0)
_FLIGHT_POINTS = 60


class MarkerPublisher:
    """Publishes `markers` in the base frame. Nodes share the topic, so it is not latched."""

    def __init__(self, node: RobotNode[Any]) -> None:
        self._frame = node.frame("base_link")
        self._publisher = node.create_publisher(MarkerArray, "markers", RELIABLE)

    @property
    def wanted(self) -> bool:
        return bool(self._publisher.get_subscription_count())

    def publish(self, markers: list[Marker]) -> None:
        for marker in markers:
            marker.header.frame_id = self._frame
        self._publisher.publish(MarkerArray(markers=markers))


def ball_marker(rig: Rig, ball: Pair) -> Marker:
    return _marker("ball", Marker.SPHERE, _YELLOW, (2 * rig.ball.radius,) * 3, ball)


def scene_markers(rig: Rig, scene: BatterScene) -> list[Marker]:
    """The simulated target: three rings, just behind the plane in which a ball's centre stops."""
    rings = []
    for index, colour in enumerate((_RED, _WHITE, _RED)):
        size = scene.target_diameter * (1 - index / 3)
        place = (
            (scene.target_distance or rig.target_distance) + rig.ball.radius,
            scene.target_height,
        )
        ring = _marker("target", Marker.CYLINDER, colour, (size, size, 0.01 + 0.002 * index), place)
        ring.pose.orientation.w = ring.pose.orientation.y = math.sqrt(0.5)
        ring.id, ring.action = index, _action(scene.has_target)
        rings.append(ring)
    return rings


def state_markers(rig: Rig, state: BatterState, flight: Sequence[Sequence[float]]) -> list[Marker]:
    """The state's name, the target as seen, the planned flight and where the balls arrived."""
    colour = {state.FAULT: _RED, state.IDLE: _GREEN, state.DONE: _GREEN}.get(state.state, _ORANGE)
    top = max(rig.drop_point[1], rig.shoulder_height) + 0.3
    size = 0.03, 0.0, 0.08  # rviz takes x for the width of a space, and z for a capital's height
    label = _marker("state", Marker.TEXT_VIEW_FACING, colour, size, (0.0, top))
    label.text = state.state if state.armed else f"{state.state} (disarmed)"
    place = state.target_distance, state.target_height
    seen = _marker("seen_target", Marker.CUBE, _GREEN, (0.01, 0.5, 0.01), place)
    seen.action = _action(state.has_target)
    path = _marker("predicted_flight", Marker.LINE_STRIP, _BLUE, (0.008, 0.0, 0.0))
    _set_points(path, [*flight[: -1 : len(flight) // _FLIGHT_POINTS + 1], *flight[-1:]])
    hits = _marker("hits", Marker.SPHERE_LIST, _ORANGE, (0.025,) * 3)
    known = [(shot.plan.distance, shot.outcome) for shot in state.shots if shot.reported]
    _set_points(hits, [(x, each.height) for x, each in known if each.result == each.ARRIVED])
    return [label, seen, path, hits]


def flight_markers(flight: Flight) -> list[Marker]:
    """Where the camera saw the ball, and the flight that it fitted."""
    seen = _marker("sightings", Marker.SPHERE_LIST, _YELLOW, (0.02,) * 3)
    path = _marker("tracked_flight", Marker.LINE_STRIP, _ORANGE, (0.005, 0.0, 0.0))
    for marker, points in ((seen, flight.sightings), (path, flight.path)):
        marker.points, marker.action = points, _action(len(points) > 1)
    return [seen, path]


def _marker(
    name: str, kind: int, colour: _Colour, size: Sequence[float], place: Pair = (0.0, 0.0)
) -> Marker:
    marker = Marker(ns=name, type=kind, scale=Vector3(**dict(zip("xyz", size, strict=True))))
    marker.color = ColorRGBA(**dict(zip("rgba", colour, strict=True)))
    marker.pose.position = _point(place)
    return marker


def _point(place: Sequence[float]) -> Point:
    return Point(x=float(place[0]), z=float(place[1]))


def _set_points(marker: Marker, places: Iterable[Sequence[float]]) -> None:
    marker.points = [_point(place) for place in places]
    marker.action = _action(bool(marker.points))


def _action(shown: bool) -> int:
    return int(Marker.ADD if shown else Marker.DELETE)
