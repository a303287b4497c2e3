"""A stop holds the tail until `resume`, on its simulator and on hardware that misbehaves."""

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

from swinglab import Trajectory
from swinglab.tail import Strike, Tail, Wrap, replay, search
from swinglab.tail.simulation.playback import play
from swinglab_msgs.action import PerformTail, SearchTail, TrackTail
from swinglab_msgs.msg import ErrorCode, TailOutcome, TailTask
from swinglab_msgs.srv import SetTailScene
from swinglab_nodes.base.conversions import joint_state_message, to_seconds, to_stamp
from swinglab_nodes.client import RELIABLE, UnavailableError
from swinglab_nodes.trajectories import read_trajectory, trajectory_message

LONG = 240
JOINTS = [f"joint_{i}" for i in range(1, 7)]


@pytest.fixture(scope="module")
def wrap():
    return search(Wrap((0.85, -0.1))).controller


@pytest.fixture(scope="module")
def goal(wrap):
    return PerformTail.Goal(controller=wrap.to_json(), live=False)


class Simulated:
    def __init__(self, graph):
        self.graph, self.launch = graph, graph.launch("tail", respawn=True)
        self.client = graph.client("tail")
        self.client.get_parameter("controller_search", "send", LONG)
        self.states = self.client.watch(JointState, "joint_states")
        assert self.hangs_still(0.1)

    def hangs_still(self, seconds=1.0):
        end = time.time() + seconds
        angles = self.states.wait(lambda s: to_seconds(s.header.stamp) > end, LONG).position
        return list(angles) == pytest.approx(Tail().hanging, abs=0.01)

    def perform(self, goal):
        playing = self.client.send(PerformTail, "perform", goal, timeout=LONG)
        self.states.wait(lambda state: state.position[0] > -1.4 or playing.done, LONG)
        assert not playing.done, playing.result(0).message
        return playing

    def operate(self, verb):
        return self.graph.start(sys.executable, "-m", "swinglab_nodes.operate", "tail", verb)


@pytest.fixture(scope="module")
def tail(shared_graph):
    return Simulated(shared_graph)


def refuses_to_move(client, goal):
    for kind, name, wish in (
        (PerformTail, "perform", goal),
        (TrackTail, "track", TrackTail.Goal()),
    ):
        result = client.send(kind, name, wish, timeout=LONG).result(LONG)
        assert result.error_code == ErrorCode.CANCELLED
        assert "stopped until `resume`" in result.message


def restart(graph, launch, client, node, kill):
    """Kill a node, and give a client that knows only the one that takes its place."""
    old = client.wait_until(lambda: client.peers.sign(node), node, LONG).process
    kill(launch.pids[f"tail_{node}"])
    client.wait_until(lambda: (new := client.peers.sign(node)) and new.process != old, node, LONG)
    return graph.client("tail")


def test_a_stop_holds_until_resume_and_a_reset_or_a_stall_does_not(tail, goal, sender, frozen):
    client, pid = tail.client, tail.launch.pids["tail_controller_search"]
    begin, stop = sender(client, PerformTail, "perform"), sender(client, Trigger, "stop")
    with frozen(pid):
        answers = [begin(goal), stop(Trigger.Request())]
    client.wait_until(lambda: all(each.done() for each in answers), "both answers")
    refuses_to_move(client, goal)
    found = client.send(SearchTail, "search", SearchTail.Goal(task=TailTask(kind="reach", x=0.8)))
    assert found.result(LONG).error_code == ErrorCode.SUCCESS
    assert client.call(Trigger, "resume").success
    assert tail.hangs_still()

    playing = tail.perform(goal)
    client.call(CancelGoal, "track/_action/cancel_goal")  # That action has no goal.
    client.call(Trigger, "reset")
    result = playing.result(LONG)
    assert (result.error_code, result.message) == (ErrorCode.CANCELLED, "the simulator was reset")
    assert tail.hangs_still()

    with frozen(pid), pytest.raises(UnavailableError, match="controller_search is dead or frozen"):
        client.send(PerformTail, "perform", goal)
    tail.launch.wait_for("it takes requests again")
    assert tail.hangs_still(0)

    outcomes, scene = client.watch(TailOutcome, "outcome", RELIABLE), SetTailScene.Request()
    scene.scene = TailTask(kind="reach", x=0.8, ready_time=1.5, duration=2.0)
    assert client.call(SetTailScene, "set_scene", scene).success
    playing = tail.perform(goal)
    client.call(Trigger, "stop")
    assert playing.result(LONG).message == "the service stop was called, and the tail is held still"
    assert not tail.hangs_still(2.2)
    assert not outcomes.messages
    for service in ("resume", "reset"):
        client.call(Trigger, service)

    commands = client.watch(JointTrajectory, "joint_trajectory", RELIABLE)
    rocking = Tail().hanging + np.arange(600)[:, None] % 2 * 0.3
    foreign = trajectory_message(Trajectory(np.arange(600.0), rocking, 0 * rocking), JOINTS)
    client.publish("joint_trajectory", foreign)  # A node that has died leaves the like behind.
    tail.states.wait(lambda state: state.position[-1] > 0.05 and state.velocity[-1] > 0.3, LONG)
    client.call(Trigger, "stop")
    commands.wait(lambda command: len(command.points) == 1)
    for service in ("resume", "reset"):
        client.call(Trigger, service)

    padded = json.dumps(json.loads(goal.controller) | {"padding": "x" * 10_000_000})
    result = client.send(PerformTail, "perform", PerformTail.Goal(controller=padded)).result(LONG)
    assert "limit of 10 MB" in result.message


