"""From the topic `scan` to the pilot, and from there to `people`."""

import time
from collections.abc import Callable

from sensor_msgs.msg import LaserScan
from visualization_msgs.msg import MarkerArray

from swinglab.errors import InputError, SwinglabError
from swinglab.snakeboard.control.pilot import Pilot
from swinglab.snakeboard.control.safety.scan_watch import ScanWatch
from swinglab.snakeboard.perception.movers import NOBODY
from swinglab.snakeboard.settings import PlannerParameters
from swinglab_nodes.base.conversions import header
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import RELIABLE, SENSOR
from swinglab_nodes.base.transforms import frame_name
from swinglab_nodes.snakeboard.lidar.markers import mover_markers
from swinglab_nodes.snakeboard.lidar.scans import read_scan
from swinglab_nodes.snakeboard.sensing import Sensing

_TICK = 0.1


class ScanFeed:
    """`on_scan` hears of each scan that is used, and `on_fault` why a ride must be braked.

    Attributes:
        watch: Whether the board may ride, as far as its lidar goes.
    """

    def __init__(
        self,
        node: RobotNode[PlannerParameters],
        pilot: Pilot,
        sensing: Sensing,
        on_scan: Callable[[], None],
        on_fault: Callable[[str], None],
    ) -> None:
        self._node, self._pilot, self._sensing = node, pilot, sensing
        self._on_scan, self._on_fault = on_scan, on_fault
        self._topic, use = node.resolve_topic_name("scan"), node.settings.use_scan
        self.watch = ScanWatch(pilot, self._topic, node.settings.peer_timeout, time.monotonic)
        self.watch.is_expected = use == "always"
        self._people = node.create_publisher(MarkerArray, "people", RELIABLE)
        self._shown_at: float | None = None
        self._told = ""
        if use != "never":
            node.subscribe(LaserScan, "scan", self._hear, SENSOR)
            node.every(_TICK, self._tick)
            node.diagnostics.warnings.append(lambda: self.watch.fault)

    def _hear(self, message: LaserScan) -> None:
        try:
            self._use(message)
        except SwinglabError as error:
            self.watch.refuse(str(error))
            self._tell_fault()
            raise

    def _use(self, message: LaserScan) -> None:
        sensing = self._sensing
        if not (name := frame_name(message.header.frame_id)):
            raise InputError("it names no frame")
        if (moment := sensing.moment(message.header)) is None or not self._pilot.estimator.ready:
            return
        self._pilot.hear_scan(read_scan(message, moment, sensing.sensor_mount(name, moment)))
        self.watch.hear()
        if problem := self._pilot.surroundings.problem:
            raise InputError(problem)
        self._on_scan()

    def _tick(self) -> None:
        if self._node.settings.use_scan == "auto":
            self.watch.is_expected = bool(self._node.count_publishers(self._topic))
        self.watch.tick()
        self._tell_fault()
        self._show_people()

    def _tell_fault(self) -> None:
        before, self._told = self._told, self.watch.fault
        if self._told and not before:
            self._node.get_logger().warning(self._told)
            self._on_fault(self._told)
        elif before and self.watch.is_flowing and not self._told:
            self._node.get_logger().info(f"{self._topic} is in use")

    def _show_people(self) -> None:
        surroundings, sensing = self._pilot.surroundings, self._sensing
        heard_at = surroundings.heard_at if self.watch.is_flowing else None
        if heard_at != self._shown_at and self._people.get_subscription_count():
            self._shown_at, movers = heard_at, NOBODY if heard_at is None else surroundings.movers
            stamp = self._node.now() if heard_at is None else sensing.origin + heard_at
            self._people.publish(mover_markers(movers, header(stamp, sensing.frames.odom)))
