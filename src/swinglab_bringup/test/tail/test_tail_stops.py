"""Stop means stop for the tail, on its simulator and on hardware that misbehaves."""

import json
import re
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from action_msgs.srv import CancelGoal
from geometry_msgs.msg import PointStamped
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from swinglab.tail import Tail, Wrap, replay, search
from swinglab_msgs.action import PerformTail
from swinglab_msgs.msg import ErrorCode
from swinglab_nodes.base.conversions import joint_state_message, to_seconds, to_stamp
from swinglab_nodes.client import RELIABLE, UnavailableError
from swinglab_nodes.trajectories import read_trajectory

LONG = 240
JOINTS = [f"joint_{i}" for i in range(1, 7)]


@pytest.fixture(scope="module")
def wrap():
    return search(Wrap((0.85, -0.1))).controller


@pytest.fixture(scope="module")
def goal(wrap):
    return PerformTail.Goal(controller=wrap.to_json())


@pytest.fixture(scope="module")
def simulated(shared_graph):
    launch, client = shared_graph.launch("tail"), shared_graph.client("tail")
    client.get_parameter("controller_search", "send", LONG)
    states = client.watch(JointState, "joint_states")

    def hangs_still():
        end = time.time() + 1.5
        angles = states.wait(lambda state: to_seconds(state.header.stamp) > end, LONG).position
        return list(angles) == pytest.approx(Tail().hanging, abs=0.01)

    assert hangs_still()
    return client, launch.pids["tail_controller_search"], hangs_still


@pytest.mark.parametrize(
    ("kind", "stop"), [(Trigger, "reset"), (CancelGoal, "perform/_action/cancel_goal")]
)
def test_nothing_that_was_sent_before_a_stop_starts_after_it(
    simulated, goal, sender, frozen, kind, stop
):
    client, pid, hangs_still = simulated
    begin, end = sender(client, PerformTail, "perform"), sender(client, kind, stop)
    with frozen(pid):
        answers = [begin(goal), end(kind.Request())]
    client.wait_until(lambda: all(each.done() for each in answers), "both answers")
    assert hangs_still()

    playing = client.send(PerformTail, "perform", goal)
    client.watch(JointState, "joint_states").wait(lambda state: state.position[0] > -1.4, LONG)
    client.call(Trigger, "reset")
    assert playing.result(LONG).error_code == ErrorCode.CANCELLED
    assert hangs_still()


def test_a_stalled_node_refuses_what_waited_for_it(simulated, goal, frozen):
    client, pid, hangs_still = simulated
    with frozen(pid), pytest.raises(UnavailableError, match="controller_search is dead or frozen"):
        client.send(PerformTail, "perform", goal)
    assert hangs_still()


def test_the_tutorials_policy_follows_a_target_until_it_is_stopped(
    simulated, shared_graph, tmp_path
):
    pytest.importorskip("gymnasium")
    root, (client, *_) = Path(__file__).resolve().parents[4], simulated
    tutorial = (root / "docs/learning.md").read_text()
    (tmp_path / "p.py").write_text(
        re.search(r"`by_hand.py`.*?```python(.*?)```", tutorial, re.S)[1]
    )
    example = root / "examples/swinglab_example/swinglab_example/policy.py"
    client.call(Trigger, "reset")  # which is repeated to the policy, but is not meant for it
    node = shared_graph.start(
        sys.executable, example, tmp_path / "p.py", "--ros-args", "-r", "__ns:=/tail"
    )
    states, target = client.watch(JointState, "joint_states"), PointStamped()
    target.header.frame_id, target.point.x, target.point.y = "plane", 0.8, 0.3
    publisher = client.node.create_publisher(PointStamped, "target", RELIABLE)
    timer = client.node.create_timer(0.05, lambda: publisher.publish(target))

    def is_there(state):
        return abs(Tail().points(state.position)[-1] - (0.8 + 0.3j)) < 0.05

    states.wait(lambda state: is_there(state) and max(map(abs, state.velocity)) < 0.05, LONG)
    stop = shared_graph.start(sys.executable, "-m", "swinglab_nodes.operate", "tail", "stop")
    client.wait_until(lambda: "the operator pressed Stop" in node.output, "the stop", LONG)
    target.point.x, end = -0.8, time.time() + 1.5
    assert is_there(states.wait(lambda state: to_seconds(state.header.stamp) > end, LONG))
    client.node.destroy_timer(timer)
    assert (stop.wait(), node.stop()) == (0, 0)
    client.call(Trigger, "reset")


def test_a_controller_past_its_size_limit_is_refused(simulated, wrap):
    padded = json.dumps(json.loads(wrap.to_json()) | {"padding": "x" * 10_000_000})
    result = simulated[0].send(PerformTail, "perform", PerformTail.Goal(controller=padded))
    assert "limit of 10 MB" in result.result(LONG).message


class Hardware:
    """The test's own tail, which owns the clock and reports the angles that it is told to."""

    def __init__(self, graph, goal, speed):
        graph.node("tail_controller_search", use_sim_time=True, speed=speed, send="angles")
        self.client, self.time = graph.client("tail"), 1.0
        self.commands = self.client.watch(JointTrajectory, "joint_trajectory", RELIABLE, keep=9)
        self.client.get_parameter("controller_search", "send", LONG)
        self.report(Tail().hanging, 0.0)
        self.goal = self.client.send(PerformTail, "perform", goal)
        self.client.wait_until(
            lambda: self.report(Tail().hanging, 0.0) or self.commands.messages, "the start", LONG
        )

    def report(self, angles, step=0.02):
        self.time += step
        self.client.publish("/clock", Clock(clock=to_stamp(self.time)))
        if angles is not None:
            self.client.publish("joint_states", joint_state_message(self.time, JOINTS, angles))
        self.client.get_parameter("controller_search", "send")  # so that it keeps up


def test_an_unheard_tail_comes_to_rest_where_it_should_be(graph, wrap, goal):
    tail, motion = Hardware(graph, goal, 1), replay(wrap).motion
    for moment in np.arange(0.02, 0.3, 0.02):
        tail.report(motion.angles[motion.since(moment).start])
    tail.report([1e308] * 6, 0.0)
    tail.report(None, 1.0)
    assert tail.goal.result(LONG).error_code == ErrorCode.UNAVAILABLE
    tail.client.wait_until(lambda: len(tail.commands.messages) == 2, "the hold")
    held = read_trajectory(tail.commands.messages[-1], JOINTS, 0).positions[-1]
    seen, expected = (motion.angles[motion.since(t).start] for t in (0.28, tail.time - 1))
    assert np.abs(expected - seen).max() > 0.5
    assert held == pytest.approx(expected, abs=0.05)


def test_a_frozen_tail_is_a_tracking_error_at_any_speed(graph, goal):
    tail = Hardware(graph, goal, 10)
    tail.client.wait_until(lambda: tail.report(Tail().hanging) or tail.goal.done, "the end", LONG)
    assert "tracking_limit" in tail.goal.result(LONG).message
