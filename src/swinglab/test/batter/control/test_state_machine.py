"""The rules of the state machine, on an ideal arm that goes wherever the test puts it."""

import math
from dataclasses import replace

import pytest
from hypothesis import given, settings, strategies as st

from swinglab import InfeasibleError
from swinglab.batter import BatterParameters, Drive, Plan, Reading, State
from swinglab.batter.contract import RigStatus
from swinglab.batter.control.hold import HoldController, JointFilter, Setpoint
from swinglab.batter.control.state_machine import StateMachine
from swinglab.batter.estimation.calibration import Calibration
from swinglab.batter.model.constants import build_constants
from swinglab.batter.planning.stroke import Stroke

PERIOD = 0.01
POSE = (0.04, 0.06)
"""Within the gate of the hanging arm, so that any sequence of events soon gets somewhere."""
PLAN = Plan(1.0, Stroke(POSE, (1, 1)), drop_time=0.2, delay=0.24, spread=0.04)
OTHER_PLAN = Plan(1.2, Stroke((-0.05, 0.0), (1, -1)), drop_time=0.1, delay=0.14, spread=0.04)
PAST_STOP, PAST_TRAVEL = (0.8, 0.3), (2.3, 0.0)
MODEL, GAINS = build_constants(BatterParameters().rig), Calibration.of(BatterParameters()).gains


class Bench:
    """Feeds a machine with readings, and checks the safety rules on every answer."""

    def __init__(self, **changes):
        self.machine = StateMachine(BatterParameters().updated(changes), MODEL, GAINS)
        self.time, self.fired, self.states = 0.0, False, []
        self.read((0.0, 0.0))

    @property
    def state(self):
        return self.machine.state

    def read(self, angles, seconds=PERIOD, period=PERIOD):
        for _ in range(round(seconds / PERIOD)):
            self.time += period
            self.drive, self.swing = drive, swing = self.machine.step(Reading(self.time, angles))
            if self.states[-1:] != [self.state]:
                self.states.append(self.state)
            assert drive.stamp == self.time
            if self.state in (State.IDLE, State.DONE, State.FAULT):
                assert (drive, swing) == (Drive(self.time), None)
            if self.state not in (State.WAITING_FOR_POS, State.BATTING):
                self.fired = False
            if drive.gate or drive.shot or swing:
                assert self.fired
            else:
                assert abs(drive.currents[0]) <= 0.4 * 4
                assert abs(drive.currents[1]) <= 0.4 * 5
        return self

    def fire(self, plan=PLAN):
        self.machine.fire(plan)
        self.fired = True
        return self

    def go_to(self, state):
        steps = {
            State.IDLE: lambda: self.machine.prepare(PLAN),
            State.DONE: lambda: self.machine.prepare(PLAN),
            State.WAITING_FOR_DROP: self.fire,
            State.BATTING: lambda: self.read(PAST_STOP),
        }
        if state is State.SWEEPING:
            self.machine.sweep()
        for _ in range(1000):
            if self.state is state:
                return self
            steps.get(self.state, lambda: self.read(POSE))()
        raise AssertionError(f"stuck in {self.state}: {self.machine.message}")


