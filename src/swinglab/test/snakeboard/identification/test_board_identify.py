"""The excitation and the fit, on a worn board in MuJoCo, which shares none of the fit's model."""

import dataclasses
import math

import numpy as np
import pytest

from swinglab.errors import InfeasibleError
from swinglab.snakeboard import (
    Board,
    Gait,
    GaveUpError,
    Ground,
    Map,
    PlannerParameters,
    SimulatorParameters,
    State,
    simulate,
)
from swinglab.snakeboard.config import CONFIG
from swinglab.snakeboard.identification.excitation import Excitation
from swinglab.snakeboard.identification.fitting import fit_board
from swinglab.snakeboard.identification.kernel import ride
from swinglab.snakeboard.identification.simulated import excite
from swinglab.snakeboard.maps.occupancy import with_disc
from swinglab.snakeboard.model.equations import Constants
from swinglab.snakeboard.model.joint_signal import JointSignal
from swinglab.snakeboard.simulation.closed_loop import ClosedLoop
from swinglab.tables import write_table

STATED = PlannerParameters()
HIDDEN = {
    "board.half_length": (0.31, 0.01),
    "board.rotor_inertia": (11.0, 0.8),
    "offsets.front": (0.03, 0.01),
    "offsets.back": (-0.025, 0.01),
    "offsets.stamp": (0.07, 0.008),
    "ground.friction": (0.015, 0.002),
    "ground.slope": (0.01, 0.003),
    "ground.uphill": (2.0, 0.3),
    "servo.delay": (0.04, 0.002),
    "servo.lag": (0.02, 0.002),
    "servo.backlash": (0.017, 0.012),
}
"""Each true value, and the largest σ that would be of use."""
SENSORS = {"positions_only": True, "locator": "pose", "pose_rate": 10, "servo.counts": 4096}
SENSORS |= {"noise.position": 0.01, "noise.heading": 0.01}
OPEN = Map(np.zeros((100, 100)), 0.1, State(-5, -5))


@pytest.fixture(scope="module")
def excited():
    truth = {name: value for name, (value, _) in HIDDEN.items()}
    loop = ClosedLoop(STATED, SimulatorParameters(plant="mujoco").updated(truth | SENSORS))
    return excite(loop, clear_space=1.8), loop.ride


def test_the_kernel_rides_as_the_exact_equations_do():
    gait, ground = Gait((0.4, -0.5, 0.7), (2, 2, 2), (0, 0.3, 0)), Ground(0.01, 0.02, 1.0)
    exact = simulate(gait, 4.0, ground=ground, initial=State(v=0.5)).final
    c, (times, dt) = Constants.of(Board(), ground), np.linspace(0, 4, 801, retstep=True)
    start = np.array([0, 0, 0, JointSignal.of(gait).momentum(c, 0.0, 0.5)])
    assert math.hypot(*exact[:2]) > 2
    assert ride(c, 0.0, 0.0, gait.sample(times), dt, start)[-1] == pytest.approx(
        exact[:3], abs=3e-3
    )


def test_the_excitation_is_gentle_and_ends_at_rest_in_its_space(excited):
    log, motion = excited
    assert 0.3 < np.hypot(motion.x, motion.y).max() < 1.8 - Board().footprint
    assert motion.speed.max() < STATED.limits.speed / 2
    assert motion.speed[-1] < 0.005
    assert not STATED.limits.excess(log.targets.positions, log.targets.velocities)


