import json
import math
import os
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

from swinglab.errors import InfeasibleError, InputError
from swinglab.links.picaxe import PicaxeDecoder, PicaxeFrame, encode_picaxe
from swinglab.links.port import SerialLink
from swinglab.links.virtual_port import VirtualPort
from swinglab.snakeboard import read_controls
from swinglab.snakeboard.config import CONFIG
from swinglab.snakeboard.handheld import calibrating
from swinglab.snakeboard.handheld.knob_follower import KnobFollower
from swinglab.snakeboard.handheld.potentiometers import Calibration, Potentiometer
from swinglab.snakeboard.handheld.recording import Recording
from swinglab.snakeboard.handheld.settings import PicaxeBridgeParameters
from swinglab.trajectory import Trajectory

BRIDGE = PicaxeBridgeParameters()
CENTRE = PicaxeFrame(548, 557, 420)
COMMAND = [sys.executable, "-m", "swinglab", "snakeboard", "handheld"]
PERIOD = 0.02


def play(frames):
    """Angles and rates, each millisecond, of joints that play the follower's trajectories."""
    follower, playing, rows = KnobFollower(BRIDGE, [0, 0, 0]), Trajectory.holding([0, 0, 0]), []
    for tick, frame in enumerate(frames):
        now = tick * PERIOD
        follower.hear([frame])
        trajectory = follower.step(PERIOD, playing.sample(now), playing.sample(now, 1))
        trajectory.require_rest_at_end()
        playing = trajectory.shifted(now).entered(now, playing.sample(now), playing.sample(now, 1))
        times = now + np.arange(20) / 1000
        rows.append([playing.sample(times), playing.sample(times, 1)])
    return np.concatenate(rows, axis=1)


def test_the_thesis_calibration():
    assert Calibration().angles(CENTRE) == [0, 0, 0]
    assert np.degrees(Calibration().angles((776, 785, 570))) == pytest.approx([40, 40, 60])


def test_a_flat_calibration_is_refused():
    with pytest.raises(InputError, match="must differ by 20"):
        Potentiometer(500, 505)


def test_knobs_slammed_to_their_ends_meet_the_clamps_at_the_rate_limit():
    angles, rates = play([PicaxeFrame(1023, 0, 1023)] * 75 + [PicaxeFrame(0, 1023, 0)] * 100)
    assert np.degrees(angles[-1]) == pytest.approx([-80, 80, -90], abs=1e-3)
    assert np.degrees(np.abs(angles).max(axis=0)) == pytest.approx([80, 80, 90], abs=0.02)
    assert np.abs(rates).max() == pytest.approx(3.0, rel=0.005)


def test_a_late_step_carries_on_from_where_the_joints_have_braked():
    follower, playing, now = KnobFollower(BRIDGE, [0, 0, 0]), Trajectory.holding([0, 0, 0]), 0.0
    peaks = []
    for elapsed in [PERIOD] * 15 + [0.4]:
        now += elapsed
        follower.hear([PicaxeFrame(548, 557, 1023)])
        state = playing.sample(now), playing.sample(now, 1)
        playing = follower.step(elapsed, *state).shifted(now).entered(now, *state)
        peaks.append(np.abs(playing.sample(now + np.arange(20) / 1000, 2)).max())
    assert peaks[-1] < 1.1 * max(peaks[:-1])


def test_a_lone_bad_line_moves_nothing():
    angles, _ = play([CENTRE] * 5 + [PicaxeFrame(548, 557, 4)] + [CENTRE] * 5)
    assert not angles.any()


def test_noise_is_smoothed():
    counts = CENTRE + np.random.default_rng(0).integers(-2, 3, (300, 3))
    raw_rates = np.diff([Calibration().angles(row) for row in counts], axis=0) / PERIOD
    _, rates = play([PicaxeFrame(*row) for row in counts])
    assert (rates.std(axis=0) < raw_rates.std(axis=0) / 8).all()


def test_a_gait_comes_through_late_but_whole():
    times = np.arange(300) * PERIOD
    angles, _ = play([Calibration().frame([0, 0, 0.7 * math.sin(math.pi * t)]) for t in times])
    t = np.arange(2000, 6000) / 1000
    gain = 2j * np.mean(angles[2000:, 2] * np.exp(-1j * math.pi * t)) / 0.7
    assert abs(gain) == pytest.approx(1 / (1 + (math.pi * BRIDGE.smoothing) ** 2), abs=0.01)
    assert 0.1 < -np.angle(gain) / math.pi < 0.17


