import json
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from swinglab.errors import InfeasibleError, InputError
from swinglab.snakeboard import Board, Gait, Ground, Noise, State, read_controls, simulate
from swinglab.tables import write_table
from swinglab.trajectory import Trajectory

REFERENCE = json.loads((Path(__file__).parent / "reference.json").read_text())
CASES = [(model, case) for model in ("exact", "jamieson2012") for case in REFERENCE[model]]
HEAVY = Board(35, 0.22, 0.1, 3.0, 0.2)
UNEVEN = Gait((0.7, -0.3, 0.5), (1.5, 1.1, 1.5), (0.3, 0, -0.5))
STRAIGHT = Gait((0, 0, 0))


@pytest.mark.parametrize(("model", "case"), CASES, ids=[f"{m}-{c['name']}" for m, c in CASES])
def test_reference_states(model, case):
    gait = Gait(case["amplitude"], case["frequency"], case["phase"])
    board, initial = Board(*case["board"].values()), State(**case["initial"])
    ride = simulate(gait, case["duration"], board=board, initial=initial, model=model, step=1e3)
    assert ride.final._asdict() == pytest.approx(case["final"], abs=1e-8)


@pytest.mark.parametrize(
    ("ground", "tolerance"),
    [
        ({}, 1e-7),
        ({"slope": 0.02, "uphill": 2.0}, 1e-7),
        ({"friction": 0.01, "slope": -0.01}, 1e-7),
    ],
)
def test_states_torque_and_grip_agree_with_newton(newton, ground, tolerance):
    ride = simulate(UNEVEN, 6, board=HEAVY, initial=State(v=1), ground=Ground(**ground), step=0.1)
    other = newton(HEAVY, **ground)

    def joints(t):
        return [UNEVEN.sample(t, order) for order in range(3)]

    states = solve_ivp(
        lambda t, state: other.slope(state, *joints(t)),
        (0, 6),
        other.start(UNEVEN.sample(0), 1),
        "DOP853",
        ride.times,
        rtol=1e-11,
        atol=1e-11,
    ).y.T
    accelerations, forces = other.solve(states, *joints(ride.times))
    torque = HEAVY.rotor_inertia * (accelerations[:, 2] + joints(ride.times)[2][:, 2])
    assert np.c_[ride.x, ride.y, ride.theta] == pytest.approx(states[:, :3], abs=tolerance)
    assert ride.torque == pytest.approx(torque, abs=10 * tolerance)
    assert ride.grip == pytest.approx(abs(forces).max(axis=1) / other.axle_load, abs=tolerance)


def test_the_wheels_do_not_slip():
    ride = simulate(UNEVEN, 10, board=HEAVY, initial=State(v=0.2), step=0.001)
    for arm, steer in zip((1, -1), ride.angles.T, strict=False):
        axle = ride.x + 1j * ride.y + arm * HEAVY.half_length * np.exp(1j * ride.theta)
        velocity = np.gradient(axle, ride.times, edge_order=2) / np.exp(1j * (ride.theta + steer))
        assert abs(velocity.imag).max() < 1e-5
        assert abs(velocity.real).max() > 0.5


def test_energy_is_constant_while_the_joints_are_still():
    ground = Ground(slope=0.05)
    held = Trajectory.holding([0.5, 0.1, 1.0])
    ride = simulate(held, 10, initial=State(v=2), ground=ground, step=0.001)
    x, y, theta = (np.gradient(each, ride.times)[1:-1] for each in (ride.x, ride.y, ride.theta))
    kinetic = (75 * (x**2 + y**2) + Board().inertia * theta**2) / 2
    energy = kinetic + 75 * 9.81 * np.sin(0.05) * ride.x[1:-1]
    assert np.ptp(energy) < 1e-5 * energy[0] < 1e-3 * np.ptp(kinetic)


def test_friction_stops_the_board_where_it_should_and_holds_it():
    ride = simulate(STRAIGHT, 20, initial=State(v=1), ground=Ground(friction=0.01))
    assert ride.final == pytest.approx((1 / (2 * 0.01 * 9.81), 0, 0, 0), abs=1e-6)
    parked = simulate(STRAIGHT, 20, ground=Ground(friction=0.02, slope=0.01))
    assert parked.final == pytest.approx((0, 0, 0, 0), abs=1e-9)
    rolling = simulate(STRAIGHT, 2, ground=Ground(friction=0.01, slope=0.03))
    assert rolling.final.v == pytest.approx(-2 * 9.81 * (np.sin(0.03) - 0.01 * np.cos(0.03)))


