"""What all nodes share, tried on the snakeboard's: parameters, time and shutdown."""

import os
import signal
import sys

import numpy as np
import psutil
import pytest
from ament_index_python.packages import get_package_share_path
from rclpy.qos import QoSProfile
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from swinglab import InputError
from swinglab_msgs.action import Move, SearchTail
from swinglab_msgs.msg import ErrorCode, TailTask
from swinglab_nodes.base.conversions import to_seconds
from swinglab_nodes.client import UnavailableError

GENERATOR = "snakeboard_gait_generator"


def test_parameters_come_from_defaults_then_file_then_overrides(graph, tmp_path):
    file = tmp_path / "board.yaml"
    file.write_text("/**: {ros__parameters: {limits: {rate: 2, torque: 50}}}")
    graph.node(GENERATOR, params_file=file, **{"limits.torque": "'4e1'"})
    client = graph.client("snakeboard")
    names = ("board.mass", "limits.rate", "limits.torque")
    assert [client.get_parameter("gait_generator", name) for name in names] == [75, 2, 40]

    client.set_parameters("gait_generator", {"rotor.phase": 1})
    with pytest.raises(InputError, match=r"rotor\.phase is nan, but must be a finite number"):
        client.set_parameters("gait_generator", {"rotor.phase": float("nan")})
    with pytest.raises(InputError, match="read-only"):
        client.set_parameters("gait_generator", {"board.mass": 1.0})
    assert client.get_parameter("gait_generator", "rotor.phase") == 1


def test_a_plain_params_file_works(graph, tmp_path):
    shipped = get_package_share_path("swinglab_bringup") / "config" / "snakeboard.yaml"
    edited, stray = tmp_path / "edited.yaml", tmp_path / "stray.yaml"
    edited.write_text(shipped.read_text().replace("mass: 75.0", "mass: 60"))
    stray.write_text("gait_generatr: {ros__parameters: {mode: stop}}")
    node = graph.node(GENERATOR, "--params-file", edited, "--params-file", stray)
    assert graph.client("snakeboard").get_parameter("gait_generator", "board.mass") == 60
    node.wait_for("stray.yaml matches no snakeboard node")


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("board.mas:=1", "the nearest valid name is 'board.mass'"),
        ("board.mass:=-1", "board.mass is -1, but must be a finite number >= 0.001"),
        ("params_file:=/no/such.yaml", "cannot read /no/such.yaml"),
    ],
)
def test_a_bad_start_is_one_line_and_status_2(graph, override, message):
    node = graph.node(GENERATOR, "-p", override)
    assert node.wait() == 2
    assert message in node.output


def test_signals_end_a_launch_cleanly_however_many(graph):
    launch = graph.launch("snakeboard")
    client = graph.client("snakeboard")
    client.watch(JointState, "joint_states").wait(timeout=120)
    feedback = []
    request = Move.Goal(distance=30.0, duration=100.0)
    goal = client.send(Move, "move", request, on_feedback=feedback.append, timeout=120)
    client.wait_until(lambda: feedback, "the move to start", timeout=120)
    nodes = [psutil.Process(pid) for pid in launch.pids.values()]
    for _ in range(2):
        for node, number in zip(nodes, (signal.SIGINT, signal.SIGINT, signal.SIGTERM), strict=True):
            node.send_signal(number)
    assert goal.result(timeout=30).error_code == ErrorCode.UNAVAILABLE
    assert launch.wait() == 0
    assert not launch.deaths
    assert not any(node.is_running() for node in nodes)


