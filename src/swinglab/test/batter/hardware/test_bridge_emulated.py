"""The state machine, the bridge, a pseudo-terminal and the compiled firmware, in lockstep."""

import contextlib
import math
import shutil

import pytest

from swinglab.batter.contract import SwingPhase
from swinglab.batter.control.state_machine import State
from swinglab.batter.hardware.bridge import Bridge
from swinglab.batter.hardware.chip import Trouble
from swinglab.batter.hardware.emulator import Emulator
from swinglab.batter.hardware.settings import BridgeSettings, EmulatorSettings
from swinglab.batter.hardware.wiring import Wiring
from swinglab.batter.model.rig import Rig
from swinglab.batter.robot import Batter
from swinglab.batter.settings import BatterParameters
from swinglab.errors import InfeasibleError

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("avr-g++"), reason="gcc-avr is missing"),
]


both_formats = pytest.mark.parametrize("wire_format", ["checked", "legacy"])


class Loop:
    """A rig that is armed as a real one is: by hand, after commissioning."""

    def __init__(self, emulator, bridge, controller):
        self.emulator, self.rig, self.plant = emulator, emulator.rig, emulator.rig.plant
        self.bridge, self.batter = bridge, Batter(controller)
        self.openings = self.readings = 0

    def step(self):
        stepped = self.emulator.step(0.001)
        pulse = self.rig.pins.pulse
        self.openings += bool(stepped and pulse and pulse.opens)
        readings = self.bridge.poll(0.0 if stepped else 0.002)
        self.readings += len(readings)
        self.batter.see_rig(self.bridge.status)
        for reading in readings:
            drive, swing = self.batter.step(reading)
            if swing:
                self.bridge.swing(swing)
            self.bridge.drive(drive)
        return readings[-1] if readings else None

    def until(self, condition, seconds=15):
        end = self.plant.time + seconds
        while not condition():
            assert self.plant.time < end, (self.batter.state, self.batter.message)
            self.step()

    def run(self, seconds):
        end = self.plant.time + seconds
        self.until(lambda: self.plant.time >= end)

    def wait_for_a_reading(self):
        before = self.readings
        self.until(lambda: self.readings > before, seconds=60)

    def arm(self):
        self.wait_for_a_reading()
        self.bridge.arm(True)
        self.step()

    def hold(self, height=0.95):
        self.batter.prepare(height)
        self.until(lambda: self.batter.state is State.WAITING_FOR_DROP)

    def release(self):
        self.hold()
        self.batter.fire()
        self.until(lambda: self.openings)

    def swing(self):
        self.release()
        self.until(lambda: self.rig.pins.currents[0] > 3.3)

    def has_no_torque(self, after=0.02, during=0.5):
        self.run(after)
        end = self.plant.time + during
        self.until(lambda: self.rig.pins.driven or self.plant.time > end)
        return not self.rig.pins.driven


@pytest.fixture
def start(tmp_path):
    def start(
        wire_format="checked", timing="rig", wiring=Wiring(), beam=(0, 0), torque=0, **mounting
    ):
        """`beam` is how far below the ball it is stated to be, and how far it is."""
        shared = {"format": wire_format, "lockstep": True}
        stated, true = (Rig(beam_drop=drop) for drop in beam)
        port, file = str(tmp_path / "uno"), str(tmp_path / "commission.json")
        wiring.save(file)
        rig = EmulatorSettings(emulated_port=port, noisy=False, rig=true, **shared)
        rig = rig.updated({f"mounting.{name}": value for name, value in mounting.items()})
        rig = rig.updated({"errors.torque": (torque, torque)})
        emulator = stack.enter_context(contextlib.closing(Emulator(rig, patience=60)))
        bridge = Bridge(BridgeSettings(port=port, commission_file=file, rig=stated, **shared))
        stack.callback(bridge.close)
        loop = Loop(emulator, bridge, BatterParameters(stated, timing=timing))
        loop.arm()
        return loop

    with contextlib.ExitStack() as stack:
        yield start


@pytest.mark.parametrize(
    ("wire_format", "timing"), [("checked", "rig"), ("checked", "computer"), ("legacy", "rig")]
)
def test_the_state_machine_lands_balls_within_10_cm(start, wire_format, timing):
    loop = start(wire_format, timing)
    for balls, height in enumerate((0.95, 1.3), start=1):
        loop.hold(height)
        loop.batter.fire()
        loop.until(lambda: loop.plant.outcomes == balls)  # noqa: B023
        assert loop.batter.state is State.DONE
        assert loop.plant.outcome.height == pytest.approx(height, abs=0.1)
        assert loop.batter.shots[-1].timing == ("computer" if wire_format == "legacy" else timing)
        assert loop.has_no_torque(during=0.1)
    assert loop.bridge.listener.link.status().rejected == 0


