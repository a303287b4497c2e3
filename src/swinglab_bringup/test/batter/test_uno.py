"""The bridge and the compiled firmware, in a real ROS graph."""

import contextlib
import os
import shutil
import signal
import threading

import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from sensor_msgs.msg import JointState
from std_srvs.srv import SetBool, Trigger

from swinglab.batter import contract
from swinglab.batter.hardware.emulator import Emulator
from swinglab.batter.hardware.settings import EmulatorSettings
from swinglab.batter.hardware.wiring import Wiring
from swinglab_msgs.action import Bat
from swinglab_msgs.msg import BatterState, RigStatus, ShotOutcome
from swinglab_msgs.srv import PrepareShot, ReportHit
from swinglab_nodes.batter.demo import Range
from swinglab_nodes.batter.messages import rig as rig_messages
from swinglab_nodes.client import LATCHED

pytestmark = pytest.mark.skipif(not shutil.which("avr-g++"), reason="gcc-avr is missing")


SLOW = 180
both_formats = pytest.mark.parametrize("wire_format", ["checked", "legacy"])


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


def arm(client):
    return client.call(SetBool, "arm", SetBool.Request(data=True), SLOW)


@both_formats
def test_the_emulated_rig_lands_a_ball_within_10_cm(graph, tmp_path, wire_format):
    params = tmp_path / "quiet.yaml"
    params.write_text("/**: {ros__parameters: {noisy: false}}")
    launch = graph.launch(
        "batter",
        hardware="emulated",
        format=wire_format,
        params_file=params,
        lockstep=True,
        use_sim_time=True,
    )
    client = graph.client("batter")
    place = Range(client)
    place.place_target(0.95)
    outcome, states = place.shoot()
    assert outcome.height == pytest.approx(0.95, abs=0.1)
    assert states[-2:] == ["BATTING", "DONE"]
    level, values = link_report(client, lambda _, values: values["connection"] == "receiving")
    assert level == DiagnosticStatus.OK
    assert values["format"] == wire_format
    assert int(values["rejected"]) <= 1  # the port may have been opened in mid-frame
    assert float(values["rate"]) > 0
    assert launch.stop() == 0
    assert not launch.deaths


def test_no_ball_survives_its_message_and_an_unknown_phase_has_ended():
    status = contract.RigStatus(phase=contract.SwingPhase.NO_BALL, has_beam=True)
    assert rig_messages.status_from(rig_messages.status_message(status)) == status
    assert rig_messages.status_from(RigStatus(phase=9)).phase is contract.SwingPhase.ENDED


def test_a_beam_times_a_gentle_swing_although_the_gate_is_50_ms_late(graph, tmp_path):
    params = tmp_path / "beam.yaml"
    values = "noisy: false, rig: {beam_drop: 0.1}, errors: {release_delay: 0.05}, swing_power: 0.9"
    params.write_text(f"/**: {{ros__parameters: {{{values}}}}}")
    launch = graph.launch(
        "batter",
        hardware="emulated",
        camera="external",
        params_file=params,
        lockstep=True,
        use_sim_time=True,
    )
    client = graph.client("batter")
    outcomes = client.watch(ShotOutcome, "outcome")
    status = client.watch(RigStatus, "rig_status", LATCHED).wait(lambda it: it.armed, SLOW)
    assert (status.has_beam, status.scales_swings, status.loads_itself) == (True, True, True)
    link_report(client, lambda _, values: values["beam"] == "clear")
    client.watch(BatterState, "state", LATCHED).wait(lambda state: state.armed, SLOW)
    assert not client.send(Bat, "bat", Bat.Goal(height=0.95)).result(SLOW).error_code
    assert outcomes.wait(lambda _: True, SLOW).height == pytest.approx(0.95, abs=0.05)
    assert launch.stop() == 0
    assert not launch.deaths


@both_formats
def test_the_motors_are_off_within_110_ms_of_a_killed_bridge(graph, tmp_path, wire_format):
    port, file = tmp_path / "uno", tmp_path / "commission.json"
    Wiring().save(file)
    graph.node("batter_state_machine", lockstep=True, log_folder=tmp_path)
    bench = graph.enter_context(contextlib.closing(Bench(port, wire_format, lockstep=True)))
    client = graph.client("batter")
    state = client.watch(BatterState, "state", LATCHED)
    for swinging in (False, True):
        bench.victim, bench.killed_at = (
            graph.node(
                "batter_arduino_bridge",
                port=port,
                format=wire_format,
                commission_file=file,
                lockstep=True,
            ),
            None,
        )
        bench.victim.wait_for("receiving on", timeout=SLOW)
        with graph.client("batter") as newcomer:  # which has never known the bridge that died
            assert arm(newcomer).success
        state.wait(lambda state: state.armed, SLOW)
        assert client.call(Trigger, "clear_fault").success
        request = PrepareShot.Request(height=0.95)
        client.wait_until(
            lambda r=request: client.call(PrepareShot, "prepare", r).success, "prepare"
        )
        state.wait(lambda state: state.state == "WAITING_FOR_DROP", SLOW)
        bench.kill_when = lambda pins, least=3.9 * swinging: pins.currents[0] > least
        if swinging:
            assert client.call(Trigger, "fire").success
        client.wait_until(lambda: bench.killed_at, "the moment to kill the bridge", SLOW)
        client.wait_until(lambda: bench.rig.plant.time > bench.killed_at + 0.4, "the rig", SLOW)
        assert bench.victim.wait() == -signal.SIGKILL
        print(f"off after {bench.last_driven - bench.last_command:.3f} s")
        assert 0.05 < bench.last_driven - bench.last_command <= 0.110
        state.wait(lambda state: state.state == "FAULT", SLOW)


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
        link_report(client, lambda _, values: values["format"] == "checked")
        assert client.watch(JointState, "joint_states").wait().name == ["shoulder", "elbow"]
        assert not status.wait().armed
        client.wait_until(lambda: arm(client).success, "the rig to arm")
        armed = status.wait(lambda status: status.armed)
        assert (armed.has_beam, armed.loads_itself) == (False, False)
        launch.wait_for("the firmware has no beam")
        assert bench.last_driven is None
    assert not status.wait(lambda status: status.fault).armed
    assert launch.stop() == 0
    assert not launch.deaths


def test_a_rehearsal_leaves_the_real_rigs_files_alone(graph, tmp_path):
    port, kept = tmp_path / "uno", tmp_path / ".config" / "swinglab"
    Wiring().save(kept / "batter-commission.json")
    graph.environment["HOME"] = str(tmp_path)
    graph.environment["XDG_CACHE_HOME"] = str(tmp_path / "cache")
    graph.enter_context(contextlib.closing(Bench(port, "checked", lockstep=True)))
    graph.node("batter_state_machine", lockstep=True, keep_calibration=True)
    graph.node("batter_arduino_bridge", lockstep=True, port=port)
    client = graph.client("batter")
    state = client.watch(BatterState, "state", LATCHED)
    client.wait_until(lambda: arm(client).success, "the rig to arm", SLOW)
    state.wait(lambda state: state.armed, SLOW)
    assert not client.send(Bat, "bat", Bat.Goal(height=0.95)).result(SLOW).error_code
    report = ReportHit.Request(outcome=ShotOutcome(height=1.0))
    assert client.call(ReportHit, "report_hit", report, SLOW).success
    assert [file.name for file in kept.glob("*calibration*")] == [
        "batter-calibration.rehearsal.json"
    ]
