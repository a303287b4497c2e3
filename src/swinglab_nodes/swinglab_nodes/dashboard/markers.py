"""rviz's markers, drawn in viser."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import viser
from geometry_msgs.msg import Point, Pose
from visualization_msgs.msg import Marker, MarkerArray

from swinglab_nodes.base.conversions import to_seconds
from swinglab_nodes.dashboard.urdf_view import surface

MAX_MARKERS = 500

_Key = tuple[str, int]


@dataclass
class _Drawn:
    handle: viser.SceneNodeHandle
    look: tuple[Any, ...]
    expires: float


class Markers:
    """Keeps the newest of each marker, and draws on request: markers come faster than frames.

    `place` gives the scene path of a TF frame.
    """

    def __init__(self, scene: viser.SceneApi, place: Callable[[str], str]) -> None:
        self._scene, self._place = scene, place
        self._wanted: dict[_Key, Marker] = {}
        self._changed: set[_Key] = set()
        self._drawn: dict[_Key, _Drawn] = {}

    def hear(self, array: MarkerArray) -> None:
        for marker in array.markers:
            key = (marker.ns, marker.id)
            if marker.action == Marker.DELETEALL:
                self._wanted = {
                    k: m for k, m in self._wanted.items() if marker.ns not in ("", k[0])
                }
            elif marker.action == Marker.DELETE or not _drawable(marker):
                self._wanted.pop(key, None)
            elif key in self._wanted or len(self._wanted) < MAX_MARKERS:
                self._wanted[key] = marker
                self._changed.add(key)

    def draw(self, now: float) -> None:
        for key in self._changed & self._wanted.keys():
            self._show(key, self._wanted[key], now)
        self._changed.clear()
        for key, drawn in list(self._drawn.items()):
            if key not in self._wanted or now > drawn.expires:
                self._wanted.pop(key, None)
                self._drawn.pop(key).handle.remove()

    def _show(self, key: _Key, marker: Marker, now: float) -> None:
        path = f"{self._place(marker.header.frame_id)}/{marker.ns.replace('/', '.')} {marker.id}"
        look = (path, marker.type, marker.scale, marker.color, marker.points, marker.text)
        lifetime = to_seconds(marker.lifetime)
        drawn = self._drawn.get(key)
        if drawn is None or drawn.look != look:
            if drawn is not None and drawn.look[0] != path:
                drawn.handle.remove()
            drawn = self._drawn[key] = _Drawn(_add(self._scene, path, marker), look, 0.0)
        drawn.expires = now + (lifetime or np.inf)
        place(drawn.handle, marker.pose)


def place(handle: viser.SceneNodeHandle, pose: Pose) -> None:
    """Move a scene node to a ROS pose, unless the pose is not finite."""
    turn, position = pose.orientation, coordinates([pose.position])[0]
    wxyz = np.array([turn.w, turn.x, turn.y, turn.z])
    if np.isfinite([*wxyz, *position]).all():
        handle.position, handle.wxyz = position, wxyz if wxyz.any() else (1.0, 0.0, 0.0, 0.0)


def coordinates(points: Sequence[Point]) -> np.ndarray:
    return np.array([(point.x, point.y, point.z) for point in points]).reshape(-1, 3)


def segments(strip: np.ndarray) -> np.ndarray:
    """A line through points, as viser's pairs of ends."""
    return np.stack([strip[:-1], strip[1:]], axis=1)


def _rgba(marker: Marker) -> tuple[float, ...]:
    return marker.color.r, marker.color.g, marker.color.b, marker.color.a


def _drawable(marker: Marker) -> bool:
    numbers = [*_rgba(marker), *coordinates([marker.scale, *marker.points]).flat]
    return bool(np.isfinite(numbers).all()) and marker.color.a > 0


def _add(scene: viser.SceneApi, path: str, marker: Marker) -> viser.SceneNodeHandle:
    size = (marker.scale.x, marker.scale.y, marker.scale.z)
    look, points = surface(_rgba(marker)), coordinates(marker.points)
    pairs = points[: len(points) // 2 * 2].reshape(-1, 2, 3)
    color = look["color"]
    match marker.type:
        case Marker.CUBE:
            return scene.add_box(path, dimensions=size, **look)
        case Marker.SPHERE:
            return scene.add_icosphere(path, 0.5, scale=size, **look)
        case Marker.CYLINDER:
            return scene.add_cylinder(path, 0.5, 1.0, scale=size, **look)
        case Marker.LINE_STRIP:
            return scene.add_line_segments(path, segments(points), color, thickness=size[0])
        case Marker.LINE_LIST:
            return scene.add_line_segments(path, pairs, color, thickness=size[0])
        case Marker.SPHERE_LIST | Marker.CUBE_LIST | Marker.POINTS:
            return scene.add_point_cloud(
                path, points, color, point_size=size[0], point_shape="circle", precision="float32"
            )
        case Marker.ARROW:
            # Without points, the scale is length and width; with them, the two diameters.
            ends = pairs if len(pairs) else np.array([[(0, 0, 0), (size[0], 0, 0)]])
            shaft, head = size[:2] if len(pairs) else (size[1], 2 * size[1])
            return scene.add_arrows(
                path, ends, color, shaft_radius=shaft / 2, head_radius=head / 2, head_length=head
            )
        case Marker.TEXT_VIEW_FACING:
            return scene.add_label(path, marker.text, anchor="center-center")
    return scene.add_frame(path, show_axes=False)