def test_a_board_that_sticks_and_slips_agrees_with_small_steps_of_newton(newton):
    """Each small step takes what friction can from the speed, but never reverses it."""
    gait, dt, state, w = Gait((0.6, -0.6, 1.0)), 2e-4, np.zeros(3), 0.0
    ride = simulate(gait, 7, ground=Ground(friction=0.015, slope=0.004))
    other, times = newton(Board(), 0.015, 0.004), np.arange(dt / 2, 7, dt)
    angles, pushes = gait.sample(times), gait.sample(times, 2)
    sideways, rolling = other.axles(np.zeros((len(times), 6)), angles)
    ways = np.cross(sideways[:, 1], sideways[:, 0])
    ways /= np.sqrt(ways**2 @ (75, 75, other.inertia))[:, None]
    drags = other.rolling * abs(rolling @ ways[..., None]).sum(axis=(1, 2))
    for (x, y, turn), torque, drag in zip(ways, pushes @ (0.013, 0.013, 14), drags, strict=True):
        way = complex(x, y) * np.exp(1j * state[2])
        free = w + dt * (other.weight[0] * way.real - torque * turn)
        w, before = np.sign(free) * max(abs(free) - dt * drag, 0), w
        state += dt * (w + before) / 2 * np.array([way.real, way.imag, turn])
    assert 0.1 < np.mean(abs(ride.v) < 1e-9) < 0.9
    assert ride.final[:3] == pytest.approx(state, abs=1e-4)
    assert abs(state[0]) > 0.1


def test_a_long_resonance_run_would_skid():
    short, long = simulate(Gait(), 30), simulate(Gait(), 100)
    assert (short.peak_grip, long.peak_grip) == pytest.approx((0.42, 4.03), abs=0.005)
    assert short.skid(0.7) is None
    assert "would skid at" in long.skid(0.7)


def test_joint_noise_is_seeded_and_as_large_as_asked():
    rides = [simulate(Gait(), 60, noise=Noise(joint=0.01, seed=seed)) for seed in (1, 1, 2)]
    assert rides[0].final == rides[1].final != rides[2].final
    assert np.std(rides[0].angles - Gait().sample(rides[0].times)) == pytest.approx(0.01, rel=0.1)


@pytest.mark.parametrize(("name", "axis"), [("resonance", 0), ("rotation", 2), ("parking", 1)])
def test_each_named_gait_drives_its_own_coordinate(name, axis):
    assert abs(simulate(Gait.named(name), 15).final[axis]) > 1


@pytest.mark.parametrize(("rate", "tolerance"), [(100, 1e-4), (25, 2e-3)])
def test_sampled_angles_give_the_gait_s_ride(tmp_path, rate, tolerance):
    times = np.arange(20 * rate + 1) / rate
    columns = dict(zip(("front", "back", "rotor"), UNEVEN.sample(times).T, strict=True))
    write_table(tmp_path / "a.csv", {"t": times + 1000, **columns})
    ride = simulate(read_controls(tmp_path / "a.csv"), board=HEAVY)
    assert ride.final == pytest.approx(simulate(UNEVEN, 20, board=HEAVY).final, abs=tolerance)


def test_a_rotor_that_stops_dead_hands_its_momentum_back():
    """Spun up from rest with the platforms held, so the board must stop when the rotor does."""
    angles = np.array([[0.5, -0.5, 0], [0.5, -0.5, 1]])
    ride = simulate(Trajectory(np.array([0, 1]), angles, np.array([[0, 0, 0], [0, 0, 2]])), 2)
    assert abs(ride.v[100]) > 0.1
    assert ride.final.v == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"duration": 1e9}, "<= 7200"),
        ({"duration": float("nan")}, "duration is nan"),
        ({"step": 1e-9}, "step"),
        ({"initial": State(v=float("inf"))}, "initial v is inf"),
        ({"model": "jamieson"}, "nearest valid name is 'jamieson2012'"),
        ({"model": "jamieson2012", "ground": Ground(friction=0.01)}, "without friction"),
        ({"controls": Gait((1.6, -1.6, 1))}, "one must stay below pi/2"),
        ({"controls": Gait((1.6, 0, 1)), "model": "jamieson2012"}, "less than pi/2"),
        ({"controls": Trajectory.holding([0, 0])}, "has 3 joints"),
    ],
)
def test_bad_input_is_refused_with_its_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        simulate(**{"controls": Gait(), "duration": 1} | arguments)


def test_a_motion_that_cannot_be_integrated_is_reported():
    jerk = Trajectory(np.array([0, 1]), np.zeros((2, 3)), np.array([[1, -1, 1e300], [0, 0, 0]]))
    with pytest.raises(InfeasibleError, match="too violent"):
        simulate(jerk)
