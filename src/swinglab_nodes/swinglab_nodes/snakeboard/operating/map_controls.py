"""The planner's map, and the obstacles that the user adds to it."""

import numpy as np
from builtin_interfaces.msg import Time
from nav_msgs.msg import OccupancyGrid

from swinglab.dashboard import obstacles
from swinglab.errors import InfeasibleError
from swinglab.snakeboard.control.references import Frame
from swinglab.snakeboard.maps.occupancy import OCCUPIED, Map, outline
from swinglab.snakeboard.model.board import State, placed
from swinglab_nodes.base.conversions import header
from swinglab_nodes.base.qos import LATCHED
from swinglab_nodes.base.transforms import frame_name
from swinglab_nodes.dashboard.markers import place
from swinglab_nodes.dashboard.page import WORLD, Page
from swinglab_nodes.dashboard.widgets import NumberField, Text
from swinglab_nodes.operating.remote import Newest
from swinglab_nodes.snakeboard.frames import Frames
from swinglab_nodes.snakeboard.poses import grid_message, pose_message, read_grid

PLANNER = "motion_planner"
MAX_WALL_CELLS = 50_000
_EDITED = Time(nanosec=1)
"""The `map_load_time` of a map that a dashboard has edited, which no map server would give."""


class MapControls:
    """Draws only the map that the planner says it uses. Obstacles go to it as a new `map`.

    They are added to the map that it was given, so that nothing which its lidar saw stays for good.
    """

    def __init__(self, page: Page, frames: Frames) -> None:
        self._page, node = page, page.node
        self._active = Newest(node, OccupancyGrid, "active_map", LATCHED)
        self._given = Newest(node, OccupancyGrid, "given_map", LATCHED)
        self._publisher = node.create_publisher(OccupancyGrid, "map", LATCHED)
        self._odom = node.frame("odom")
        self._frames = frames
        self._frame: Frame = State
        self._drawn: tuple[Map, Frame] | None = None
        self._frame_name, self._count = self._odom, 0
        self._floor: Map | None = None
        self._sent: Map | None = None
        """The last edit, until the planner uses it. A quick second one builds on that."""
        self._walls = page.scene.add_point_cloud(
            f"{WORLD}/map", np.zeros((0, 3)), (73, 80, 87), point_size=0.05, precision="float32"
        )
        hint = "The radius of the next obstacle"
        self._radius = NumberField(page.gui, "Obstacle (m)", 0.3, hint, at_least=0.05, at_most=5)
        clear = page.button("Clear obstacles", self._clear, color="gray")
        page.usable_if(lambda: self._count and page.may_move and page.runs(PLANNER), clear)
        self._news = Text(page.gui, "No map.")
        node.peers.on_restart.append(self._on_restart)

    def update(self) -> None:
        given, active = self._given.take(), self._active.take()
        if given:
            self._take(given)
        if active:
            self._drawn = read_grid(active), self._anchor(active.header.frame_id)
        if given or active:
            self._draw()
        self._news.stale = self._page.lost(PLANNER)
        if self._drawn:
            place(self._walls, pose_message(self._drawn[1]()))

    def add_obstacle(self, x: float, y: float) -> None:
        """At a place in the odometry's frame."""
        if not self._page.runs(PLANNER):
            raise InfeasibleError(f"{PLANNER} is not running, so nothing would avoid an obstacle")
        at = State(x, y).seen_from(self._frame())
        floor = self._sent or self._floor
        floor = None if floor is obstacles.NO_WALLS else floor
        self._publish(obstacles.with_obstacle(floor, at.x, at.y, self._radius.read()))
        self._page.say(f"Placed an obstacle at x {x:.2f} m, y {y:.2f} m.")

    def _on_restart(self, node: str) -> None:
        """A new planner may have no map. One that it has may have come before its sign of life."""
        if node == PLANNER:
            self._sent, self._frame_name, self._frame = None, self._odom, State
            self._show(None, 0)
            self._drawn, self._walls.visible = None, False
            self._given.renew()
            self._active.renew()

    def _clear(self) -> None:
        self._page.require_unlocked()
        if floor := self._sent or self._floor:
            self._publish(obstacles.without_obstacles(floor))
            self._page.say("Cleared the obstacles.")

    def _publish(self, floor: Map) -> None:
        grid = grid_message(floor, header(self._page.node.now(), self._frame_name))
        grid.info.map_load_time, self._sent = _EDITED, floor
        self._publisher.publish(grid)

    def _anchor(self, name: str) -> Frame:
        self._frames.aliases.add(frame_name(name))
        return self._frames.anchor(name)[0]

    def _take(self, grid: OccupancyGrid) -> None:
        floor, self._frame_name = read_grid(grid), grid.header.frame_id
        self._frame = self._anchor(self._frame_name)
        is_edited = grid.info.map_load_time == _EDITED
        if not is_edited or (self._sent and np.array_equal(self._sent.cells, floor.cells)):
            self._sent = None
        if not is_edited:
            self._show(obstacles.editable(floor), 0)
        elif np.array_equal(floor.cells, obstacles.NO_WALLS.cells):
            self._show(None, 0)
        else:
            self._show(floor, obstacles.count_obstacles(floor))

    def _show(self, floor: Map | None, count: int) -> None:
        self._floor, self._count = floor, count
        if floor is None:
            self._news.show("No map.")
            return
        depth, width = np.multiply(floor.cells.shape, floor.resolution)
        self._news.show(f"Map: {width:.3g} m by {depth:.3g} m; obstacles placed: {count}.")

    def _draw(self) -> None:
        """The obstacles' outlines, as low walls. What the lidar alone has mapped has no edge."""
        if not self._drawn:
            return
        floor, _ = self._drawn
        if self._floor:
            cells = outline(floor)
        else:
            occupied = np.argwhere(floor.cells >= OCCUPIED / 2)[:, ::-1]
            cells = placed((occupied + 0.5) * floor.resolution, floor.origin)
        cells = cells[:: len(cells) // MAX_WALL_CELLS + 1]
        heights = floor.resolution * np.array([0.5, 1.5, 2.5])
        self._walls.points = np.vstack([np.c_[cells, np.full(len(cells), z)] for z in heights])
        self._walls.point_size, self._walls.visible = 1.4 * floor.resolution, bool(len(cells))
