"""The snakeboard's jobs: the thesis's 30 m in 100 s, a ride through a map, and a patrol."""

import math
import time
from pathlib import Path
from typing import Any

import numpy as np
from ament_index_python.packages import get_package_share_path
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.qos import QoSProfile
from sensor_msgs.msg import JointState

from swinglab import snakeboard
from swinglab.cli.console import note, progress
from swinglab.errors import InfeasibleError, SwinglabError
from swinglab_msgs.action import Move
from swinglab_msgs.srv import PlanMove
from swinglab_nodes.base.conversions import header, successful, to_seconds
from swinglab_nodes.base.qos import LATCHED
from swinglab_nodes.client import Client
from swinglab_nodes.launching.graph import Graph
from swinglab_nodes.snakeboard.lidar import patrol
from swinglab_nodes.snakeboard.poses import grid_message, read_ride, stamped_pose

ARGUMENTS = {"use_sim_time": True, "speed": 20}

DISTANCE = 30.0
DURATION = 100.0
YARD_GOAL = snakeboard.State(7.0, 3.3, 0.0)
_YARD, _IN_A_WALL = "config/maps/yard.yaml", snakeboard.State(2.0)
_TOLERANCE = 0.01
"""In metres, and in metres a second."""
_TIMEOUT = 240.0
_KEPT = 100_000
_EVERY_MESSAGE = QoSProfile(depth=1000)


def perform(client: Client, out: Path) -> dict[str, Any]:
    odometry = client.watch(Odometry, "odom", _EVERY_MESSAGE, _KEPT)
    joints = client.watch(JointState, "joint_states", _EVERY_MESSAGE, _KEPT)
    odometry.wait(timeout=_TIMEOUT)

    def move(goal: Move.Goal, length: float) -> tuple[Any, "snakeboard.Ride"]:
        with progress("riding") as update:
            running = client.send(
                Move,
                "move",
                goal,
                on_feedback=lambda feedback: update(length - feedback.remaining, length),
                timeout=_TIMEOUT,
            )
            result = successful(running.result(_TIMEOUT))
        start = to_seconds(odometry.messages[-1].header.stamp) - result.duration
        during = [each for each in odometry.messages if to_seconds(each.header.stamp) >= start]
        return result, read_ride(during, list(joints.messages))[0]

    started = time.monotonic()
    result, ride = move(Move.Goal(distance=DISTANCE, duration=DURATION), DISTANCE)
    pace = result.duration / (time.monotonic() - started)
    final, plot = ride.final, out / "snakeboard.png"
    snakeboard.plot_ride(ride, plot, goal=snakeboard.State(DISTANCE))

    # The yard lies round the board's place, and is sent as a mapping node would send it.
    here, frame = snakeboard.State(DISTANCE), header(0, odometry.messages[-1].header.frame_id)
    yard = snakeboard.read_map(get_package_share_path("swinglab_bringup") / _YARD).placed(here)
    maps = client.node.create_publisher(OccupancyGrid, "map", LATCHED)
    maps.publish(grid_message(yard, frame))
    wall = PlanMove.Request(pose=stamped_pose(here.then(_IN_A_WALL), frame))
    client.wait_until(
        lambda: "blocked" in client.call(PlanMove, "plan", wall, _TIMEOUT).message,
        "the planner to have the map",
        _TIMEOUT,
    )
    goal, map_plot = here.then(YARD_GOAL), out / "snakeboard_map.png"
    arrival, tour = move(Move.Goal(pose=stamped_pose(goal, frame)), math.hypot(*YARD_GOAL[:2]))
    snakeboard.plot_ride(tour, map_plot, goal=goal, floor=yard)
    clearance, miss = (
        yard.clearance(np.c_[tour.x, tour.y]).min(),
        math.dist(tour.final[:2], goal[:2]),
    )
    arrived = abs(final.x - DISTANCE) <= _TOLERANCE and abs(final.v) <= _TOLERANCE
    note("launching a board with a lidar")
    with Graph() as graph:
        launch = graph.launch("snakeboard", **patrol.ARGUMENTS)
        try:
            lap = patrol.Patrol(graph.client("snakeboard")).ride(out / "snakeboard_patrol.png")
        except SwinglabError as error:
            note(launch.output)
            raise InfeasibleError(f"The patrol failed: {error}") from None
    return {
        "success": bool(arrived and miss <= 5 * _TOLERANCE and lap["success"]),
        "summary": (
            f"Asked for {DISTANCE:g} m in {DURATION:g} s, it ended at x = {final.x:.4f} m and "
            f"{abs(final.v):.4f} m/s, at {pace:.0f} times real time. It then rode through a yard "
            f"in {arrival.duration:.1f} s, never nearer than {clearance:.2f} m to a wall. "
            f"A MuJoCo board with a lidar patrolled a hall in {lap['duration']:.1f} s, and kept "
            f"{lap['person_gap']:.2f} m from a person who crossed and {lap['box_gap']:.2f} m from "
            f"a box that is not on its map. See {plot}, {map_plot} and {lap['plot']}"
        ),
        "final": final._asdict(),
        "plans": result.plans,
        "real_time_factor": pace,
        "plot": plot,
        "map_ride": {
            "duration": arrival.duration,
            "miss": miss,
            "clearance": clearance,
            "plot": map_plot,
        },
        "patrol": lap,
    }
