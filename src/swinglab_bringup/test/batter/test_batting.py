"""The batter's launch file, over DDS. The tests share one graph, and the last one ends it."""

import json
import math
import os
import signal

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_srvs.srv import SetBool, Trigger
from visualization_msgs.msg import MarkerArray

from swinglab_msgs.action import Bat, Identify
from swinglab_msgs.msg import BatterScene, Drive, ErrorCode, ShotOutcome, Target
from swinglab_msgs.srv import PrepareShot, ReportHit, SetBatterScene
from swinglab_nodes.base.conversions import to_seconds
from swinglab_nodes.base.qos import RELIABLE
from swinglab_nodes.batter import demo

STATES = ["SET_START_ANGLE", "WAITING_FOR_DROP", "WAITING_FOR_POS", "BATTING", "DONE"]
LONG = 240


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("batter")


@pytest.fixture(scope="module")
def launch(shared_graph, folder):
    values = {"log_folder": str(folder), "calibration_file": str(folder / "calibration.json")}
    nodes = {"/**/state_machine": values, "/**/simulator": {"noisy": False}}
    parameters = {node: {"ros__parameters": each} for node, each in nodes.items()}
    (folder / "rig.yaml").write_text(json.dumps(parameters))
    return shared_graph.launch(
        "batter",
        use_sim_time=True,
        lockstep=True,
        speed=2,
        respawn=True,
        namespace="left",
        frame_prefix="left/",
        params_file=folder / "rig.yaml",
    )


@pytest.fixture
def place(shared_graph, launch):
    with shared_graph.client("left") as client:
        place = demo.Range(client)
        yield place
        if launch.status is None:
            client.call(Trigger, "stop")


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


def test_nothing_moves_unasked_and_bad_requests_are_refused(place):
    client = place.client
    refusal = client.send(Bat, "bat", Bat.Goal()).result(LONG)
    assert (refusal.error_code, "no target" in refusal.message) == (ErrorCode.INFEASIBLE, True)
    assert client.send(Bat, "bat", Bat.Goal(height=math.nan)).result(LONG).error_code
    assert not client.call(PrepareShot, "prepare", PrepareShot.Request(height=9.0)).success
    assert "cannot fire" in client.call(Trigger, "fire").message
    assert "no shot" in report(place, 1.0).message
    scene = SetBatterScene.Request(scene=BatterScene(has_target=True, target_height=math.inf))
    assert "target_height is inf" in client.call(SetBatterScene, "set_scene", scene).message
    place.place_target(1.1)
    assert all(map(is_off, latest(client, Drive, "drive", 100)))
    assert place.state.wait().state == "IDLE"


def test_it_hits_two_targets_through_the_five_states(place, folder):
    for height in (0.95, 1.3):
        assert place.place_target(height) == pytest.approx(height, abs=0.01)
        outcome, states = place.shoot()
        assert outcome.height == pytest.approx(height, abs=0.05)
        assert states == STATES
        assert place.client.call(
            ReportHit, "report_hit", ReportHit.Request(outcome=outcome)
        ).success
    assert all(map(is_off, latest(place.client, Drive, "drive", 20)))
    (log,) = folder.glob("*/shots-0001.csv")
    assert len(log.read_text().splitlines()) == 3
    assert (folder / "calibration.json").exists()


def test_a_shot_by_services_its_markers_and_its_report(place):
    client = place.client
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
    arrived = place.outcomes.wait(timeout=LONG).height
    assert arrived == pytest.approx(0.7, abs=0.1)
    reach(place, "DONE")
    assert not report(place, math.nan).success
    assert report(place, 7.0).questioned
    assert report(place, 7.0, confirm=True).success
    assert client.call(Trigger, "undo_report").success
    assert report(place, arrived).success
    place.state.wait(lambda s: s.shots[-1].outcome.height == arrived and not s.busy, LONG)