POWERED = [
    State.SET_START_ANGLE,
    State.WAITING_FOR_DROP,
    State.WAITING_FOR_POS,
    State.BATTING,
    State.SWEEPING,
]
EVENTS = {
    "prepare": lambda bench: bench.machine.prepare(PLAN),
    "prepare another": lambda bench: bench.machine.prepare(OTHER_PLAN),
    "fire": lambda bench: bench.fire(),
    "fire another": lambda bench: bench.fire(OTHER_PLAN),
    "sweep": lambda bench: bench.machine.sweep(),
    "stop": lambda bench: bench.machine.stop(),
    "clear": lambda bench: bench.machine.clear_fault(),
    "arm": lambda bench: bench.machine.see_rig(RigStatus()),
    "arm a legacy rig": lambda bench: bench.machine.see_rig(RigStatus(times_swings=False)),
    "disarm": lambda bench: bench.machine.see_rig(RigStatus(armed=False)),
    "rig fault": lambda bench: bench.machine.see_rig(RigStatus(armed=False, fault="hot")),
    "silence": lambda bench: bench.machine.silent_for(0.5),
    "a reading": lambda bench: bench.read(POSE),
    "at the pose": lambda bench: bench.read(POSE, 0.4),
    "long at the pose": lambda bench: bench.read(POSE, 0.9),
    "astray": lambda bench: bench.read((0.3, 0.0), 0.6),
    "past the stop": lambda bench: bench.read(PAST_STOP),
    "past the travel": lambda bench: bench.read(PAST_TRAVEL),
    "not a number": lambda bench: bench.read((math.nan, 0.0)),
    "a gap": lambda bench: bench.read(POSE, period=0.5),
    "an old stamp": lambda bench: bench.read(POSE, period=-0.05),
    "the same stamp": lambda bench: bench.read(POSE, period=0.0),
}


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(
    timing=st.sampled_from(["rig", "computer"]),
    start=st.sampled_from([State.IDLE, State.DONE, *POWERED]),
    events=st.lists(st.sampled_from(sorted(EVENTS)), min_size=5, max_size=30),
)
def test_random_events_break_no_rule_and_a_shot_always_follows(timing, start, events):
    bench = Bench(timing=timing).go_to(start)
    for event in events:
        before = bench.state
        try:
            EVENTS[event](bench)
        except InfeasibleError:
            assert bench.state is before
        if before is State.FAULT and event != "clear":
            assert bench.state is State.FAULT
        if before in (State.IDLE, State.DONE) and not event.startswith(("prepare", "sweep")):
            assert bench.state not in POWERED
    bench.machine.stop()
    bench.machine.see_rig(RigStatus())
    bench.read((0.0, 0.0), 1.0).machine.clear_fault()
    bench.states.clear()
    bench.go_to(State.DONE)
    assert bench.states == [*POWERED[:4], State.DONE]


@pytest.mark.parametrize("state", POWERED)
def test_stop_works_from_any_state_and_nothing_resumes(state):
    bench = Bench().go_to(state)
    bench.machine.stop()
    assert bench.read(POSE, 2.0).state is State.IDLE


@pytest.mark.parametrize("state", POWERED)
@pytest.mark.parametrize(
    ("event", "cause"),
    [
        ("silence", "stale"),
        ("a gap", "stale"),
        ("an old stamp", "stale"),
        ("not a number", "not finite"),
        ("past the travel", "outside its travel"),
        ("disarm", "disarmed"),
        ("rig fault", "the rig reports: hot"),
    ],
)
def test_trouble_under_power_is_latched_until_its_cause_is_gone(state, event, cause):
    bench = Bench().go_to(state)
    EVENTS[event](bench)
    bench.machine.stop()
    bench.machine.see_rig(RigStatus())
    assert bench.read(POSE, 0.1).state is State.FAULT
    assert cause in bench.machine.message
    with pytest.raises(InfeasibleError, match=cause):
        bench.machine.prepare(PLAN)
    with pytest.raises(InfeasibleError, match="outside its travel"):
        bench.read(PAST_TRAVEL).machine.clear_fault()
    bench.read(POSE).machine.clear_fault()
    assert bench.read(POSE, 0.1).state is State.IDLE


