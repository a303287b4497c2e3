"""A topic of points, such as `target`, as places in the frame `plane`."""

from collections import deque
from collections.abc import Callable

import numpy as np
from geometry_msgs.msg import PointStamped

from swinglab.arrays import Array
from swinglab.errors import InputError, SwinglabError, brief
from swinglab.tail.settings import ControllerSearchParameters
from swinglab_nodes.base.conversions import to_seconds
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import SENSOR
from swinglab_nodes.base.transforms import frame_name
from swinglab_nodes.tail.messages import xyz
from swinglab_nodes.tail.sensing.base_watch import BaseWatch

_FURTHEST = 1e6
_EARLY = 0.1
"""Seconds by which a stamp may lie ahead, as clocks differ."""


class TargetFeed:
    """`on_point` hears the stamp and the place of each."""

    def __init__(
        self,
        node: RobotNode[ControllerSearchParameters],
        base: BaseWatch,
        topic: str = "target",
        on_point: Callable[[float, Array], object] = lambda stamp, place: None,
    ) -> None:
        self._topic, self._on_point = topic, on_point
        self._node, self._base = node, base
        self._sightings: deque[tuple[float, Array]] = deque(maxlen=100)
        self._problem = ""
        node.subscribe(PointStamped, topic, self._hear, SENSOR)

    @property
    def fresh(self) -> bool:
        node, last = self._node, self._sightings[-1][0] if self._sightings else -np.inf
        return bool(abs(node.now() - last) <= node.settings.target_timeout)

    @property
    def reason(self) -> str:
        """Why it is not fresh."""
        node, why = self._node, f"; the last was ignored: {self._problem}" if self._problem else ""
        topic = node.resolve_topic_name(self._topic)
        return f"no target has come on {topic} for {node.settings.target_timeout:g} s{why}"

    def since(self, stamp: float) -> list[tuple[float, Array]]:
        return [each for each in self._sightings if each[0] > stamp]

    def _hear(self, message: PointStamped) -> None:
        if not self._node.now():  # Simulated time is zero until /clock is heard.
            return
        try:
            sighting = self._stamp(message), self._place(message)
        except SwinglabError as error:
            self._problem = str(error)
            raise
        if (
            self._sightings
            and sighting[0] < self._sightings[-1][0] - self._node.settings.target_timeout
        ):
            self._sightings.clear()  # the clock was set back
        self._sightings.append(sighting)
        self._on_point(*sighting)
        self._problem = ""

    def _stamp(self, message: PointStamped) -> float:
        node = self._node
        now, stamp = node.now(), to_seconds(message.header.stamp) or node.now()
        if (
            not now - node.settings.target_timeout
            <= stamp
            <= now + _EARLY * node.launch_settings.speed
        ):
            raise InputError(f"its stamp is {stamp - now:+.3g} s from now")
        return stamp

    def _place(self, message: PointStamped) -> Array:
        place, frame = np.array(xyz(message.point)), frame_name(message.header.frame_id)
        if not (abs(place) < _FURTHEST).all():
            raise InputError(f"it is at {brief(place)}, but must be within {_FURTHEST:g} m")
        pose = self._base.pose(frame or self._base.plane)
        return np.asarray(pose[:3, :3] @ place + pose[:3, 3])
