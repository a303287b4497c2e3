"""Tasks that follow one another over DDS: a wrap and its release, and an interrupted carry."""

import json
import subprocess
import sys

import pytest
from geometry_msgs.msg import Point
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger
from visualization_msgs.msg import Marker, MarkerArray

from swinglab_msgs.action import CarryTail, IdentifyRobot, PerformTail, SearchTail, TrackTail
from swinglab_msgs.msg import ErrorCode, TailOutcome, TailTask
from swinglab_msgs.srv import SetTailScene
from swinglab_nodes.base.conversions import to_seconds
from swinglab_nodes.client import LATCHED, RELIABLE

LONG = 240
CARRY = TailTask(kind="carry", x=0.45, y=-0.6, place=Point(x=0.75, y=-0.3))
PARAMETERS = """/**:
  ros__parameters:
    errors: {mass: 0.1, delay: 0.01, angle_noise: 0.001, rate_noise: 0.02}
    workers: 1
    rate: 50.0
    state_timeout: 5.0
"""


class Bench:
    def __init__(self, graph, file):
        file.write_text(PARAMETERS)
        self.graph = graph
        self.launch = graph.launch(
            "tail", params_file=file, use_sim_time=True, speed=4, respawn=True
        )
        self.connect()

    def connect(self):
        self.client = self.graph.client("tail")
        self.client.get_parameter("controller_search", "send", LONG)
        self.outcomes = self.client.watch(TailOutcome, "outcome", RELIABLE)

    def operate(self, *words, status=0):
        command = [sys.executable, "-m", "swinglab_nodes.operate", "tail", *words, "--json"]
        done = subprocess.run(command, env=self.graph.environment, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return json.loads(done.stdout)

    def call(self, name, scene=None):
        request = scene and SetTailScene.Request(scene=scene)
        answer = self.client.call(SetTailScene if scene else Trigger, name, request, LONG)
        assert answer.success, answer.message

    def result(self, action, name, **fields):
        return self.client.send(action, name, action.Goal(**fields), timeout=LONG).result(LONG)

    def carry_until(self, phase, task=CARRY):
        news = []
        goal = self.client.send(
            CarryTail, "carry", CarryTail.Goal(task=task), on_feedback=news.append
        )
        self.client.wait_until(lambda: goal.done or (news and news[-1].phase == phase), phase, LONG)
        assert not goal.done, goal.result(0).message
        return goal

    def drawn(self, after=0.0):
        """The simulator's things by name, once this much more time has passed."""
        states = self.client.watch(JointState, "joint_states")
        end = to_seconds(states.wait(timeout=LONG).header.stamp) + after
        states.wait(lambda state: to_seconds(state.header.stamp) >= end, LONG)
        markers = self.client.watch(MarkerArray, "markers", RELIABLE).wait(timeout=LONG).markers
        for subscription in list(self.client.node.subscriptions)[-2:]:
            self.client.node.destroy_subscription(subscription)
        places = {each.ns: each.pose.position for each in markers if each.action == Marker.ADD}
        return {name: (place.x, place.y) for name, place in places.items()}


@pytest.fixture(scope="module")
def running(shared_graph, tmp_path_factory):
    return Bench(shared_graph, tmp_path_factory.mktemp("tail") / "tail.yaml")


@pytest.fixture
def tail(running):
    running.call("reset")
    running.call("set_scene", TailTask())
    running.outcomes.messages.clear()
    return running


def test_a_search_leaves_the_scene_alone_and_a_release_follows_its_wrap(tail):
    tail.operate("scene", "--obstacle", "floor position=0,-1.6")
    tail.operate("search", "wrap", "--target", "0.85,-0.1")
    assert tail.drawn().keys() == {"floor"}
    tail.operate("perform")
    assert (wrap := tail.outcomes.wait(timeout=LONG)).success, wrap.message
    held = tail.drawn(after=1.0)["branch"]

    found = tail.result(SearchTail, "search", task=(release := TailTask(kind="release")))
    assert found.error_code == ErrorCode.SUCCESS, found.message
    tail.call("set_task", release)
    done = tail.result(PerformTail, "perform")
    assert done.error_code == ErrorCode.SUCCESS, done.message
    outcome = tail.outcomes.wait(lambda each: each.task.kind == "release", LONG)
    assert outcome.success, outcome.message
    assert tail.drawn()["branch"] == pytest.approx(held, abs=0.01)
    assert "nothing to release" in tail.result(SearchTail, "search", task=release).message

    tail.call("reset")
    scene = tail.client.watch(TailTask, "scene", LATCHED).wait(lambda each: len(each.obstacles) > 1)
    assert (scene.kind, scene.obstacles[0].position.x) == ("", 0.85)


def test_a_carry_keeps_its_grip_through_a_stop_a_newer_goal_and_a_respawn(tail, kill):
    tail.call("set_scene", CARRY)
    goal = tail.carry_until("carrying")
    tail.call("stop")
    assert "any grip kept" in goal.result(LONG).message
    borne = tail.drawn(after=1.0)["object"]
    assert borne[1] > CARRY.y + 0.03
    assert "stopped until" in tail.result(CarryTail, "carry", task=CARRY).message
    tail.call("resume")
    assert "bears the object" in tail.result(IdentifyRobot, "identify").message
    assert "bears the object" in tail.result(TrackTail, "track").message
    assert tail.drawn(after=1.0)["object"] == pytest.approx(borne, abs=0.01)

    goal = tail.carry_until("carrying")
    astray = TailTask(place=Point(x=-0.75, y=-0.3))
    assert "no box or floor" in tail.result(CarryTail, "carry", task=astray).message
    newer = tail.carry_until("carrying", TailTask(place=CARRY.place))
    assert goal.result(LONG).error_code == ErrorCode.REPLACED

    old = tail.client.peers.sign("controller_search").process
    kill(tail.launch.pids["tail_controller_search"])
    peers = tail.client.peers
    tail.client.wait_until(
        lambda: (new := peers.sign("controller_search")) and new.process != old, "a respawn", LONG
    )
    assert not newer.done
    tail.connect()
    done = tail.operate("carry", "--target", "0.45,-0.6", "--place", "0.75,-0.3")
    assert (done["live"], done["miss"] < 0.03) == (True, True)
    assert (outcome := tail.outcomes.wait(timeout=LONG)).success, outcome.message
    assert tail.drawn()["object"] == pytest.approx((0.75, -0.3), abs=0.03)
