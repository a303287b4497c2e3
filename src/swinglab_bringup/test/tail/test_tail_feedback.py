"""Feedback, a push and a free base over DDS, on a MuJoCo tail that the controller does not know."""

import math

import pytest
import yaml
from geometry_msgs.msg import Point, PointStamped, PoseStamped, TransformStamped, Vector3
from sensor_msgs.msg import JointState
from std_msgs.msg import Header
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import Marker, MarkerArray

from swinglab.tail import Reach, Strike, Tail, search
from swinglab.tail.studies.trial import HIDDEN
from swinglab_msgs.action import PerformTail, SearchTail, TrackTail
from swinglab_msgs.msg import ErrorCode, TailObstacle, TailOutcome, TailTask
from swinglab_msgs.srv import PushTail, SetTailScene
from swinglab_nodes.base.conversions import to_seconds
from swinglab_nodes.client import RELIABLE
from swinglab_nodes.tail.demo import follow_circle

LONG = 240
PLACE = Point(x=0.7, y=-0.5)


class Bench:
    def __init__(self, graph, folder, **arguments):
        values = {"plant": "mujoco", "free_base": True, "errors": HIDDEN.flat() | {"damping": -0.2}}
        values["target_timeout"] = 4.0  # this process may be kept waiting on a busy machine
        (folder / "tail.yaml").write_text(yaml.safe_dump({"/**": {"ros__parameters": values}}))
        self.launch = graph.launch("tail", params_file=folder / "tail.yaml", **arguments)
        self.client = graph.client("tail")
        self.states = self.client.watch(JointState, "joint_states")
        self.outcomes = self.client.watch(TailOutcome, "outcome", RELIABLE)
        self.client.get_parameter("controller_search", "send", LONG)

    def stage(self, task):
        assert self.client.call(Trigger, "reset", timeout=LONG).success
        placed = self.client.call(SetTailScene, "set_scene", SetTailScene.Request(scene=task))
        assert placed.success, placed.message
        self.outcomes.messages.clear()
        self.wait(0.5)

    def wait(self, seconds, each=lambda: None):
        """The place of the tip once this much more time has passed."""
        end = math.inf
        while True:
            each()
            self.states.messages.clear()
            state = self.states.wait(timeout=LONG)
            now = to_seconds(state.header.stamp)
            if now >= (end := min(end, now + seconds)):
                return Tail().places(state.position)[-1]

    def perform(self, task, live):
        goal = PerformTail.Goal(controller=search(task).controller.to_json(), live=live)
        return self.client.send(PerformTail, "perform", goal, timeout=LONG)

    def show(self, place=PLACE, frame=""):
        self.client.publish("target", PointStamped(header=Header(frame_id=frame), point=place))

    def track(self, show):
        """A goal, once it has brought the tip to its target."""
        news = []
        goal = self.client.send(
            TrackTail, "track", TrackTail.Goal(), on_feedback=news.append, timeout=LONG
        )
        while not goal.done and not (news and news[-1].distance < 0.01):
            self.wait(0.05, show)
        assert not goal.done, goal.result(LONG).message
        return goal


@pytest.fixture(scope="module")
def running(shared_graph, tmp_path_factory):
    return Bench(shared_graph, tmp_path_factory.mktemp("tail"), use_sim_time=True, speed=2)


@pytest.fixture
def tail(running):
    running.stage(TailTask())
    return running


def test_feedback_does_a_reach_that_fails_blind_and_a_strike_and_follows_a_circle(tail):
    for live in (False, True):
        tail.stage(TailTask(kind="reach", x=1.1, y=0.1))
        result = tail.perform(Reach((1.1, 0.1)), live).result(LONG)
        assert result.error_code == (ErrorCode.SUCCESS if live else ErrorCode.FAILED), (
            result.message
        )
        outcome = tail.outcomes.wait(timeout=LONG)
        assert outcome.success == result.live == live
        assert result.miss == pytest.approx(outcome.values[0], abs=0.005)
    assert "a mass of +" in result.message

    tail.stage(TailTask(kind="strike", x=0.8, y=0.85))
    result = tail.perform(Strike((0.8, 0.85)), live=True).result(LONG)
    assert result.error_code == ErrorCode.SUCCESS, result.message
    assert (outcome := tail.outcomes.wait(timeout=LONG)).success, outcome.message

    tail.stage(TailTask())
    assert follow_circle(tail.client, Tail()) < 0.02

    goal = tail.client.send(TrackTail, "track", TrackTail.Goal(duration=1.0), timeout=LONG)
    while not goal.done:
        tail.wait(0.05, lambda: tail.show(Point(x=5.0)))
    result = goal.result(LONG)
    assert (result.error_code, result.miss > 3.6) == (ErrorCode.FAILED, True), result.message