def test_a_csv_log_gives_the_hidden_board_and_a_twin_of_it(excited, command, tmp_path):
    """Each sensor has its own rows, the headings are wrapped, and the odometry jumps once."""
    log, _ = excited
    poses = log.poses + np.outer(log.stamps > 20, (3, -2, 0))
    poses[:, 2] = np.remainder(poses[:, 2], math.tau)
    rows = np.full((len(log.times) + len(log.stamps), 9), "", dtype=object)
    rows[: len(log.times), :6] = np.c_[log.angles, log.targets.sample(log.times)]
    rows[len(log.times) :, 6:] = poses
    times = np.append(log.times, log.stamps)
    order = np.argsort(times, kind="stable")
    names = [
        "front",
        "back",
        "rotor",
        "front_target",
        "back_target",
        "rotor_target",
        "x",
        "y",
        "theta",
    ]
    columns = dict(zip(names, rows[order].T, strict=True))
    write_table(tmp_path / "log.csv", {"t": times[order] + 1000} | columns)
    status, result, _ = command("snakeboard identify --log log.csv --out fit.yaml --plot fit.png")
    assert status == 0
    twin = CONFIG.load(SimulatorParameters, tmp_path / "fit.yaml").flat()
    for name, (truth, useful) in HIDDEN.items():
        assert abs(result[name] - truth) < 3.5 * result[f"{name}_sigma"] < 3.5 * useful, name
        assert twin[name] == result[name]
    planner = CONFIG.load(PlannerParameters, tmp_path / "fit.yaml")
    assert (planner.board.mass, planner.offsets.front) == (75, result["offsets.front"])
    assert result["improvement"] > 5
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")


def test_a_rotor_that_counts_the_wrong_way_is_refused(excited):
    log, _ = excited
    backwards = dataclasses.replace(
        log, angles=log.angles[:900] * (1, 1, -1), times=log.times[:900]
    )
    with pytest.raises(InfeasibleError, match="anticlockwise"):
        fit_board([backwards], STATED)


def test_logs_without_enough_motion_are_refused(excited):
    log, _ = excited
    for changes, reason in (
        ({"poses": 0 * log.poses}, "no stretch in which the joints and the board both move"),
        ({"stamps": log.stamps + 1e9}, "one clock"),
        ({"stamps": log.stamps[:70], "poses": log.poses[:70]}, "6 s of usable motion"),
    ):
        with pytest.raises(InfeasibleError, match=reason):
            fit_board([dataclasses.replace(log, **changes)], STATED)


def test_too_little_room_is_refused():
    with pytest.raises(InfeasibleError, match=r"clear space is 1 m .* needs 1\.3 m"):
        excite(ClosedLoop(STATED, SimulatorParameters()), clear_space=1.0)
    with pytest.raises(InfeasibleError, match=r"an obstacle near .* needs 1\.3 m"):
        excite(ClosedLoop(STATED, SimulatorParameters(), with_disc(OPEN, (1.2, 0), 0.2)))


def interrupted(mishap):
    """Excite a board for three seconds, and go on after `mishap(loop)`."""
    loop = ClosedLoop(STATED, SimulatorParameters(ground=Ground(0.01)), OPEN)
    excitation = loop.complete(Excitation(loop.pilot), until=3.0)
    assert loop.ride.speed.max() > 0.1
    mishap(loop)
    with pytest.raises(GaveUpError) as caught:
        loop.complete(excitation)
    loop.wait(1)
    assert loop.ride.speed[-1] < 0.01
    assert loop.plant.time < 15
    return str(caught.value)


def test_it_brakes_when_the_pose_goes_silent(monkeypatch):
    def silence(loop):
        monkeypatch.setattr(loop.pilot.estimator, "measure", lambda odometry: None)

    assert "the newest odometry is" in interrupted(silence)


def test_it_brakes_when_the_map_shows_an_obstacle_in_its_space():
    def block(loop):
        loop.pilot.map = with_disc(OPEN, (-1.6, 0), 0.2)

    assert "inside the clear space" in interrupted(block)


def test_it_brakes_before_the_board_leaves_its_space():
    """The odometry drifts, a little with each pose, so that no ride can make up for it."""

    def drift(loop):
        measure = loop.pilot.estimator.measure

        def drifted(odometry):
            way = min(0.8 * (odometry.time - 3), 1.5)
            measure(odometry._replace(pose=odometry.pose + np.array([0, way, 0]), twist=None))

        loop.pilot.estimator.measure = drifted

    assert "about to leave its clear space of 2 m" in interrupted(drift)
