"""The bridge and the compiled firmware, in a real ROS graph."""

import contextlib
import os
import shutil
import signal
import threading
from functools import partial

import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from sensor_msgs.msg import JointState
from std_srvs.srv import SetBool, Trigger

from swinglab.batter.hardware.emulator import Emulator
from swinglab.batter.hardware.settings import EmulatorSettings
from swinglab.batter.hardware.wiring import Wiring
from swinglab_msgs.action import Bat
from swinglab_msgs.msg import BatterScene, BatterState, RigStatus, ShotOutcome
from swinglab_msgs.srv import PrepareShot, SetBatterScene
from swinglab_nodes.client import LATCHED

pytestmark = pytest.mark.skipif(not shutil.which("avr-g++"), reason="gcc-avr is missing")


SLOW = 180
BEAM = "rig: {beam_drop: 0.1}, errors: {release_delay: 0.05}, swing_power: 0.9"
"""A beam times a gentle swing, although the gate is 50 ms late."""


class Bench(threading.Thread):
    """An emulator in the test's own process, whose pins the test can see. Times are the rig's."""

    def __init__(self, port, wire_format, lockstep):
        super().__init__(daemon=True)
        settings = EmulatorSettings(emulated_port=str(port), format=wire_format, lockstep=lockstep)
        self.emulator = Emulator(settings, patience=1.0)
        self.rig = self.emulator.rig
        self.last_command = self.last_driven = self.killed_at = None
        self.victim, self.kill_when = None, None
        self._ending = threading.Event()
        self._step, self.rig.step = self.rig.step, self._watched_step
        self.start()

    def run(self):
        while not self._ending.wait(0.001):
            self.emulator.keep_pace()

    def close(self):
        self._ending.set()
        self.join()
        self.emulator.close()

    def _watched_step(self, received=b""):
        if received:
            self.last_command = self.rig.plant.time
        sent = self._step(received)
        if self.rig.pins.driven:
            self.last_driven = self.rig.plant.time
        if self.kill_when and self.kill_when(self.rig.pins):
            os.kill(self.victim.pid, signal.SIGKILL)
            self.kill_when, self.killed_at = None, self.rig.plant.time
        return sent


def link_report(client, wanted):
    """The bridge's next diagnostic status for which `wanted(message, values)` holds."""

    def find(array):
        for status in array.status:
            values = {each.key: each.value for each in status.values}
            if "arduino_bridge" in status.name and wanted(status.message, values):
                return status.level, values
        return None

    return find(client.watch(DiagnosticArray, "/diagnostics").wait(find, SLOW))


def await_armable(client):
    """Wait until the bridge reports no obstacle. A new Uno has yet to hear its encoders."""
    return link_report(client, lambda text, _: text.startswith("receiving on"))[1]


def await_readiness(client):
    """Wait until the state machine is armed and takes requests: a slow start can be a stall."""
    client.watch(BatterState, "state", LATCHED).wait(lambda state: state.armed, SLOW)
    sign = partial(client.peers.sign, "state_machine")
    client.wait_until(lambda: sign() and not sign().recovering, "the state machine", SLOW)


def arm(client):
    return client.call(SetBool, "arm", SetBool.Request(data=True), SLOW)


@pytest.mark.parametrize(("wire_format", "beam"), [("checked", True), ("legacy", False)])
def test_the_emulated_rig_lands_a_ball(graph, tmp_path, wire_format, beam):
    params = tmp_path / "quiet.yaml"
    params.write_text(f"/**: {{ros__parameters: {{noisy: false, {BEAM if beam else ''}}}}}")
    timing = {"lockstep": True, "use_sim_time": True, "speed": 4}
    rig = {"hardware": "emulated", "format": wire_format, "camera": "external"}
    launch = graph.launch("batter", params_file=params, **rig, **timing)
    client, states = graph.client("batter"), []
    outcomes = client.watch(ShotOutcome, "outcome")
    status = client.watch(RigStatus, "rig_status", LATCHED).wait(lambda it: it.armed, SLOW)
    assert (status.has_beam, status.scales_swings, status.loads_itself) == (beam, beam, True)
    await_readiness(client)
    scene = BatterScene(has_target=True, target_height=0.95)
    client.call(SetBatterScene, "set_scene", SetBatterScene.Request(scene=scene))
    client.watch(BatterScene, "scene", LATCHED).wait(lambda shown: shown == scene)

    goal = client.send(Bat, "bat", Bat.Goal(height=0.95), on_feedback=states.append)
    result = goal.result(SLOW)
    assert not result.error_code, result.message
    assert ("unconfirmed" in result.message, result.scored) == (True, False)
    outcome = outcomes.wait(lambda outcome: outcome.shot == result.shot, SLOW)
    assert outcome.height == pytest.approx(0.95, abs=0.05 if beam else 0.1)
    assert [each.state for each in states[-2:]] == ["BATTING", "DONE"]
    level, values = link_report(client, lambda _, values: values["connection"] == "receiving")
    assert (level, values["format"]) == (DiagnosticStatus.OK, wire_format)
    assert (values["beam"] == "clear") == beam
    assert int(values["rejected"]) <= 1  # the port may have been opened in mid-frame
    assert float(values["rate"]) > 0
    assert launch.stop() == 0
    assert not launch.deaths


