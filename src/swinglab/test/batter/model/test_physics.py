"""The arm, the impact and the flight, against MuJoCo, SciPy and the laws of mechanics."""

import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from swinglab import InputError
from swinglab.batter import Reading, Rig
from swinglab.batter.model import physics
from swinglab.batter.model.constants import build_constants
from swinglab.batter.planning.stroke import Stroke
from swinglab.batter.settings import SimulationParameters
from swinglab.batter.simulation.mujoco_engine import MujocoEngine
from swinglab.batter.simulation.plant import Plant

UNEVEN = Rig().updated(
    {
        "shoulder.length": 0.36,
        "shoulder.centre_of_mass": 0.1,
        "elbow.centre_of_mass": 0.22,
        "elbow.inertia": 0.004,
    }
)
NO_BALL = (0.0, 0.0, 0.0, 0.0, 0.0)


def momenta(rig, arm, ball):
    """Kinetic energy, and angular momentum about the shoulder, summed body by body."""
    (upper, bat), (q1, q2, w1, w2), (x, y, vx, vy, spin) = rig.links, arm[:4], ball
    first, second = (-1j * np.exp(1j * angle) for angle in (q1, q1 + q2))
    elbow, own = upper.length * first, bat.mass_distance * second
    centre = upper.mass_distance * first
    ball_inertia = rig.ball.inertia_ratio * rig.ball.mass * rig.ball.radius**2
    bodies = (
        (upper.mass, upper.central_inertia, centre, 1j * w1 * centre, w1),
        (bat.mass, bat.central_inertia, elbow + own, 1j * (w1 * elbow + (w1 + w2) * own), w1 + w2),
        (rig.ball.mass, ball_inertia, x + 1j * (y - rig.shoulder_height), vx + 1j * vy, spin),
    )
    energy = sum(m * abs(v) ** 2 + i * w**2 for m, i, _, v, w in bodies) / 2
    return energy, sum(m * (r.conjugate() * v).imag + i * w for m, i, r, v, w in bodies)


@pytest.mark.parametrize("rig", [Rig(), UNEVEN])
def test_the_arm_moves_as_mujocos_does(rig):
    pytest.importorskip("mujoco")
    m = build_constants(rig)
    engine = MujocoEngine(m)
    ours = theirs = (-0.3, 0.4, 0.0, 0.0, 0.0, 0.0)
    for currents in [(4.0, -5.0)] * 1000 + [(0.0, 0.0)] * 2000:
        ours = physics.advance(m, ours, NO_BALL, False, *currents, 1e-4)[0]
        theirs = engine(m, theirs, NO_BALL, False, *currents, 1e-4)[0]
    assert ours[0] > 0.5
    assert ours[:2] == pytest.approx(theirs[:2], abs=0.003)


@pytest.mark.parametrize("restitution", [0.3, 0.75, 0.99])
@pytest.mark.parametrize("friction", [0.0, 0.1, 2.0])
def test_a_hit_keeps_angular_momentum_and_makes_no_energy(restitution, friction):
    rig = UNEVEN.updated(
        {
            "ball.restitution": restitution,
            "ball.friction": friction,
            "shoulder.rotor_inertia": 0,
            "elbow.rotor_inertia": 0,
        }
    )
    arm = (0.5, 0.6, 5.0, 4.0, 0.0, 0.0)
    centre = -1j * 0.36 * np.exp(0.5j) + (0.039 - 0.25j) * np.exp(1.1j)
    ball = (centre.real, 1 + centre.imag, 0.0, -3.0, 10.0)
    after = physics.collide(build_constants(rig), 2, arm, ball, 0.0)
    (energy, momentum), (new_energy, new_momentum) = momenta(rig, arm, ball), momenta(rig, *after)
    assert after[1][3] > 0
    assert new_momentum == pytest.approx(momentum, rel=1e-9)
    assert new_energy < energy
    if (restitution, friction) == (0.99, 0.0):
        assert new_energy == pytest.approx(energy, rel=0.02)


def test_the_flight_has_quadratic_drag():
    drag = 0.5 * 1.2 * 0.55 * math.pi * 0.0335**2 / 0.058

    def slopes(_, state):
        """Height and velocity, as functions of x."""
        _, vx, vy = state
        loss = drag * math.hypot(vx, vy)
        return vy / vx, -loss, -(loss * vy + 9.81) / vx

    expected = solve_ivp(slopes, (0.35, 2.0), (0.6, 4.0, 4.0), rtol=1e-10).y[0, -1]
    m = build_constants(Rig())
    assert physics.arrival_height(m.drag, (0.35, 0.6, 4.0, 4.0, 0.0), 2.0) == pytest.approx(
        expected, abs=1e-3
    )
    assert physics.arrival_height(m.drag, (0.35, 0.6, -1.0, 4.0, 0.0), 2.0) == -math.inf


def test_an_unpowered_arm_coasts_as_far_as_its_travel_allows_for():
    motion, end = Stroke((0.0, math.radians(15)), (1, 1)).simulate(
        Rig(), build_constants(Rig()), 2.0
    )
    angles = motion[:, :2]
    assert np.degrees(angles[round(end / physics.MOTION_STEP)] - (0.7854, 1.0472)).max() < 1
    assert np.degrees(angles.max(axis=0)) == pytest.approx((96, 90), abs=10)
    assert not Rig().travel_violation(angles.max(axis=0))
    assert not Rig().travel_violation(angles.min(axis=0))


@pytest.mark.parametrize("engine", ["builtin", "mujoco"])
def test_a_ball_that_nothing_hits_is_no_contact_and_the_next_is_loaded(engine):
    if engine == "mujoco":
        pytest.importorskip("mujoco")
    plant = Plant(SimulationParameters(plant=engine, noisy=False))
    plant.command((0.0, 0.0), gate=True)
    plant.advance(0.04 + 0.3)
    assert plant.ball == pytest.approx((0.35, 1.3 - 9.81 * 0.3**2 / 2), abs=0.005)
    assert plant.outcome is None
    plant.advance(0.5)
    assert (str(plant.outcome), plant.outcomes) == ("no contact", 1)
    plant.command((0.0, 0.0), gate=False)
    plant.advance(0.01)
    assert plant.ball == (0.35, 1.3)


def test_the_plant_keeps_its_last_command_until_a_reset_and_its_time_through_one():
    plant = Plant(SimulationParameters(noisy=False))
    plant.command((1.0, 0.0), gate=True)
    for seconds in (0.0, -1.0):
        plant.advance(seconds)
    assert (plant.read(), plant.drops) == (Reading(0.0, (0.0, 0.0)), 0)
    for _ in range(2):
        plant.advance(0.05)
    assert (plant.read().currents, plant.drops) == (pytest.approx((1, 0)), 1)
    plant.reset()
    plant.advance(0.1)
    assert (plant.read(), plant.drops) == (Reading(pytest.approx(0.2), (0.0, 0.0)), 1)


def test_an_inertia_that_no_such_link_can_have_is_refused():
    assert Rig().updated({"elbow.inertia": 0.003}).elbow.central_inertia == 0.003
    with pytest.raises(InputError, match=r"inertia is 3 kg m².*0\.25 kg.*at most 0\.0306"):
        Rig().updated({"elbow.inertia": 3})
