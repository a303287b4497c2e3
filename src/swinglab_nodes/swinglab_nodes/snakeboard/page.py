"""The snakeboard's page: the control panel of the thesis's section 8."""

import math
import time
from collections import deque
from typing import Any

import numpy as np
import viser
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import OccupancyGrid, Odometry, Path
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter
from viser.transforms import SE3

from swinglab.snakeboard.config import CONFIG
from swinglab.snakeboard.control.references import Frame
from swinglab.snakeboard.maps.occupancy import outline
from swinglab.snakeboard.model.board import JOINTS, State
from swinglab.snakeboard.model.gait import RATIOS
from swinglab.snakeboard.settings import GeneratorParameters
from swinglab_msgs.action import Move
from swinglab_msgs.msg import Gait
from swinglab_nodes.base.conversions import to_seconds
from swinglab_nodes.base.qos import LATCHED, NEWEST
from swinglab_nodes.base.transforms import TransformTree, frame_name
from swinglab_nodes.dashboard.markers import coordinates, place, segments
from swinglab_nodes.dashboard.page import WORLD, Page
from swinglab_nodes.dashboard.remote import Handler, Newest
from swinglab_nodes.dashboard.widgets import Plot, Text, move_slider
from swinglab_nodes.snakeboard.frames import Frames
from swinglab_nodes.snakeboard.poses import pose_message, read_grid

MAX_CRUMBS = 2000
MAX_WALL_CELLS = 50_000
CRUMB_SPACING = 0.05
SAMPLE_PERIOD = 0.2
PLOT_POINTS = 300
TOP_FREQUENCY = 5.0
_SET_GAIT = "gait_generator/set_parameters_atomically"
_HANDS_OFF = 1.0
"""Seconds after a slider was last dragged until the sliders follow the active gait again."""