@pytest.mark.parametrize(
    ("state", "angles", "seconds", "period", "cause"),
    [
        (State.SET_START_ANGLE, (0.04, -0.3), 2, PERIOD, "stalled: the elbow"),
        (State.WAITING_FOR_DROP, (0.3, 0.06), 2, PERIOD, "stalled: the shoulder"),
        (State.WAITING_FOR_POS, (0.0, 0.06), 11, PERIOD, "did not settle within 10 s"),
        (State.BATTING, POSE, 1, PERIOD, "no stop angle within 0.6 s"),
        (State.WAITING_FOR_DROP, POSE, 1, 0.0, "stamp stands still"),
    ],
)
def test_stalls_and_time_outs(state, angles, seconds, period, cause):
    bench = Bench().go_to(state).read(angles, seconds, period)
    assert bench.state is State.FAULT
    assert cause in bench.machine.message


def test_a_refused_fire_is_not_queued():
    bench = Bench().go_to(State.SET_START_ANGLE)
    with pytest.raises(InfeasibleError, match="cannot fire in state SET_START_ANGLE"):
        bench.fire()
    assert bench.read(POSE, 20).state is State.WAITING_FOR_DROP


@pytest.mark.parametrize(
    ("settle_time", "degrees", "drops"),
    [(0.0, 5.5, False), (0.0, 4.5, True), (0.3, 0.6, False), (0.3, 0.4, True)],
)
def test_the_ball_drops_inside_the_gate_and_once_settled(settle_time, degrees, drops):
    off = POSE[0] + math.radians(degrees), POSE[1]
    bench = Bench(**{"hold.settle_time": settle_time}).go_to(State.WAITING_FOR_DROP)
    assert bench.read(off, 0.3).fire().read(off, 0.5).drive.gate is drops


def test_the_computer_gives_full_torque_from_the_drop_time_to_a_stop_angle():
    bench = Bench(timing="computer").go_to(State.BATTING)
    assert (bench.drive.gate, bench.drive.shot, bench.swing) == (True, 0, None)
    # On average the servo waits half of its 20 ms frame.
    assert max(bench.read(POSE, PLAN.delay).drive.currents) < 1
    assert bench.read(POSE).drive.currents == (4.0, 5.0)
    assert bench.read((0.78, 1.04)).drive.currents == (4.0, 5.0)
    assert bench.read((0.5, 1.05)).state is State.DONE


def test_a_swing_for_the_rig_is_sent_until_the_rig_has_started_it():
    bench = Bench().go_to(State.BATTING).read(POSE, 0.05)
    swing = bench.swing
    assert (swing.delay, swing.stop_angles) == (PLAN.delay, (0.7854, 1.0472))
    bench.machine.see_rig(RigStatus(shot=swing.shot))
    assert (bench.read(POSE, 0.3).swing, bench.drive.shot) == (None, swing.shot)
    assert max(bench.drive.currents) < 1
    assert bench.go_to(State.DONE).go_to(State.BATTING).swing.shot != swing.shot


@pytest.mark.parametrize("from_beam", [True, False])
def test_a_beam_that_comes_or_goes_after_the_plan_drops_no_ball(from_beam):
    bench = Bench(**{"rig.beam_drop": 0.1}).go_to(State.WAITING_FOR_DROP)
    bench.machine.see_rig(RigStatus(has_beam=not from_beam))
    bench.fire(replace(PLAN, from_beam=from_beam)).read(POSE, 1.0)
    assert "beam came or went" in bench.machine.message
    assert State.BATTING not in bench.states


def test_the_hold_carries_the_weight_and_does_not_wind_up():
    level = Setpoint((0.3, -0.3))  # the bat hangs straight down
    there, blocked = (JointFilter(Reading(0.0, q)) for q in (level.angles, (-0.6, -0.3)))
    hold = HoldController(MODEL, GAINS, 0.4)
    weight = 9.81 * (0.45 * 0.15 + 0.25 * 0.3) * math.sin(0.3)
    assert hold.follow(level, there, PERIOD) == pytest.approx((weight / 0.72, 0))
    assert {hold.follow(level, blocked, PERIOD)[0] for _ in range(500)} == {0.4 * 4}
    assert hold.follow(level, there, PERIOD) == pytest.approx((weight / 0.72, 0))
