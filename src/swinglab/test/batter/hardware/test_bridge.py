"""The bridge against bytes that the test writes to a pseudo-terminal."""

import contextlib
import math
import random
import select
import struct
import time
from dataclasses import replace

import pytest
import serial

from swinglab.batter.contract import Drive, Swing
from swinglab.batter.hardware import listener
from swinglab.batter.hardware.bridge import Bridge
from swinglab.batter.hardware.dialects import Checked, Legacy
from swinglab.batter.hardware.jumps import JumpFilter
from swinglab.batter.hardware.settings import BridgeSettings
from swinglab.batter.hardware.stamps import Stamps
from swinglab.batter.hardware.wiring import Wiring
from swinglab.batter.settings import Timeouts
from swinglab.errors import InfeasibleError, InputError
from swinglab.files import write_document
from swinglab.links import CheckedFrame, LegacyFrame
from swinglab.links.uno_checked import Mode, encode_state, unwrap
from swinglab.links.uno_legacy import encode_command, encode_telemetry
from swinglab.links.virtual_port import VirtualPort

DRIVE, SWING, ARM, DISARM = range(0x12, 0x16)
LEGACY_OFF = encode_command((0, 0), False)
MARKER = b"end of what was sent"


class Device:
    """Sends a frame when told to, and shows what the bridge has written."""

    def __init__(self, port, bridge, is_legacy):
        self.port, self.bridge, self.is_legacy = port, bridge, is_legacy
        self.steady = self.clock_step = 0.0
        self.link, self.readings = bridge.listener.link, []
        self.count, self.mode, self.degrees = 0, Mode.RESTARTED, (180, 180)

    def frame(self):
        self.count += 1
        if self.is_legacy:
            return encode_telemetry(LegacyFrame(3 * self.count, *self.degrees, 512, 512))
        angles = tuple(round(each * 65536 / 360) for each in self.degrees)
        return encode_state(
            CheckedFrame(self.count % 128, 2000 * self.count, angles, (0, 0), self.mode)
        )

    def send(self, frames=1):
        """The bridge's reading, once it has had them all."""
        expected = self.link.status().frames + frames
        self.port.write(b"".join(self.frame() for _ in range(frames)))
        self.readings = []
        self.until(lambda: self.link.status().frames >= expected)
        return self.readings[-1] if self.readings else None

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            self.readings += self.bridge.poll(0.01)

    def connect(self):
        self.until(lambda: self.link.state != "closed")
        self.port.write(self.frame() + self.frame())
        for _ in range(4):
            reading = self.send()
        return reading

    def arm(self):
        self.connect()
        self.bridge.arm(True)
        self.bridge.drive(Drive(self.send().stamp))
        self.mode = Mode.ARMED
        self.bridge.drive(Drive(self.send().stamp))
        assert self.bridge.status.armed
        self.heard()

    def heard(self):
        """Everything that the bridge has written since the last call."""
        assert self.link.write(MARKER)
        data = b""
        while not data.endswith(MARKER):
            data += self.port.read(60)
        return data.removesuffix(MARKER)

    def commands(self):
        return [unwrap(chunk) for chunk in self.heard().split(b"\0")[:-1]]

    def drives(self):
        """Each as (shoulder mA, elbow mA, gate, shot)."""
        return [struct.unpack("<2hBB", each[2:]) for each in self.commands() if each[0] == DRIVE]


@pytest.fixture
def plug(tmp_path, monkeypatch):
    def plug(speaks="checked", wiring=Wiring(), **settings):
        path, file = tmp_path / "uno", tmp_path / "commission.json"
        if wiring:
            wiring.save(file)
        port = stack.enter_context(VirtualPort(path))
        given = BridgeSettings(port=str(path), commission_file=str(file), **settings)
        bridge = Bridge(
            given,
            now=lambda: 100.0 + 0.002 * device.count + device.clock_step,
            steady=lambda: device.steady,
        )
        stack.callback(bridge.close)
        device = Device(port, bridge, speaks == "legacy")
        return device

    monkeypatch.setattr(listener, "SILENCE", 600.0)  # a busy machine is no silent device
    with contextlib.ExitStack() as stack:
        yield plug


