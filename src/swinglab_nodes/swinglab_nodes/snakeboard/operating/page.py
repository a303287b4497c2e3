"""The snakeboard's page: goals, driving, gaits, the map and the lidar."""

import math
import time
from collections import deque
from functools import partial
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from nav_msgs.msg import Odometry, Path
from viser.transforms import SE3

from swinglab.dashboard.speedometer import Speedometer
from swinglab.errors import InfeasibleError
from swinglab.snakeboard.config import CONFIG
from swinglab.snakeboard.model.board import State
from swinglab.snakeboard.settings import PlannerParameters
from swinglab_msgs.action import FollowPath, Move
from swinglab_msgs.msg import Stop
from swinglab_nodes.base.conversions import header, to_seconds
from swinglab_nodes.base.qos import LATCHED, RELIABLE
from swinglab_nodes.base.transforms import TransformTree, frame_name
from swinglab_nodes.dashboard.markers import coordinates, place, segments
from swinglab_nodes.dashboard.page import WORLD, Page
from swinglab_nodes.dashboard.widgets import NumberField, Plot, Text
from swinglab_nodes.operating.remote import Newest
from swinglab_nodes.snakeboard.frames import Frames
from swinglab_nodes.snakeboard.operating.gait_controls import GAIT, GaitControls
from swinglab_nodes.snakeboard.operating.lidar_view import LidarView
from swinglab_nodes.snakeboard.operating.map_controls import PLANNER, MapControls
from swinglab_nodes.snakeboard.operating.stopping import SnakeboardStopper
from swinglab_nodes.snakeboard.poses import stamped_pose

MAX_CRUMBS = 2000
CRUMB_SPACING = 0.05
SAMPLE_PERIOD = 0.2
PLOT_POINTS = 300
_STALE_AFTER = 1.5
_RECENTRING_TIME = 1.0
_GREEN = (43, 138, 62)
_DIRECTIONS = {"Forward": (1, 0), "Left": (1, 1), "Right": (1, -1), "Back": (-1, 0)}
_HANDHELD = "The hand controller commands this board."
_GOALS = {
    "move": "Riding to a goal",
    "goal_pose": "Riding to a goal",
    "follow_path": "Riding a path",
    "navigate_to_pose": "Riding to a goal",
    "navigate_through_poses": "Riding through waypoints",
}
"""The planner's commanders that have a path."""
_PATH_LEAD = 1.0
"""Seconds by which a path may come before the sign of life that tells of its goal."""


