"""`operate` and `bag:=`, on servos that report nothing but their positions."""

import itertools
import json
import math
import subprocess
import sys

import numpy as np
import pytest
from mcap.reader import make_reader
from nav_msgs.msg import Odometry
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from swinglab.tables import read_table
from swinglab_msgs.msg import TailOutcome
from swinglab_nodes.base.conversions import to_seconds
from swinglab_nodes.base.qos import EVERY, RELIABLE
from swinglab_nodes.tail.operating.stopping import TailStopper

WAIT = 240


def run(graph, module, words, status=0):
    command = [sys.executable, "-m", module, *words.split(), "--json"]
    done = subprocess.run(command, env=graph.environment, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def operate(graph, words, status=0):
    return run(graph, "swinglab_nodes.operate", words, status)


def recorded(folder, topic, kind):
    """By the mcap library's reader and rclpy's decoder, so without the code that wrote it."""
    with (folder / f"{folder.name}.mcap").open("rb") as file:
        rows = make_reader(file, validate_crcs=True).iter_messages([topic])
        return [deserialize_message(message.data, kind) for _, _, message in rows]


def one_point(joints, positions):
    point = JointTrajectoryPoint(positions=positions)
    point.time_from_start.sec = 1
    return JointTrajectory(joint_names=joints, points=[point])


def launch_with(graph, robot, folder, values, **arguments):
    (file := folder / "robots.yaml").write_text(
        f"/left/**: {{ros__parameters: {{positions_only: true, {values}}}}}\n"
        "/right/**: {ros__parameters: {rate: 5}}\n"
    )
    launch = graph.launch(
        robot, namespace="left", params_file=file, bag=folder / "run", **arguments
    )
    launch.wait_for("recording in", timeout=WAIT)
    return launch


def test_a_snakeboard(graph, tmp_path):
    launch = launch_with(graph, "snakeboard", tmp_path, "rate: 100", use_sim_time=True, speed=3)
    client = graph.client("left")
    joints, odometry = client.watch(JointState, "joint_states"), client.watch(Odometry, "odom")
    assert math.isnan(joints.wait(timeout=WAIT).velocity[0])
    client.get_parameter("motion_planner", "board.mass", WAIT)

    arrived = operate(graph, "snakeboard move --goal 1,0.3,0 --namespace left")
    assert arrived["position_error"] < 0.05
    refused = operate(graph, "snakeboard move --distance 5000 --duration 9 --namespace left", 2)
    assert "1000" in refused["message"]

    words = "snakeboard move --distance 20 --duration 60 --namespace left"
    mover = graph.start(sys.executable, "-m", "swinglab_nodes.operate", *words.split())
    odometry.wait(lambda o: o.pose.pose.position.x > 1.3, WAIT)
    assert mover.stop() == 130
    assert "cancelled, and the board is at rest" in mover.output

    client.set_parameters("gait_generator", {"mode": "resonance"})
    odometry.wait(lambda o: abs(o.twist.twist.linear.x) > 0.2, WAIT)
    answers = operate(graph, "snakeboard stop --namespace left")["answers"]
    assert answers == {"motion_planner": "the board is at rest"}
    status = operate(graph, "snakeboard status --namespace left")
    odometry.messages.clear()
    place = odometry.wait().pose.pose.position
    assert (status["x"], status["y"]) == pytest.approx((place.x, place.y), abs=0.05)
    assert {"simulator", "gait_generator", "motion_planner", "recorder"} == set(status["nodes"])
    assert status["stopped"]
    assert launch.stop() == 0
    assert "steps by" not in launch.output

    bag = tmp_path / "run"
    places = [o.pose.pose.position for o in recorded(bag, "/left/odom", Odometry)]
    assert list(read_table(bag, {"x": "m", "y": "m"})["x"]) == [place.x for place in places]
    replay = run(graph, "swinglab", f"snakeboard simulate --controls {bag}")["final"]
    assert (replay["x"], replay["y"]) == pytest.approx((places[-1].x, places[-1].y), abs=0.15)


def test_a_tail(graph, tmp_path):
    launch = launch_with(graph, "tail", tmp_path, "errors: {angle_noise: 0.001}", use_sim_time=True)
    client = graph.client("left")
    outcomes = client.watch(TailOutcome, "outcome", RELIABLE)
    client.get_parameter("controller_search", "send", WAIT)
    assert "search first" in operate(graph, "tail perform --namespace left", 2)["message"]
    file = tmp_path / "reach.json"
    operate(graph, f"tail search reach --target 0.8,0.3 --out {file} --namespace left")
    done = operate(graph, f"tail perform {file} --namespace left")
    assert (done["live"], done["miss"] < 0.01) == (True, True)
    assert outcomes.wait(timeout=WAIT).success
    assert operate(graph, "tail stop --namespace left")["success"]

    joints = client.watch(JointState, "joint_states")
    names = joints.wait().name
    client.publish("joint_trajectory", one_point(names, [-math.pi / 2, 0.0, 0.0, 0.0, 0.0, 0.5]))
    joints.wait(lambda s: abs(s.position[0] + math.pi / 2) + abs(s.position[5] - 0.5) < 0.1, WAIT)
    assert launch.stop() == 0
    assert recorded(tmp_path / "run", "/left/outcome", TailOutcome)[0].success


def test_points_with_positions_alone_are_joined_by_lines(graph):
    graph.node("snakeboard_simulator", use_sim_time=True, speed=4)
    client = graph.client("snakeboard")
    joints = client.watch(JointState, "joint_states", EVERY, keep=10_000)
    joints.wait(timeout=WAIT)
    client.publish("joint_trajectory", one_point(["rotor", "front", "back"], [0.3, 0.1, 0.2]))
    joints.wait(lambda state: list(state.position) == pytest.approx([0.1, 0.2, 0.3], abs=1e-9))
    moving = [state for state in joints.messages if 0.01 < state.position[2] < 0.29]
    assert to_seconds(moving[-1].header.stamp) - to_seconds(moving[0].header.stamp) > 0.8
    assert np.allclose([state.velocity for state in moving], [0.1, 0.2, 0.3])


def test_what_a_c_library_prints_stays_out_of_the_json():
    code = "from swinglab.cli.console import *; reserve_stdout(); os.write(1, b'DDS'); print(1)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("1\n", "DDS")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("snakeboard move --distance 1", "--distance and --duration"),
        ("snakeboard move --via 1,2,3 --goal 0,0,0", "must be 2 comma-separated numbers"),
        ("tail search reach", "--target"),
        ("batter report high", "a height, short or missed"),
        ("batter bat --height 0", "> 0"),
        ("batter arm --namespace 2nd", "not a valid namespace"),
    ],
)
def test_a_bad_command_is_refused_before_any_robot_is_looked_for(graph, words, cause):
    assert cause in operate(graph, words, 2)["error"]


def test_the_servos_are_never_held_at_an_old_joint_state(graph):
    client = graph.client("tail")
    stopper = TailStopper(client.node, client.peers, ["a"])
    commands = client.watch(JointTrajectory, "joint_trajectory", RELIABLE)

    def press_with(angles):
        def over():
            if (angle := next(angles, None)) is not None:
                client.publish("joint_states", JointState(name=["a"], position=[angle]))
            stopper.tick()
            return stopper.stopped or not stopper.waiting

        stopper.press()
        client.wait_until(over, "the stop")
        return stopper.answers["servos"]

    assert press_with(itertools.count(1.0, 0.1)) == "told to hold still"
    assert commands.wait().points[0].positions[0] >= 1
    client.wait_until(lambda: not stopper._angles(), "the states to age")
    assert press_with(iter([])) == "no answer"

    def is_still():
        client.publish("joint_states", JointState(name=["a"], position=[1.0]))
        return stopper.joints_are_still

    assert client.wait_until(is_still, "joint states without stamps to show that it is still")