def test_a_recording_is_a_controls_file(tmp_path):
    recording = Recording(tmp_path / "ride.csv")
    assert not recording.save()
    for stamp in (100.0, 100.5, 100.5, 100.25, 101.0, 3700.0, 3701.0):
        recording.add(stamp, [0.1, 0.2, stamp], [1, 2, 3])
    assert recording.full
    assert recording.save()
    controls = read_controls(recording.path)
    assert controls.times.tolist() == [0, 0.5, 1, 3600]
    assert controls.positions[2].tolist() == [0.1, 0.2, 101]
    assert controls.velocities[2].tolist() == [1, 2, 3]


class Knobs:
    """A controller whose counts the test sets."""

    counts = (500, 510, 520)

    def send(self, port, done):
        while not done.wait(0.003):
            port.write(encode_picaxe(PicaxeFrame(*self.counts)))


@pytest.fixture
def knobs(tmp_path):
    knobs, done = Knobs(), threading.Event()
    with VirtualPort(tmp_path / "port") as port:
        knobs.port = str(port.path)
        sender = threading.Thread(target=knobs.send, args=(port, done))
        sender.start()
        yield knobs
        done.set()
        sender.join()


def test_the_guided_calibration_updates_a_parameter_file(knobs, tmp_path):
    file = tmp_path / "mine.yaml"
    file.write_text("/**:\n  ros__parameters:\n    limits: {rate: 2}\n    joints: [a, b, c]\n")
    options = ["--port", knobs.port, "--config", file, "--out", file, "--json"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    steps = {
        "straight ahead": (500, 510, 520),
        "front knob to 40°": (700, 510, 520),
        "back knob to 40°": (700, 310, 520),
        "rotor knob to 60°": (700, 310, 820),
    }
    with subprocess.Popen([*COMMAND, "calibrate", *options], text=True, **pipes) as process:
        for request, counts in steps.items():
            assert request in process.stderr.readline()
            knobs.counts = counts
            print(file=process.stdin, flush=True)
        assert json.load(process.stdout)["calibration"]["back.reference_count"] == 310
    saved = CONFIG.load(PicaxeBridgeParameters, file)
    assert np.degrees(saved.calibration.angles((600, 610, 820))) == pytest.approx([20, -20, 60])
    assert (saved.limits.rate, saved.joints) == (2, ("a", "b", "c"))


@pytest.mark.parametrize(
    ("turned", "complaint"), [((500, 710, 520), "ADC pins"), ((1023, 510, 520), "end of its track")]
)
def test_calibration_names_a_wiring_fault(knobs, turned, complaint):
    def ask(request):
        if "front" in request:
            knobs.counts = turned

    with pytest.raises(InfeasibleError, match=complaint):
        calibrating.calibrate(SerialLink(knobs.port, 4800, PicaxeDecoder), Calibration(), ask)


def test_calibration_gives_up_on_a_missing_port(tmp_path, monkeypatch):
    monkeypatch.setattr(calibrating, "TIMEOUT", 0.1)
    link = SerialLink(str(tmp_path / "none"), 4800, PicaxeDecoder)
    with pytest.raises(InfeasibleError, match="there is no port"):
        calibrating.calibrate(link, Calibration(), print)


def test_the_virtual_controller_follows_the_keyboard_and_cleans_up(tmp_path):
    keyboard, terminal = os.openpty()
    port = tmp_path / "port"
    link = SerialLink(str(port), 4800, PicaxeDecoder)

    def wait_for(angles):
        deadline = time.monotonic() + 60
        while not any(
            np.allclose(Calibration().angles(frame), angles, atol=0.02) for frame in link.poll(0.1)
        ):
            assert time.monotonic() < deadline

    command = [*COMMAND, "virtual", "--motion", "keys", "--port", port]
    with subprocess.Popen(command, stdin=terminal, stderr=subprocess.PIPE) as process:
        try:
            wait_for([0, 0, 0])
            os.write(keyboard, b"rrrdd")
            wait_for([0.3, -0.3, -0.2])
            os.write(keyboard, b" ")
            wait_for([0, 0, 0])
        finally:
            process.terminate()
        assert b"Traceback" not in process.stderr.read()
    assert not port.is_symlink()
