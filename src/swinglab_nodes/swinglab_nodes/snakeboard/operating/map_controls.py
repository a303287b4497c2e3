"""The planner's map, and the obstacles that the user adds to it."""

import numpy as np
from builtin_interfaces.msg import Time
from nav_msgs.msg import OccupancyGrid

from swinglab.dashboard import obstacles
from swinglab.errors import InfeasibleError
from swinglab.snakeboard.control.references import Frame
from swinglab.snakeboard.maps.occupancy import Map, outline
from swinglab.snakeboard.model.board import State
from swinglab_nodes.base.conversions import header
from swinglab_nodes.base.qos import LATCHED
from swinglab_nodes.base.transforms import TransformTree, frame_name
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
    """Draws only the map that the planner says it uses. Obstacles go to it as a new `map`."""

    def __init__(self, page: Page) -> None:
        self._page, node = page, page.node
        self._active = Newest(node, OccupancyGrid, "active_map", LATCHED)
        self._publisher = node.create_publisher(OccupancyGrid, "map", LATCHED)
        self._odom = node.frame("odom")
        self._frames = Frames(TransformTree(node), self._odom, node.frame("base_link"), State)
        self._frame: Frame = State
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
        if grid := self._active.take():
            self._take(grid)
        self._news.stale = self._page.lost(PLANNER)
        place(self._walls, pose_message(self._frame()))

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

    def _take(self, grid: OccupancyGrid) -> None:
        floor, self._frame_name = read_grid(grid), grid.header.frame_id
        self._frames.aliases.add(frame_name(self._frame_name))
        self._frame, _ = self._frames.anchor(self._frame_name)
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