class SnakeboardPage(Page):
    camera = ((-0.3, -2.7, 2.2), (0.3, 0.0, 0.0))

    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        self.remote.add_service(SetParametersAtomically, _SET_GAIT)
        self.remote.add_action(Move, "move")
        self._odometry = Newest(self.node, Odometry, "odom")
        self._estimate = Newest(self.node, Odometry, "estimate")
        self._maps = [Newest(self.node, OccupancyGrid, "map", qos) for qos in (LATCHED, NEWEST)]
        self._map_frame: Frame = State
        names = self.node.frame("odom"), self.node.frame("base_link")
        self._frames = Frames(TransformTree(self.node), *names, State)
        self._odometry_heard = False
        self._active_gait = Newest(self.node, Gait, "active_gait", LATCHED)
        self._planned_path = Newest(self.node, Path, "planned_path", LATCHED)
        self._crumbs: deque[np.ndarray] = deque(maxlen=MAX_CRUMBS)
        self._first_stamp, self._sampled_at, self._dragged_at = math.nan, -math.inf, -math.inf
        self._sliders_moved = False

        self.say("Pick a gait, drag a slider, or click the floor to set a goal.")
        self.simulator_only(self.button("Reset", self._reset))
        self._add_gait_controls()
        self._add_view()
        self.on_click(SE3.identity, self._go_to, moves=True)

    def stop(self) -> None:
        """The planner can brake the board. Without it, the joints stop and the board coasts."""
        self._sliders_moved = False
        if self.remote.offers("move"):
            self.remote.send("move", Move.Goal(), self.tell, lambda _: self.say("Braking…"))
        else:
            self._set_gait({"mode": "stop"}, "The joints have stopped.")

    def update(self) -> None:
        if odometry := self._odometry.take():
            self._odometry_heard = True
            self._show_board(odometry)
        elif not self._odometry_heard and (estimate := self._estimate.take()):
            self._show_board(estimate)
        for grid in filter(None, [each.take() for each in self._maps][::-1]):
            self._show_map(grid)
        place(self._walls, pose_message(self._map_frame()))
        if path := self._planned_path.take():
            self._plan.points = segments(coordinates([each.pose.position for each in path.poses]))
        if self._sliders_moved:
            self._sliders_moved = False
            values = {name: float(slider.value) for name, slider in self._sliders.items()}
            self._set_gait(values, "Playing the sliders.")
        elif time.monotonic() > self._dragged_at + _HANDS_OFF and (
            gait := self._active_gait.take()
        ):
            self._show_gait(gait)
        self._trail.visible = self._show_trail.value

    def _add_gait_controls(self) -> None:
        settings = self.load(CONFIG, GeneratorParameters)
        presets = self.gui.add_button_group("Gait", [*RATIOS, "stable"])
        self.on_input(presets, lambda: self._play_preset(presets.value), moves=True)
        self._sliders = {}
        for quantity, unit in (("amplitude", "rad"), ("frequency", "rad/s"), ("phase", "rad")):
            with self.gui.add_folder(f"{quantity.title()} ({unit})"):
                for joint, limit in zip(JOINTS, settings.limits.angles, strict=True):
                    name = f"{joint}.{quantity}"
                    tops = {"amplitude": limit, "frequency": TOP_FREQUENCY, "phase": math.pi}
                    value = settings.flat()[name]
                    top = max(math.floor(tops[quantity] * 100) / 100, abs(value))
                    bottom = 0.0 if quantity == "frequency" else -top
                    slider = self.gui.add_slider(joint.title(), bottom, top, 0.01, value, marks=())
                    self.on_input(slider, self._note_drag, moves=True)
                    self._sliders[name] = slider

    def _add_view(self) -> None:
        self._view = self.gui.add_dropdown("Camera", ("following", "fixed"))
        self._show_trail = self.gui.add_checkbox("Crumb trail", True)
        self._speed = Plot(self.gui, "Time (s)", "Speed (m/s)", PLOT_POINTS)
        self._readout = Text(self.gui)
        self._trail = self.scene.add_point_cloud(
            f"{WORLD}/crumbs",
            np.zeros((0, 3)),
            (230, 119, 0),
            point_size=0.04,
            point_shape="circle",
            precision="float32",
        )
        self._walls = self.scene.add_point_cloud(
            f"{WORLD}/map", np.zeros((0, 3)), (73, 80, 87), point_size=0.05, precision="float32"
        )
        self._map_news = Text(self.gui)
        self._plan = self.scene.add_line_segments(
            f"{WORLD}/plan", np.zeros((0, 2, 3)), (43, 138, 62), thickness=0.015
        )
        self._goal: viser.SceneNodeHandle = self.scene.add_arrows(
            f"{WORLD}/goal",
            np.array([[(0, 0, 0.03), (0.5, 0, 0.03)]]),
            (43, 138, 62),
            visible=False,
        )

    def _show_board(self, odometry: Odometry) -> None:
        place(self.model.base, odometry.pose.pose)
        position = self.model.base.position * (1, 1, 0)
        if self._view.value == "following":  # moving the world leaves the camera to the mouse
            self.world.position, self.grid.position = -position, np.round(position)
        stamp = to_seconds(odometry.header.stamp)
        if not stamp >= self._first_stamp:
            self._first_stamp = stamp
        if abs(stamp - self._sampled_at) < SAMPLE_PERIOD:
            return
        self._sampled_at, speed = stamp, odometry.twist.twist.linear.x
        self._speed.add(stamp - self._first_stamp, speed)
        self._speed.draw()
        self._readout.show(f"x {position[0]:.2f} m, y {position[1]:.2f} m, speed {speed:.2f} m/s")
        if not self._crumbs or np.linalg.norm(position - self._crumbs[-1]) > CRUMB_SPACING:
            self._crumbs.append(position)
            self._trail.points = np.add(self._crumbs, (0, 0, 0.02))

    def _show_map(self, grid: OccupancyGrid) -> None:
        """The obstacles' outlines, as low walls."""
        floor = read_grid(grid)
        self._frames.aliases.add(frame_name(grid.header.frame_id))
        self._map_frame, _ = self._frames.anchor(grid.header.frame_id)
        cells = outline(floor)
        cells = cells[:: len(cells) // MAX_WALL_CELLS + 1]
        heights = floor.resolution * np.array([0.5, 1.5, 2.5])
        self._walls.points = np.vstack([np.c_[cells, np.full(len(cells), z)] for z in heights])
        self._walls.point_size = 1.4 * floor.resolution
        depth, width = np.multiply(floor.cells.shape, floor.resolution)
        self._map_news.show(f"Map: {width:.3g} m by {depth:.3g} m")

    def _show_gait(self, gait: Gait) -> None:
        if gait.mode in ("custom", *RATIOS):
            for name, slider in self._sliders.items():
                joint, quantity = name.split(".")
                move_slider(slider, float(getattr(gait, quantity)[JOINTS.index(joint)]))
        if gait.mode not in ("plan", "stop"):
            self._forget_goal()

    def _note_drag(self) -> None:
        self._sliders_moved, self._dragged_at = True, time.monotonic()

    def _play_preset(self, mode: str) -> None:
        self._set_gait({"mode": mode}, f"Playing the {mode} gait.")

    def _set_gait(self, values: dict[str, Any], news: str) -> None:
        def answered(answer: Any) -> None:
            self.say(answer.result.reason or news, answer.result.successful)

        self._request_gait(values, answered)

    def _request_gait(self, values: dict[str, Any], then: Handler) -> None:
        changes = [Parameter(k, value=v).to_parameter_msg() for k, v in values.items()]
        self.remote.call(_SET_GAIT, then, parameters=changes)

    def _go_to(self, x: float, y: float) -> None:
        """Move to a point, to arrive facing away from where the board is now."""
        heading = math.atan2(y - self.model.base.position[1], x - self.model.base.position[0])
        goal = PoseStamped()
        goal.header.frame_id = self.node.frame("odom")
        goal.pose.position.x, goal.pose.position.y = x, y
        goal.pose.orientation.z = math.sin(heading / 2)
        goal.pose.orientation.w = math.cos(heading / 2)
        self.remote.send("move", Move.Goal(pose=goal), self.tell, self._show_progress)
        place(self._goal, goal.pose)
        self._goal.visible = True

    def _show_progress(self, feedback: Any) -> None:
        self.say(f"{feedback.phase.title()}: {feedback.remaining:.2f} m to go.")

    def _forget_goal(self) -> None:
        self._goal.visible, self._plan.points = False, np.zeros((0, 2, 3), np.float32)

    def _reset(self) -> None:
        """Stop the joints first: a halt that arrived after the reset would move the board."""

        def stopped(_: Any) -> None:
            self.remote.call("reset", done)

        def done(answer: Any) -> None:
            self._crumbs.clear()
            self._forget_goal()
            self.tell(answer)

        if self.remote.offers(_SET_GAIT):
            self._request_gait({"mode": "stop"}, stopped)
        else:
            stopped(None)
