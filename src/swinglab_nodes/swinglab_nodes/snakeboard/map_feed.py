"""The planner's map: from a file, which it then publishes, or from the topic `map`."""

import zlib
from concurrent.futures import Future
from functools import partial
from typing import Any

import numpy as np
from nav_msgs.msg import OccupancyGrid

from swinglab.snakeboard.control.references import Frame
from swinglab.snakeboard.maps.map_file import read_map
from swinglab.snakeboard.maps.occupancy import Map, distance_field
from swinglab.snakeboard.model.board import State
from swinglab.snakeboard.settings import PlannerParameters
from swinglab_nodes.base.conversions import header
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import LATCHED, NEWEST
from swinglab_nodes.base.transforms import frame_name
from swinglab_nodes.base.worker import Worker
from swinglab_nodes.snakeboard.frames import Frames, flattened
from swinglab_nodes.snakeboard.poses import grid_message, read_grid

FILE_FRAME = "map"


class MapFeed:
    """A map's frame stands for the odometry's until TF connects the two."""

    def __init__(self, node: RobotNode[PlannerParameters], frames: Frames) -> None:
        self._node, self._frames, self._worker = node, frames, Worker(node)
        self._map: Map | None = None
        self._frame: Frame = State
        self._work: Future[Map] | None = None
        self._last: object = None
        self._own: list[object] = []
        self._published_in = ""
        self._file = read_map(node.settings.map) if node.settings.map else None
        if self._file:
            self._publisher = node.create_publisher(OccupancyGrid, "map", LATCHED)
            self._use(_prepared(self._file), FILE_FRAME)
            node.every(0.5, self._publish)
        for qos in (LATCHED, NEWEST):  # each kind of publisher needs its own
            node.subscribe(OccupancyGrid, "map", self._hear, qos)

    @property
    def pending(self) -> bool:
        """Whether a newer map is being made ready."""
        return self._work is not None

    @property
    def floor(self) -> Map | None:
        """In the odometry's frame, as that is now."""
        return self._map and self._map.placed(self._frame())

    def _hear(self, grid: OccupancyGrid) -> None:
        if (key := _identity(grid)) != self._last and not (self._file and key in self._own):
            floor, self._last = read_grid(grid), key
            if self._work:
                self._work.cancel()
            name = frame_name(grid.header.frame_id)
            self._work = self._worker.submit(partial(_prepared, floor), partial(self._take, name))

    def _take(self, name: str, work: Future[Map]) -> None:
        if work is self._work:
            self._work = self._file = None
            if name and not self._frames.connected(name):
                self._node.complain(
                    f"no transform places the map's frame '{name}': taking it for odom"
                )
            self._use(work.result(), name)

    def _use(self, floor: Map, name: str) -> None:
        self._frames.aliases |= {name, self._node.frame(name)}
        self._frame, offset = self._frames.anchor(name)
        self._map = floor.placed(flattened(offset))

    def _publish(self) -> None:
        """In a frame that rviz can find."""
        frames = self._frames
        name = FILE_FRAME if frames.connected(FILE_FRAME) else frames.odom
        if self._file and name != self._published_in:
            grid, self._published_in = (
                grid_message(self._file, header(self._node.now(), name)),
                name,
            )
            self._own = [*self._own[-3:], _identity(grid)]
            self._publisher.publish(grid)


def _prepared(floor: Map) -> Map:
    distance_field(floor)
    floor.clearance(floor.origin[:2])
    return floor


def _identity(grid: OccupancyGrid) -> Any:
    info = grid.info
    shape = info.width, info.height, np.float32(info.resolution), repr(info.origin)
    return grid.header.frame_id, shape, zlib.crc32(grid.data)
