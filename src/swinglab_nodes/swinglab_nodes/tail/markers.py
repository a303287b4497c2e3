"""What rviz and the dashboard draw around the simulated tail, in the frame `plane`."""

from collections.abc import Iterable

from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from swinglab.tail.branch import PULL
from swinglab.tail.plant import Plant
from swinglab.tail.tasks import Pose, TargetTask, Wrap

_RED = ColorRGBA(r=0.85, g=0.15, b=0.15, a=0.85)
_BARK = ColorRGBA(r=0.37, g=0.49, b=0.23, a=1.0)
_YELLOW = ColorRGBA(r=1.0, g=0.85, b=0.1, a=1.0)
_NAMES = ("target", "branch", "contacts", "pull", "pose")
_ARROW_LENGTH = 0.3
_BRANCH_LENGTH = 0.5


def scene_markers(plant: Plant, frame: str) -> MarkerArray:
    """Every marker each time: those that the scene lacks are deleted."""
    shown = _shown(plant)
    markers = [shown.get(name) or Marker(action=Marker.DELETE) for name in _NAMES]
    for name, marker in zip(_NAMES, markers, strict=True):
        marker.ns, marker.header.frame_id = name, frame
    return MarkerArray(markers=markers)


def _shown(plant: Plant) -> dict[str, Marker]:
    scene = plant.scene
    if isinstance(scene, Wrap):
        return _around_branch(plant, scene)
    if isinstance(scene, TargetTask):
        return {"target": _solid(Marker.SPHERE, _RED, scene.place, 0.05, 0.05)}
    if isinstance(scene, Pose):
        outline = plant.tail.points(scene.angles)
        return {"pose": _through(Marker.LINE_STRIP, _RED, outline, 0.006, 0.0, 0.0)}
    return {}


def _around_branch(plant: Plant, scene: Wrap) -> dict[str, Marker]:
    assert plant.latest.branch is not None
    centre, dot = plant.latest.branch[-1], 3 * plant.tail.link_radius
    shown = {"branch": _solid(Marker.CYLINDER, _BARK, centre, 2 * scene.radius, _BRANCH_LENGTH)}
    if len(contacts := plant.contacts):
        shown["contacts"] = _through(Marker.SPHERE_LIST, _YELLOW, contacts, dot, dot, dot)
    if pull := plant.pull:
        ends = centre, centre + _ARROW_LENGTH * pull / PULL
        shown["pull"] = _through(Marker.ARROW, _RED, ends, 0.012, 0.03, 0.0)
    return shown


def _point(place: complex) -> Point:
    return Point(x=float(place.real), y=float(place.imag))


def _solid(kind: int, colour: ColorRGBA, place: complex, width: float, depth: float) -> Marker:
    marker = Marker(type=kind, color=colour, scale=Vector3(x=width, y=width, z=depth))
    marker.pose.position = _point(place)
    return marker


def _through(
    kind: int, colour: ColorRGBA, places: Iterable[complex], x: float, y: float, z: float
) -> Marker:
    points = [_point(place) for place in places]
    return Marker(type=kind, color=colour, points=points, scale=Vector3(x=x, y=y, z=z))