@pytest.mark.parametrize("torque", [-0.08, 0.08])
@pytest.mark.parametrize("is_reversed", [False, True])
def test_the_uno_corrects_the_swing_of_motors_that_are_not_as_believed(start, torque, is_reversed):
    signs, flags = ((-1, 1), (1, -1)), ((True, False), (False, True))
    mounting = dict(zip(("reversed_encoders", "reversed_motors"), flags, strict=True))
    if is_reversed:
        loop = start(wiring=Wiring((3.5, 2.0), *signs), torque=torque, zeros=(3.5, 2.0), **mounting)
    else:
        loop = start(torque=torque)
    loop.swing()
    currents = []
    loop.until(lambda: currents.append(loop.rig.pins.currents[0]) or loop.plant.touched)
    assert currents[-1] == pytest.approx(0.9 * 4 / (1 + torque), abs=0.2)
    loop.until(lambda: loop.plant.outcomes)
    assert loop.plant.outcome.height == pytest.approx(0.95, abs=0.06)  # Uncorrected, it is 0.2 off.
    loop.until(lambda: loop.batter.state is State.DONE)
    assert loop.batter.calibration.belief.mean[:2] == pytest.approx((torque, torque), abs=0.04)


def test_an_unplugged_beam_is_a_fault_and_once_it_is_back_it_times_a_gentle_swing(start):
    loop = start(wiring=Wiring(beam=True), beam=(0.1, 0.1))
    assert (loop.bridge.status.has_beam, loop.bridge.beam_problem) == (True, "")
    assert not loop.bridge.status.loads_itself  # a rehearsal for a real rig
    loop.rig.trouble = Trouble.BEAM_UNPLUGGED
    loop.release()
    loop.until(lambda: loop.batter.state is State.FAULT)
    assert "the beam saw no ball pass" in loop.batter.message
    assert loop.has_no_torque(during=0.1)
    assert not loop.plant.landed.contact
    loop.rig.trouble = Trouble.NONE
    loop.batter.clear_fault()
    loop.hold()
    loop.batter.fire()
    loop.until(lambda: loop.bridge.status.phase is SwingPhase.SWINGING)
    assert loop.rig.pins.currents == pytest.approx((0.9 * 4, 0.9 * 5), abs=0.02)
    loop.until(lambda: loop.plant.outcomes == 2)
    assert loop.plant.outcome.height == pytest.approx(0.95, abs=0.04)
    assert loop.batter.shots[-1].timing == "beam"


@pytest.mark.parametrize(
    ("wire_format", "beam", "commissioned", "cause"),
    [
        ("checked", (0.1, 0), True, "the firmware has no beam"),
        ("legacy", (0.1, 0.1), True, "needs the checked format"),
        ("checked", (0.1, 0.1), False, "the beam is not commissioned"),
        ("checked", (0, 0.1), True, "rig.beam_drop is 0"),
    ],
)
def test_a_beam_that_cannot_be_used_is_named_and_the_gate_times_the_swing(
    start, wire_format, beam, commissioned, cause
):
    loop = start(wire_format, wiring=Wiring(beam=commissioned), beam=beam)
    assert cause in loop.bridge.beam_problem
    loop.release()
    loop.until(lambda: loop.plant.outcomes)
    assert loop.plant.outcome.height == pytest.approx(0.95, abs=0.1)
    assert loop.batter.shots[-1].timing == ("computer" if wire_format == "legacy" else "rig")


def test_zeros_and_signs_make_any_mounting_the_same_rig(start):
    wiring = Wiring((3.5, 2.0), encoder_signs=(-1, 1), motor_signs=(1, -1))
    mounting = {"reversed_encoders": (True, False), "reversed_motors": (False, True)}
    loop = start(wiring=wiring, zeros=(3.5, 2.0), **mounting)
    loop.swing()
    loop.run(0.03)
    while not (reading := loop.step()):
        pass
    assert reading.angles == pytest.approx(loop.plant.angles, abs=math.radians(4))
    assert reading.currents == pytest.approx((0.9 * 4, 0.9 * 5), abs=0.3)
    loop.until(lambda: loop.plant.outcomes)
    assert loop.plant.outcome.height == pytest.approx(0.95, abs=0.1)


