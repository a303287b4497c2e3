"""The batter's launch file, over DDS. The tests share one graph, and the last one ends it."""

import json
import math
import os
import signal

import pytest
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from swinglab_msgs.action import Bat, Calibrate
from swinglab_msgs.msg import BatterScene, Drive, ErrorCode, RigStatus, ShotOutcome, Target
from swinglab_msgs.srv import PrepareShot, ReportHit, SetBatterScene
from swinglab_nodes.base.conversions import to_seconds
from swinglab_nodes.base.qos import LATCHED, RELIABLE
from swinglab_nodes.batter import demo

STATES = ["SET_START_ANGLE", "WAITING_FOR_DROP", "WAITING_FOR_POS", "BATTING", "DONE"]
LONG = 120


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("batter")


@pytest.fixture(scope="module")
def launch(shared_graph, folder):
    values = {"log_folder": str(folder), "calibration_file": str(folder / "calibration.json")}
    nodes = {"/**/state_machine": values, "/**/simulator": {"noisy": False, "rate": 200}}
    parameters = {node: {"ros__parameters": each} for node, each in nodes.items()}
    (folder / "rig.yaml").write_text(json.dumps(parameters))
    return shared_graph.launch(
        "batter",
        use_sim_time=True,
        lockstep=True,
        scoring="camera",
        respawn=True,
        namespace="left",
        frame_prefix="left/",
        params_file=folder / "rig.yaml",
    )


@pytest.fixture
def place(shared_graph, launch):
    with shared_graph.client("left") as client:
        yield demo.Range(client)


def reach(place, name):
    return place.state.wait(lambda state: state.state == name, LONG)


def hold_pose(place):
    assert place.client.call(PrepareShot, "prepare", PrepareShot.Request(height=1.0)).success
    reach(place, "WAITING_FOR_DROP")


def is_off(drive):
    return not (drive.shoulder_current or drive.elbow_current or drive.gate)


def latest(client, kind, topic, count):
    watch = client.watch(kind, topic, RELIABLE, keep=count)
    client.wait_until(lambda: len(watch.messages) == count, topic, LONG)
    return list(watch.messages)


def report(place, height, confirm=False):
    request = ReportHit.Request(outcome=ShotOutcome(height=height), confirm=confirm)
    return place.client.call(ReportHit, "report_hit", request)


def scored(place, shot):
    """The state, once the camera's score of that shot has been learned."""

    def is_scored(state):
        return any(each.number == shot and each.tracked for each in state.shots) and not state.busy

    return place.state.wait(is_scored, LONG)


