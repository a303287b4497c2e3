"""The compiled firmware in simavr, with no bridge: what it does by itself."""

import itertools
import math
import random
import shutil
from pathlib import Path

import pytest

from swinglab.batter.contract import BEAM_DEBOUNCE, BEAM_LONGEST, BEAM_TIMEOUT
from swinglab.batter.hardware.build import build
from swinglab.batter.hardware.chip import Chip, Pins, Trouble
from swinglab.links import CheckedDecoder, LegacyDecoder, uno_checked as checked
from swinglab.links.uno_checked import Mode
from swinglab.links.uno_legacy import encode_command

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("avr-g++"), reason="gcc-avr is missing"),
]


DEGREE = 65536 / 360
TRAVEL = ((round(110 * DEGREE), round(305 * DEGREE)),) * 2
STOPS = tuple((round((180 - stop) * DEGREE), round((180 + stop) * DEGREE)) for stop in (45, 60))
HOLD = (0.8, -1.0)
FALLING, SWINGING, ENDED, NO_BALL = 1, 2, 3, 4


class Bench:
    """An Uno whose encoders and current monitors the test sets. Times are in milliseconds."""

    def __init__(self, variant, programs=None):
        self.is_checked = variant != "legacy"
        wire_format = "checked" if self.is_checked else "legacy"
        self.chip = Chip(programs or build(wire_format, beam=variant == "beam"))
        decoders = {"checked": CheckedDecoder, "legacy": LegacyDecoder, "beam": CheckedDecoder}
        self.decoder = decoders[variant]()
        self.degrees, self.monitors, self.trouble = (180, 180), (0.0, 0.0), Trouble.NONE
        self.pins, self.frames, self.unsent = [], [], b""
        self.run(30)

    def run(self, milliseconds, command=None):
        """`command()` answers each frame. Returns each millisecond's pins."""
        for _ in range(milliseconds):
            room = 11 if self.is_checked else 5
            received, self.unsent = self.unsent[:room], self.unsent[room:]
            angles = tuple(map(math.radians, self.degrees))
            self.pins.append(self.chip.step(0.001, angles, self.monitors, received, self.trouble))
            self.trouble &= ~Trouble.HANG
            frames = self.decoder.feed(self.pins[-1].sent)
            self.frames += frames
            if frames and command:
                self.unsent += command()
        return self.pins[-milliseconds:]

    def send(self, data):
        self.unsent += data
        while self.unsent:
            self.run(1)

    @property
    def state(self):
        return self.frames[-1]

    def arm(self):
        if self.is_checked:
            self.send(checked.encode_arm(self.state.sequence, TRAVEL, STOPS))
        else:
            self.send(encode_command((0, 0), False))
        self.run(6)

    def drive(self, currents=HOLD, gate=False, shot=0):
        if not self.is_checked:
            return encode_command(currents, gate)
        milliamps = tuple(round(1000 * each) for each in currents)
        return checked.encode_drive(self.state.sequence, milliamps, gate, shot)

    def hold(self, milliseconds=12, **drive):
        return self.run(milliseconds, lambda: self.drive(**drive))

    def load(self, shot, delay=0.05, timeout=0.3, from_beam=False, corrected=False):
        stops, milliamps = (STOPS[0][1], STOPS[1][0]), (3000, -4000) if corrected else (4000, -5000)
        swing = (shot, delay, milliamps, stops, (True, False), timeout)
        self.send(checked.encode_swing(self.state.sequence, *swing, from_beam, corrected))

    def load_correction(self, shot, parts=range(6), room=(500, 500), gain=0.1, lag=10):
        """One whose path stands still, with the arm `lag` degrees behind it in each joint."""
        path = [each for sign in (1, -1) for each in (*[0] * 5, (180 + sign * lag) * DEGREE)]
        plan = (100, 2), room, *path, 100, 0, 0, 100, *[gain] * 5
        for part in parts:
            self.send(checked.encode_correction(self.state.sequence, shot, part, *plan))

    def light(self, *spells, shot=7):
        """Drive a shot while the beam is clear, blocked, clear and so on for these times."""
        pins = []
        for index, milliseconds in enumerate(spells):
            self.trouble &= ~Trouble.BEAM_BLOCKED
            self.trouble |= Trouble.BEAM_BLOCKED * (index % 2)
            pins += self.hold(milliseconds, gate=bool(shot), shot=shot) if milliseconds else []
        return pins

    def is_off(self, **drive):
        """Whether the motor pins stay low although drives keep coming."""
        self.hold(6, **drive)
        return not driven(self.hold(30, **drive))

    def openings(self):
        """When each run of opening servo pulses began."""
        pulses = [(at, pins.pulse) for at, pins in enumerate(self.pins) if pins.pulse]
        return [
            at + 1000 * pulse.start
            for (_, before), (at, pulse) in itertools.pairwise(pulses)
            if pulse.opens and not before.opens
        ]