@both_formats
@pytest.mark.parametrize("trouble", [Trouble.RESET, Trouble.HANG])
def test_a_reset_or_a_hung_loop_in_mid_swing_ends_with_no_torque(start, wire_format, trouble):
    loop = start(wire_format)
    loop.swing()
    loop.rig.trouble = trouble
    now = loop.plant.time
    loop.until(lambda: loop.plant.time > now)
    loop.rig.trouble = Trouble.NONE
    assert loop.has_no_torque()
    assert loop.batter.state is State.FAULT
    assert "restarted" in loop.bridge.status.fault
    assert not loop.bridge.status.armed


@both_formats
def test_stop_between_release_and_swing_ends_with_no_torque(start, wire_format):
    loop = start(wire_format)
    loop.release()
    loop.run(0.05)
    loop.batter.stop()
    assert loop.has_no_torque(after=0.01, during=0.8)
    assert loop.plant.outcome.height is None


@both_formats
@pytest.mark.parametrize(
    "mistake",
    [
        {"reversed_motors": (True, False)},
        {"reversed_motors": (False, True)},
        {"swapped_encoders": True},
    ],
    ids=["shoulder reversed", "elbow reversed", "encoders swapped"],
)
def test_wrong_wiring_ends_with_no_torque_and_no_ball(start, wire_format, mistake):
    loop = start(wire_format, **mistake)
    loop.batter.prepare(0.95)
    loop.until(lambda: loop.batter.state is State.FAULT)
    assert loop.has_no_torque(during=0.2)
    assert loop.openings == 0


def test_the_emergency_stop_is_named_and_the_user_must_arm_again(start):
    loop = start()
    loop.hold()
    loop.rig.trouble = Trouble.EMERGENCY_STOP
    assert loop.has_no_torque(during=0.05)
    assert "emergency stop" in loop.batter.message
    with pytest.raises(InfeasibleError, match="emergency stop"):
        loop.bridge.arm(True)
    loop.rig.trouble = Trouble.NONE
    assert loop.has_no_torque(during=0.2)
    assert not loop.bridge.status.armed
    loop.arm()
    loop.batter.clear_fault()
    loop.hold()


@both_formats
def test_pulling_the_port_20_times_needs_no_restart_and_fires_no_ball(start, wire_format):
    loop = start(wire_format)
    for pull in range(20):
        loop.batter.prepare(0.95)
        if pull % 10 == 0:  # with a shot asked for, and about to go
            loop.until(lambda: loop.batter.state is State.WAITING_FOR_DROP)
            loop.batter.fire()
        loop.run(0.02 + pull / 1000)
        loop.until(lambda: loop.rig.pins.driven)
        loop.emulator.unplug()
        assert loop.has_no_torque(after=0.11, during=0.01)
        loop.emulator.port.plug()
        loop.wait_for_a_reading()
        assert not loop.bridge.status.armed
        assert loop.has_no_torque(during=0.01)
        loop.arm()
        loop.batter.clear_fault()
    assert loop.openings == 0
    loop.release()
    loop.until(lambda: loop.plant.outcomes)
    assert loop.plant.outcome.height == pytest.approx(0.95, abs=0.1)


@pytest.mark.parametrize("beam_drop", [0.0, 0.1])
def test_the_firmwares_own_full_scale_refuses_a_limit_that_it_would_clamp(tmp_path, beam_drop):
    Wiring().save(file := tmp_path / "commission.json")
    port, rig = str(tmp_path / "uno"), Rig(beam_drop=beam_drop)
    wrong = {"rig.shoulder.current_limit": 4.5, "full_scale": (9, 9)}
    settings = BridgeSettings(port=port, commission_file=str(file), lockstep=True).updated(wrong)
    emulator = Emulator(EmulatorSettings(emulated_port=port, lockstep=True, rig=rig), patience=60)
    with contextlib.closing(emulator), contextlib.closing(Bridge(settings)) as bridge:
        while not bridge.poll(0.0 if emulator.step(0.001) else 0.002):
            assert emulator.rig.plant.time < 60
        with pytest.raises(InfeasibleError, match=r"shoulder.current_limit is 4.5 A.*4 A.*flash"):
            bridge.arm(True)
        assert bridge.listener.link.status().rejected <= 1