def test_the_clock_survives_reset_and_respawn_and_nodes_follow_their_parent(graph, kill):
    launch = graph.launch("snakeboard", use_sim_time=True, speed=10, respawn=True)
    client = graph.client("snakeboard")
    clock = client.watch(Clock, "/clock", keep=10**6)

    def run_on():
        start = to_seconds(clock.wait(timeout=120).clock)
        clock.wait(lambda message: to_seconds(message.clock) > start + 5, timeout=120)

    run_on()
    assert client.call(Trigger, "reset").success
    run_on()
    kill(launch.pids["snakeboard_simulator"])
    run_on()
    times = [to_seconds(message.clock) for message in clock.messages]
    assert times == sorted(times)

    nodes = [psutil.Process(pid) for pid in launch.pids.values()]
    os.kill(launch.pid, signal.SIGKILL)
    client.wait_until(lambda: all(map(has_ended, nodes)), "the orphans to exit", timeout=60)


def test_a_simulated_clock_takes_no_longer_step_after_a_stall(graph, frozen):
    node = graph.node("snakeboard_simulator", use_sim_time=True, speed=2, rate=100)
    client = graph.client("snakeboard")
    clock = client.watch(Clock, "/clock", QoSProfile(depth=1000), keep=10**6)
    client.wait_until(lambda: len(clock.messages) > 50, "the clock", 120)
    with frozen(node.pid), pytest.raises(UnavailableError):
        client.call(Trigger, "reset", timeout=0.1)
    count = len(clock.messages) + 50
    client.wait_until(lambda: len(clock.messages) > count, "the clock to run on", 120)
    steps = np.diff([to_seconds(message.clock) for message in clock.messages])
    assert steps[30:] == pytest.approx(0.01, abs=1e-6)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_client_names_what_is_missing(graph):
    client = graph.client("nobody")
    with pytest.raises(UnavailableError, match="the action /nobody/move"):
        client.send(Move, "move", Move.Goal(), timeout=0.1)
    with pytest.raises(UnavailableError, match="the service /nobody/reset"):
        client.call(Trigger, "reset", timeout=0.1)
    with pytest.raises(UnavailableError, match="a message on /nobody/joint_states"):
        client.watch(JointState, "joint_states").wait(timeout=0.1)


def test_a_node_and_a_client_with_actions_have_left_dds_before_python_exits(graph):
    """A thread that is still receiving can abort the exit."""
    listing = (
        "import atexit, glob\n"
        "threads = lambda: [open(name).read() for name in glob.glob('/proc/self/task/*/comm')]\n"
        "atexit.register(lambda: print('receivers:', ''.join(threads()).count('dds.udp')))\n"
    )
    node = "from swinglab_nodes.tail.controller_search import main\nmain()"
    script = (
        "from swinglab_msgs.action import SearchTail\n"
        "from swinglab_nodes.client import Client\n"
        "with Client('tail') as tail:\n"
        "    tail.send(SearchTail, 'search', SearchTail.Goal(), timeout=240).result(240)"
    )
    server, client = (graph.start(sys.executable, "-c", listing + code) for code in (node, script))
    assert (client.wait(300), server.stop()) == (0, 0)
    assert "receivers: 0" in client.output
    assert "receivers: 0" in server.output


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
    start = to_seconds(joints.wait(timeout=240).header.stamp)
    with pytest.raises(InputError, match="use_sim_time cannot change"):
        client.set_parameters("simulator", {"use_sim_time": True})
    mark.touch()
    for since in (0, 0.5):
        joints.wait(lambda m, s=since: s < to_seconds(m.header.stamp) - start + 3600 < 240)


def test_a_bug_in_a_worker_is_logged_with_its_traceback(graph):
    node = graph.start(
        *(sys.executable, "-c"),
        "from swinglab_nodes.tail import controller_search, search_runner\n"
        "def buggy_search(*_, **__): return {}['key']\n"
        "search_runner.search = buggy_search; controller_search.main()",
    )
    graph.node("tail_simulator")
    client, goal = graph.client("tail"), SearchTail.Goal(task=TailTask(kind="reach"))
    client.watch(JointState, "joint_states").wait(timeout=240)
    result = client.send(SearchTail, "search", goal, timeout=240).result(240)
    assert result.error_code == ErrorCode.FAILED
    node.wait_for("in buggy_search")
    graph.processes.remove(node)  # whose traceback is meant