def test_it_sends_nothing_until_it_has_heard_valid_frames(plug):
    device = plug()
    device.until(lambda: device.link.state == "listening")
    device.port.write(random.Random(1).randbytes(500) + b"\0" + device.frame() + device.frame())
    device.until(lambda: device.link.status().rejected)
    device.bridge.drive(Drive(0.0, (1.0, 1.0), gate=True))
    with pytest.raises(InfeasibleError, match="no Uno is heard"):
        device.bridge.arm(True)
    device.bridge.arm(False)
    assert device.heard() == b""
    device.send()
    assert [command[0] for command in device.commands()] == [DISARM]


def test_a_real_rig_stays_off_until_it_is_armed(plug):
    device = plug()
    device.connect()
    for _ in range(5):
        device.bridge.drive(Drive(device.send().stamp, (1.0, 1.0), gate=True))
    assert {command[0] for command in device.commands()} == {DISARM}
    assert not device.bridge.status.armed


def test_a_real_rig_does_not_arm_uncommissioned(plug, tmp_path):
    device = plug(wiring=None, zeros=(3.0, 3.0), encoder_signs=(1, 1), motor_signs=(1, 1))
    device.connect()
    with pytest.raises(InfeasibleError, match="batter commission --port"):
        device.bridge.arm(True)
    (tmp_path / "commission.json").write_text('{"format": "swinglab batter commission"')
    with pytest.raises(InputError, match="not valid JSON"):
        device.bridge.arm(True)
    assert not device.bridge.status.armed


def test_an_encoder_that_wraps_within_the_travel_is_refused(plug):
    device = plug(wiring=Wiring(zeros=(math.pi, 0.5)))
    device.connect()
    with pytest.raises(InfeasibleError, match=r"elbow encoder wraps.*reads 29°.*about 152°"):
        device.bridge.arm(True)


def test_parameters_override_the_commissioned_zeros_and_signs(plug):
    wiring = Wiring((3.0, 3.0), (1, -1), (1, -1))
    device = plug(wiring=wiring, zeros=(0, 3.1), encoder_signs=(-1, 0), motor_signs=(-1, 0))
    device.arm()
    reading = device.send()
    assert reading.angles == pytest.approx((3.0 - math.pi, 3.1 - math.pi), abs=1e-4)
    device.bridge.drive(Drive(reading.stamp, (99.0, 0.5)))
    assert device.drives() == [(-4000, -500, 0, 0)]


def test_the_legacy_format_is_recognised_but_driven_only_when_named(plug):
    device = plug("legacy")
    assert device.connect().angles == pytest.approx((0, 0), abs=1e-4)
    with pytest.raises(InfeasibleError, match=r"format: legacy.*may hold its last command"):
        device.bridge.arm(True)
    device.bridge.drive(Drive(device.send().stamp, (1.0, 1.0)))
    assert device.heard() == b""


def test_a_frame_gets_one_command_however_many_drives_come(plug):
    device = plug()
    device.arm()
    stamp = device.send().stamp
    for milliamps in range(1, 200):
        device.bridge.drive(Drive(stamp, (milliamps / 1000, 0.0)))
    assert device.drives() == [(1, 0, 0, 0)]
    for _ in range(6):
        device.send()
    assert device.drives() == [(199, 0, 0, 0)]


def test_a_brief_stall_loses_no_frame_and_a_long_one_leaves_no_backlog(plug):
    device = plug()
    device.arm()
    for frames, kept in ((3, 3), (20, 5)):
        device.send(frames)
        for milliamps, reading in enumerate(device.readings, 1):
            device.bridge.drive(Drive(reading.stamp, (milliamps / 1000, 0.0)))
        assert [drive[0] for drive in device.drives()] == list(range(1, kept + 1))


