"""A tail with tendons over DDS. Its controller has only the winches, and a camera for the tip."""

from pathlib import Path

import numpy as np
import pytest
import yaml
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import MarkerArray

from swinglab_msgs.action import PerformTail, SearchTail
from swinglab_msgs.msg import ErrorCode, TailOutcome, TailTask
from swinglab_msgs.srv import SetTailScene
from swinglab_nodes.base.conversions import joint_state_message, to_seconds, to_stamp
from swinglab_nodes.client import RELIABLE

LONG = 240
CONFIG = Path(__file__).resolve().parents[4] / "config/tail-tendons.yaml"
WINCHES = [f"winch_{number}" for number in range(1, 5)]


def test_it_reaches_wraps_and_lets_go_and_a_real_ones_links_are_estimated(graph, tmp_path, kill):
    values = yaml.safe_load(CONFIG.read_text())
    values["/**"]["ros__parameters"] |= {"errors": {"springs": 0.1}, "workers": 1, "rate": 50.0}
    values["/**"]["ros__parameters"] |= {"state_timeout": 5.0, "target_timeout": 5.0}
    (file := tmp_path / "tail.yaml").write_text(yaml.safe_dump(values))
    launch = graph.launch("tail", params_file=file, use_sim_time=True, speed=2)
    client = graph.client("tail")
    outcomes = client.watch(TailOutcome, "outcome", RELIABLE)
    commands = client.watch(JointTrajectory, "joint_trajectory", RELIABLE)
    states = client.watch(JointState, "joint_states")

    def start(task):
        found = client.send(SearchTail, "search", SearchTail.Goal(task=task), timeout=LONG)
        assert found.result(LONG).error_code == ErrorCode.SUCCESS, found.result(0).message
        assert client.call(SetTailScene, "set_task", SetTailScene.Request(scene=task)).success
        return client.send(PerformTail, "perform", PerformTail.Goal())

    def do(kind, **fields):
        result = start(TailTask(kind=kind, scaled=True, **fields)).result(LONG)
        assert result.error_code == ErrorCode.SUCCESS, result.message
        outcome = outcomes.wait(lambda each: each.task.kind == kind, LONG)
        assert outcome.success, outcome.message
        return result

    def after(seconds):
        end = to_seconds(states.wait(timeout=LONG).header.stamp) + seconds
        return states.wait(lambda state: to_seconds(state.header.stamp) > end, LONG)

    goal = start(TailTask(kind="reach", x=-0.2, y=-0.27, scaled=True))
    states.wait(lambda state: max(state.position[:4]) > 1.0 or goal.done, LONG)
    client.call(Trigger, "stop")
    assert "held still" in goal.result(LONG).message
    assert after(1.5).position == pytest.approx(after(0.5).position, abs=0.01)
    client.call(Trigger, "resume")
    assert do("reach", x=0.2, y=-0.27, tolerance=0.01).live
    assert (commands.wait().joint_names, len(states.wait().name)) == (WINCHES, 20)

    client.call(Trigger, "reset")
    after(0.5)
    do("wrap", x=0.1, y=-0.2)
    after(1.0)
    do("release", tolerance=0.03)  # The camera's noise alone has moved the branch by up to 1 cm.

    client.call(Trigger, "reset")
    now = to_seconds(after(0.5).header.stamp) + 1.0
    kill(launch.pids["tail_simulator"])
    markers = client.watch(MarkerArray, "markers", RELIABLE)

    def is_curled():
        nonlocal now
        client.publish("/clock", Clock(clock=to_stamp(now := now + 0.02)))
        client.publish("joint_states", joint_state_message(now, WINCHES, [0, -6, 4, -9], [0] * 4))
        client.get_parameter("controller_search", "send")  # so that it keeps up
        links = [each for each in estimates.messages if len(each.name) == 16]
        return links and np.sum(links[-1].position) > 1.5

    estimates = client.watch(JointState, "joint_states", keep=4)
    client.wait_until(is_curled, "the estimate to follow the winches", LONG)
    assert [each.ns for each in markers.wait().markers] == ["cable"] * 4