def test_the_motors_are_off_within_110_ms_of_a_killed_bridge(graph, tmp_path):
    """Each bridge rehearses with the real rig's commissioning, which it finds by itself."""
    Wiring().save(tmp_path / ".config" / "swinglab" / "batter-commission.json")
    graph.environment |= {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    graph.node("batter_state_machine", lockstep=True, log_folder=tmp_path)
    cases = [("checked", True), ("legacy", True), ("checked", False), ("legacy", False)]
    for wire_format, swinging in cases:
        with contextlib.closing(Bench(tmp_path / "uno", wire_format, lockstep=True)) as bench:
            options = {"port": tmp_path / "uno", "format": wire_format, "lockstep": True}
            bench.victim = graph.node("batter_arduino_bridge", **options)
            with graph.client("batter") as client:  # which has never known the bridge that died
                kill_under_power(client, bench, swinging)
            assert bench.victim.wait() == -signal.SIGKILL
            assert 0.05 < bench.last_driven - bench.last_command <= 0.110


def kill_under_power(client, bench, swinging):
    state = client.watch(BatterState, "state", LATCHED)
    await_armable(client)
    assert arm(client).success
    await_readiness(client)
    assert client.call(Trigger, "clear_fault").success
    answer = client.call(PrepareShot, "prepare", PrepareShot.Request(height=0.95))
    assert answer.success, answer.message
    state.wait(lambda state: state.state == "WAITING_FOR_DROP", SLOW)
    bench.kill_when = lambda pins: pins.currents[0] > 3.9 * swinging
    if swinging:
        assert client.call(Trigger, "fire").success
    client.wait_until(lambda: bench.killed_at, "the moment to kill the bridge", SLOW)
    client.wait_until(lambda: bench.rig.plant.time > bench.killed_at + 0.4, "the rig", SLOW)
    state.wait(lambda state: state.state == "FAULT" and not state.armed, SLOW)


def test_a_real_rig_says_what_it_lacks_until_it_can_be_armed(graph, tmp_path):
    port, file, params = tmp_path / "uno", tmp_path / "commission.json", tmp_path / "rig.yaml"
    values = f"commission_file: {file}, calibration_file: {tmp_path / 'calibration.json'}"
    params.write_text(f"/**: {{ros__parameters: {{{values}, rig: {{beam_drop: 0.1}}}}}}")
    launch = graph.launch(
        "batter", hardware="real", port=port, camera="external", params_file=params
    )
    client = graph.client("batter")
    status = client.watch(RigStatus, "rig_status", LATCHED)
    assert (
        link_report(client, lambda text, _: "there is no port" in text)[0] == DiagnosticStatus.ERROR
    )

    with contextlib.closing(Bench(port, "legacy", lockstep=False)) as bench:
        link_report(client, lambda text, _: "not commissioned" in text)  # at the other baud rate
        assert "batter commission" in arm(client).message
        Wiring().save(file)
        assert "speaks the legacy format" in arm(client).message
        assert bench.last_command is None

    with contextlib.closing(Bench(port, "checked", lockstep=False)) as bench:
        assert await_armable(client)["format"] == "checked"
        assert client.watch(JointState, "joint_states").wait().name == ["shoulder", "elbow"]
        assert not status.wait().armed
        assert arm(client).success
        armed = status.wait(lambda status: status.armed)
        assert (armed.has_beam, armed.loads_itself) == (False, False)
        launch.wait_for("the firmware has no beam")
        assert bench.last_driven is None
    assert not status.wait(lambda status: status.fault).armed
    assert launch.stop() == 0
    assert not launch.deaths