def test_it_moves_only_when_asked_and_hits_by_the_action_and_by_the_services(place, folder):
    client = place.client
    refusal = client.send(Bat, "bat", Bat.Goal()).result(LONG)
    assert (refusal.error_code, "no target" in refusal.message) == (ErrorCode.INFEASIBLE, True)
    assert client.send(Bat, "bat", Bat.Goal(height=math.nan)).result(LONG).error_code
    assert not client.call(PrepareShot, "prepare", PrepareShot.Request(height=9.0)).success
    assert "cannot fire" in client.call(Trigger, "fire").message
    assert "no shot" in report(place, 1.0).message
    scene = SetBatterScene.Request(scene=BatterScene(has_target=True, target_height=math.inf))
    assert "target_height is inf" in client.call(SetBatterScene, "set_scene", scene).message
    assert place.place_target(0.95) == pytest.approx(0.95, abs=0.01)
    assert all(map(is_off, latest(client, Drive, "drive", 100)))
    assert place.state.wait().state == "IDLE"

    outcome, states = place.shoot()
    assert (outcome.height, states) == (pytest.approx(0.95, abs=0.05), STATES)
    verdict = place.verdict
    assert (verdict.error_code, verdict.scored) == (ErrorCode.SUCCESS, True), verdict.message
    assert verdict.miss == pytest.approx(outcome.height - 0.95, abs=0.025)
    assert all(map(is_off, latest(client, Drive, "drive", 20)))
    scored(place, outcome.shot)
    assert "in place of the camera's" in report(place, outcome.height).message
    shot = place.state.wait(lambda state: not state.shots[-1].tracked, LONG).shots[-1]
    assert (shot.outcome.height, shot.outcome.uncertainty) == (outcome.height, 0)
    assert not report(place, outcome.height).success
    assert (folder / "calibration.json").exists()

    place.place_target(0.7)
    assert client.call(PrepareShot, "prepare").plan.height == pytest.approx(0.7, abs=0.01)
    reach(place, "WAITING_FOR_DROP")
    markers, drawn = client.watch(MarkerArray, "markers", RELIABLE), {}
    names = {"ball", "target", "state", "seen_target", "predicted_flight"}

    def all_drawn(array):
        drawn.update({marker.ns: marker for marker in array.markers if marker.action == marker.ADD})
        return drawn.keys() >= names and drawn["state"].text == "WAITING_FOR_DROP"

    markers.wait(all_drawn)
    assert {marker.header.frame_id for marker in drawn.values()} == {"left/base_link"}
    end = drawn["predicted_flight"].points[-1]
    assert (end.x, end.z) == pytest.approx((2.0, 0.7), abs=0.03)
    assert client.call(Trigger, "fire").success
    arrived = place.outcomes.wait(lambda each: each.shot == 2, LONG).height
    assert arrived == pytest.approx(0.7, abs=0.1)
    assert scored(place, 2).state == "DONE"
    assert not report(place, math.nan).success
    assert report(place, 7.0).questioned
    unexplained = report(place, 7.0, confirm=True)
    assert (unexplained.success, unexplained.learned) == (True, False)
    assert client.call(Trigger, "undo_report").success
    assert report(place, arrived).learned
    place.state.wait(lambda s: s.shots[-1].outcome.height == arrived and not s.busy, LONG)
    (log,) = folder.glob("*/shots-0001.csv")
    assert len(log.read_text().splitlines()) == 3


def test_it_bats_at_the_distance_that_it_sees_or_is_told(place):
    assert (
        place.client.send(Bat, "bat", Bat.Goal(height=1.0, distance=-2.0)).result(LONG).error_code
    )
    place.place_target(1.1, 2.7)
    outcome, _ = place.shoot()
    assert (outcome.height, place.verdict.scored) == (pytest.approx(1.1, abs=0.08), True)
    assert place.verdict.miss == pytest.approx(outcome.height - 1.1, abs=0.03)
    assert scored(place, outcome.shot).shots[-1].plan.distance == pytest.approx(2.7, abs=0.03)
    verdict = place.client.send(Bat, "bat", Bat.Goal(height=0.8, distance=1.6)).result(LONG)
    assert (verdict.error_code, verdict.scored) == (ErrorCode.SUCCESS, True), verdict.message
    assert scored(place, verdict.shot).shots[-1].plan.distance == 1.6


def test_a_calibration_waits_for_a_real_rigs_ball_but_not_for_a_frozen_tracker(
    place, launch, frozen
):
    client = place.client
    statuses = client.node.create_publisher(RigStatus, "rig_status", LATCHED)
    client.wait_until(statuses.get_subscription_count, "the state machine", LONG)

    def calibrate():
        """The test says for the simulator that a person loads it."""
        for armed in (False, True):
            statuses.publish(RigStatus(armed=armed, times_swings=True))
            place.state.wait(lambda state, armed=armed: state.armed == armed, LONG)
        news, wish = [], Calibrate.Goal(spread=0.001, max_shots=1)
        goal = client.send(Calibrate, "calibrate", wish, on_feedback=news.append)
        client.wait_until(lambda: any("load" in each.message for each in news), "its request", LONG)
        return goal

    refusal = client.send(Calibrate, "calibrate", Calibrate.Goal(spread=0.0)).result(LONG)
    assert refusal.error_code == ErrorCode.INVALID
    goal, before = calibrate(), len(place.state.wait().shots)
    assert all(map(is_off, latest(client, Drive, "drive", 50)))
    assert client.call(Trigger, "fire").success
    assert "shooting" in client.call(Trigger, "fire").message
    result = goal.result(LONG)
    assert (result.error_code, result.shots) == (ErrorCode.FAILED, 1)
    assert "not by 0.001 m" in result.message
    assert len(scored(place, before + 1).shots) == before + 1

    goal = calibrate()
    with frozen(launch.pids["batter_ball_tracker"]):
        result = goal.result(LONG)
    assert result.error_code == ErrorCode.UNAVAILABLE
    assert "ball_tracker is dead or frozen" in result.message


