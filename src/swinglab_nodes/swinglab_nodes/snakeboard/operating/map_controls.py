"""The planner's map, and the obstacles that the user adds to it."""

import time
from typing import Any

import numpy as np
from nav_msgs.msg import OccupancyGrid

from swinglab.snakeboard.control.references import Frame
from swinglab.snakeboard.maps.occupancy import Map, outline, with_disc
from swinglab.snakeboard.model.board import State
from swinglab_nodes.base.conversions import header, to_stamp
from swinglab_nodes.base.qos import LATCHED, NEWEST
from swinglab_nodes.base.transforms import TransformTree, frame_name
from swinglab_nodes.dashboard.markers import place
from swinglab_nodes.dashboard.page import WORLD, Page
from swinglab_nodes.dashboard.widgets import Text
from swinglab_nodes.operating.remote import Newest
from swinglab_nodes.snakeboard.frames import Frames
from swinglab_nodes.snakeboard.poses import grid_message, pose_message, read_grid

MAX_WALL_CELLS = 50_000
_FIELD, _CELL = 40.0, 0.05
"""Without a map, obstacles stand on a square of this side around the first, in such cells."""
_NO_WALLS = Map(np.zeros((4, 4)), 100.0, State(-200.0, -200.0))
"""A planner cannot be told to drop its map, so this stands for none."""


class MapControls:
    """Obstacles go to the planner as a new map on `map`. Another node's map replaces them."""

    def __init__(self, page: Page) -> None:
        self._page, node = page, page.node
        self._heard = [Newest(node, OccupancyGrid, "map", qos) for qos in (NEWEST, LATCHED)]
        names = node.frame("odom"), node.frame("base_link")
        self._frames = Frames(TransformTree(node), *names, State)
        self._frame: Frame = State
        self._frame_name = names[0]
        self._base: Map | None = None
        self._floor: Map | None = None
        self._count, self._publisher = 0, None
        self._own_stamps: list[Any] = []
        self._walls = page.scene.add_point_cloud(
            f"{WORLD}/map", np.zeros((0, 3)), (73, 80, 87), point_size=0.05, precision="float32"
        )
        self._radius = page.gui.add_number("Obstacle (m)", 0.3, min=0.05, max=5.0, step=0.05)
        self._radius.hint = "The radius of the next obstacle"
        clear = page.button("Clear obstacles", self._clear, color="gray")
        page.usable_if(lambda: self._count and page.may_move, clear)
        self._news = Text(page.gui, "No map.")

    def update(self) -> None:
        for grid in filter(None, [each.take() for each in self._heard]):
            if grid.info.map_load_time not in self._own_stamps:
                self._base, self._frame_name = read_grid(grid), grid.header.frame_id
                self._frames.aliases.add(frame_name(self._frame_name))
                self._frame, _ = self._frames.anchor(self._frame_name)
                self._show(self._base, 0)
        place(self._walls, pose_message(self._frame()))

    def add_obstacle(self, x: float, y: float) -> None:
        """At a place in the odometry's frame."""
        at, side = State(x, y).seen_from(self._frame()), round(_FIELD / _CELL)
        corner = State(at.x - _FIELD / 2, at.y - _FIELD / 2)
        floor = self._floor or Map(np.zeros((side, side)), _CELL, corner)
        self._publish(with_disc(floor, at[:2], float(self._radius.value)), self._count + 1)
        self._page.say(f"Placed an obstacle at x {x:.2f} m, y {y:.2f} m.")

    def _clear(self) -> None:
        self._page.require_unlocked()
        self._publish(self._base, 0)
        self._page.say("The obstacles are gone.")

    def _publish(self, floor: Map | None, count: int) -> None:
        node = self._page.node
        grid = grid_message(floor or _NO_WALLS, header(node.now(), self._frame_name))
        grid.info.map_load_time = to_stamp(time.time())
        self._own_stamps = [*self._own_stamps[-9:], grid.info.map_load_time]
        self._publisher = self._publisher or node.create_publisher(OccupancyGrid, "map", LATCHED)
        self._publisher.publish(grid)  # type: ignore[attr-defined]
        self._show(floor, count)

    def _show(self, floor: Map | None, count: int) -> None:
        """The obstacles' outlines, as low walls."""
        self._floor, self._count, self._walls.visible = floor, count, floor is not None
        if floor is None:
            self._news.show("No map.")
            return
        cells = outline(floor)
        cells = cells[:: len(cells) // MAX_WALL_CELLS + 1]
        heights = floor.resolution * np.array([0.5, 1.5, 2.5])
        self._walls.points = np.vstack([np.c_[cells, np.full(len(cells), z)] for z in heights])
        self._walls.point_size = 1.4 * floor.resolution
        depth, width = np.multiply(floor.cells.shape, floor.resolution)
        self._news.show(f"Map: {width:.3g} m by {depth:.3g} m; obstacles placed: {count}.")