def driven(pins: list[Pins]):
    return sum(each.driven for each in pins)


def swung(pins: list[Pins]):
    """For how long the shoulder had a swing's current."""
    return sum(
        max(each.currents[0] - HOLD[0], 0) / (4 - HOLD[0]) for each in pins if each.currents[0] > 1
    )


@pytest.fixture(params=["checked", "legacy"])
def fresh(request):
    bench = Bench(request.param)
    yield bench
    bench.chip.close()


@pytest.fixture
def uno(fresh):
    fresh.arm()
    assert fresh.hold()[-1].currents == pytest.approx(HOLD, abs=0.02)
    return fresh


only_checked = pytest.mark.parametrize("fresh", ["checked"], indirect=True)
with_beam = pytest.mark.parametrize("fresh", ["beam"], indirect=True)
with_or_without_beam = pytest.mark.parametrize("fresh", ["checked", "beam"], indirect=True)


def test_it_boots_with_the_motors_off_and_the_gate_closed_whatever_is_commanded(fresh):
    fresh.hold(100, currents=(4, 5), gate=True)
    assert driven(fresh.pins) == 0
    pulses = [pins.pulse for pins in fresh.pins if pins.pulse]
    assert len(pulses) == 6
    assert not any(pulse.opens for pulse in pulses)


def test_it_streams_at_its_rate_without_a_bad_frame(uno):
    before = len(uno.frames)
    uno.hold(700)
    assert len(uno.frames) - before == pytest.approx(350 if uno.is_checked else 200, abs=1)
    assert uno.decoder.rejected == 0


@only_checked
def test_angles_are_true_although_the_encoders_clocks_are_off(uno):
    errors = []
    for degrees in range(5, 356, 10):
        uno.degrees = degrees, 360 - degrees
        uno.hold(40, currents=(0, 0))
        for frame in uno.frames[-15:]:
            errors += [
                count / DEGREE - true for count, true in zip(frame.angles, uno.degrees, strict=True)
            ]
    assert math.sqrt(sum(error**2 for error in errors) / len(errors)) < 0.5
    assert max(map(abs, errors)) < 3


def test_each_current_is_reported_for_its_own_joint(uno):
    uno.monitors, uno.degrees = (2.0, -3.0), (200, 150)
    uno.hold()
    if uno.is_checked:
        assert uno.state.milliamps == pytest.approx((2000, -3000), abs=40)
    else:
        assert uno.state[1:] == pytest.approx((200, 150, 512 + 102, 512 - 154), abs=1)


def test_more_than_full_scale_is_clamped(uno):
    assert uno.hold(currents=(-30, 30))[-1].currents == pytest.approx((-4, 5))


def test_the_motors_go_off_100_ms_after_the_last_valid_command(uno):
    uno.send(uno.drive(gate=True))
    noise = random.Random(1)
    pins = uno.run(150, lambda: noise.randbytes(12))
    assert 99 <= driven(pins) <= 103
    assert not [each.pulse for each in pins if each.pulse][-1].opens
    assert uno.hold()[-1].driven


@pytest.mark.parametrize(
    ("degrees", "mode"),
    [
        ((107, 180), Mode.SHOULDER_PAST_TRAVEL),
        ((308, 180), Mode.SHOULDER_PAST_TRAVEL),
        ((180, 107), Mode.ELBOW_PAST_TRAVEL),
        ((180, 308), Mode.ELBOW_PAST_TRAVEL),
    ],
)
def test_a_joint_past_its_travel_disarms(uno, degrees, mode):
    uno.degrees = degrees
    assert uno.is_off()
    uno.degrees = 180, 180
    assert uno.is_off()
    assert not uno.is_checked or uno.state.mode is mode
    uno.arm()
    assert not uno.is_off()


@pytest.mark.parametrize(
    ("monitors", "mode"),
    [((-5.3, 0), Mode.SHOULDER_OVER_CURRENT), ((0, 6.5), Mode.ELBOW_OVER_CURRENT)],
)
def test_over_current_disarms_but_a_spike_does_not(uno, monitors, mode):
    for milliseconds, trips in ((2, False), (8, True)):
        uno.monitors = monitors
        uno.hold(milliseconds)
        uno.monitors = 0, 0
        assert uno.is_off() == trips
    assert not uno.is_checked or uno.state.mode is mode