def test_it_recovers_from_a_push_and_holds_when_the_target_is_lost_or_has_no_frame(tail):
    goal = tail.track(tail.show)
    push = PushTail.Request(force=Vector3(y=-3.0), duration=0.2)
    assert tail.client.call(PushTail, "push", push).success
    assert tail.wait(3, tail.show) == pytest.approx([0.7, -0.5, 0], abs=0.01)
    assert not goal.done
    result = goal.result(LONG)
    assert result.tracking_error > 0.1
    assert result.error_code == ErrorCode.UNAVAILABLE
    assert "no target has come on /tail/target" in result.message
    assert tail.wait(2) == pytest.approx([0.7, -0.5, 0], abs=0.05)

    tail.stage(TailTask())
    goal = tail.client.send(TrackTail, "track", TrackTail.Goal(), timeout=LONG)
    while not goal.done:
        tail.wait(0.1, lambda: tail.show(frame="camera"))
    assert "do not connect its frame 'camera'" in goal.result(LONG).message
    camera = TransformStamped(header=Header(frame_id="plane"), child_frame_id="camera")
    camera.transform.translation.x = -1.2

    def show():
        tail.client.publish("/tf", TFMessage(transforms=[camera]))
        tail.show(frame="camera")

    goal = tail.track(show)
    assert tail.wait(0.5, show) == pytest.approx([-0.5, -0.5, 0], abs=0.02)
    while not goal.done:  # The camera's transform stops, but its sightings go on.
        tail.wait(0.1, lambda: tail.show(frame="camera"))
    assert "from 'plane' to 'camera' has stopped" in goal.result(LONG).message


def ends_tracking(tail, stop):
    commands = tail.client.watch(JointTrajectory, "joint_trajectory", RELIABLE)
    goal = tail.track(tail.show)
    if stop == "cancel":
        goal.cancel()
    else:
        tail.client.call(Trigger, "reset")
    assert goal.result(LONG).error_code == ErrorCode.CANCELLED
    tail.wait(1)
    commands.messages.clear()
    end = tail.wait(2, lambda: tail.show(Point(x=-0.7)))
    assert not commands.messages
    assert end == pytest.approx([0.7, -0.5, 0] if stop == "cancel" else [0, -1.4, 0], abs=0.1)


def test_nothing_is_sent_after_a_cancel_or_a_reset_and_a_freeze_brings_rest(tail, frozen):
    for stop in ("cancel", "reset"):
        ends_tracking(tail, stop)
    goal = tail.track(tail.show)
    tail.wait(0.3, lambda: tail.show(Point(x=1.0, y=0.6)))
    with frozen(tail.launch.pids["tail_controller_search"]):
        assert tail.wait(4) == pytest.approx(tail.wait(0.5), abs=0.02)
    tail.launch.wait_for("controller_search was stalled")
    tail.client.wait_until(lambda: goal.done, "the goal to end", LONG)
    assert goal.result(LONG).error_code == ErrorCode.UNAVAILABLE
    tail.launch.wait_for("it takes requests again")


def test_a_tail_that_is_blocked_is_held_and_bad_requests_are_refused(tail):
    wall = TailObstacle(kind="box", position=Point(x=0.07, y=-0.7), size=Vector3(x=0.1, y=1.6))
    tail.stage(TailTask(obstacles=[wall]))
    markers = tail.client.watch(MarkerArray, "markers", RELIABLE)
    goal = tail.client.send(TrackTail, "track", TrackTail.Goal(duration=20.0), timeout=LONG)
    while not goal.done:
        tail.wait(0.05, lambda: tail.show(Point(x=1.0)))
    assert goal.result(LONG).error_code == ErrorCode.FAILED
    assert "box" in [each.ns for each in markers.wait().markers if each.action == Marker.ADD]

    for request, cause in [
        (PushTail.Request(force=Vector3(z=1.0), duration=1.0), "planar"),
        (PushTail.Request(force=Vector3(x=math.nan), duration=1.0), "force is nan"),
        (PushTail.Request(force=Vector3(x=1.0)), "duration is 0"),
    ]:
        assert cause in tail.client.call(PushTail, "push", request).message
    goal = tail.client.send(TrackTail, "track", TrackTail.Goal(duration=-1.0))
    assert "duration is -1" in goal.result(LONG).message
    scene = SetTailScene.Request(scene=TailTask(kind="reach", x=1.0, pull=2.0))
    assert "takes no pull" in tail.client.call(SetTailScene, "set_scene", scene).message


def test_the_body_swings_from_its_branch_and_a_cancel_does_not_drop_it(tail):
    task = TailTask(kind="suspend", x=0.5, y=0.65, body_mass=0.25)
    tail.stage(task)
    poses, tf = tail.client.watch(PoseStamped, "base_pose"), tail.client.watch(TFMessage, "/tf")
    found = tail.client.send(SearchTail, "search", SearchTail.Goal(task=task), timeout=LONG)
    assert found.result(LONG).error_code == ErrorCode.SUCCESS
    goal = tail.client.send(PerformTail, "perform", PerformTail.Goal(), timeout=LONG)
    poses.wait(lambda pose: pose.pose.position.x > 0.05, LONG)
    assert "keeps its grip" in goal.cancel().message
    assert (outcome := tail.outcomes.wait(timeout=LONG)).success, outcome.message
    body = poses.wait()
    assert body.header.frame_id == "plane"
    assert math.dist((body.pose.position.x, body.pose.position.y), (0.5, 0.65)) < 1.1
    assert tf.wait(lambda each: each.transforms[0].child_frame_id == "link_0")

    tail.stage(TailTask())
    result = tail.client.send(PerformTail, "perform", PerformTail.Goal()).result(LONG)
    assert (result.error_code, result.live) == (ErrorCode.FAILED, True)
    assert "passed through where the branch should be" in result.message