def test_goals_end_when_replaced_cancelled_stopped_or_disarmed(place):
    client, before = place.client, len(place.state.wait().shots)
    sweep = client.send(Identify, "identify", Identify.Goal())
    reach(place, "SWEEPING")
    assert "SWEEPING" in client.send(Bat, "bat", Bat.Goal(height=1.0)).result(LONG).message
    assert sweep.cancel().error_code == ErrorCode.CANCELLED
    first = client.send(Bat, "bat", Bat.Goal(height=1.0))
    second = client.send(Bat, "bat", Bat.Goal(height=1.4))
    client.call(Trigger, "stop")
    assert first.result(LONG).error_code == ErrorCode.REPLACED
    assert second.result(LONG).error_code == ErrorCode.CANCELLED
    sweep = client.send(Identify, "identify", Identify.Goal())
    client.call(SetBool, "arm", SetBool.Request(data=False))
    assert "disarmed" in sweep.result(LONG).message
    assert all(map(is_off, latest(client, Drive, "drive", 20)))
    client.call(SetBool, "arm", SetBool.Request(data=True))
    assert place.state.wait(lambda state: state.armed and state.state == "FAULT")
    assert client.call(Trigger, "clear_fault").success
    assert len(reach(place, "IDLE").shots) == before


def test_a_second_copy_keeps_to_itself(shared_graph, place):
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


def test_the_sweep_fits_the_rig(place, folder):
    result = place.client.send(Identify, "identify", Identify.Goal()).result(LONG)
    assert result.error_code == ErrorCode.SUCCESS, result.message
    assert "shoulder" in result.message
    assert len(list(folder.glob("*/sweep-1.csv"))) == 1


def test_each_killed_node_is_reported_and_the_graph_carries_on(launch, place):
    client = place.client

    def kill(name, complaint):
        """Keep it down until its peer has complained, by pausing it before the kill."""
        count = launch.output.count(complaint)
        os.kill(pid := launch.pids[f"batter_{name}"], signal.SIGSTOP)
        launch.wait_for(complaint, count + 1)
        os.kill(pid, signal.SIGKILL)

    place.place_target(1.0)
    kill("simulated_camera", "/left/image_raw has been silent")
    place.state.wait(lambda state: not state.has_target)
    place.state.wait(lambda state: state.has_target, LONG)

    kill("target_detector", "/left/target has been silent")
    assert not client.call(PrepareShot, "prepare").success
    client.call(SetBatterScene, "set_scene")
    place.target.wait(lambda seen: seen.status == Target.NO_TARGET, LONG)

    hold_pose(place)
    health = client.watch(DiagnosticArray, "/diagnostics", RELIABLE)
    kill("state_machine", "/left/drive has been silent")
    health.wait(lambda array: "drive has been silent" in array.status[0].message)
    reach(place, "IDLE")
    place.state.wait(lambda state: state.armed, LONG)
    assert client.call(Trigger, "reset").success

    hold_pose(place)
    before = latest(client, Clock, "/clock", 1)[0].clock
    kill("simulator", "FAULT: the joint data is stale")
    place.state.wait(lambda state: state.state == "FAULT" and not state.armed)
    place.state.wait(lambda state: state.armed, LONG)
    assert all(map(is_off, latest(client, Drive, "drive", 20)))
    assert to_seconds(latest(client, JointState, "joint_states", 1)[0].header.stamp) > to_seconds(
        before
    )
    assert client.call(Trigger, "clear_fault").success

    place.place_target(1.2)
    assert place.shoot()[0].height == pytest.approx(1.2, abs=0.1)


def test_ctrl_c_leaves_the_motors_off(launch, place):
    hold_pose(place)
    drives, deaths = place.client.watch(Drive, "drive", RELIABLE), launch.deaths
    drives.wait(lambda drive: not is_off(drive))
    os.kill(launch.pid, signal.SIGINT)
    drives.wait(is_off)
    assert (launch.wait(), launch.deaths) == (0, deaths)
