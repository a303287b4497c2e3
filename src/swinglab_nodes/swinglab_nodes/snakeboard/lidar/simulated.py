"""What the simulator publishes of the board's surroundings: `scan`, and the truth on `crowd`."""

import math

import numpy as np
from geometry_msgs.msg import TransformStamped
from sensor_msgs.msg import LaserScan
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from swinglab.snakeboard.contract import Scan
from swinglab.snakeboard.model.board import State
from swinglab.snakeboard.settings import SimulatorParameters
from swinglab.snakeboard.simulation.plant import Plant
from swinglab.snakeboard.simulation.sensors import Drift
from swinglab.snakeboard.simulation.world.scanner import mount_pose
from swinglab_nodes.base.conversions import header
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import LATCHED, RELIABLE
from swinglab_nodes.base.transforms import transform_message
from swinglab_nodes.snakeboard.lidar.markers import crowd_markers
from swinglab_nodes.snakeboard.lidar.scans import scan_message

_CROWD_PERIOD = 0.1


class WorldPublisher:
    """Without a lidar `scan` has no publisher, since the planner would wait for its messages."""

    def __init__(self, node: RobotNode[SimulatorParameters], plant: Plant) -> None:
        self._node, self._plant, settings = node, plant, node.settings
        self._crowd = node.create_publisher(MarkerArray, "crowd", RELIABLE)
        self._is_empty = not (len(plant.crowd) or settings.boxes)
        if settings.lidar.enabled:
            self._scans = node.create_publisher(LaserScan, "scan", RELIABLE)
            mount = TransformStamped(
                header=header(0, node.frame("base_link")),
                child_frame_id=node.frame("laser"),
                transform=transform_message(mount_pose(settings.lidar)),
            )
            static = node.create_publisher(TFMessage, "/tf_static", LATCHED)
            static.publish(TFMessage(transforms=[mount]))
        elif not self._is_empty:
            node.get_logger().warning("the board cannot see people or boxes without lidar:=true")
        self.start_again()

    def start_again(self) -> None:
        """Call this when the board has been put somewhere else."""
        self._drift, self._shown_at = Drift(self._node.settings.noise.drift), -math.inf

    def publish(self, now: float, scan: Scan | None) -> None:
        """`now` is the ROS time of the plant's present."""
        node, plant = self._node, self._plant
        if scan:
            stamped = header(now - (plant.time - scan.time), node.frame("laser"))
            self._scans.publish(scan_message(scan, stamped, 1 / node.settings.lidar.rate))
        if self._is_empty:
            return
        reckoned = State(*self._drift.reckon(np.array(plant.state[:3])).tolist())
        is_due = plant.time > self._shown_at + 0.99 * _CROWD_PERIOD
        if is_due and self._crowd.get_subscription_count():
            self._shown_at, crowd = plant.time, plant.crowd
            # The odometry's frame drifts, so the world is placed from the board.
            world = reckoned.then(State().seen_from(plant.state))
            truth = crowd.places, crowd.radius, plant.world.scenery.boxes
            self._crowd.publish(crowd_markers(*truth, world, header(now, node.frame("odom"))))

    @property
    def gaps(self) -> dict[str, str]:
        """How near the board's circle has come to people and boxes since the last reset (m)."""
        met = self._plant.world.encounters
        gaps = {"least_gap": met.least_gap, "least_box_gap": met.least_box_gap}
        return {name: f"{gap:.3f}" for name, gap in gaps.items() if gap < math.inf}

    @property
    def problem(self) -> str:
        """What the board has run into since then, or empty text."""
        met = self._plant.world.encounters
        hit = {"a person": met.collided, "a box": met.least_box_gap < 0}
        names = " and ".join(name for name, happened in hit.items() if happened)
        return names and f"the board has run into {names}"
