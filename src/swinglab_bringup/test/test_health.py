"""Every node says how it is, its death is known, and no message can kill it."""

import copy
import math
import sys

import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseStamped, Twist
from nav_msgs.msg import MapMetaData, OccupancyGrid, Odometry, Path
from sensor_msgs.msg import Imu, JointState, Joy
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from swinglab import InputError
from swinglab_msgs import action, msg, srv
from swinglab_nodes.base.conversions import to_seconds, to_stamp
from swinglab_nodes.client import RELIABLE, UnavailableError

LONG = 240
FAR = action.Move.Goal(distance=30.0, duration=100.0)


def reports(client, wanted):
    health = client.watch(DiagnosticArray, "/diagnostics", RELIABLE)
    return health.wait(lambda array: wanted(array.status[0]), LONG).status[0]


def test_a_killed_node_is_known_to_its_peers_and_its_clients(graph, kill):
    launch, client = graph.launch("snakeboard"), graph.client("snakeboard")
    goal = client.send(action.Move, "move", FAR, timeout=LONG)
    client.watch(JointState, "joint_states").wait(lambda joints: any(joints.velocity), LONG)
    kill(launch.pids["snakeboard_motion_planner"])
    for wait in (goal.result, lambda _: client.call(srv.PlanMove, "plan")):
        with pytest.raises(UnavailableError, match="motion_planner is dead"):
            wait(LONG)
    assert client.node.count_publishers("planned_trajectory")  # DDS itself does not know yet
    for peer in ("gait_generator", "simulator"):
        status = reports(client, lambda s, p=peer: p in s.name and "planner is dead" in s.message)
        assert status.level == DiagnosticStatus.WARN


def test_two_copies_in_one_namespace_are_named_and_start_nothing(graph):
    first, second, client = (
        graph.launch("snakeboard"),
        graph.launch("snakeboard"),
        graph.client("snakeboard"),
    )
    words = "two copies of motion_planner"
    assert reports(client, lambda status: words in status.message).level == DiagnosticStatus.ERROR
    for launch in (first, second):
        launch.wait_for(f"motion_planner]: {words}")
        launch.wait_for("gait_generator]: two copies of gait_generator")
    client.wait_until(lambda: "motion_planner" in client.peers.twins(), "both to be heard", LONG)
    with pytest.raises(UnavailableError, match=words):
        client.send(action.Move, "move", FAR)
    with pytest.raises(InputError, match="two copies of gait_generator"):
        client.set_parameters("gait_generator", {"mode": "resonance"})


@pytest.mark.parametrize("robot", ["snakeboard", "tail", "batter"])
def test_a_simulator_keeps_its_kind_of_time_and_follows_a_clock_that_is_set_back(
    graph, tmp_path, robot
):
    mark = tmp_path / "set back"
    graph.start(
        *(sys.executable, "-c"),
        f"import os, time; from swinglab_nodes.{robot}.simulator import Simulator, main\n"
        f"Simulator.now = lambda _: time.time() - 3600 * os.path.exists({str(mark)!r}); main()",
    )
    client = graph.client(robot)
    joints = client.watch(JointState, "joint_states")
    start = to_seconds(joints.wait(timeout=LONG).header.stamp)
    with pytest.raises(InputError, match="use_sim_time cannot change"):
        client.set_parameters("simulator", {"use_sim_time": True})
    mark.touch()
    for since in (0, 0.5):
        joints.wait(lambda m, s=since: s < to_seconds(m.header.stamp) - start + 3600 < LONG)


def test_a_bug_in_a_worker_is_logged_with_its_traceback(graph):
    node = graph.start(
        *(sys.executable, "-c"),
        "from swinglab_nodes.tail import controller_search, search_runner\n"
        "def buggy_search(*_, **__): return {}['key']\n"
        "search_runner.search = buggy_search; controller_search.main()",
    )
    graph.node("tail_simulator")
    client, goal = graph.client("tail"), action.SearchTail.Goal(task=msg.TailTask(kind="reach"))
    client.watch(JointState, "joint_states").wait(timeout=LONG)
    result = client.send(action.SearchTail, "search", goal, timeout=LONG).result(LONG)
    assert result.error_code == msg.ErrorCode.FAILED
    node.wait_for("in buggy_search")
    graph.processes.remove(node)  # whose traceback is meant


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


def inputs(robot):
    """A good message for each of a robot's topics, and a good request for each server."""
    if robot == "snakeboard":
        state, trajectory = joint_messages(["front", "back", "rotor"])
        pose, end = PoseStamped(), PoseStamped()
        pose.header.frame_id, end.pose.position.x = "odom", 2.0
        path = Path(header=pose.header, poses=[pose, end])
        gait = msg.Gait(amplitude=[0.3] * 3, frequency=[1.0] * 3)
        topics = {"joint_states": state, "odom": Odometry(), "gait": gait, "goal_pose": pose}
        topics |= {"joint_trajectory": trajectory, "planned_trajectory": trajectory}
        grid = OccupancyGrid(data=[0] * 9, info=MapMetaData(width=3, height=3, resolution=9.0))
        topics |= {"pose": pose, "joy": Joy(axes=[0.0] * 4, buttons=[1] * 9)}
        topics |= {"cmd_vel": Twist(), "imu": Imu(), "map": grid, "pace": msg.Pace()}
        return topics, [
            (srv.PlanMove, "plan", srv.PlanMove.Request(distance=1.0, duration=20.0)),
            (action.FollowPath, "follow_path", action.FollowPath.Goal(path=path, speed=0.5)),
        ]
    if robot == "tail":
        state, trajectory = joint_messages([f"joint_{i}" for i in range(1, 7)])
        task = msg.TailTask(kind="wrap", x=0.85, y=-0.1)
        return {"joint_states": state, "joint_trajectory": trajectory}, [
            (srv.SetTailScene, "set_scene", srv.SetTailScene.Request(scene=task)),
            (action.SearchTail, "search", action.SearchTail.Goal(task=task, max_evaluations=9)),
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
def test_every_node_reports_and_outlives_absurd_numbers_in_every_field(graph, robot):
    launch, client = graph.launch(robot), graph.client(robot)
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
