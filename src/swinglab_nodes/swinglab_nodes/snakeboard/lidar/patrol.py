"""The demo's patrol: round a hall with Nav2's action, past a person and a box that is on no map."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from ament_index_python.packages import get_package_share_path
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Odometry
from rclpy.qos import QoSProfile
from sensor_msgs.msg import JointState, LaserScan
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from swinglab import snakeboard
from swinglab.arrays import Array
from swinglab.cli.console import progress
from swinglab.snakeboard.config import CONFIG
from swinglab.snakeboard.model.board import State, placed
from swinglab.snakeboard.planning.waypoints import passes
from swinglab.snakeboard.settings import SimulatorParameters
from swinglab.snakeboard.simulation.world.settings import BOX, rows
from swinglab.snakeboard.simulation.world.sightings import Moment, Sightings
from swinglab.snakeboard.simulation.world.world import Encounters
from swinglab_nodes.base.conversions import header, successful, to_seconds
from swinglab_nodes.client import Client
from swinglab_nodes.snakeboard.goals.navigation import THROUGH_POSES, navigation_actions, poses_of
from swinglab_nodes.snakeboard.lidar.scans import read_scan
from swinglab_nodes.snakeboard.poses import read_ride, stamped_pose

_CONFIG = get_package_share_path("swinglab_bringup") / "config"
SCENE, HALL = _CONFIG / "snakeboard-patrol.yaml", _CONFIG / "maps" / "hall.yaml"
ARGUMENTS = {"use_sim_time": True, "speed": 5, "params_file": SCENE, "map": HALL, "lidar": True}
VIA, GOAL = np.array([(6.8, 0.3), (7.0, 4.4)]), State(0.3, 4.6, math.pi)
_VIA_TOLERANCE, _GOAL_TOLERANCE = 0.3, 0.05
_TIMEOUT, _KEPT = 240.0, 100_000
_EVERY_MESSAGE = QoSProfile(depth=1000)


class Patrol:
    """A client of a launch with `ARGUMENTS`, which judges the ride by what the simulator says.

    Attributes:
        feedback: The action's feedback messages.
    """

    def __init__(self, client: Client) -> None:
        self._client, self._scene = client, CONFIG.load(SimulatorParameters, SCENE)
        topics = {"odom": Odometry, "joint_states": JointState, "scan": LaserScan}
        topics |= {"crowd": MarkerArray, "people": MarkerArray, "/diagnostics": DiagnosticArray}
        self._heard = {
            name: client.watch(kind, name, _EVERY_MESSAGE, _KEPT) for name, kind in topics.items()
        }
        self.feedback: list[Any] = []

    def ride(self, plot: Path | None = None) -> dict[str, Any]:
        """Start the scene again and ride it. This raises an InfeasibleError if the goal fails."""
        client, action = self._client, navigation_actions()[THROUGH_POSES]
        goal, stops = action.Goal(), [*(State(*each) for each in VIA.tolist()), GOAL]
        poses_of(goal).extend(stamped_pose(each, header(0, "map")) for each in stops)
        # The first goal waits for discovery, so one that is refused goes before the scene starts.
        client.send(action, THROUGH_POSES, action.Goal(), timeout=_TIMEOUT).result(_TIMEOUT)
        self._start_scene()
        with progress("patrolling") as update:

            def hear(feedback: Any) -> None:
                self.feedback.append(feedback)
                length = max(each.distance_remaining for each in self.feedback)
                update(length - feedback.distance_remaining, length)

            running = client.send(action, THROUGH_POSES, goal, on_feedback=hear, timeout=_TIMEOUT)
            successful(running.result(_TIMEOUT))
        ride, began = read_ride(*(list(self._heard[n].messages) for n in ("odom", "joint_states")))
        floor, met = snakeboard.read_map(HALL), self._encounters()
        if plot:
            sightings = Sightings(rows(self._scene.boxes, BOX), met, self._moments(ride, began))
            snakeboard.plot_ride(ride, plot, goal=GOAL, floor=floor, via=VIA, sightings=sightings)
        track = np.c_[ride.x, ride.y]
        passed, miss = passes(track, VIA, _VIA_TOLERANCE), math.dist(track[-1], GOAL[:2])
        wall_gap = float(floor.clearance(track).min()) - self._scene.board.footprint
        is_unharmed = min(met.least_gap, met.least_box_gap, wall_gap) > 0
        return {
            "success": is_unharmed and len(passed) == len(VIA) and miss <= _GOAL_TOLERANCE,
            "duration": to_seconds(self.feedback[-1].navigation_time),
            "miss": miss,
            "waypoint_misses": [each.miss for each in passed],
            "waypoint_speeds": [abs(float(ride.speed[int(each.row)])) for each in passed],
            "person_gap": met.least_gap,
            "box_gap": met.least_box_gap,
            "wall_gap": wall_gap,
            "plot": plot,
        }

    def _start_scene(self) -> None:
        """The person's walk counts from the reset, so the planner must be ready before that."""
        heard = self._heard
        heard["people"].wait(timeout=_TIMEOUT)
        heard["crowd"].wait(timeout=_TIMEOUT)
        self._client.call(Trigger, "reset", timeout=_TIMEOUT)
        reset_at = to_seconds(heard["odom"].messages[-1].header.stamp)
        heard["odom"].wait(lambda now: to_seconds(now.header.stamp) > reset_at + 0.5, _TIMEOUT)
        for watch in heard.values():
            watch.messages.clear()

    def _encounters(self) -> Encounters:
        """From a report that the simulator has made since the ride ended."""
        reports, ended = self._heard["/diagnostics"], self._heard["odom"].messages[-1].header.stamp
        report = reports.wait(
            lambda each: (
                "simulator" in each.status[0].name
                and to_seconds(each.header.stamp) >= to_seconds(ended)
            ),
            _TIMEOUT,
        )
        values = {each.key: float(each.value) for each in report.status[0].values}
        return Encounters(least_gap=values["least_gap"], least_box_gap=values["least_box_gap"])

    def _moments(self, ride: "snakeboard.Ride", began: float) -> list[Moment]:
        """The true people, with the scan and the predicted paths that were nearest in time."""
        scans, tracked = (list(self._heard[name].messages) for name in ("scan", "people"))
        scanned_at = np.array([to_seconds(each.header.stamp) - began for each in scans])
        tracked_at = np.array([_stamp(each) - began for each in tracked])
        moments = []
        for crowd in self._heard["crowd"].messages:
            time = _stamp(crowd) - began
            people = [each.pose.position for each in crowd.markers if each.ns == "people"]
            lines = tracked[np.argmin(abs(tracked_at - time))].markers
            paths = [(end.x, end.y) for each in lines for end in each.points]
            scan = int(np.argmin(abs(scanned_at - time)))
            returns = self._returns(scans[scan], ride, scanned_at[scan])
            places = np.array([(each.x, each.y) for each in people])
            moments.append(Moment(time, places, returns, np.reshape(paths, (-1, 2, 2))))
        return moments

    def _returns(self, message: LaserScan, ride: "snakeboard.Ride", time: float) -> Array:
        scan, (x, y, _, yaw) = read_scan(message, time, np.eye(4)), self._scene.lidar.mount
        board = State(*(np.interp(time, ride.times, each) for each in (ride.x, ride.y, ride.theta)))
        ranges, angles = (each[np.isfinite(scan.ranges)] for each in (scan.ranges, scan.angles))
        ends = np.c_[ranges * np.cos(angles), ranges * np.sin(angles)]
        return placed(ends, board.then(State(x, y, yaw)))


def _stamp(array: MarkerArray) -> float:
    return to_seconds(array.markers[0].header.stamp)