@pytest.mark.parametrize("name", ["SHOULDER_ENCODER_SILENT", "ELBOW_ENCODER_SILENT"])
def test_a_silent_encoder_disarms_and_blocks_arming(uno, name):
    uno.trouble = Trouble[name]
    assert driven(uno.hold(30)) <= 12
    uno.arm()
    assert uno.is_off()
    assert not uno.is_checked or (uno.state.mode, uno.state.blocked) == (Mode[name], True)


def test_the_emergency_stop_latches(uno):
    uno.trouble = Trouble.EMERGENCY_STOP
    assert driven(uno.hold()) <= 1
    uno.arm()
    uno.trouble = Trouble.NONE
    assert uno.is_off(gate=True)
    assert uno.openings() == []
    uno.arm()
    assert uno.is_off() != uno.is_checked  # the legacy format cannot tell arming from idling


@pytest.mark.parametrize("trouble", [Trouble.HANG, Trouble.RESET])
def test_a_hung_loop_or_a_reset_in_mid_swing_ends_with_no_torque(uno, trouble):
    swing = {"currents": (4, 5), "gate": True}
    assert uno.hold(30, **swing)[-1].currents == pytest.approx((4, 5))
    uno.trouble = trouble
    uno.run(1)
    uno.trouble = Trouble.NONE
    before = len(uno.frames)
    assert driven(uno.hold(200, **swing)) <= 17
    assert len(uno.frames) > before + 30
    assert not uno.is_checked or uno.state.mode is Mode.RESTARTED


@pytest.mark.parametrize("degrees", [(227, 180), (133, 180), (180, 242), (180, 118)])
def test_the_computers_swing_ends_at_the_stop_angles(uno, degrees):
    assert not uno.is_off(gate=True)
    uno.degrees = degrees
    assert uno.is_off(gate=True)
    uno.degrees = 180, 180
    assert uno.is_off(gate=True)
    assert not uno.is_off(gate=False)


@pytest.mark.parametrize("wait", range(0, 21, 3))
def test_the_opening_pulse_comes_10_ms_after_the_command_wherever_the_frame_stood(uno, wait):
    uno.run(1 + wait)
    uno.send(uno.drive(gate=True))
    sent = len(uno.pins)
    uno.hold(40, gate=True)
    assert uno.openings() == [pytest.approx(sent + 10, abs=1)]


@with_or_without_beam
@pytest.mark.parametrize("degrees", [(226, 180), (180, 119)])
def test_a_swing_is_timed_from_the_releasing_pulse_and_ends_at_a_stop_angle(uno, degrees):
    uno.load(7, delay=0.0734)
    uno.hold(40, gate=True, shot=7)
    assert (uno.state.shot, uno.state.phase) == (7, FALLING)
    assert uno.pins[-1].currents == pytest.approx(HOLD, abs=0.02)
    uno.hold(60, gate=True, shot=7)
    assert uno.state.phase == SWINGING
    assert uno.pins[-1].currents == pytest.approx((4, -5))
    hold = uno.pins[-60].currents[0]
    swung = sum((pins.currents[0] - hold) / (4 - hold) for pins in uno.pins[-60:])
    assert len(uno.pins) - swung - uno.openings()[0] == pytest.approx(73.4, abs=0.4)
    uno.degrees = degrees
    assert uno.is_off(gate=True, shot=7)
    assert uno.state.phase == ENDED


@with_or_without_beam
@pytest.mark.parametrize(
    ("plan", "currents"),
    [
        ({}, (3.5, -4.5)),
        ({"lag": -10}, (2.5, -3.5)),
        ({"room": (30000, 30000)}, (4, -5)),  # the full scale
        ({"room": (30000, 30000), "lag": -10}, (0, 0)),  # never reversed
        ({"room": (-500, -500)}, (3, -4)),
        ({"gain": math.nan}, (3, -4)),
    ],
)
def test_a_correction_stays_within_its_room_and_ends_at_a_stop_angle(uno, plan, currents):
    uno.load_correction(7, **plan)
    uno.load(7, delay=0.02, corrected=True)
    assert uno.hold(50, gate=True, shot=7)[-1].currents == pytest.approx(currents, abs=0.03)
    uno.degrees = 226, 180
    assert uno.is_off(gate=True, shot=7)
    assert uno.decoder.rejected == 0


