"""The tail's launch file, driven over DDS."""

import math
from dataclasses import replace

import numpy as np
import pytest
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import Marker, MarkerArray

from swinglab.tail import Controller, Reach, Tail, replay, search
from swinglab_msgs.action import PerformTail, SearchTail, TrackTail
from swinglab_msgs.msg import ErrorCode, TailOutcome, TailTask
from swinglab_msgs.srv import SetTailScene
from swinglab_nodes.base.conversions import to_seconds
from swinglab_nodes.client import RELIABLE
from swinglab_nodes.trajectories import read_trajectory

LONG = 240
JOINTS = [f"joint_{i}" for i in range(1, 7)]
REACH = TailTask(kind="reach", x=0.8, y=0.3)
STRIKE = TailTask(kind="strike", x=0.5, y=1.1)
# No motion is this exact, so the search runs until it is stopped.
ENDLESS = SearchTail.Goal(
    task=TailTask(kind="pose", preset="grip", angle_tolerance=1e-12), max_evaluations=10**7
)


class Bench:
    def __init__(self, graph, **arguments):
        self.launch = graph.launch("tail", **arguments)
        self.client = graph.client("tail")
        self.states = self.client.watch(JointState, "joint_states")
        self.outcomes = self.client.watch(TailOutcome, "outcome", RELIABLE)

    def stage(self, task):
        assert self.client.call(Trigger, "reset", timeout=LONG).success
        assert self.client.call(SetTailScene, "set_scene", SetTailScene.Request(scene=task)).success
        self.outcomes.messages.clear()
        self.wait(0.5)

    def wait(self, seconds):
        """The angles once this much more time has passed."""
        self.states.messages.clear()
        end = to_seconds(self.states.wait(timeout=LONG).header.stamp) + seconds
        return np.array(self.states.wait(lambda s: to_seconds(s.header.stamp) > end).position)

    def search(self, goal, **options):
        return self.client.send(SearchTail, "search", goal, timeout=LONG, **options)

    def perform(self, controller="", live=False, **options):
        goal = PerformTail.Goal(controller=controller, live=live)
        return self.client.send(PerformTail, "perform", goal, timeout=LONG, **options)


@pytest.fixture(scope="module")
def running(shared_graph):
    return Bench(shared_graph, use_sim_time=True, speed=2)


@pytest.fixture
def tail(running, shared_graph):
    running.stage(TailTask())
    running.client.get_parameter("controller_search", "send", LONG)
    running.client.set_parameters("controller_search", {"send": "targets", "tracking_limit": 0.35})
    return running


@pytest.fixture(scope="module")
def reach():
    return search(Reach((REACH.x, REACH.y))).controller


def test_tasks_are_found_and_done(tail):
    pose = TailTask(kind="pose", preset="rest", angle_tolerance=0.2, rate_tolerance=1.0)
    for task, method in ((REACH, ""), (STRIKE, ""), (pose, "on-off")):
        tail.stage(task)
        news = []
        found = tail.search(SearchTail.Goal(task=task, method=method), on_feedback=news.append)
        assert found.result(LONG).error_code == ErrorCode.SUCCESS
        tail.client.wait_until(lambda news=news: news and news[-1].solved, "the last feedback")
        result = tail.perform(live=bool(method)).result(LONG)
        assert result.error_code == ErrorCode.SUCCESS, result.message
        assert tail.outcomes.wait().success
    assert "without feedback, since an on-off controller" in result.message