def test_a_stop_survives_the_restart_of_a_node_that_has_no_peer(graph, goal, kill):
    """That is how `controller_search` runs under ros2_control."""
    launch = graph.launch("tail", hardware="external", respawn=True)
    client = graph.client("tail")
    assert client.call(Trigger, "stop", timeout=LONG).success
    refuses_to_move(restart(graph, launch, client, "controller_search", kill), goal)


def test_the_tutorials_policy_follows_a_target_until_it_is_stopped(tail, shared_graph, tmp_path):
    pytest.importorskip("gymnasium")
    root, client = Path(__file__).resolve().parents[4], tail.client
    tutorial = (root / "docs/learning.md").read_text()
    (tmp_path / "p.py").write_text(
        re.search(r"`by_hand.py`.*?```python(.*?)```", tutorial, re.S)[1]
    )
    example = root / "examples/swinglab_example/swinglab_example/policy.py"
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
    stop = tail.operate("stop")
    client.wait_until(lambda: "the operator pressed Stop" in node.output, "the stop", LONG)
    assert (stop.wait(), "controller_search: stopped" in stop.output) == (0, True)
    client.call(Trigger, "resume")  # The target has not paused, so it still moves nothing.
    target.point.x, end = -0.8, time.time() + 1.5
    assert is_there(states.wait(lambda state: to_seconds(state.header.stamp) > end, LONG))
    client.node.destroy_timer(timer)
    assert node.stop() == 0


class Hardware:
    """The test's own tail, which owns the clock and reports the angles that it is told to."""

    def __init__(self, graph, goal, speed):
        self.node = graph.node("tail_controller_search", use_sim_time=True, speed=speed)
        self.client, self.time = graph.client("tail"), 1.0
        self.commands = self.client.watch(JointTrajectory, "joint_trajectory", RELIABLE, keep=9)
        self.client.get_parameter("controller_search", "send", LONG)
        self.report(Tail().hanging, 0.0)
        self.goal = self.client.send(PerformTail, "perform", goal)
        self.client.wait_until(
            lambda: self.report(Tail().hanging, 0.0) or self.commands.messages, "the start", LONG
        )

    def send(self, angles, step):
        self.time += step
        self.client.publish("/clock", Clock(clock=to_stamp(self.time)))
        if angles is not None:
            self.client.publish("joint_states", joint_state_message(self.time, JOINTS, angles))

    def report(self, angles, step=0.02):
        self.send(angles, step)
        self.client.get_parameter("controller_search", "send")  # so that it keeps up


def test_an_unheard_tail_comes_to_rest_where_it_should_be(graph, wrap, goal):
    tail, motion = Hardware(graph, goal, 1), replay(wrap).motion
    tail.report(
        Tail().hanging, (origin := to_seconds(tail.commands.messages[0].header.stamp)) - tail.time
    )
    for moment in np.arange(0.02, 0.3, 0.02):
        tail.report(motion.angles[motion.since(moment).start])
    tail.report([1e308] * 6, 0.0)
    tail.report(None, 1.0)
    assert tail.goal.result(LONG).error_code == ErrorCode.UNAVAILABLE
    tail.client.wait_until(lambda: len(tail.commands.messages) == 2, "the hold")
    held = read_trajectory(tail.commands.messages[-1], JOINTS, 0).positions[-1]
    seen, expected = (motion.angles[motion.since(t).start] for t in (0.28, tail.time - origin))
    assert np.abs(expected - seen).max() > 0.5
    assert held == pytest.approx(Tail().holding_targets(expected), abs=0.05)


def test_a_strike_is_confirmed_though_the_node_was_busy_as_the_tip_passed(graph, frozen):
    strike = search(Strike((0.5, 1.1))).controller
    motion = play(strike, strike.task.duration + 0.5)
    moments = np.arange(0.01, strike.task.duration + 0.4, 0.01)
    angles = motion.angles[np.searchsorted(motion.times, moments - 1e-6)]
    passing = np.linalg.norm(Tail().places(angles, 1)[:, -1] - strike.task.point, axis=1).argmin()
    before, meanwhile, after = np.split(angles, (passing - 10, passing + 25))
    tail = Hardware(graph, PerformTail.Goal(controller=strike.to_json(), live=False), 1)
    tail.report(Tail().hanging, to_seconds(tail.commands.messages[0].header.stamp) - tail.time)
    for each in before:
        tail.report(each, 0.01)
    with frozen(tail.node.pid):
        for each in meanwhile:
            tail.send(each, 0.01)
    for each in after:
        tail.report(each, 0.01)
    tail.client.wait_until(lambda: tail.report(angles[-1]) or tail.goal.done, "the end", LONG)
    result = tail.goal.result(LONG)
    assert result.error_code == ErrorCode.SUCCESS, result.message


def test_a_frozen_tail_is_a_tracking_error_at_any_speed(graph, goal):
    tail = Hardware(graph, goal, 10)
    tail.client.wait_until(lambda: tail.report(Tail().hanging) or tail.goal.done, "the end", LONG)
    assert "tracking_limit" in tail.goal.result(LONG).message
    ahead = joint_state_message(tail.time + 15, JOINTS, Tail().hanging)
    tail.client.wait_until(
        lambda: tail.client.publish("joint_states", ahead) or "s ahead of" in tail.node.output,
        "the complaint",
        LONG,
    )