@only_checked
@pytest.mark.parametrize("guard", ["silence", "emergency stop", "encoder", "current", "time-out"])
def test_every_guard_ends_a_corrected_swing(uno, guard):
    uno.load_correction(7)
    uno.load(7, delay=0.02, timeout=0.03 if guard == "time-out" else 0.5, corrected=True)
    assert uno.hold(50, gate=True, shot=7)[-1].currents == pytest.approx((3.5, -4.5), abs=0.03)
    troubles = {"emergency stop": Trouble.EMERGENCY_STOP, "encoder": Trouble.ELBOW_ENCODER_SILENT}
    uno.trouble, uno.monitors = troubles.get(guard, Trouble.NONE), (5.3 * (guard == "current"), 0)
    if guard == "silence":
        assert 97 <= driven(uno.run(150)) <= 103
    else:
        assert driven(uno.hold(50, gate=True, shot=7)) <= 13


@only_checked
def test_a_swing_waits_for_all_of_its_own_correction_and_a_plain_one_has_none(uno):
    uno.load_correction(6)
    uno.load_correction(7, parts=range(1, 6))
    uno.load(7, delay=0.02, timeout=0.05, corrected=True)
    assert (swung(uno.hold(60, gate=True, shot=7)), uno.openings()) == (0, [])
    uno.load_correction(7, parts=[0])
    assert uno.hold(50, gate=True, shot=7)[-1].currents == pytest.approx((3.5, -4.5), abs=0.03)
    uno.hold(40)
    uno.load_correction(8, lag=-10)
    uno.load(8, delay=0.02)
    assert uno.hold(50, gate=True, shot=8)[-1].currents == pytest.approx((4, -5), abs=0.03)


@only_checked
def test_a_swing_times_out_and_a_repeated_shot_id_does_not_fire_twice(uno):
    for shot, openings, full_current in ((7, 1, 40), (7, 1, 0), (8, 2, 40)):
        uno.hold(30)
        uno.load(shot, delay=0.02, timeout=0.04)
        pins = uno.hold(100, gate=True, shot=shot)
        assert sum(each.currents[0] > 2.4 for each in pins) == pytest.approx(full_current, abs=1)
        assert len(uno.openings()) == openings


@only_checked
def test_a_swing_needs_its_drive_and_a_drive_its_swing(uno):
    uno.load(7)
    pins = uno.hold(80) + uno.hold(80, gate=True, shot=8)
    assert max(each.currents[0] for each in pins) < 1
    assert uno.openings() == []


@only_checked
@pytest.mark.parametrize("how", ["drive", "disarm"])
def test_a_stop_between_release_and_swing_is_for_good(uno, how):
    uno.load(7)
    uno.hold(30, gate=True, shot=7)
    assert len(uno.openings()) == 1
    uno.send(uno.drive((0, 0)) if how == "drive" else checked.encode_disarm(0))
    uno.run(2)
    assert driven(uno.hold(150, gate=True, shot=7)) == 0


@with_beam
@pytest.mark.parametrize("before", [(60,), (187,), (740,), (30, 1, 1, 1, 20, 1, 9)])
@pytest.mark.parametrize("delay", [1000 * BEAM_DEBOUNCE, 37.3])
def test_a_swing_is_timed_from_the_beam_however_late_the_ball_and_despite_flicker(
    uno, before, delay
):
    uno.light(100, shot=0)
    uno.load(7, delay=delay / 1000, from_beam=True)
    assert not swung(uno.light(*before))
    assert (uno.state.phase, len(uno.openings())) == (FALLING, 1)
    late = 120 - swung(uno.light(0, 40, 80)) - delay
    assert 0 <= late <= 0.55  # a tick to see the edge, a tick to start, and the loop's own time
    assert uno.decoder.rejected == 0


@with_beam
@pytest.mark.parametrize("trouble", [Trouble.NONE, Trouble.BEAM_UNPLUGGED])
def test_no_beam_in_time_means_no_swing_and_the_next_shot_is_unharmed(uno, trouble):
    uno.trouble = trouble
    uno.light(100, shot=0)
    uno.load(7, from_beam=True)
    pins = uno.light(100, 40 * bool(trouble), 700)
    assert driven(pins) == pytest.approx(10 + 1000 * BEAM_TIMEOUT, abs=5)
    assert (uno.state.phase, uno.state.mode) == (NO_BALL, Mode.ARMED)
    assert not [each.pulse for each in pins if each.pulse][-1].opens
    uno.trouble = Trouble.NONE
    assert not swung(pins)
    assert not driven(uno.light(10, 40, 100))  # the ball comes after all
    uno.light(10, shot=0)
    uno.load(8, from_beam=True)
    assert swung(uno.light(60, 40, 30, shot=8))
    assert uno.state.phase == SWINGING


