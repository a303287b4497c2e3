"""People and boxes, as rviz and the dashboard draw them. Each array replaces the last."""

from collections.abc import Iterator

import numpy as np
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from swinglab.arrays import Array
from swinglab.snakeboard.model.board import State
from swinglab.snakeboard.perception.movers import Movers
from swinglab_nodes.snakeboard.poses import pose_message

_ORANGE = ColorRGBA(r=1.0, g=0.55, b=0.1, a=0.9)
_GREY = ColorRGBA(r=0.55, g=0.57, b=0.6, a=0.9)
_BLUE = ColorRGBA(r=0.2, g=0.45, b=0.9, a=0.45)
_BROWN = ColorRGBA(r=0.6, g=0.42, b=0.24, a=1.0)
_PERSON_HEIGHT, _MOVER_HEIGHT, _BOX_HEIGHT, _LINE_WIDTH = 1.7, 0.6, 0.6, 0.04
_FORESIGHT = 3.0
"""A mover's path is drawn for this many seconds ahead."""


def mover_markers(movers: Movers, header: Header) -> MarkerArray:
    """What the planner tracks, and where it expects those that move to go."""

    def markers() -> Iterator[Marker]:
        for row, path in enumerate(movers.paths(movers.time + np.array([0, _FORESIGHT])).tolist()):
            name, colour = ("movers", _ORANGE) if movers.has_moved[row] else ("still", _GREY)
            size = *[2 * float(movers.radii[row])] * 2, _MOVER_HEIGHT
            yield _solid(name, row, Marker.CYLINDER, colour, State(*path[0]), size)
            if movers.has_moved[row]:
                line = Marker(ns="paths", id=row, type=Marker.LINE_STRIP, color=colour)
                line.scale.x = _LINE_WIDTH
                line.points = [Point(x=x, y=y, z=_LINE_WIDTH) for x, y in path]
                yield line

    return _complete(markers(), header)


def crowd_markers(
    people: Array, radius: float, boxes: Array, frame: State, header: Header
) -> MarkerArray:
    """The simulator's truth, whose own frame has the pose `frame` in the header's.

    `people` has rows of x and y, and `boxes` of x, y, length, width and heading.
    """

    def markers() -> Iterator[Marker]:
        for row, place in enumerate(people.tolist()):
            size = 2 * radius, 2 * radius, _PERSON_HEIGHT
            yield _solid("people", row, Marker.CYLINDER, _BLUE, frame.then(State(*place)), size)
        for row, (x, y, length, width, heading) in enumerate(boxes.tolist()):
            pose = frame.then(State(x, y, heading))
            yield _solid("boxes", row, Marker.CUBE, _BROWN, pose, (length, width, _BOX_HEIGHT))

    return _complete(markers(), header)


def _solid(
    name: str, number: int, shape: int, colour: ColorRGBA, pose: State, size: tuple[float, ...]
) -> Marker:
    marker = Marker(ns=name, id=number, type=shape, color=colour, pose=pose_message(pose))
    marker.scale, marker.pose.position.z = Vector3(x=size[0], y=size[1], z=size[2]), size[2] / 2
    return marker


def _complete(markers: Iterator[Marker], header: Header) -> MarkerArray:
    array = MarkerArray(markers=[Marker(action=Marker.DELETEALL), *markers])
    for marker in array.markers:
        marker.header = header
    return array