def test_each_killed_node_is_reported_and_the_graph_carries_on(launch, place):
    client = place.client

    def freeze(name, complaint):
        """A node that was killed at once could be back before its peer had complained."""
        count = launch.output.count(complaint)
        os.kill(launch.pids[f"batter_{name}"], signal.SIGSTOP)
        launch.wait_for(complaint, count + 1)

    def kill(*names):
        for name in names:
            os.kill(launch.pids[f"batter_{name}"], signal.SIGKILL)

    place.place_target(1.0)
    freeze("simulated_camera", "/left/image_raw has been silent")
    place.state.wait(lambda state: not state.has_target)
    place.target.wait(lambda seen: seen.status == Target.NO_IMAGE, LONG)
    refusal = client.send(Calibrate, "calibrate", Calibrate.Goal()).result(LONG)
    assert (refusal.error_code, refusal.shots) == (ErrorCode.UNAVAILABLE, 0)
    hold_pose(place)
    kill("simulated_camera", "state_machine")
    place.state.wait(lambda state: state.state == "IDLE" and state.armed and state.has_target, LONG)
    assert client.call(Trigger, "reset").success

    freeze("target_detector", "/left/target has been silent")
    place.state.wait(lambda state: not state.has_target)
    assert not client.call(PrepareShot, "prepare").success
    client.call(SetBatterScene, "set_scene")
    hold_pose(place)
    before = to_seconds(latest(client, Clock, "/clock", 1)[0].clock)
    kill("target_detector")
    freeze("simulator", "FAULT: the joint data is stale")
    kill("simulator")
    place.state.wait(lambda state: state.state == "FAULT" and not state.armed)
    place.state.wait(lambda state: state.armed, LONG)
    assert all(map(is_off, latest(client, Drive, "drive", 20)))
    assert to_seconds(latest(client, JointState, "joint_states", 1)[0].header.stamp) > before
    assert client.call(Trigger, "clear_fault").success

    place.target.wait(lambda seen: seen.status == Target.NO_TARGET, LONG)
    assert place.place_target(1.3) == pytest.approx(1.3, abs=0.01)
    outcome, states = place.shoot()
    assert (outcome.height, states) == (pytest.approx(1.3, abs=0.05), STATES)


def test_a_second_copy_keeps_to_itself_and_ctrl_c_leaves_the_motors_off(
    shared_graph, launch, place
):
    other = shared_graph.launch("batter", namespace="right", frame_prefix="right/", lockstep=True)
    with shared_graph.client("right") as client:
        right = demo.Range(client)
        hold_pose(place)
        assert all(map(is_off, latest(client, Drive, "drive", 50)))
        seen = right.target.wait()
        assert (seen.status, seen.header.frame_id) == (Target.NO_TARGET, "right/camera")
        assert not right.state.wait().shots
        client.call(Trigger, "stop")
        assert not any(map(is_off, latest(place.client, Drive, "drive", 50)))
        topics = {name for name, _ in client.node.get_topic_names_and_types()}
        shared = {name for name in topics if not name.startswith(("/left/", "/right/"))}
        assert shared <= {
            "/clock",
            "/diagnostics",
            "/rosout",
            "/parameter_events",
            "/tf",
            "/tf_static",
        }
    assert (other.stop(), other.deaths) == (0, [])

    drives, deaths = place.client.watch(Drive, "drive", RELIABLE), launch.deaths
    drives.wait(lambda drive: not is_off(drive))
    os.kill(launch.pid, signal.SIGINT)
    drives.wait(is_off)
    assert (launch.wait(), launch.deaths) == (0, deaths)
