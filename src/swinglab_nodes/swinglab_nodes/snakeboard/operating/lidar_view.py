"""The lidar's scan, the people that the planner tracks, and the simulator's true crowd."""

import math
import time
from collections import deque

import numpy as np
from nav_msgs.msg import Odometry
from sensor_msgs.msg import LaserScan
from visualization_msgs.msg import Marker, MarkerArray

from swinglab.arrays import Array
from swinglab.errors import SwinglabError
from swinglab.snakeboard.model.board import State
from swinglab.snakeboard.pictures.returns import beam_ends
from swinglab_nodes.base.conversions import to_seconds
from swinglab_nodes.base.transforms import frame_name
from swinglab_nodes.dashboard.markers import Markers
from swinglab_nodes.dashboard.page import WORLD, Page
from swinglab_nodes.dashboard.widgets import Text
from swinglab_nodes.operating.remote import Newest
from swinglab_nodes.snakeboard.frames import Frames, solid
from swinglab_nodes.snakeboard.lidar.scans import read_scan
from swinglab_nodes.snakeboard.poses import read_pose

MAX_POINTS = 2000
_SCAN_COLOUR = (214, 60, 245)
_SILENCE = 3.0
"""A scan is taken off the page when none has followed it for this long (s)."""
_PAST_POSES = 100
_CLEAR = MarkerArray(markers=[Marker(action=Marker.DELETEALL)])


class LidarView:
    """Draws nothing that is out of date: an old scan or track would pass for a clear floor."""

    def __init__(self, page: Page, frames: Frames) -> None:
        self._page, self._frames, node = page, frames, page.node
        self._scans = Newest(node, LaserScan, "scan")
        self._markers = {
            sender: (Newest(node, MarkerArray, topic), Markers(page.scene, lambda _: WORLD))
            for sender, topic in (("motion_planner", "people"), ("simulator", "crowd"))
        }
        self._track: deque[tuple[float, ...]] = deque(maxlen=_PAST_POSES)
        """The board's last stamps and poses."""
        self._heard_at = math.inf
        self._cloud = page.scene.add_point_cloud(
            f"{WORLD}/scan",
            np.zeros((0, 3)),
            _SCAN_COLOUR,
            point_size=0.07,
            point_shape="circle",
            precision="float32",
            visible=False,
        )
        self._news = Text(page.gui)

    def hear_pose(self, odometry: Odometry) -> None:
        """Keep the board's pose, since it turns too fast to draw a scan from a later one."""
        stamp = to_seconds(odometry.header.stamp)
        if self._track and stamp <= self._track[-1][0]:
            self._track.clear()
        try:
            self._track.append((stamp, *read_pose(odometry.pose.pose, "the board")[:3]))
        except SwinglabError:
            self._track.clear()

    def update(self) -> None:
        for sender, (topic, markers) in self._markers.items():
            if array := _CLEAR if self._page.lost(sender) else topic.take():
                markers.hear(array)
            markers.draw(self._page.node.now())
        if self._track and (message := self._scans.take()):
            self._heard_at = time.monotonic()
            try:
                points = self._points(message)
            except SwinglabError as error:
                self._hide(f"The scan cannot be drawn: {error}.")
            else:
                self._cloud.points = points[:: len(points) // MAX_POINTS + 1].astype(np.float32)
                self._cloud.visible = True
                self._news.show("")
        elif time.monotonic() > self._heard_at + _SILENCE:
            self._hide("The scan has fallen silent.")

    def _hide(self, reason: str) -> None:
        self._cloud.visible = False
        self._news.show(reason)

    def _points(self, message: LaserScan) -> Array:
        """Rows of x, y and z in the odometry's frame."""
        times, x, y, theta = np.array(self._track).T
        track, name = (x, y, np.unwrap(theta)), message.header.frame_id

        def poses(at: Array) -> Array:
            return np.array([np.interp(at, times, each) for each in track])

        stamp = to_seconds(message.header.stamp) or times[-1]
        if (mount := self._frames.mount(name)) is None:
            board = State(*poses(np.array(stamp)))
            in_odom, _ = self._frames.dated(frame_name(name))
            mount = np.asarray(np.linalg.solve(solid(board), in_odom), float)
        ends = beam_ends(read_scan(message, stamp, mount), poses)
        return np.c_[ends, np.full(len(ends), mount[2, 3])]
