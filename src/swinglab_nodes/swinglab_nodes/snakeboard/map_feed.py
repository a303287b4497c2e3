"""The planner's map: from a file, which it then publishes, or from the topic `map`."""

import time
import warnings
import zlib
from concurrent.futures import Future
from functools import partial
from typing import Any

import numpy as np
from nav_msgs.msg import OccupancyGrid

from swinglab.errors import SwinglabError
from swinglab.snakeboard.control.pilot import Pilot
from swinglab.snakeboard.control.references import Frame
from swinglab.snakeboard.maps.map_file import read_map
from swinglab.snakeboard.maps.map_queue import MapQueue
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
_SHOW_PERIOD, _CELLS_PER_SECOND = 1.0, 1e6
"""What the lidar has seen is published at most this often (s), and a large map less often."""


class MapFeed:
    """A map's frame stands for the odometry's until TF connects the two.

    One map at a time is prepared, and is used when it is ready. Of those that have come meanwhile,
    only the newest follows it. `given_map` shows the one in use as it came, and `active_map` shows
    it with what the lidar has added and cleared.
    """

    def __init__(self, node: RobotNode[PlannerParameters], frames: Frames, pilot: Pilot) -> None:
        self._node, self._frames, self._pilot, self._worker = node, frames, pilot, Worker(node)
        self._map: Map | None = None
        self._frame: Frame = State
        self._queue = MapQueue[OccupancyGrid](time.monotonic)
        self._last: object = None
        self._own: list[object] = []
        self._published_in = self._refusal = self._told = ""
        self._active = node.create_publisher(OccupancyGrid, "active_map", LATCHED)
        self._given = node.create_publisher(OccupancyGrid, "given_map", LATCHED)
        self._given_grid: OccupancyGrid | None = None
        self._shown: Map | None = None
        """What `active_map` has, unless that is the given map."""
        self._next_showing = 0.0
        node.every(_SHOW_PERIOD, self._show_seen)
        self._file = read_logged(node, node.settings.map) if node.settings.map else None
        if self._file:
            self._publisher = node.create_publisher(OccupancyGrid, "map", LATCHED)
            self._use(_prepared(self._file), FILE_FRAME)
            node.every(0.5, self._publish)
        for qos in (LATCHED, NEWEST):  # each kind of publisher needs its own
            node.subscribe(OccupancyGrid, "map", self._hear, qos)
        node.diagnostics.warnings += [lambda: self._refusal, self._watch_frame]

    @property
    def pending(self) -> bool:
        """Whether a goal should wait for a map that is being made ready. That wait is bounded."""
        return self._queue.worth_waiting

    @property
    def floor(self) -> Map | None:
        """In the odometry's frame, as that is now."""
        return self._map and self._map.placed(self._frame())

    @property
    def seen(self) -> Map | None:
        """The same with what the lidar has added and cleared, or None if it has had no scan."""
        self._pilot.map = self.floor
        return None if self._pilot.surroundings.heard_at is None else self._pilot.floor

    @property
    def problem(self) -> str:
        """Why `floor` may no longer be in the right place, or empty text."""
        return self._frames.map_problem

    def _watch_frame(self) -> str:
        before, self._told = self._told, self.problem
        if self._told and self._told != before:
            self._node.get_logger().warning(self._told)
        return self._told

    def _hear(self, grid: OccupancyGrid) -> None:
        if (key := _identity(grid)) != self._last and not (self._file and key in self._own):
            self._last = key
            if self._queue.put(grid):
                text = "maps come faster than they can be prepared, so some are skipped"
                self._node.diagnostics.report("map", text, warning=False)
            self._prepare_next()

    def _prepare_next(self) -> None:
        if (grid := self._queue.begin()) is not None:
            self._worker.submit(lambda: _prepared(read_grid(grid)), partial(self._take, grid))

    def _take(self, grid: OccupancyGrid, work: Future[Map]) -> None:
        self._queue.finish()
        self._prepare_next()
        name = frame_name(grid.header.frame_id)
        try:
            self._use(work.result(), name)
        except SwinglabError as error:
            self._refusal = f"the last message on map is not used: {error}"
            self._node.complain(self._refusal)
            return
        self._file, self._refusal = None, ""
        self._show_given(grid)
        if name and not self._frames.connected(name):
            self._node.complain(f"no transform places the map's frame '{name}': taking it for odom")

    def _use(self, floor: Map, name: str) -> None:
        self._frames.aliases |= {name, self._node.frame(name)}
        self._frame, offset = self._frames.anchor(name)
        self._map, self._frames.of_map = floor.placed(flattened(offset)), name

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
            self._show_given(grid)

    def _show_given(self, grid: OccupancyGrid) -> None:
        self._given_grid = grid
        self._given.publish(grid)
        if self._shown is None:
            self._active.publish(grid)

    def _show_seen(self) -> None:
        if time.monotonic() < self._next_showing:
            return
        seen, shown = self.seen, self._shown
        if seen is None:
            self._shown = None
            if shown and self._given_grid:
                self._active.publish(self._given_grid)
        elif not (shown and seen.cells is shown.cells and seen.origin == shown.origin):
            self._shown = seen
            self._next_showing = time.monotonic() + seen.cells.size / _CELLS_PER_SECOND
            self._active.publish(grid_message(seen, header(self._node.now(), self._frames.odom)))


def read_logged(node: RobotNode[Any], path: str) -> Map:
    """Read a map's file, and log the warnings about it."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        floor = read_map(path)
    for warning in caught:
        node.get_logger().warning(str(warning.message))
    return floor


def _prepared(floor: Map) -> Map:
    distance_field(floor)
    floor.clearance(floor.origin[:2])
    return floor


def _identity(grid: OccupancyGrid) -> Any:
    info = grid.info
    shape = info.width, info.height, np.float32(info.resolution), repr(info.origin)
    return grid.header.frame_id, shape, zlib.crc32(grid.data)