class SnakeboardPage(Page):
    camera = ((-0.3, -2.7, 2.2), (0.3, 0.0, 0.0))
    arbiters = (PLANNER, "gait_generator", "picaxe_bridge")
    doings = _GOALS | {
        "cmd_vel": "Driving by cmd_vel",
        "joy": "Driving by the joystick",
        GAIT: "Playing a gait",
        "planned_trajectory": "Playing a trajectory",
        "the knobs": "Following the hand controller",
    }

    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        node, self._settings = self.node, self.load(CONFIG, PlannerParameters)
        self.stopper = SnakeboardStopper(node, node.peers, self._settings.joints)
        self.add_action(Move, "move", _progress)
        self.add_action(FollowPath, "follow_path", _progress)
        self._odometry = Newest(node, Odometry, "odom")
        self._estimate = Newest(node, Odometry, "estimate")
        self._planned_path = Newest(node, Path, "planned_path", LATCHED)
        node.subscribe(Stop, "stops", self._hear_stop)
        self._crumbs: deque[np.ndarray] = deque(maxlen=MAX_CRUMBS)
        self._speedometer = Speedometer()
        names = node.frame("odom"), node.frame("base_link")
        self._frames = Frames(TransformTree(node), *names, State)
        self._ridden_goal: PoseStamped | None = None
        """A goal of this page's, from when the planner says that it has started."""
        self._has_own_odometry = False
        self._estimated_at = self._planned_at = -math.inf
        self._first_stamp = math.nan
        self._sampled_at = self._located_at = self._reset_at = -math.inf

        self.say("Pick a gait, or click the floor to set a goal.")
        self._readout = Text(self.gui, "Waiting for odometry.")
        self._notice = Text(self.gui)
        self._lidar = LidarView(self, self._frames)
        self.simulator_only(self.button("Reset", self._reset, color="gray"))
        self._gaits = GaitControls(self)
        self._commanding = [self._gaits.folder, self._add_goal_controls(), self._add_driving()]
        self._add_view()
        self.on_click(SE3.identity, self._click)

    def on_stop(self) -> None:
        self._gaits.moved = False

    def update(self) -> None:
        self._locate()
        self._readout.stale = time.monotonic() > self._located_at + _STALE_AFTER
        if (handheld := self._handheld) and self._gaits.folder.visible:
            self.say("")
        self._notice.show(_HANDHELD if handheld else "")
        for folder in self._commanding:
            folder.visible = not handheld
        self._show_ride()
        self._trail.visible = self._show_trail.value
        self._lidar.update()
        self._map.update()
        self._gaits.update()

    @property
    def _handheld(self) -> bool:
        return "picaxe_bridge" in self.node.peers.names and not self.runs("gait_generator")

    def _locate(self) -> None:
        """Odometry of a sensor's frame is not the board's, so the planner's estimate stands in."""
        odometry, estimate, now = self._odometry.take(), self._estimate.take(), time.monotonic()
        if odometry:
            child = frame_name(odometry.child_frame_id)
            self._has_own_odometry = child in ("", self.node.frame("base_link"))
        if estimate and not self._has_own_odometry:
            self._estimated_at = now
            self._show_board(estimate)
        elif odometry and (self._has_own_odometry or now > self._estimated_at + _STALE_AFTER):
            self._show_board(odometry)

    def _show_ride(self) -> None:
        """The path is shown for as long as the planner rides to a goal, whoever sent that."""
        riding = self.activity.commander_of(PLANNER) in _GOALS and self.activity.state == "running"
        if path := self._planned_path.take():
            self._plan.points = segments(coordinates([each.pose.position for each in path.poses]))
            self._planned_at = time.monotonic()
        is_over = not riding and self.runs(PLANNER)
        if is_over and time.monotonic() > self._planned_at + _PATH_LEAD:
            self._plan.points, self._planned_at = np.zeros((0, 2, 3), np.float32), math.inf
        if not riding:
            self._ridden_goal = None
        elif self._ridden_goal:
            place(self._goal, self._ridden_goal.pose)
        self._plan.visible, self._goal.visible = riding, self._ridden_goal is not None

    def _add_goal_controls(self) -> Any:
        with self.gui.add_folder("Goal and map", order=self._gaits.folder.order - 0.5) as folder:
            self._clicks = self.gui.add_dropdown("A click sets", ("a goal", "an obstacle"))
            self._goal_fields = [
                NumberField(self.gui, label, value)
                for label, value in (("x (m)", 1.0), ("y (m)", 0.0), ("Heading (rad)", 0.0))
            ]
            go = self.button("Go", self._go, moves=True)
            self.usable_if(partial(self.runs, PLANNER), go)
            self._map = MapControls(self, self._frames)
        return folder

    def _add_driving(self) -> Any:
        kind = TwistStamped if self._settings.stamped_cmd_vel else Twist
        publisher = self.node.create_publisher(kind, "cmd_vel", RELIABLE)

        def send(forward: int, left: int) -> None:
            twist = Twist()
            twist.linear.x = forward * speed.read() if forward else 0.0
            twist.angular.z = left * turn.read() if left else 0.0
            stamped = TwistStamped(header=header(self.node.now()), twist=twist)
            publisher.publish(stamped if kind is TwistStamped else twist)

        with self.gui.add_folder("Drive", expand_by_default=False) as folder:
            top = self._settings.limits.speed
            speed = NumberField(self.gui, "Speed (m/s)", min(0.5, top), above=0, at_most=top)
            turn = NumberField(self.gui, "Turn (rad/s)", 0.3, at_least=0, at_most=5)
            for label, signs in _DIRECTIONS.items():
                button = self.gui.add_button(label, hint="Hold it down")
                # A new press starts with a zero, which the planner takes for a pause.
                self.on_hold(button, partial(send, 0, 0), partial(send, *signs))
                self.usable_if(partial(self.runs, PLANNER), button)
        return folder

    def _add_view(self) -> None:
        self._view = self.gui.add_dropdown("Camera", ("following", "fixed"))
        self._show_trail = self.gui.add_checkbox("Crumb trail", True)
        self._speed = Plot(self.gui, "Time (s)", "Speed (m/s)", PLOT_POINTS)
        self._trail = self.scene.add_point_cloud(
            f"{WORLD}/crumbs",
            np.zeros((0, 3)),
            (230, 119, 0),
            point_size=0.04,
            point_shape="circle",
            precision="float32",
        )
        self._plan = self.scene.add_line_segments(
            f"{WORLD}/plan", np.zeros((0, 2, 3)), _GREEN, thickness=0.015
        )
        arrow = np.array([[(0, 0, 0.03), (0.5, 0, 0.03)]])
        self._goal = self.scene.add_arrows(f"{WORLD}/goal", arrow, _GREEN, visible=False)

    def _show_board(self, odometry: Odometry) -> None:
        place(self.model.base, odometry.pose.pose)
        self._lidar.hear_pose(odometry)
        position, self._located_at = self.model.base.position * (1, 1, 0), time.monotonic()
        if just_reset := self._located_at < self._reset_at + _RECENTRING_TIME:
            self._crumbs.clear()
            self._speedometer.reset()
        if self._view.value == "following" or just_reset:
            # Moving the world leaves the camera to the mouse.
            self.world.position, self.grid.position = -position, np.round(position)
        stamp = to_seconds(odometry.header.stamp)
        if not stamp >= self._first_stamp:
            self._first_stamp = stamp
        if abs(stamp - self._sampled_at) < SAMPLE_PERIOD:
            return
        self._sampled_at, velocity = stamp, odometry.twist.twist.linear
        speed = self._speedometer.read(
            stamp, position.tolist(), (velocity.x, velocity.y, velocity.z)
        )
        self._speed.add(stamp - self._first_stamp, speed)
        self._speed.draw()
        self._readout.show(f"x {position[0]:.2f} m, y {position[1]:.2f} m, speed {speed:.2f} m/s")
        if not self._crumbs or np.linalg.norm(position - self._crumbs[-1]) > CRUMB_SPACING:
            self._crumbs.append(position)
            self._trail.points = np.add(self._crumbs, (0, 0, 0.02))

    def _click(self, x: float, y: float) -> None:
        """A goal's heading faces away from where the board is now."""
        if self._handheld:
            raise InfeasibleError(_HANDHELD)
        self.require_unlocked()
        if self._clicks.value == "an obstacle":
            self._map.add_obstacle(x, y)
            return
        self.require_may_move()
        heading = math.atan2(y - self.model.base.position[1], x - self.model.base.position[0])
        for field, value in zip(self._goal_fields, (x, y, heading), strict=True):
            field.fill(round(value, 2))
        self._go()

    def _go(self) -> None:
        def done(_: Any) -> None:
            if self._ridden_goal is goal:
                self._ridden_goal = None

        def show(feedback: Any) -> None:
            if _progress(feedback):
                self._ridden_goal = goal

        wanted = State(*(field.read() for field in self._goal_fields))
        goal = stamped_pose(wanted, header(0.0, self.node.frame("odom")))
        self.send("move", Move.Goal(pose=goal), done, show)

    def _hear_stop(self, stop: Stop) -> None:
        if stop.kind == Stop.RESET:
            self.end_holds()
            self._reset_at = time.monotonic()

    def _reset(self) -> None:
        self.begin()
        self.on_stop()
        self.remote.call("reset", self.tell)


def _progress(feedback: Any) -> str:
    """A goal that is still being checked has none."""
    return (
        ""
        if feedback.phase == "planning"
        else f"{feedback.phase}, {feedback.remaining:.2f} m to go"
    )