@with_beam
@pytest.mark.parametrize(
    ("before", "during"),
    [
        ((0, 150), (0, 50, 20, 40, 100)),
        ((100, 30, 50), (60, 40, 100)),
        ((5, 5) * 15, (5, 5) * 15),
        ((100,), (4, 40, 100)),
    ],
    ids=["blocked", "a hand has just left", "a lamp's flicker", "sooner than the gate"],
)
def test_a_beam_that_is_not_clear_beforehand_keeps_the_ball_in_the_gate(uno, before, during):
    uno.light(*before, shot=0)
    assert any(frame.beam_broken for frame in uno.frames) == (len(before) > 1)
    uno.load(7, from_beam=True)
    pins = uno.light(*during)
    assert not swung(pins)
    assert not driven(pins[10:])
    assert (uno.state.phase, uno.openings()) == (NO_BALL, [])


@with_beam
@pytest.mark.parametrize(("delay", "most"), [(0.06, 1000 * BEAM_LONGEST - 60), (0.15, 0)])
def test_what_stays_in_the_beam_ends_the_swing(uno, delay, most):
    uno.light(100, shot=0)
    uno.load(7, delay=delay, from_beam=True)
    assert swung(uno.light(60, 50, 1, 120, 50)) == pytest.approx(most, abs=1)
    assert uno.state.phase == NO_BALL


@with_beam
def test_a_stop_while_the_beam_is_awaited_is_for_good(uno):
    uno.light(100, shot=0)
    uno.load(7, from_beam=True)
    uno.light(40)
    uno.light(6, shot=0)
    assert not driven(uno.light(20, 40, 100)[6:])
    assert uno.state.phase == ENDED


@only_checked
def test_a_firmware_without_a_beam_ignores_a_swing_that_needs_one(uno):
    uno.load(7, from_beam=True)
    assert not swung(uno.light(60, 40, 100))
    assert uno.openings() == []


@with_beam
def test_no_flipped_bit_of_a_state_with_a_beam_passes(uno):
    wire = b"".join(pins.sent for pins in uno.light(10, 20, shot=0)).split(b"\0")[1:-1]
    assert {CheckedDecoder().feed(each + b"\0")[0].beam_broken for each in wire} == {False, True}
    for frame, bit in itertools.product(wire, range(8 * 19)):
        flipped = bytearray(frame + b"\0")
        flipped[bit // 8] ^= 1 << bit % 8
        assert not CheckedDecoder().feed(bytes(flipped))


def test_as5600s_read_true_only_with_their_own_constants(tmp_path):
    copy = shutil.copytree(Path(__file__).parents[5] / "firmware", tmp_path / "firmware")
    config = copy / "batter_uno" / "config.h"
    config.write_text(config.read_text().replace("ENCODER_AS5600 0", "ENCODER_AS5600 1"))
    right = build("checked", str(copy))
    for programs, turn in (
        (right, 200),
        (right._replace(firmware=build("checked").firmware), 189.3),
    ):
        uno = Bench("checked", programs)
        uno.degrees = 80, 280
        uno.run(40)
        uno.chip.close()
        first, second = uno.state.angles
        assert (second - first) / DEGREE == pytest.approx(turn, abs=1)


@only_checked
def test_a_command_that_answers_an_old_frame_is_ignored(uno):
    late = uno.drive((4, 5))
    uno.hold(60)
    uno.send(late)
    assert uno.run(5)[-1].currents == pytest.approx(HOLD, abs=0.02)


def test_the_parser_obeys_no_garbage_and_recovers_within_two_commands(uno):
    rng = random.Random(2)
    for _ in range(120):
        junk = rng.choice(
            [
                rng.randbytes(rng.randrange(80)),
                bytes(rng.choice((0, 0, 0, 1)) for _ in range(rng.randrange(80))),
                bytes([rng.randrange(1, 256)]) * 300,
                uno.drive((4, 5))[: rng.randrange(7)],
            ]
        )
        currents = rng.uniform(-1, 1), rng.uniform(-1, 1)
        uno.send(junk)
        uno.send(uno.drive(currents) * 2)
        assert uno.run(3)[-1].currents == pytest.approx(currents, abs=0.035)
    assert max(abs(current) for pins in uno.pins for current in pins.currents) < 1.05
    assert uno.openings() == []


@only_checked
def test_the_parser_rejects_every_single_flipped_bit(uno):
    for bit in range(8 * len(uno.drive())):
        wire = bytearray(uno.drive((4, 5), gate=True))
        wire[bit // 8] ^= 1 << bit % 8
        uno.send(bytes(wire) + b"\1\0")
        uno.run(2)
        uno.send(uno.drive())
    assert max(pins.currents[0] for pins in uno.pins) < 1