def test_a_search_starts_from_the_measured_angles_and_a_cancel_keeps_its_best(tail, reach):
    assert tail.perform(reach.to_json()).result(LONG).error_code == ErrorCode.SUCCESS
    angles = tail.wait(1)
    again = tail.perform(reach.to_json()).result(LONG)
    assert again.error_code == ErrorCode.INFEASIBLE
    assert "another start pose" in again.message
    found = tail.search(SearchTail.Goal(task=TailTask(kind="reach", x=0.5, y=-0.6))).result(LONG)
    assert Controller.from_json(found.controller).start == pytest.approx(angles, abs=1e-3)

    news = []
    first = tail.search(ENDLESS, on_feedback=news.append)
    tail.client.wait_until(lambda: news, "progress", LONG)
    assert tail.client.get_parameter("controller_search", "tail.density") == 0.1
    assert not first.done
    news = []
    second = tail.search(ENDLESS, on_feedback=news.append)
    assert first.result(LONG).error_code == ErrorCode.REPLACED
    tail.client.wait_until(lambda: news, "progress", LONG)
    result = second.cancel()
    assert result.error_code == ErrorCode.CANCELLED
    assert Controller.from_json(result.controller).task.kind == "pose"
    assert "the last search has found none" in tail.perform().result(LONG).message


def test_bad_goals_are_refused_with_their_cause(tail, reach):
    other = replace(reach, tail=Tail(payload=0.01)).to_json()
    for send, code, cause in [
        (lambda: tail.search(SearchTail.Goal(task=TailTask(kind="reach", x=3.0))), 2, "3 m from"),
        (lambda: tail.search(SearchTail.Goal(task=TailTask(kind="wrop"))), 1, "'wrap'"),
        (lambda: tail.search(SearchTail.Goal(task=TailTask(kind="reach", x=np.nan))), 1, "nan"),
        (lambda: tail.perform("{"), 1, "JSON"),
        (lambda: tail.perform(other), 2, "another tail: its payload is 0.01"),
    ]:
        result = send().result(LONG)
        assert (result.error_code, cause in result.message) == (code, True), result.message
    assert tail.wait(0.1) == pytest.approx(Tail().hanging, abs=1e-6)


def test_a_cancel_or_a_tracking_error_holds_the_tail_and_stiff_joints_get_angles(tail, reach):
    goal = tail.perform(reach.to_json())
    tail.states.wait(lambda state: state.position[0] > -1.5, LONG)
    result = goal.cancel()
    assert result.error_code == ErrorCode.CANCELLED
    assert tail.wait(3) == pytest.approx(tail.wait(0.5), abs=0.01)

    tail.stage(TailTask(kind="wrap", x=0.2, y=-0.4, branch_radius=0.1))
    markers = tail.client.watch(MarkerArray, "markers", RELIABLE)
    result = tail.perform(reach.to_json()).result(LONG)
    assert result.error_code == ErrorCode.FAILED
    assert "tracking_limit" in result.message
    assert "branch" in [m.ns for m in markers.wait().markers if m.action == Marker.ADD]

    tail.stage(TailTask())
    commands = tail.client.watch(JointTrajectory, "joint_trajectory", RELIABLE)
    tail.client.set_parameters("controller_search", {"send": "angles", "tracking_limit": 9})
    tail.wait(1)
    sagged = tail.perform(reach.to_json(), live=True).result(LONG)
    assert (sagged.error_code, sagged.live, sagged.miss > 0.05) == (ErrorCode.FAILED, False, True)
    command, expected = commands.wait(), replay(reach).motion
    sent = read_trajectory(command, JOINTS, 0, to_seconds(command.header.stamp))
    refusal = tail.client.send(TrackTail, "track", TrackTail.Goal()).result(LONG)
    assert (refusal.error_code, math.isnan(refusal.miss)) == (ErrorCode.INFEASIBLE, True)
    assert sent.sample(expected.times) == pytest.approx(expected.angles, abs=1e-3)


def test_a_dead_simulator_ends_the_goal_and_a_stale_state_is_refused(tail, reach, kill):
    """It comes last, since it ends the simulator."""
    news = []
    goal = tail.perform(reach.to_json(), on_feedback=news.append)
    tail.client.wait_until(lambda: news, "the controller to start", LONG)
    kill(tail.launch.pids["tail_simulator"])
    for result in (goal.result(LONG), tail.perform(reach.to_json()).result(LONG)):
        assert result.error_code == ErrorCode.UNAVAILABLE
        assert "/tail/joint_states has been silent" in result.message
