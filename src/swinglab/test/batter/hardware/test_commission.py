"""`batter commission`, run as a user runs it, against the compiled firmware."""

import contextlib
import json
import math
import os
import re
import select
import shutil
import subprocess
import sys

import pytest

from swinglab.batter.hardware.chip import Trouble
from swinglab.batter.hardware.emulator import Emulator
from swinglab.batter.hardware.settings import BridgeSettings, EmulatorSettings
from swinglab.batter.hardware.wiring import Wiring, commissioned_wiring

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("avr-g++"), reason="gcc-avr is missing"),
]


@pytest.fixture
def commission(tmp_path):
    """Runs the command, and answers its questions by watching the simulated arm."""

    def run(*options, gate_works=True, out=True, trouble=Trouble.NONE, poses=(), **rig):
        port, config = tmp_path / "uno", tmp_path / "lockstep.yaml"
        real = tmp_path / "real.json"
        values = {"lockstep": True, "commission_file": str(real)}
        values["rig"] = {"beam_drop": rig.get("rig.beam_drop", 0.0)}
        config.write_text(json.dumps({"/**": {"ros__parameters": values}}))
        settings = EmulatorSettings(emulated_port=str(port), lockstep=True).updated(rig)
        emulator = stack.enter_context(contextlib.closing(Emulator(settings, patience=60)))
        emulator.rig.trouble = trouble
        command = [sys.executable, "-m", "swinglab", "batter", "commission", "--json", *options]
        command += ["--port", port, "--config", config]
        command += ["--out", tmp_path / "commission.json"] if out else []
        pipe = subprocess.PIPE
        process = stack.enter_context(
            subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe)
        )
        stack.callback(process.kill)
        said, watcher = "", Watcher(emulator.rig, gate_works, list(poses))
        while process.poll() is None:
            if emulator.step(0.005):
                watcher.look()
            if select.select([process.stderr], [], [], 0)[0]:
                said += os.read(process.stderr.fileno(), 4096).decode()
                if said.endswith("[y/n] "):
                    os.write(process.stdin.fileno(), watcher.answer(said.split("[y/n]")[-2]))
                    said += "\n"
        output, errors = process.communicate()
        return process.returncode, json.loads(output), said + errors.decode(), watcher

    with contextlib.ExitStack() as stack:
        yield run


class Watcher:
    """`poses` are what the encoders see, in degrees, each time that the known pose is asked for."""

    def __init__(self, rig, gate_works, poses):
        self.rig, self.gate_works, self.poses, self.held = rig, gate_works, poses, None
        self.most_current = self.most_angle = self.first_move = 0.0
        self.joint, self.start, self.gate_opened = 0, (0.0, 0.0), False

    def look(self):
        if self.held:
            self.rig.plant._arm = (*map(math.radians, self.held), 0.0, 0.0, 0.0, 0.0)
            assert not self.rig.pins.driven
            return
        pins, angles = self.rig.pins, self.rig.plant.angles
        self.most_current = max(self.most_current, *map(abs, pins.currents))
        self.most_angle = max(self.most_angle, *map(abs, angles))
        self.gate_opened |= bool(pins.pulse and pins.pulse.opens)
        move = angles[self.joint] - self.start[self.joint]
        if not self.first_move and abs(move) > math.radians(4) and pins.driven:
            self.first_move = move

    def answer(self, question):
        yes = True
        if "twitch" in question:
            self.joint, self.first_move = int("the bat" in question), 0.0
            self.start = self.rig.plant.angles
        elif "first move" in question:
            yes = (self.first_move > 0) == ("toward" in question)
        elif "Did the gate" in question:
            yes = self.gate_opened and self.gate_works
        elif "Hold or prop" in question or "Was the pose off" in question:
            self.held = self.poses.pop(0) if self.poses else None
            yes = bool(self.held) or "Hold" in question
        return b"Yes\n" if yes else b"n\n"


def test_it_finds_the_zeros_and_signs_with_weak_pulses(commission, tmp_path):
    status, result, said, watcher = commission(
        poses=[(90, 80), (91, 89)],
        **{
            "rig.beam_drop": 0.1,
            "mounting.zeros": (3.6, 1.9),
            "mounting.reversed_encoders": (True, False),
            "mounting.reversed_motors": (True, True),
        },
    )
    assert status == 0
    wiring = Wiring.load(result["file"])
    assert wiring.zeros == pytest.approx((3.6, 1.9), abs=math.radians(0.3))
    assert (wiring.encoder_signs, wiring.motor_signs) == ((-1, 1), (-1, -1))
    assert wiring.beam
    assert wiring.scale_checked
    assert re.search(r"the elbow reads (79|80)\.\d° at 90°", said)
    times = re.search(r"broke the beam (\d+) ms after .* for (\d+) ms", said).groups()
    pulse, release, fall, debounce_and_link = 10, 40, 143, 6
    expected = [pulse + release + fall + debounce_and_link, 42]
    assert list(map(int, times)) == pytest.approx(expected, abs=8)
    assert watcher.most_current <= 1.26
    assert watcher.most_angle < math.radians(25)


def test_it_works_in_the_legacy_format_and_saves_nothing_if_the_gate_fails(commission, tmp_path):
    status, result, said, watcher = commission(
        "--format", "legacy", gate_works=False, format="legacy"
    )
    assert "may hold its last command" in said
    assert "signs are [1, 1], and the motors' [1, 1]" in said
    assert watcher.gate_opened
    assert status == 1
    assert "the gate does not work" in result["error"]
    assert not (tmp_path / "commission.json").exists()


@pytest.mark.parametrize(
    ("rig", "cause"),
    [
        ({"mounting.swapped_encoders": True}, "on each other's pins"),
        ({"poses": [(90 * 0.947, 90 * 0.947)]}, "check ENCODER_AS5600"),
        ({"errors.torque": (0, -0.99)}, "the elbow did not turn"),
        ({"mounting.zeros": (3.14, 0.3)}, "the elbow encoder wraps"),
        ({"rig.beam_drop": 0.1, "trouble": Trouble.BEAM_BLOCKED}, "broken with nothing in it"),
        ({"rig.beam_drop": 0.1, "trouble": Trouble.BEAM_UNPLUGGED}, "no ball broke the beam"),
    ],
)
def test_a_faulty_rig_is_told_what_is_wrong(commission, tmp_path, rig, cause):
    status, result, _, _ = commission(**rig)
    assert status == 1
    assert cause in result["error"]
    assert not (tmp_path / "commission.json").exists()


def test_a_rehearsal_is_kept_apart_from_the_real_rigs_commissioning(commission, tmp_path):
    real = Wiring(zeros=(2.5, 2.5))
    real.save(tmp_path / "real.json")
    status, result, *_ = commission(out=False)
    assert (status, result["file"]) == (0, str(tmp_path / "real.rehearsal.json"))
    settings = BridgeSettings(commission_file=str(tmp_path / "real.json"), port="/dev/ttyACM0")
    assert commissioned_wiring(settings) == real
    rehearsed = commissioned_wiring(settings.updated({"port": str(tmp_path / "uno")}))
    assert (rehearsed.beam, rehearsed.scale_checked) == (False, False)
    assert rehearsed.zeros == pytest.approx((math.pi, math.pi), abs=0.02)
