"""The batter scores its own shots and calibrates itself, over DDS."""

import pytest
from std_srvs.srv import Trigger

from swinglab_msgs.action import Calibrate
from swinglab_msgs.msg import Drive, ErrorCode, RigStatus
from swinglab_msgs.srv import ReportHit
from swinglab_nodes.base.qos import LATCHED, RELIABLE
from swinglab_nodes.batter import demo

LONG = 240


@pytest.fixture(scope="module")
def launch(shared_graph):
    return shared_graph.launch("batter", use_sim_time=True, lockstep=True, scoring="camera")


@pytest.fixture
def place(shared_graph, launch):
    with shared_graph.client("batter") as client:
        yield demo.Range(client)
        client.call(Trigger, "stop")


def calibrate(place, **goal):
    news = []
    wish = Calibrate.Goal(**goal)
    return place.client.send(Calibrate, "calibrate", wish, on_feedback=news.append), news


def test_a_persons_report_replaces_the_cameras_once(place):
    place.place_target(1.0)
    outcome = place.shoot()[0]
    place.state.wait(lambda s: s.shots[-1].number == outcome.shot and s.shots[-1].tracked, LONG)
    report = ReportHit.Request(outcome=outcome)
    assert "in place of the camera's" in place.client.call(ReportHit, "report_hit", report).message
    shot = place.state.wait(lambda state: not state.shots[-1].tracked, LONG).shots[-1]
    assert (shot.outcome.height, shot.outcome.uncertainty) == (outcome.height, 0)
    assert not place.client.call(ReportHit, "report_hit", report).success


def test_a_stop_between_shots_ends_the_calibration(place):
    goal, news = calibrate(place, spread=0.001)
    place.client.wait_until(lambda: any("score" in each.message for each in news), "a shot", LONG)
    place.client.call(Trigger, "stop")
    result = goal.result(LONG)
    assert (result.error_code, result.shots) == (ErrorCode.CANCELLED, 1)
    assert calibrate(place, spread=0.0)[0].result(LONG).error_code == ErrorCode.INVALID


def test_on_a_real_rig_the_arm_hangs_unpowered_until_each_shot_is_asked_for(place, shared_graph):
    """The test says for the simulator that a person loads it."""
    client = place.client
    statuses = client.node.create_publisher(RigStatus, "rig_status", LATCHED)
    client.wait_until(statuses.get_subscription_count, "the state machine", LONG)
    statuses.publish(RigStatus(armed=False))
    place.state.wait(lambda state: not state.armed, LONG)
    statuses.publish(RigStatus(armed=True, times_swings=True))
    before = place.state.wait(lambda state: state.armed, LONG).shots[-1].number
    goal, news = calibrate(place, spread=0.001, max_shots=1)
    client.wait_until(lambda: any("load" in each.message for each in news), "the request", LONG)
    drives = client.watch(Drive, "drive", RELIABLE, keep=200)
    client.wait_until(lambda: len(drives.messages) == 200, "drives", LONG)
    assert not any(d.gate or d.shoulder_current or d.elbow_current for d in drives.messages)
    assert client.call(Trigger, "fire").success
    assert "shooting" in client.call(Trigger, "fire").message
    result = goal.result(LONG)
    assert (result.error_code, result.shots) == (ErrorCode.FAILED, 1)
    assert "not by 0.001 m" in result.message
    assert place.state.wait(lambda state: state.shots[-1].tracked).shots[-1].number == before + 1


def test_a_calibration_does_not_wait_for_a_frozen_tracker(place, launch, frozen):
    with frozen(launch.pids["batter_ball_tracker"]):
        result = calibrate(place, spread=0.001)[0].result(LONG)
    assert result.error_code == ErrorCode.UNAVAILABLE
    assert "ball_tracker is dead or frozen" in result.message