@pytest.mark.parametrize(
    "change",
    [
        {"stamp": 99.0},
        {"stamp": 101.0},
        {"stamp": math.nan},
        {"currents": (math.nan, 2.0)},
        {"shot": 200},
    ],
)
def test_stale_and_malformed_drives_are_dropped(plug, change):
    device = plug()
    device.arm()
    drive = {"stamp": device.send().stamp, "currents": (2.0, 2.0), "gate": True}
    device.bridge.drive(Drive(**drive | change))
    assert device.drives() == [(0, 0, 0, 0)]
    assert device.bridge.dropped == 1


def test_legacy_firmware_is_told_off_when_the_drives_stop_and_at_the_end(plug):
    device = plug("legacy", format="legacy")
    device.arm()
    push = encode_command((1.0, 1.0), False)
    device.bridge.drive(Drive(device.send().stamp, (1.0, 1.0)))
    for _ in range(30):
        device.send()
    assert device.heard().endswith(push)
    for _ in range(6):
        device.send()
    assert device.heard().endswith(LEGACY_OFF)
    device.bridge.drive(Drive(device.send().stamp, (1.0, 1.0)))
    device.heard()
    device.bridge.close()
    assert device.port.read(60) == LEGACY_OFF


@pytest.mark.parametrize("drive_first", [False, True])
@pytest.mark.parametrize("stamped", [False, True])
def test_a_bridge_that_was_frozen_sends_no_drive_from_before(plug, drive_first, stamped):
    device = plug("legacy", format="legacy")
    device.arm()
    swing = Drive(device.send().stamp, (4.0, 5.0), gate=True)
    device.bridge.drive(swing)
    waiting = replace(swing, stamp=stamped * device.send().stamp)
    assert device.heard() == encode_command((4.0, 5.0), True)
    device.steady += 0.5
    if drive_first:
        device.bridge.drive(waiting)
    device.send(8)
    device.bridge.drive(waiting)
    device.send(8)
    heard = device.heard()
    assert heard == LEGACY_OFF * max(1, len(heard) // len(LEGACY_OFF))
    device.bridge.drive(Drive(device.send().stamp, (1.0, 1.0)))
    assert device.heard().endswith(encode_command((1.0, 1.0), False))


def test_a_command_that_a_freeze_caught_in_the_act_is_taken_back_at_once(plug, monkeypatch):
    device = plug("legacy", format="legacy")
    device.arm()
    stamp, write = device.send().stamp, device.link.write

    def late_write(*arguments, **options):
        device.steady = 0.5
        return write(*arguments, **options)

    monkeypatch.setattr(device.link, "write", late_write)
    device.bridge.drive(Drive(stamp, (4.0, 5.0), gate=True))
    assert device.heard() == encode_command((4.0, 5.0), True) + LEGACY_OFF


@pytest.mark.parametrize("step", [-0.2, -60.0])
def test_a_clock_that_is_set_back_leaves_the_pace_of_the_stamps_alone(plug, step):
    device = plug()
    device.arm()
    stamps = []
    for frame in range(200):
        stamps.append(device.send().stamp)
        device.bridge.drive(Drive(stamps[-1], (1.0, 1.0)))
        device.clock_step = step * (frame > 10)
    assert stamps[-1] - stamps[-101] == pytest.approx(0.2, rel=0.001)
    device.bridge.drive(Drive(device.send().stamp))
    assert device.send().stamp == pytest.approx(stamps[-1] + step, abs=0.01)
    device.heard()
    device.bridge.drive(Drive(device.send().stamp, (2.0, 2.0)))
    assert device.drives()[-1] == (2000, 2000, 0, 0)


class Usb:
    """What Linux's driver shows of a real Uno: 1280 bytes waiting while any write is in flight."""

    def __init__(self, device, monkeypatch):
        self.device, self.commands = device, []
        waiting = property(lambda _: 1280 * bool(self._in_flight()))
        monkeypatch.setattr(serial.Serial, "out_waiting", waiting)
        monkeypatch.setattr(device.link, "_clock", lambda: self._start + 0.002 * device.count)
        self._start = time.monotonic()

    def _in_flight(self):
        return select.select(self.device.port._ends[:1], [], [], 0.002)[0]

    def deliver(self):
        while self._in_flight():
            self.commands += map(unwrap, self.device.port.read().split(b"\0")[:-1])

    def exchange(self):
        """The Uno's USB chip sends its frames in pairs."""
        self.device.send(2)
        for reading in self.device.readings:
            self.device.bridge.drive(Drive(reading.stamp, (1.0, 1.0)))


def test_on_usb_every_frame_gets_its_command_and_the_last_disarm_arrives(plug, monkeypatch):
    device = plug()
    device.arm()
    usb = Usb(device, monkeypatch)
    for _ in range(50):
        usb.deliver()
        usb.exchange()
    device.bridge.close()
    usb.deliver()
    assert [command[0] for command in usb.commands] == [DRIVE] * 100 + [DISARM]


def test_a_usb_device_that_stops_reading_gets_no_backlog_but_still_its_disarm(plug, monkeypatch):
    device = plug()
    device.arm()
    usb = Usb(device, monkeypatch)
    for _ in range(50):
        usb.exchange()
    device.bridge.arm(False)
    usb.deliver()
    assert len(usb.commands) <= 16
    assert usb.commands[-1][0] == DISARM


def test_the_bridge_guards_the_travel_of_legacy_firmware(plug):
    device = plug("legacy", format="legacy")
    device.arm()
    for degrees in range(180, 100, -2):
        device.degrees = degrees, 180
        device.bridge.drive(Drive(device.send().stamp, (-1.0, 0.0)))
    assert "outside its travel" in device.bridge.status.fault
    assert device.heard().endswith(LEGACY_OFF * 3)


def test_legacy_firmware_drops_no_ball_for_a_swing_that_it_cannot_time(plug):
    device = plug("legacy", format="legacy")
    device.arm()
    assert not device.bridge.status.times_swings
    device.bridge.swing(Swing(1, 0.2, (1, 1), (0.7, 1.0), 0.5))
    device.bridge.drive(Drive(device.send().stamp, gate=True, shot=1))
    assert device.heard() == LEGACY_OFF


def test_a_gate_that_is_open_at_arming_drops_no_ball(plug):
    device = plug()
    device.connect()
    device.bridge.arm(True)
    for gate in (True, True, True, False, True):
        device.bridge.drive(Drive(device.send().stamp, gate=gate))
        device.mode = Mode.ARMED
    assert [drive[2] for drive in device.drives()] == [0, 0, 0, 1]


def test_an_uno_that_does_not_hear_is_a_fault(plug):
    device = plug()
    device.connect()
    device.bridge.arm(True)
    for _ in range(110):
        device.bridge.drive(Drive(device.send().stamp, (1.0, 1.0)))
    assert {command[0] for command in device.commands()} == {ARM, DISARM}
    assert "does not take commands" in device.bridge.status.fault


def test_garbage_and_cut_frames_are_counted_and_survived(plug):
    device = plug()
    device.arm()
    device.port.write(device.frame()[:9] + device.frame() + b"\xff" * 300 + b"\0")
    device.bridge.drive(Drive(device.send().stamp, (1.0, 1.0)))
    assert device.drives() == [(1000, 1000, 0, 0)]
    assert device.link.status().rejected == 2


def test_silence_disarms_and_says_off(plug, monkeypatch):
    device = plug("legacy", format="legacy")
    device.arm()
    monkeypatch.setattr(device.link, "_clock", lambda: time.monotonic() + 1000)
    device.until(lambda: not device.bridge.status.armed)
    assert "silent" in device.bridge.status.fault
    assert device.heard() == LEGACY_OFF
    for _ in range(3):
        reading = device.send()
    assert reading
    assert not device.bridge.status.armed


def test_a_missing_port_is_named_and_waited_for(plug):
    device = plug()
    device.port.unplug()
    device.bridge.poll()
    with pytest.raises(InfeasibleError, match="there is no port"):
        device.bridge.arm(True)
    device.port.plug()
    device.arm()
    with pytest.raises(InputError, match="no port is given"):
        Bridge(BridgeSettings())


def accepted(frames):
    jumps = JumpFilter(0.001, 40.0)
    return [frame for frame in frames if jumps.accepts(frame)]


def swinging(count, start=0):
    stamps = (start + round(3.4 * n) for n in range(count))
    return [LegacyFrame(t % 2**32, (350 + 3 * n) % 360, 180, 0, 0) for n, t in enumerate(stamps)]


@pytest.mark.parametrize(
    "corrupt", [{"shoulder_deg": 150}, {"elbow_deg": 196}, {"timestamp": 34 + 64}, {"timestamp": 2}]
)
def test_an_impossible_jump_in_legacy_data_costs_only_its_frame(corrupt):
    frames = swinging(20)
    frames[10] = frames[10]._replace(**corrupt)
    assert accepted(frames) == frames[2:10] + frames[11:]


def test_legacy_data_goes_on_across_a_gap_and_the_clocks_wrap():
    frames = swinging(60, start=2**32 - 30)
    assert accepted(frames[:20] + frames[40:]) == frames[2:20] + frames[42:]


@pytest.mark.parametrize("drift", [-0.005, 0.005])
def test_stamps_follow_the_computers_clock_without_its_jitter(drift):
    rng, stamps = random.Random(1), Stamps(steered=True)
    times = [1000 + 0.002 * n for n in range(30_000)]
    stamps.advance(None, times[0])
    result = [stamps.advance(0.002 * (1 + drift), t + rng.uniform(0, 0.004)) for t in times[1:]]
    assert result[-1] == pytest.approx(times[-1], abs=0.015)
    assert result[-1] - result[-101] == pytest.approx(0.2, abs=1e-4)
    assert stamps.advance(None, 0.0) > result[-1]


def test_a_real_rig_disarms_once_it_has_stood_idle_and_arms_again(plug):
    device = plug(timeouts=Timeouts(idle=1))
    device.arm()

    def run(seconds, currents):
        for _ in range(round(seconds / 0.02)):
            device.bridge.drive(Drive(device.send(10).stamp, currents))
        device.heard()
        return device.bridge.status

    assert run(0.9, (0.0, 0.0)).armed
    assert run(1.2, (0.5, 0.0)).armed
    assert run(0.9, (0.0, 0.0)).armed
    status = run(0.2, (0.0, 0.0))
    assert (status.armed, "idle for 1 s" in status.fault) == (False, True)
    device.bridge.drive(Drive(device.send().stamp, (1.0, 1.0), gate=True))
    assert {command[0] for command in device.commands()} == {DISARM}
    device.mode = Mode.DISARMED
    device.arm()
    assert run(0.5, (0.0, 0.0)).armed


@pytest.mark.parametrize(
    ("speaks", "remedy"), [("checked", "full_scale"), ("legacy", "legacy.full_scale")]
)
def test_a_limit_that_a_firmware_without_a_report_would_clamp_is_refused(plug, speaks, remedy):
    strong = BridgeSettings().updated({"rig.elbow.current_limit": 6.0, remedy: (4.0, 6.0)})
    device = plug(speaks, format=speaks, rig=strong.rig)
    device.connect()
    with pytest.raises(InfeasibleError, match=f"elbow.current_limit is 6 A.* to 5 A.*`{remedy}`"):
        device.bridge.arm(True)
    assert not {"checked": Checked, "legacy": Legacy}[speaks](strong).limit_problem


def test_a_commissioning_from_before_the_scale_was_checked_still_opens(tmp_path):
    content = {"zeros": [3.0, 2.5], "encoder_signs": [1, -1], "motor_signs": [-1, 1], "beam": True}
    write_document(file := tmp_path / "old.json", "batter commission", 1, content)
    assert Wiring.load(file) == Wiring((3.0, 2.5), (1, -1), (-1, 1), True, scale_checked=False)
