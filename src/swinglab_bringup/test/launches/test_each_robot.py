"""Each robot's own launch: rviz can show it, every node reports, and no message kills one."""

import contextlib
import copy
import math

import pytest
from control_msgs.action import FollowJointTrajectory
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, Twist
from nav_msgs.msg import MapMetaData, OccupancyGrid, Odometry, Path
from sensor_msgs.msg import Imu, JointState, Joy
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from swinglab import InputError
from swinglab_msgs import action, msg, srv
from swinglab_nodes.base.conversions import to_stamp
from swinglab_nodes.client import RELIABLE

LONG = 240


def spoiled(message):
    """Copies of a message, each with one of its numbers absurd."""
    for field in message.get_fields_and_field_types():
        value = getattr(message, field)
        if hasattr(value, "get_fields_and_field_types"):
            changes = spoiled(value)
        elif isinstance(value, float):
            changes = (1e308, -1e308, 1e-308, math.nan)
        elif field == "sec":
            changes = (2**31 - 1, -(2**31))
        elif isinstance(value, list) and value and not isinstance(value[0], str):
            changes = ([*value[:-1], last] for last in spoiled(value[-1]))
        elif hasattr(value, "tolist") and 0 < len(value) < 9:
            changes = ([*value[:-1], last] for last in (1e308, 900.0, math.nan))
        else:
            changes = ()
        for change in changes:
            changed = copy.deepcopy(message)
            setattr(changed, field, change)
            yield changed


def joint_messages(names):
    zeros, due = [0.0] * len(names), to_stamp(1, type(JointTrajectoryPoint().time_from_start))
    point = JointTrajectoryPoint(positions=zeros, velocities=zeros, time_from_start=due)
    state = JointState(name=names, position=zeros, velocity=zeros, effort=zeros)
    return state, JointTrajectory(joint_names=names, points=[point])


def following(trajectory):
    goal = FollowJointTrajectory.Goal(trajectory=trajectory)
    return FollowJointTrajectory, "follow_joint_trajectory", goal


def inputs(robot):
    """A good message for each of a robot's topics, and a good request for each server."""
    if robot == "snakeboard":
        state, trajectory = joint_messages(["front", "back", "rotor"])
        pose, end = PoseStamped(), PoseStamped()
        pose.header.frame_id, end.pose.position.x = "odom", 0.8
        path = Path(header=pose.header, poses=[pose, end])
        gait = msg.Gait(amplitude=[0.3] * 3, frequency=[1.0] * 3)
        topics = {"joint_states": state, "odom": Odometry(), "gait": gait, "goal_pose": pose}
        topics |= {"joint_trajectory": trajectory, "planned_trajectory": trajectory}
        grid = OccupancyGrid(data=[0] * 9, info=MapMetaData(width=3, height=3, resolution=9.0))
        topics |= {"pose": pose, "joy": Joy(axes=[0.0] * 4, buttons=[1] * 9)}
        topics |= {"cmd_vel": Twist(), "imu": Imu(), "map": grid, "pace": msg.Pace()}
        topics |= {"move_command": msg.MoveCommand(trajectory=trajectory)}
        return topics, [
            (srv.PlanMove, "plan", srv.PlanMove.Request(distance=1.0, duration=20.0)),
            (action.FollowPath, "follow_path", action.FollowPath.Goal(path=path, speed=0.5)),
            following(trajectory),
        ]
    if robot == "tail":
        state, trajectory = joint_messages([f"joint_{i}" for i in range(1, 7)])
        task = msg.TailTask(kind="wrap", x=0.85, y=-0.1)
        return {"joint_states": state, "joint_trajectory": trajectory}, [
            (srv.SetTailScene, "set_scene", srv.SetTailScene.Request(scene=task)),
            (action.SearchTail, "search", action.SearchTail.Goal(task=task, max_evaluations=9)),
            following(trajectory),
        ]
    scene = msg.BatterScene(has_target=True, target_height=1.0)
    topics = {"joint_states": joint_messages(["shoulder", "elbow"])[0]}
    topics |= {"target": msg.Target(status=1, height=1.0, diameter=0.2), "drive": msg.Drive()}
    topics |= {"swing": msg.Swing(shot=1, shoulder_direction=1, elbow_direction=1)}
    return topics, [
        (srv.SetBatterScene, "set_scene", srv.SetBatterScene.Request(scene=scene)),
        (srv.PrepareShot, "prepare", srv.PrepareShot.Request()),
        (srv.ReportHit, "report_hit", srv.ReportHit.Request()),
        (action.Bat, "bat", action.Bat.Goal()),
    ]


@pytest.mark.parametrize("robot", ["snakeboard", "tail", "batter"])
def test_its_view_fits_and_each_node_reports_and_outlives_absurd_numbers(
    graph, robot, check_view, yard, tmp_path
):
    (world := tmp_path / "world.yaml").write_text(
        "/**: {ros__parameters: {boxes: [7, 0, 1, 1, 0], lidar.beams: 90}}"
    )
    seeing = {"map": yard, "lidar": True, "params_file": world}
    launch = graph.launch(robot, **(seeing if robot == "snakeboard" else {}))
    check_view(robot, {})
    client = graph.client(robot)
    joints = client.watch(JointState, "joint_states")
    launch.wait_for("process started", 2)
    joints.wait(timeout=LONG)
    nodes = [name.removeprefix(f"{robot}_") for name in launch.pids if name.startswith(robot)]

    def require_reports():
        health = client.watch(DiagnosticArray, "/diagnostics", RELIABLE, keep=100)
        expected = {f"{robot}/{node}" for node in nodes}
        client.wait_until(
            lambda: (
                launch.deaths
                or expected <= {a.status[0].name.split(":")[0] for a in health.messages}
            ),
            "a report from each node",
            LONG,
        )
        assert not launch.deaths

    require_reports()
    topics, servers = inputs(robot)
    for kind, name, good in servers:
        for request in spoiled(good):
            if hasattr(kind, "Goal"):
                with contextlib.suppress(InputError):  # The standard action rejects some.
                    client.send(kind, name, request)
            else:
                client.call(kind, name, request, LONG)
    for topic, good in topics.items():
        for message in spoiled(good):
            for _ in range(3):
                client.publish(topic, message)
            joints.messages.clear()
            joints.wait()
    require_reports()
