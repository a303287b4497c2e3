"""Gaits streamed to the plant, as between gait_generator and simulator."""

import numpy as np
import pytest

from swinglab.errors import InputError
from swinglab.snakeboard import Gait, Limits, Ride, SimulatorParameters, State
from swinglab.snakeboard.contract import Command
from swinglab.snakeboard.control.gaits.gait_stream import GaitStream
from swinglab.snakeboard.settings import GeneratorParameters, wave_values
from swinglab.snakeboard.simulation.plant import Plant
from swinglab.trajectory import Trajectory

TICK = 0.1


def mode(name, **waves):
    return GeneratorParameters(mode=name).updated(wave_values(Gait(**waves)))


def play(changes, duration, delay=0, plant=None):
    """`changes` are settings by tick; each command arrives `delay` ticks late."""
    plant, stream = plant or Plant(SimulatorParameters()), GaitStream(changes[0])
    post, rides = {}, []
    for tick in range(round(duration / TICK)):
        if tick in changes:
            stream.change(changes[tick])
        joints, (seen,), *_ = plant.read()
        post[tick + delay] = stream.step(*joints, (seen.time, State(*seen.pose, seen.twist[0])))
        if (command := post.get(tick)) and command.trajectory.end > plant.time:
            plant.command(command)
        rides.append(plant.ride(plant.time + np.linspace(0, TICK, 11)))
    return Ride.joined(rides)


def test_a_gait_fades_in_and_is_then_played_as_written():
    ride = play({0: mode("parking")}, 12)
    assert abs(ride.rates[:5]).max() < 0.01
    later = ride.times > 4
    assert ride.angles[later] == pytest.approx(
        Gait.named("parking").sample(ride.times[later]), abs=1e-4
    )


def test_late_renewals_change_nothing():
    prompt, late = (play({0: mode("resonance")}, 12, delay) for delay in (0, 1))
    assert late.angles[300:] == pytest.approx(prompt.angles[300:], abs=1e-12)


@pytest.mark.parametrize("delay", [0, 1])
def test_no_change_of_gait_makes_a_joint_jump(delay):
    random = np.random.default_rng(0)
    changes = {
        tick: mode(
            "custom",
            amplitude=random.uniform(-1, 1, 3),
            frequency=random.uniform(0, 2, 3),
            phase=random.uniform(-3, 3, 3),
        )
        for tick in (0, 30, 31, 32, 33, 60, 67, 100)
    }
    ride = play(changes | {130: mode("rotation")}, 18, delay)
    assert abs(np.diff(ride.angles, axis=0)).max() <= Limits().rate * 0.01
    assert abs(np.diff(ride.rates, axis=0)).max() < (0.5 if delay else 0.1)


@pytest.mark.parametrize("name", ["resonance", "stable"])
def test_without_renewals_the_joints_stop_within_two_seconds_and_the_board_coasts(name):
    plant = Plant(SimulatorParameters())
    play({0: mode(name)}, 5, plant=plant)
    ride = plant.ride(np.linspace(5, 10, 51))
    assert ride.rates[ride.times < 6].any(axis=1).all()
    assert not ride.rates[ride.times >= 7].any()
    assert np.ptp(ride.v[-20:]) < 1e-9 < 0.05 < abs(ride.final.v)


def test_the_stable_gait_takes_over_from_another_and_holds_its_heading():
    ride = play({0: mode("resonance"), 50: mode("stable")}, 70)
    assert ride.excess(Limits()) is None
    early, late = (
        np.angle(np.diff((ride.x + 1j * ride.y)[[start, start + 1257]]))[0]
        for start in (1500, 5500)
    )
    assert late == pytest.approx(early, abs=0.05)
    assert ride.final.v > 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("delay", "changes"),
    [(0, {}), (10, {}), (0, {"board.mass": 82, "ground.friction": 0.002, "noise.position": 0.01})],
)
def test_the_stable_gait_keeps_to_its_line_despite_delays_and_errors(delay, changes):
    world = SimulatorParameters(initial=(1, 2, 0.5, 0)).updated(changes)
    ride = play({0: mode("stable")}, 100, delay, Plant(world))
    along = (ride.x + 1j * ride.y - (1 + 2j)) * np.exp(-0.5j)
    assert along[-1].real > 50
    assert abs(along[-3000:].imag).max() < 3


def test_a_gait_past_the_limits_is_refused():
    with pytest.raises(InputError, match=r"rotor's rate reaches 3\.5 rad/s"):
        mode("custom", frequency=(1, 1, 5))


@pytest.mark.parametrize(
    ("time", "angle", "rate", "cause"),
    [
        (1, 1.5, 0, "front platform's angle"),
        (1, 0.1, 0.1, "must end at rest"),
        (-1, 0.1, 0, "before it could start"),
    ],
)
def test_the_plant_refuses_a_bad_trajectory_and_carries_on(time, angle, rate, cause):
    def single(time, angle, rate):
        return Command(Trajectory(np.array([time]), np.full((1, 3), angle), np.full((1, 3), rate)))

    plant = Plant(SimulatorParameters())
    plant.command(single(1, 0.2, 0))
    with pytest.raises(InputError, match=cause):
        plant.command(single(time, angle, rate))
    plant.advance(2)
    assert plant.read().joints.angles == pytest.approx([0.2] * 3)
