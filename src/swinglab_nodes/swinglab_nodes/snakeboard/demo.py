"""The snakeboard's job: the thesis's standard request, 30 m in 100 s."""

import time
from pathlib import Path
from typing import Any

import numpy as np
from nav_msgs.msg import Odometry
from rclpy.qos import QoSProfile
from sensor_msgs.msg import JointState

from swinglab import snakeboard
from swinglab.cli.console import progress
from swinglab_msgs.action import Move
from swinglab_nodes.client import Client
from swinglab_nodes.conversions import to_seconds
from swinglab_nodes.results import successful
from swinglab_nodes.snakeboard.poses import read_pose

ARGUMENTS = {"use_sim_time": True, "speed": 20}

DISTANCE = 30.0
DURATION = 100.0
_TOLERANCE = 0.01
"""In metres, and in metres a second."""
_TIMEOUT = 240.0
_KEPT = 100_000
_EVERY_MESSAGE = QoSProfile(depth=1000)


def perform(client: Client, out: Path) -> dict[str, Any]:
    odometry = client.watch(Odometry, "odom", _EVERY_MESSAGE, _KEPT)
    joints = client.watch(JointState, "joint_states", _EVERY_MESSAGE, _KEPT)
    odometry.wait(timeout=_TIMEOUT)
    with progress("riding") as update:
        goal = client.send(
            Move,
            "move",
            Move.Goal(distance=DISTANCE, duration=DURATION),
            on_feedback=lambda feedback: update(feedback.pose.position.x, DISTANCE),
            timeout=_TIMEOUT,
        )
        started = time.monotonic()
        result = successful(goal.result(_TIMEOUT))
    pace = result.duration / (time.monotonic() - started)
    start = to_seconds(odometry.messages[-1].header.stamp) - result.duration
    during = [each for each in odometry.messages if to_seconds(each.header.stamp) >= start]
    ride = _ride(during, list(joints.messages))
    final, plot = ride.final, out / "snakeboard.png"
    snakeboard.plot_ride(ride, plot, goal=snakeboard.State(DISTANCE))
    return {
        "success": abs(final.x - DISTANCE) <= _TOLERANCE and abs(final.v) <= _TOLERANCE,
        "summary": (
            f"Asked for {DISTANCE:g} m in {DURATION:g} s, it ended at x = {final.x:.4f} m and "
            f"{abs(final.v):.4f} m/s, at {pace:.0f} times real time. See {plot}"
        ),
        "final": final._asdict(),
        "plans": result.plans,
        "real_time_factor": pace,
        "plot": plot,
    }


def _ride(odometry: list[Odometry], joints: list[JointState]) -> "snakeboard.Ride":
    """The ride as the simulator told it. Its messages do not give the grip."""
    times, joint_times = (
        np.array([to_seconds(each.header.stamp) for each in messages])
        for messages in (odometry, joints)
    )
    states = [read_pose(each.pose.pose, "odometry", each.twist.twist.linear.x) for each in odometry]
    x, y, theta, v = np.array(states).T
    nearest = np.searchsorted(joint_times, times).clip(max=len(joints) - 1)
    angles, rates, efforts = np.stack(
        [(joints[i].position, joints[i].velocity, joints[i].effort) for i in nearest], axis=1
    )
    columns = (x, y, np.unwrap(theta), v, angles, rates, efforts[:, 2], np.full(len(x), np.nan))
    return snakeboard.Ride(snakeboard.Board(), times - times[0], *columns)
